"""Titles, bold cells, the figures of scores, and the table of answers."""

from dataclasses import replace
from statistics import NormalDist

import numpy as np
import pandas as pd
import pytest
from made_up import answers, blank_run, curve, local, simulated, with_series
from matplotlib.figure import Figure

from facebench.analysis.metrics import metrics_table
from facebench.analysis.performance import results_of
from facebench.objectives.class_measures import confidence, roc
from facebench.report.plots.canvas import COLUMN_WIDTH
from facebench.report.plots.error_rates import draw_det, draw_roc
from facebench.report.protocol import protocol
from facebench.report.render.markup import to_csv
from facebench.report.run import answers as export
from facebench.report.run.classification import class_details
from facebench.report.run.summary import detail_tables, main_tables, printed_notes


def report_of(run):
    results = results_of(run, metrics_table(run))
    plots, own = class_details(run, results)
    tables = [*main_tables(run, results), *detail_tables(run, results), *own]
    return {plot.name: plot for plot in plots}, {table.name: table for table in tables}


def bold(table):
    return sorted(table.rows[row][column].split()[0] for row, column in table.best)


def architectures(**titles):
    run = blank_run()
    series = [
        local(run, "apart", "perc", 0.7),
        answers(run, "apart", "holistic", 0.6, "perc"),
        answers(run, "apart", "pca", 0.9),
    ]
    return with_series(run, *(replace(s, title=titles.get(s.method, "")) for s in series))


def test_a_title_names_its_method_in_every_table():
    run = architectures(local="Parts", holistic="Whole", pca="Turk")
    _, tables = report_of(run)
    for table in tables.values():
        assert not any(name in to_csv(table) for name in ("local", "holistic", "pca", "eigenface"))
    assert tables["table1"].flat_header == ["classifier", "Parts", "Whole"]
    assert "Turk (pca: principal" in " ".join(protocol(run))


def test_the_best_is_bold_and_never_a_baseline_or_a_curves_maximum():
    _, tables = report_of(architectures())
    assert [bold(tables[name]) for name in ("table1", "results", "fusion")] == [
        ["90.0"],
        ["90.0"],
        ["80.0"],
    ]
    run = blank_run()
    run = with_series(run, curve(run, "apart", "pca", 0.6), curve(run, "apart", "wpca", 0.8))
    _, tables = report_of(run)
    (counts,) = tables["curves"].breaks  # below them: the 90% count, and the accuracy there
    assert tables["curves"].best == {(row, 2) for row in (*range(counts), counts + 1)}
    assert {row for row, _ in tables["measures"].best} == {1}  # the lower error rate too


def test_bold_follows_a_table_that_is_turned_on_its_side():
    run = blank_run()
    shares = {"a": (0.9, 0.5), "b": (0.4, 0.8), "c": (0.3, 0.7)}
    series = [
        answers(run, "apart", method, share, condition=simulated(name))
        for name, pair in shares.items()
        for method, share in zip("xy", pair, strict=True)
    ]
    run = with_series(run, *series)
    (table,) = main_tables(run, results_of(run, metrics_table(run)))
    assert bold(table) == ["70.0", "80.0", "90.0"]


def test_rates_of_an_identity_task_say_that_they_are_closed_set():
    run = blank_run(tuple(map(str, range(5))), people=5, shots=8, label="subject")
    plots, tables = report_of(with_series(run, answers(run, "by image", "m", 0.8)))
    assert to_csv(tables["measures"]).split("\n")[0].count("closed-set") == 2
    assert "not verification" in " ".join(tables["measures"].footnotes)
    for name in ("roc", "det"):
        assert "not verification" in plots[name].caption
        assert plots[name].draw().axes[0].get_title().startswith("Closed-set")
    assert {plot.draw().get_figwidth() for plot in plots.values()} == {COLUMN_WIDTH}


