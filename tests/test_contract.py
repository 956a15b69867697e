"""What every registered method and classifier must do. A new one is tested by being registered."""

import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, clone, is_classifier
from sklearn.utils import get_tags
from sklearn.utils.estimator_checks import check_estimator
from synthetic import make_faces

import facebench
from facebench.classifiers import CLASSIFIERS
from facebench.methods import METHODS

# These need a file, a network or landmarks; tests/methods has their own checks.
APART = ("embedding", "shape", "texture", "appearance")
NAMES = {name: path for name, path in (METHODS | CLASSIFIERS).items() if name not in APART}
CONFIGS = [{"method": name} for name in METHODS if name in NAMES]
CONFIGS += [{"method": "pca", "components": [3, 8], "classifier": name} for name in CLASSIFIERS]


def estimator_of(name):
    return getattr(facebench, NAMES[name].partition(":")[2])()


TRANSFORMERS = [name for name in NAMES if hasattr(estimator_of(name), "transform")]


@pytest.mark.parametrize("name", NAMES)
def test_passes_scikit_learns_checks(name):
    estimator = getattr(facebench, NAMES[name].partition(":")[2])()
    outcomes = check_estimator(estimator, on_fail=None, on_skip=None)
    assert len(outcomes) > 30
    assert not {o["check_name"]: o["exception"] for o in outcomes if o["status"] == "failed"}


@pytest.mark.parametrize("name", TRANSFORMERS)
def test_names_its_features_and_gives_a_table_on_request(name):
    images, table = make_faces(people=4, shots=3, shape=(16, 16))
    X, y = pd.DataFrame(images.reshape(12, -1) / 255, index=table["path"]), table["subject"]
    plain = estimator_of(name).fit(X, y)
    names = plain.get_feature_names_out()
    assert len(set(names)) == len(names)

    tabular = estimator_of(name).set_output(transform="pandas")
    for found in (tabular.fit_transform(X, y), tabular.transform(X)):
        assert found.columns.tolist() == names.tolist()
        assert found.index.equals(X.index)
        np.testing.assert_allclose(found, plain.transform(X), atol=1e-5)


@pytest.mark.parametrize("name", APART)
def test_so_do_methods_that_take_more_than_pixels(name, tmp_path):
    images, table = make_faces(people=4, shots=3, shape=(16, 16))
    corners = [[2, 2], [13, 2], [13, 13], [2, 13], [8, 8]]
    points = np.random.default_rng(0).normal(corners, 0.5, (12, 5, 2)).reshape(12, -1)
    X, keys, extras = np.hstack([images.reshape(12, -1), points]), {"image_shape": (16, 16)}, {}
    if name == "shape":
        X, keys = points, {}
    if name == "embedding":
        extras = {"paths": table["path"].tolist()}
        np.savez(file := tmp_path / "features.npz", features=points, **extras)
        keys = {"file": file}
    estimator = getattr(facebench, METHODS[name].partition(":")[2])(**keys)
    found = estimator.set_output(transform="pandas").fit_transform(X, **extras)
    assert found.columns.tolist() == estimator.get_feature_names_out().tolist()


@pytest.mark.parametrize("config", CONFIGS, ids=lambda c: c.get("classifier", c["method"]))
def test_learns_and_takes_nothing_from_test_images(config):
    """Replacing some test images, and all test labels, changes no decision on the others."""
    images, table = make_faces(people=6, shots=6, shape=(32, 32), noise=3)
    config = config | {"label": "subject", "folds": {"train": {"shot": [1, 2, 3, 4]}}}
    first = facebench.run(config, images, table)
    assert first.accuracy["accuracy"].iloc[-1] > 0.6  # chance is 1 in 6

    replaced, tested = table["shot"] == "6", table["shot"] > "4"
    images[replaced] = np.random.default_rng(0).integers(256, size=images[replaced].shape)
    table.loc[tested, "subject"] = np.roll(table["subject"][tested], 2)
    second = facebench.run(config, images, table)

    kept = pd.Series(replaced)[tested].to_numpy() == 0
    before, after = first.run.series[0], second.run.series[0]
    np.testing.assert_array_equal(before.predicted[:, kept], after.predicted[:, kept])
    np.testing.assert_allclose(before.scores[kept], after.scores[kept], rtol=1e-4, atol=1e-6)
    assert before.choices == after.choices
    assert not np.allclose(before.scores[~kept], after.scores[~kept])


def test_no_run_of_ours_waits_for_scikit_learn():
    script = f"""
import sys, facebench
from synthetic import make_faces
images, table = make_faces(people=6, shots=4, shape=(16, 16))
for config in {CONFIGS}:
    facebench.run(config | {{"label": "subject", "folds": {{"k": 2}}}}, images, table)
    assert "sklearn" not in sys.modules, config
"""
    subprocess.run([sys.executable, "-c", script], cwd=Path(__file__).parent, check=True)


class Halved(facebench.HOG):
    def describe(self, images):
        return super().describe(images) / 2


def test_a_subclass_is_a_scikit_learn_estimator_too():
    X = np.random.default_rng(0).random((5, 256))
    own = pickle.loads(pickle.dumps(clone(Halved(cells=2)).fit(X)))
    assert isinstance(own, Halved)
    assert repr(own) == "Halved(cells=2)"
    np.testing.assert_allclose(2 * own.transform(X), facebench.HOG(cells=2).transform(X))
    with pytest.raises(ValueError, match="256 features"):
        own.transform(X[:, 1:])


class Fitted(facebench.HOG):
    def __sklearn_tags__(self):
        tags = super().__sklearn_tags__()
        tags.requires_fit = True
        return tags


class Restated(facebench.Nearest, BaseEstimator):
    pass


class OfAnInstance(type(facebench.PCA())):
    pass


def test_a_subclass_has_the_last_word_whatever_its_bases():
    assert get_tags(Fitted()).requires_fit
    assert is_classifier(Restated())
    assert type(pickle.loads(pickle.dumps(OfAnInstance()))) is OfAnInstance
