import tracemalloc

import numpy as np
import pytest
from sklearn.datasets import make_blobs
from sklearn.multiclass import OneVsRestClassifier
from sklearn.svm import SVC, LinearSVC
from synthetic import make_faces

import facebench
from facebench.classifiers import hinge, kernel, svm
from facebench.classifiers.svm import SVM
from facebench.classifiers.tuning import validation_folds
from facebench.rows import Rows

each_kernel = pytest.mark.parametrize("name", ["linear", "rbf"])


def blobs(classes):
    X, y = make_blobs(120, 8, centers=classes, cluster_std=7, random_state=0)
    return X[:80], np.array(list("dcba"))[y[:80]], X[80:]


@each_kernel
@pytest.mark.parametrize("classes", [2, 4])
def test_without_the_rounding_margins_are_libsvms(name, classes, monkeypatch):
    monkeypatch.setattr(hinge, "ROUNDING", 0.01)
    monkeypatch.setattr(svm, "REACH", 0.01)
    monkeypatch.setattr(svm, "MACHINES_AT_ONCE", 3)
    monkeypatch.setattr(kernel, "BLOCK_ROWS", 16)
    X, y, probes = blobs(classes)
    scale = np.sqrt(X.var(axis=0).sum())
    reference = OneVsRestClassifier(SVC(kernel=name, C=3, gamma=0.35, tol=1e-6)).fit(X / scale, y)
    model = SVM(name, C=3, gamma=0.7).fit(X, y)
    expected = reference.decision_function(probes / scale)
    assert np.allclose(model.decision_function(probes), expected, atol=0.1)
    assert np.mean(model.predict(probes) == reference.predict(probes / scale)) >= 0.95


def test_until_a_sample_is_on_the_wrong_side_the_loss_is_linear_svcs():
    X, y = noisy(90, classes=3)
    scaled = (X - X.mean(axis=0)) / np.sqrt(X.var(axis=0).sum())
    # A large intercept_scaling all but lifts LIBLINEAR's penalty on the intercept.
    reference = LinearSVC(C=6, dual=False, tol=1e-9, intercept_scaling=30).fit(scaled, y)
    margins = SVM(C=3).fit(X, y).decision_function(X)
    assert np.allclose(margins, reference.decision_function(scaled), atol=0.01)


def test_one_far_out_wrong_label_does_not_turn_the_plane():
    side = np.arange(200) % 2
    X, y = np.append(2.0 * side, 30)[:, None], np.append(side, 0)
    assert np.array_equal(SVM(C=1000).fit(X, y).predict(X[:-1]), side)


@pytest.mark.parametrize(("landmarks", "error"), [(300, 1e-5), (150, 0.05)])
def test_radial_features_have_the_kernels_products(landmarks, error, monkeypatch):
    monkeypatch.setattr(kernel, "MOST_LANDMARKS", landmarks)
    X = np.random.default_rng(0).normal(size=(150, 3)).repeat(2, axis=0)
    features = kernel.RadialFeatures(X, 0.7)(X)
    squares = np.square(X[:, None] - X).sum(axis=2) / X.var(axis=0).sum()
    assert features.shape == (300, landmarks)
    assert np.allclose(features @ features.T, np.exp(-0.35 * squares), atol=error)


def test_single_precision_bears_a_small_gamma():
    X = np.random.default_rng(0).normal(size=(400, 10))
    y, model = X[:200, 0] ** 2 + X[:200, 1] > 1, SVM("rbf", C=1000, gamma=1e-4)
    double, single = (
        model.fit(each[:200], y).decision_function(each[200:]) for each in (X, np.float32(X))
    )
    assert np.allclose(single, double, atol=0.01)


@each_kernel
@pytest.mark.parametrize("unit", [1e-6, 1e6])
def test_the_unit_and_origin_of_the_features_do_not_matter(name, unit):
    X, y, probes = blobs(3)
    moved, moved_probes = (np.float32((part + 500) * unit) for part in (X, probes))
    expected = SVM(name).fit(X, y).decision_function(probes)
    assert np.allclose(SVM(name).fit(moved, y).decision_function(moved_probes), expected, atol=0.02)


@each_kernel
def test_constant_features_give_the_commonest_class(name):
    model = SVM(name).fit(np.ones((5, 3)), [0, 1, 1, 1, 0])
    assert model.predict(np.ones((1, 3))) == [1]


@each_kernel
def test_one_image_of_each_class_is_enough(name):
    X = np.random.default_rng(0).normal(size=(30, 100))
    assert np.array_equal(SVM(name).fit(X, np.arange(30)).predict(X), np.arange(30))


