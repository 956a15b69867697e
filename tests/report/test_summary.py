import subprocess
import sys
from itertools import chain

import pytest
from made_up import answers, blank_run, curve, local, simulated, with_series

from facebench.analysis.accuracy import accuracy_table
from facebench.analysis.performance import results_of
from facebench.datasets.faces import About
from facebench.report.results import representative
from facebench.report.run.summary import detail_tables, main_tables
from facebench.report.wording import percent
from facebench.results.format import write_run
from facebench.series import Condition

SPLIT = "session 1 trains"
PEOPLE = [f"s{number}" for number in range(40)]


def tables_of(run):
    accuracy = accuracy_table(run)
    tables = [
        *main_tables(run, results_of(run, accuracy)),
        *detail_tables(run, results_of(run, accuracy)),
    ]
    assert all(len(row) == len(table.columns) for table in tables for row in table.rows)
    assert len({table.name for table in tables}) == len(tables)
    return {table.name: table for table in tables}


def cells(table):
    """{row label: {column heading: cell}}"""
    return {
        " ".join(row[: table.labels]): dict(zip(table.flat_header, row, strict=True))
        for row in table.rows
    }


def architectures(**fields):
    run = blank_run(PEOPLE, **fields)
    series = [answers(run, SPLIT, "holistic", 0.5, "perc"), local(run, SPLIT, "perc", 0.7)]
    return with_series(run, *series, answers(run, SPLIT, "pca", 0.25))


def test_a_curve_gives_a_few_counts_the_90_count_and_an_optimistic_maximum():
    run = blank_run()
    run = with_series(run, curve(run, "apart", "pca", top=0.9, counts=range(1, 301), count90=8))
    (table,) = tables_of(run).values()
    shown = {label: row["pca"] for label, row in cells(table).items()}
    assert len(shown) == 12
    assert shown["90% variance: count"] == "8"
    assert shown["90% variance: accuracy"].startswith("85.0 (")
    assert shown["maximum (optimistic)"].startswith("90.0 at")
    assert shown["majority class"] == "50.0"
    first = accuracy_table(run).iloc[0]
    assert shown["1"] == f"50.0 ({100 * first.ci_low:.1f}\N{EN DASH}{100 * first.ci_high:.1f})"


def test_only_the_design_that_leaks_says_so():
    run = blank_run()
    run = with_series(run, curve(run, "apart", "pca"), curve(run, "by image", "pca"))
    notes = {name: " ".join(table.footnotes) for name, table in tables_of(run).items()}
    assert "in training" not in notes["curves-apart"]
    share = f"{100 * run.people_in_training('by image'):.1f}%"
    assert f"{share} of these test images had their person in training" in notes["curves-by-image"]


def test_a_short_sweep_beside_a_plain_result_is_taken_at_its_last_count():
    run = blank_run()
    sweep = curve(run, "apart", "pca", counts=(2, 4), count90=None)
    tables = tables_of(with_series(run, sweep, answers(run, "apart", "hog", 1.0)))
    assert list(cells(tables["curves"])) == ["2", "4", "maximum (optimistic)", "majority class"]
    assert cells(tables["results"])["pca, 4 components"]["accuracy"].startswith("80.0")


def test_dozens_of_curves_get_a_row_each():
    run = blank_run()
    sweep = [curve(run, "apart", "pca", factors=(("k", k),), count90=k + 1) for k in range(30)]
    shown = cells(tables_of(with_series(run, *sweep))["curves"])
    assert [row["90% variance: count"] for row in shown.values()] == [*map(str, range(1, 31))]


def test_table_one_shows_the_leading_rule_not_the_best():
    tables = tables_of(architectures())
    shown = cells(tables["table1"])
    assert list(shown) == ["perc", "eigenface", "majority class"]
    assert (shown["perc"]["local"], shown["perc"]["global"]) == ("70.0", "50.0")
    assert shown["eigenface"]["global"] == "25.0"
    assert cells(tables["fusion"])["all test images sum"]["local: perc"] == "80.0"
    assert tables["tuning"].rows == [["local + perc", "epochs", "5 (4), 9 (2)"]]


