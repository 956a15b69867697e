"""What an open set adds to the page: detection and identification against false alarms."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
from matplotlib.figure import Figure

from facebench.analysis.metrics import metrics_table
from facebench.analysis.performance import Performance
from facebench.objectives.open_set import OpenSet
from facebench.objectives.open_set_rates import rate_curve
from facebench.report import wording
from facebench.report.plots import style
from facebench.report.plots.canvas import Plot, legend_below, panels, set_title
from facebench.report.render.table import Table, header
from facebench.report.results import best_methods, by_design, by_name, unchanged
from facebench.report.run.figures import MOST_LINES
from facebench.report.wording import percent, percent_range
from facebench.results.model import Run

CURVE_POINTS = 400
DEFINITION = (
    "The detection and identification rate is the share of enrolled people's probes that are "
    "matched rightly and pass the threshold, which each split sets on all of its strangers' probes."
)


def open_set_details(
    run: Run, results: Sequence[Performance]
) -> tuple[list[Plot], Iterator[Table]]:
    objective = run.objective
    assert isinstance(objective, OpenSet)
    plain = unchanged(run, results)
    methods, shown = by_name(plain), list(best_methods(plain, MOST_LINES).values())
    scope = f"Folds: {shown[0].series.folds}, on all of the unchanged probes"
    if len(shown) < len(methods):
        scope += f", for the best {len(shown)} of {len(methods)} methods"
    caption = f"{DEFINITION} At 100% false alarms it is the rank-1 rate. {scope}."
    plot = Plot("open-set", caption, partial(_figure, objective, shown))
    return [plot], _tables(run, objective, results)


def _figure(objective: OpenSet, results: Sequence[Performance]) -> Figure:
    figure, (axes,) = panels(1, 1, (5.0, 3.3))
    probes = objective.trials(results[0].series.splits)
    fewest = min(len(strangers) for _, strangers in probes.by_split)
    stated = list(objective.rates.values())
    rates = np.union1d(np.geomspace(1 / fewest, 1, CURVE_POINTS), stated)
    marks = np.searchsorted(rates, stated).tolist()
    for index, result in enumerate(results):
        matches = objective.matches(result.series, result.headline.position, probes)
        axes.plot(
            100 * rates,
            100 * rate_curve(probes, *matches, rates),
            label=result.headline_name,
            marker=style.marker(index),
            markevery=marks,
            **style.line(index),
        )
    ticks = [t for power in range(-5, 3) for s in (1, 3) if 100 / fewest <= (t := s * 10**power)]
    ticks = ticks[-2 :: -1 if len(ticks) < 9 else -2]
    axes.set_xscale("log")
    axes.minorticks_off()
    axes.set_xticks(ticks, [f"{tick:g}" for tick in ticks])
    axes.set_xlim(95 / fewest, 105)
    heights = np.concatenate([np.asarray(line.get_ydata()) for line in axes.lines])
    style.value_axis(axes, [*heights / 100, 1])
    style.name_axes(axes, "false alarms (% of strangers' probes)", "detected and identified (%)")
    set_title(axes, f"Open set: {probes.splits.name}")
    legend_below(figure)
    return figure


def _tables(run: Run, objective: OpenSet, results: Sequence[Performance]) -> Iterator[Table]:
    keys = ["series", "variant", "condition", "measure"]
    metrics = metrics_table(run)
    estimates = metrics[["value", "ci_low", "ci_high"]].to_numpy()
    found = dict(zip(map(tuple, metrics[keys].to_numpy()), estimates, strict=True))
    place = {id(series): index for index, series in enumerate(run.series)}
    for folds, alike in by_design(results).items():
        rows, groups = [], run.trials_by(folds, run.report_by)
        for result in alike:
            series, variant, probes = result.series, result.headline.position, groups[result.group]
            cells = []
            for measure in objective.measures:
                estimate = found[place[id(series)], variant, result.condition, measure.name]
                cells.append(percent_range(*estimate))
            rank_1 = objective.matches(series, variant, probes)[0].sum() / result.n
            rows.append([result.where, result.headline_name, *cells, percent(rank_1)])
        titles = [measure.title for measure in objective.measures]
        skip = 0 if any(result.where for result in alike) else 1
        yield Table(
            wording.file_stem(run, "open-set", folds),
            wording.title(run, "detection and identification (%), with 95% intervals", folds),
            header(*["test images", "method", *titles, "rank 1"][skip:]),
            [row[skip:] for row in rows],
            [DEFINITION, "Rank 1 sets no threshold.", *wording.caveats(run, alike)],
            labels=2 - skip,
        )
