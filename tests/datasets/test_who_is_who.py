"""The person test, and what a run makes of a config written by hand."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score
from synthetic import make_faces, write_faces

import facebench
from facebench.datasets.loading import load
from facebench.datasets.people.edges import edge_maps, similarity
from facebench.datasets.people.person_test import PersonTest
from facebench.datasets.people.resemblance import Resemblance
from facebench.datasets.people.spellings import spelling_key
from facebench.datasets.spec import DatasetSpec

IMAGES, TRUTH = make_faces(people=12, shots=4)
PERSON, SHOT = np.divmod(np.arange(48), 4)


def look(images):
    return lambda rows: (images[rows], rows.astype(str))


def test_the_evidence_is_the_area_under_the_pairs_roc():
    groups = PERSON // 3
    first, second = np.triu_indices(48, 1)
    alike = similarity(edge_maps(IMAGES))
    area = roc_auc_score(groups[first] == groups[second], alike[first, second])
    assert Resemblance(look(IMAGES)).within(groups).auc == pytest.approx(area)


def test_random_groupings_seldom_pass():
    resemblance, rng = Resemblance(look(IMAGES)), np.random.default_rng(0)
    found = [resemblance.within(rng.integers(0, 2 + n % 20, 48)) for n in range(100)]
    assert sum(evidence.exceeds(0.55) for evidence in found) <= 2
    assert np.mean([evidence.auc for evidence in found]) == pytest.approx(0.5, abs=0.01)


def test_copies_are_no_evidence_of_a_person():
    evidence = Resemblance(lambda rows: (IMAGES[rows // 4 * 4], rows // 4)).within(PERSON)
    assert evidence.are_copies
    assert not evidence.exceeds(0.55)


def test_a_large_set_is_only_sampled():
    seen = []

    def watched(rows):
        seen.append(len(rows))
        return IMAGES[rows % 48], rows.astype(str)

    assert Resemblance(watched).within(np.arange(48_000) % 48 // 4).exceeds(0.9)
    assert seen == [300]


@pytest.mark.parametrize("layout", ["s{0}/{1}.png", "{1}/s{0}.png"])
def test_a_shot_number_that_stands_for_a_light_is_not_the_person(layout):
    images, _ = make_faces(people=8, shots=12, shape=(32, 32))
    person, shot = np.divmod(np.arange(96), 12)
    y, x = np.mgrid[-1:1:32j, -1:1:32j]
    turn = shot[:, None, None] * np.pi / 6
    lit = (images * np.exp(1.2 * (np.cos(turn) * x + np.sin(turn) * y) - 1)).clip(0, 255)
    table = pd.DataFrame({"path": list(map(layout.format, person, shot))})
    assert (PersonTest(table, look(lit.astype(np.uint8))).person().codes == person).all()


def test_real_faces_tell_people_from_shots_and_from_groups():
    orl = load(DatasetSpec(name="orl"), "subject")
    person = np.arange(400) // 10
    table = pd.DataFrame({"path": [f"g{p // 5}/{i % 10}_{p}.png" for i, p in enumerate(person)]})
    assert (PersonTest(table, look(orl.images)).person().codes == person).all()
    table = pd.DataFrame({"path": [f"g{i // 50}/{i % 10}_{i}.png" for i in range(400)]})
    assert PersonTest(table, look(orl.images)).person() is None


def test_spellings():
    assert spelling_key("7") == spelling_key("007") == spelling_key("7.0") != spelling_key("-7")
    assert spelling_key("Ann_Lee 01") == spelling_key("ann lee-1") != spelling_key("ann lee 10")


def run(command, paths, dataset, label="gender", name="run", **columns):
    table = TRUTH[["gender"]].assign(path=paths, **columns)
    write_faces(Path("p"), IMAGES, table)
    config = f"dataset: {dataset}\nlabel: {label}\nfolds: 3\nmethod: {{name: pca, components: 5}}"
    Path("c.yaml").write_text(config)
    done = command(name, "c.yaml", *["--no-report"] * (name == "run"))
    done.said = " ".join((done.out + done.err).split())
    return done


def people():
    return facebench.load("results/c").images.get("subject", pd.Series()).nunique()


NESTED = [
    f"{g}/n{p}/{s}_{i}.png"
    for i, (g, p, s) in enumerate(zip(TRUTH["gender"], PERSON, SHOT, strict=True))
]
WRONG = '{path: p, pattern: "{gender}/*/{subject}_*"%s}'


@pytest.mark.parametrize("name", ["check", "run"])
def test_a_photographs_number_named_as_the_person_is_refused(command, name):
    done = run(command, NESTED, WRONG % "", name=name)
    assert done.status == 2
    assert "folder2 (n0, n2, n4 and 9 more) does" in done.said


@pytest.mark.parametrize(("remedy", "count"), [("subject: auto", 12), ("trust_names: true", 4)])
def test_both_remedies_work(command, remedy, count):
    assert run(command, NESTED, WRONG % f", {remedy}").status == 0
    assert people() == count


def test_names_that_the_faces_do_not_bear_out_are_never_called_people(command):
    flat = [f"{i}.png" for i in range(48)]
    done = run(command, flat, "{table: p/labels.csv}", subject=SHOT)
    assert "do not bear out" in done.said
    assert "people apart" not in done.said
    assert facebench.load("results/c").run.mean_face is None
    assert "people apart" in run(command, flat, "{table: p/labels.csv}", subject=PERSON).said


@pytest.mark.parametrize(("keys", "count"), [("", 12), (", subject: none", 0)])
def test_people_are_found_where_the_config_names_nobody(command, keys, count):
    paths = [f"{g}/n{p}_{s}.png" for g, p, s in zip(TRUTH["gender"], PERSON, SHOT, strict=True)]
    run(command, paths, f"{{path: p{keys}}}")
    assert people() == count


@pytest.mark.parametrize("label", ["gender", "subject"])
@pytest.mark.parametrize(
    "names",
    [
        lambda p, s: f"p{p}_{1 + (p < 4 and s > 1)}",
        lambda p, s: f"p{p}{'b' * int(p < 4 and s > 1)}",
        lambda p, s: f"{'AB'[s // 2]}F{p}",
        lambda p, s: f"{('Jose', 'José')[s // 2]} {'abcdefghijkl'[p] * 3}",
        lambda p, s: f"{p:0{1 + s}}",
        lambda p, s: f"{'abcdefghijkl'[p] * 4}{'x' * int(p < 2 and s > 1)}",
        lambda p, s: f"p8_{p - 8}" if p in (8, 9) else f"p{p}_{s // 2}",  # two are namesakes
        lambda p, s: f"bob{p // 2}_{p % 2}",  # two people each
    ],
)
def test_one_person_under_two_names_is_one(command, names, label):
    subject = list(map(names, PERSON, SHOT))
    run(command, [f"{i}.png" for i in range(48)], "{table: p/labels.csv}", label, subject=subject)
    assert people() == 12


@pytest.mark.parametrize("shots", [1, 2])
def test_faces_that_recur_under_other_names_are_joined_but_not_called_apart(command, shots):
    flat, names = [f"{i}.png" for i in range(48)], np.arange(48) // shots * 7 % 48
    done = run(command, flat, "{table: p/labels.csv}", subject=names)
    assert "seem to recur" in done.said
    assert "people apart" not in done.said
    assert people() == 12


def test_one_image_of_each_person_raises_no_doubt():
    images, _ = make_faces(people=48, shots=1)
    test = PersonTest(pd.DataFrame({"subject": list(map(str, range(48)))}), look(images))
    assert test.objection(test.column("subject")) is None
