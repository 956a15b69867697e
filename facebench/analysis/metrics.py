"""The one long table: every measure of every result, with its interval."""

from collections.abc import Hashable, Iterator, Sequence
from typing import Any, Final, Literal
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from facebench.objectives.base import Measure
from facebench.objectives.trials import Trials
from facebench.results.model import TOTAL, Run
from facebench.series import Condition, Series

KEY_COLUMNS = ["folds", "method", "classifier", "fusion", "components", "settings", "condition"]
CSV_COLUMNS = [*KEY_COLUMNS, "measure", "n", "value", "sd", "ci_low", "ci_high"]
VALUES_AT_ONCE = 2**21

# A column's name, None to pool all images, or True for the run's own `report_by`.
By = str | None | Literal[True]
REPORT_BY: Final = True

# Files, findings and figures all read a run's table, whose intervals are dear.
_TABLES: WeakKeyDictionary[Run, dict[Hashable, pd.DataFrame]] = WeakKeyDictionary()


def metrics_table(
    run: Run, by: By = REPORT_BY, measures: Sequence[Measure] = (), inner: bool = False
) -> pd.DataFrame:
    """A row for each result, measure and value of the column `by`, and for their total.

    After CSV_COLUMNS come `baseline`; `series` and `variant`, which index `run.series` and its
    variants; `group`, the value of `by` or ""; `is_total`; and `is_further`, for the groups of
    the run's `also_by`. With `inner`, the rows are those of the variants that look inside a model.
    """
    known = _TABLES.setdefault(run, {})
    if (asked := (by, tuple(measures), inner)) not in known:
        known[asked] = _table(run, *asked)
    return known[asked].copy()


def leading_metrics(run: Run) -> pd.DataFrame:
    """A long table with at least the leading measure: the whole one, if that is already made."""
    is_made = (REPORT_BY, (), False) in _TABLES.get(run, ())
    return metrics_table(run, measures=() if is_made else [run.measure])


def _table(run: Run, by: By, measures: Sequence[Measure], inner: bool) -> pd.DataFrame:
    column = run.report_by if by is True else by
    groups = {name: list(_groups(run, name, by)) for name in run.splits}
    blocks = []
    for index, series in enumerate(run.series):
        for measure in measures or run.objective.measures:
            kept = measure.variants_of(series)
            if inner:
                others = (i for i, variant in enumerate(series.variants) if not variant.is_result)
                kept = [] if measure.needs_scores else list(others)
            for group, is_total, is_further, trials in groups[series.folds]:
                shared = {key: getattr(series, key) for key in ("folds", "method", "classifier")}
                of = None if is_total or is_further else column
                shared |= {
                    "settings": series.settings,
                    "condition": condition_name(run, series.condition, of, group),
                    "measure": measure.name,
                    "n": len(trials.counted),
                    "baseline": run.objective.baseline(measure, trials),
                    "series": index,
                    "group": group,
                    "is_total": is_total,
                    "is_further": is_further,
                }
                step = max(VALUES_AT_ONCE // len(trials.index), 1)
                for some in (kept[at : at + step] for at in range(0, len(kept) or 1, step)):
                    repeated = {key: np.repeat(cell, len(some)) for key, cell in shared.items()}
                    blocks.append(repeated | _measured(run, measure, series, some, trials))
    table = pd.DataFrame({key: np.concatenate([b[key] for b in blocks]) for key in blocks[0]})
    table = table.astype({"components": "Int64"})[list(dict.fromkeys([*CSV_COLUMNS, *table]))]
    return table.sort_values(["series", "variant"], kind="stable", ignore_index=True)


def condition_name(run: Run, condition: Condition, column: str | None, group: str) -> str:
    """What the `condition` column says of one group of images under one condition.

    `group` is a value of `column` or, without one, a group's whole name.
    """
    name = run.value_name(column, group) if column else group
    if column and column == run.report_by and group in run.development:
        name += " (development)"
    return ", ".join(filter(None, (name, str(condition))))


def _groups(run: Run, folds: str, by: By) -> Iterator[tuple[str, bool, bool, Trials]]:
    """Each one's name, whether it is the total or of further columns, and its trials."""
    column = run.report_by if by is True else by
    for name, trials in run.trials_by(folds, column).items():
        yield name, False, False, trials
    if by is True and run.also_by:
        further = (groups for way, groups in run.groupings(folds).items() if way != (column,))
        yield from ((g.name, False, True, g.trials) for groups in further for g in groups)
    if column:
        yield TOTAL, True, False, run.objective.trials(run.splits[folds])


def _measured(
    run: Run, measure: Measure, series: Series, kept: list[int], trials: Trials
) -> dict[str, Any]:
    variants, repeats = [series.variants[index] for index in kept], np.unique(trials.repeat)
    values = np.empty((0, len(trials.index)))
    values = run.objective.values(measure, series, kept, trials) if kept else values
    totals = trials.totals(values)
    low, high = run.objective.interval(measure, trials, totals)
    spread = np.full(len(kept), np.nan)
    if len(repeats) > 1:
        spread = np.std([values[:, trials.repeat == r].mean(axis=1) for r in repeats], 0, ddof=1)
    return {
        "variant": np.array(kept, int),
        "fusion": np.array([value if kind == "fusion" else "" for kind, value in variants], str),
        "components": np.array([v if kind == "components" else np.nan for kind, v in variants]),
        "value": totals.sum(axis=1) / len(trials.index),
        "sd": spread,
        "ci_low": low,
        "ci_high": high,
    }
