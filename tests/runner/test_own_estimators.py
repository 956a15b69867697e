"""Users' estimators, including ones that misbehave."""

import os
import subprocess
import sys

import numpy as np
import pytest
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from synthetic import make_faces

import facebench
from facebench import InputError


def run(**keys):
    config = {"label": "gender", "folds": {"k": 2}} | keys
    return facebench.run(config, *make_faces(people=12, noise=40)).run


class Centroids:
    """No base class, no classes_ and no scores."""

    def fit(self, X, y):
        self.means = np.array([X[y == each].mean(0) for each in np.unique(y)])

    def predict(self, X):
        return np.square(X[:, None] - self.means).sum(2).argmin(1)


class Overwriting(Centroids):
    def fit(self, X, y):
        super().fit(X, y)
        X[:], y[:] = 0, 0

    def predict(self, X):
        predicted = super().predict(X)
        X[:] = 0
        return predicted


class Backwards(Centroids):
    classes_ = np.array([1, 0])


def test_an_estimator_that_overwrites_its_input_harms_no_other():
    alone = run(components=5, classifier=Centroids).series
    together = run(components=5, classifier=[Overwriting, Centroids(), Backwards]).series
    for series in together:
        assert np.array_equal(series.predicted, alone[0].predicted)
    assert alone[0].predicted.std() > 0


@pytest.mark.parametrize(
    ("members", "message"),
    [
        ({"predict": lambda self, X: np.full(len(X), 0.5)}, "not one of the classes"),
        ({"predict": lambda self, X: ["male"] * len(X)}, "not one of the classes"),
        ({"predict": lambda self, X: [0]}, "1 values for 24 images"),
        ({"predict_proba": lambda self, X: np.ones((len(X), 3))}, r"are \(24, 3\)"),
        ({"decision_function": lambda self, X: np.full(len(X), np.nan)}, "NaN"),
        ({"__init__": lambda self, depth: None}, "needs depth"),
    ],
)
def test_a_classifier_that_cannot_be_right_is_refused(members, message):
    with pytest.raises(InputError, match=f"classifier: Mine.*{message}"):
        run(classifier=type("Mine", (Centroids,), members))


@pytest.mark.parametrize(
    "function", [lambda X: X * np.nan, lambda X: X[1:], lambda X: X[:, 0], lambda X: X[:, :0]]
)
def test_features_that_cannot_be_right_are_refused(function):
    with pytest.raises(InputError, match="method: FunctionTransformer: transform"):
        run(method=FunctionTransformer(function))


@pytest.mark.parametrize("keys", [{"method": "local", "classifier": Ridge()}, {"method": Ridge}])
def test_a_regressor_is_refused(keys):
    with pytest.raises(InputError, match="Ridge is a regressor"):
        run(**keys)


@pytest.mark.parametrize(
    ("instance", "named"),
    [
        (facebench.WeightedPCA(components=3), {"name": "wpca", "components": 3}),
        (make_pipeline(facebench.LBP(), facebench.Nearest()), "lbp"),
        (
            facebench.LocalExperts(fusion="vote"),
            {"name": "local", "fusion": "vote"},
        ),
    ],
)
def test_an_instance_keeps_its_settings_and_is_told_the_images_shape(instance, named):
    nearest = {"name": "nearest", "distance": "euclidean"}
    classifier = "fisher" if hasattr(instance, "fusion") else nearest
    found, expected = (run(method=m, classifier=classifier).series[0] for m in (instance, named))
    assert len(found.predicted) == len(expected.predicted)
    np.testing.assert_allclose(found.scores, expected.scores, atol=1e-5)


def test_an_instance_without_a_seed_gets_the_runs():
    trees = ExtraTreesClassifier(3)
    first, second = (run(classifier=trees).series[0].scores for _ in range(2))
    assert np.array_equal(first, second)
    assert trees.random_state is None


def test_two_modules_of_one_name_are_never_taken_for_each_other(command, study, tmp_path):
    text = study(classifier="twin:Mine").read_text().replace("faces/", "../faces/")
    for folder in (tmp_path / "a", tmp_path / "b"):
        folder.mkdir()
        (folder / "twin.py").write_text("from sklearn.svm import SVC as Mine")
        (folder / f"{folder.name}.yaml").write_text(text)
    result = command("run", "a/a.yaml", "b/b.yaml")
    del sys.modules["twin"]
    assert (result.status, "'twin' already means" in result.err) == (2, True)


LATE_BLAS = """
import numpy as np
from threadpoolctl import threadpool_info

import facebench

class Late:
    def fit(self, X, y):
        import scipy.linalg
        print({pool["num_threads"] for pool in threadpool_info()})

    def predict(self, X):
        return np.zeros(len(X), int)

images = np.random.default_rng(0).random((8, 16, 16))
facebench.run({"label": "y", "method": Late, "folds": 2}, images, {"y": [0, 1] * 4}, jobs=1)
"""


def test_a_blas_that_a_job_loads_is_held_to_one_thread():
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "2"}
    output = subprocess.check_output([sys.executable, "-c", LATE_BLAS], env=environment, text=True)
    assert output.split() == ["{1}", "{1}"]
