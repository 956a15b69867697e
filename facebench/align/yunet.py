"""The YuNet network from the OpenCV Zoo, which marks five points on each face."""

import math
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path

import numpy as np

from facebench.align.cascade import frame_filling
from facebench.align.opencv import cv2
from facebench.align.pose import Pose, View, centre, resized, turn
from facebench.align.sighting import Sighting, alike, distinct, is_settled
from facebench.align.template import BROW_TO_EYE, fit_face, is_level
from facebench.types import Grey

# The image's longest side, how much of it is a margin, and the tilts to try. The network knows
# faces of 10 to 300 pixels. Later passes cost more, and run only while no face is sure.
_PASSES = ((160, 0, (0,)), (128, 0.4, (0, -40, 40)), (384, 0, (0, -35, 35)), (960, 0, (0,)))
_CHEAP_SIDE, _STRIDE = 400, 32
_A_HINT, _A_FACE = 0.5, 0.75  # scores in the whole photograph, and close up
_MOST_HINTS, _MOST_NETWORKS = 12, 16
# The close-up: its side, and where the eyes are in it.
_CLOSE, _CLOSE_EYES = 96, Pose.around(47.5 + 37j, 26)
_TILTS, _PLAIN_FACE = (-28, 28), 0.45  # tried where the mean face is less alike than this
_LEVEL_DEGREES, _SCORE_NOISE = 5, 0.02
_GROUND = 128  # an edge that is drawn out in streaks hides a tightly cropped face


class YuNet:
    sure = 0.85
    cost_of_moving = 6.0
    plain_eyes = 0.42

    def __init__(self, file: Path) -> None:
        self._weights = np.fromfile(file, np.uint8)
        # Changing a network's input size costs more than running it, so each size has its own.
        self._network = lru_cache(_MOST_NETWORKS)(self._new_network)
        # Another kind of network loads too, and fails only when it is run.
        self._detect(np.zeros((_CLOSE, _CLOSE), np.uint8), View(0, 1))

    def faces(self, image: Grey) -> list[Sighting]:
        faces: list[Sighting] = []
        for longest, margin, tilts in _PASSES:
            if longest > max(3 * max(image.shape), _PASSES[0][0]):
                break
            if is_settled(faces, self.sure, image.shape, costly=longest > _CHEAP_SIDE):
                break
            small, back = resized(image, round(longest * (1 - margin)))
            height, width = (
                _STRIDE * math.ceil(round(side + margin * longest) / _STRIDE)
                for side in small.shape
            )
            for tilt in tilts:
                view = View(centre(small.shape) - turn(tilt) * centre((height, width)), turn(tilt))
                whole = View(back.source(view.origin), back.step * view.step)
                hints = self._detect(view.of(small, (height, width), _GROUND), whole)
                faces = distinct([*faces, *self._confirmed(image, hints)])
                if is_settled(faces, self.sure, image.shape, costly=False):
                    return faces
        return faces or [face._replace(evidence=_A_FACE) for face in distinct(frame_filling(image))]

    def readings(self, image: Grey, face: Sighting) -> Iterator[Sighting]:
        """The network marks nearly level eyes on any face, so a tilt comes from the mean face."""
        yield face
        if not is_level(image, face.pose, _PLAIN_FACE):
            yield from self._levelled(image, face)
        # When it errs, it marks brows or the rims of spectacles.
        yield face._replace(pose=face.pose.lowered(BROW_TO_EYE))

    def nose_and_mouth(self, image: Grey, face: Sighting, eyes: Pose) -> tuple[complex, ...]:
        """Looked for again if the refined `eyes` show that the face was not seen level."""
        if face.nose_and_mouth and abs(face.pose.degrees_to(eyes)) <= _LEVEL_DEGREES:
            return face.nose_and_mouth
        return (self._close_up(image, eyes) or face).nose_and_mouth

    def _levelled(self, image: Grey, face: Sighting) -> Iterator[Sighting]:
        fit = fit_face(image, face.pose)
        if fit.likeness < _PLAIN_FACE:
            tilted = (fit_face(image, face.pose.turned(tilt)) for tilt in _TILTS)
            fit = max(fit, *tilted, key=lambda fit: fit.likeness)
        # Spectacles and brows draw the mean face's eyes away, so the network marks them again.
        if abs(face.pose.degrees_to(fit.pose)) > _LEVEL_DEGREES:
            closer = self._close_up(image, fit.pose)
            if closer and closer.evidence > face.evidence - _SCORE_NOISE:
                yield closer

    def _confirmed(self, image: Grey, hints: list[Sighting]) -> Iterator[Sighting]:
        for hint in hints[:_MOST_HINTS]:
            face = self._close_up(image, hint.pose) or hint
            if (evidence := max(face.evidence, hint.evidence)) >= _A_FACE:
                yield face._replace(evidence=evidence)

    def _close_up(self, image: Grey, pose: Pose) -> Sighting | None:
        """The face seen upright and at one size, where its points are truest."""
        view = View.between(_CLOSE_EYES, pose)
        seen = self._detect(view.of(image, (_CLOSE, _CLOSE), _GROUND), view)
        return next((face for face in seen if alike(face.pose, pose)), None)

    def _new_network(self, height: int, width: int) -> cv2.FaceDetectorYN:
        no_config = np.empty(0, np.uint8)
        return cv2.FaceDetectorYN.create("onnx", self._weights, no_config, (width, height), _A_HINT)

    def _detect(self, shown: Grey, view: View) -> list[Sighting]:
        _, rows = self._network(*shown.shape).detect(cv2.cvtColor(shown, cv2.COLOR_GRAY2BGR))
        faces = []
        # A row is a box (4 numbers), the eyes (4), the nose and mouth (6), and a score.
        for row in () if rows is None else rows:
            left, right, *lower = (view.source(complex(*xy)) for xy in row[4:14].reshape(5, 2))
            if abs(right - left) >= 2:
                faces.append(Sighting(Pose(left, right), float(row[14]), tuple(lower)))
        return faces
