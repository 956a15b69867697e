"""Descriptors that edits hardly change, so that a copy is among its original's nearest."""

from functools import cache

import numpy as np

from facebench.cores import in_parallel, slices
from facebench.datasets.copies.registration import RADIUS, sample
from facebench.datasets.copies.thumbnails import SIDE, blurred, grid, signatures
from facebench.types import Array, Floats, Grey, Ints

MOST_TURN, MOST_CROP = np.radians(12), 0.05  # of each copy; off each side
RINGS, HARMONICS, DIMENSIONS = 8, 8, 48
_SMALL, _BATCH = 24, 256
_FEWEST_TRIALS, _MOST_TRIALS, _SHRINKAGE = 256, 2048, 0.02
# A last coordinate, longer than an edit, keeps copies close where all lie near the mean picture.
_LIFT = 9
# Real copies lie up to so many times as far apart as this share of the trial edits do, and further
# where the trials are few, since the axes were fitted to them.
_MARGIN, _USUAL = 2.0, 0.9
_TURNS = np.radians(np.arange(-26, 27, 2))


def harmonics(thumbnails: Grey | Floats) -> Array:
    """(n, RINGS, HARMONICS): Fourier terms around rings about the centre.

    Turning a picture shifts their phases, and mirroring it conjugates them.
    """
    inside, basis = _polar_basis()

    def terms(batch: slice) -> Floats:
        small = blurred(thumbnails[batch], 1.0, _SMALL)
        disc = small.reshape(len(small), -1).take(inside, axis=1)
        disc -= disc.mean(axis=1, keepdims=True)
        deviation = np.sqrt(np.vecdot(disc, disc) / len(inside) + 1e-3)
        return np.asarray(disc @ basis / deviation[:, None], np.float32)

    every = np.concatenate(in_parallel(terms, slices(len(thumbnails), _BATCH)))
    return every.view(np.complex64).reshape(-1, RINGS, HARMONICS)


def outlines(thumbnails: Grey) -> Floats:
    """Unit vectors (n, 32) that only resaving and mirroring leave alone; zeros if flat."""

    def folded(batch: slice) -> Floats:
        cells = signatures(thumbnails[batch])[:, ::2]
        return np.asarray(cells[:, :, :8:2] + cells[:, :, :7:-2]).reshape(-1, 32)

    return _unit(np.concatenate(in_parallel(folded, slices(len(thumbnails), _BATCH))))


def descriptors(thumbnails: Grey, terms: Array, rows: Ints) -> tuple[Floats, float]:
    """Unit vectors (rows, DIMENSIONS), and the cosine that nearly all copies exceed.

    Some of the pictures are edited twice over, and the directions kept are those in which
    pictures differ most and their edits least, as in a linear discriminant. `terms` are the
    thumbnails' `harmonics`.
    """

    def trial(batch: Ints) -> Floats:
        rng = np.random.default_rng(batch[0])
        pictures = thumbnails[rows[batch * len(rows) // trials]]
        return np.stack([_invariants(harmonics(_edited(pictures, rng))) for _ in range(2)])

    trials = int(np.clip(len(rows) // 2, _FEWEST_TRIALS, _MOST_TRIALS))
    one, other = np.concatenate(in_parallel(trial, _batches(np.arange(trials))), axis=1)
    within = np.cov(one - other, rowvar=False)
    within += (_SHRINKAGE * within.diagonal().mean() + 1e-9) * np.eye(len(within))
    whiten = np.linalg.inv(np.linalg.cholesky(within)).T
    total = whiten.T @ np.cov(one + other, rowvar=False) @ whiten
    axes = (whiten @ np.linalg.eigh(total)[1][:, 1 - DIMENSIONS :]).astype(np.float32)
    mean = one.mean(axis=0)

    def described(invariants: Floats) -> Floats:
        return _unit(np.pad((invariants - mean) @ axes, ((0, 0), (0, 1)), constant_values=_LIFT))

    points = in_parallel(lambda batch: described(_invariants(terms[batch])), _batches(rows))
    apart = np.quantile(1 - np.vecdot(described(one), described(other)), _USUAL)
    return np.concatenate(points), float(1 - _MARGIN * apart * (1 + len(within) / trials) ** 2)


def first_guesses(first: Array, second: Array) -> Floats:
    """Maps (2, n, 2, 3) between pairs, from their `harmonics`: unmirrored, and mirrored."""
    order = np.arange(HARMONICS)
    weights = np.arange(1, RINGS + 1, dtype=np.float32)[:, None] * order.astype(np.float32)
    products = (np.stack([first.conj(), first]) * (second * weights)).sum(axis=2)
    best = (products @ np.exp(1j * order[:, None] * _TURNS)).real.argmax(axis=2)
    maps = np.zeros((*best.shape, 2, 3))
    maps[..., :2] = _rotations(_TURNS[best])
    maps[1, :, :, 0] *= -1
    return maps


def _invariants(terms: Array) -> Floats:
    """What a mirror leaves alone: products that a turn does too, and terms that it moves slowly."""
    waves = terms[:, :, 1:]
    damped = waves / np.sqrt(np.abs(waves) + 1e-3)
    parts = [terms, damped[:, :, 1:] * damped[:, :, :-1].conj()]
    parts += [damped[:, lag:] * damped[:, : RINGS - lag].conj() for lag in range(3)]
    return np.concatenate([part.real.reshape(len(terms), -1) for part in parts], axis=1)


def _edited(thumbnails: Grey, rng: np.random.Generator) -> Floats:
    count = len(thumbnails)
    before, after = rng.uniform(0, MOST_CROP, (2, count, 2, 1))
    crop = np.concatenate([np.eye(2) * (1 - before - after), (before - after) / 2], axis=2)
    maps = _rotations(rng.uniform(-MOST_TURN, MOST_TURN, count)) @ crop
    gamma, gain = np.exp(rng.uniform(-0.3, 0.3, (2, count, 1))).astype(np.float32)
    lit = np.empty((count, SIDE * SIDE), np.float32)
    for start in range(0, count, 16):
        rows = slice(start, start + 16)
        moved = sample(thumbnails[rows] / np.float32(255), maps[rows], grid(SIDE))
        lit[rows] = 255 * np.minimum(gain[rows] * (moved + 1e-3) ** gamma[rows], 1)
    return lit.reshape(count, SIDE, SIDE)


def _batches(rows: Ints) -> list[Ints]:
    return np.array_split(rows, -(-len(rows) // _BATCH))


def _unit(points: Floats) -> Floats:
    return np.asarray(points / (np.linalg.norm(points, axis=1, keepdims=True) + 1e-9))


def _rotations(angles: Floats) -> Floats:
    cos, sin = np.cos(angles), np.sin(angles)
    return np.stack([cos, -sin, sin, cos], axis=-1).reshape(*angles.shape, 2, 2)


@cache
def _polar_basis() -> tuple[Array, Floats]:
    """The pixels of the disc, and their weights in each term's real and imaginary part."""
    x, y, _ = grid(_SMALL)
    inside = np.flatnonzero(np.hypot(x, y) < 0.47)
    radius, angle = np.hypot(x, y)[inside], np.arctan2(-x, y)[inside]
    rings = np.exp(-2 * (radius[:, None] * RINGS / RADIUS - np.arange(RINGS) - 0.7) ** 2)
    rings = (rings * (rings > 1e-4) / rings.sum(axis=0))[:, :, None]
    basis = rings * np.exp(-1j * angle[:, None, None] * np.arange(HARMONICS))
    return inside, basis.astype(np.complex64).reshape(len(inside), -1).view(np.float32)
