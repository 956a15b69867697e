"""The logistic linear classifier."""

from typing import Self

import numpy as np

from facebench.classifiers.axes import mean_and_gain, whiten
from facebench.classifiers.base import OneAgainstRest, sides_of
from facebench.classifiers.newton import fit_logistic
from facebench.estimators.footprint import Footprint, Problem
from facebench.types import Array, Floats, Ints, Positive

CLASSES_AT_ONCE = 64


class LogisticClassifier(OneAgainstRest):
    """Logistic regression of each class against the rest, on z-scored features.

    Each plane minimises sum(log(1 + exp(-side * (w'z + b)))) + ridge * |w|^2 / 2, by Newton steps
    until that moves by under `tolerance`. The tiny ridge, 1/C in scikit-learn's terms, is there
    to keep separable classes finite.
    """

    def __init__(self, ridge: Positive = 1e-4, tolerance: Positive = 1e-4) -> None:
        self.ridge = ridge
        self.tolerance = tolerance

    def footprint(self, problem: Problem) -> Footprint:
        solving = 40 * problem.samples * min(problem.classes, CLASSES_AT_ONCE)
        return Footprint(
            problem.bytes_of(matrices=4, planes=2) + 8 * problem.samples * problem.side + solving
        )

    def fit(self, X: Array, y: Array) -> Self:
        """Learn from samples (n, d) and labels (n,)."""
        X, y = self._training_set(X, y)
        mean, gain = mean_and_gain(X)
        # The optimum lies in the samples' span, and whitened axes condition the problem well.
        design, variances, by_feature = whiten(X, mean, gain, X.dtype)
        penalty, squares = np.append(self.ridge / variances, 0).astype(X.dtype), design**2

        def solve(classes: Ints) -> Floats:
            sides = sides_of(y, classes, X.dtype)
            return fit_logistic(design, squares, sides, penalty, self.tolerance)

        planes = np.vstack(self._for_classes(solve, CLASSES_AT_ONCE)).T
        return self._keep(X, mean, by_feature(planes[:-1]), planes[-1])
