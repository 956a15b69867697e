"""Principal components, through the smaller of the Gram and scatter matrices."""

from typing import Self

import numpy as np

from facebench.cores import slices
from facebench.eigen import bytes_to_decompose, leading_eigenpairs
from facebench.errors import InputError
from facebench.estimators.base import Estimator
from facebench.estimators.footprint import Footprint, Problem
from facebench.rows import Rows
from facebench.traits import Traits
from facebench.types import Array, Count, Floats, Ints, Share

STATED_VARIANCE = 0.9  # the share at which Thomaz et al. compare methods
# Single-precision products resolve a component with this share of the mean one's variance.
RESOLVED = 1e-3


class PCA(Estimator):
    """Eigenfaces. Images are centred but not standardised.

    Parameters
    ----------
    components : how many to keep.
    variance : keep the fewest that explain this share. With neither, keep min(n - 1, pixels).
    whiten : divide each score by its deviation in training. Past the data's rank it stays zero.

    Attributes
    ----------
    mean_ : (pixels,)
    components_ : (k, pixels) orthonormal rows, signed so that each one's most extreme training
        score is positive. Rows past the data's rank are zero.
    explained_variance_, explained_variance_ratio_ : (k,)
    """

    traits = Traits(is_ordered=True, is_principal=True, takes_rows=True, uses_gram=True)

    def __init__(
        self, components: Count | None = None, variance: Share | None = None, whiten: bool = False
    ) -> None:
        self.components = components
        self.variance = variance
        self.whiten = whiten

    def fit(self, X: Array | Rows, y: Ints | None = None, background: Array | None = None) -> Self:
        """Learn the basis from X (n, pixels) and any `background` (m, pixels)."""
        self._learn(X, y, background)
        return self

    def fit_transform(
        self, X: Array | Rows, y: Ints | None = None, background: Array | None = None
    ) -> Floats:
        """The scores (n, k) of X, which fitting has already computed."""
        return self._fit_transform(self._learn, X, y, background=background)

    def transform(self, X: Array | Rows) -> Floats:
        """The scores (m, k) of X (m, pixels)."""
        rows = Rows.of(self._input(X)).quickly(self._precision is np.float32)
        if (train := self._train) is not None:
            # Forming the components costs as much as projecting k images through the Gram matrix.
            is_free = self._scale is None and rows.shares_gram(train)
            if is_free or len(rows) < self.n_components_:
                return self._whitened(self._centred_inner(rows) @ self._coefficients)
        return self._whitened(rows.project(self.mean_, self._weigh(self.components_)))

    def inverse_transform(self, X: Array) -> Floats:
        """The images (m, pixels) that have the scores X (m, k), or those on the leading few."""
        scores = padded_scores(self._inverse_input(X), self.n_components_)
        if self.whiten:
            scores *= np.sqrt(self.explained_variance_)
        return np.asarray(self.mean_ + self.unweighted(self.mix_components(scores)))

    def unweighted(self, directions: Floats) -> Floats:
        """Directions (m, pixels) among the components as changes to an image.

        A pixel of no weight does not change.
        """
        if self._scale is None:
            return directions
        return directions / np.where(self._scale > 0, self._scale, np.inf)

    @property
    def components_(self) -> Floats:
        if not self._axes:
            self._axes.append(self._from_images(self._coefficients.T))
        return self._axes[0]

    def leading_components(self, count: int) -> Floats:
        """`components_[:count]`, without forming the rest."""
        return self.mix_components(np.eye(min(count, self.n_components_), self.n_components_))

    def mix_components(self, mixtures: Floats) -> Floats:
        """`mixtures @ components_` for a few mixtures (m, k), without forming the components."""
        if self._train is None:
            return mixtures @ self._axes[0]
        return self._from_images(mixtures @ self._coefficients.T)

    def footprint(self, problem: Problem) -> Footprint:
        wanted = min(self.components or problem.side, problem.side)
        kept = wanted // 3 + 1 if self.variance else wanted  # faces' 99% takes about that many
        decomposing = bytes_to_decompose(problem.side, wanted)
        return Footprint(max(decomposing, 16 * kept * (problem.samples + problem.features)), kept)

    @staticmethod
    def rank(n_images: int, n_features: int) -> int:
        """How many components so many centred images can have."""
        return min(n_images - 1, n_features)

    def _learn(self, X: Array | Rows, y: Ints | None, background: Array | None) -> Floats:
        if self.components is not None and self.variance is not None:
            raise InputError("Give components or variance, not both.")
        X, y = self._fit_input(X, y, kept=True)
        rows = Rows.of(X if background is None else np.vstack([np.asarray(X), background]))
        rank = self.rank(*rows.shape)
        if rank < 1:
            raise InputError("1 sample has no principal components. Give at least two images.")
        if (self.components or 0) > rank:
            raise InputError(f"{self.components} components is too many: at most {rank} exist.")

        self.mean_ = rows.mean()
        self._scale = self._learn_scale(Rows.of(X), y)
        rows = rows.quickly(not self.whiten)  # whitening magnifies every error
        values, vectors = self._decompose(rows)
        faintest = self.explained_variance_ratio_[-1] * min(rows.shape)
        if rows.precision is np.float32 and faintest <= RESOLVED:
            values, vectors = self._decompose(rows := rows.quickly(False))
        return self._whitened(self._orient(rows, np.sqrt(values), vectors)[: len(X)])

    def _learn_scale(self, rows: Rows, y: Ints | None) -> Floats | None:
        """What each centred pixel is multiplied by; None for 1."""
        return None

    def _decompose(self, rows: Rows) -> tuple[Floats, Floats]:
        """The kept eigenpairs of the Gram or scatter matrix. Both are zero past the data's rank."""
        self._train = rows if len(rows) <= rows.shape[1] else None
        self._precision = rows.precision
        self._axes: list[Floats] = []
        matrix = self._scatter(rows) if self._train is None else self._centred_inner(rows)
        total = float(np.trace(matrix))
        values, vectors = leading_eigenpairs(matrix, self.components or self.rank(*rows.shape))

        real = values > values[0] * max(rows.shape) * np.finfo(float).eps
        values = values * real
        ratios = values / total if total > 0 else values
        kept = len(values)
        if self.variance is not None:
            kept = count_for_variance(ratios, self.variance) or max(int(real.sum()), 1)
        self.n_components_ = self._n_features_out = kept
        self.explained_variance_ = values[:kept] / (len(rows) - 1)
        self.explained_variance_ratio_ = ratios[:kept]
        return values[:kept], vectors[:, :kept] * real[:kept]

    def _whitened(self, scores: Floats) -> Floats:
        if self.whiten:
            scores /= np.sqrt(np.where(self.explained_variance_ > 0, self.explained_variance_, 1))
        return scores

    def _from_images(self, coefficients: Floats) -> Floats:
        assert self._train is not None
        return self._weigh(self._train.combine(self.mean_, coefficients))

    def _weigh(self, rows: Floats) -> Floats:
        return rows if self._scale is None else rows * self._scale

    def _scatter(self, rows: Rows) -> Floats:
        scatter = rows.scatter(self.mean_)
        if self._scale is not None:
            scatter *= self._scale
            scatter *= self._scale[:, None]
        return scatter

    def _centred_inner(self, rows: Rows) -> Floats:
        """Inner products (m, n) of these images with the training images, both centred."""
        train = self._train
        assert train is not None
        if self._scale is not None or train.gram is None or not rows.shares_gram(train):
            return rows.inner(train, self.mean_, self._scale)
        share = np.bincount(train.index, minlength=len(train.gram)) / len(train)
        with_mean = (train.gram @ share)[train.index]
        products = np.empty((len(rows), len(train)))
        for each in slices(len(rows), 64):
            train.gram[rows.index[each]].take(train.index, 1, products[each], "clip")
        products -= with_mean
        products -= products.mean(axis=1, keepdims=True)
        return np.asarray(products)

    def _orient(self, rows: Rows, lengths: Floats, vectors: Floats) -> Floats:
        """Turn eigenvectors into training scores and a way to project, with fixed signs."""
        if self._train is None:
            scores = rows.project(self.mean_, self._weigh(vectors.T))
        else:
            scores = vectors * lengths
        signs = np.where(scores.max(axis=0) < -scores.min(axis=0), -1.0, 1.0)
        scores *= signs
        if self._train is None:
            self._axes.append((vectors * signs).T)
        else:
            self._coefficients = vectors * (signs / np.where(lengths > 0, lengths, 1))
        return scores


def padded_scores(X: Array, count: int) -> Floats:
    """Scores on up to `count` leading axes as (m, count), with zero on the rest."""
    scores = np.asarray(X, float)
    if scores.ndim != 2 or scores.shape[1] > count:
        raise InputError(
            f"The scores have shape {scores.shape}. Give a row for each image, and at most "
            f"{count} columns."
        )
    return np.pad(scores, [(0, 0), (0, count - scores.shape[1])])


def count_for_variance(ratios: Floats, share: float = STATED_VARIANCE) -> int | None:
    """The fewest leading components that explain `share` of the variance, if these ones do."""
    count = int(np.searchsorted(np.cumsum(ratios), share - 1e-12)) + 1
    return count if count <= len(ratios) else None
