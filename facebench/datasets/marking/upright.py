"""Landmarks of photographs that EXIF turns: some tools mark them as shown, and some as stored."""

import io
from contextlib import suppress

import numpy as np
from PIL import ExifTags, Image

from facebench.datasets.pixels.images import FLIPPED, FORMATS, MIRRORED, TRANSPOSED
from facebench.types import Floats, Ints, Shape


def orientation(data: bytes) -> int:
    """A file's EXIF orientation; 1 if it needs no turning."""
    with suppress(Exception), Image.open(io.BytesIO(data), formats=FORMATS) as image:
        if "exif" in image.info or image.format == "TIFF":  # asking a PNG would decode it
            tag = image.getexif().get(ExifTags.Base.Orientation, 1)
            return int(tag) if tag in range(2, 9) else 1
    return 1


def upright(points: Floats, orientations: Ints, shapes: list[Shape]) -> Floats:
    """Points (n, p, 2) in the upright images, whose shapes these are.

    A turned photograph's points are turned with it where they then stand as other faces' do.
    """
    if (plain := orientations == 1).all():
        return points
    points = points.copy()
    usual = np.mean([_unit(own) for own in points[plain]], axis=0) if plain.any() else None
    for tag in np.unique(orientations[~plain]):
        rows = np.flatnonzero(orientations == tag)
        turned = np.array([_turned(points[row], tag, shapes[row]) for row in rows])
        readings = points[rows], turned
        if usual is not None:
            shown, stored = ([np.vdot(_unit(own), usual) for own in each] for each in readings)
            is_stored = np.greater(stored, shown)
        else:  # a face is more symmetric about its midline than about any line across it
            means = (np.mean([_unit(own) for own in each], axis=0) for each in readings)
            as_shown, as_stored = map(_asymmetry, means)
            is_stored = np.full(len(rows), as_stored < as_shown / 2)
        points[rows[is_stored]] = turned[is_stored]
    return points


def _turned(points: Floats, tag: int, shape: Shape) -> Floats:
    points = points[:, ::-1] if tag in TRANSPOSED else points
    return np.where([tag in MIRRORED, tag in FLIPPED], np.array(shape[::-1]) - 1 - points, points)


def _unit(points: Floats) -> Floats:
    centred = points - points.mean(axis=0)
    return np.asarray(centred / (np.linalg.norm(centred) or 1))


def _asymmetry(centred: Floats) -> float:
    """How far the points are from the nearest of their left-right reflections."""
    return float(np.linalg.norm(centred[:, None] - centred * (-1, 1), axis=2).min(axis=1).mean())
