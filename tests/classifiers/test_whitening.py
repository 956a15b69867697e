"""Whitened PCA and the Mahalanobis distance, against scikit-learn and SciPy."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn import decomposition

from facebench import PCA, Nearest, WeightedPCA


def data(n, width):
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(n + 25, width)) @ rng.normal(size=(width, width)) + 50
    return rows[:n], np.arange(n) % 5, rows[n:]


def mahalanobis(probes, gallery, training):
    inverse = np.linalg.pinv(np.atleast_2d(np.cov(training.T)), 1e-10)
    return cdist(probes, gallery, "mahalanobis", VI=inverse)


@pytest.mark.parametrize("shape", [(20, 50), (50, 12)])
@pytest.mark.parametrize("probes", [3, 25])
def test_whitened_scores_are_scikit_learns(shape, probes):
    X, y, new = data(*shape)
    theirs = decomposition.PCA(8, whiten=True, svd_solver="full").fit(X)
    for ours in (PCA(8, whiten=True), WeightedPCA(8, prior="uniform", whiten=True)):
        assert np.allclose(abs(ours.fit_transform(X, y)), abs(theirs.transform(X)))
        assert np.allclose(abs(ours.transform(new[:probes])), abs(theirs.transform(new[:probes])))


def test_whitening_does_not_amplify_what_is_past_the_rank():
    X, _, new = data(6, 30)
    assert not PCA(whiten=True).fit(np.vstack([X, X])).transform(new)[:, 5:].any()


@pytest.mark.parametrize("shape", [(40, 6), (10, 30)])
def test_the_distance_is_scipys_with_a_pseudo_inverse(shape):
    X, _, new = data(*shape)
    scores = Nearest(distance="mahalanobis").fit(X, np.arange(len(X))).decision_function(new)
    assert np.allclose(-scores, mahalanobis(new, X, X))


def test_a_gallery_that_does_not_vary_gives_no_nan():
    nearest = Nearest(distance="mahalanobis").fit(np.ones((6, 3)), np.arange(6) % 3)
    assert not nearest.decision_function(np.zeros((2, 3))).any()
    assert not nearest.predict_prefixes(np.zeros((2, 3)), [1, 3]).any()


@pytest.mark.parametrize("distance", ["mahalanobis", "euclidean", "cosine"])
def test_every_prefix_has_its_own_match_and_distance_even_past_a_repeated_feature(distance):
    X, y, new = data(40, 12)
    X[:, 8], new[:, 8] = X[:, 2], new[:, 2]
    counts = range(2, 13)
    best, scores = Nearest(distance=distance).fit(X, y).match_prefixes(new, counts)
    for count, classes, score in zip(counts, best, scores, strict=True):
        a, b = new[:, :count], X[:, :count]
        apart = mahalanobis(a, b, b) if distance == "mahalanobis" else cdist(a, b, distance)
        assert np.array_equal(classes, y[apart.argmin(axis=1)])
        assert np.allclose(score, -apart.min(axis=1))
