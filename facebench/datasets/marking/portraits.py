"""Portraits: each face cut upright and unstretched, so that its landmarks just fit."""

import math
from functools import lru_cache

import numpy as np
from PIL import Image

from facebench.cores import in_parallel, slices
from facebench.preprocess.geometry import Placement
from facebench.types import Floats, Pixels, Shape

MARGIN = 0.05  # of a portrait, on each side of its landmarks
# A portrait is cut as a face is aligned, by two points level with its middle.
HANDLES = Placement(1 / 3, 2 / 3, 1 / 2)
_LANCZOS_RADIUS, _PIXELS_AT_ONCE = 3, 150_000
# From 1, d, d**2 and d**3 to the weights of four pixels, as in Pillow's bicubic transform.
_BICUBIC = np.array([[0, 1, 0, 0], [-1, 0, 1, 0], [2, -2, 1, -1], [-1, 1, -1, 1]], np.float32)
_TAPS = np.arange(-1, 3)


def handles_of(points: Floats, shape: Shape) -> Floats:
    """(n, 2, 2): what to put on HANDLES, so that a face's points just fit an image of `shape`."""
    along = np.ascontiguousarray(points.transpose(0, 2, 1))
    low, high = along.min(axis=2), along.max(axis=2)
    widths = ((high - low) * (1, shape[1] / shape[0])).max(axis=1) / (1 - 2 * MARGIN)
    offsets = np.array([[HANDLES.left_x - 0.5, 0], [HANDLES.right_x - 0.5, 0]])
    return np.asarray((low + high)[:, None] / 2 + widths[:, None, None] * offsets)


def portraits_of(images: Pixels, handles: Floats) -> Pixels:
    """What `geometry.align` makes of whole photographs at their own size, but for rounding.

    Nothing is turned, so a batch takes one matrix product for its rows and one for its columns.
    """
    count, height, width = images.shape[:3]
    steps = (handles[:, 1, 0] - handles[:, 0, 0]) / ((HANDLES.right_x - HANDLES.left_x) * width)
    middles, portraits = handles.mean(axis=1), np.empty_like(images)

    def cut(rows: slice) -> None:
        across = _weights(middles[rows, 0], steps[rows], width).transpose(0, 2, 1)
        down = _weights(middles[rows, 1], steps[rows], height)
        planes = images[rows].reshape(len(down), height, width, -1).transpose(3, 0, 1, 2)
        levels = down @ planes.astype(np.float32, "C") @ across
        np.rint(levels, out=levels).clip(0, 255, out=levels)
        portraits[rows] = levels.transpose(1, 2, 3, 0).reshape(portraits[rows].shape)

    in_parallel(cut, slices(count, _PIXELS_AT_ONCE // max(height, width) ** 2))
    return portraits


def _weights(middles: Floats, steps: Floats, length: int) -> Floats:
    """(n, length, length): the share of each source pixel in each of a portrait's, on one axis."""
    weights = np.empty((len(steps), length, length), np.float32)
    for fine in set(map(math.ceil, steps.tolist())):
        own = np.ceil(steps) == fine
        samples = fine * (length + 2 * _LANCZOS_RADIUS * (fine > 1))
        offsets = (np.arange(samples) - (samples - 1) / 2) / fine
        at = (middles[own, None] + steps[own, None] * offsets).ravel()
        whole = np.floor(at)
        part = (at - whole).astype(np.float32)
        cubic = np.stack([np.ones_like(part), part, part * part, part * part * part], 1) @ _BICUBIC
        sampling, starts = np.zeros(len(at) * length, np.float32), np.arange(len(at)) * length
        for tap, weight in zip(_TAPS, cubic.T, strict=True):
            sampling[starts + (whole.astype(int) + tap).clip(0, length - 1)] += weight
        sampled = sampling.reshape(-1, samples, length)
        weights[own] = sampled if fine == 1 else _lanczos(length, fine) @ sampled
    return weights


@lru_cache(maxsize=8)
def _lanczos(length: int, fine: int) -> Floats:
    """(length, samples): Pillow's filter from so many samples a pixel, with a margin of them."""
    margin = _LANCZOS_RADIUS * fine
    samples = length * fine + 2 * margin
    impulses, box = np.eye(samples, dtype=np.float32), (0, margin, samples, samples - margin)
    resized = Image.fromarray(impulses).resize((samples, length), Image.Resampling.LANCZOS, box)
    return np.asarray(resized)
