"""Support vector regression, on features and labels brought to one scale."""

from typing import Self

import numpy as np

from facebench.classifiers import hinge
from facebench.classifiers.kernel import Kernel, KernelMachine
from facebench.classifiers.spaces import space_of
from facebench.estimators.base import PRECISIONS
from facebench.types import Array, Floats, NonNegative, Positive


class SVMRegressor(KernelMachine):
    """`SVM` for numbers. Features are scaled as there, and the label to a deviation of 1.

    Parameters
    ----------
    kernel, gamma : as for `SVM`.
    C : the cost of an error, which past a rounded corner grows in proportion to it.
    epsilon : errors below this many standard deviations of the label are free.
    """

    kind = "regressor"

    def __init__(
        self,
        kernel: Kernel = "linear",
        C: Positive = 1.0,
        gamma: Positive = 1.0,
        epsilon: NonNegative = 0.1,
    ) -> None:
        self.kernel = kernel
        self.C = C
        self.gamma = gamma
        self.epsilon = epsilon

    def fit(self, X: Array, y: Array) -> Self:
        X, y = self._fit_input(X, y, PRECISIONS)
        y = np.asarray(y, float)
        level, spread = y.mean(), y.std() or 1.0
        targets = ((y - level) / spread).astype(np.float32)[None]
        space = space_of(self._fit_features(X), self.mean_, self.scale_, machines=1)
        low, high = targets - float(self.epsilon), targets + float(self.epsilon)
        planes = hinge.fit_machines(
            space, low, high, self._solver_cost(self.C), hinge.ROUNDING
        ).planes
        self.weights_ = space.by_feature(planes[..., :-1]).T * float(spread / self.scale_)
        self.intercept_, self.level_ = planes[:, 0, -1] * spread, float(level)
        return self

    def predict(self, X: Array) -> Floats:
        outputs: Floats = self._outputs(self._input(X, PRECISIONS))[:, 0].astype(float)
        return outputs + self.level_
