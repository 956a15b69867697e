"""Distances in the form own(p) + own(g) - 2 f(p).f(g), which one matrix product gives."""

import numpy as np

from facebench.cores import slices
from facebench.errors import InputError
from facebench.rows import Rows
from facebench.types import Array, Floats, Ints

SAMPLED_ROWS, MOST_PIVOTS = 32, 32


class Factors:
    """The factors f of one distance, suited to one gallery."""

    rank = 1  # factors for each feature

    def __init__(self, gallery: Rows) -> None:
        self.precision = np.result_type(gallery.data, np.float32)

    def sizes(self, data: Array, rows: Ints) -> Floats:
        """A number for each of these rows: all that the other methods need of it as a whole."""
        return np.zeros(len(rows))

    def __call__(self, tile: Floats, columns: slice, sizes: Floats) -> Floats:
        """The factors (rows, columns * rank) of a tile, which it may overwrite."""
        raise NotImplementedError

    def own(self, squares: Floats, sizes: Floats) -> tuple[Floats, Floats]:
        """From the sums of squared factors: each row's own term, and the error that it adds."""
        return squares, np.zeros(len(squares))

    def exact(self, a: Floats, b: Floats) -> Floats:
        """Between the rows of `a` and `b`, pair by pair. It may overwrite them."""
        raise NotImplementedError

    def finish(self, values: Floats) -> Floats:
        """The distances themselves, in place of what the product and `exact` give."""
        return np.maximum(values, 0, out=values)


class Euclidean(Factors):
    """The squared distance, from an origin among the rows, so that no offset eats the precision."""

    def __init__(self, gallery: Rows) -> None:
        super().__init__(gallery)
        self.origin = _sample(gallery).mean(axis=0).astype(self.precision)

    def __call__(self, tile: Floats, columns: slice, sizes: Floats) -> Floats:
        tile -= self.origin[columns]
        return tile

    def exact(self, a: Floats, b: Floats) -> Floats:
        a -= b
        return np.asarray(np.vecdot(a, a))

    def finish(self, values: Floats) -> Floats:
        return np.sqrt(super().finish(values), out=values)


class Cosine(Factors):
    """1 - cos(angle): the squared distance between rows that are scaled to length sqrt(1/2).

    A row of zeros is at distance 1 from everything.
    """

    def __init__(self, gallery: Rows) -> None:
        super().__init__(gallery)
        sample = _sample(gallery).astype(float)
        self.origin = (_scales(_lengths(sample)) @ sample / len(sample)).astype(self.precision)

    def sizes(self, data: Array, rows: Ints) -> Floats:
        return _lengths(data[rows].astype(float, copy=False))

    def __call__(self, tile: Floats, columns: slice, sizes: Floats) -> Floats:
        tile *= _scales(sizes).astype(tile.dtype)[:, None]
        tile -= self.origin[columns]
        return tile

    def own(self, squares: Floats, sizes: Floats) -> tuple[Floats, Floats]:
        return squares + (sizes == 0) / 2, 8 * np.finfo(self.precision).eps * np.sqrt(squares)

    def exact(self, a: Floats, b: Floats) -> Floats:
        lengths = _lengths(a) * _lengths(b)
        return np.asarray(1 - np.vecdot(a, b) / np.where(lengths > 0, lengths, 1))


class ChiSquare(Factors):
    """sum (a - b)^2 / (a + b), which is sum a + sum b - 4 sum ab / (a + b).

    For any pivot p > 0, with B(x) = (x - p) / (x + p),

        ab / (a + b) = 2p ab / ((a + p)(b + p)) + B(a) B(b) ab / (a + b).

    The first term is a product of factors. The second is much smaller, and splits likewise at the
    next pivot. What is left at last is still an inner product, so its own terms bound it.
    """

    def __init__(self, gallery: Rows) -> None:
        super().__init__(gallery)
        # A sample would miss the rare large values, which weigh the most.
        pieces = slices(len(gallery), 2**18 // gallery.shape[1])
        peaks = np.sort(np.hstack([gallery.data[gallery.index[rows]].max(1) for rows in pieces]))
        values = np.append(_sample(gallery), peaks[:: -max(len(peaks) // SAMPLED_ROWS, 1)])
        levels, counts = np.unique(values[values > 0].astype(float), return_counts=True)
        left = levels * counts
        self.pivots: list[float] = []
        negligible = 16 * np.finfo(self.precision).eps * left.sum()
        while left.sum() > negligible and len(self.pivots) < MOST_PIVOTS:
            pivot = float(levels[np.searchsorted(np.cumsum(left), left.sum() / 2)])
            left *= ((levels - pivot) / (levels + pivot)) ** 2
            self.pivots.append(pivot)
        self.pivots = self.pivots or [1.0]
        self.rank = len(self.pivots)

    def sizes(self, data: Array, rows: Ints) -> Floats:
        if (values := data[rows]).min() < 0:
            raise InputError(
                "Negative values in data: chi_square compares histograms, such as lbp or hog "
                "gives. Use the euclidean or cosine distance."
            )
        return np.asarray(values.sum(axis=1, dtype=float))

    def __call__(self, tile: Floats, columns: slice, sizes: Floats) -> Floats:
        factors = np.empty((len(tile), self.rank, tile.shape[1]), tile.dtype)
        for rows in slices(len(tile), 2**15 // tile.shape[1]):
            values = tile[rows]
            left, spare = values.copy(), np.empty_like(values)
            for place, pivot in enumerate(self.pivots):
                left /= np.add(values, pivot, out=spare)
                np.multiply(left, 2 * pivot**0.5, out=factors[rows, place])
                left *= np.subtract(values, pivot, out=spare)
        return factors.reshape(len(tile), -1)

    def own(self, squares: Floats, sizes: Floats) -> tuple[Floats, Floats]:
        return sizes, np.abs(sizes - squares)

    def exact(self, a: Floats, b: Floats) -> Floats:
        gaps = a - b
        a += b
        a += np.finfo(float).tiny  # lost in any other value, and makes 0/0 count as 0
        return np.asarray(np.vecdot(gaps, np.divide(gaps, a, out=a)))


FACTORS: dict[str, type[Factors]] = {
    "euclidean": Euclidean,
    "cosine": Cosine,
    "chi_square": ChiSquare,
}


def _sample(gallery: Rows) -> Array:
    return np.asarray(gallery.data[gallery.index[:: -(-len(gallery) // SAMPLED_ROWS)]])


def _lengths(rows: Floats) -> Floats:
    return np.asarray(np.sqrt(np.vecdot(rows, rows)))


def _scales(lengths: Floats) -> Floats:
    return np.asarray(0.5**0.5 / np.where(lengths > 0, lengths, 1))
