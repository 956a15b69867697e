"""From the config's `dataset` key to Faces."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from itertools import compress

import numpy as np
import pandas as pd

from facebench.cache import Cache
from facebench.datasets.aligning.automatic import Aligner
from facebench.datasets.arrays import from_arrays
from facebench.datasets.copies.finder import NO_CACHE
from facebench.datasets.faces import Faces
from facebench.datasets.sets.download import OnFetch
from facebench.datasets.sources import catalogue
from facebench.datasets.spec import DatasetSpec
from facebench.datasets.stack import Search, read_stack
from facebench.errors import InputError
from facebench.types import Ints, Progress, quiet

__all__ = ["catalogue", "from_arrays", "load"]


def load(
    spec: DatasetSpec,
    label: str,
    *,
    task: str | None = None,
    uses: Iterable[str] | None = None,
    jobs: int = 1,
    cache: Cache = NO_CACHE,
    progress: Progress = quiet,
    on_fetch: OnFetch | None = None,
    sides_of: Callable[[pd.DataFrame], Ints | None] = lambda table: None,
) -> Faces:
    """The data set's images and table.

    `task` and `uses` are as in `catalogue`. `on_fetch` is told of a download before it starts.
    Where `sides_of` numbers the table's rows, edited copies count only if one joins two numbers.
    """
    found = catalogue(spec, label, task=task, uses=uses, progress=progress, on_fetch=on_fetch)
    count = len(found.table)
    paths = [*found.table["path"], *found.background]
    # A known set's photographs are distinct, however alike.
    search: Search = "equal" if spec.name else "edited"
    if (split := None if spec.name else sides_of(found.table)) is not None:
        split = np.pad(split, (0, len(found.background)), constant_values=-1)
    aligner = Aligner(found, paths, spec, jobs, cache, progress)
    with aligner.reading() as found:
        tools = jobs, cache, progress
        images, digests, has_face, grey = read_stack(
            found, paths, spec.shape, *tools, search=search, split=split, colour=spec.colour
        )
    found = aligner.found
    table, kept = found.table.assign(digest=digests[:count]), has_face[:count]
    if not kept.any():
        raise InputError(
            f"{spec.eyes or found.about.name}: none of the {count:,} images has eye positions. "
            "Give them in dataset.eyes, or write eyes: auto to have them found."
        )
    background = images[count:][has_face[count:]]
    if lost := int(np.sum(~has_face[count:])):
        found = found.noting(f"Left out {lost:,} background images that have no eye positions.")
    return Faces(
        images[:count] if kept.all() else images[:count][kept],
        table[kept].reset_index(drop=True),
        found.about,
        background if len(background) else None,
        table[~kept].reset_index(drop=True),
        grey=grey[:count][kept] if spec.colour else None,
        source=replace(found, background=tuple(compress(found.background, has_face[count:]))),
    )
