"""Grouping the copies of each photograph: resaved, edited, or frames of one clip."""

from collections.abc import Sequence

import numpy as np

from facebench.cache import Cache, digest
from facebench.datasets.copies.likeness import descriptors, harmonics, outlines
from facebench.datasets.copies.linking import TASK, Links, morphs_cut
from facebench.datasets.copies.pairs import SMALLEST, SMALLEST_EDITED, Comparer, Photographs
from facebench.types import Array, Ints, Progress, quiet

NO_CACHE = Cache()
# The least cosines of copies' descriptors, and of resaved copies' outlines.
_LEAST_EDITED, _LEAST_RESAVED = 0.6, 0.998
# Among more photographs than this the likeliest pairs, which hold 99% of copies, are compared
# first; and the rest only if one of those is a copy.
_MANY = 2000


def find_copies(
    digests: Sequence[str],
    keys: Sequence[str],
    settings: object,
    photographs: Photographs,
    cache: Cache,
    progress: Progress = quiet,
    split: Ints | None = None,
) -> list[str]:
    """Each digest replaced by the least among its copies, and copies of those.

    The photographs depend on nothing but their `keys`, which are hashes, and the `settings`.
    `split` gives each one's side of a split that is fixed. Unless a copy crosses that, the search
    within the sides is only for another format, size or quality.
    """
    # One row for each digest, in an order that only the content decides.
    names, hashes = np.array(digests, "S"), np.array(keys, "S")
    order = np.argsort(np.strings.add(names, hashes))
    is_first = np.append(True, names[order[1:]] != names[order[:-1]])
    rows, place = order[is_first], np.empty_like(order)
    place[order] = is_first.cumsum() - 1
    if split is not None:
        split = split[rows] if np.array_equal(split, split[rows][place]) else None
    group = cache.fetch(
        "copies",
        digest(split, hashes[rows], settings),
        lambda: {"group": _groups(photographs, rows, split, progress)},
    )["group"]
    return [digests[row] for row in rows[group][place].tolist()]


def _groups(photographs: Photographs, rows: Ints, split: Ints | None, progress: Progress) -> Ints:
    """For each of the rows, the place among them of the first of its copies."""
    thumbnails, shorter_sides = photographs.thumbnails, photographs.shorter_sides[rows]
    outline = outlines(thumbnails)[rows]
    usable = outline.any(axis=1) & (shorter_sides >= SMALLEST)
    large = np.flatnonzero(usable & (shorter_sides >= SMALLEST_EDITED))
    edits_matter = len(large) > 1 and (split is None or np.ptp(split[large]))
    terms = harmonics(thumbnails) if edits_matter else None
    comparer = Comparer(photographs, terms)

    def compare(pairs: Ints) -> Array:
        return comparer(rows[pairs])

    links, edits = Links(len(rows), compare, progress), None
    if terms is not None:
        points, close = descriptors(thumbnails, terms, rows[large])
        is_many = len(large) > _MANY
        edits = large, points, _LEAST_EDITED
        # With no split, every photograph is on a side of its own.
        split = np.arange(len(rows)) if split is None and is_many else split
        close = max(close, _LEAST_EDITED) if is_many else _LEAST_EDITED
        if split is not None and not links.may_cross(split, *edits, close):
            edits = None
    if usable.sum() > (len(large) if edits else 0):
        links.search(np.flatnonzero(usable), outline[usable], _LEAST_RESAVED)
    if edits:
        links.search(*edits)
    progress(TASK, 1, 1)
    return morphs_cut(links.settled(), lambda places: thumbnails[rows[places]], compare)
