import numpy as np
import pytest
from sklearn import linear_model
from sklearn.neighbors import KNeighborsRegressor
from sklearn.svm import SVR
from sklearn.utils.estimator_checks import check_estimator

import facebench
from facebench.classifiers import hinge, ridge
from facebench.classifiers.nearest_value import NearestRegressor
from facebench.classifiers.ridge import PENALTIES, Ridge
from facebench.classifiers.svr import SVMRegressor
from facebench.methods.pca import PCA
from facebench.methods.wpca import WeightedPCA

# Lone images, small groups, and groups large enough to be taken in blocks.
GROUPS = np.repeat(np.arange(14), [1, 1, 2, 2, 2, 3, 3, 3, 4, 4, 5, 9, 9, 12])


def sample(width, seed=0):
    rng = np.random.default_rng(seed)
    X = (rng.normal(size=(14, width))[GROUPS] + rng.normal(0, 0.5, (60, width))) / np.arange(
        2, width + 2
    ) ** 0.7
    order = rng.permutation(60)
    y = 4 * X[:, :4].sum(axis=1) + rng.normal(size=14)[GROUPS] + 30
    return X[order], y[order], GROUPS[order], rng.normal(0, 0.3, (7, width))


@pytest.mark.parametrize("width", [6, 90])
def test_ridge_takes_the_penalty_that_refitting_without_each_group_would(width):
    X, y, groups, probes = sample(width)
    alphas = PENALTIES * np.linalg.norm(X - X.mean(axis=0), 2) ** 2
    errors = 0
    for held in groups == np.arange(14)[:, None]:
        fit = linear_model.Ridge(alphas).fit(X[~held], np.tile(y[~held, None], len(alphas)))
        errors += np.square(fit.predict(X[held]) - y[held, None]).sum(axis=0)
    ours = Ridge().fit(X, y, groups)
    assert ours.alpha_ == pytest.approx(alphas[errors.argmin()])
    np.testing.assert_allclose(ours._left_out_errors(), errors)
    expected = linear_model.Ridge(ours.alpha_).fit(X, y).predict(probes)
    np.testing.assert_allclose(ours.predict(probes), expected)


def test_a_large_set_in_single_precision_gets_the_same_ridge(monkeypatch):
    rng = np.random.default_rng(0)
    X = 5 + rng.normal(size=(900, 300)) * np.geomspace(1, 0.01, 300) @ rng.normal(size=(300, 300))
    y, groups = X[:, 0] + rng.normal(0, 20, 900), np.arange(900) // 3
    exact = Ridge().fit(X, y, groups)
    monkeypatch.setattr(ridge, "MANY_FEATURES", 10)
    monkeypatch.setattr(ridge, "MOST_LEFT_OUT", 300)
    quick = Ridge().fit(np.float32(X), y, groups)
    np.testing.assert_allclose(quick._left_out_errors(), exact._left_out_errors(), rtol=0.15)
    assert quick.alpha_ == pytest.approx(exact.alpha_, rel=1e-4)
    np.testing.assert_allclose(quick.predict(X), exact.predict(X), atol=1e-3)


@pytest.mark.parametrize("features", [PCA(), PCA(20, whiten=True), None])
def test_a_curve_is_a_fit_at_each_count(features):
    X, y, groups, probes = sample(90)
    if features:
        X, probes = features.fit_transform(X), features.transform(probes)
    counts = range(1, min(X.shape[1], 59) + 1, 3)
    for make, extras in [(Ridge, [groups]), (NearestRegressor, []), (lambda: Ridge(0.3), [])]:
        each = [make().fit(X[:, :k], y, *extras).predict(probes[:, :k]) for k in counts]
        np.testing.assert_allclose(make().fit(X, y, *extras).predict_prefixes(probes, counts), each)


@pytest.mark.parametrize("k", [1, 4])
def test_nearest_is_scikit_learns(k):
    X, y, _, probes = sample(8)
    expected = KNeighborsRegressor(k).fit(X[:, :5], y).predict(probes[:, :5])
    ours = NearestRegressor(k).fit(X, y).predict_prefixes(probes, [5])
    np.testing.assert_allclose(ours[0], expected)


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_without_the_rounding_svm_is_libsvms_in_any_unit(kernel, monkeypatch):
    monkeypatch.setattr(hinge, "ROUNDING", 0.005)
    X, y, _, probes = sample(8)
    mean, scale = X.mean(axis=0), np.sqrt(X.var(axis=0).sum())
    machine = SVR(kernel=kernel, gamma=0.5).fit((X - mean) / scale, (y - y.mean()) / y.std())
    expected = y.mean() + y.std() * machine.predict((probes - mean) / scale)
    ours = SVMRegressor(kernel).fit(255 * X, 100 * y).predict(255 * probes)
    np.testing.assert_allclose(ours / 100, expected, atol=0.03 * y.std())


@pytest.mark.parametrize("name", ["Ridge", "NearestRegressor", "SVMRegressor"])
def test_passes_scikit_learns_checks(name):
    outcomes = check_estimator(getattr(facebench, name)(), on_fail=None, on_skip=None)
    assert not {o["check_name"]: o["exception"] for o in outcomes if o["status"] == "failed"}


def test_the_prior_of_numbers_is_the_absolute_covariance():
    X, y, *_ = sample(30)
    expected = np.abs(np.cov(X.T, y)[-1, :-1])
    np.testing.assert_allclose(facebench.WeightedPCA().fit(X, y).weights_, expected / sum(expected))


@pytest.mark.parametrize("prior", ["between", "fisher", "lda"])
def test_the_prior_of_two_values_is_that_of_two_classes(prior):
    X, y, *_ = sample(30)
    fits = (WeightedPCA(prior=prior).fit(X, (y > 30).astype(kind)) for kind in (int, float))
    np.testing.assert_allclose(*(fit.weights_ for fit in fits))
