"""Faces described by the directions of their edges, which light changes little."""

from collections.abc import Sequence
from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from PIL import Image

from facebench.cores import in_parallel, slices
from facebench.types import Floats, Grey

SIDE, CELL = 56, 4
IMAGES_AT_ONCE = 8  # so that the work stays in the processor's cache
REACH = 4  # half cells by which a face may be off centre
# A smile, a sex or a light moves all faces along a few directions, and people differ along many.
# So no direction may hold more than this many times the mean variance.
STRONGEST_DIRECTION = 6
_CHANNELS, _CELLS = 4, SIDE // CELL
_PLACES = _CELLS + REACH  # of cells along a side, at either the even or the odd half steps


def similarity(maps: Sequence[Floats] | Floats) -> Floats:
    """Cosines (n, n) between the images with these `edge_maps`."""
    features = _centred_cells(np.stack(list(maps), axis=2))
    features -= features.mean(axis=0)
    cosines = _cosines(features @ features.T)
    variances, axes = _strongest(cosines)
    return _cosines(cosines - (axes * (variances - STRONGEST_DIRECTION).clip(0)) @ axes.T)


def edge_directions(images: Grey) -> Floats:
    """Features (n, d) of pooled edge directions."""
    return _centred_cells(np.moveaxis(edge_maps(images), 0, 2))


def edge_maps(images: Grey) -> Floats:
    """Edge directions (n, 2, 2, channels, places, places), pooled in a cell at every half step.

    The even and odd steps down, and then across, are kept apart.
    """
    pooled = np.empty((len(images), 2, 2, _CHANNELS, _PLACES, _PLACES), np.float32)
    size, how, pool = (SIDE + 2, SIDE + 2), Image.Resampling.BILINEAR, _pooling()

    def fill(rows: slice) -> None:
        grey = np.array([Image.fromarray(each).resize(size, how) for each in images[rows]], "f4")
        grey = np.log(grey + 4)
        x, y = grey[:, 1:-1, 2:] - grey[:, 1:-1, :-2], grey[:, 2:, 1:-1] - grey[:, :-2, 1:-1]
        length = np.sqrt(x * x + y * y) + np.float32(0.01)
        x, y = x / length, y / length
        # The doubled angle is the same for an edge that is lit from the other side.
        maps = np.stack([x * x - y * y, 2 * x * y, x / 2, y / 2], axis=1)
        cells = (pool @ maps @ pool.T).reshape(-1, _CHANNELS, 2, _PLACES, 2, _PLACES)
        pooled[rows] = cells.transpose(0, 2, 4, 1, 3, 5)

    in_parallel(fill, slices(len(images), IMAGES_AT_ONCE))
    return pooled


@cache
def _pooling() -> Floats:
    centres = CELL / 2 * (np.arange(2 * _PLACES).reshape(-1, 2).T.ravel() + 1 - REACH)
    distance = np.abs(np.arange(0.5, SIDE) - centres[:, None])
    return np.asarray(np.maximum(0, 1 - distance / CELL), np.float32)


def _centred_cells(maps: Floats) -> Floats:
    """The cells (n, d) of maps (2, 2, n, ...), each face shifted to where it best fits the mean."""
    count, shifts = maps.shape[2], REACH + 1
    windows = sliding_window_view(maps, (_CELLS, _CELLS), (4, 5))
    cells = windows[REACH % 2, REACH % 2, :, :, REACH // 2, REACH // 2]
    for _ in range(2):
        mean = cells.mean(axis=0)
        means = np.zeros((shifts, shifts, *maps.shape[3:]), np.float32)
        for down, across in np.ndindex(shifts, shifts):
            means[down, across, :, down : down + _CELLS, across : across + _CELLS] = mean
        fits = maps.reshape(2, 2, count, -1) @ means.reshape(shifts**2, -1).T
        fits = fits.reshape(2, 2, count, shifts, shifts).transpose(2, 3, 0, 4, 1)
        fits = fits.reshape(count, 2 * shifts, -1)[:, :-1, :-1].reshape(count, -1)
        downs, acrosses = np.divmod(fits.argmax(axis=1), 2 * REACH + 1)
        cells = windows[downs % 2, acrosses % 2, np.arange(count), :, downs // 2, acrosses // 2]
    return cells.reshape(count, -1)


def _strongest(cosines: Floats) -> tuple[Floats, Floats]:
    """Variances and axes, among which are all that exceed STRONGEST_DIRECTION.

    The variances sum to the number of images, so few can, and subspace iteration finds them.
    """
    count = len(cosines) // STRONGEST_DIRECTION + 1
    axes = cosines @ np.random.default_rng(0).standard_normal((len(cosines), count), np.float32)
    for _ in range(3):
        axes = np.linalg.qr(cosines @ (cosines @ axes))[0]
    variances, turns = np.linalg.eigh(axes.T @ cosines @ axes)
    return variances, axes @ turns


def _cosines(products: Floats) -> Floats:
    lengths = np.sqrt(products.diagonal().clip(0)) + np.float32(1e-9)
    return np.asarray(products / lengths / lengths[:, None])
