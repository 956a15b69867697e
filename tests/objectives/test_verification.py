"""task: verification, from a config to its files."""

from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from scipy.spatial.distance import cdist
from sklearn.decomposition import PCA
from sklearn.metrics import roc_auc_score
from sklearn.preprocessing import FunctionTransformer
from synthetic import make_faces

import facebench
from facebench.errors import InputError
from facebench.objectives.pair_distances import Distance, Pairs
from facebench.objectives.pair_lists import read_pairs
from facebench.objectives.pair_rates import Rates
from facebench.objectives.pair_thresholds import Setters, Thresholds, parts_of

IMAGES, TABLE = make_faces(people=12, shots=4, shape=(16, 16), noise=45)
X, WHO = IMAGES.reshape(48, -1) / 255, TABLE["subject"].to_numpy()
BASE = {"label": "subject", "task": "verification", "method": "pixels", "folds": {"k": 3}}


def run(images=IMAGES, table=TABLE, **keys):
    return facebench.run(BASE | keys, images, table, jobs=1)


def value(result, measure, **where):
    rows = result.metrics
    for column, wanted in {"measure": measure, **where}.items():
        rows = rows[rows[column] == wanted]
    return rows["value"].item()


def area(features, who):
    a, b = np.triu_indices(len(who), 1)
    return roc_auc_score(who[a] == who[b], -cdist(features, features)[a, b])


@pytest.fixture
def lfw(tmp_path):
    """LFW's tree and pairs.txt in 3 folds, and someone with one photograph who is in no pair."""
    for image, name, shot in [*zip(IMAGES, WHO, TABLE["shot"], strict=True), (~IMAGES[0], "Al", 1)]:
        (tmp_path / "lfw" / name).mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).save(tmp_path / "lfw" / name / f"{name}_{shot:0>4}.jpg", quality=95)
    lines = ["3\t12"]
    for names in np.unique(WHO).reshape(3, 4):
        lines += [f"{name}\t1\t{shot}" for name in names for shot in (2, 3, 4)]
        lines += [f"{a}\t{shot}\t{b}\t3" for a, b in combinations(names, 2) for shot in (1, 2)]
    (tmp_path / "pairs.txt").write_text("\r\n".join(lines))
    return tmp_path / "lfw"


def test_a_curve_equals_scikit_learns_mean_over_unequal_folds():
    result = run(method="pca", folds={"k": 5})
    (splits,) = result.run.splits.values()
    counts = sorted([1, 2, 3, 5, 10, 20, 35, result.run.series[0].count90])
    assert result.metrics["components"].unique().tolist() == counts
    areas = [
        area(PCA(5, svd_solver="full").fit(X[train]).transform(X[test]), WHO[test])
        for train, test in zip(splits.train, splits.test, strict=True)
    ]
    assert value(result, "auc", components=5) == pytest.approx(np.mean(areas))
    assert "tar@0.01" not in set(result.metrics["measure"])
    assert any("tar@0.01 and tar@0.001 would need 1,000" in note for note in result.notes)


@pytest.mark.parametrize("method", ["pca", {"name": "pca", "whiten": True}, [["gabor", "pca"]]])
def test_round_counts_lead_with_the_same_count_as_a_whole_curve(method):
    keys = {"method": method, "conditions": ["blur"]}
    thin, whole = run(**keys), run(**keys, components="all")
    for series, full in zip(thin.run.series, whole.run.series, strict=True):
        assert series.variants[series.headline].value == full.count90 < max(series.counts)
        assert len(series.counts) < 10 < len(full.counts)
    shared = whole.metrics[whole.metrics["components"].isin(thin.metrics["components"])]
    assert thin.metrics["value"].tolist() == pytest.approx(shared["value"].tolist())
    scores = (each.scores(condition="clean")["score"].to_numpy() for each in (thin, whole))
    np.testing.assert_allclose(*scores, rtol=1e-4)


def test_by_default_half_of_the_people_are_tested_at_once():
    result = facebench.run({"label": "subject", "task": "verification"}, IMAGES, TABLE, jobs=1)
    (splits,) = result.run.splits.values()
    assert [len(set(WHO[test])) for test in splits.test] == [6, 6]


