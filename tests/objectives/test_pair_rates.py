"""Verification's measures against scikit-learn's, and its influences against the jackknife."""

from itertools import combinations, permutations

import numpy as np
import pytest
from scipy.optimize import brentq
from scipy.spatial.distance import cdist
from sklearn.metrics import roc_auc_score, roc_curve

from facebench.folds import Splits
from facebench.objectives import pair_distances
from facebench.objectives.pair_distances import Distance, Pairs
from facebench.objectives.pair_rates import Rates
from facebench.objectives.pair_values import pair_interval
from facebench.objectives.trials import Trials


def rates_of(pairs, X, probes=None, distance="euclidean", trained=None):
    fitted = Distance(distance).fit(X if trained is None else trained, None)
    probes = None if probes is None else fitted.prepared(probes)
    return Rates(pairs.scored(fitted, fitted.prepared(X), probes))


def assert_as_scikit_learn(rates, same, distances):
    far, tar, _ = roc_curve(same, -distances, drop_intermediate=False)
    turned = far + tar - 1  # rises strictly along the curve
    eer = np.interp(brentq(lambda t: np.interp(t, turned, far - 1 + tar), -1, 1), turned, far)
    assert rates.eer().mean() == pytest.approx(eer)
    assert rates.auc().mean() == pytest.approx(roc_auc_score(same, -distances))
    for rate in (0.3, 0.1, 0.01):
        assert rates.tar(rate).mean() == pytest.approx(tar[far <= rate].max())


def sample(people=12, shots=5, seed=0):
    rng = np.random.default_rng(seed)
    who = rng.permutation(np.arange(people).repeat(shots))
    return who, rng.normal(size=(people, 6))[who] + 0.7 * rng.normal(size=(len(who), 6))


@pytest.mark.parametrize("kept", [0, 2**27])
@pytest.mark.parametrize("is_changed", [False, True])
@pytest.mark.parametrize("has_ties", [False, True])
def test_all_pairs_less_copies_in_many_strips(monkeypatch, has_ties, is_changed, kept):
    for name, value in {"STRIP_IMAGES": 16, "TILE_IMAGES": 7, "KEPT_DISTANCES": kept}.items():
        monkeypatch.setattr(pair_distances, name, value)
    who, X = sample()
    X = X.round() if has_ties else X
    photographs = np.r_[np.arange(50), np.arange(10)]
    probes = X + np.eye(6)[0] if is_changed else X
    every = (permutations if is_changed else combinations)(range(60), 2)
    a, b = np.array([(i, j) for i, j in every if photographs[i] != photographs[j]]).T
    pairs, same = Pairs(who, photographs), who[a] == who[b]
    rates = rates_of(pairs, X, probes if is_changed else None)
    assert_as_scikit_learn(rates, same, cdist(X, probes)[a, b])
    assert np.multiply(pairs.counts(), 1 + is_changed).tolist() == [same.sum(), (~same).sum()]
    first, second = pairs.spelt_out(is_changed).T
    blocks = rates.scored.genuine, *rates.scored.impostors()
    found = np.concatenate([each.distances[np.isfinite(each.distances)] for each in blocks])
    np.testing.assert_allclose(found, cdist(X, probes)[first, second], atol=1e-5)
    assert rates.scored.opponents.tolist() == np.bincount(np.r_[a[~same], b[~same]]).tolist()


@pytest.mark.parametrize("distance", ["euclidean", "cosine", "mahalanobis", "chi_square"])
def test_listed_pairs_under_each_distance(distance):
    who, X = sample()
    X, trained = np.abs(X), sample(seed=1)[1]
    a, b = np.array([*combinations(range(60), 2)])[::3].T
    if distance == "chi_square":
        expected = ((X[a] - X[b]) ** 2 / (X[a] + X[b])).sum(axis=1)
    else:
        extra = {"VI": np.linalg.inv(np.cov(trained.T))} if distance == "mahalanobis" else {}
        expected = cdist(X, X, distance, **extra)[a, b]
    pairs = Pairs(who, np.arange(60), np.column_stack([a, b]))
    assert_as_scikit_learn(rates_of(pairs, X, None, distance, trained), who[a] == who[b], expected)


def test_features_that_are_all_alike_are_a_guess():
    rates = rates_of(Pairs(sample()[0], np.arange(60)), np.ones((60, 3)))
    assert [each.mean() for each in (rates.eer(), rates.auc(), rates.tar(0.1))] == [0.5, 0.5, 0]


@pytest.mark.parametrize("measure", [Rates.eer, Rates.auc, lambda rates: rates.tar(0.1)])
def test_a_persons_influence_is_what_leaving_them_out_changes(measure):
    who, X = sample(30, 8)
    pairs = Pairs(who, np.arange(len(who)))
    values = measure(rates_of(pairs, X))
    influence = np.bincount(who, values - values.mean()) / len(who)
    others = (np.flatnonzero(who != person) for person in range(30))
    change = [values.mean() - measure(rates_of(pairs.among(i), X[i])).mean() for i in others]
    assert np.corrcoef(influence, change)[0, 1] > 0.9
    assert np.std(influence) == pytest.approx(np.std(change), rel=0.25)


@pytest.mark.parametrize("people", [3, 10, 40, 500])
@pytest.mark.parametrize("unevenness", [0, 0.3, 1])
def test_neither_end_of_an_interval_falls_as_everyones_rate_rises(people, unevenness):
    everyone = np.ones((1, people), bool)
    trials = Trials(Splits("", "none", ~everyone, everyone), np.arange(people), False)
    rates = np.linspace(0, 1, 501)[:, None]
    own = rates + rates * (1 - rates) * unevenness * np.linspace(-1, 1, people)
    low, high = pair_interval(trials, own)
    assert min(np.diff(low).min(), np.diff(high).min()) > -1e-12
    assert ((low <= own.mean(axis=1)) & (own.mean(axis=1) <= high)).all()
    np.testing.assert_allclose(low, 1 - high[::-1], atol=1e-12)
