"""The base of methods that describe each image by itself, and so have nothing to learn."""

from typing import Annotated, Self

import numpy as np
from annotated_types import Ge, Le

from facebench.colour import in_grey
from facebench.cores import in_parallel, slices
from facebench.estimators.base import Estimator
from facebench.estimators.footprint import Footprint, Problem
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
        images = as_stack(X, self.image_shape, colour=True)
        first, *batches = slices(len(X), BATCH_PIXELS // X.shape[1])
        leading = self._features(images[first])
        features = np.empty((len(X), leading.shape[1]), np.float32)
        features[first] = leading
        in_parallel(lambda rows: np.copyto(features[rows], self._features(images[rows])), batches)
        return features

    def n_features(self, shape: ImageShape) -> int:
        """How many it gives for an image of this shape. It need not have been fitted."""
        return len(self._features(np.zeros((1, *shape), np.float32))[0])

    def footprint(self, problem: Problem) -> Footprint:
        return Footprint(0, self.n_features(problem.shape))

    def _features(self, images: Floats) -> Floats:
        images = images if self.sees_colour else in_grey(images)
        features = self.describe(images)
        return (features + self.describe(images[:, :, ::-1])) / 2 if self.mirror else features

    @property
    def _n_features_out(self) -> int:
        blank = np.zeros((1, self.n_features_in_), np.float32)
        return self.n_features(as_stack(blank, self.image_shape, colour=True).shape[1:])


def grid_of(images: Floats, cells: int, least: int = 1) -> Shape:
    """`cells` each way, or as many as leave every cell `least` pixels."""
    rows, columns = (max(min(cells, side // least), 1) for side in images.shape[1:])
    return rows, columns


def unit_length(vectors: Floats) -> Floats:
    """The vectors along axis 1, scaled to length 1. Zero stays zero."""
    lengths = np.sqrt(np.square(vectors).sum(axis=1, keepdims=True))
    return np.asarray(vectors / np.where(lengths > 0, lengths, 1))
