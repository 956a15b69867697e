"""Ridge regression, and its answers at every number of leading components in one pass."""

from collections.abc import Callable, Sequence
from typing import Self

import numpy as np

from facebench.classifiers.axes import SMALLEST_VARIANCE
from facebench.classifiers.left_out import (
    Groups,
    blocks_of_groups,
    errors_by_prefix,
    optimism,
)
from facebench.classifiers.products import linear_outputs
from facebench.cores import in_parallel
from facebench.estimators.base import PRECISIONS, Estimator
from facebench.estimators.footprint import Footprint, Problem
from facebench.rows import Rows
from facebench.traits import Traits
from facebench.types import Array, Floats, Ints, Positive

# In units of the largest eigenvalue of the scatter. Of equally good ones, the first wins.
PENALTIES = np.logspace(1.5, -5, 14)
UNCORRELATED = 1e-4  # as components found in single precision are
MANY_FEATURES, MOST_LEFT_OUT = 512, 4096


class Ridge(Estimator):
    """Least squares with an intercept, plus `alpha` times the squared length of the weights.

    With no `alpha`, it takes the one with the least squared error when each of `groups`, or else
    each sample, is left out in turn. That error needs no further fit, and is exact up to
    4,096 samples.

    Attributes
    ----------
    coef_ : (features,)
    intercept_, alpha_ : numbers.
    """

    kind = "regressor"
    traits = Traits(decides_prefixes=True)

    def __init__(self, alpha: Positive | None = None) -> None:
        self.alpha = alpha

    def footprint(self, problem: Problem) -> Footprint:
        return Footprint(problem.bytes_of(matrices=5))

    def fit(self, X: Array, y: Array, groups: Array | None = None) -> Self:
        X, y = self._fit_input(X, y, PRECISIONS)
        y = np.asarray(y, float)
        self._training, self._level = (X, y, groups), float(y.mean())
        # The penalties that are tried dwarf single precision's rounding. A given one may not.
        rows = Rows.of(X).quickly(not self.alpha and MANY_FEATURES < X.shape[1] < len(X))
        self._parts = parts = _Decomposition(rows, y - self._level)

        best = 0
        if len(penalties := self._penalties) > 1 and len(y) > 1:
            best = int(_least(self._left_out_errors()))
        self.alpha_ = float(penalties[best])
        self.coef_ = parts.coefficients(self.alpha_)
        self.intercept_ = self._level - float(parts.mean @ self.coef_)
        self.choices_ = {} if self.alpha else {"alpha": float(f"{self.alpha_:.3g}")}
        return self

    def predict(self, X: Array) -> Floats:
        X, level = self._input(X, PRECISIONS), np.full(1, self._level)
        return linear_outputs(X, self._parts.mean, self.coef_[:, None], level)[:, 0]

    def predict_prefixes(self, X: Array, counts: Sequence[int]) -> Floats:
        """What a fit to only the first `count` features would answer, (counts, m)."""
        parts, (features, y, groups) = self._parts, self._training
        if not parts.is_principal:

            def refit(count: int) -> Floats:
                fitted = Ridge.plain(self.alpha).fit(features[:, :count], y, groups)
                return fitted.predict(X[:, :count])

            return np.array(in_parallel(refit, counts))
        # Uncorrelated features keep their weights, whichever others there are.
        most, places = max(counts), np.subtract(counts, 1)
        best = np.zeros(len(counts), int)
        if not self.alpha:
            best = _least(self._over_groups(errors_by_prefix, most, len(y))[:, places])
        probes, answers = X[:, :most] - parts.mean[:most], np.empty((len(counts), len(X)))
        for each in np.unique(best):
            sums = np.cumsum(probes * parts.coefficients(self._penalties.item(each))[:most], axis=1)
            answers[best == each] = sums[:, places[best == each]].T
        return answers + self._level

    @property
    def _penalties(self) -> Floats:
        return np.array([self.alpha]) if self.alpha else PENALTIES * (self._parts.values.max() or 1)

    @property
    def _kept(self) -> Floats:
        """The share of each direction that each penalty lets through, (penalties, directions)."""
        return np.asarray(self._parts.values / (self._parts.values + self._penalties[:, None]))

    def _left_out_errors(self) -> Floats:
        """Under each penalty. The residuals' part is exact, and a sample tells the rest well."""
        y, kept = self._training[1], self._kept
        residuals = len(y) * y.var() - (kept * (2 - kept)) @ self._parts.pulls**2
        return np.asarray(residuals + self._over_groups(optimism, kept.shape[1], MOST_LEFT_OUT))

    def _over_groups(self, measure: Callable[..., Floats], most: int, samples: int) -> Floats:
        """The total of a measure with the first `most` directions, judged by so many samples."""
        parts, (_, y, groups), kept = self._parts, self._training, self._kept[:, :most]

        def part(rows: Ints) -> Floats:
            own = parts.basis(rows.ravel(), most).reshape(*rows.shape, most)
            return measure(Groups(own, y[rows] - self._level, len(y)), kept, parts.pulls[:most])

        blocks = blocks_of_groups(groups, len(y), most, samples)
        return np.asarray(sum(in_parallel(part, blocks)) * len(y) / sum(b.size for b in blocks))


