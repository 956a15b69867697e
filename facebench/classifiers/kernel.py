"""What the support vector classifier and regressor share: the kernel, and features of one scale."""

from typing import Literal

import numpy as np

from facebench.classifiers.products import linear_outputs
from facebench.classifiers.spaces import mean_and_scale, scaled
from facebench.cores import in_parallel, slices
from facebench.estimators.base import Estimator
from facebench.estimators.footprint import Footprint, Problem
from facebench.rows import Rows
from facebench.traits import Traits
from facebench.types import Floats

Kernel = Literal["linear", "rbf"]

MOST_LANDMARKS, BLOCK_ROWS = 4096, 512
MOST_COPIED = 2**27  # values: 512 MiB
JITTER = 1e-6  # so that copies of a sample leave the kernel invertible


class KernelMachine(Estimator):
    """Outputs (features - mean_) @ weights_ + intercept_, with a column for each machine."""

    traits = Traits(takes_rows=True)
    kernel: Kernel
    gamma: float
    weights_: Floats
    intercept_: Floats

    def footprint(self, problem: Problem) -> Footprint:
        n, d, machines = problem.samples, problem.features, problem.classes
        landmarks = min(n, MOST_LANDMARKS) * (self.kernel == "rbf")
        radial = landmarks * (24 * landmarks + 12 * d + 4 * n)
        width = landmarks or d
        solving = min(machines, 64) * (40 * n + 110 * width) + 4 * width * (machines + min(n, 6144))
        return Footprint(radial + solving + 4 * n * d * self._copies(n * d))

    def _fit_features(self, X: Floats | Rows) -> Floats | Rows:
        """The features of the training samples. The solver sees (features - mean_) / scale_."""
        if self._copies(X.shape[0] * X.shape[1]):
            X = np.asarray(X)
        self._radial = RadialFeatures(X, self.gamma) if self.kernel == "rbf" else None
        features = self._radial(X) if self._radial else X
        self.mean_, self.scale_ = mean_and_scale(features)
        return features

    @staticmethod
    def _copies(values: int) -> bool:
        """Rows of a shared matrix are read sooner from a copy, but a large one is not worth it."""
        return values <= MOST_COPIED

    def _solver_cost(self, C: float) -> float:
        """Radial features have their scale already, so this undoes the division by `scale_`."""
        return C * self.scale_**2 if self._radial else C

    def _outputs(self, X: Floats) -> Floats:
        features = self._radial(X) if self._radial else X
        return linear_outputs(features, self.mean_, self.weights_, self.intercept_)


class RadialFeatures:
    """Features whose inner products are exp(-gamma |x - z|^2 / 2), for scaled samples x and z.

    They are exact up to MOST_LANDMARKS samples. Past that they span only so many, which is
    Nystrom's approximation, and keeps time and memory in proportion to the samples.
    """

    def __init__(self, X: Floats | Rows, gamma: float) -> None:
        self._mean, spread = mean_and_scale(X)
        self._scale = spread / gamma**0.5
        chosen = np.random.default_rng(0).permutation(len(X))[:MOST_LANDMARKS]
        landmarks = scaled(X[chosen], self._mean, self._scale).astype(np.float64)
        kernel = _kernel_less_one(landmarks, landmarks)
        kernel += 1
        kernel.flat[:: len(kernel) + 1] += JITTER
        whiten = _inverse_of_lower(np.linalg.cholesky(kernel)).T
        self._whiten, self._whitened_ones = whiten.astype(X.dtype), whiten.sum(axis=0)
        self._landmarks = landmarks.astype(X.dtype)

    def __call__(self, X: Floats | Rows) -> Floats:
        features = np.empty((len(X), len(self._whiten)), self._whiten.dtype)

        def fill(rows: slice) -> None:
            samples = (np.asarray(X[rows]) - self._mean) / self._scale
            features[rows] = _kernel_less_one(samples, self._landmarks) @ self._whiten
            features[rows] += self._whitened_ones

        in_parallel(fill, slices(len(X), BLOCK_ROWS))
        return features


def _kernel_less_one(A: Floats, B: Floats) -> Floats:
    """Under a small gamma the kernel is all near 1, where single precision would lose it."""
    products: Floats = A @ B.T
    products -= np.vecdot(A, A)[:, None] / 2
    products -= np.vecdot(B, B) / 2
    return np.expm1(products.clip(-60, 0, out=products), out=products)


def _inverse_of_lower(L: Floats) -> Floats:
    """In place, by halves. NumPy has no solver for triangles, and SciPy is slow to import."""
    if (half := len(L) // 2) < 64:
        L[:] = np.linalg.inv(L)
    else:
        first, second = _inverse_of_lower(L[:half, :half]), _inverse_of_lower(L[half:, half:])
        L[half:, :half] = -second @ L[half:, :half] @ first
    return L
