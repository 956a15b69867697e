"""Exact nearest neighbours at the rate of a matrix product, with no copy of the gallery.

Each distance is own(p) + own(g) - 2 f(p).f(g), for factors f that are made a tile at a time. That
product is taken in the features' own precision, and its error has a known bound. Only the rows
that could then be among the nearest are measured term by term, in double precision.
"""

import math
from collections.abc import Callable

import numpy as np

from facebench.classifiers.factors import FACTORS
from facebench.cores import in_parallel, slices
from facebench.rows import Rows
from facebench.types import Array, Floats, Ints

TILE_ROWS, TILE_FACTORS = 1024, 2048
MOST_ESTIMATES, CACHED_VALUES = 2**24, 2**16


class Search:
    """Among the rows of a gallery. Probes go through any `mapping` that the gallery has."""

    def __init__(
        self, gallery: Rows, distance: str, mapping: Callable[[Floats], Floats] = np.asarray
    ) -> None:
        self.gallery, self.mapping = gallery, mapping
        self.factors = FACTORS[distance](gallery)
        self.sizes = self._sizes(gallery)

    def apart(self, probes: Array) -> Floats:
        """What `Factors.exact` gives for every pair (m, n), as good as the features' precision."""
        estimates, error = self._estimates(probes := self.mapping(probes))
        probe, row = np.nonzero(estimates <= 16 * error[:, None])
        estimates[probe, row] = self._exact(probes, probe, row)
        return estimates

    def nearest(
        self, probes: Array, k: int, classes: tuple[Ints, Floats] | None = None
    ) -> tuple[Ints, Floats]:
        """Each probe's k nearest rows (m, k) and their distances. Of equals, the earlier is first.

        `classes` are the rows' codes, in order and without gaps, and an array (m, classes) to fill
        with the distance to each. That is exact for those that could hold one of the k, and for
        the rest as good as the features' precision.
        """
        probes, n = self.mapping(probes), len(self.gallery)

        def search(block: slice) -> tuple[Ints, Floats]:
            with np.errstate(over="ignore", invalid="ignore"):
                estimates, error = self._estimates(probes[block])
                bound = (kth_least(estimates, k) + 2 * error).astype(estimates.dtype)
                is_out = estimates > bound[:, None]  # an estimate that overflowed rules nothing out
            probe, row = np.divmod(np.flatnonzero(np.invert(is_out, out=is_out)), n)
            exact = self._exact(probes[block], probe, row)
            if classes:
                codes, found = classes[0], classes[1][block]
                found[:] = _class_minima(estimates, codes)
                found[probe, codes[row]] = np.inf
                np.minimum.at(found, (probe, codes[row]), exact)
                self.factors.finish(found)
            places, least = least_in_groups(exact, probe, k)
            return row[places], self.factors.finish(least)

        # Many probes repay the making of wide factors. With narrow ones, few stay in the cache.
        most = min(probes.shape[1] * self.factors.rank, 512, MOST_ESTIMATES // n)
        blocks = even_slices(len(probes), max(most, 128))
        rows, distances = map(np.concatenate, zip(*in_parallel(search, blocks), strict=True))
        return rows, distances

    def _sizes(self, rows: Rows) -> Floats:
        def measure(some: slice) -> Floats:
            return self.factors.sizes(rows.data, rows.index[some])

        pieces = slices(len(rows), 4 * CACHED_VALUES // rows.shape[1])
        return np.concatenate(in_parallel(measure, pieces))

    def _estimates(self, probes: Array) -> tuple[Floats, Floats]:
        """The distances (m, n), and the most by which each probe's can be wrong."""
        factors, data, index = self.factors, self.gallery.data, self.gallery.index
        (m, width), n, precision = (
            probes.shape,
            len(index),
            np.result_type(probes, data, np.float32),
        )
        parts = even_slices(width, TILE_FACTORS // factors.rank)
        estimates, term = (np.empty((m, size), precision) for size in (n, min(n, TILE_ROWS)))
        probe_sizes = self._sizes(Rows.of(probes))
        probe_squares, squares = np.zeros(m), np.zeros(n)
        for columns in parts:
            left = factors(probes[:, columns].astype(precision), columns, probe_sizes)
            probe_squares += np.vecdot(left, left)
            left *= -2
            for rows in even_slices(n, TILE_ROWS):
                tile = data[index[rows], columns].astype(precision, copy=False)
                right = factors(tile, columns, self.sizes[rows])
                squares[rows] += np.vecdot(right, right)
                if columns.start:
                    estimates[:, rows] += np.matmul(left, right.T, out=term[:, : len(right)])
                else:
                    np.matmul(left, right.T, out=estimates[:, rows])
        probe_own, probe_error = factors.own(probe_squares, probe_sizes)
        own, error = factors.own(squares, self.sizes)
        estimates += own.astype(precision)
        estimates += probe_own.astype(precision)[:, None]
        limits, steps = np.finfo(precision), (parts[0].stop + 8) * factors.rank + len(parts)
        rounding = steps * float(limits.eps) * (probe_own + own.max()) + width * float(limits.tiny)
        return estimates, rounding + probe_error + error.max()

    def _exact(self, probes: Array, probe: Ints, row: Ints) -> Floats:
        exact, data, index = np.empty(len(row)), self.gallery.data, self.gallery.index
        for some in slices(len(row), CACHED_VALUES // probes.shape[1]):
            sides = probes.take(probe[some], axis=0), data[index[row[some]]]
            exact[some] = self.factors.exact(*(side.astype(float, copy=False) for side in sides))
        return exact


def kth_least(values: Floats, k: int) -> Floats:
    """Of each row."""
    return np.asarray(values.min(axis=1) if k == 1 else np.partition(values, k - 1)[:, k - 1])


def least_in_groups(
    values: Floats, groups: Ints, k: int, tolerance: Floats | float = 0
) -> tuple[Ints, Floats]:
    """The places and the values of the k least, (..., groups, k), which it overwrites.

    `groups` is sorted, and has no gaps. Of values within `tolerance`, the earlier is first.
    """
    sizes = np.bincount(groups)
    starts, each = np.cumsum(sizes) - sizes, np.arange(len(groups), dtype=np.int32)
    places, least = (np.empty((*values.shape[:-1], len(sizes), k), kind) for kind in (int, float))
    for turn in range(k):
        least[..., turn] = lowest = np.minimum.reduceat(values, starts, axis=-1)
        is_more = values > np.repeat(lowest + tolerance, sizes, axis=-1)
        marks = each + is_more * np.int32(len(each))
        places[..., turn] = np.minimum.reduceat(marks, starts, axis=-1)
        if turn + 1 < k:
            np.put_along_axis(values, places[..., turn], np.inf, axis=-1)
    return places, least


def even_slices(count: int, most: int) -> list[slice]:
    return slices(count, math.ceil(count / math.ceil(count / most)))


def _class_minima(distances: Floats, codes: Ints) -> Floats:
    """The least (m, classes) of distances (m, n) in each class."""
    sizes = np.bincount(codes)
    starts = np.cumsum(sizes) - sizes
    if len(codes) > 8 * len(sizes):
        return np.minimum.reduceat(distances, starts, axis=1)
    # reduceat has a cost for each class. So take every first image, then every second, and so on.
    order = np.argsort(-sizes, kind="stable")
    firsts, with_more_than = starts[order], len(sizes) - np.cumsum(np.bincount(sizes))
    least = distances.take(firsts, axis=1)
    for place, count in enumerate(with_more_than[1:-1], 1):
        some = least[:, :count]
        np.minimum(some, distances.take(firsts[:count] + place, axis=1), out=some)
    return least.take(np.argsort(order), axis=1)
