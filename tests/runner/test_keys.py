"""A cached result is served only to the job that would compute it again."""

import shutil
from dataclasses import fields, replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from synthetic import make_faces

import facebench
from facebench import cache, pipeline
from facebench.config.experiment import read_config
from facebench.datasets.arrays import from_arrays
from facebench.methods.pca import PCA
from facebench.models.component import Component
from facebench.models.features import Training
from facebench.models.model import FusedModel, Model, NestedModel
from facebench.objectives.class_readout import ClassReadout
from facebench.place import Place
from facebench.runner.jobs import Job
from facebench.runner.keys import Keys
from facebench.runner.plan import make_plan
from facebench.runner.workspace import Representation

IMAGES, TABLE = make_faces()
TABLE = TABLE.drop(columns="path")
GIVEN_FOLDS = {"label": "gender", "folds": {"column": "shot"}}

ONE, OTHER = (Component("pca", PCA, Place(""), {"components": count}) for count in (1, 2))
FIRST, SECOND = np.array([0, 1]), np.array([1, 0])
MODEL = Model("8x8", (), ONE, ONE)
TRAINING = Training(FIRST, FIRST, FIRST, (8, 8), 0)
REPRESENTATION = Representation("faces", (), (), ONE, 0)
JOB = Job(
    (MODEL,), REPRESENTATION, FIRST, TRAINING, False, FIRST, (), ClassReadout(2), False, False
)
NESTED, FUSED = (kind("8x8", (), ONE, ONE) for kind in (NestedModel, FusedModel))

# Another value for every field. A new field fails the test until it is listed here, or below.
CHANGED = {
    "landmarks": "alone",
    **dict.fromkeys(["train", "test", "y", "prior_y", "groups", "partners"], SECOND),
    **dict.fromkeys(["method", "classifier", "descriptor"], OTHER),
    **dict.fromkeys(["preprocess", "changes", "steps"], (OTHER,)),
    **dict.fromkeys(["shares_gram", "keeps_scores", "is_only_split", "is_inherited"], True),
    "models": (NESTED,),
    "representation": replace(REPRESENTATION, seed=1),
    "conditions": (REPRESENTATION,),
    "training": replace(TRAINING, seed=1),
    "readout": ClassReadout(3),
    "shape": (4, 16),
    "seed": 1,
    "source": "other faces",
    "size": "4x16",
    "counts": (3,),
    "stops": (2,),
    "rules": ("sum",),
}
NO_PART_OF_A_RESULT = {
    "factors": (("k", 3),),
    "title": "Mine",
    "counts_place": Place("elsewhere"),
    "key": "a hash",
    "is_cacheable": True,
}


def job_with(part):
    if isinstance(part, Model):
        return replace(JOB, models=(part,))
    return part if isinstance(part, Job) else replace(JOB, **{type(part).__name__.lower(): part})


@pytest.mark.parametrize(
    ("part", "name"),
    [
        pytest.param(part, field.name, id=f"{type(part).__name__}.{field.name}")
        for part in (JOB, TRAINING, REPRESENTATION, MODEL, NESTED, FUSED)
        for field in fields(part)
    ],
)
def test_every_field_that_bears_on_a_result_changes_the_key(part, name):
    changed = replace(part, **{name: (CHANGED | NO_PART_OF_A_RESULT)[name]})
    before, after = (Keys().of(job_with(each)) for each in (part, changed))
    assert before.is_stable
    assert (before != after) == (name in CHANGED)


def evaluate(config, table=TABLE, background=None):
    """How many fits were computed, and every answer."""
    (experiment,) = read_config(config, [], None, needs_dataset=False)
    faces = replace(from_arrays(IMAGES, table, experiment.label), background=background)
    run = pipeline.evaluate(experiment, pipeline.Session(1, None), "", faces)
    answers = [(s.variants, s.predicted.tolist(), s.scores.tolist()) for s in run.series]
    return run.provenance["timings"]["fits_computed"], answers


