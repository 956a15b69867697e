"""Which tables a run gets. All of these are cheap: they only rearrange the long table."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pkgutil import resolve_name

import pandas as pd

from facebench.analysis.learning import at_largest_size, learning_curves, size_of
from facebench.analysis.metrics import metrics_table
from facebench.analysis.performance import Performance, grouped, results_of
from facebench.report.render.table import Table, said_once
from facebench.report.results import by_design, by_where
from facebench.report.run.accuracy_tables import (
    MOST_CURVES_ABREAST,
    curve_table,
    no_face_table,
    result_table,
)
from facebench.report.run.architecture_tables import compares_architectures, fusion_table, table_one
from facebench.report.run.choice_tables import selection_table, tuning_table
from facebench.report.run.group_tables import gap_table, group_table
from facebench.report.run.learning_tables import learning_table
from facebench.report.wording import leak_note
from facebench.results.model import Run

MOST_CONDITIONS_ABREAST = 6
MOST_METHODS_BY_GROUP = 6  # past that, one column's groups are details


def as_reported(run: Run, metrics: pd.DataFrame) -> tuple[Run, list[Performance]]:
    """The run and results that tables and figures show.

    One person's rate would pass for a group's. So where a group is one person, the groups are
    pooled everywhere but in their own tables.
    """
    groups = (each for folds in run.splits for each in run.trials_by(folds, run.report_by).values())
    if run.report_by and any(trials.n_counted_people == 1 for trials in groups):
        run = replace(run, report_by=None, also_by=run.group_columns)
        metrics = metrics_table(run, None, [run.measure])
    return run, results_of(run, metrics)


def printed_tables(run: Run, metrics: pd.DataFrame) -> Iterator[Table]:
    """What the terminal shows: each footnote once, but a leak under every table that it spoils."""
    leaks = {leak_note(run, folds) for folds in run.splits}
    return said_once(main_tables(*as_reported(run, metrics)), lambda note: note not in leaks)


def printed_notes(run: Run, metrics: pd.DataFrame) -> tuple[str, ...]:
    """All that is said under those tables: the run's own notes, then the footnotes."""
    footnotes = [note for table in printed_tables(run, metrics) for note in table.footnotes]
    return tuple(dict.fromkeys([*run.notes, *footnotes]))


def main_tables(run: Run, results: Sequence[Performance]) -> list[Table]:
    tables: list[Table | None] = [
        learning_table(run, curves) for curves in learning_curves(results).values()
    ]
    for alike in by_design(at_largest_size(results)).values():
        tables += [] if size_of(alike[0].series.splits) else _main(run, alike)
        tables += _group_tables(run, alike) if _leads_with_groups(run, alike) else []
    return [table for table in tables if table]


def detail_tables(run: Run, results: Sequence[Performance]) -> list[Table]:
    """What only the files and the page show."""
    tables: list[Table | None] = [
        learning_table(run, curves, intervals=True)
        for curves in learning_curves(results).values()
        if curves[0].series.splits.repeats > 1
    ]
    for alike in by_design(at_largest_size(results)).values():
        tables += _main(run, alike) if size_of(alike[0].series.splits) else []
        tables += _details(run, alike)
        tables += [] if _leads_with_groups(run, alike) else _group_tables(run, alike)
    return [table for table in tables if table]


def _group_tables(run: Run, results: list[Performance]) -> list[Table | None]:
    return [group_table(run, results), gap_table(run, results)] if run.group_columns else []


def _leads_with_groups(run: Run, results: list[Performance]) -> bool:
    return bool(run.also_by) or len({result.series for result in results}) <= MOST_METHODS_BY_GROUP


def _main(run: Run, results: list[Performance]) -> Iterator[Table | None]:
    curves = [result for result in results if result.curve]
    if run.objective.summary:
        yield resolve_name(run.objective.summary)(run, results)
    elif _leads_with_table_one(results):
        yield table_one(run, results)
    elif len(curves) < len(results) or len(curves) > MOST_CURVES_ABREAST:
        yield result_table(run, results)
    if 0 < len(curves) <= MOST_CURVES_ABREAST:
        yield from _curve_tables(run, curves)
    if fused := _under_several_rules(results):
        yield fusion_table(run, fused)
    yield selection_table(run, results)
    if run.no_face and run.measure.name == "accuracy":
        yield no_face_table(run, results)


def _curve_tables(run: Run, curves: list[Performance]) -> Iterator[Table]:
    return (curve_table(run, alike) for alike in grouped(curves, lambda c: c.axis).values())


def _leads_with_table_one(results: list[Performance]) -> bool:
    """Many conditions read better down the side of the plain table."""
    return compares_architectures(results) and len(by_where(results)) <= MOST_CONDITIONS_ABREAST


def _details(run: Run, results: list[Performance]) -> Iterator[Table | None]:
    if compares_architectures(results):
        yield (result_table if _leads_with_table_one(results) else table_one)(run, results)
    if len(curves := [result for result in results if result.curve]) > MOST_CURVES_ABREAST:
        yield from _curve_tables(run, curves)
    if fused := _under_several_rules(results):
        yield fusion_table(run, fused, intervals=True)
    yield tuning_table(run, results)


def _under_several_rules(results: list[Performance]) -> list[Performance]:
    return [result for result in results if len(result.by_value("fusion")) > 1]
