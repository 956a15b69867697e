from functools import partial
from itertools import permutations
from pkgutil import resolve_name

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter
from scipy.stats import zscore
from skimage import exposure, filters
from synthetic import make_faces

from facebench.errors import InputError
from facebench.preprocess import STEPS, steps
from facebench.preprocess.filters import gaussian

IMAGES = make_faces(people=3, shots=2)[0].astype(np.float32) / 255
ALL = [resolve_name(path) for path in STEPS.values()]


@pytest.mark.parametrize("step", ALL)
def test_a_step_works_image_by_image_and_leaves_its_input(step):
    images = IMAGES.copy()
    result = step(images)
    assert np.array_equal(images, IMAGES)
    assert result.dtype == np.float32
    assert not np.allclose(result, IMAGES)
    assert np.array_equal(result, np.concatenate([step(image[None]) for image in IMAGES]))


@pytest.mark.filterwarnings("error::RuntimeWarning", "error::UserWarning")
@pytest.mark.parametrize("shape", [(24, 20), (1, 1), (2, 9)])
@pytest.mark.parametrize("step", ALL)
def test_flat_images_stay_flat(step, shape):
    result = step(np.float32([0, 0.3, 1])[:, None, None] * np.ones(shape, np.float32))
    assert np.isfinite(result).all()
    assert np.ptp(result, axis=(1, 2)).max() == 0


@pytest.mark.filterwarnings("error::RuntimeWarning", "error::UserWarning")
def test_steps_chain_in_any_order():
    almost_black = np.zeros_like(IMAGES[0])
    almost_black[3, 3] = 1 / 255
    images = np.stack([IMAGES[0], almost_black, 0 * almost_black])
    for first, second in permutations(ALL, 2):
        result = second(first(images))
        assert np.isfinite(result).all()
        assert len(np.unique(result[0])) > 30, (first, second)


def test_equalize_agrees_with_scikit_image():
    expected = exposure.equalize_hist(np.round(IMAGES[0] * 255).astype(np.uint8))
    assert steps.equalize(IMAGES)[0] == pytest.approx(expected, abs=1e-6)


def test_equalize_needs_only_the_order_of_the_values():
    assert np.array_equal(steps.equalize(IMAGES), steps.equalize(IMAGES**2 - 3))


@pytest.mark.parametrize("shape", [(24, 20), (67, 90), (2, 9)])
@pytest.mark.parametrize(("tiles", "clip_limit"), [(1, 0.002), (2, 0.05), (4, 0.01), (7, 1)])
def test_clahe_is_scikit_images(shape, tiles, clip_limit):
    images = np.random.default_rng(0).random((2, *shape), np.float32) ** np.float32([[[1]], [[6]]])
    images[:, 0, :2], tile = (0, 1), [-(-side // tiles) for side in shape]
    expected = [exposure.equalize_adapthist(image, tile, clip_limit) for image in images]
    found = steps.clahe(images, tiles=tiles, clip_limit=clip_limit)
    np.testing.assert_allclose(found, expected, atol=1e-4)


@pytest.mark.parametrize("shape", [(2, 70, 45), (2, 5, 40, 3), (1, 1, 1)])
@pytest.mark.parametrize("deviation", [0, 0.1, 1.3, 30])
def test_the_blur_is_scipys(shape, deviation):
    images = np.random.default_rng(0).random(shape, np.float32)
    expected = gaussian_filter(images, deviation, axes=(1, 2))
    np.testing.assert_allclose(gaussian(images, deviation), expected, atol=1e-7)


def test_gamma_keeps_the_sign():
    assert steps.gamma(np.float32([[[-0.25, 0, 0.09]]])).ravel() == pytest.approx([-0.5, 0, 0.3])


def test_dog_agrees_with_scikit_image():
    expected = filters.difference_of_gaussians(IMAGES[0], 0.5, 3, mode="reflect")
    assert steps.dog(IMAGES, inner=0.5, outer=3)[0] == pytest.approx(expected, abs=1e-6)


def test_a_band_with_no_width_is_refused():
    with pytest.raises(InputError, match=r"inner .* less than outer"):
        steps.dog(IMAGES, inner=2, outer=2)


@pytest.mark.parametrize(("alpha", "tau"), [(0.1, 10), (0.5, 1.5)])
def test_tan_triggs_follows_the_published_equations(alpha, tau):
    x = filters.difference_of_gaussians(IMAGES[0].astype(float) ** 0.2, 1, 2, mode="reflect")
    x /= np.mean(np.abs(x) ** alpha) ** (1 / alpha)
    x /= np.mean(np.minimum(tau, np.abs(x)) ** alpha) ** (1 / alpha)
    step = partial(steps.tan_triggs, alpha=alpha, tau=tau)
    assert step(IMAGES)[0] == pytest.approx(tau * np.tanh(x / tau), abs=2e-3)
    assert step(IMAGES / 7) == pytest.approx(step(IMAGES), abs=5e-3)


def test_nothing_outside_the_oval_gets_through():
    other = IMAGES.copy()
    other[:, :3, :2] = other[:, -3:, -2:] = 1
    result = steps.oval(IMAGES)
    assert np.array_equal(steps.oval(other), result)
    assert np.mean(result == IMAGES) == pytest.approx(np.pi / 4, abs=0.02)
    assert np.mean(steps.oval(IMAGES, width=0.5) == IMAGES) == pytest.approx(np.pi / 8, abs=0.02)


def test_standardize_agrees_with_scipy():
    assert steps.standardize(IMAGES) == pytest.approx(zscore(IMAGES, axis=(1, 2)), abs=1e-5)
