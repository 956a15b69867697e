"""Every distance to a gallery (n, d). Each is built once, then maps probes (m, d) to (m, n).

For the nearest alone, `Search` is quicker.
"""

from collections.abc import Callable

import numpy as np

from facebench.classifiers.search import Search
from facebench.rows import Rows
from facebench.types import Floats


class SquaredEuclidean:
    """|p|^2 - 2 p.g + |g|^2, as one matrix product."""

    def __init__(self, gallery: Floats) -> None:
        # Measuring from a gallery row keeps a common offset from eating the precision.
        self.origin = gallery[0].astype(np.float64)
        self.terms = np.ones((len(gallery), gallery.shape[1] + 2))
        moved = np.subtract(gallery, self.origin, out=self.terms[:, :-2])
        self.terms[:, -1] = _squares(moved)

    def __call__(self, probes: Floats) -> Floats:
        probes = probes - self.origin
        terms = np.column_stack([-2 * probes, _squares(probes), np.ones(len(probes))])
        return np.asarray(terms @ self.terms.T)


class Whitening:
    """Maps features to ones whose covariance over these rows is the identity.

    Directions in which the rows do not vary are dropped, as by a pseudo-inverse.
    """

    def __init__(self, rows: Floats) -> None:
        self.mean = rows.mean(axis=0, dtype=np.float64)
        centred = rows - self.mean
        is_wide = len(rows) < rows.shape[1]
        values, vectors = np.linalg.eigh(centred @ centred.T if is_wide else centred.T @ centred)
        real = values > values[-1] * negligible_variance(rows)
        values, vectors = values[real], vectors[:, real]
        axes = centred.T @ (vectors / values) if is_wide else vectors / np.sqrt(values)
        self.axes = axes * np.sqrt(len(rows) - 1) if real.any() else np.zeros((len(axes), 1))

    def __call__(self, rows: Floats) -> Floats:
        return np.asarray((rows - self.mean) @ self.axes)


class Cosine:
    """1 - cos(angle). A row of zeros is at distance 1 from everything."""

    def __init__(self, gallery: Floats) -> None:
        self.directions = gallery / _lengths(gallery)

    def __call__(self, probes: Floats) -> Floats:
        return 1 - probes @ self.directions.T / _lengths(probes)


class ChiSquare:
    """sum (p - g)^2 / (p + g), for non-negative features; 0/0 counts as 0.

    Among few rows it is summed term by term, in tiles that stay in the cache. Many repay the
    making of factors for a matrix product.
    """

    TILE_VALUES, MANY_ROWS = 2**16, 64

    def __init__(self, gallery: Floats) -> None:
        self.gallery = gallery

    def __call__(self, probes: Floats) -> Floats:
        dtype = np.result_type(probes, self.gallery, np.float32)
        if dtype == np.float32 and min(len(probes), len(self.gallery)) >= self.MANY_ROWS:
            return Search(Rows.of(self.gallery), "chi_square").apart(probes)
        count, width = self.gallery.shape
        columns = min(max(self.TILE_VALUES // width, 1), count)
        rows = max(self.TILE_VALUES // (columns * width), 1)
        # Added to both sides, this is lost in any other value, and cancels between two zeros.
        nudge = np.finfo(dtype).tiny
        probes = np.add(probes, nudge, dtype=dtype)[:, None]
        distances = np.empty((len(probes), count), dtype)
        scratch = np.empty((2, rows, columns, width), dtype)
        for left in range(0, count, columns):
            gallery = np.add(self.gallery[left : left + columns], nudge, dtype=dtype)
            for top in range(0, len(probes), rows):
                some = probes[top : top + rows]
                gaps, ratios = scratch[:, : len(some), : len(gallery)]
                np.subtract(some, gallery, out=gaps)
                np.divide(gaps, np.add(some, gallery, out=ratios), out=ratios)
                np.vecdot(gaps, ratios, out=distances[top : top + rows, left : left + columns])
        return distances


DISTANCES: dict[str, Callable[[Floats], Callable[[Floats], Floats]]] = {
    "euclidean": SquaredEuclidean,
    "cosine": Cosine,
    "chi_square": ChiSquare,
}
SQUARED = ("euclidean", "mahalanobis")  # these give the square; the second by `Whitening` first


def negligible_variance(rows: Floats) -> float:
    """The share of the largest variance that rounding alone could give."""
    stored = np.finfo(np.result_type(rows, np.float32)).eps
    return float(max(max(rows.shape) * np.finfo(float).eps, (8 * stored) ** 2))


def _squares(rows: Floats) -> Floats:
    return np.asarray(np.einsum("ij,ij->i", rows, rows, dtype=np.float64))


def _lengths(rows: Floats) -> Floats:
    lengths = np.sqrt(_squares(rows))
    return np.where(lengths > 0, lengths, 1)[:, None]
