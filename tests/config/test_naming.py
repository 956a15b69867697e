"""A built-in gives the same results however it is named."""

import numpy as np
import pandas as pd
import pytest
from synthetic import make_faces

import facebench
from facebench.classifiers import CLASSIFIERS
from facebench.config.experiment import read_config
from facebench.methods import METHODS


def namings(path):
    name = path.partition(":")[2]
    kind = getattr(facebench, name)
    return [path, f"facebench.{name}", kind, {"name": kind}, kind()]


def models(**keys):
    """What a run would fit, without the names that tables give it."""
    (experiment,) = read_config({"label": "label", "seed": 3} | keys, needs_dataset=False)

    def built(part):
        estimator = part.build(random_state=3, image_shape=(8, 8))
        return type(estimator), vars(estimator)

    return [
        (
            built(model.method),
            model.classifier and built(model.classifier),
            *map(vars(model).get, ["counts", "rules"]),
        )
        for model in experiment.models
    ]


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("keys", [{}, {"classifier": "nearest"}, {"classifier": "lbnc"}])
def test_every_naming_of_a_method(method, keys):
    for naming in namings(METHODS[method]):
        assert models(method=naming, **keys) == models(method=method, **keys)


@pytest.mark.parametrize("classifier", CLASSIFIERS)
@pytest.mark.parametrize("method", ["pca", "lbp", "hog", "local"])
def test_every_naming_of_a_classifier(method, classifier):
    expected = models(method=method, classifier=classifier)
    for naming in namings(CLASSIFIERS[classifier]):
        assert models(method=method, classifier=naming) == expected


def test_what_an_instance_sets_is_kept():
    written = {"name": "local", "grid": 2, "fusion": "sum", "classifier": {"name": "svm", "C": 2}}
    instance = facebench.LocalExperts(facebench.SVM(C=2), grid=2, fusion="sum")
    assert models(method=instance, classifier="lbnc") == models(method=written)
    assert models(method=facebench.PCA(5)) == models(method="pca", components=5)


def test_scores_are_the_same_unless_a_distance_is_given():
    def scores(classifier):
        config = {"label": "subject", "method": "lbp", "classifier": classifier, "folds": 2}
        return facebench.run(config, *make_faces(people=6)).run.series[0].scores

    named = scores("nearest")
    assert np.array_equal(scores(facebench.Nearest), named)
    assert np.array_equal(scores(facebench.Nearest()), named)
    assert not np.allclose(scores(facebench.Nearest(distance="euclidean")), named)


def test_an_instance_may_hold_an_array_of_weights():
    method = facebench.WeightedPCA(3, picture=np.ones((24, 20)))
    weighted, plain = (
        facebench.run({"label": "gender", "folds": 2, "method": each}, *make_faces()).predictions()
        for each in (method, facebench.PCA(3))
    )
    assert weighted.equals(plain)


def test_titles_part_curves_that_differ_only_in_their_counts(command, study, tmp_path):
    few, many = (
        {"name": "pca", "components": counts, "title": title}
        for counts, title in ((2, "Few"), ("1:9", "Many"))
    )
    ran = command("run", study(method=[few, many]), "--no-report")
    assert "Few" in ran.out
    assert "Many" in ran.out
    rows = pd.read_csv(tmp_path / "results/study/accuracy.csv")
    assert rows.groupby("settings").size().to_dict() == {"counts=2": 1, "counts=1:9": 9}
    assert rows[rows["components"] == 2]["accuracy"].nunique() == 1
    assert "one title" in command("run", study(method=[few, few | {"title": "Same"}])).err
