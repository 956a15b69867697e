import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.metrics.pairwise import additive_chi2_kernel

from facebench.classifiers.distances import ChiSquare, Cosine, SquaredEuclidean

# Sparse, as histograms are, so that many terms are 0/0.
GALLERY, PROBES = np.split(np.random.default_rng(0).poisson(0.7, (30, 40)) / 7, [13])


@pytest.mark.parametrize("tile", [1, 200, 2000, 2**16])
@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float32, 1e-6), (np.float64, 1e-14)])
def test_chi_square_is_scikit_learns_for_any_tiling(tile, dtype, tolerance, monkeypatch):
    monkeypatch.setattr(ChiSquare, "TILE_VALUES", tile)
    distances = ChiSquare(GALLERY.astype(dtype))(PROBES.astype(dtype))
    assert np.allclose(distances, -additive_chi2_kernel(PROBES, GALLERY), rtol=tolerance, atol=0)


def test_chi_square_among_many_rows_is_a_product_that_is_exact_near_zero():
    rows = (np.random.default_rng(0).geometric(0.3, (80, 300)) - 1).astype(np.float32) / 7
    rows[1], rows[2] = rows[0] * 1.001, 0
    expected = -additive_chi2_kernel(rows.astype(float))
    np.testing.assert_allclose(ChiSquare(rows)(rows), expected, rtol=1e-5, atol=0)


def test_chi_square_is_exactly_zero_between_equals():
    rows = np.vstack([GALLERY, np.zeros(40)]).astype(np.float32)
    assert not ChiSquare(rows)(rows).diagonal().any()


def test_the_other_distances_are_scipys():
    assert np.allclose(Cosine(GALLERY)(PROBES), cdist(PROBES, GALLERY, "cosine"))
    far = SquaredEuclidean(GALLERY + 1e7)(PROBES + 1e7)
    assert np.allclose(far, cdist(PROBES, GALLERY, "sqeuclidean"))
