"""All four measures of a regression, beside the training mean and the raters' own agreement."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from facebench.analysis.differences import contrast
from facebench.analysis.performance import Performance, Point
from facebench.errors import listing
from facebench.objectives.base import Measure
from facebench.objectives.regression import Regression
from facebench.objectives.regression_measures import MAE
from facebench.objectives.trials import Trials
from facebench.report import wording
from facebench.report.render.table import Table, header, highest
from facebench.report.results import by_where
from facebench.results.model import Run

HEADINGS = {"mae": "MAE", "rmse": "RMSE"}
CEILING = "raters' ceiling"
CEILING_NOTE = (
    "The ceiling is what a perfect model would score, given how far the raters disagree. Its "
    "R\N{SUPERSCRIPT TWO} is the reliability of their mean."
)


def measured(result: Performance, measure: Measure, trials: Trials) -> Point:
    """The result's headline, under any of the measures."""
    objective, point = result.run.objective, result.headline
    totals = trials.totals(objective.values(measure, point.series, [point.position], trials))
    (low,), (high,) = objective.interval(measure, trials, totals)
    value = float(totals.sum() / len(trials.index))
    return point._replace(measure=measure, value=value, low=low, high=high)


def cell(run: Run, measure: Measure, value: float) -> str:
    """Errors go to a hundredth or so of the label's range, and r and R2 to two decimals."""
    if value != value:
        return wording.DASH
    decimals = 2
    if measure.lower_is_better:
        decimals = max(2 - math.floor(math.log10(np.ptp(run.objective.y))), 0)
    return f"{round(value, decimals) + 0:.{decimals}f}"


def estimate(run: Run, point: Point) -> tuple[str, str]:
    """The value, and its interval."""
    value, low, high = (cell(run, point.measure, x) for x in (point.value, point.low, point.high))
    link = wording.DASH if point.low >= 0 else " to "
    return value, f"({low}{link}{high})" * (value != wording.DASH)


def against_guessing(
    objective: Regression, results: Sequence[Performance], groups: Mapping[str, Trials]
) -> str:
    """Which results beat the training mean, in a paired test of their errors."""
    clear = []
    for alike in by_where(results).values():
        trials = groups[alike[0].group]
        own = np.array([result.totals(trials, [result.headline]) for result in alike])
        gains = trials.totals(objective.guessed(MAE, trials)) - own
        _, lows, *_ = contrast(trials, gains, len(results), is_rate=False)
        clear += [result for result, low in zip(alike, lows, strict=True) if low > 0]
    names = listing(each.name + f" ({each.where})" * bool(each.where) for each in clear)
    corrected = f", corrected for {len(results):,}" * (len(results) > 1)
    return f"A clearly lower MAE than the training mean's (paired{corrected}): {names or 'none'}."


def measure_table(run: Run, results: Sequence[Performance]) -> Table:
    """For the results of one design."""
    objective, folds = run.objective, results[0].series.folds
    assert isinstance(objective, Regression)
    measures, groups = objective.measures, run.trials_by(folds, run.report_by)
    rows: list[list[str]] = []
    breaks = []
    rivals: dict[tuple[str, int], dict[tuple[int, int], float]] = defaultdict(dict)
    is_divided = any(result.where for result in results)
    for where, alike in by_where(results).items():
        trials = groups[alike[0].group]
        rows += [[f"{where or wording.ALL_IMAGES}:", *[""] * len(measures)]] * is_divided
        for result in alike:
            # Intervals go under their values, so that all four fit a terminal.
            points = [measured(result, measure, trials) for measure in measures]
            for column, point in enumerate(points, 1):
                rivals[where, column][len(rows), column] = point.measure.sign * point.value
            values, intervals = zip(*(estimate(run, point) for point in points), strict=True)
            count = result.headline_name.removeprefix(result.name).lstrip(", ")
            rows += [[result.name, *values], [count and f"at {count}", *intervals]]
        for name, of in (
            (objective.baseline_name, objective.baseline),
            (CEILING, objective.ceiling),
        ):
            cells = [cell(run, m, value) for m in measures if (value := of(m, trials)) is not None]
            rows += [[name, *cells]] if cells else []
        breaks.append(len(rows))
    best = highest(rivals.values())
    notes = [f"MAE and RMSE are the mean absolute and root mean squared errors in {run.label}."]
    notes.append(against_guessing(objective, results, groups))
    notes += [CEILING_NOTE] * any(row[0] == CEILING for row in rows)
    if any(result.curve for result in results):
        notes.append(wording.HEADLINE_COUNT)
    titles = [HEADINGS.get(measure.name, measure.title) for measure in measures]
    return Table(
        wording.file_stem(run, "results", folds),
        wording.title(run, "errors and correlation", folds),
        header("method", *titles),
        rows,
        [wording.interval_note(run), *notes, *wording.caveats(run, results)],
        breaks=breaks[:-1] if is_divided else [2 * len(results)],
        best=best,
        key=wording.bold_key(best, "method"),
    )
