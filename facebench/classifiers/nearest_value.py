"""Nearest neighbours for a label of numbers."""

from collections.abc import Sequence
from typing import Literal, Self

import numpy as np

from facebench.classifiers.nearest import Nearest
from facebench.estimators.base import Estimator
from facebench.traits import Traits
from facebench.types import Array, Count, Floats


class NearestRegressor(Estimator):
    """The value of the nearest training image, or the mean of the nearest k.

    Distances are those of `Nearest`. Of equally near images, the one that trained first counts.
    """

    kind = "regressor"
    traits = Traits(decides_prefixes=True)

    def __init__(
        self,
        k: Count = 1,
        distance: Literal["euclidean", "cosine", "chi_square", "mahalanobis"] | None = None,
    ) -> None:
        self.k = k
        self.distance = distance

    def check(self, n_images: int) -> None:
        Nearest.plain(self.k).check(n_images)

    def fit(self, X: Array, y: Array) -> Self:
        X, y = self._fit_input(X, y)
        self.values_ = np.asarray(y, float)
        self._search = Nearest.plain(self.k, self.distance).fit(X, np.arange(len(X)))
        return self

    def predict(self, X: Array) -> Floats:
        X = self._input(X)
        return np.asarray(self.values_[self._search.neighbours(X)].mean(axis=1))

    def predict_prefixes(self, X: Array, counts: Sequence[int]) -> Floats:
        """The answers (counts, m) from only the first `count` features."""
        if self.k == 1:
            return self.values_[self._search.predict_prefixes(X, counts)]
        found = (self._search.neighbours(X, count) for count in counts)
        return np.array([self.values_[rows].mean(axis=1) for rows in found])
