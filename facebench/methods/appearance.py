"""Shape, texture and both, as in the appearance models of Cootes, Edwards and Taylor."""

from dataclasses import replace
from math import prod
from typing import Annotated, Any, Literal, Self

import numpy as np
from annotated_types import Ge
from numpy.typing import ArrayLike

from facebench.errors import InputError
from facebench.estimators.base import Estimator
from facebench.estimators.footprint import Footprint, Problem
from facebench.methods.pca import PCA
from facebench.methods.procrustes import POSE_DIMENSIONS, mean_shape, superimpose
from facebench.methods.warping import Warp, warp
from facebench.methods.wpca import WeightedPCA
from facebench.traits import Traits
from facebench.types import Array, Count, Floats, ImageShape, Share

Prior = Literal["between", "fisher", "lda", "svm", "uniform"]
FEWEST_POINTS = 3


class LandmarkModel(Estimator):
    """Principal components of something that is measured against the training faces' mean shape.

    Parameters
    ----------
    components, variance, whiten : as for PCA. By default every component is kept.
    prior, prior_images, prior_label : as for WeightedPCA. By default there is no prior.

    Attributes
    ----------
    mean_shape_ : (p, 2) x, y at the training faces' average place, size and angle.
    explained_variance_, explained_variance_ratio_ : (k,)
    """

    traits = Traits(is_ordered=True)
    default_classifier = "svm"
    reads_landmarks = "alone"

    def __init__(
        self,
        components: Count | None = None,
        variance: Share | None = None,
        whiten: bool = False,
        prior: Prior | None = None,
        prior_images: Count | None = None,
        prior_label: str | None = None,
        random_state: Annotated[int, Ge(0)] = 0,
    ) -> None:
        self.components = components
        self.variance = variance
        self.whiten = whiten
        self.prior = prior
        self.prior_images = prior_images
        self.prior_label = prior_label
        self.random_state = random_state

    def check(self, n_images: int) -> None:
        if (self.components or 0) >= n_images:
            raise InputError(
                f"{self.components} components is too many: {n_images} training images have at "
                f"most {n_images - 1}. Use {n_images - 1} or fewer."
            )
        if isinstance(pca := self._weighted_pca(), WeightedPCA):
            pca.check(n_images)

    def fit(self, X: Any, y: Any = None) -> Self:
        self._fit(X, y)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> Floats:
        return self._fit_transform(self._fit, X, y)

    def transform(self, X: Any) -> Floats:
        """The scores (n, k)."""
        X = self._input(X)
        return self.pca_.transform(self._measure(X))[:, : self.n_components_]

    def inverse_transform(self, scores: ArrayLike) -> Floats:
        """Rows like those of X, for the faces that have these scores (n, k or fewer)."""
        scores = self._inverse_input(scores)
        return self._rows(self.pca_.inverse_transform(scores))

    def footprint(self, problem: Problem) -> Footprint:
        # About 0.6 of an image lies within the landmarks' outline.
        measured = replace(problem, features=problem.features * 3 // 5)
        pca = PCA.plain(self.components, self.variance).footprint(measured)
        return Footprint(8 * measured.values + pca.bytes, pca.features)

    def _fit(self, X: Any, y: Any) -> Floats:
        X, y = self._fit_input(X, None if y is None else np.asarray(y))
        self.mean_shape_ = mean_shape(self._points(X))
        self.pca_, measured = self._learn(X, y)
        most = self._most_components()
        if most and (self.components or 0) > most:
            raise InputError(f"{self.components} components is too many: at most {most} exist.")
        scores = self.pca_.fit_transform(measured, y)[:, :most]
        self.n_components_ = self._n_features_out = kept = scores.shape[1]
        self.explained_variance_ = self.pca_.explained_variance_[:kept]
        self.explained_variance_ratio_ = self.pca_.explained_variance_ratio_[:kept]
        return scores

    def _learn(self, X: Array, y: Array | None) -> tuple[PCA, Floats]:
        """The PCA to fit, and what to fit it to."""
        return self._weighted_pca(self.components, self.variance, self.whiten), self._measure(X)

    def _weighted_pca(
        self, components: int | None = None, variance: float | None = None, whiten: bool = False
    ) -> PCA:
        if not (self.prior or self.prior_label or self.prior_images):
            return PCA.plain(components, variance, whiten)
        return WeightedPCA.plain(
            components,
            variance,
            self.prior or "between",
            self.prior_images,
            random_state=self.random_state,
            whiten=whiten,
        )

    def _most_components(self) -> int | None:
        """Where that is fewer than the number of measurements."""
        return None

    def _points(self, X: Array) -> Floats:
        if X.shape[1] % 2 or X.shape[1] < 2 * FEWEST_POINTS:
            raise InputError(
                f"each row must end in x, y, x, y, ... of {FEWEST_POINTS} landmarks or more, but "
                f"has {X.shape[1]} values for them."
            )
        return X.reshape(len(X), -1, 2)

    def _shapes(self, X: Array) -> Floats:
        return superimpose(self._points(X), self.mean_shape_).reshape(len(X), -1)

    def _measure(self, X: Array) -> Floats:
        raise NotImplementedError

    def _rows(self, measured: Floats) -> Floats:
        raise NotImplementedError


class ShapeModel(LandmarkModel):
    """The landmarks, Procrustes-aligned to the mean shape. A row of X is x, y, x, y, ..."""

    def _most_components(self) -> int:
        return self.mean_shape_.size - POSE_DIMENSIONS

    def _measure(self, X: Array) -> Floats:
        return self._shapes(X)

    def _rows(self, measured: Floats) -> Floats:
        return measured


class TextureModel(LandmarkModel):
    """The face warped to the mean shape. A row of X is an image's pixels, then x, y, x, y, ...

    Attributes
    ----------
    warp_ : the Warp to the mean shape, whose `mask` shows the pixels that count.
    """

    reads_landmarks = "after_pixels"

    def __init__(
        self,
        components: Count | None = None,
        variance: Share | None = None,
        whiten: bool = False,
        prior: Prior | None = None,
        prior_images: Count | None = None,
        prior_label: str | None = None,
        random_state: Annotated[int, Ge(0)] = 0,
        image_shape: ImageShape | None = None,
    ) -> None:
        super().__init__(
            components, variance, whiten, prior, prior_images, prior_label, random_state
        )
        self.image_shape = image_shape

    def split(self, X: Array) -> tuple[Array, Floats]:
        """Rows of X, or of `inverse_transform`, as images and their landmarks (n, p, 2)."""
        if self.image_shape is None:
            raise InputError("give image_shape, (height, width) or (height, width, 3).")
        pixels = prod(self.image_shape)
        points = super()._points(X[:, pixels:])
        return X[:, :pixels].reshape(len(X), *self.image_shape), points

    def _points(self, X: Array) -> Floats:
        return self.split(X)[1]

    def _learn(self, X: Array, y: Array | None) -> tuple[PCA, Floats]:
        self.warp_ = Warp(self.mean_shape_, self.image_shape or ())
        return super()._learn(X, y)

    def _measure(self, X: Array) -> Floats:
        return self._textures(X).astype(np.float32, copy=False)

    def _textures(self, X: Array) -> Floats:
        return self.warp_.sample(*self.split(X)).reshape(len(X), -1)

    def _images(self, textures: Floats) -> Floats:
        channels = (self.image_shape or ())[2:]
        return self.warp_.images(textures.reshape(len(textures), -1, *channels))

    def _rows(self, measured: Floats) -> Floats:
        return as_rows(self._images(measured), [self.mean_shape_] * len(measured))


class AppearanceModel(TextureModel):
    """Shape and texture together, each under its own prior and then with the same total variance.

    Attributes
    ----------
    scale_ : what each coordinate of a shape, and then each value of a texture, is multiplied by.
    """

    def _learn(self, X: Array, y: Array | None) -> tuple[PCA, Floats]:
        # A PCA of each part first, as Cootes has it, would only turn it: the scores are the same.
        self.warp_ = Warp(self.mean_shape_, self.image_shape or ())
        parts = self._shapes(X), self._textures(X)
        self.scale_ = np.hstack([self._scale(part, y) for part in parts])
        self._mean = np.hstack([part.mean(axis=0, dtype=float) for part in parts])
        return PCA.plain(self.components, self.variance, self.whiten), self._side_by_side(*parts)

    def _scale(self, part: Floats, y: Array | None) -> Floats:
        weights: Floats = np.ones(part.shape[1])
        if isinstance(pca := self._weighted_pca(components=1), WeightedPCA):
            weights = pca.fit(part, y).weights_
        mean = part.mean(axis=0, dtype=float)
        variances = np.einsum("ij,ij->j", part, part, dtype=float) - len(part) * mean**2
        # The floor keeps rounding error from being given a say.
        total = max(weights @ variances / max(len(part) - 1, 1), 1e-8 * weights @ mean**2)
        return np.asarray(np.sqrt(weights / (total or 1)))

    def _measure(self, X: Array) -> Floats:
        return self._side_by_side(self._shapes(X), self._textures(X))

    def _side_by_side(self, shapes: Floats, textures: Floats) -> Floats:
        measured = np.hstack([shapes, textures])
        measured -= self._mean
        measured *= self.scale_
        return measured

    def _rows(self, measured: Floats) -> Floats:
        measured = self._mean + measured / np.where(self.scale_ > 0, self.scale_, np.inf)
        shapes, textures = np.hsplit(measured, [self.mean_shape_.size])
        shapes = shapes.reshape(len(shapes), -1, 2)
        faces = zip(self._images(textures), shapes, strict=True)
        return as_rows([warp(face, self.mean_shape_, shape, 0) for face, shape in faces], shapes)


def as_rows(images: ArrayLike, landmarks: ArrayLike) -> Floats:
    """X for texture and appearance, from images and their landmarks (n, p, 2)."""
    parts = (np.asarray(part, np.float32) for part in (images, landmarks))
    return np.hstack([part.reshape(len(part), -1) for part in parts])
