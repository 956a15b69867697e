"""Support vector regression, on features and labels brought to one scale."""

from typing import Literal, Self

import numpy as np
from sklearn.metrics.pairwise import pairwise_kernels
from sklearn.svm import SVR

from facebench.classifiers.svm import BLOCK_ROWS, MOST_PRECOMPUTED
from facebench.estimators.base import Estimator
from facebench.types import Array, Floats, NonNegative, Positive


class SVMRegressor(Estimator):
    """`SVM` for numbers. Features are scaled as there, and the label to a deviation of 1.

    Parameters
    ----------
    kernel, gamma : as for `SVM`.
    C : the cost of an error.
    epsilon : errors below this many standard deviations of the label are free.
    """

    kind = "regressor"

    def __init__(
        self,
        kernel: Literal["linear", "rbf"] = "linear",
        C: Positive = 1.0,
        gamma: Positive = 1.0,
        epsilon: NonNegative = 0.1,
    ) -> None:
        self.kernel = kernel
        self.C = C
        self.gamma = gamma
        self.epsilon = epsilon

    def fit(self, X: Array, y: Array) -> Self:
        X, y = self._fit_input(X, y, (np.float64,))
        self.mean_, self.level_, self.spread_ = X.mean(axis=0), y.mean(), y.std() or 1.0
        X = X - self.mean_
        self.scale_ = float(np.sqrt(np.vecdot(X, X).mean())) or 1.0
        X /= self.scale_
        precompute = len(X) <= MOST_PRECOMPUTED
        kernel = "precomputed" if precompute else self.kernel
        machine = SVR(kernel=kernel, C=self.C, gamma=self.gamma / 2, epsilon=self.epsilon)
        machine.fit(self._kernel(X, X) if precompute else X, (y - self.level_) / self.spread_)
        self.intercept_ = float(machine.intercept_[0])
        self.support_vectors_, self.weights_ = X[machine.support_], machine.dual_coef_[0]
        if self.kernel == "linear" or not len(self.weights_):  # one vector says it all
            self.support_vectors_ = self.weights_[None] @ self.support_vectors_
            self.weights_ = np.full(1, float(self.kernel == "linear"))
        return self

    def predict(self, X: Array) -> Floats:
        X = (self._input(X, (np.float64,)) - self.mean_) / self.scale_
        blocks = np.split(X, range(BLOCK_ROWS, len(X), BLOCK_ROWS))
        sums = [self._kernel(block, self.support_vectors_) @ self.weights_ for block in blocks]
        return np.asarray(self.level_ + self.spread_ * (np.concatenate(sums) + self.intercept_))

    def _kernel(self, A: Floats, B: Floats) -> Floats:
        products = pairwise_kernels(A, B, self.kernel, filter_params=True, gamma=self.gamma / 2)
        return np.asarray(products)
