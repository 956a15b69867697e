"""Nearest neighbours among unit vectors, in time that grows little faster than their number."""

import numpy as np

from facebench.cores import in_parallel
from facebench.types import Floats, Ints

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
            np.add.at(self.centres, _best(sample, self.centres, 1)[:, 0], sample)
            self.centres /= np.linalg.norm(self.centres, axis=1, keepdims=True) + 1e-9
        self.cells = _members(_best(points, self.centres, 1)[:, 0], count)

    def nearest(self, queries: Ints, group: Ints, count: int) -> tuple[Ints, Floats]:
        """For the points `queries`, the `count` nearest of other groups, and their cosines.

        Both are (queries, count), nearest first. Where there are too few, the cosine is under -1.
        """
        probes = _best(self.points[queries], self.centres, min(PROBES, len(self.cells)))
        found = np.zeros((probes.size, count), np.int32)
        cosines = np.full(found.shape, -2, np.float32)

        def search(job: tuple[Ints, Ints]) -> None:
            members, slots = job
            points, groups = self.points[members].T, group[members]
            step = max(1, _BLOCK * CELL // len(members))
            for start in range(0, len(slots), step):
                own = slots[start : start + step]
                rows = queries[own // probes.shape[1]]
                products = self.points[rows] @ points
                np.putmask(products, group[rows, None] == groups, -2)
                best, cosines[own] = _largest(products, count)
                found[own] = members[best]

        jobs = zip(self.cells, _members(probes.ravel(), len(self.cells)), strict=True)
        in_parallel(search, [job for job in jobs if len(job[0])])
        best, nearest = _largest(cosines.reshape(len(queries), -1), count)
        return np.take_along_axis(found.reshape(len(queries), -1), best, axis=1), nearest


def _best(points: Floats, centres: Floats, count: int) -> Ints:
    blocks = (points[start : start + _BLOCK] for start in range(0, len(points), _BLOCK))
    return np.concatenate([_largest(block @ centres.T, count)[0] for block in blocks])


def _largest(values: Floats, count: int) -> tuple[Ints, Floats]:
    """The columns and values of each row's largest, which are overwritten.

    For so few, repeated `argmax` is several times as fast as `argpartition`.
    """
    rows = np.arange(len(values))
    columns, largest = np.empty((len(rows), count), int), np.empty((len(rows), count), np.float32)
    for rank in range(count):
        columns[:, rank] = best = values.argmax(axis=1)
        largest[:, rank] = values[rows, best]
        values[rows, best] = -2
    return columns, largest


def _members(cell: Ints, count: int) -> list[Ints]:
    return np.split(
        np.argsort(cell, kind="stable"), np.bincount(cell, minlength=count).cumsum()[:-1]
    )
