"""Fisherfaces (Belhumeur, Hespanha and Kriegman, 1997): PCA, then linear discriminants."""

from typing import Self

import numpy as np

from facebench.classifiers.covariance import Scatter
from facebench.eigen import leading_eigenpairs
from facebench.errors import InputError
from facebench.estimators.base import Estimator
from facebench.estimators.footprint import Footprint, Problem
from facebench.methods.pca import PCA, padded_scores
from facebench.rows import Rows
from facebench.traits import Traits
from facebench.types import Array, Count, Floats, Fraction

# From so many images a class, the leading images - classes eigenfaces are 3/4 of them all.
ENOUGH_FOR_A_CLASS = 4
USUAL_SHRINKAGE = 0.03
# So much shrinkage outweighs the rounding of single precision.
STEADYING_SHRINKAGE = 1e-3


class Fisherfaces(Estimator):
    """The leading solutions w of S_b w = lambda S w, within the span of the leading eigenfaces.

    S_b is the covariance between classes, and S the one within them, S_w, after shrinking.

    Parameters
    ----------
    discriminants : how many to keep; by default all, classes - 1.
    eigenfaces : how many principal components to search. By default images - classes, the most
        that leave S_w invertible; or all, where the images are few and `shrinkage` is not 0.
    shrinkage : S = (1 - shrinkage) S_w + shrinkage (mean eigenvalue of S_w) I; 0 is the paper's
        method. By default 0.03; where the images are few, more if they call for it (see `Scatter`).

    The images are few when the median class has under four, or they are near copies.

    Attributes
    ----------
    mean_ : (pixels,)
    components_ : (k, pixels) rows of length 1, signed as those of `PCA` are.
    """

    traits = Traits(needs_classes=True, is_ordered=True, takes_rows=True)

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

    def fit(self, X: Array | Rows, y: Array) -> Self:
        """Learn the discriminants of X (n, pixels) with labels y (n,)."""
        X, y = self._fit_input(X, y)
        _, codes, counts = np.unique(y, return_inverse=True, return_counts=True)
        if len(counts) < 2:
            raise InputError("fisherfaces needs two classes or more, not 1 class.")
        if len(counts) == len(X) and self.shrinkage == 0:
            raise InputError(
                "with a shrinkage of 0 it learns only from how a class varies, but each has one "
                "training image. Leave shrinkage out."
            )
        rows, rank = Rows.of(X), PCA.rank(*X.shape)
        _at_most("eigenfaces", self.eigenfaces, rank)
        scatter = Scatter(rows.quickly(), codes)
        is_enough = np.median(counts) >= ENOUGH_FOR_A_CLASS and scatter.distinctness > 0
        shrinkage = USUAL_SHRINKAGE if self.shrinkage is None and is_enough else self.shrinkage
        searched = min(scatter.freedom, rank) if is_enough or shrinkage == 0 else rank
        searched = self.eigenfaces or searched
        most = min(len(counts) - 1, searched)
        _at_most("discriminants", self.discriminants, most)

        # As many eigenfaces as pixels only turn the axes, which changes no discriminant.
        pca = PCA.plain(searched) if searched < rows.shape[1] else None
        self.mean_ = scatter.mean
        if pca:
            scatter = Scatter(pca.fit_transform(rows), codes)
        elif (shrinkage or 0) < STEADYING_SHRINKAGE:
            scatter = Scatter(rows, codes)
        covariance = self._covariance(scatter, shrinkage)
        directions = _discriminants(scatter, covariance, self.discriminants or most)
        scores = Rows.of(scatter.samples).quickly().project(scatter.mean, directions)
        directions[scores.max(axis=0) < -scores.min(axis=0)] *= -1

        self.components_ = pca.mix_components(directions) if pca else directions
        # Each pixel's products with the scores, from which `inverse_transform` regresses it.
        products = Rows.of(directions).project(np.zeros(searched), scatter.total_scatter)
        self._products = pca.mix_components(products) if pca else products
        self._n_features_out = len(directions)
        return self

    def transform(self, X: Array | Rows) -> Floats:
        """The scores (m, k) of X (m, pixels)."""
        return Rows.of(self._input(X)).quickly().project(self.mean_, self.components_)

    def inverse_transform(self, X: Array) -> Floats:
        """The images (m, pixels) that the scores X (m, k) predict, by least squares in training.

        A discriminant is a filter, not a face, so it cannot itself be added to the mean.
        """
        scores = padded_scores(self._inverse_input(X), len(self._products))
        weights = np.linalg.lstsq(self.components_ @ self._products.T, scores.T)[0].T
        return np.asarray(self.mean_ + weights @ self._products)

    def footprint(self, problem: Problem) -> Footprint:
        kept, side = self.discriminants or min(problem.classes - 1, problem.side), problem.side
        matrices = (32 if problem.samples > problem.features else 56) * side**2
        return Footprint(
            matrices + 32 * problem.classes * problem.features + 16 * kept * problem.samples, kept
        )

    def _covariance(self, scatter: Scatter, shrinkage: float | None) -> Floats:
        if shrinkage is None:
            # Among thousands of classes the estimate is 0, yet unshrunk discriminants find noise.
            within, shrinkage = scatter.shrunk(), max(scatter.shrinkage, USUAL_SHRINKAGE)
            share = shrinkage - scatter.shrinkage
        else:
            within, share = (1 - shrinkage) * scatter.within, shrinkage
        sphere = share * np.trace(scatter.within) / len(within)
        if self.shrinkage is None:
            self.choices_ = {"shrinkage": round(shrinkage, 6)}
        # A direction in which no class varies is the best there is, not a division by zero.
        within[np.diag_indices_from(within)] += max(sphere, 1e-12 * scatter.total) or 1
        return within


def _discriminants(scatter: Scatter, covariance: Floats, count: int) -> Floats:
    """The leading solutions (count, d) of S_b w = lambda S w, of length 1."""
    between = scatter.between
    if len(between) <= len(covariance):  # each is S^-1 times a mixture of the classes' means
        solved = np.linalg.solve(covariance, between.T)
        directions = solved @ leading_eigenpairs(between @ solved, count)[1]
    else:
        from scipy.linalg import eigh

        directions = eigh(scatter.between_scatter, covariance)[1][:, : -count - 1 : -1]
    lengths = np.linalg.norm(directions, axis=0)
    return np.asarray((directions / np.where(lengths > 0, lengths, 1)).T)


def _at_most(name: str, value: int | None, most: int) -> None:
    if value is not None and value > most:
        raise InputError(
            f"{name} is {value}, more than the training images give. Use at most {most}."
        )
