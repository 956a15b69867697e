"""Telling landmarks that were marked on a smaller copy of the images.

They fall on the images, but towards the top left. A face may really be there, so pixels decide.
"""

from collections.abc import Callable, Sequence

import numpy as np
from PIL import Image

from facebench.errors import InputError
from facebench.types import Floats, Pixels, Shape

LEAST_FACTOR = 1.15
FURTHEST = 1.1  # of a side; the factor is only a guess, and a chin may overhang
SAMPLE, SIDE = 24, 12  # images, and pixels across each face
SYMMETRIC, CLEAR_GAIN = 0.7, 0.2


def check_scale(
    source: object, points: Floats, shapes: Sequence[Shape], pixels: Callable[[int], Pixels]
) -> None:
    """Refuse points (n, p, 2) that frame something symmetric only when enlarged to the middle."""
    along = np.ascontiguousarray(points.transpose(0, 2, 1))
    boxes = np.hstack([along.min(axis=2), along.max(axis=2)])  # left, top, right, bottom
    boxes = (boxes + 0.5) / np.tile(np.array(shapes)[:, ::-1], 2)
    scale = boxes[:, 0].mean() + boxes[:, 2].mean()
    if not 0 < scale * LEAST_FACTOR < 1 or np.quantile(boxes[:, 2:], 0.9) > FURTHEST * scale:
        return
    given, enlarged = [], []
    for row in np.unique(np.linspace(0, len(points) - 1, SAMPLE).astype(int)):
        image = Image.fromarray(pixels(row)).convert("F")
        given.append(_cut(image, boxes[row]))
        enlarged.append(_cut(image, boxes[row] / scale))
    (before, had), (after, has) = map(_symmetry_and_contrast, (given, enlarged))
    # A plain backdrop may be symmetric too, but has far less contrast than a face.
    if after > max(SYMMETRIC, before + CLEAR_GAIN) and has > had / 3:
        raise InputError(
            f"{source}: the points lie above and left of the faces, as if marked on copies about "
            f"{scale:.0%} as wide. Use the images that were marked, or scale the points to these."
        )


def _cut(image: Image.Image, box: Floats) -> Floats:
    left, top, right, bottom = (box.clip(0, 1) * np.tile(image.size, 2)).tolist()
    return np.asarray(image.resize((SIDE, SIDE), Image.Resampling.BOX, (left, top, right, bottom)))


def _symmetry_and_contrast(cuts: list[Floats]) -> tuple[float, float]:
    """Of their mean, less any slope of light along a row. Symmetry is a correlation."""
    mean, lines = np.mean(cuts, axis=0), np.vander(np.arange(SIDE), 2)
    mean = mean - mean @ lines @ np.linalg.pinv(lines)
    return float(np.vdot(mean, mean[:, ::-1]) / (np.vdot(mean, mean) or 1)), float(mean.std())
