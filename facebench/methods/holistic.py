"""The whole face at once: principal components joined to the lowest DCT terms."""

from collections.abc import Callable
from typing import Self

import numpy as np

from facebench.errors import InputError
from facebench.estimators.base import PRECISIONS, Estimator
from facebench.methods.features import Feature, check_features, whole_image
from facebench.methods.pca import PCA
from facebench.methods.stack import as_stack
from facebench.types import Array, Floats, ImageShape, Share


class Holistic(Estimator):
    """The holistic architecture of Bicego et al.: the `features` of the whole image, side by side.

    `dct` gives 10 terms. Every other feature is reduced by a PCA of its own to `variance` of its
    variance, fitted on the training and background images; `pcas_` holds those by name.
    """

    def __init__(
        self,
        features: tuple[Feature, ...] = ("grey", "dct"),
        variance: Share = 0.99,
        image_shape: ImageShape | None = None,
    ) -> None:
        self.features = features
        self.variance = variance
        self.image_shape = image_shape

    def check(self, n_images: int) -> None:
        """Refuse settings that cannot work, before any fitting."""
        check_features(self.features)

    def fit(self, X: Array, y: Array | None = None, background: Array | None = None) -> Self:
        """Learn the bases from X (n, pixels) and any `background` (m, pixels)."""
        X, _ = self._fit_input(X, y, PRECISIONS)
        self.check(len(X))
        # A new array even without background: the PCA keeps it, to project through.
        images = as_stack(
            np.vstack([X] if background is None else [X, background]), self.image_shape
        )
        self.pcas_ = {
            name: PCA.plain(variance=self.variance).fit(whole_image(images, name))
            for name in self.features
            if name != "dct"
        }
        self.choices_ = {"components": {n: pca.n_components_ for n, pca in self.pcas_.items()}}
        widths = {"dct": whole_image(images[:1], "dct").shape[1]} | self.choices_["components"]
        self._sources = np.repeat(self.features, [widths[name] for name in self.features])
        self._n_features_out = len(self._sources)
        return self

    def transform(self, X: Array) -> Floats:
        """The features (m, d) of X (m, pixels)."""
        X = self._input(X, PRECISIONS)
        parts = []
        for name in self.features:
            part = whole_image(as_stack(X, self.image_shape), name)
            parts.append(self.pcas_[name].transform(part) if name in self.pcas_ else part)
        return np.hstack(parts, dtype=X.dtype)

    @property
    def inverse_transform(self) -> Callable[[Array], Floats]:
        """The grey images (m, height * width) that the `grey` part of X (m, d) describes."""
        if "grey" not in self.features:
            raise AttributeError("Only the grey feature can be turned back into images.")
        return self._grey_images

    def _grey_images(self, X: Array) -> Floats:
        if (X := self._inverse_input(X)).shape[1] != len(self._sources):
            raise InputError(f"There are {X.shape[1]} features. Give {len(self._sources)}.")
        return self.pcas_["grey"].inverse_transform(X[:, self._sources == "grey"])
