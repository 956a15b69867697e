"""loglc, lbnc, fisher, perc and mlp, each against its counterpart in scikit-learn."""

import json

import numpy as np
import pytest
from scipy.optimize import minimize_scalar
from scipy.special import log_expit
from sklearn.datasets import load_digits, make_blobs, make_classification, make_moons
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression, Perceptron, RidgeClassifier
from sklearn.multiclass import OneVsRestClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from facebench.classifiers import loglc, perc, scale
from facebench.classifiers.fisher import FisherClassifier
from facebench.classifiers.lbnc import LinearBayesClassifier
from facebench.classifiers.loglc import LogisticClassifier
from facebench.classifiers.mlp import NetworkClassifier
from facebench.classifiers.network import Network
from facebench.classifiers.perc import PerceptronClassifier
from facebench.classifiers.scale import BOUNDS, fit_scale
from facebench.cores import thread_pool
from facebench.errors import InputError

TUNED = [PerceptronClassifier, NetworkClassifier]
each_classifier = pytest.mark.parametrize(
    "make", [LogisticClassifier, LinearBayesClassifier, FisherClassifier, *TUNED]
)
two_and_many = pytest.mark.parametrize("classes", [2, 4])


def singular(classes, n=300):
    """Overlapping, unequal classes; four of the twelve features are sums of others."""
    X, y = make_classification(
        n, 12, n_informative=6, n_redundant=4, n_classes=classes, flip_y=0.1, random_state=0
    )
    keep = (y > 0) | (np.arange(n) % 2 == 0)
    return 3 + X[keep], y[keep]


def accuracy(model, X, y):
    return model.fit(X[::2], y[::2]).score(X[1::2], y[1::2])


@two_and_many
@pytest.mark.parametrize("ridge", [1e-4, 10.0])
def test_loglc_is_one_against_rest_logistic_regression(classes, ridge):
    X, y = singular(classes)
    peer = LogisticRegression(C=1 / ridge, solver="newton-cholesky", tol=1e-10)
    peer = make_pipeline(StandardScaler(), OneVsRestClassifier(peer)).fit(X, y)
    ours = LogisticClassifier(ridge).fit(X, y)
    np.testing.assert_allclose(ours.decision_function(X), peer.decision_function(X), atol=5e-3)
    np.testing.assert_allclose(ours.predict_proba(X), peer.predict_proba(X), atol=1e-3)


def test_loglc_finds_the_penalised_optimum_with_more_features_than_samples():
    X, y = make_blobs(40, 60, centers=3, cluster_std=8, random_state=0)
    peer = LogisticRegression(C=1e4, solver="newton-cholesky", tol=1e-12)
    peer = make_pipeline(StandardScaler(), OneVsRestClassifier(peer)).fit(X[:30], y[:30])
    ours = LogisticClassifier(tolerance=1e-10).fit(X[:30], y[:30])
    np.testing.assert_allclose(ours.decision_function(X), peer.decision_function(X), atol=1e-2)


@two_and_many
def test_lbnc_is_linear_discriminant_analysis(classes):
    X, y = singular(classes)
    peer = LinearDiscriminantAnalysis(solver="lsqr").fit(X, y)
    ours = LinearBayesClassifier().fit(X, y)
    np.testing.assert_allclose(ours.predict_proba(X), peer.predict_proba(X), atol=1e-8)


@two_and_many
@pytest.mark.parametrize("features", [12, 200])
def test_fisher_is_least_squares_of_minimum_norm_before_its_scale(classes, features):
    X, y = singular(classes, n=120)
    X = np.hstack([X, np.random.default_rng(0).normal(size=(len(X), features - 12))])
    peer = RidgeClassifier(alpha=1e-7, solver="svd").fit(X[::2], y[::2])
    ours = FisherClassifier().fit(X[::2], y[::2])
    outputs = ours.decision_function(X) / ours.scale_
    np.testing.assert_allclose(outputs, peer.decision_function(X), atol=1e-5)


def test_the_scale_maximises_the_weighted_likelihood_within_its_bounds():
    rng = np.random.default_rng(0)
    side = np.where(np.arange(200) < 40, 1.0, -1)
    noisy = side + rng.normal(size=200)
    prior = np.where(side > 0, 0.2, 0.8)
    best = minimize_scalar(lambda s: -prior @ log_expit(s * side * noisy), (0.5, 3)).x
    outputs = np.column_stack([noisy, 2 * side, -2 * side])
    found = fit_scale(outputs, side > 0, np.ones(3, bool))
    np.testing.assert_allclose(found, [best, BOUNDS[1] / 2, BOUNDS[0] / 2], rtol=1e-3)


@pytest.mark.parametrize("start", ["random", "means"])
@pytest.mark.parametrize("seed", range(4))
def test_perc_separates_separable_classes(start, seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(300, 5))
    side = X @ [0.6, -0.8, 0, 0, 0] + 0.5
    X, y = X[np.abs(side) > 0.1] * [1, 10, 100, 1, 1], side[np.abs(side) > 0.1] > 0
    assert PerceptronClassifier(start=start, random_state=seed).fit(X, y).score(X, y) == 1


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(
    ("ours", "peer"),
    [
        (PerceptronClassifier(), Perceptron(random_state=0)),
        (NetworkClassifier(), MLPClassifier((64,), random_state=0)),
    ],
    ids=["perc", "mlp"],
)
def test_no_worse_than_scikit_learns_own(ours, peer):
    problems = [load_digits(return_X_y=True), make_moons(400, noise=0.15, random_state=0)]
    for X, y in problems:
        assert accuracy(ours, X, y) >= accuracy(make_pipeline(StandardScaler(), peer), X, y) - 0.01


