"""Fisher's least-squares linear classifier."""

from typing import Self

import numpy as np

from facebench.classifiers.axes import pseudo_solve, rounding, typical
from facebench.classifiers.base import sides_of, with_outputs
from facebench.classifiers.scale import ScaledPlanes
from facebench.estimators.footprint import Footprint, Problem
from facebench.rows import Rows
from facebench.types import Array, Floats, Ints


class FisherClassifier(ScaledPlanes):
    """For each class, the least-squares plane of minimum norm: +1 for it, -1 for the rest.

    A score is the plane's output times the class's `scale_`, fitted by maximum likelihood.
    """

    def footprint(self, problem: Problem) -> Footprint:
        return Footprint(problem.bytes_of(matrices=3, planes=3))

    def fit(self, X: Array, y: Array) -> Self:
        """Learn from samples (n, d) and labels (n,)."""
        X, y = self._training_set(X, y)
        return self._keep_scaled(X, y, *_least_squares(X, y))


def _least_squares(X: Floats, y: Ints) -> tuple[Floats, Floats, Floats]:
    """The mean (d,), weights (d, outputs) and offsets, from the smaller of two products."""
    (n, d), rows, noise, shares = X.shape, Rows.of(X), rounding(X), np.bincount(y) / len(y)
    means, classes = rows.class_means(y), with_outputs(np.arange(len(shares)))
    mean, offsets = shares @ means, 2 * shares[classes] - 1
    if d < n:
        pulls = 2 * shares[classes] * (means[classes] - mean).T
        return mean, pseudo_solve(rows.scatter(mean) / n, noise, pulls), offsets
    gram = rows.inner(rows, mean) / n
    gram += np.trace(gram) / n**2  # fills the direction that centring empties, and no target has
    mixtures = pseudo_solve(gram, typical(noise, n), (sides_of(y, classes, float).T - offsets) / n)
    return mean, rows.combine(mean, mixtures.T).T, offsets
