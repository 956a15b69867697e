"""The whole face at once: principal components joined to the lowest DCT terms."""

from collections.abc import Callable
from dataclasses import replace
from typing import Self

import numpy as np

from facebench.cores import in_parallel, slices
from facebench.errors import InputError
from facebench.estimators.base import Estimator
from facebench.estimators.footprint import Footprint, Problem
from facebench.methods.features import Feature, check_features, whole_image
from facebench.methods.pca import PCA
from facebench.methods.stack import as_stack
from facebench.rows import Rows
from facebench.traits import Traits
from facebench.types import Array, Floats, ImageShape, Share

BATCH_PIXELS = 2**20


class Holistic(Estimator):
    """The holistic architecture of Bicego et al.: the `features` of the whole image, side by side.

    `dct` gives 10 terms. Every other feature is reduced by a PCA of its own to `variance` of its
    variance, fitted on the training and background images; `pcas_` holds those by name.
    """

    traits = Traits(takes_rows=True)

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

    def fit(self, X: Array | Rows, y: Array | None = None, background: Array | None = None) -> Self:
        """Learn the bases from X (n, pixels) and any `background` (m, pixels)."""
        self._learn(X, y, background)
        return self

    def fit_transform(
        self, X: Array | Rows, y: Array | None = None, background: Array | None = None
    ) -> Floats:
        """The features (n, d) of X, which fitting has already computed."""
        return self._fit_transform(self._learn, X, y, background=background)

    def transform(self, X: Array | Rows) -> Floats:
        """The features (m, d) of X (m, pixels)."""
        rows, parts = Rows.of(self._input(X)), []
        for name in self.features:
            part = self._feature(rows, name)
            parts.append(self.pcas_[name].transform(part) if name in self.pcas_ else part)
        return np.hstack([*map(np.asarray, parts)], dtype=_precision(rows))

    def _learn(self, X: Array | Rows, y: Array | None, background: Array | None) -> Floats:
        rows, parts = Rows.of(self._fit_input(X, y, kept=True)[0]), []
        self.check(len(rows))
        self.pcas_: dict[str, PCA] = {}
        for name in self.features:
            part = self._feature(rows, name)
            if name != "dct":
                self.pcas_[name] = pca = PCA.plain(variance=self.variance)
                more = None if background is None else self._feature(Rows.of(background), name)
                part = pca.fit_transform(part, None, None if more is None else np.asarray(more))
            parts.append(np.asarray(part))
        self.choices_ = {"components": {n: pca.n_components_ for n, pca in self.pcas_.items()}}
        self._sources = np.repeat(self.features, [part.shape[1] for part in parts])
        self._n_features_out = len(self._sources)
        return np.hstack(parts, dtype=_precision(rows))

    def _feature(self, rows: Rows, name: Feature) -> Floats | Rows:
        def describe(some: slice) -> Floats:
            pixels: Floats = np.asarray(rows[some], _precision(rows))
            return whole_image(as_stack(pixels, self.image_shape), name)

        if name == "grey" and describe(slice(1)).shape[1] == rows.shape[1]:
            return rows
        return np.vstack(in_parallel(describe, slices(len(rows), BATCH_PIXELS // rows.shape[1])))

    def footprint(self, problem: Problem) -> Footprint:
        blank, peak, held, kept = np.zeros((1, *problem.shape[:2]), np.float32), 0, 0, 0
        for name in set(self.features) - {"dct"}:
            own = replace(problem, features=whole_image(blank, name).shape[1])
            pca = PCA.plain(variance=self.variance).footprint(own)
            held += 8 * own.values * (name != "grey" or own.features != problem.features)
            peak, kept = max(peak, pca.bytes), kept + pca.features
        return Footprint(held + peak, kept + 10)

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


def _precision(rows: Rows) -> type:
    return rows.quickly().precision