def test_the_networks_gradient_is_that_of_the_cross_entropy():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(20, 4)).astype(np.float32), np.arange(20) % 3
    network = Network(4, 5, 3, 0.01, 0)

    def loss(first, second, offsets):
        logits = np.maximum(X @ first, 0) @ second + offsets
        return np.sum(np.log(np.exp(logits).sum(axis=1)) - logits[np.arange(20), y])

    for index, slope in enumerate(network.differentiate(X, y)):
        layers = [layer.astype(float) for layer in network.layers]
        before, nudge = loss(*layers), 1e-7 * rng.normal(size=slope.shape)
        layers[index] += nudge
        assert loss(*layers) - before == pytest.approx(np.sum(slope * nudge), rel=1e-3)


def test_mlp_chooses_the_candidate_that_works_and_records_it():
    X, y = make_moons(300, noise=0.1, random_state=0)
    choices = NetworkClassifier((1, 32), (1e-7, 0.03)).fit(X, y).choices_
    assert (choices["hidden_units"], choices["learning_rate"]) == (32, 0.03)
    assert json.loads(json.dumps(choices)) == choices


def test_mlp_widens_for_many_classes():
    rng = np.random.default_rng(0)
    *known, probes = rng.normal(size=(400, 100)) + 0.9 * rng.normal(size=(4, 400, 100))
    X, y = np.vstack(known), np.tile(np.arange(400), 3)
    narrow, usual = (
        NetworkClassifier(widths).fit(X, y).score(probes, y[:400]) for widths in ((64, 32), None)
    )
    assert usual > narrow + 0.02


def test_perc_chooses_the_candidate_that_works_and_records_it():
    X, y = make_blobs(200, 8, centers=6, random_state=0)
    choices = PerceptronClassifier((1e-9, 0.1)).fit(X, y).choices_
    assert choices["learning_rate"] == 0.1
    assert json.loads(json.dumps(choices)) == choices


@pytest.mark.parametrize("make", TUNED)
def test_groups_that_allow_no_validation_leave_the_first_candidates(make):
    X, y = make_blobs(30, 4, centers=3, random_state=0)
    model = make(learning_rates=(1e-7, 0.03), max_epochs=9).fit(X, y, groups=y)
    assert (model.choices_["learning_rate"], model.choices_["epochs"]) == (1e-7, 9)


@each_classifier
@pytest.mark.parametrize("level", [0, 0.3])
def test_flat_samples_give_finite_posteriors(make, level):
    X, y = np.full((12, 5), level, np.float32), np.arange(12) % 3
    with np.errstate(all="raise"):
        logs = make().fit(X, y).predict_log_proba(X + 1)
    np.testing.assert_allclose(np.exp(logs).sum(axis=1), 1, rtol=1e-5)


@each_classifier
@pytest.mark.parametrize("y", [[0, 1, 2, 3], [0, 0, 0, 1, 1, 1, 2]], ids=["all", "one"])
def test_classes_of_one_image(make, y):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(4, 30))[y] + rng.normal(0, 0.1, (len(y), 30))
    model = make().fit(X, y)
    assert np.isfinite(model.predict_log_proba(1e4 * X)).all()
    assert model.score(X, y) == 1


@pytest.mark.parametrize("make", [LogisticClassifier, LinearBayesClassifier, FisherClassifier])
def test_single_precision_changes_no_decision(make):
    X, y = singular(4)
    single = X.astype(np.float32)
    assert np.array_equal(make().fit(single, y).predict(single), make().fit(X, y).predict(X))


@each_classifier
def test_one_class_is_refused(make):
    with pytest.raises(InputError, match="one class"):
        make().fit(np.eye(3), [1, 1, 1])


@each_classifier
@pytest.mark.parametrize("features", [12, 150])
def test_classes_in_runs_and_on_two_cores_give_the_same_scores(make, features, monkeypatch):
    X, y = make_blobs(100, features, centers=5, cluster_std=9, random_state=0)
    X.flags.writeable = False
    model = make(ridge=1.0, tolerance=1e-9) if make is LogisticClassifier else make()
    expected = model.fit(X, y).decision_function(X)
    for module in (loglc, perc):
        monkeypatch.setattr(module, "CLASSES_AT_ONCE", 2)
    monkeypatch.setattr(scale, "OUTPUTS_AT_ONCE", 1)
    monkeypatch.setattr(scale, "FEWEST_CLASSES", 2)
    with thread_pool(2):
        np.testing.assert_allclose(model.fit(X, y).decision_function(X), expected, atol=1e-3)


def test_fisher_holds_up_among_far_more_classes_than_features():
    rng = np.random.default_rng(0)
    people, y = rng.normal(size=(700, 20)), np.arange(700).repeat(rng.integers(1, 4, 700))
    X, probes = (people[who] + rng.normal(0, 0.3, (len(who), 20)) for who in (y, np.arange(700)))
    unscaled = RidgeClassifier(alpha=1e-9).fit(X, y).predict(probes)
    assert np.mean(unscaled == np.arange(700)) > 0.3
    np.testing.assert_array_equal(FisherClassifier().fit(X, y).predict(probes), unscaled)
