import numpy as np
import pandas as pd
import pytest
from synthetic import make_faces, write_faces
from tiny_networks import save_onnx

from facebench.datasets.faces import About, Faces
from facebench.networks import grouping
from facebench.networks.people import under_two_names, with_people_inferred
from facebench.results.format import read_run


def features(people, noise=0.6, seed=0):
    rng = np.random.default_rng(seed)
    return rng.normal(size=(max(people) + 1, 128))[people] + rng.normal(
        0, noise, (len(people), 128)
    )


def groups_of(X):
    return grouping.group_faces(X, np.arange(len(X)))


@pytest.mark.parametrize("offset", [0, 4])  # some networks give all faces a large common part
@pytest.mark.parametrize("sizes", [[8] * 40, [20, 20], [150, *[2] * 20], [1] * 100 + [5] * 10])
def test_nobody_is_split_and_few_are_joined(sizes, offset, monkeypatch):
    monkeypatch.setattr(grouping, "BLOCK", 1000)
    people = np.repeat(np.arange(len(sizes)), sizes)
    counts = pd.crosstab(people, groups_of(features(people) + offset)) > 0
    assert (counts.sum(axis=1) == 1).all()
    assert counts.shape[1] >= 0.6 * len(sizes)


def test_a_chain_of_look_alikes_does_not_become_one_group():
    steps = np.random.default_rng(0).normal(size=(203, 128))
    chain = sum(steps[start : start + 200] for start in range(4))  # neighbours' cosine is 0.75
    assert np.bincount(groups_of(chain)).max() <= 20


def test_known_groups_stay_whole_and_split_ones_are_noticed():
    people = np.arange(60) // 3
    X = features(people)
    groups = grouping.group_faces(X, np.r_[59, 1:60])
    assert groups[0] == groups[59]
    assert grouping.share_astray(X, people) == 0
    assert grouping.share_astray(X, np.arange(60)) > 0.9


@pytest.mark.parametrize(("people", "doubted"), [(1, True), (6, False)])
def test_a_set_of_one_person_is_not_taken_for_people_apart(people, doubted):
    X = features(np.arange(60) % people)
    table = pd.DataFrame({"path": range(60), "digest": range(60)})
    faces = Faces(np.zeros((60, 1, 1), np.uint8), table, About("set"))
    (inferred,) = with_people_inferred([faces], X, "net", False)
    assert inferred.about.people_doubted == doubted


def test_only_the_person_with_two_names_is_reported():
    people = np.arange(400) // 4
    names = pd.Series([f"p{n}" for n in people])
    assert under_two_names(features(people), names) == []
    names[[30, 31]] = "alias"
    assert under_two_names(features(people), names) == [("p7", "alias")]


@pytest.fixture
def nameless(study, tmp_path):
    """The study with a coin tossed for each person, and no sign of who is who in its table."""
    table = pd.read_csv(tmp_path / "faces/labels.csv")
    people = pd.factorize(table["subject"])[0]
    paths = [f"{n:x}.png" for n in np.random.default_rng(0).permutation(16**4)[: len(table)]]
    for old, new in zip(table["path"], paths, strict=True):
        (tmp_path / "faces" / old).rename(tmp_path / "faces" / new)
    coin = np.random.default_rng(1).permutation(np.tile(["heads", "tails"], 10))[people]
    table = pd.DataFrame({"path": paths, "coin": coin, "truth": people})
    table[["path", "coin"]].to_csv(tmp_path / "faces/labels.csv", index=False)
    # Less the mean face, the pixels tell these people apart.
    mean = make_faces()[0].mean(axis=0)
    save_onnx(tmp_path / "net.onnx", before=[("Sub", mean)])
    return table, {"table": "faces/labels.csv", "subject": {"model": "net.onnx", "crop": "none"}}


def test_inferred_people_are_kept_apart_and_called_inferred(command, study, nameless, tmp_path):
    table, dataset = nameless
    config = study(dataset=dataset, label="coin")
    assert "inferred people apart" in command("run", config, "--no-report").out
    images = read_run(tmp_path / "results/study").images.merge(table, on="path")
    assert (images.groupby("truth")["subject"].nunique() == 1).all()
    assert images["subject"].nunique() >= 8
    assert read_run(tmp_path / "results/study").about.people_inferred
    assert "people.png" in command("check", config).out


def test_one_person_in_many_groups_is_not_pictured(command, study, tmp_path):
    images, table = make_faces(people=1, shots=80, noise=30)
    write_faces(tmp_path / "solo", images, table[["path", "expression"]])
    save_onnx(tmp_path / "net.onnx")
    dataset = {"table": "solo/labels.csv", "subject": {"model": "net.onnx", "crop": "none"}}
    command("run", study(dataset=dataset, label="expression", method="pca"), "--no-report")
    run = read_run(tmp_path / "results/study")
    assert run.images["subject"].nunique() >= 10
    assert not run.about.people_doubted
    assert run.mean_face is None


def test_groups_span_a_second_set(command, study, nameless, tmp_path):
    table, dataset = nameless
    in_test = (table["truth"] >= 12) | (table.index == 0)
    for name, rows in (("a", ~in_test), ("b", in_test)):
        table[rows][["path", "coin"]].to_csv(tmp_path / f"faces/{name}.csv", index=False)
    sets = {"dataset": dataset | {"table": "faces/a.csv"}, "test": {"table": "faces/b.csv"}}
    assert command("run", study(label="coin", folds=None, **sets), "--no-report").status == 0
    kept = set(read_run(tmp_path / "results/study").images["path"])
    assert table["path"][0] not in kept
    assert kept & set(table["path"][in_test])


def test_check_finds_one_person_under_two_names(command, study, nameless, tmp_path):
    table, dataset = nameless
    names = ("p" + table["truth"].astype(str)).mask(table.index < 2, "alias")
    table[["path"]].assign(subject=names).to_csv(tmp_path / "faces/labels.csv", index=False)
    out = command("check", study(dataset=dataset, label="subject", folds={"k": 2})).out
    assert "alias = p0" in out or "p0 = alias" in out
    assert "two_names.png" in out
    assert "inferred" not in out  # the names are the label, so they stand


@pytest.mark.parametrize(
    ("subject", "message"),
    [
        ({"modle": "net.onnx"}, "unknown key 'modle'"),
        ({"crop": "none"}, "name a face network"),
        ({"model": "absent.onnx"}, "dataset.subject: model: "),
    ],
)
def test_a_faulty_subject_is_refused(command, study, subject, message):
    assert (
        message
        in command("run", study(dataset={"table": "faces/labels.csv", "subject": subject})).err
    )
