"""Ways to hold the weights of linear machines: by feature, or as mixtures of the samples.

Either way a batch of weights is an array (machines, 1 or 2, size), and the inner product of two
pairs the first row of one with the last row of the other. All is in single precision.
"""

from typing import Self

import numpy as np

from facebench.classifiers.products import against_rows, sums_of_rows
from facebench.cores import in_parallel, slices
from facebench.rows import Rows
from facebench.types import Floats, Ints, Mask

# Samples that lie further than this many spreads from the origin are centred in a copy.
FARTHEST = 30
# The products of all pairs repay their cost up to so many samples, or so many for each machine.
ALWAYS_MIXED, MIXED_A_MACHINE = 4096, 64
# Added to each squared length. Where samples depend on others, rounding would otherwise swamp
# the mixtures that cancel. It softens the margin a little: 1 / C grows by 4 * JITTER.
JITTER = 1e-4
SKETCH_ROWS, SKETCH_AXES, PANEL = 2048, 128, 256


class Space:
    """`axes` (1 or 2, k, size) are about the samples' leading principal axes, with `variances`."""

    shape: tuple[int, int]
    axes: Floats
    variances: Floats

    def blank(self, machines: int) -> Floats:
        """Weights of zero, with one more column for the intercept."""
        return np.zeros((machines, self.shape[0], self.shape[1] + 1), np.float32)

    def outputs(self, weights: Floats) -> Floats:
        """w.x, (machines, n)."""
        return weights[:, 1]

    def mix(self, shares: Floats, weights: Floats) -> Floats:
        """The weights, plus sums of the samples by `shares` (machines, n)."""
        shares = shares + weights[:, 0]
        # Centred samples sum to nothing, so an equal share in all could only add rounding.
        shares -= shares.mean(axis=1, keepdims=True)
        return np.stack([shares, self._products(shares)], axis=1)

    def only(self, machines: Mask) -> Self:
        """The space of some of the machines."""
        return self

    def _products(self, shares: Floats) -> Floats:
        raise NotImplementedError


class Samples(Space):
    """The space of all the samples (X - mean) / scale, which need not be formed."""

    def __init__(self, X: Floats | Rows, mean: Floats, scale: float) -> None:
        if X.dtype != np.float32 or np.linalg.norm(mean) > FARTHEST * scale:
            X, mean, scale = scaled(X, mean, scale), np.zeros_like(mean), 1.0
        self._X, self._mean, self._scale = X, mean.astype(np.float32), scale

    def mix_few(self, rows: Ints, shares: Floats) -> Floats:
        """The weights that sum each machine's own `rows` by `shares`; both are (machines, m)."""
        raise NotImplementedError

    def gram(self, rows: Ints) -> Floats:
        """The products of all pairs of some samples."""
        raise NotImplementedError

    def by_feature(self, weights: Floats) -> Floats:
        """(machines, d)."""
        raise NotImplementedError

    def _centred(self, sums: Floats, shares: Floats) -> Floats:
        """Sums of the samples, from those of the rows of X."""
        return np.asarray((sums - shares.sum(axis=1)[:, None] * self._mean) / self._scale)


