"""The linear Bayes normal classifier."""

from typing import Self

import numpy as np

from facebench.classifiers.axes import is_regular, pseudo_solve, rounding, typical, whiten
from facebench.classifiers.base import LinearClassifier
from facebench.classifiers.covariance import Scatter
from facebench.estimators.footprint import Footprint, Problem
from facebench.types import Array, Floats


class LinearBayesClassifier(LinearClassifier):
    """Gaussian classes with one covariance S, the prior-weighted mean of their own.

    score_c(x) = m_c' S+ x - m_c' S+ m_c / 2 + log prior_c, with S+ the pseudo-inverse.

    Parameters
    ----------
    shrink : shrink S where the samples are too few to estimate it (see `Scatter`). Without this
        it sees only the directions in which classes vary; if none does, the nearest mean decides.

    Attributes
    ----------
    shrinkage_ : from 0, which is the paper's classifier, to 1.
    """

    def __init__(self, shrink: bool = True) -> None:
        self.shrink = shrink

    def footprint(self, problem: Problem) -> Footprint:
        return Footprint(problem.bytes_of(matrices=6, planes=3))

    def fit(self, X: Array, y: Array) -> Self:
        """Learn from samples (n, d) and labels (n,)."""
        X, y = self._training_set(X, y)
        scatter, noise = Scatter(X, y), rounding(X)
        weights, self.shrinkage_ = self._weights(scatter, noise)
        weights = weights if weights.any() else scatter.means.T
        offsets = np.log(scatter.counts / len(y)) - np.vecdot(scatter.means, weights.T) / 2
        self.choices_ = {"shrinkage": round(self.shrinkage_, 6)}
        return self._keep(X, scatter.mean, weights, offsets)

    def _weights(self, scatter: Scatter, noise: Floats) -> tuple[Floats, float]:
        """S+ m_c for each class, (d, classes), and by how much S was shrunk."""
        X = np.asarray(scatter.samples)
        n, d = X.shape
        if d < n and (
            not (self.shrink and scatter.shrinkage) or is_regular(scatter.total_scatter / n, noise)
        ):
            return self._solve(scatter, noise)
        # Within the samples' span, features that are constant or repeat others do not count.
        design, variances, by_feature = whiten(X, scatter.mean, np.ones(d), np.float64)
        if not variances.size:
            return np.zeros_like(scatter.means.T), 0.0
        deviations = np.sqrt(variances)
        spanned = Scatter(np.multiply(design[:, :-1], deviations, design[:, :-1]), scatter.y)
        weights, shrinkage = self._solve(spanned, typical(noise, len(variances)))
        return by_feature(weights * deviations[:, None]), shrinkage

    def _solve(self, scatter: Scatter, noise: Floats) -> tuple[Floats, float]:
        if self.shrink and scatter.shrinkage:
            return np.linalg.solve(scatter.shrunk(), scatter.means.T), scatter.shrinkage
        within = scatter.within * (scatter.freedom / len(scatter.y))
        return pseudo_solve(within, noise, scatter.means.T), 0.0
