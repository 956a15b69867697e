"""From a fitted method's scores back to pictures."""

from typing import Any

import numpy as np

from facebench.datasets.faces import Landmarks
from facebench.runner.face_space import Render
from facebench.types import Floats, ImageShape

BATCH_IMAGES, MOST_AVERAGED = 64, 1000


def renderer(method: Any, shape: ImageShape, landmarks: Landmarks | None) -> Render:
    """A shape has no pixels, so it is shown as a warp of the mean face."""
    if (reads := getattr(method, "reads_landmarks", "")) == "after_pixels":
        return lambda scores: np.asarray(method.split(method.inverse_transform(scores))[0])
    if not reads:
        return lambda scores: np.asarray(method.inverse_transform(scores)).reshape(-1, *shape)

    from facebench.methods.warping import warp

    assert landmarks is not None
    face = _mean_face(landmarks, method.mean_shape_)

    def render(scores: Floats) -> Floats:
        shapes = method.inverse_transform(scores).reshape(len(scores), -1, 2)
        return np.array([warp(face, method.mean_shape_, points) for points in shapes])

    return render


def _mean_face(landmarks: Landmarks, mean_shape: Floats) -> Floats:
    """The average portrait in 0..1, with every face first brought to the mean shape."""
    from facebench.methods.warping import Warp, with_border

    sample = np.sort(np.random.default_rng(0).permutation(len(landmarks.points))[:MOST_AVERAGED])
    portraits, shape = landmarks.portraits[sample], landmarks.portraits.shape[1:]
    onto = Warp(with_border(mean_shape, shape), shape)
    points = np.array([with_border(own, shape) for own in landmarks.in_portraits[sample]])
    batches = (slice(start, start + BATCH_IMAGES) for start in range(0, len(points), BATCH_IMAGES))
    total = sum(onto.sample(portraits[b], points[b]).sum(0, np.float64) for b in batches)
    return np.asarray(onto.images(np.asarray(total)[None])[0] / (255 * len(points)))
