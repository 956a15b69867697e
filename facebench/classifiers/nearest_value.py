"""Nearest neighbours for a label of numbers."""

from collections.abc import Sequence
from typing import Self

import numpy as np

from facebench.classifiers.nearest import Distance, Nearest
from facebench.estimators.base import Estimator
from facebench.estimators.footprint import Footprint, Problem
from facebench.rows import Rows
from facebench.traits import Traits
from facebench.types import Array, Count, Floats


class NearestRegressor(Estimator):
    """The value of the nearest training image, or the mean of the nearest k.

    Distances are those of `Nearest`. Of equally near images, the one that trained first counts.
    """

    kind = "regressor"
    traits = Traits(decides_prefixes=True, takes_rows=True)

    def __init__(self, k: Count = 1, distance: Distance | None = None) -> None:
        self.k = k
        self.distance = distance

    def check(self, n_images: int) -> None:
        Nearest.plain(self.k).check(n_images)

    def footprint(self, problem: Problem) -> Footprint:
        return Nearest.plain(self.k, self.distance).footprint(problem)

    def fit(self, X: Array | Rows, y: Array) -> Self:
        X, y = self._fit_input(X, y, kept=True)
        self.values_ = np.asarray(y, float)
        self._search = Nearest.plain(self.k, self.distance).fit(X, np.arange(len(X)))
        return self

    def predict(self, X: Array) -> Floats:
        X = self._input(X)
        return np.asarray(self.values_[self._search.neighbours(X)[0]].mean(axis=1))

    def predict_prefixes(self, X: Array, counts: Sequence[int]) -> Floats:
        """The answers (counts, m) from only the first `count` features."""
        return np.asarray(self.values_[self._search.neighbours(X, counts)[0]].mean(axis=2))
