"""Standardising, and the decompositions that let a classifier cope with singular features."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from facebench.classifiers.products import CACHED_VALUES, linear_outputs
from facebench.cores import in_parallel, slices
from facebench.rows import Rows
from facebench.types import Floats

# Variances below this share of the largest are rounding, left by the products that form them.
SMALLEST_VARIANCE = 1e-12


def rounding(X: Floats) -> Floats:
    """For each feature of (n, d), a spread that its precision alone could explain."""
    noise: Floats = 4 * np.finfo(X.dtype).eps * np.maximum(X.max(axis=0), -X.min(axis=0))
    return noise.astype(np.float64)


def mean_and_gain(X: Floats) -> tuple[Floats, Floats]:
    """For z-scores (X - mean) * gain. The gain is 0 where a feature is constant."""
    mean = Rows.of(X).mean()

    def squares(rows: slice) -> Any:
        centred = X[rows] - mean
        return np.einsum("ij,ij->j", centred, centred)

    spread = np.sqrt(sum(in_parallel(squares, _blocks(X))) / len(X))
    return mean, np.divide(1, spread, out=np.zeros_like(spread), where=spread > rounding(X))


def design_matrix(X: Floats, mean: Floats, gain: Floats) -> Floats:
    """(X - mean) * gain and a last column of ones, in single precision."""
    design = np.ones((len(X), X.shape[1] + 1), np.float32)
    in_parallel(lambda rows: np.multiply(X[rows] - mean, gain, design[rows, :-1]), _blocks(X))
    return design


def principal_axes(covariance: Floats, noise: Floats) -> tuple[Floats, Floats]:
    """The variances (rank,) and unit axes (d, rank) with more than the features' `noise` (d,)."""
    variances, axes = np.linalg.eigh(covariance)
    real = variances > np.maximum(SMALLEST_VARIANCE * variances[-1], noise**2 @ axes**2)
    return variances[real], axes[:, real]


def is_regular(covariance: Floats, noise: Floats) -> bool:
    """Whether `principal_axes` would surely keep them all. This takes a tenth of the time."""
    lowered = covariance.copy()
    lowered[np.diag_indices(len(noise))] -= noise**2 + SMALLEST_VARIANCE * np.trace(covariance)
    try:
        np.linalg.cholesky(lowered)
    except np.linalg.LinAlgError:
        return False
    return True


def pseudo_solve(covariance: Floats, noise: Floats, right: Floats) -> Floats:
    """The covariance's pseudo-inverse times `right` (d, k)."""
    if is_regular(covariance, noise):
        return np.linalg.solve(covariance, right)
    variances, axes = principal_axes(covariance, noise)
    return np.asarray((axes / variances) @ (axes.T @ right))


def typical(noise: Floats, count: int) -> Floats:
    """The noise along so many directions that mix the features."""
    return np.full(count, np.sqrt(np.mean(noise**2)))


class Whitened(NamedTuple):
    """Samples on their principal axes, each divided by its deviation."""

    design: Floats  # (n, rank + 1): the last column is ones
    variances: Floats
    by_feature: Callable[[Floats], Floats]  # weights (d, k) on X - mean, from those (rank, k)


def whiten(X: Floats, mean: Floats, gain: Floats, dtype: Any) -> Whitened:
    """Of (X - mean) * gain, from the smaller of its covariance and Gram matrices."""
    (n, d), rows, noise = X.shape, Rows.of(X), rounding(X) * gain
    if d <= n:
        variances, axes = principal_axes(rows.scatter(mean) * (gain / n) * gain[:, None], noise)
        axes *= gain[:, None] / np.sqrt(variances)
        last = np.arange(len(variances) + 1) == len(variances)
        design = linear_outputs(X, mean, np.column_stack([axes, np.zeros(d)]), last * 1.0, dtype)
        return Whitened(design, variances, lambda weights: axes @ weights)

    variances, vectors = principal_axes(rows.inner(rows, mean, gain) / n, typical(noise, n))

    def by_feature(weights: Floats) -> Floats:
        shares = (weights.T / (np.sqrt(n) * variances)) @ vectors.T
        return np.asarray((rows.combine(mean, shares) * gain**2).T)

    design = np.hstack([np.sqrt(n) * vectors, np.ones((n, 1))], dtype=dtype)
    return Whitened(design, variances, by_feature)


def _blocks(X: Floats) -> list[slice]:
    return slices(len(X), CACHED_VALUES // X.shape[1])
