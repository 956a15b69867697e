"""Products of many samples X (n, d) with a few vectors, where reading X is most of the cost."""

from typing import Any

import numpy as np

from facebench.cores import in_parallel, slices
from facebench.types import Floats

PIECE_VALUES, FEWEST_ROWS, CACHED_VALUES = 2**21, 1024, 2**18
# OpenBLAS multiplies a strip of samples by a few vectors where it lies, and first copies anything
# larger, which takes as long again.
STRIP, FEW_VECTORS, NARROW = 32, 16, 256


def against_rows(vectors: Floats, X: Floats) -> Floats:
    """vectors @ X.T, (k, n)."""
    products = np.empty((len(vectors), len(X)), np.result_type(vectors, X))

    def fill(rows: slice) -> None:
        strips, count = _strips(X[rows], len(vectors))
        if count:
            products[:, rows][:, :count] = (strips @ vectors.T).reshape(count, -1).T
        np.matmul(vectors, X[rows][count:].T, out=products[:, rows][:, count:])

    in_parallel(fill, _pieces(X))
    return products


def sums_of_rows(shares: Floats, X: Floats) -> Floats:
    """shares @ X, (k, d)."""

    def part(rows: slice) -> Floats:
        some, (strips, count) = shares[:, rows], _strips(X[rows], len(shares))
        total: Floats = some[:, count:] @ X[rows][count:]
        if count:
            total += (some[:, :count].reshape(len(some), -1, STRIP).swapaxes(0, 1) @ strips).sum(0)
        return total

    return np.asarray(sum(in_parallel(part, _pieces(X))))


def _pieces(X: Floats) -> list[slice]:
    return slices(len(X), max(PIECE_VALUES // X.shape[1], FEWEST_ROWS) // STRIP * STRIP)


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
