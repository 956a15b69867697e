"""Several descriptors of each image, side by side and with an equal say."""

from typing import Literal

import numpy as np

from facebench.colour import in_grey
from facebench.errors import InputError, listing
from facebench.methods.gabor import Gabor
from facebench.methods.hog import HOG
from facebench.methods.lbp import LBP
from facebench.methods.per_image import PerImage, unit_length
from facebench.methods.pixels import Pixels
from facebench.types import Floats, ImageShape

PARTS: dict[str, PerImage] = {
    "pixels": Pixels.plain(),
    "lbp": LBP.plain(power=0.5),
    "hog": HOG.plain(),
    "gabor": Gabor.plain(),
}


class Combined(PerImage):
    """The named methods' features, each brought to mean 0 and length 1 within the image.

    The inner product of two images is then the sum of their parts' correlations. Each part has its
    default settings, but for `lbp`, which takes square roots.
    """

    default_classifier = "svm"
    default_distance = "cosine"
    sees_colour = True

    def __init__(
        self,
        parts: tuple[Literal["pixels", "lbp", "hog", "gabor"], ...] = ("hog", "lbp", "gabor"),
        mirror: bool = False,
        image_shape: ImageShape | None = None,
    ) -> None:
        self.parts = parts
        self.mirror = mirror
        self.image_shape = image_shape

    def describe(self, images: Floats) -> Floats:
        if not self.parts or not set(self.parts) <= set(PARTS):
            raise InputError(f"parts must list one or more of: {listing(PARTS)}.")
        grey, methods = in_grey(images), (PARTS[name] for name in self.parts)
        parts = (method.describe(images if method.sees_colour else grey) for method in methods)
        # A mean in double precision leaves a constant part at exactly zero.
        centred = (p - p.mean(1, np.float64, keepdims=True).astype(p.dtype) for p in parts)
        return np.hstack([unit_length(part) for part in centred])
