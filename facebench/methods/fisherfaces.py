"""Fisherfaces (Belhumeur, Hespanha and Kriegman, 1997): PCA, then linear discriminants."""

from typing import Self

import numpy as np
from scipy.linalg import solve_triangular

from facebench.classifiers.covariance import Scatter
from facebench.errors import InputError
from facebench.estimators.base import PRECISIONS, Estimator
from facebench.methods.pca import PCA, padded_scores
from facebench.rows import Rows
from facebench.traits import Traits
from facebench.types import Array, Count, Floats, Fraction

# From so many images a class, the leading images - classes eigenfaces are 3/4 of them all.
ENOUGH_FOR_A_CLASS = 4
USUAL_SHRINKAGE = 0.03


class Fisherfaces(Estimator):
    """The leading solutions w of S_b w = lambda S w, within the span of the leading eigenfaces.

    S_b is the covariance between classes, and S the one within them, S_w, after shrinking.

    Parameters
    ----------
    discriminants : how many to keep; by default all, classes - 1.
    eigenfaces : how many principal components to search. By default images - classes, the most
        that leave S_w invertible; or all, where the images are few and `shrinkage` is not 0.
    shrinkage : S = (1 - shrinkage) S_w + shrinkage (mean eigenvalue of S_w) I; 0 is the paper's
        method. By default 0.03; where the images are few, as much as they call for (see `Scatter`).

    The images are few when the median class has under four, or they are near copies.

    Attributes
    ----------
    mean_ : (pixels,)
    components_ : (k, pixels) rows of length 1, signed as those of `PCA` are.
    """

    traits = Traits(needs_classes=True, is_ordered=True)

    def __init__(
        self,
        discriminants: Count | None = None,
        eigenfaces: Count | None = None,
        shrinkage: Fraction | None = None,
    ) -> None:
        self.discriminants = discriminants
        self.eigenfaces = eigenfaces
        self.shrinkage = shrinkage

    def check(self, n_images: int) -> None:
        """Refuse settings that cannot work, before any fitting."""
        _at_most("eigenfaces", self.eigenfaces, n_images - 1)

    def fit(self, X: Array, y: Array) -> Self:
        """Learn the discriminants of X (n, pixels) with labels y (n,)."""
        X, y = self._fit_input(X, y, PRECISIONS)
        _, codes, counts = np.unique(y, return_inverse=True, return_counts=True)
        if len(counts) < 2:
            raise InputError("fisherfaces needs two classes or more, not 1 class.")
        if len(counts) == len(X) and self.shrinkage == 0:
            raise InputError(
                "with a shrinkage of 0 it learns only from how a class varies, but each has one "
                "training image. Leave shrinkage out."
            )
        rank = PCA.rank(*X.shape)
        _at_most("eigenfaces", self.eigenfaces, rank)
        pca = PCA.plain(self.eigenfaces or rank)
        scatter = Scatter(pca.fit_transform(X), codes)
        is_enough = np.median(counts) >= ENOUGH_FOR_A_CLASS and scatter.distinctness > 0
        shrinkage = USUAL_SHRINKAGE if self.shrinkage is None and is_enough else self.shrinkage
        if not self.eigenfaces and (is_enough or shrinkage == 0):
            scatter = Scatter(scatter.centred[:, : scatter.freedom], codes)
        scores = scatter.centred
        most = min(len(counts) - 1, scores.shape[1])
        _at_most("discriminants", self.discriminants, most)

        root = np.linalg.cholesky(self._covariance(scatter, shrinkage))
        between = solve_triangular(root, scatter.means.T * np.sqrt(counts), lower=True).T
        leading = np.linalg.svd(between, full_matrices=False)[2][: self.discriminants or most]
        directions = solve_triangular(root, leading.T, lower=True, trans="T").T
        projected = directions @ scores.T
        signs = np.where(projected.max(axis=1) < -projected.min(axis=1), -1, 1)
        directions *= (signs / np.linalg.norm(directions, axis=1))[:, None]

        self.mean_ = pca.mean_
        # A discriminant is a filter, not a face: what goes with its score is found by regression.
        patterns = np.linalg.lstsq(scores @ directions.T, scores)[0]
        mixtures = padded_scores(np.vstack([directions, patterns]), pca.n_components_)
        self.components_, self._patterns = np.split(pca.mix_components(mixtures), 2)
        self._n_features_out = len(directions)
        return self

    def transform(self, X: Array) -> Floats:
        """The scores (m, k) of X (m, pixels)."""
        X = self._input(X, PRECISIONS)
        return Rows.of(X).project(self.mean_, self.components_)

    def inverse_transform(self, X: Array) -> Floats:
        """The images (m, pixels) that the scores X (m, k) predict, by least squares in training."""
        scores = padded_scores(self._inverse_input(X), len(self._patterns))
        return np.asarray(self.mean_ + scores @ self._patterns)

    def _covariance(self, scatter: Scatter, shrinkage: float | None) -> Floats:
        if shrinkage is None:
            within, sphere, shrinkage = scatter.shrunk(), 0.0, scatter.shrinkage
        else:
            within = (1 - shrinkage) * scatter.within
            sphere = shrinkage * np.trace(scatter.within) / len(within)
        if self.shrinkage is None:
            self.choices_ = {"shrinkage": round(shrinkage, 6)}
        # A direction in which no class varies is the best there is, not a division by zero.
        within[np.diag_indices_from(within)] += max(sphere, 1e-12 * scatter.total) or 1
        return within


def _at_most(name: str, value: int | None, most: int) -> None:
    if value is not None and value > most:
        raise InputError(
            f"{name} is {value}, more than the training images give. Use at most {most}."
        )
