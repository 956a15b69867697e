import gc
from dataclasses import replace

import pytest
from sklearn import metrics
from synthetic import make_faces

import facebench
from facebench import InputError
from facebench.garbage import rare_collections

CONFIG = {"label": "gender", "method": ["pca", "wpca"], "components": [1, 4], "folds": 4}


@pytest.fixture
def result():
    return facebench.run(CONFIG, *make_faces(noise=80))


def test_arrays_and_files_give_the_same_table(study, tmp_path):
    from_files = facebench.run(study(**CONFIG), out=tmp_path / "out", report=False)
    assert from_files.accuracy.equals(facebench.run(CONFIG, *make_faces()).accuracy)
    assert from_files.accuracy.equals(facebench.load(tmp_path / "out/study").accuracy)


def test_notes_are_all_that_the_command_says_under_its_tables(command, tmp_path, monkeypatch):
    monkeypatch.setattr("facebench.report.run.page.draw_report", lambda *_: None)
    folds = [{"k": 4}, {"k": 4, "group": "none"}]
    run = facebench.run(CONFIG | {"folds": folds}, *make_faces()).run
    result = facebench.Result(replace(run, no_face=("a.png", "b.png"), notes=("Mind this.",)))
    *tables, last = command("report", result.save(tmp_path / "run")).out.split("\n\n")
    said = [line for table in tables for line in table.rpartition("\u2500")[2].splitlines()[1:]]
    assert result.notes == (last.splitlines()[0].removeprefix("Note: "), *dict.fromkeys(said))
    for words in ("no face was found: 2 images", "had their person in training"):
        assert words in repr(result)


def test_predictions_add_up_to_the_accuracy_of_any_group(result):
    predictions = result.predictions(method="wpca", components=1)
    by_shot = result.accuracy_by("shot").query("method == 'wpca' and components == 1")
    assert predictions.groupby("shot")["correct"].sum().tolist() == by_shot["correct"].tolist()
    assert 0 < predictions["correct"].mean() < 1


def test_measures_agree_with_scikit_learn_on_the_predictions(result):
    predictions = result.predictions(method="pca", components=4)
    expected = metrics.confusion_matrix(predictions["gender"], predictions["predicted"])
    assert (result.measures(method="pca").confusion == expected).all()


def test_compare_takes_results_and_folders(result, tmp_path):
    table = facebench.compare(result, baseline="pca", counts=[1])
    stored = facebench.compare(
        result.save(tmp_path / "run", report=False), baseline="pca", counts=[1]
    )
    assert table.equals(stored)
    pca, wpca = result.accuracy.query("components == 1")["accuracy"]
    row = table.query("components == 1 and method == 'wpca'")
    assert row["difference"].item() == pytest.approx(wpca - pca)


@pytest.mark.parametrize(
    ("where", "expected"),
    [
        ({}, "Choose one by method, components"),
        ({"method": "wpc"}, "wpca"),
        ({"metod": 1}, "method"),
    ],
)
def test_an_unclear_choice_of_result_is_explained(result, where, expected):
    with pytest.raises(InputError, match=expected):
        result.predictions(**where)


def test_overlapping_runs_leave_the_collector_as_it_was(request):
    before = gc.get_threshold()
    request.addfinalizer(lambda: gc.set_threshold(*before))
    gc.set_threshold(700)
    first, second = rare_collections(), rare_collections()
    first.__enter__()
    second.__enter__()
    assert gc.get_threshold()[0] > 700
    first.__exit__(None, None, None)
    second.__exit__(None, None, None)
    assert gc.get_threshold()[0] == 700
