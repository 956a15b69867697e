from types import SimpleNamespace

import numpy as np
import pytest

from facebench.datasets.faces import Landmarks
from facebench.runner.rendering import renderer


@pytest.mark.parametrize("count", [100, 2000])
def test_the_mean_face_holds_shots_that_take_turns_alike(count):
    shape = np.array([[4, 4], [12, 4], [8, 12.0]])
    portraits = np.resize(np.uint8([51, 153]), count).repeat(256).reshape(count, 16, 16)
    points = np.tile(shape, (count, 1, 1))
    method = SimpleNamespace(reads_landmarks="alone", mean_shape_=shape, inverse_transform=np.array)
    render = renderer(method, (16, 16), Landmarks(points, portraits, points))
    np.testing.assert_allclose(render(shape[None]), 0.4, atol=0.02)
