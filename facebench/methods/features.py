"""The features that `holistic` takes from a whole image and `local` from each patch."""

from collections.abc import Callable
from functools import partial
from typing import Literal, get_args

import numpy as np

from facebench.cores import in_parallel, slices
from facebench.errors import InputError, listing
from facebench.methods import descriptors
from facebench.methods.dct import dct_basis
from facebench.methods.patches import Layout, Zone
from facebench.types import Floats, Mask

Feature = Literal["grey", "dct", "gabor", "lbp", "hog"]

# Descriptors make a dozen or more values for each pixel, so they see few images at once.
CHUNK_PIXELS = 2**16


def check_features(features: tuple[Feature, ...]) -> None:
    """Refuse a list of features that is empty or names an unknown one."""
    if not features or not set(features) <= set(get_args(Feature)):
        raise InputError(f"features must list one or more of: {listing(get_args(Feature))}.")


def whole_image(images: Floats, feature: Feature) -> Floats:
    """One feature (n, d) of images (n, h, w)."""
    if feature in _OF_IMAGES:
        return _in_chunks(_OF_IMAGES[feature], images)
    grey = images.reshape(len(images), -1)
    return grey if feature == "grey" else grey @ dct_basis(images.shape[1:]).astype(grey.dtype)


class Patches:
    """The features of the patches of images (n, h, w), handed out zone by zone.

    Codes and filter responses are computed once on the whole image, then pooled for each patch.
    """

    def __init__(self, images: Floats, layout: Layout, features: tuple[Feature, ...]) -> None:
        self._features = features
        # With each line of a patch as one item, NumPy copies patches several times as fast.
        lines = f"V{layout.size * images.itemsize}"
        self._windows = layout.windows(np.ascontiguousarray(images)).view(lines)
        self._basis = dct_basis((layout.size, layout.size)).astype(images.dtype)
        self._pooled = {
            name: _in_chunks(partial(_OF_PATCHES[name], layout=layout), images)
            for name in features
            if name in _OF_PATCHES
        }

    def samples(self, zone: Zone, images: Mask | slice = slice(None)) -> Floats:
        """(images * patches, d): the zone's patches of the first image, then of the second, ..."""
        windows, (area, terms) = self._windows[:, *zone], self._basis.shape
        widths = {"grey": area, "dct": terms} | {k: v.shape[3] for k, v in self._pooled.items()}
        ends = np.cumsum([widths[name] for name in self._features])
        chosen, dtype = np.arange(len(windows))[images], self._basis.dtype
        samples = np.empty((len(chosen), windows[0, ..., 0, 0].size, ends[-1]), dtype)
        for rows in slices(len(chosen), CHUNK_PIXELS // samples[0].size):
            some, block = chosen[rows], samples[rows].reshape(-1, ends[-1])
            grey = np.ascontiguousarray(windows[some]).view(dtype).reshape(-1, area)
            for name, end in zip(self._features, ends, strict=True):
                if name in self._pooled:
                    part = self._pooled[name][:, *zone][some].reshape(len(grey), -1)
                else:
                    part = grey if name == "grey" else grey @ self._basis
                block[:, end - widths[name] : end] = part
        return samples.reshape(-1, ends[-1])


def _lbp(images: Floats, layout: Layout) -> Floats:
    """The share of each uniform pattern, (n, rows, columns, 59)."""
    codes = layout.windows(descriptors.lbp_codes(images))
    lattice, bins = codes.shape[:3], descriptors.lbp_bins()
    slots = bins * np.arange(np.prod(lattice)).reshape(*lattice, 1, 1)
    counts = np.bincount((slots + codes).ravel(), minlength=slots.size * bins)
    return np.asarray(np.divide(counts, layout.size**2, dtype=np.float32).reshape(*lattice, bins))


def _hog(images: Floats, layout: Layout) -> Floats:
    """One normalised block of 2x2 cells, (n, rows, columns, 36)."""
    return descriptors.l2_hys(_quarter_means(descriptors.oriented_gradients(images), layout))


def _gabor(images: Floats, layout: Layout) -> Floats:
    """Each wavelet's mean magnitude in 2x2 cells, (n, rows, columns, 64)."""
    return _quarter_means(descriptors.gabor_maps(images), layout)


def _quarter_means(maps: Floats, layout: Layout) -> Floats:
    """Maps (n, k, h, w) averaged over each quarter of each patch: (n, rows, columns, k * 4)."""
    n, k, height, width = maps.shape
    down, across = _halves(height, layout), _halves(width, layout)
    means = down @ (maps.reshape(-1, width) @ across.T).reshape(n, k, height, -1)
    rows, columns = len(down) // 2, len(across) // 2
    by_patch = means.reshape(n, k, rows, 2, columns, 2).transpose(0, 2, 4, 1, 3, 5)
    return by_patch.reshape(n, rows, columns, -1)


def _halves(extent: int, layout: Layout) -> Floats:
    """Weights (patches * 2, extent) that average each half of each patch along one axis."""
    half = -(-layout.size // 2)  # the halves of an odd patch share its middle
    starts = np.add.outer(
        range(0, extent - layout.size + 1, layout.stride), [0, layout.size - half]
    )
    offsets = np.arange(extent) - starts.reshape(-1, 1)
    return np.asarray((offsets >= 0) & (offsets < half), np.float32) / half


def _in_chunks(describe: Callable[[Floats], Floats], images: Floats) -> Floats:
    first = describe(images[:1])
    described = np.empty((len(images), *first.shape[1:]), first.dtype)

    def fill(rows: slice) -> None:
        described[rows] = describe(images[rows])

    in_parallel(fill, slices(len(images), CHUNK_PIXELS // images[0].size))
    return described


_OF_IMAGES: dict[str, Callable[[Floats], Floats]] = {
    "gabor": descriptors.gabor_magnitudes,
    "lbp": descriptors.lbp_histograms,
    "hog": descriptors.hog_descriptors,
}
_OF_PATCHES = {"gabor": _gabor, "lbp": _lbp, "hog": _hog}