def test_features_whose_distances_would_overflow_are_refused():
    with pytest.raises(InputError, match="Scale them down"):
        run(method=FunctionTransformer(lambda X: X * 1e30))


def test_a_method_that_suits_another_classifier_verifies_by_distance():
    assert set(run(method="hog").metrics["classifier"]) == {"nearest"}


class Spy:
    seen = []  # noqa: RUF012

    def fit(self, X, y):
        self.trained = set(WHO[cdist(X, globals()["X"], "correlation").argmin(axis=1)])
        return self

    def transform(self, X):
        Spy.seen.append((self.trained, set(WHO[cdist(X, globals()["X"], "cosine").argmin(axis=1)])))
        return X


def test_no_tested_person_reaches_a_fit_even_when_choosing():
    Spy.seen.clear()
    result = run(method=[Spy(), "pixels"], select={"k": 2})
    tests = [(trained, shown) for trained, shown in Spy.seen if shown != trained]
    assert len(tests) >= 6
    assert all(trained.isdisjoint(shown) for trained, shown in tests)
    assert 0 <= value(result, "eer") < 0.4


def test_a_lists_threshold_comes_from_the_other_folds(tmp_path):
    a, b = np.array(
        [pair for pair in combinations(range(48), 2) if len({*np.r_[pair] // 16}) < 2]
    ).T
    paths, fold, same = TABLE["path"].to_numpy(), a // 16, WHO[a] == WHO[b]
    table = pd.DataFrame({"Path A": paths[a], "path_b": paths[b], "fold": fold})
    table.to_csv(tmp_path / "pairs.csv", sep=";", index=False, encoding="utf-16")
    result, distances = run(folds={"pairs": str(tmp_path / "pairs.csv")}), cdist(X, X)[a, b]
    accuracies = []
    for tested in fold == np.arange(3)[:, None]:
        ordered = np.sort(distances[~tested])
        cuts = (ordered[1:] + ordered[:-1]) / 2
        best = cuts[((distances[~tested] <= cuts[:, None]) == same[~tested]).sum(axis=1).argmax()]
        accuracies.append(np.mean((distances[tested] <= best) == same[tested]))
    assert value(result, "pair_accuracy") == pytest.approx(np.mean(accuracies))
    again = facebench.load(result.save(tmp_path / "run", report=False))
    pd.testing.assert_frame_equal(again.metrics, result.metrics)
    assert len(again.scores()) == len(table)


def test_a_method_that_learns_takes_each_threshold_from_other_tested_people(monkeypatch):
    monkeypatch.setattr("facebench.objectives.pair_thresholds.FEW_PEOPLE", 0)
    result = run(method=FunctionTransformer(), folds={"k": 2})
    objective, (splits,) = result.run.objective, result.run.splits.values()
    accuracies = []
    for split, test in enumerate(splits.test):
        parts = objective.readout(splits, split).thresholds.parts
        assert (pd.Series(parts).groupby(WHO[test]).nunique() == 1).all()
        a, b = np.triu_indices(test.sum(), 1)
        distances, same = cdist(X[test], X[test])[a, b], WHO[test][a] == WHO[test][b]
        right, best = np.empty(len(a)), {}
        for own in combinations(range(parts.max() + 1), 2):
            others = ~np.isin(parts[a], own) & ~np.isin(parts[b], own)
            ordered = np.sort(distances[others])
            cuts = (ordered[1:] + ordered[:-1]) / 2
            hits = (distances[others] <= cuts[:, None]) == same[others]
            merit = hits[:, same[others]].mean(axis=1) + hits[:, ~same[others]].mean(axis=1)
            best[frozenset(own)] = cuts[merit.round(9).argmax()]
        for pair, (one, other) in enumerate(np.c_[parts[a], parts[b]]):
            if same[pair]:
                right[pair] = np.mean([distances[pair] <= best[k] for k in best if one in k])
            else:
                other = (one + 1) % (parts.max() + 1) if one == other else other
                right[pair] = distances[pair] > best[frozenset((one, other))]
        accuracies.append((right[same].mean() + right[~same].mean()) / 2)
    assert value(result, "pair_accuracy") == pytest.approx(np.mean(accuracies))


def test_a_few_tested_people_overrule_the_training_ones_only_where_those_mislead():
    images, table = make_faces(people=40, shots=5, shape=(16, 16), noise=45)
    result = run(images, table, method=["pixels", FunctionTransformer()], folds={"k": 10})
    known, unknown = result.metrics.query("measure == 'pair_accuracy'")["value"]
    assert unknown == pytest.approx(known, abs=0.02)


def test_pair_accuracy_suffers_from_no_overfitting_and_gains_from_no_peeking():
    images, table = make_faces(people=40, shots=5, shape=(16, 16), noise=45)
    result = run(images, table, method="fisherfaces", folds={"k": 2})
    assert value(result, "pair_accuracy") == pytest.approx(1 - value(result, "eer"), abs=0.04)
    noise = np.random.default_rng(0).integers(256, size=images.shape, dtype=np.uint8)
    result = run(noise, table, method="fisherfaces", folds={"k": 4, "repeats": 4})
    assert value(result, "pair_accuracy") == pytest.approx(0.5, abs=0.015)


@pytest.mark.parametrize("tested", [3, 8, 28])
def test_a_pairs_threshold_does_not_tell_whether_it_matches(tested):
    # The training people's own threshold refuses nearly every pair of this noise.
    rng, people = np.random.default_rng(0), np.arange(tested * 8) // 8
    pairs = Pairs(people, np.arange(len(people)))
    setters, accuracies = Setters.drawn(pairs, tested, 0), []
    thresholds = Thresholds(setters, setters, parts_of(pairs, 0))
    for _ in range(30):
        noise = rng.normal(size=(len(people), 20))
        distance = Distance(has_learnt=True).fit(noise / 10, None)
        references = distance.prepared(noise)
        rates = Rates(pairs.scored(distance, references, None))
        found = thresholds.of(distance, references)
        accuracies.append(rates.accuracy(found, thresholds.parts, 0.5).mean())
    assert np.mean(accuracies) == pytest.approx(0.5, abs=0.01)


def test_groups_have_their_own_pairs_and_share_a_threshold():
    table = TABLE.assign(site=np.where(WHO[0] == WHO, "alone", "rest"))
    result = run(table=table, folds="none", report_by=["gender", "site"])
    pairs = result.scores()
    genuine, impostors = (pairs["score"][pairs["same"] == same] for same in (True, False))
    threshold = min(
        sorted(genuine, reverse=True),
        key=lambda cut: abs((impostors >= cut).mean() - (genuine < cut).mean()),
    )
    gender = TABLE.set_index("path")["gender"]
    for group in ("female", "male"):
        own = pairs[(pairs["path_a"].map(gender) == group) & (pairs["path_b"].map(gender) == group)]
        accepted = (own["score"] >= threshold).groupby(own["same"]).mean()
        assert value(result, "fmr", condition=group) == pytest.approx(accepted[False])
        assert value(result, "fnmr", condition=group) == pytest.approx(1 - accepted[True])
        rows = (TABLE["gender"] == group).to_numpy()
        assert value(result, "auc", condition=group) == pytest.approx(area(X[rows], WHO[rows]))
    assert "alone" not in set(result.metrics["condition"])
    assert any("1 group(s) of site with too few pairs" in note for note in result.notes)
    with pytest.raises(InputError, match="Name the column in report_by"):
        facebench.compare(result, by="expression")


def test_a_condition_changes_one_side_whatever_the_order_of_the_files():
    keys = {"folds": "none", "conditions": {"blurred": ["blur"]}}
    ours, backwards = run(**keys), run(IMAGES[::-1], TABLE[::-1], **keys)
    assert len(ours.scores(condition="blurred (simulated)")) == 48 * 47
    np.testing.assert_allclose(ours.metrics["value"], backwards.metrics["value"])
    assert ours.metrics.query("measure == 'auc'")["value"].nunique() == 2


def test_many_pairs_are_kept_only_on_request(tmp_path, monkeypatch):
    monkeypatch.setattr("facebench.objectives.verification.FEW_PAIRS", 10)
    result = run(folds="none")
    assert not (result.save(tmp_path / "plain", report=False) / "scores").exists()
    with pytest.raises(InputError, match="Add scores: true"):
        result.scores()
    folder = run(folds="none", scores=True).save(tmp_path / "all", False) / "scores/1-pixels"
    marks, scores = np.loadtxt(folder / "fold1.txt").T
    assert roc_auc_score(marks == 1, scores) == pytest.approx(value(result, "auc"))
    assert np.loadtxt(folder / "fold1_impostor.txt")[:, 1].tolist() == scores[marks == -1].tolist()


def test_init_proposes_lfws_pairs_and_the_commands_take_the_run(command, lfw):
    assert "verification of the 72 pairs" in command("init", lfw).out
    assert "of the 72 pairs" in command("init", "pairs.txt", "--out", "named.yaml").out
    assert command("run", "lfw.yaml").status == 0
    result = facebench.load("results/lfw")
    (splits,) = result.run.splits.values()
    assert splits.train.sum(axis=1).tolist() == [33] * 3
    assert {"roc.png", "det.png", "scores.png"} <= {p.name for p in Path().rglob("figures/*")}
    assert command("compare", "results/lfw").status == 0
    errors = result.metrics.query("measure == 'eer'")
    for rise, status in ((-0.2, 0), (0.2, 1)):
        errors.assign(value=errors["value"] - rise).to_csv("was.csv", index=False)
        assert command("compare", "results/lfw", "--against", "was.csv").status == status


def test_init_learns_who_is_who_from_the_matches_alone(command, tmp_path):
    Path("flat").mkdir()
    names = [f"{number}.png" for number in np.random.default_rng(0).permutation(48)]
    for image, name in zip(IMAGES, names, strict=True):
        Image.fromarray(image).save(f"flat/{name}")
    rows = [f"{names[i]},{names[i + 1]},{WHO[i] == WHO[i + 1]}" for i in range(47)]
    Path("flat/trials.csv").write_text("\n".join(["img1,img2,same", *rows]))
    assert command("init", "flat").status == 0
    assert command("run", "flat.yaml", "--no-report").status == 0
    assert facebench.load("results/flat").images["subject"].nunique() == 12


def test_lfws_lines_name_its_files(lfw):
    rows = read_pairs(lfw.parent / "pairs.txt")
    assert rows.loc[2].tolist() == ["p000/p000_0001.jpg", "p000/p000_0002.jpg", "1", True]
    assert rows.loc[73].tolist() == ["p010/p010_0002.jpg", "p011/p011_0003.jpg", "3", False]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("path_a,path_b\np000/1.png,p000/9.png", r"lacks: p000/9.png \(line 2\)"),
        ("path_a,path_b\n1.png,p000/2.png", "could be any of"),
        ("path_a,path_b,same\np000/1.png,p001/1.png,1", "Line 2 says that its images match"),
        ("path_a,path_b,same\np000/1.png,p001/1.png,maybe", "same is 'maybe'"),
        ("path_a,path_b,fold\np000/1,p000/2,1\np000/3,p001/1,2", "both sides of a split: p000"),
        ("path_a,path_b\np000/1.png,p000/2.png", "no pair of two different people"),
        ("path_a,path_b\np000/1.png,", "path_b is empty on line 2"),
        ("10 300\np000 1 2", "promises 6,000"),
        ("path,label\np000/1.png,a", "lists no pairs"),
    ],
)
def test_a_bad_list_is_refused(tmp_path, text, message):
    (tmp_path / "pairs.txt").write_text(text)
    with pytest.raises(InputError, match=message):
        run(folds={"pairs": str(tmp_path / "pairs.txt")})


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"far": 1e-4}, "would need 10,000 impostor pairs in each fold, and one has only 96"),
        ({"folds": {"column": "shot"}}, "some on both sides: p000"),
        ({"folds": {"k": 3, "group": "none"}}, "never has a person on both sides"),
        ({"folds": {"k": 7}}, "Use k: 6"),
        ({"folds": "none", "method": "pca"}, "pca learns from images"),
        ({"folds": "none", "classifier": {"name": "nearest", "distance": "mahalanobis"}}, "learns"),
        ({"folds": "none", "select": True}, "none is left to choose by"),
        ({"report_by": "shot"}, "no value of shot has both"),
        ({"classifier": "svm"}, "no use for svm"),
        ({"method": "local"}, "needs features to compare"),
        ({"label": "gender"}, "Write label: subject"),
    ],
)
def test_what_cannot_verify_is_refused(keys, message):
    with pytest.raises(InputError, match=message):
        run(**keys)
