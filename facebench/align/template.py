"""Fit a mean face to a rough pose: the whole face first, then each eye.

mean_face.png is the mean of 51 people of the Face Research Lab London Set (DeBruine and Jones
2017, doi:10.6084/m9.figshare.5047666, CC BY 4.0), aligned, made grey and mirrored.
`bench/eyes.py --write-mean` makes it. Matching compares the directions of edges, which skin
tone and lighting change far less than they change grey levels.
"""

from functools import cache
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from facebench.align.opencv import cv2
from facebench.align.peaks import peak_of
from facebench.align.pose import Pose, View, turn
from facebench.preprocess.geometry import Placement, align
from facebench.types import Floats, Grey, Shape

MEAN_FILE = Path(__file__).with_name("mean_face.png")
MEAN_SHAPE = (144, 128)
MEAN_EYES = Pose(31.5 + 47.5j, 95.5 + 47.5j)
BROW_TO_EYE = 0.18  # eye distances


class Fit(NamedTuple):
    likeness: float  # correlation with the mean face, at most 1
    pose: Pose


class _Part(NamedTuple):
    """A piece of the mean face, in eye distances from its anchor."""

    half_width: float
    above: float
    below: float


class _Search(NamedTuple):
    parts: tuple[_Part, ...]  # their likenesses are averaged
    distance: int  # pixels between the eyes while matching; even
    reach: float  # how far the parts may move, in eye distances


_Steps = tuple[int, int]

_FACE = _Search((_Part(0.85, 0.5, 1.3),), 20, 0.35)
_EYE = _Search((_Part(0.4, 0.4, 0.4), _Part(0.22, 0.1, 0.1)), 40, 0.25)  # with its brow, and alone
_IRIS = _Search((_Part(0.12, 0.08, 0.08),), 64, 0.05)
_FACE_LENGTHS = (0.92, 1.0, 1.08)
_TILT_STEP, _SIZE_STEP, _MOST_STEPS = 4.0, 1.05, 3
_COST_OF_MOVING = 1.5  # likeness lost by a squared eye distance
_LOG = np.log(np.arange(256, dtype=np.float32) + 10)
_BLUR = cv2.getGaussianKernel(7, 0.7, cv2.CV_32F)
# An iris is a fifth of the eye distance across. One that is smaller in pixels, or less like the
# mean (shut, or behind glare), would only lead the point astray.
_IRIS_NEEDS_DISTANCE, _IRIS_NEEDS_LIKENESS = 20, 0.6


def upright(image: Grey, pose: Pose, target: Pose, shape: Shape) -> Grey:
    """The image resampled so that the eyes at `pose` land on the level `target`."""
    placement = Placement.at_pixels(target.left.real, target.right.real, target.left.imag, shape)
    return align(image, pose.points(), shape, placement)


def fit_face(image: Grey, guess: Pose) -> Fit:
    """The best pose of the whole face within about 20 degrees and 20% of the size of `guess`."""
    face = _Face(image, guess)
    best = max(((0, 0), (-3, 0), (3, 0), (0, -3), (0, 3)), key=face.likeness)
    for _ in range(_MOST_STEPS):
        tilt, size = best
        around = (best, (tilt - 1, size), (tilt + 1, size), (tilt, size - 1), (tilt, size + 1))
        if (best := max(around, key=face.likeness)) == (tilt, size):
            break
    tilt, size = best
    trials = product([(tilt, size + more) for more in (0, -1, 1)], _FACE_LENGTHS)
    return face.fit(*max(trials, key=lambda trial: face.likeness(*trial)))


def is_level(image: Grey, pose: Pose, least_likeness: float) -> bool:
    """Whether the mean face fits as it is, and worse if turned: a sixth of `fit_face`'s work."""
    face = _Face(image, pose)
    level = face.likeness((0, 0))
    return level >= least_likeness and all(face.likeness((tilt, 0)) < level for tilt in (-3, 3))


class _Face:
    """The whole mean face against an image, at so many steps of (tilt, size) from a guess."""

    def __init__(self, image: Grey, guess: Pose) -> None:
        (self._part,), distance, reach = _FACE
        level = Pose.around(distance * (2 + 1.5j), distance)
        self._back = View.between(level, guess)
        self._patch = self._back.of(image, (4 * distance, 4 * distance))
        template, self._anchor = _template(self._part, distance, 0)
        margin = round(reach * distance)
        self._shape = (template.shape[0] + 2 * margin, template.shape[1] + 2 * margin)
        nose = 0.4j * distance  # turns are about the middle of the face
        self._pivot = level.middle + nose, self._anchor + nose + margin * (1 + 1j)
        self._edges: dict[_Steps, Floats] = {}
        self._scores: dict[tuple[_Steps, float], Floats] = {}

    def likeness(self, at: _Steps, length: float = 1) -> float:
        if at not in self._edges:
            self._edges[at] = _edges(self._view(at).of(self._patch, self._shape))
        if (at, length) not in self._scores:
            template, _ = _template(self._part, _FACE.distance, 0, length)
            self._scores[at, length] = _correlate(self._edges[at], template)
        return float(self._scores[at, length].max())

    def fit(self, at: _Steps, length: float) -> Fit:
        """Where a trial whose likeness is known puts the eyes."""
        (likeness, corner), view = _peak(self._scores[at, length]), self._view(at)
        eyes = Pose.around(view.source(corner + self._anchor), view.step * _FACE.distance)
        return Fit(likeness, self._back.pose(eyes))

    def _view(self, at: _Steps) -> View:
        (in_patch, in_view), step = self._pivot, turn(_TILT_STEP * at[0]) * _SIZE_STEP ** at[1]
        return View(in_patch - step * in_view, step)