def test_published_figures_appear_for_banca_alone():
    banca = tables_of(architectures(about=About("banca"), report_by="condition"))["table1"]
    assert cells(banca)["perc"]["degraded: local: published"] == "67.50"
    assert cells(banca)["eigenface"]["adverse: global: published"] == "32.31"
    assert "not computed here" in " ".join(banca.footnotes)
    other = tables_of(architectures(report_by="condition"))["table1"]
    assert other.flat_header[1:3] == ["controlled: local", "controlled: global"]
    assert "published" not in repr(other).lower()


def test_a_sweep_of_conditions_runs_down_the_side_and_has_a_middle_step():
    run = blank_run(PEOPLE)
    steps = [simulated(f"blur {s}", "blur", s) for s in (7, 1, 2, 3, 4, 5, 6)]
    steps.insert(0, Condition("clean"))
    series = [local(run, SPLIT, "perc", 0.7, condition=step) for step in steps]
    series += [answers(run, SPLIT, "holistic", 0.5, "perc", step) for step in steps]
    run = with_series(run, *series)
    first = main_tables(run, results_of(run, accuracy_table(run)))[0]
    assert list(cells(first)) == list(map(str, steps))
    assert "table1" in tables_of(run)
    kept = representative(results_of(run, accuracy_table(run)))
    assert {result.where for result in kept} == {"clean", "blur 4 (simulated)"}


def test_numbered_development_and_simulated_test_images_are_named():
    run = blank_run(PEOPLE, report_by="session", development=("2",))
    blurred = answers(run, SPLIT, "hog", 0.5, condition=simulated("blur"))
    table = tables_of(with_series(run, blurred))["results"]
    assert list(cells(table))[:2] == [
        "session 2 (development), blur (simulated)",
        "session 3, blur (simulated)",
    ]
    assert "optimistic" in " ".join(table.footnotes)


def test_images_without_a_face_can_count_as_errors():
    run = blank_run(report_by="session", no_face=tuple(map(str, range(40))))
    table = tables_of(with_series(run, answers(run, "apart", "hog", 0.75)))["no_face"]
    assert table.rows == [["hog", "75.0", "60.0"]]  # 120 of 160, and of 200


def test_select_shows_each_folds_choice():
    run = blank_run()
    choices = tuple(
        {"selected": name, "inner_accuracy": 0.8} for name in ("hog", "lbp", "hog", "hog")
    )
    table = tables_of(with_series(run, answers(run, "apart", "select", 0.9, "", choices=choices)))
    assert [row[1:] for row in table["selected"].rows][:2] == [
        ["1", "hog", "80.0"],
        ["2", "lbp", "80.0"],
    ]
    assert "tuning" not in table


@pytest.mark.parametrize(("share", "text"), [(1, "100.0"), (0.9999, "99.9"), (0.8451, "84.5")])
def test_only_a_perfect_score_reads_100(share, text):
    assert percent(share) == text


def test_tables_alone_load_no_heavy_library(tmp_path):
    write_run(architectures(), tmp_path)
    script = """
import pathlib, sys
from facebench.analysis.accuracy import accuracy_table
from facebench.cli.show import show_run
from facebench.report.run.write import write_report
from facebench.results.format import read_run
run = read_run(pathlib.Path())
write_report(run, pathlib.Path(), draw=False, jobs=1)
show_run(run, accuracy_table(run))
sys.exit(", ".join({"matplotlib", "jinja2", "scipy.stats", "sklearn"} & sys.modules.keys()) or None)
"""
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True)
    assert (done.returncode, done.stderr) == (0, b"")
    assert {path.suffix for path in tmp_path.glob("tables/table1.*")} == {".csv", ".md", ".tex"}
    assert not (tmp_path / "figures").exists()


def test_every_cell_of_table_one_and_of_the_fusion_table_has_its_interval_somewhere():
    run = architectures()
    tables = tables_of(run)
    for row in accuracy_table(run).itertuples():
        share, low, high = (f"{100 * x:.1f}" for x in (row.accuracy, row.ci_low, row.ci_high))
        cell = f"{share} ({low}\N{EN DASH}{high})"
        assert cell in chain(*tables["fusion_intervals" if row.fusion else "results"].rows)
    assert "tables/results" in " ".join(tables["table1"].notes)
    assert "tables/fusion_intervals" in " ".join(tables["fusion"].notes)