LOCAL = {"method": {"name": "local", "patch": 12}, "classifier": "fisher", "fusion": ["sum"]}
SWAPPED = TABLE.assign(gender=TABLE["gender"].map({"female": "male", "male": "female"}))
BACKGROUNDS = [make_faces(people=10, seed=seed)[0] for seed in (1, 2)]


@pytest.mark.parametrize(
    ("keys", "before", "after"),
    [
        pytest.param({"method": "pixels"}, {}, {"table": SWAPPED}, id="labels"),
        # With a prior from elsewhere, only the classifier sees the labels.
        pytest.param(
            {"method": {"name": "wpca", "prior_label": "expression", "components": 5}},
            {},
            {"table": SWAPPED},
            id="the classifier's labels",
        ),
        pytest.param(
            {"method": {"name": "wpca", "prior_label": "expression", "components": 5}},
            {},
            {"table": TABLE.assign(expression=TABLE["gender"])},
            id="the prior's labels",
        ),
        pytest.param(LOCAL, {}, {"fusion": ["sum", "borda"]}, id="fusion rules"),
        pytest.param(
            {"components": 5},
            {"background": BACKGROUNDS[0]},
            {"background": BACKGROUNDS[1]},
            id="background",
        ),
    ],
)
def test_a_warm_cache_gives_what_none_does(monkeypatch, keys, before, after):
    def run(table=TABLE, background=None, **more):
        return evaluate(GIVEN_FOLDS | keys | more, table, background)

    _, first = run(**before)
    assert run(**before) == (0, first)
    _, warm = run(**after)
    monkeypatch.setenv("FACEBENCH_CACHE_GIB", "0")
    assert first != warm == run(**after)[1]


@pytest.mark.parametrize("change", ["source", "library"])
def test_other_code_is_served_nothing(monkeypatch, tmp_path, change):
    copy = tmp_path / "facebench"
    shutil.copytree(Path(cache.__file__).parent / "methods", copy / "methods")
    monkeypatch.setattr(cache, "__file__", str(copy / "cache.py"))
    monkeypatch.setattr(cache, "code_version", cache.code_version.__wrapped__)
    config = GIVEN_FOLDS | {"method": "pixels"}
    assert [evaluate(config)[0] for _ in range(2)] == [4, 0]

    if change == "source":
        (copy / "methods/pixels.py").write_text("# edited")
    else:
        newer = cache.library_versions() | {"numpy": "99"}
        monkeypatch.setattr(cache, "library_versions", lambda: newer)
    assert evaluate(config)[0] == 4


@pytest.mark.parametrize(
    "folds", [{"k": 4}, {"k": 4, "group": "none"}, {"column": "shot"}, {"train": {"shot": [1, 2]}}]
)
def test_inner_folds_keep_people_apart_and_leave_the_test_images_alone(folds):
    config = {"label": "gender", "folds": folds, "select": {"k": 3}}
    (experiment,) = read_config(config, [], None, needs_dataset=False)
    (outer,) = make_plan(experiment, {None: from_arrays(IMAGES, TABLE, "gender")}).splits
    for available, inner in zip(outer.train, outer.inner, strict=True):
        assert len(inner.test) == 3
        for train, test in zip(inner.train, inner.test, strict=True):
            assert np.array_equal(train | test, available)
            assert set(TABLE["subject"][train]).isdisjoint(TABLE["subject"][test])


def test_select_earns_nothing_by_recognising_people():
    """The label is a coin toss for each person, so only a leak could score well on it."""
    toss = np.random.default_rng(0).permutation(20) // 2 % 2
    table = pd.DataFrame({"subject": TABLE["subject"], "label": toss.repeat(4)})
    config = {"method": "pixels", "folds": {"k": 4, "group": "none"}, "select": {"k": 3}}
    config["classifier"] = {"name": "nearest", "k": [1, 3]}
    result = facebench.run(config, IMAGES, table)
    assert result.accuracy["accuracy"].item() > 0.95
    assert max(choice["inner_accuracy"] for choice in result.run.series[0].choices) < 0.8
