"""Nearest neighbours among unit vectors, in time that grows little faster than their number."""

import numpy as np

from facebench.cores import in_parallel, slices
from facebench.types import Floats, Ints, Mask

CELL, PROBES = 512, 12  # points in a cell, and the cells searched for each query
_BLOCK = 512


class Index:
    """Points in k-means cells. Up to CELL * PROBES points, the search is exact."""

    def __init__(self, points: Floats) -> None:
        self.points = points
        count = -(-len(points) // CELL)
        self.centres = points[np.linspace(0, len(points) - 1, count).astype(int)]
        sample = points[::4]
        for _ in range(3):
            for cell, own in enumerate(_members(_best(sample, self.centres, 1)[0][:, 0], count)):
                self.centres[cell] += sample[own].sum(axis=0)
            self.centres /= np.linalg.norm(self.centres, axis=1, keepdims=True) + 1e-9
        self.cells = _members(_best(points, self.centres, 1)[0][:, 0], count)

    def nearest(
        self, queries: Ints, group: Ints, count: int, least: float, close: float
    ) -> tuple[Ints, Floats]:
        """For the points `queries`, the `count` nearest of other groups, and their cosines.

        Both are (queries, count), nearest first. The first must have a cosine over `least`, and
        the rest over `close`. Where there are too few, the cosine is under -1.
        """
        probes, is_near = self._probes(queries, least)
        found = np.zeros((probes.size, count), np.int32)
        cosines = np.full(found.shape, -2, np.float32)

        def search(job: tuple[Ints, Ints]) -> None:
            members, slots = job
            points, groups = self.points[members].T, group[members]
            for block in slices(len(slots), _BLOCK * CELL // len(members)):
                own = slots[block]
                rows = queries[own // probes.shape[1]]
                products = self.points[rows] @ points
                best, cosines[own, :1] = _largest(products, 1)
                found[own, :1] = members[best]
                # Most have nothing close in a cell, and need no second look.
                again = (cosines[own, 0] > close) | (groups[best[:, 0]] == group[rows])
                products, own = products[again], own[again]
                np.putmask(products, group[rows[again], None] == groups, -2)
                best, cosines[own] = _largest(products, count)
                found[own] = members[best]

        slots = np.flatnonzero(is_near)
        asked = (slots[places] for places in _members(probes.ravel()[slots], len(self.cells)))
        in_parallel(search, [job for job in zip(self.cells, asked, strict=True) if len(job[0])])
        best, nearest = _largest(cosines.reshape(len(queries), -1), count)
        nearest[nearest <= [least, *[close] * (count - 1)]] = -2
        return np.take_along_axis(found.reshape(len(queries), -1), best, axis=1), nearest

    def _probes(self, queries: Ints, least: float) -> tuple[Ints, Mask]:
        """The cells nearest to each query, and which of them could hold a cosine over `least`.

        Of two such points in two cells, one lies within half their distance of the border.
        """
        cells, cosines = _best(self.points[queries], self.centres, min(PROBES, len(self.cells)))
        apart = np.sqrt(np.maximum(2 - 2 * self.centres @ self.centres.T, 0))[cells[:, :1], cells]
        return cells, cosines[:, :1] - cosines <= apart * np.sqrt(2 - 2 * least) / 2


def _best(points: Floats, centres: Floats, count: int) -> tuple[Ints, Floats]:
    blocks = [_largest(points[block] @ centres.T, count) for block in slices(len(points), 4096)]
    columns, cosines = zip(*blocks, strict=True)
    return np.concatenate(columns), np.concatenate(cosines)


def _largest(values: Floats, count: int) -> tuple[Ints, Floats]:
    """The columns and values of each row's largest. All but the last are overwritten.

    For so few, repeated `argmax` is several times as fast as `argpartition`.
    """
    rows = np.arange(len(values))
    columns, largest = np.empty((len(rows), count), int), np.empty((len(rows), count), np.float32)
    for rank in range(count):
        if rank:
            values[rows, columns[:, rank - 1]] = -2
        columns[:, rank] = best = values.argmax(axis=1)
        largest[:, rank] = values[rows, best]
    return columns, largest


def _members(cell: Ints, count: int) -> list[Ints]:
    return np.split(
        np.argsort(cell, kind="stable"), np.bincount(cell, minlength=count).cumsum()[:-1]
    )
