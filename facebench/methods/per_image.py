"""The base of methods that describe each image by itself, and so have nothing to learn."""

from typing import Annotated, Self

import numpy as np
from annotated_types import Ge, Le

from facebench.estimators.base import Estimator
from facebench.methods.stack import as_stack
from facebench.traits import Traits
from facebench.types import Array, Floats, ImageShape, Shape

Cells = Annotated[int, Ge(1), Le(64)]

# A batch's intermediate maps stay near the processor's cache, yet each NumPy call is long.
BATCH_PIXELS = 2**16


class PerImage(Estimator):
    """A subclass has the parameters `mirror` and `image_shape`, and defines `describe`.

    `mirror` averages the features of each image and its left-right reflection.
    """

    traits = Traits(per_image=True)
    mirror: bool
    image_shape: ImageShape | None
    sees_colour = False  # whether `describe` takes (n, height, width, 3) too

    def describe(self, images: Floats) -> Floats:
        """The features (n, d) of a few images (n, height, width)."""
        raise NotImplementedError

    def fit(self, X: Array, y: Array | None = None) -> Self:
        """Only note the number of pixels; `transform` works without this."""
        self._fit_input(X, y)
        return self

    def transform(self, X: Array) -> Floats:
        """Single-precision features (n, d) of X (n, pixels)."""
        X = self._input(X, (np.float32,))
        step = max(BATCH_PIXELS // X.shape[1], 1)
        for start in range(0, len(X), step):
            batch = as_stack(X[start : start + step], self.image_shape, self.sees_colour)
            part = self.describe(batch)
            if self.mirror:
                part = (part + self.describe(batch[:, :, ::-1])) / 2
            if start == 0:
                features = np.empty((len(X), part.shape[1]), np.float32)
            features[start : start + step] = part
        return features

    @property
    def _n_features_out(self) -> int:
        blank = np.zeros((1, self.n_features_in_), np.float32)
        return len(self.describe(as_stack(blank, self.image_shape, self.sees_colour))[0])


def grid_of(images: Floats, cells: int, least: int = 1) -> Shape:
    """`cells` each way, or as many as leave every cell `least` pixels."""
    rows, columns = (max(min(cells, side // least), 1) for side in images.shape[1:])
    return rows, columns


def unit_length(vectors: Floats) -> Floats:
    """The vectors along axis 1, scaled to length 1. Zero stays zero."""
    lengths = np.sqrt(np.square(vectors).sum(axis=1, keepdims=True))
    return np.asarray(vectors / np.where(lengths > 0, lengths, 1))