class _Decomposition:
    """The singular value decomposition U S V' of centred samples, from their smaller product.

    Attributes
    ----------
    values : S^2, (r,), zero past the rank.
    pulls : U'y, (r,).
    is_principal : whether the features are uncorrelated with the largest first, so that V is I.
    """

    def __init__(self, rows: Rows, y: Floats) -> None:
        self._rows, self.mean, self._is_wide = rows, rows.mean(), rows.shape[1] > len(rows)
        products = rows.inner(rows, self.mean) if self._is_wide else rows.scatter(self.mean)
        values = products.diagonal().copy()
        self.is_principal = not self._is_wide and _is_principal(products, values)
        if not self.is_principal:
            values, vectors = np.linalg.eigh(products)
            self._vectors = vectors.astype(rows.precision, copy=False)
        real = values > SMALLEST_VARIANCE * values.max()
        self.values, self._gains = values * real, real / np.sqrt(np.where(real, values, 1))
        pulls = y if self._is_wide else rows.combine(self.mean, y[None])[0]
        pulls = pulls if self.is_principal else pulls @ self._vectors
        self.pulls = pulls * (real if self._is_wide else self._gains)

    def basis(self, rows: Ints, most: int) -> Floats:
        """Those rows of U, in its first `most` columns."""
        if self._is_wide:
            return self._vectors[rows, :most]
        some = np.subtract(self._rows.data[rows], self.mean, dtype=self._rows.precision)
        some = some[:, :most] if self.is_principal else some @ self._vectors[:, :most]
        return np.asarray(some * self._gains[:most].astype(some.dtype))

    def coefficients(self, alpha: float) -> Floats:
        """The ridge's weights, (d,)."""
        shares = self.pulls / (self.values + alpha)
        if self._is_wide:
            return np.asarray(self._rows.combine(self.mean, (self._vectors @ shares)[None])[0])
        shares *= np.sqrt(self.values)
        return np.asarray(shares if self.is_principal else self._vectors @ shares)


def _is_principal(products: Floats, values: Floats) -> bool:
    def is_diagonal(row: int) -> bool:
        slack = UNCORRELATED * np.sqrt(values[row] * values[:row]) + SMALLEST_VARIANCE * values[0]
        return bool(np.all(np.abs(products[row, :row]) <= slack))

    is_first = values[0] >= (1 - UNCORRELATED) * values.max()
    return bool(is_first) and all(map(is_diagonal, range(len(values))))


def _least(errors: Floats) -> Array:
    """The first of the rows whose error is least, give or take rounding."""
    return np.asarray((errors <= errors.min(axis=0) * (1 + 1e-9)).argmax(axis=0))