def fit_eyes(image: Grey, pose: Pose, cost_of_moving: float) -> Fit:
    """Move each eye of a fitted face to the centre of the eye that is there."""
    (left, right), pose = _fit_each(image, pose, _EYE, cost_of_moving)
    return Fit((left + right) / 2, pose)


def fit_irises(image: Grey, pose: Pose) -> Fit:
    """Move each fitted eye to the centre of its iris, where that is plain to see."""
    if abs(pose.span) < _IRIS_NEEDS_DISTANCE:
        return Fit(0, pose)
    likenesses, irises = _fit_each(image, pose, _IRIS, _COST_OF_MOVING)
    plain = [likeness >= _IRIS_NEEDS_LIKENESS for likeness in likenesses]
    pose = Pose(irises.left if plain[0] else pose.left, irises.right if plain[1] else pose.right)
    return Fit(sum(likenesses) / 2, pose)


def _fit_each(image: Grey, pose: Pose, search: _Search, cost: float) -> tuple[list[float], Pose]:
    distance = search.distance
    half_height = round((max(part.above for part in search.parts) + search.reach + 0.2) * distance)
    half_width = round(
        (max(part.half_width for part in search.parts) + search.reach + 0.7) * distance
    )
    level = Pose.around(complex(half_width, half_height), distance)
    edges = _edges(View.between(level, pose).of(image, (2 * half_height, 2 * half_width)))
    reach = round(search.reach * distance)
    y, x = np.ogrid[-reach : reach + 1, -reach : reach + 1]
    likenesses, eyes = [], []
    for eye, side in zip(level, (-0.5, 0.5), strict=True):
        start = eye - reach * (1 + 1j)
        scores = -cost * (x * x + y * y) / distance**2
        for part in search.parts:
            template, anchor = _template(part, distance, side)
            window = edges[round((start - anchor).imag) :, round((start - anchor).real) :]
            window = window[: template.shape[0] + 2 * reach, : template.shape[1] + 2 * reach]
            scores += _correlate(window, template) / len(search.parts)
        likeness, moved = _peak(scores)
        likenesses.append(likeness + cost * abs(moved - reach * (1 + 1j)) ** 2 / distance**2)
        eyes.append(start + moved)
    return likenesses, View.between(level, pose).pose(Pose(*eyes))


@cache
def _template(part: _Part, distance: int, side: float, length: float = 1) -> tuple[Floats, complex]:
    """The part's edges, and where in them its anchor is: `side` of the way along the eye line."""
    with Image.open(MEAN_FILE) as file:
        mean = np.asarray(file.resize((file.width, round(file.height * length))))
    row = (MEAN_EYES.left.imag + 0.5) * len(mean) / MEAN_SHAPE[0] - 0.5
    eyes = Pose(*(complex(eye.real, row) for eye in MEAN_EYES))
    half, above, below = (round(extent * distance) for extent in part)
    rim = 3  # for the filters, then cut off
    target = Pose.around(complex(half + rim - side * distance, above + rim), distance)
    shape = (above + below + 1 + 2 * rim, 2 * (half + rim) + 1)
    # Edges keep their strength here: a weak one in the mean is one on which people differ.
    edges = _edges(upright(mean, eyes, target, shape), softness=10)
    return edges[rim:-rim, rim:-rim].copy(), complex(half, above)


def _edges(image: Grey, softness: float = 1.5) -> Floats:
    """(h, w, 2): the gradient g of the log image, as g / (|g| + softness mean|g|)."""
    smooth = cv2.sepFilter2D(cv2.LUT(image, _LOG), -1, _BLUR, _BLUR)
    across, down = cv2.Sobel(smooth, -1, 1, 0, ksize=1), cv2.Sobel(smooth, -1, 0, 1, ksize=1)
    length = cv2.magnitude(across, down)
    length += softness * cv2.mean(length)[0] + 1e-4
    edges: Floats = cv2.merge([across / length, down / length])
    return edges


def _correlate(edges: Floats, template: Floats) -> Floats:
    scores: Floats = cv2.matchTemplate(edges, template, cv2.TM_CCORR_NORMED)
    return scores


def _peak(scores: Floats) -> tuple[float, complex]:
    """The best score and its place."""
    return float(scores.max()), complex(*peak_of(scores))
