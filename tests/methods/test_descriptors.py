import numpy as np
import pytest
from scipy.signal import fftconvolve
from skimage.feature import hog, local_binary_pattern
from skimage.filters import gabor_kernel

from facebench import HOG, LBP, Combined, Gabor, Pixels
from facebench.cores import thread_pool
from facebench.methods import descriptors as d
from facebench.methods import per_image

IMAGES = np.random.default_rng(0).random((3, 24, 30), np.float32)
any_floats = pytest.mark.filterwarnings("ignore:Applying `local_binary_pattern`")


@any_floats
@pytest.mark.parametrize("radius", [1, 1.5, 2, 3])
def test_lbp_codes_are_scikit_images(radius):
    padded = np.pad(IMAGES, [(0, 0), (3, 3), (3, 3)], mode="edge")
    expected = np.array([local_binary_pattern(image, 8, radius)[3:-3, 3:-3] for image in padded])
    # At the edge, neighbours tie with the pixel, and scikit-image's rounding decides.
    inside = np.s_[:, 1:-1, 1:-1]
    assert np.array_equal(d.lbp_codes(IMAGES, radius, uniform=False)[inside], expected[inside])


@any_floats
def test_uniform_patterns_are_grouped_as_in_scikit_image():
    image = np.random.default_rng(1).random((90, 90), np.float32)
    ours = d.lbp_codes(image[None], 2)[0, 2:-2, 2:-2].ravel()
    theirs = local_binary_pattern(image, 8, 2, "nri_uniform")[2:-2, 2:-2].ravel()
    assert len(set(zip(ours, theirs, strict=True))) == len(set(ours)) == len(set(theirs)) == 59


def test_a_flat_image_has_one_pattern():
    assert (d.lbp_codes(np.full((2, 6, 7), 0.3), 1.7, uniform=False) == 255).all()


def test_lbp_histograms_count_each_cell():
    cells = d.lbp_codes(IMAGES).reshape(3, 2, 12, 3, 10).swapaxes(2, 3).reshape(-1, 120)
    expected = np.array([np.bincount(cell, minlength=59) / 120 for cell in cells])
    assert np.allclose(d.lbp_histograms(IMAGES, (2, 3)), expected.reshape(3, -1))


@pytest.mark.parametrize(("orientations", "block"), [(9, 2), (8, 3), (6, 1)])
def test_hog_without_interpolation_is_scikit_images(orientations, block):
    expected = [hog(image, orientations, (6, 5), (block, block)) for image in IMAGES]
    ours = d.hog_descriptors(IMAGES, (4, 6), orientations, block, interpolate=False)
    assert np.allclose(ours, expected, atol=1e-5)


@pytest.mark.parametrize("signed", [False, True])
def test_interpolated_votes_fall_off_linearly_from_each_bins_centre(signed):
    down, right = (np.gradient(IMAGES, axis=axis)[:, 1:-1, 1:-1] * 2 for axis in (1, 2))
    position = np.arctan2(down, right) / (np.pi * (1 + signed)) * 9
    away = (position[:, None] - np.arange(0.5, 9)[:, None, None] + 4.5) % 9 - 4.5
    expected = np.hypot(down, right)[:, None] * np.maximum(1 - np.abs(away), 0)
    ours = d.oriented_gradients(IMAGES, 9, signed)
    assert np.allclose(ours[:, :, 1:-1, 1:-1], expected, atol=1e-5)


def test_interpolated_cells_weigh_pixels_by_a_tent():
    image = np.zeros((1, 16, 16))
    image[0, 5, 6] = 1  # its gradients centre 3/16 of a cell past the first centre, and 5/16
    cells = d.hog_descriptors(image, (2, 2), orientations=1, block=2)[0]
    assert np.allclose(cells, d.l2_hys(np.outer([13, 3], [11, 5]).ravel() / 256), atol=1e-5)


def test_gabor_maps_are_convolutions_with_scikit_images_kernels():
    maps = d.gabor_maps(IMAGES, (3.0, 7.0), 4, sigma=0.4).reshape(3, 2, 4, 24, 30)
    for scale, wavelength in enumerate((3.0, 7.0)):
        for turn in range(4):
            spread = {"sigma_x": 0.4 * wavelength, "sigma_y": 0.4 * wavelength, "n_stds": 7}
            kernel = gabor_kernel(1 / wavelength, turn * np.pi / 4, **spread)
            kernel -= kernel.sum() * np.abs(kernel) / np.abs(kernel).sum()
            padded = np.pad(IMAGES[1], [(side // 2,) * 2 for side in kernel.shape], "symmetric")
            expected = np.abs(fftconvolve(padded, kernel, "valid"))
            assert np.allclose(maps[1, scale, turn], expected, atol=1e-4)


def test_gabor_magnitudes_sample_the_maps_at_the_centres_of_cells():
    expected = d.gabor_maps(IMAGES)[:, :, 1::3, 2::5].reshape(3, -1)
    assert np.allclose(d.gabor_magnitudes(IMAGES, (8, 6)), expected, atol=1e-6)


@pytest.mark.parametrize("kind", [Pixels, LBP, HOG, Gabor, Combined])
def test_features_are_counted_unfitted_and_do_not_depend_on_the_cores(kind, monkeypatch):
    monkeypatch.setattr(per_image, "BATCH_PIXELS", 1)
    method, X = kind.plain(image_shape=(24, 10, 3)), IMAGES.reshape(3, -1)
    with thread_pool(2):
        features = method.transform(X)
    assert features.shape == (3, kind.plain().n_features((24, 10, 3)))
    assert np.array_equal(features, np.vstack([method.transform(row[None]) for row in X]))
