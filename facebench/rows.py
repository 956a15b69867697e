"""Some rows of a large matrix, and the products that PCA needs of them, without a copy."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from facebench.cores import in_parallel, slices
from facebench.types import Array, Floats, Ints

# Products are taken a block at a time. Small blocks stay in the processor's cache, but one must be
# so thick, and a panel of the product so tall, for BLAS to run at its full rate.
BLOCK_VALUES = 2**17
THICKEST, PANEL = 2048, 384


@dataclass(frozen=True)
class Rows:
    """`data[index]`, which NumPy sees as an array.

    `gram`, when given, is `data @ data.T`. Each of its entries depends on two rows alone, so all
    folds can share it and none learns anything of its test images.

    Each block's product is taken in `precision`, after centring. Their sum is in double.
    """

    data: Array
    index: Ints
    gram: Floats | None = None
    precision: type[np.floating[Any]] = np.float64

    @classmethod
    def of(cls, X: "Array | Rows") -> "Rows":
        return X if isinstance(X, Rows) else cls(np.asarray(X), np.arange(len(X)))

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.index), self.data.shape[1]

    @property
    def dtype(self) -> np.dtype[Any]:
        return self.data.dtype

    def __len__(self) -> int:
        return len(self.index)

    def __getitem__(self, rows: Any) -> "Rows":
        return replace(self, index=self.index[rows])

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        array = np.empty(self.shape, dtype or self.data.dtype)

        def fill(rows: slice) -> None:
            array[rows] = self.data[self.index[rows]]

        in_parallel(fill, self._row_blocks())
        return array

    def quickly(self, is_wanted: bool = True) -> "Rows":
        """With products at twice the rate, in single precision, if the data are no finer."""
        is_single = is_wanted and self.data.dtype == np.float32
        return replace(self, precision=np.float32 if is_single else np.float64)

    def mean(self) -> Floats:
        """The mean row, (d,)."""
        shares = (self.index[rows] for rows in slices(len(self), THICKEST))
        return np.asarray(sum(in_parallel(self._sum, shares)) / len(self))

    def class_means(self, y: Ints) -> Floats:
        """The mean row (classes, d) of each value of y, which runs from 0 with no gaps."""
        counts = np.bincount(y)
        members = np.split(self.index[np.argsort(y, kind="stable")], np.cumsum(counts)[:-1])
        means = np.empty((len(counts), self.shape[1]))

        def fill(classes: slice) -> None:
            means[classes] = [self._sum(rows) / len(rows) for rows in members[classes]]

        in_parallel(fill, slices(len(counts), THICKEST * len(counts) // len(self) // 8))
        return means

    def squared_distance(self, origin: Floats) -> float:
        """Of all the rows together, from origin."""
        origin = origin.astype(self.precision)

        def total(rows: slice) -> float:
            apart = self.data[self.index[rows]] - origin
            return float(np.vecdot(apart, apart).sum(dtype=np.float64))

        return sum(in_parallel(total, self._row_blocks()))

    def shares_gram(self, other: "Rows") -> bool:
        return self.gram is not None and self.gram is other.gram

    def inner(self, other: "Rows", origin: Floats, scale: Floats | None = None) -> Floats:
        """A B', (n, m), where A and B are these rows and the other's, less origin, times scale."""
        if other is self:
            blocks = (self._columns(each, origin, scale) for each in self._column_blocks())
            return _sum_of_squares(len(self), blocks)
        squares = None if scale is None else scale**2
        product = np.zeros((len(self), len(other)))
        for columns in other._column_blocks():
            product += self._columns(columns, origin, squares) @ other._columns(columns, origin).T
        return product

    def scatter(self, origins: Floats, y: Ints | None = None) -> Floats:
        """A'A, (d, d), where A is these rows less one origin (d,), or each less `origins[y]`."""
        origins = origins.astype(self.precision)
        block = np.empty((min(len(self), THICKEST), self.shape[1]), self.precision)

        def blocks() -> Iterator[Floats]:
            for rows in slices(len(self), len(block)):
                part = self[rows]
                in_parallel(partial(fill, part, None if y is None else y[rows]), part._row_blocks())
                yield block[: len(part)].T

        def fill(part: Rows, y: Ints | None, rows: slice) -> None:
            values = self.data[part.index[rows]]
            np.subtract(
                values, origins if y is None else origins[y[rows]], block[rows][: len(values)]
            )

        return _sum_of_squares(self.shape[1], blocks())

    def project(self, origin: Floats, axes: Floats) -> Floats:
        """A axes', (n, k), where A is these rows less origin."""
        origin, axes = origin.astype(self.precision), np.asarray(axes, self.precision)
        scores = np.empty((len(self), len(axes)))

        def fill(rows: slice) -> None:
            scores[rows] = (self.data[self.index[rows]] - origin) @ axes.T

        in_parallel(fill, self._row_blocks(at_least=min(len(axes), 256)))
        return scores

    def combine(self, origin: Floats, coefficients: Floats) -> Floats:
        """coefficients A, (k, d), where A is these rows less origin."""
        coefficients = np.asarray(coefficients, self.precision)
        mixtures = np.empty((len(coefficients), self.shape[1]))

        def fill(columns: slice) -> None:
            mixtures[:, columns] = coefficients @ self._columns(columns, origin)

        in_parallel(fill, slices(self.shape[1], max(BLOCK_VALUES // len(self), 256)))
        return mixtures

    def _sum(self, index: Ints) -> Any:
        blocks = slices(len(index), BLOCK_VALUES // self.shape[1])
        return sum(self.data[index[rows]].sum(0, dtype=np.float64) for rows in blocks)

    def _columns(self, columns: slice, origin: Floats, scale: Floats | None = None) -> Floats:
        block: Floats = self.data[self.index, columns].astype(self.precision, copy=False)
        block -= origin[columns].astype(self.precision)
        if scale is not None:
            block *= scale[columns].astype(self.precision)
        return block

    def _row_blocks(self, at_least: int = 1) -> list[slice]:
        return slices(len(self), max(BLOCK_VALUES // self.shape[1], at_least))

    def _column_blocks(self) -> list[slice]:
        step = max(BLOCK_VALUES // len(self), min(2 * len(self), THICKEST))
        return slices(self.shape[1], step)


def _sum_of_squares(size: int, blocks: Iterable[Floats]) -> Floats:
    """The sum of A A' over blocks A (size, k). Only the lower half is multiplied out."""
    total, panels = np.zeros((size, size)), slices(size, PANEL if size > 1.5 * PANEL else size)

    def add(block: Floats, rows: slice) -> None:
        total[rows, rows] += block[rows] @ block[rows].T
        total[rows, : rows.start] += block[rows] @ block[: rows.start].T

    def mirror(rows: slice) -> None:
        total[: rows.start, rows] = total[rows, : rows.start].T

    for block in blocks:
        in_parallel(partial(add, block), reversed(panels))  # the widest first
    in_parallel(mirror, panels)
    return total
