import io
import json
import re
import shutil
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from made_up import invent_run

from facebench.analysis.accuracy import ACCURACY_COLUMNS, accuracy_table
from facebench.analysis.metrics import metrics_table
from facebench.cli import main
from facebench.cli.show import show_run
from facebench.results.csv_files import write_csv
from facebench.results.format import write_run
from facebench.results.model import Basis

AWKWARD = ["<b>", "50%_a&b", "[red]", "$x$", "=1+1"]


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    """Runs `facebench compare` in an empty folder, and gives (status, output, errors)."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("gc.freeze", lambda: None)

    def call(*arguments):
        monkeypatch.setattr(sys, "argv", ["facebench", "compare", *arguments])
        with pytest.raises(SystemExit) as stopped:
            main()
        return stopped.value.code, *capsys.readouterr()

    return call


def store(run, folder):
    Path(folder).mkdir(parents=True)
    write_run(run, Path(folder))
    write_csv(accuracy_table(run)[ACCURACY_COLUMNS], Path(folder, "accuracy.csv"))


def test_with_no_arguments_it_briefly_ranks_every_run(command):
    store(invent_run({"pca": [0.6] * 50, "wpca": [0.95] * 50}), "results/curves")
    store(invent_run({f"m{i}": 0.9 - i / 50 for i in range(30)}, people=50), "results/many")
    store(invent_run({"alone": 0.9}, people=30), "results/single")
    store(invent_run({"draft": 0.9}), "results/.single.0123.new")
    Path("results/notes").mkdir()
    for _ in range(2):  # the second time, its own folder is there too
        status, output, _ = command("--no-report")
        assert status == 0
    assert len(output.splitlines()) < 70
    assert "Not shown: 22 lower results" in output
    assert "different images" in output
    results = pd.read_csv("results/comparison/comparison.csv").query("scope == 'result'")
    assert results["run"].value_counts().to_dict() == {"many": 30, "curves": 2, "single": 1}
    line = next(line for line in output.splitlines() if line.startswith("pca, 50 components"))
    assert f"{100 * results.set_index('result').loc['pca', 'accuracy']:.1f} (" in line
    assert re.search(r"worse +wpca . pca +\+", line)


def test_many_tables_each_get_a_few_lines(command):
    curves = {"pca": [0.5] + [0.9] * 49, "wpca": [1.0] + [0.9] * 49}
    store(invent_run(curves, report_by="shot", people=100), "results/curves")
    output = command("--no-report", "--baseline", "pca")[1]
    assert len(output.splitlines()) < 4 * 15 + 20
    assert " ".join(output.split()).count("wpca minus pca, at 1 component: +") == 4


def test_formats_hold_the_same_figures_and_keep_text_as_text(command):
    store(invent_run(dict.fromkeys(AWKWARD, 0.8)), "results/a")
    printed = {
        form: command("a", "--no-report", "--format", form)[1]
        for form in ("table", "csv", "markdown", "latex", "json")
    }
    records = json.loads(printed["json"], parse_constant=pytest.fail)
    assert records["comparisons"] == 10
    assert {row["result"] for row in records["results"]} == set(AWKWARD)
    table = pd.read_csv(io.StringIO(printed["csv"]))
    assert table["accuracy"].tolist() == [row["accuracy"] for row in records["results"]]
    assert "'=1+1" in set(table["result"]) & set(table["method"])
    assert all(name in printed["table"] for name in AWKWARD)
    assert r"\<b\>" in printed["markdown"]
    assert r"50\%" in printed["latex"]
    for form in ("table", "markdown", "latex"):
        assert all(f"{100 * accuracy:.1f} (" in printed[form] for accuracy in table["accuracy"])


def test_the_page_has_the_curves_the_differences_and_the_bases(command):
    basis = Basis("pca", "", np.ones(16), np.eye(16).reshape(16, 4, 4))
    gender = invent_run({"<b>": [0.6, 0.5], r"$\x$": [0.9, 0.9]}, bases=(basis,))
    plain = invent_run({"plain": 0.5}).series
    store(gender, "results/gender")
    store(replace(gender, label="shot", classes=tuple("1234"), series=(
        replace(plain[0], scores=np.zeros((160, 4), np.float32)),
    )), "results/shot")  # fmt: skip
    assert command("--out", "elsewhere", "--baseline", "<b>")[0] == 0
    figures = {path.name for path in Path("elsewhere/figures").iterdir()}
    stems = ("curves-1", "differences-1", "inner-products")
    assert figures == {f"{stem}.{kind}" for stem in stems for kind in ("png", "pdf")}
    page = Path("elsewhere/report.html").read_text("utf-8")
    assert page.count("<img") == 3
    assert r"$\x$ minus &lt;b&gt; is +" in page
    assert "<b>" not in page
    assert "&lt;b&gt;" in page
    assert "facebench compare --out elsewhere" in page


def test_runs_of_one_name_are_told_apart_and_a_folder_can_be_the_baseline(command):
    store(invent_run({"pca": 0.5}), "old/run")
    store(invent_run({"pca": 1.0}), "new/run")
    arguments = "new", "new/run", "--baseline", "old/run", "--no-report", "--format", "json"
    rows = json.loads(command(*arguments)[1])["results"]
    assert [(Path(row["run"]), row["verdict"]) for row in rows] == [
        (Path("new/run"), "better"),
        (Path("old/run"), "baseline"),
    ]


def test_counts_and_columns_can_be_chosen(command):
    store(invent_run({"a": [0.6] * 9, "b": [0.9] * 9}, report_by="shot"), "results/a")
    for by, conditions in (("none", {""}), ("gender", {"female", "male"})):
        output = command("--at", "4, 7", "--by", by, "--no-report", "--format", "json")[1]
        rows = [row for row in json.loads(output)["results"] if row["scope"] == "count"]
        assert {row["components"] for row in rows} == {4, 7}
        assert {row["condition"] for row in rows} == conditions


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("absent", "absent is not a folder"),
        ("a --at ten", "as in --at 1,10,40"),
        ("a --out mine", "left alone"),
        ("a --out results/a", "left alone"),
        ("a --tolerance 1", "needs --against"),
        ("--against old", "checks one run"),
        ("a --against absent.csv", "does not exist"),
        ("a --against results/a", "the run itself"),
        ("a --against mine/notes.csv", "no column 'accuracy'"),
        ("a --against old --tolerance nan", "from 0 to 100"),
        ("a --against old --by shot", "--by has no meaning"),
    ],
)
def test_mistakes_exit_2_and_write_nothing(command, tmp_path, arguments, message):
    store(invent_run({"pca": 0.8}), "results/a")
    shutil.copytree("results/a", "old")
    Path("mine").mkdir()
    Path("mine/notes.csv").write_text("a,b\n1,2\n")
    before = sorted(tmp_path.rglob("*"))
    status, _, errors = command(*arguments.split())
    assert status == 2
    assert message in errors
    assert sorted(tmp_path.rglob("*")) == before


def test_no_runs_or_a_damaged_one_is_reported(command):
    assert "There are no runs" in command()[2]
    store(invent_run({"pca": 0.8}), "results/a")
    Path("results/a/run.json").write_text("{")
    assert "damaged" in command()[2]


@pytest.mark.parametrize("stored", ["old", "old/accuracy.csv"])
def test_the_gate_fails_on_a_drop_or_a_missing_result(command, stored):
    old = invent_run({"=pca": [1.0, 1.0], "wpca": 0.8})
    dropped = old.series[0].predicted.copy()
    dropped[1, :4] ^= 1  # 4 of 160 trials: 2.5 points
    store(old, "old")
    store(old, "same")
    store(replace(old, series=(replace(old.series[0], predicted=dropped), old.series[1])), "worse")
    store(replace(old, series=old.series[:1]), "partial")
    store(invent_run({"=pca": [1.0, 1.0], "wpca": 1.0}, people=20), "fewer")

    assert command("same", "--against", stored)[0] == 0
    assert command("worse", "--against", stored, "--tolerance", "2.5")[0] == 0
    status, output, _ = command("worse", "--against", stored, "--tolerance", "2.4")
    assert status == 1
    assert "-2.50" in output
    for run, problem in (("partial", "missing"), ("fewer", "tested on other images")):
        status, output, _ = command(run, "--against", stored, "--format", "json")
        assert (status, json.loads(output)["passed"]) == (1, False)
        assert json.loads(output)["results"][-1]["status"] == problem
    assert not Path("results").exists()


@pytest.mark.parametrize(
    ("text", "status"),
    [
        ("method,components,accuracy\npca,2,1\n", 0),
        ("method,components,accuracy\npca,1,0.5\n", 1),
        ("\ufeffMethod;Components;Accuracy\r\npca;2.0;0,99\r\nwpca;;99%\r\n", 0),
        ("method,accuracy\npca,0.5\n", 2),
        ("method,accuracy\nwpca,97.5\n", 2),
        ("method,accuracy\n", 2),
    ],
)
def test_the_gate_takes_a_few_rows_as_people_save_them(command, text, status):
    store(invent_run({"pca": [0.0, 1.0], "wpca": 1.0}), "run")
    Path("expected.csv").write_bytes(text.encode())
    assert command("run", "--against", "expected.csv")[0] == status


def test_many_tasks_with_no_arguments_get_their_differences_named(command):
    store(invent_run({"a": 1.0, "b": 0.5, "c": 0.99}, report_by="shot"), "results/shots")
    store(invent_run({"alone": 0.9}, people=30), "results/single")
    output = command("--no-report")[1]
    assert len(output.splitlines()) < 45
    assert output.count("b minus a") == 4
    assert "c minus a" not in output
    assert "they differ in images" in output
    assert "verdict" in command("shots", "single", "--no-report")[1]


def test_every_command_prints_the_planned_contrast_alike(command, capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "160")
    run = invent_run({"pca": [0.7] * 12, "wpca": [0.8] * 12})
    store(run, "results/mine")
    show_run(run, metrics_table(run))
    lead = capsys.readouterr().out.splitlines()[1]
    effect, ends = re.search(r"minus pca is (\S+) points \(95% interval (.*?)\)", lead).groups()
    assert f"{effect} ({ends})" in command("--at", "1:10", "--no-report")[1]
    store(invent_run({"svm": 0.9, "lda": 0.8}), "results/same trials")
    store(invent_run({"a": 0.9, "b": 0.8}, people=30, report_by="shot"), "results/unrelated")
    assert f"{effect} ({ends})" in command("--no-report")[1]


def test_the_gate_counts_one_point_in_the_singular(command):
    for folder in ("old", "new"):
        store(invent_run({"pca": 0.8}), folder)
    assert "within 1 point." in command("new", "--against", "old", "--tolerance", "1")[1]


def test_two_comparisons_can_go_in_one_paper(command):
    store(invent_run({"a": 0.8, "b": 0.6}), "results/a")
    for name in ("first", "second"):
        printed = command("a", "--no-report", "--format", "latex", "--out", name)[1]
        written = Path(name, "tables/ranking-1.tex").read_text("utf-8")
        assert all(f"\\label{{tab:{name}:ranking-1}}" in text for text in (printed, written))
