"""The leading eigenpairs of a symmetric matrix with no negative eigenvalues."""

from functools import partial

import numpy as np

from facebench.cores import in_parallel, slices
from facebench.types import Floats

# A matrix too large for the cache takes as long to multiply by one vector as by this many.
WIDTH = 32
PANEL = 512
TOLERANCE = 1e-10  # of each pair's residual, as a share of the largest eigenvalue


def leading_eigenpairs(matrix: Floats, count: int) -> tuple[Floats, Floats]:
    """The largest eigenvalues, descending, and their vectors as columns."""
    is_few = _are_few(len(matrix), count) and matrix.any()
    values, vectors = (is_few and _block_lanczos(matrix, count)) or np.linalg.eigh(matrix)
    return values[::-1][:count], vectors[:, ::-1][:, :count]


def bytes_to_decompose(size: int, count: int) -> int:
    """With the matrix itself. LAPACK takes a copy, the vectors, and as much again to work in."""
    return (12 if _are_few(size, count) else 40) * size**2


def _are_few(size: int, count: int) -> bool:
    return size > 5 * count + 20 * WIDTH


def _block_lanczos(matrix: Floats, count: int) -> tuple[Floats, Floats] | None:
    """The `count` largest, ascending; or None, once a full decomposition would cost less.

    The basis is kept orthogonal throughout (Golub and Underwood, 1977).
    """
    rng, most = np.random.default_rng(0), int(0.6 * len(matrix)) // WIDTH * WIDTH
    basis, reduced = np.empty((most, len(matrix))), np.zeros((most, most))
    block = _orthonormal(rng.normal(size=(WIDTH, len(matrix))))
    # Where the basis already spans all that the matrix reaches, this leads it somewhere new.
    speck = np.trace(matrix) * np.finfo(float).eps / len(matrix)
    due = int(2.5 * count) + 7 * WIDTH
    for end in range(WIDTH, most + 1, WIDTH):
        newest, known = slice(end - WIDTH, end), basis[:end]
        basis[newest] = block
        parts = in_parallel(partial(_times, block, matrix), slices(len(matrix), PANEL))
        rest = np.hstack(parts)
        reduced[newest, :end] = rest @ known.T
        rest -= reduced[newest, :end] @ known
        if end >= due or end == most:
            values, vectors = np.linalg.eigh(reduced[:end, :end])
            residuals = np.linalg.norm(vectors[newest, -count:].T @ rest, axis=1)
            if residuals.max() <= TOLERANCE * values[-1]:
                return values[-count:], known.T @ vectors[:, -count:]
            due = int(1.15 * end)
        block = _orthonormal(rest + speck * rng.random(rest.shape))
        block = _orthonormal(block - block @ known.T @ known)
    return None


def _times(block: Floats, matrix: Floats, rows: slice) -> Floats:
    return block @ matrix[rows].T


def _orthonormal(rows: Floats) -> Floats:
    return np.asarray(np.linalg.qr(rows.T)[0].T)
