"""Faces from arrays that are already in memory."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from facebench.cache import Cache
from facebench.cores import some_pool
from facebench.datasets.copies.finder import NO_CACHE, find_copies
from facebench.datasets.copies.pairs import Photographs
from facebench.datasets.copies.thumbnails import SIDE, thumbnail
from facebench.datasets.faces import About, Faces
from facebench.datasets.labelling.measurements import labelled
from facebench.datasets.labelling.values import (
    cell_text,
    column_name,
    unified,
    with_label,
    with_subject,
)
from facebench.datasets.landmarks import with_landmark_array
from facebench.datasets.pixels.images import Picture
from facebench.datasets.pixels.levels import colour_stack, grey_stack
from facebench.datasets.reading import pixel_digest
from facebench.errors import InputError
from facebench.types import Grey


def from_arrays(
    images: ArrayLike,
    labels: pd.DataFrame | Mapping[str, ArrayLike] | ArrayLike,
    label: str = "label",
    *,
    task: str | None = None,
    colour: bool = False,
    landmarks: ArrayLike | None = None,
    jobs: int = 1,
    cache: Cache = NO_CACHE,
) -> Faces:
    """Faces in the order given.

    Parameters
    ----------
    images : (n, height, width), or (n, height, width, channels) for grey, RGB or RGBA.
        The whole stack runs from 0 to 1 (floats), 255 or 65535.
    labels : a table with a row for each image and a column `label`, or that column alone.
    task : under regression, images with no number are left out. By default the labels decide.
    colour : make the images RGB, and not grey.
    landmarks : (n, points, 2), x and y in the images.
    jobs, cache : serve the search for copies.
    """
    stack = grey_stack(images)
    columns: list[tuple[str, object]] = [(label, labels)]
    if isinstance(labels, pd.DataFrame | Mapping):
        columns = [(str(name), column) for name, column in labels.items()]
    text = {"path": [str(index) for index in range(len(stack))]}
    if len({column_name(name) for name, _ in columns}) < len(columns):
        raise InputError("labels: two columns have the same name. Rename one.")
    for name, column in columns:
        cells = np.asarray(column, dtype=object)
        if cells.shape not in ((len(stack),), (len(stack), 1)):
            raise InputError(
                f"labels: '{name}' has shape {cells.shape}, for {len(stack):,} images."
            )
        text[column_name(name)] = ["" if pd.isna(c) else cell_text(c) for c in cells.ravel()]
    table = with_label(unified(with_subject(pd.DataFrame(text))), label)
    table, notes = labelled(table, column_name(label), task, "labels")
    kept = table.index.to_numpy() if len(table) < len(stack) else slice(None)
    table = table.reset_index(drop=True).assign(digest=stack_digests(stack[kept], jobs, cache))
    pixels = colour_stack(images) if colour else stack
    faces = Faces(pixels[kept], table, About("arrays", notes=tuple(notes)))
    return faces if landmarks is None else with_landmark_array(faces, landmarks, len(stack), kept)


def stack_digests(stack: Grey, jobs: int, cache: Cache) -> list[str]:
    """A digest for each image, which its copies share."""
    count, height, width = stack.shape

    def picture(row: int) -> Picture:
        return Picture.of(stack[row])

    thumbnails = stack
    if (height, width) != (SIDE, SIDE):
        thumbnails = np.array([thumbnail(picture(row)) for row in range(count)])
    shorter_sides = np.full(count, min(height, width))
    photographs = Photographs(thumbnails, shorter_sides, lambda row: (picture(row), None))
    digests = list(map(pixel_digest, stack))
    with some_pool(jobs):
        return find_copies(digests, digests, width, photographs, cache)