@pytest.mark.parametrize(("scored", "count"), [(11, 12), (59, 60)], ids=["format 2", "format 1"])
def test_captions_give_the_count_and_the_confusions_are_the_findings(scored, count):
    run = blank_run()
    run = with_series(run, series := curve(run, "apart", "pca", count90=12, scored=scored))
    plots, tables = report_of(run)
    assert "pca, 12 components" in plots["confusion"].caption
    right = sum(int(row[index]) for index, row in enumerate(tables["confusion"].rows, 1))
    assert right == run.objective.hits(series, 11).sum()
    assert f"pca, {count} components" in plots["roc"].caption
    assert ("last count" in plots["roc"].caption) == (count == 60)


def normal_curve(name, distance):
    """Scores of unit variance, whose means lie this far apart."""
    thresholds = np.linspace(-6, 12, 500)
    above = [[1 - NormalDist(mean).cdf(t) for t in thresholds] for mean in (0, distance)]
    return name, *np.array(above)


def test_normal_scores_give_a_straight_det_curve_marked_at_equal_errors():
    draw_det(axes := Figure().add_subplot(), [normal_curve("a", 3)])
    (x, y), mark = axes.lines[0].get_xydata().T, axes.lines[1].get_xydata()
    inside = (np.abs(x + 1.5) < 1) & (np.abs(y + 1.5) < 1)
    np.testing.assert_allclose(x[inside] + y[inside], -3, atol=0.01)
    np.testing.assert_allclose(mark, [[-1.5, -1.5]], atol=0.01)


@pytest.mark.parametrize("log", [False, True])
def test_good_roc_curves_are_drawn_apart(log):
    curves = [normal_curve("a", 4), normal_curve("b", 5)]
    draw_roc(axes := Figure().add_subplot(), curves, log)
    a, b = (np.interp(np.geomspace(1e-3, 5), *line.get_xydata().T) for line in axes.lines[:2])
    assert (b - a).max() > 0.1 * np.ptp(axes.get_ylim())
    assert axes.get_xscale() == ("log" if log else "linear")
    assert log or axes.get_xlim()[1] < 10


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("scores", [(0, 0, 1, 1), (1, 1, 0, 0), (0, 0, 0, 0)])
def test_perfect_perverse_and_constant_scores_are_drawn(scores):
    curves = [("m", *roc(np.array(scores[2:], float), [np.array(scores[:2], float)]))]
    first, second, third = Figure().subplots(3)
    draw_roc(first, curves), draw_roc(second, curves, log=True), draw_det(third, curves)
    for axes in (first, second, third):
        assert np.isfinite(axes.lines[0].get_xydata()).all()
        assert np.diff(axes.get_xlim()) > 0 < np.diff(axes.get_ylim())


def test_confidence_is_the_answers_lead_over_the_next_class():
    scores = np.array([[1, 4, 2], [3, 3, -np.inf], [-np.inf] * 3, [1, 2, 0]])
    assert confidence(scores, np.array([1, 0, 0, 0])).tolist() == [2, 0, 0, -1]


def test_the_answers_add_up_to_the_accuracy_and_a_sweep_is_cut_short(tmp_path, monkeypatch):
    run = blank_run(("=1+1", "b"))
    series = [
        answers(run, folds, "m", share) for folds, share in (("by image", 0.9), ("apart", 0.6))
    ]
    run = with_series(run, *series)
    export.write_answers(run, tmp_path)
    table = pd.read_csv(tmp_path / "answers.csv")
    assert table.groupby("folds")["correct"].mean().to_dict() == {"apart": 0.6, "by image": 0.9}
    assert table["correct"].eq(table["truth"] == table["predicted"]).all()
    labels = run.images.set_index("path")["kind"].replace("=1+1", "'=1+1")
    assert table["path"].map(labels).eq(table["truth"]).all()
    assert table["confidence"].gt(0).all()

    monkeypatch.setattr(export, "MOST_ROWS", 200)
    assert "1 of the 2" in export.write_answers(run, tmp_path)
    assert pd.read_csv(tmp_path / "answers.csv")["folds"].tolist() == ["apart"] * 160


def test_images_without_a_face_are_counted_once_in_the_notes():
    run = blank_run(no_face=("a.png", "b.png"))
    run = with_series(run, answers(run, "apart", "m", 0.8))
    assert sum("2 images" in note for note in printed_notes(run, metrics_table(run))) == 1
