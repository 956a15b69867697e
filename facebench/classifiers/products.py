"""Products of many samples X (n, d) with a few vectors, where reading X is most of the cost."""

from collections.abc import Iterator
from itertools import starmap
from typing import Any

import numpy as np

from facebench.cores import in_parallel, slices
from facebench.rows import Rows
from facebench.types import Floats

PIECE_VALUES, FEWEST_ROWS, CACHED_VALUES = 2**21, 1024, 2**18
# OpenBLAS multiplies a strip of samples by a few vectors where it lies, and first copies anything
# larger, which takes as long again.
STRIP, FEW_VECTORS, NARROW = 32, 16, 256


def against_rows(vectors: Floats, X: Floats | Rows) -> Floats:
    """vectors @ X.T, (k, n)."""
    products = np.empty((len(vectors), len(X)), np.result_type(vectors, X.dtype))

    def fill(piece: slice) -> None:
        for rows, block in _blocks(X, piece):
            strips, count = _strips(block, len(vectors))
            if count:
                products[:, rows][:, :count] = (strips @ vectors.T).reshape(count, -1).T
            np.matmul(vectors, block[count:].T, out=products[:, rows][:, count:])

    in_parallel(fill, _pieces(X))
    return products


def sums_of_rows(shares: Floats, X: Floats | Rows) -> Floats:
    """shares @ X, (k, d)."""

    def part(rows: slice, block: Floats) -> Floats:
        some, (strips, count) = shares[:, rows], _strips(block, len(shares))
        if count <= STRIP:
            return some @ block
        total: Floats = some[:, count:] @ block[count:]
        total += (some[:, :count].reshape(len(some), -1, STRIP).swapaxes(0, 1) @ strips).sum(0)
        return total

    def parts(piece: slice) -> Any:
        return sum(starmap(part, _blocks(X, piece)))

    return np.asarray(sum(in_parallel(parts, _pieces(X))))


def _pieces(X: Floats | Rows) -> list[slice]:
    return slices(len(X), max(PIECE_VALUES // X.shape[1], FEWEST_ROWS) // STRIP * STRIP)


def _blocks(X: Floats | Rows, piece: slice) -> Iterator[tuple[slice, Floats]]:
    """An array's piece as it lies, or else a strip at a time, gathered into the cache."""
    if not isinstance(X, Rows):
        yield piece, X[piece]
        return
    for start in range(len(X))[piece][::STRIP]:
        yield (rows := slice(start, start + STRIP)), X.data[X.index[rows]]


def _strips(X: Floats, vectors: int) -> tuple[Floats, int]:
    """The first rows of X as (strips, STRIP, d), where that is quicker; and how many they are."""
    count = len(X) // STRIP * STRIP if 1 < vectors <= FEW_VECTORS and X.shape[1] > NARROW else 0
    return X[:count].reshape(-1, STRIP, X.shape[1]), count


def linear_outputs(
    X: Floats, mean: Floats, weights: Floats, offsets: Floats, dtype: Any = None
) -> Floats:
    """(X - mean) @ weights + offsets, with no copy of X."""
    outputs = np.empty((len(X), weights.shape[1]), dtype or np.result_type(X, weights))

    def fill(rows: slice) -> None:
        np.matmul(X[rows] - mean, weights, out=outputs[rows])
        outputs[rows] += offsets

    step = max(CACHED_VALUES // X.shape[1], min(weights.shape[1], 256))
    in_parallel(fill, slices(len(X), step))
    return outputs