def noisy(n=300, classes=2):
    """Classes that overlap, in enough dimensions for a hard margin to fit the noise."""
    rng, y = np.random.default_rng(0), np.arange(n) % classes
    return rng.normal(size=(n, 120)) + 0.15 * rng.normal(size=(classes, 120))[y], y


def faint(n=300):
    """Classes that are clearly apart, along a direction with little of the variance."""
    rng, y = np.random.default_rng(0), np.arange(n) % 2
    return np.column_stack([rng.normal(size=(n, 5)), 0.012 * y]), y


@pytest.mark.parametrize("rows", [250, 1000])
@pytest.mark.parametrize(("data", "costs"), [(noisy, (0.1, 1)), (faint, (100, 1000))])
def test_c_suits_the_data(data, costs, rows, monkeypatch):
    monkeypatch.setattr(svm, "TRIAL_ROWS", rows)
    X, y = data(2300)
    model, usual = (SVM(C=C).fit(X[:300], y[:300]) for C in (None, 10))
    assert model.choices_["C"] in costs
    assert usual.choices_ == {}
    assert model.score(X[300:], y[300:]) > usual.score(X[300:], y[300:]) + 0.02
    fixed = SVM(C=model.choices_["C"]).fit(X[:300], y[:300])
    assert np.array_equal(model.decision_function(X), fixed.decision_function(X))


def test_copies_in_one_group_cannot_argue_for_a_hard_margin():
    X, y = noisy(100)
    X, y, groups = (part.repeat(4, axis=0) for part in (X, y, np.arange(100)))
    assert SVM().fit(X, y).C_ >= 10
    assert SVM().fit(X, y, groups).C_ <= 1


def test_validation_folds_keep_groups_whole_and_classes_even():
    groups = np.random.default_rng(0).permutation(np.arange(18).repeat(4))
    y = groups % 2
    folds = validation_folds(y, groups.astype(str), 3, 0)
    assert len(set(zip(groups, folds, strict=True))) == 18
    assert np.bincount(2 * folds + y).tolist() == [12] * 6


def test_with_nothing_to_validate_on_c_is_the_usual_one():
    X, y = noisy(30, classes=5)
    assert SVM().fit(X, y, groups=y).choices_ == {"C": 10}
    assert SVM().fit(X, np.arange(30)).choices_ == {"C": 10}


def test_of_many_classes_the_commonest_choose_c(monkeypatch):
    monkeypatch.setattr(svm, "TRIAL_CLASSES", 2)
    X, y = faint()
    y[:20] = np.arange(2, 22)
    assert SVM().fit(X, 30 - y).C_ >= 100


def test_a_large_set_is_neither_copied_nor_changed():
    X, y = noisy(24_000, classes=3)
    X = np.tile(X.astype(np.float32), 3)
    X.flags.writeable = False
    tracemalloc.start()
    accuracy = np.mean(SVM.plain().fit(X, y).predict(X) == y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 0.8 * X.nbytes
    assert accuracy > 0.75


def test_a_run_gives_the_svm_its_people_and_records_each_choice(monkeypatch):
    seen = []

    def spy(y, groups, *rest):
        seen.append(np.unique(groups, return_counts=True)[1].tolist())
        return validation_folds(y, groups, *rest)

    monkeypatch.setattr(svm, "validation_folds", spy)
    config = {"label": "gender", "method": "pixels", "classifier": "svm", "folds": {"k": 2}}
    (series,) = facebench.run(config, *make_faces(people=12), jobs=1).run.series
    assert seen == [[4] * 6] * 2
    assert [set(choice) for choice in series.choices] == [{"C"}] * 2


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
@pytest.mark.parametrize(("n", "d"), [(1500, 300), (100, 300)])
def test_features_too_large_to_copy_give_the_same_machines(monkeypatch, kernel, n, d):
    rng = np.random.default_rng(0)
    y = rng.integers(3, size=n)
    X = (rng.normal(size=(n, d)) + 0.2 * rng.normal(size=(3, d))[y]).astype(np.float32)
    train = rng.permutation(n)[: n // 3 if kernel == "rbf" else -20]
    copied = SVM.plain(kernel).fit(X[train], y[train])
    monkeypatch.setattr("facebench.classifiers.kernel.MOST_COPIED", 0)
    in_place = SVM.plain(kernel).fit(Rows(X, train), y[train])
    assert in_place.C_ == copied.C_
    np.testing.assert_allclose(
        in_place.decision_function(X), copied.decision_function(X), atol=0.02
    )
