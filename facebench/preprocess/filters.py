"""A Gaussian blur and adaptive equalisation of a whole stack.

They give what SciPy's `gaussian_filter` and scikit-image's `equalize_adapthist` give, several
times sooner and without their imports. The tests compare them.
"""

from functools import lru_cache

import numpy as np

from facebench.cores import slices
from facebench.types import Floats, Ints, Shape

_REACH = 4  # deviations
_STRIP = 32  # lines at once: a longer product would be mostly of zeros
_TOP_LEVEL, _BINS = 2**14 - 1, 256
_IS_MULTIPLE = np.arange(_BINS) % np.arange(1, _BINS + 1)[:, None] == 0  # (step - 1, bin)


def gaussian(images: Floats, deviation: float) -> Floats:
    """Of images (n, h, w) or (n, h, w, 3), which are mirrored beyond their edges."""
    planes = np.moveaxis(images, 3, 1) if images.ndim == 4 else images
    # Sums in double precision leave a flat area exactly level.
    source, result = planes.astype(float, order="C"), np.empty(planes.shape, images.dtype)
    for rows, reached, weights in _strips(planes.shape[-2], deviation):
        result[..., rows, :] = weights @ source[..., reached, :]
    source[:] = result
    for columns, reached, weights in _strips(planes.shape[-1], deviation):
        result[..., columns] = source[..., reached] @ weights.T
    return np.moveaxis(result, 1, 3) if images.ndim == 4 else result


@lru_cache(maxsize=32)
def _strips(pixels: int, deviation: float) -> list[tuple[slice, slice, Floats]]:
    """The blur of a line as a banded matrix: each strip's rows, columns and values."""
    reach = int(_REACH * deviation + 0.5)
    offsets = np.arange(-reach, reach + 1)
    bell = np.exp(-0.5 * (offsets / deviation) ** 2) if reach else np.ones(1)
    places = np.arange(pixels)[:, None]
    sources = np.pad(places[:, 0], reach, mode="symmetric")[places + offsets + reach]
    matrix = np.zeros((pixels, pixels))
    np.add.at(matrix, (places, sources), bell / bell.sum())
    strips = [(s, slice(max(s.start - reach, 0), s.stop + reach)) for s in slices(pixels, _STRIP)]
    return [(rows, columns, matrix[rows, columns].copy()) for rows, columns in strips]


def equalize_in_tiles(images: Floats, tile: Shape, clip_limit: float) -> Floats:
    """Zuiderveld's CLAHE of images (n, h, w) that span 0..1, as levels up to `_TOP_LEVEL`."""
    levels = np.rint(np.rint(images * 65535) / np.float64(65535) * _TOP_LEVEL)
    bins = levels.astype(np.int32) // (1 + (_TOP_LEVEL + 1) // _BINS)
    (n, height, width), area = images.shape, tile[0] * tile[1]
    rows, columns = -(-height // tile[0]), -(-width // tile[1])
    first_bins = np.arange(0, n * rows * columns * _BINS, _BINS).reshape(n, rows, columns)

    overhang = [(0, 0), (0, rows * tile[0] - height), (0, columns * tile[1] - width)]
    by_tile = np.pad(bins, overhang, mode="reflect").reshape(n, rows, tile[0], columns, tile[1])
    slots = (by_tile + first_bins[:, :, None, :, None]).ravel()
    counts: Ints = np.bincount(slots, minlength=first_bins.size * _BINS).reshape(-1, _BINS)
    counts = _clipped(counts.astype(np.int32), int(max(clip_limit * area, 1)))
    tables = np.minimum(counts.cumsum(axis=1) * (_TOP_LEVEL / area), _TOP_LEVEL)
    np.floor(tables, out=tables)

    result, own = np.zeros(images.shape, np.float32), bins + first_bins[:, :1, :1]
    for row, row_share in _neighbours(height, tile[0]):
        for column, column_share in _neighbours(width, tile[1]):
            mapped = tables.take(own + first_bins[0][row[:, None], column])
            mapped *= np.outer(row_share, column_share)
            result += mapped.astype(np.float32)
    return np.floor(result, out=result)


def _neighbours(pixels: int, side: int) -> list[tuple[Ints, Floats]]:
    """The tile before each pixel of a line and the tile after, each with its share."""
    after, offset = np.divmod(np.arange(pixels) + side // 2, side)
    last = (pixels - 1) // side
    return [((after - 1).clip(0, last), 1 - offset / side), (after.clip(0, last), offset / side)]


def _clipped(counts: Ints, limit: int) -> Ints:
    """Histograms (tiles, bins) with what is over the limit dealt out among the other bins."""
    total = counts.sum(axis=1, keepdims=True)
    counts = np.minimum(counts, limit)
    each = ((total - counts.sum(axis=1, keepdims=True)) // _BINS).astype(counts.dtype)
    counts += each * (counts < limit - each)
    counts[counts >= limit - each] = limit
    excess = total[:, 0] - counts.sum(axis=1)
    unfinished, first = np.flatnonzero(excess > 0), 0
    while len(unfinished):
        has_room = counts[unfinished] < limit
        room = np.count_nonzero(has_room, axis=1)
        steps = np.maximum(room // excess[unfinished], 1)
        has_room[:, :first] = False
        has_room[:, first:] &= _IS_MULTIPLE[steps - 1, : _BINS - first]
        counts[unfinished] += has_room
        excess[unfinished] -= np.count_nonzero(has_room, axis=1)
        unfinished, first = unfinished[(excess[unfinished] > 0) & (room > 0)], (first + 1) % _BINS
    return counts
