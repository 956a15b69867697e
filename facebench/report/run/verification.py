"""What verification adds to the page: every measure, the groups' errors, and the curves."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from facebench.analysis.metrics import metrics_table
from facebench.analysis.performance import Performance, grouped
from facebench.objectives.base import Measure
from facebench.objectives.pair_rates import CURVE_RATES, SHARES
from facebench.objectives.verification import FMR, FNMR, PAIR_ACCURACY, Verification
from facebench.report import wording
from facebench.report.plots import error_rates, style
from facebench.report.plots.canvas import (
    COLUMN_WIDTH,
    Plot,
    column_figure,
    legend_below,
    panels,
    set_title,
)
from facebench.report.render.table import Table, header
from facebench.report.results import by_design, representative
from facebench.results.model import Run
from facebench.series import Series

MOST_CURVES, MOST_DISTRIBUTIONS, BINS = 7, 6, 36
CHANGED = "A condition changes one image of each pair."
THRESHOLDS = (
    "Pair accuracy judges each pair at a threshold set on other people. The other measures are "
    "read off the test pairs' own ROC."
)
SHARED_THRESHOLD = (
    "In each fold, all groups share the threshold at which the two errors of all its pairs are "
    "nearest. A group's rates are of the pairs within it."
)


def pair_details(run: Run, results: Sequence[Performance]) -> tuple[list[Plot], Iterator[Table]]:
    return list(_plots(run, results)), _tables(run, results)


def _tables(run: Run, results: Sequence[Performance]) -> Iterator[Table]:
    metrics = metrics_table(run)
    metrics = metrics[metrics["variant"] == [run.series[i].headline for i in metrics["series"]]]
    is_whole = metrics["is_total"] | (metrics["group"] == "")
    for folds, alike in by_design(results).items():
        names = {run.series.index(each.series): each.headline_name for each in alike}
        own = metrics["series"].isin(names)
        notes = [wording.interval_note(run), *wording.caveats(run, alike)]
        notes += [CHANGED] * any(each.series.condition.is_simulated for each in alike)
        found = set(metrics["measure"][own]) - {FMR.name, FNMR.name}
        measures = [measure for measure in run.objective.measures if measure.name in found]
        title = wording.title(run, "verification (%)", folds)
        table = partial(_table, names=names)
        stem = wording.file_stem(run, "measures", folds)
        about = [_size(run, folds), *[THRESHOLDS] * (PAIR_ACCURACY in measures)]
        yield table(stem, title, metrics[own & is_whole], measures, [*about, *notes])
        if (own & ~is_whole).any():
            title = wording.title(run, "each group's errors (%) at one threshold", folds)
            stem = wording.file_stem(run, "shared-threshold", folds)
            yield table(stem, title, metrics[own], [FMR, FNMR], [SHARED_THRESHOLD, *notes])


def _table(
    stem: str,
    title: str,
    metrics: pd.DataFrame,
    measures: Sequence[Measure],
    notes: list[str],
    names: dict[int, str],
) -> Table:
    rows, skip = [], int(metrics["condition"].nunique() == 1)
    for _, own in metrics.groupby(["series", "condition"], sort=False):
        figures = own.set_index("measure").loc[[measure.name for measure in measures]]
        cells = map(
            wording.percent_range, *(figures[key] for key in ("value", "ci_low", "ci_high"))
        )
        rows.append([own["condition"].iloc[0], names[own["series"].iloc[0]], *cells][skip:])
    columns = ["test images", "method", *(measure.title for measure in measures)]
    return Table(stem, title, header(*columns[skip:]), rows, notes, labels=2 - skip)


def _size(run: Run, folds: str) -> str:
    assert isinstance(run.objective, Verification)
    counts = [pairs.counts() for pairs in run.objective.pairs(run.splits[folds])]
    genuine, impostors = np.sum(counts, axis=0)
    means = f" Figures are means over {len(counts)} folds." * (len(counts) > 1)
    return f"There are {genuine:,} matching pairs and {impostors:,} impostor pairs.{means}"


def _plots(run: Run, results: Sequence[Performance]) -> Iterator[Plot]:
    leading = representative(next(iter(by_design(results).values())))
    shown = [alike[0] for alike in grouped(leading, lambda result: result.series).values()]
    shown.sort(key=lambda result: result.series.condition.is_simulated)
    has_conditions = any(each.series.condition.is_simulated for each in shown[:MOST_CURVES])
    named = {
        each.headline_name + f", {each.series.condition}" * has_conditions: each.series
        for each in shown[:MOST_CURVES]
    }
    is_averaged = len(shown[0].series.summaries) > 1

    def caption(text: str, most: int) -> str:
        cut = [f"The first {most} of {len(shown)} results are drawn."] * (len(shown) > most)
        return " ".join([text, *cut, *[CHANGED] * has_conditions])

    curves = [_curve(name, series) for name, series in named.items()]
    means = " True accepts are averaged over the folds, at each rate of false ones." * is_averaged
    draw = partial(column_figure, "ROC", partial(error_rates.draw_roc, curves=curves, log=True))
    yield Plot("roc", caption(f"ROC of pairs of people who never train.{means}", MOST_CURVES), draw)
    draw = partial(column_figure, "DET", partial(error_rates.draw_det, curves=curves))
    yield Plot("det", caption(f"DET, marked where its errors are equal.{means}", MOST_CURVES), draw)
    text = (
        "The scores of matching pairs and of impostors: minus the distance, in units of each "
        "fold's median impostor. Errors come from the overlap."
    )
    draw = partial(_distributions, [*named.items()][:MOST_DISTRIBUTIONS])
    yield Plot("scores", caption(text, MOST_DISTRIBUTIONS), draw)


def _curve(name: str, series: Series) -> error_rates.Curve:
    true_accept = np.mean([summary["roc"] for summary in series.summaries], axis=0, dtype=float)
    known = ~np.isnan(true_accept)
    return name, CURVE_RATES[known], true_accept[known]


def _distributions(named: Sequence[tuple[str, Series]]) -> Figure:
    figure, grid = panels(len(named), 2, (COLUMN_WIDTH, 2.1))
    for axes, (name, series) in zip(grid, named, strict=True):
        quantiles = np.array([summary["quantiles"] for summary in series.summaries], float)
        medians = quantiles[:, 1, len(SHARES) // 2, None, None]
        quantiles /= np.where(medians > 0, medians, 1)
        edges = np.histogram_bin_edges(quantiles[..., 1:-1], BINS)
        for kind, label in enumerate(("matching pairs", "impostors")):
            below = np.mean([np.interp(edges, q, SHARES, 0, 1) for q in quantiles[:, kind]], axis=0)
            shares, colour = 100 * np.diff(below)[::-1], style.colour(kind)
            axes.stairs(shares, -edges[::-1], fill=True, color=colour, alpha=0.2)
            axes.stairs(shares, -edges[::-1], label=label, **style.line(kind))
        style.name_axes(axes, "score", "pairs (%)")
        set_title(axes, name)
    legend_below(figure)
    return figure
