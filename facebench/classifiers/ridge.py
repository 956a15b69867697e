"""Ridge regression, and its answers at every number of leading components in one pass."""

from collections.abc import Sequence
from typing import Self

import numpy as np

from facebench.classifiers.axes import SMALLEST_VARIANCE
from facebench.classifiers.left_out import errors_by_prefix, left_out_errors, members_by_size
from facebench.estimators.base import Estimator
from facebench.traits import Traits
from facebench.types import Array, Floats, Positive

# In units of the largest eigenvalue of the scatter. Of equally good ones, the first wins.
PENALTIES = np.logspace(1.5, -5, 14)
UNCORRELATED = 1e-6


class Ridge(Estimator):
    """Least squares with an intercept, plus `alpha` times the squared length of the weights.

    With no `alpha`, it takes the one with the least squared error when each of `groups`, or else
    each sample, is left out in turn. That error is exact, and needs no further fit.

    Attributes
    ----------
    coef_ : (features,)
    intercept_, alpha_ : numbers.
    """

    kind = "regressor"
    traits = Traits(decides_prefixes=True)

    def __init__(self, alpha: Positive | None = None) -> None:
        self.alpha = alpha

    def fit(self, X: Array, y: Array, groups: Array | None = None) -> Self:
        X, y = self._fit_input(X, y)
        X, y = np.asarray(X), np.asarray(y, float)
        self._mean, self._level = X.mean(axis=0, dtype=np.float64), float(y.mean())
        centred, self._y = X - self._mean, y - self._level
        self._members = members_by_size(groups, len(y))
        self._basis, self._values, self._is_principal = _decomposed(centred)
        self._training = None if self._is_principal else (X, y, groups)

        best = 0
        if len(penalties := self._penalties) > 1 and len(y) > 1:
            errors = left_out_errors(self._basis, self._kept, self._y, self._members)
            best = int(_least(errors))
        self.alpha_ = float(penalties[best])
        self.coef_ = centred.T @ (self._basis @ (self._y @ self._basis / self._damped[best]))
        self.intercept_ = self._level - float(self._mean @ self.coef_)
        self.choices_ = {} if self.alpha else {"alpha": float(f"{self.alpha_:.3g}")}
        return self

    def predict(self, X: Array) -> Floats:
        return np.asarray((self._input(X) - self._mean) @ self.coef_ + self._level)

    def predict_prefixes(self, X: Array, counts: Sequence[int]) -> Floats:
        """What a fit to only the first `count` features would answer, (counts, m)."""
        if self._training is not None:
            features, y, groups = self._training
            fits = (Ridge.plain(self.alpha).fit(features[:, :count], y, groups) for count in counts)
            return np.array([fit.predict(X[:, : len(fit.coef_)]) for fit in fits])
        # Uncorrelated features keep their weights, whichever others there are.
        most, places = max(counts), np.subtract(counts, 1)
        basis, best = self._basis[:, :most], np.zeros(len(counts), int)
        if not self.alpha:
            errors = errors_by_prefix(basis, self._kept[:, :most], self._y, self._members)
            best = _least(errors[:, places])
        weights = self._y @ basis * np.sqrt(self._values[:most]) / self._damped[:, :most]
        probes, answers = X[:, :most] - self._mean[:most], np.empty((len(counts), len(X)))
        for each in np.unique(best):
            sums = np.cumsum(probes * weights[each], axis=1)
            answers[best == each] = sums[:, places[best == each]].T
        return answers + self._level

    @property
    def _penalties(self) -> Floats:
        return np.array([self.alpha]) if self.alpha else PENALTIES * (self._values.max() or 1)

    @property
    def _damped(self) -> Floats:
        return np.asarray(self._values + self._penalties[:, None])

    @property
    def _kept(self) -> Floats:
        """The share of each direction that each penalty lets through, (penalties, directions)."""
        return self._values / self._damped


def _least(errors: Floats) -> Array:
    """The first of the rows whose error is least, give or take rounding."""
    return np.asarray((errors <= errors.min(axis=0) * (1 + 1e-9)).argmax(axis=0))


def _decomposed(centred: Floats) -> tuple[Floats, Floats, bool]:
    """Left singular vectors (n, r) and squared singular values (r,), zero past the rank.

    Also whether the features are uncorrelated with the largest first, and so are those vectors.
    """
    n, d = centred.shape
    products = centred.T @ centred if d <= n else centred @ centred.T
    values = products.diagonal().copy()
    slack = UNCORRELATED * np.sqrt(np.outer(values, values)) + SMALLEST_VARIANCE * values.max()
    is_principal = bool(
        d <= n
        and values[0] >= (1 - UNCORRELATED) * values.max()
        and np.all(np.abs(products - np.diag(values)) <= slack)
    )
    basis = centred
    if not is_principal:
        values, vectors = np.linalg.eigh(products)
        basis = centred @ vectors if d <= n else vectors * np.sqrt(values.clip(0))
    real = values > SMALLEST_VARIANCE * values.max()
    return basis * (real / np.sqrt(np.where(real, values, 1))), values * real, is_principal