class Features(Samples):
    """Weights (machines, 1, d)."""

    def __init__(self, X: Floats | Rows, mean: Floats, scale: float) -> None:
        super().__init__(X, mean, scale)
        self.shape = 1, X.shape[1]
        some = scaled(X[:: -(-len(X) // SKETCH_ROWS)], mean, scale)
        if X.shape[1] <= SKETCH_AXES:
            sketch = np.eye(X.shape[1], dtype=np.float32)
        else:
            sketch = sums_of_rows(against_rows(some[:: -(-len(some) // SKETCH_AXES)], some), some)
        self.axes, self.variances = _leading_axes(sketch[:, None], against_rows(sketch, some))

    def outputs(self, weights: Floats) -> Floats:
        weights = weights[:, 0] / self._scale
        outputs = against_rows(weights, self._X)
        outputs -= (weights @ self._mean)[:, None]
        return outputs

    def mix(self, shares: Floats, weights: Floats) -> Floats:
        return weights + self._centred(sums_of_rows(shares, self._X), shares)[:, None]

    def mix_few(self, rows: Ints, shares: Floats) -> Floats:
        sums = np.array(
            [some @ np.asarray(self._X[each]) for each, some in zip(rows, shares, strict=True)]
        )
        return self._centred(sums, shares)[:, None]

    def gram(self, rows: Ints) -> Floats:
        some = np.asarray(self._X[rows])
        some -= self._mean
        some /= self._scale
        return some @ some.T

    def by_feature(self, weights: Floats) -> Floats:
        return weights[:, 0]


class Mixtures(Samples):
    """Weights (machines, 2, n): each sample's share in them, and its output."""

    def __init__(self, X: Floats | Rows, mean: Floats, scale: float) -> None:
        super().__init__(X := np.asarray(X), mean, scale)
        self._gram = gram = np.empty((len(X), len(X)), np.float32)

        def fill(rows: slice) -> None:
            panel, part = scaled(X[rows], mean, scale), gram[rows, : rows.stop]
            np.matmul(panel, np.asarray(self._X)[: rows.stop].T, out=part)
            part -= (panel @ self._mean)[:, None]
            part /= self._scale
            gram[: rows.start, rows] = gram[rows, : rows.start].T

        in_parallel(fill, reversed(slices(len(X), PANEL)))  # the widest first
        gram.flat[:: len(X) + 1] += JITTER
        self.shape = 2, len(X)
        start = gram[:: max(-(-len(X) // SKETCH_AXES), 6)]
        sketch = self.mix(start, self.blank(1)[..., :-1])
        self.axes, self.variances = _leading_axes(sketch, sketch[:, 1])

    def _products(self, shares: Floats) -> Floats:
        return against_rows(shares, self._gram)

    def mix_few(self, rows: Ints, shares: Floats) -> Floats:
        weights = np.zeros((len(rows), *self.shape), np.float32)
        np.put_along_axis(weights[:, 0], rows, shares, axis=1)
        weights[:, 1] = self._products(weights[:, 0])
        return weights

    def gram(self, rows: Ints) -> Floats:
        gram = self._gram.take(rows[:, None] * len(self._gram) + rows)
        gram.flat[:: len(rows) + 1] -= JITTER  # a neighbourhood adds its own
        return gram

    def by_feature(self, weights: Floats) -> Floats:
        return self._centred(sums_of_rows(weights[:, 0], self._X), weights[:, 0])


class Neighbourhoods(Space):
    """`Mixtures` of a few samples for each machine, centred on their own mean."""

    def __init__(self, grams: list[Floats]) -> None:
        self._grams, size = grams, len(grams[0])
        self.shape = 2, size
        self.axes = np.zeros((2, 1, size), np.float32)
        self.variances = np.full(1, 16 / size, np.float32)

    def only(self, machines: Mask) -> Self:
        return type(self)([self._grams[index] for index in np.flatnonzero(machines)])

    def _products(self, shares: Floats) -> Floats:
        products = np.array([gram @ each for gram, each in zip(self._grams, shares, strict=True)])
        return np.asarray(products - products.mean(axis=1, keepdims=True) + JITTER * shares)


def space_of(X: Floats | Rows, mean: Floats, scale: float, machines: int) -> Samples:
    """The one in which the machines cost less. But for JITTER, they are the same in both."""
    n, d = X.shape
    is_wide = n <= min(d, ALWAYS_MIXED) or n <= min(2 * d, MIXED_A_MACHINE * machines)
    return (Mixtures if is_wide and d > SKETCH_AXES else Features)(X, mean, scale)


def mean_and_scale(X: Floats | Rows) -> tuple[Floats, float]:
    """The mean sample (d,), and the root mean square distance from it (1, if that is 0)."""
    rows = Rows.of(X).quickly()
    mean = rows.mean().astype(X.dtype)
    return mean, float(np.sqrt(rows.squared_distance(mean) / len(X))) or 1.0


def scaled(X: Floats | Rows, mean: Floats, scale: float) -> Floats:
    """(X - mean) / scale, in single precision."""
    samples: Floats = np.subtract(X, mean, out=np.empty(X.shape, np.float32))
    samples /= scale
    return samples


def _leading_axes(sketch: Floats, outputs: Floats) -> tuple[Floats, Floats]:
    """The principal axes in the span of some weights, given their outputs; and their variances."""
    sketch, outputs = sketch.astype(np.float64), outputs.astype(np.float64)
    squares, turn = np.linalg.eigh(sketch[:, 0] @ sketch[:, -1].T)
    real = squares > 1e-7 * squares[-1]
    whiten = (turn[:, real] / np.sqrt(squares[real])).T
    outputs = whiten @ outputs
    variances, turn = np.linalg.eigh(outputs @ outputs.T / outputs.shape[1])
    axes = turn.T @ whiten @ sketch.swapaxes(0, 1)
    # A floor keeps what is divided by these positive definite in single precision.
    variances = np.maximum(variances, 1e-5 * variances.max(initial=0))
    return axes.astype(np.float32), variances.astype(np.float32)
