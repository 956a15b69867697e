"""The pixels themselves: the baseline that any method should beat."""

from facebench.methods.per_image import PerImage
from facebench.types import Array, Floats, ImageShape


class Pixels(PerImage):
    """Each image as it is after preprocessing, (n, pixels)."""

    sees_colour = True

    def __init__(self, mirror: bool = False, image_shape: ImageShape | None = None) -> None:
        self.mirror = mirror
        self.image_shape = image_shape

    def describe(self, images: Floats) -> Floats:
        return images.reshape(len(images), -1)

    def inverse_transform(self, X: Array) -> Floats:
        """The features are the images; with `mirror`, their symmetric part."""
        images: Floats = self._inverse_input(X).copy()
        return images
