"""Chains of methods, against scikit-learn pipelines fitted by hand in each split."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.decomposition import PCA
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from synthetic import make_faces

import facebench
from facebench import Fisherfaces, Gabor, InputError, pipeline
from facebench.config.experiment import read_config
from facebench.datasets.arrays import from_arrays

IMAGES, TABLE = make_faces(people=8, shots=6, noise=60)
X = IMAGES.reshape(len(IMAGES), -1) / np.float32(255)
GABOR = {"name": "gabor", "cells": 4, "scales": 2}
JETS = Gabor(cells=4, scales=2, image_shape=IMAGES.shape[1:])


def config(*links, **keys):
    return {"label": "subject", "folds": {"k": 3}, "method": {"chain": list(links)}} | keys


def run(*links, **keys):
    return facebench.run(config(*links, **keys), IMAGES, TABLE, jobs=1).run


def by_hand(run, *steps):
    y, splits = run.objective.y, run.series[0].splits
    model = make_pipeline(*steps, KNeighborsClassifier(1))
    sides = zip(splits.train, splits.test, strict=True)
    return np.concatenate([model.fit(X[train], y[train]).predict(X[test]) for train, test in sides])


def exact(count, **keys):
    return PCA(count, svd_solver="full", **keys)


def test_gabor_pca_lda_is_the_pipeline_for_each_swept_setting_and_count():
    found = run(GABOR, {"name": "pca", "components": [10, 20]}, "lda", components=[2, 5])
    assert {series.method for series in found.series} == {"gabor+pca+lda"}
    assert [each.settings for each in found.series] == ["pca.components=10", "pca.components=20"]
    for series, eigenfaces in zip(found.series, (10, 20), strict=True):
        assert list(series.counts) == [2, 5]
        for count, index in series.counts.items():
            expected = by_hand(found, JETS, exact(eigenfaces), Fisherfaces(count))
            assert np.array_equal(series.predicted[index], expected)


def test_a_last_pca_gives_its_curve_and_no_pictures():
    found = run("sklearn.preprocessing.StandardScaler", {"name": "pca", "whiten": True})
    (series,) = found.series
    assert (len(series.counts), found.bases) == (31, ())
    assert series.variants[series.scored].value == series.count90
    expected = by_hand(found, StandardScaler(), exact(7, whiten=True))
    assert np.array_equal(series.predicted[series.counts[7]], expected)


def test_instances_and_a_nested_list_say_the_same():
    (named,) = run(GABOR, {"name": "pca", "components": 10}, "lda").series
    (built,) = run(method=[[JETS, facebench.PCA(10), Fisherfaces()]]).series
    assert np.array_equal(named.scores, built.scores)


def test_the_first_link_sees_each_image_once_for_all_folds_settings_and_runs(monkeypatch):
    seen, describe = [], Gabor.describe
    monkeypatch.setattr(Gabor, "describe", lambda *a: seen.append(len(a[1])) or describe(*a))
    run(GABOR, {"name": "pca", "components": [10, 20]}, "lda")
    run(GABOR, "wpca", components=4)
    assert [count for count in seen if count > 1] == [len(IMAGES)]  # one blank tells its width


def test_the_cache_tells_earlier_links_apart():
    few, many = (run({"name": "pca", "components": n}, "lda").series[0] for n in (8, 20))
    assert not np.allclose(few.scores, many.scores)


def test_only_the_link_that_names_a_prior_label_learns_from_it():
    found = run({"name": "wpca", "prior_label": "gender", "components": 12}, "lda", components=7)
    assert list(found.series[0].counts) == [7]  # gender would give one discriminant


def test_background_images_pass_along_the_chain():
    extra = make_faces(people=5, seed=1)[0]
    keys = config(GABOR, "pca", components=5, folds={"train": {"shot": [1, 2, 3]}})
    (experiment,) = read_config(keys, needs_dataset=False)
    faces = replace(from_arrays(IMAGES, TABLE, "subject"), background=extra)
    (series,) = pipeline.evaluate(experiment, pipeline.Session(1, None), "", faces).series
    jets, others = JETS.transform(X), JETS.transform(extra.reshape(len(extra), -1) / 255)
    (train,), (test,) = series.splits.train, series.splits.test
    scores = exact(5).fit(np.vstack([jets[train], others])).transform(jets)
    nearest = np.linalg.norm(scores[test, None] - scores[train], axis=2).min(axis=1)
    assert np.allclose(-series.scores.max(axis=1), nearest, rtol=1e-3)


@pytest.mark.parametrize(
    ("links", "message"),
    [
        (["pca", "gabor"], "gabor works on images, so it can only come first"),
        (["gabor", "holistic"], "holistic works on images"),
        (["local", "pca"], "local gives decisions"),
        (["gabor", ["pca", "lda"]], "one flat list"),
        ([], "the list is empty"),
        ([{"name": "pca", "components": 32}, "lda"], "Use 31 or fewer"),
        ([GABOR, {"name": "pca", "components": 32}], "Use 31 or fewer"),
    ],
)
def test_a_chain_that_cannot_work_is_refused(links, message):
    with pytest.raises(InputError, match=message):
        run(*links)
