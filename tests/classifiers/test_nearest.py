import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from sklearn.metrics.pairwise import additive_chi2_kernel
from sklearn.neighbors import KNeighborsClassifier

from facebench import InputError, Nearest
from facebench.classifiers import factors, search
from facebench.rows import Rows

REFERENCES = {
    "euclidean": cdist,
    "cosine": lambda a, b: cdist(a, b, "cosine"),
    "chi_square": lambda a, b: -additive_chi2_kernel(a, b),
}


@pytest.mark.parametrize("distance", REFERENCES)
@pytest.mark.parametrize(("k", "classes"), [(1, 5), (3, 2)])
def test_agrees_with_scikit_learn(distance, k, classes):
    rng = np.random.default_rng(0)
    X, probes, y = rng.random((60, 9)), rng.random((300, 9)), rng.integers(classes, size=60)
    measure = REFERENCES[distance]
    theirs = KNeighborsClassifier(k, metric="precomputed").fit(measure(X, X).clip(0), y)
    ours = Nearest(k, distance).fit(X, y)
    np.testing.assert_array_equal(ours.predict(probes), theirs.predict(measure(probes, X)))


@pytest.mark.filterwarnings("ignore:The number of unique classes")
@given(st.integers(0, 99), st.integers(1, 90), st.floats(0, 2), st.sampled_from([0, 1e6]))
def test_one_pass_gives_the_decision_at_every_count(seed, features, decay, offset):
    rng = np.random.default_rng(seed)
    scale = np.arange(1, features + 1) ** -decay
    X, probes = (offset + rng.normal(size=(n, features)) * scale for n in (50, 40))
    counts = range(1, features + 1)
    expected = [cdist(probes[:, :c], X[:, :c]).argmin(axis=1) for c in counts]
    found = Nearest().fit(X, np.arange(50)).predict_prefixes(probes, counts)
    np.testing.assert_array_equal(found, expected)


def test_equal_distances_go_to_the_first_class_whatever_the_order():
    for y in (["b", "a"], ["a", "b"]):
        model = Nearest().fit(np.zeros((2, 12)), y)
        assert model.predict(np.ones((1, 12))) == ["a"]
        assert not model.predict_prefixes(np.ones((1, 12)), range(1, 13)).any()


def test_equal_votes_go_to_the_nearest_image():
    model = Nearest(k=2).fit([[0.0], [1.0], [9.0]], [0, 1, 2])
    assert model.predict([[0.4], [0.6]]).tolist() == [0, 1]


def test_chi_square_refuses_negative_features():
    with pytest.raises(InputError, match="histograms"):
        Nearest(distance="chi_square").fit([[-1.0], [1.0]], [0, 1])


def test_near_ties_and_extreme_scales_are_beyond_single_precision_but_not_the_search():
    rng = np.random.default_rng(0)
    centres = rng.random((20, 300))
    X, probes = (np.repeat(centres, n, 0) + rng.random((20 * n, 300)) * 1e-5 for n in (5, 2))
    for scale in (1, 1e-25, 1e25):
        a, b = (probes * scale).astype(np.float32), (X * scale).astype(np.float32)
        for distance, measure in REFERENCES.items():
            apart = measure(a.astype(float), b.astype(float))
            model = Nearest(distance=distance).fit(b, np.arange(100))
            np.testing.assert_array_equal(model.predict(a), apart.argmin(axis=1))
            np.testing.assert_array_equal(model.decision_function(a).argmax(1), apart.argmin(1))
            np.testing.assert_allclose(-model.match(a)[1], apart.min(axis=1), 1e-4)


@pytest.mark.parametrize("distance", REFERENCES)
@pytest.mark.parametrize("classes", [3, 60])
@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float32, 3e-5), (np.float64, 1e-12)])
def test_every_class_scores_minus_its_distance(distance, classes, dtype, tolerance, monkeypatch):
    monkeypatch.setattr(search, "TILE_ROWS", 40)
    monkeypatch.setattr(search, "TILE_FACTORS", 100)
    rng = np.random.default_rng(0)
    X, probes = ((rng.geometric(0.3, (n, 230)) - 1).astype(dtype) / 36 for n in (90, 140))
    y, X[0], probes[1], probes[2] = rng.integers(classes, size=90), 0, 0, X[5]
    apart = np.nan_to_num(REFERENCES[distance](probes.astype(float), X.astype(float)), nan=1)
    expected = np.transpose([apart[:, y == each].min(axis=1) for each in np.unique(y)])
    found = Nearest(distance=distance).fit(X, y).decision_function(probes)
    np.testing.assert_allclose(-found, expected, tolerance, 1e-15)


def test_chi_square_is_exact_for_values_that_the_gallery_never_showed(monkeypatch):
    monkeypatch.setattr(factors, "MOST_PIVOTS", 1)
    X, probes = np.split(np.random.default_rng(0).lognormal(0, 2, (150, 12)), [100])
    found = Nearest(distance="chi_square").fit(X, np.arange(100)).predict(probes)
    np.testing.assert_array_equal(found, REFERENCES["chi_square"](probes, X).argmin(axis=1))


@pytest.mark.parametrize("distance", ["euclidean", "cosine", "mahalanobis"])
@pytest.mark.parametrize("k", [1, 4])
@pytest.mark.parametrize("counts", [range(1, 41), [40, 3, 4, 25, 27]])
def test_a_curve_is_a_fit_at_each_count(distance, k, counts):
    rng = np.random.default_rng(0)
    X, probes = (rng.normal(size=(n, 40)) / np.arange(1, 41) ** 0.5 for n in (70, 30))
    y, X[:3], probes[0], probes[1, :9] = rng.integers(5, size=70), X[3], 0, 0
    best, scores = Nearest.plain(k, distance).fit(X, y).match_prefixes(probes, counts)
    for count, classes, score in zip(counts, best, scores, strict=True):
        model = Nearest.plain(k, distance).fit(X[:, :count], y)
        np.testing.assert_array_equal(classes, model.decision_function(probes[:, :count]).argmax(1))
        np.testing.assert_allclose(score, model.match(probes[:, :count])[1], atol=1e-7)


def test_rows_are_searched_in_place_and_no_others_count():
    data = np.random.default_rng(0).random((30, 5), np.float32)
    data[::2], y = np.nan, np.arange(15) % 4
    for distance in [*REFERENCES, "mahalanobis"]:
        ours, copied = (
            Nearest.plain(2, distance).fit(X, y).decision_function(data[1::2] / 2)
            for X in (Rows.of(data)[1::2], data[1::2])
        )
        np.testing.assert_array_equal(ours, copied)
        assert np.isfinite(ours).all()
