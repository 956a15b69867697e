"""A catalogue's images as one stack, with a digest that the copies of each photograph share."""

import math
from typing import Literal, NamedTuple

import numpy as np

from facebench.cache import Cache
from facebench.cores import in_background, some_pool
from facebench.datasets.catalogue import Catalogue
from facebench.datasets.copies.finder import find_copies
from facebench.datasets.copies.pairs import CLOSER, Photographs
from facebench.datasets.copies.thumbnails import EYES_APART, SIDE
from facebench.datasets.pixels.depth import OneDepth
from facebench.datasets.pixels.images import Picture, decode
from facebench.datasets.reading import Reader, Reading
from facebench.types import Floats, Grey, Ints, Mask, Pixels, Progress, Shape

Search = Literal["equal", "edited"]  # which copies to look for: equal pixels, or every edit

ALIGNED_SHAPE = (128, 128)


class Stack(NamedTuple):
    images: Pixels  # (n, height, width), or (n, height, width, 3)
    digests: list[str]
    has_face: Mask  # where False, the image is blank
    grey: Grey  # the same images, as read without colour


def read_images(
    found: Catalogue,
    paths: list[str],
    shape: Shape,
    jobs: int,
    cache: Cache,
    progress: Progress,
    *,
    colour: bool,
) -> Pixels:
    """Another view of photographs whose copies are known already."""
    with some_pool(jobs):
        return _read(found, OneDepth(found.files, paths, cache), shape, progress, colour).images


def read_stack(
    found: Catalogue,
    paths: list[str],
    shape: Shape | None,
    jobs: int,
    cache: Cache,
    progress: Progress,
    *,
    search: Search = "edited",
    split: Ints | None = None,
    colour: bool = False,
) -> Stack:
    """The images at `paths`: aligned if there are eyes, and resized if there is a shape.

    `split` is as in `find_copies`. Digests and copies go by the grey pictures,
    so `colour` changes neither.
    """
    shape = shape or found.shape or (ALIGNED_SHAPE if found.eyes else None)
    source = OneDepth(found.files, paths, cache)

    def reread(row: int) -> tuple[Picture, Floats | None]:
        path = paths[row]
        eyes = found.eyes(path) if found.eyes else None
        most_scale = 8 if eyes is None else math.dist(*eyes.tolist()) / (2 * EYES_APART * SIDE)
        return decode(source.read(path), found.files[path].name, 2 * max(CLOSER), most_scale), eyes

    def digests_of(grey: Reading) -> list[str]:
        digests = [outcome.digest for outcome in grey.outcomes]
        if found.eyes:
            # Copies of one file are one photograph even where their eyes, and so scales, differ.
            ranked = sorted(grey.outcomes, key=lambda outcome: (not outcome.key, outcome.digest))
            by_content = {outcome.content: outcome.digest for outcome in reversed(ranked)}
            digests = [by_content[outcome.content] for outcome in grey.outcomes]
        if search == "equal":
            return digests
        keys, settings = [outcome.key for outcome in grey.outcomes], (shape, found.placement)
        photographs = Photographs(grey.thumbnails, grey.shorter_sides, reread)
        return find_copies(digests, keys, settings, photographs, cache, progress, split)

    with some_pool(jobs):
        grey = _read(found, source, shape, progress, compares=search == "edited")
        images = _read(found, source, shape, progress, colour=True).images if colour else None
        digests = digests_of(grey)
    has_face = np.array([outcome.key != "" for outcome in grey.outcomes])
    return Stack(grey.images if images is None else images, digests, has_face, grey.images)


def _read(
    found: Catalogue,
    source: OneDepth,
    shape: Shape | None,
    progress: Progress,
    colour: bool = False,
    compares: bool = False,
) -> Reading:
    reading = Reader(found, source, shape, colour=colour, compares=compares).read(progress)
    in_background(reading.store)
    return reading
