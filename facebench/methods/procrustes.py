"""Procrustes alignment: what is left of landmarks without their place, size and angle."""

import numpy as np

from facebench.errors import InputError
from facebench.types import Array, Floats

# Two coordinates of place, one of size and one of angle.
POSE_DIMENSIONS = 4


def mean_shape(shapes: Floats) -> Floats:
    """The full Procrustes mean (p, 2) of shapes (n, p, 2), at their average place, size and angle.

    With points as complex numbers it is a leading eigenvector (Kent 1994), so nothing is iterated.
    """
    units, centres, sizes = _standardised(shapes)
    mean = np.linalg.eigh(units.T @ units.conj())[1][:, -1]
    angle = np.angle((units @ mean.conj()).sum())
    return _points(mean * np.exp(1j * angle) * sizes.mean() + centres.mean())


def superimpose(shapes: Floats, mean: Floats) -> Floats:
    """Each of the shapes (n, p, 2) moved, scaled and turned onto `mean`. None is mirrored.

    They are projected on the plane that touches shape space at `mean`, where linear methods hold.
    """
    units = _standardised(shapes)[0]
    (pole,), centre, size = _standardised(mean[None])
    products = units @ pole.conj()
    turned = units * np.exp(-1j * np.angle(products))[:, None]
    return _points((turned + np.outer(1 - np.abs(products), pole)) * size + centre)


def _standardised(shapes: Floats) -> tuple[Array, Array, Floats]:
    """As complex rows of mean 0 and length 1, with the centres and sizes that they had."""
    points = np.ascontiguousarray(shapes, float).view(complex)[..., 0]
    centres = points.mean(axis=1, keepdims=True)
    centred = points - centres
    sizes = np.sqrt(np.vecdot(centred, centred).real)[:, None]
    if not sizes.all():
        raise InputError("a face has all of its landmarks at one point, and so has no shape.")
    return centred * (1 / sizes), centres, sizes


def _points(numbers: Array) -> Floats:
    return np.stack([numbers.real, numbers.imag], axis=-1)
