"""Steps for every image. Each keeps the shape, (n, h, w) or (n, h, w, 3), and treats images apart.

Any step may follow any other, so none assumes values in 0..1.
"""

from collections.abc import Callable
from functools import partial
from typing import Annotated

import numpy as np
from annotated_types import Ge, Gt, Le

from facebench.colour import luma
from facebench.cores import slices
from facebench.errors import InputError
from facebench.preprocess.filters import equalize_in_tiles, gaussian
from facebench.types import Floats, Positive, Share

Sigma = Annotated[float, Ge(0), Le(100)]
Exponent = Annotated[float, Gt(0), Le(10)]

_EACH = (1, 2)
# Variation below this share of an image's size is rounding error, which must not be amplified.
_FLAT = 1e-6
_CACHED_VALUES = 2**16


def equalize(images: Floats) -> Floats:
    """Histogram equalisation: each value becomes the share of the image's pixels at or below it."""
    if images.ndim == 4:
        return _on_brightness(equalize, images)
    levels = np.rint(images.clip(0, 1) * 255)
    if np.array_equal(levels / 255, images):  # as they were stored, so they need no sorting
        slots = levels.astype(np.intp) + 256 * np.arange(len(images))[:, None, None]
        counts = np.bincount(slots.ravel(), minlength=256 * len(images)).reshape(-1, 256)
        return np.asarray((counts.cumsum(axis=1) / images[0].size).astype(images.dtype).take(slots))
    result = np.empty_like(images)
    for image, target in zip(images, result, strict=True):
        # Exact, where binning would merge the few dark levels that `gamma` or `dog` leave close.
        _, level, counts = np.unique(image, return_inverse=True, return_counts=True)
        target[:] = (counts.cumsum() / image.size)[level]
    return result


def clahe(
    images: Floats, *, tiles: Annotated[int, Ge(1), Le(64)] = 4, clip_limit: Share = 0.01
) -> Floats:
    """Contrast-limited adaptive equalisation on a grid of `tiles` x `tiles`."""
    if images.ndim == 4:
        return _on_brightness(partial(clahe, tiles=tiles, clip_limit=clip_limit), images)
    height, width = (-(-side // tiles) for side in images.shape[1:])
    result = np.full_like(images, 0.5)
    varied = np.flatnonzero(np.ptp(images, _EACH) > _FLAT)
    for some in slices(len(varied), _CACHED_VALUES // max(images[0].size, 64 * tiles**2)):
        levels = equalize_in_tiles(_stretched(images[varied[some]]), (height, width), clip_limit)
        result[varied[some]] = _stretched(levels)
    return result


def gamma(images: Floats, *, exponent: Exponent = 0.5) -> Floats:
    """sign(x) |x|^exponent; an exponent under 1 lifts the shadows."""
    result: Floats = np.copysign(np.abs(images) ** exponent, images)
    return result


def dog(images: Floats, *, inner: Sigma = 1.0, outer: Sigma = 2.0) -> Floats:
    """Difference of Gaussians, a band-pass filter. The deviations are in pixels."""
    if inner >= outer:
        raise InputError(f"preprocess: inner ({inner:g}) must be less than outer ({outer:g}).")
    # The filter ignores a constant; taking one off makes a flat image exactly zero.
    images = images - images.min(_EACH, keepdims=True)
    result: Floats = gaussian(images, inner)
    result -= gaussian(images, outer)
    return result


def tan_triggs(
    images: Floats,
    *,
    exponent: Exponent = 0.2,
    inner: Sigma = 1.0,
    outer: Sigma = 2.0,
    alpha: Annotated[float, Ge(0.01), Le(2)] = 0.1,
    tau: Positive = 10.0,
) -> Floats:
    """Tan and Triggs's lighting normalisation: `gamma`, `dog`, then contrast equalisation.

    x /= mean(|x|^alpha)^(1/alpha);  x /= mean(min(tau, |x|)^alpha)^(1/alpha);  tau tanh(x / tau)
    """
    band = dog(gamma(images, exponent=exponent), inner=inner, outer=outer)
    powers = np.abs(band) ** alpha
    # Doubles: with a small alpha and a mostly flat image, the scale is below float32's range.
    first = powers.mean(_EACH, np.float64, keepdims=True)
    ceiling = (first * tau**alpha).astype(powers.dtype)
    # The two divisions in one: first * second = mean(min(first tau^alpha, |x|^alpha)).
    scale = np.minimum(powers, ceiling).mean(_EACH, np.float64, keepdims=True) ** (1 / alpha)
    result: Floats = tau * np.tanh(band / np.maximum(scale * tau, 1e-20).astype(band.dtype))
    return result


def oval(images: Floats, *, width: Positive = 1.0, height: Positive = 1.0) -> Floats:
    """Hide what is outside a centred ellipse, whose axes are shares of the image's sides.

    Hidden pixels take the mean of the rest, so nothing of the background reaches later steps.
    """
    y, x = (np.abs(2 * np.arange(side) + 1 - side) / side for side in images.shape[1:3])
    radius = np.hypot(y[:, None] / height, x / width)
    inside = radius <= max(1, radius.min())
    if images.ndim == 4:
        inside = inside[..., None]
    fill = images.mean(_EACH, np.float64, keepdims=True, where=inside)
    return np.where(inside, images, fill.astype(images.dtype))


def standardize(images: Floats) -> Floats:
    """Give each image mean 0 and standard deviation 1; a flat image becomes 0."""
    whole = tuple(range(1, images.ndim))  # all channels at once, which keeps their balance
    mean = images.mean(whole, np.float64, keepdims=True).astype(images.dtype)
    centred = images - mean
    deviation = np.sqrt(np.square(centred).mean(whole, keepdims=True))
    result: Floats = centred / np.where(deviation > _FLAT * np.abs(mean), deviation, np.inf)
    return result


def _stretched(images: Floats) -> Floats:
    """Each to span 0..1. A flat one becomes white."""
    lowest, span = images.min(_EACH, keepdims=True), np.ptp(images, _EACH, keepdims=True)
    return np.asarray(np.divide(images - lowest, span, out=np.ones_like(images), where=span > 0))


def _on_brightness(step: Callable[[Floats], Floats], images: Floats) -> Floats:
    """For a step that fills 0..1, and would shift hues if it met each channel apart.

    The channels' differences from luma are put back, stretched as the image's whole range is.
    """
    brightness = luma(images)
    span = np.maximum(np.ptp(images, axis=(1, 2, 3), keepdims=True), _FLAT)
    tint = (images - brightness[..., None]) / span
    result: Floats = np.clip(step(brightness)[..., None] + tint, 0, 1)
    return result
