"""What a regression adds to the page: each method's answers against the truth."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from facebench.analysis.performance import Performance
from facebench.objectives.regression_measures import MAE, R
from facebench.report import wording
from facebench.report.plots import style
from facebench.report.plots.canvas import PAGE_WIDTH, Margins, Plot, legend_below, panels, set_title
from facebench.report.render.table import Table
from facebench.report.results import best_methods, by_name, unchanged
from facebench.report.run.regression_tables import estimate, measured
from facebench.results.model import Run

MOST_PANELS = 6
MOST_VECTOR_DOTS = 2000
FIGURES: dict[str, Any] = {"size": 9, "color": "#333333", "linespacing": style.LINE_SPACING}


def regression_details(run: Run, results: Sequence[Performance]) -> tuple[list[Plot], list[Table]]:
    plain = unchanged(run, results)
    methods, shown = by_name(plain), list(best_methods(plain, MOST_PANELS).values())
    splits = shown[0].series.splits
    caption = (
        f"Predicted against true {run.label}, with a dot for each unchanged test image"
        f"{' in the first repeat' * (splits.repeats > 1)}. Ranges are 95% intervals. "
        f"Folds: {wording.design_name(run, splits.name)}."
    )
    if len(shown) < len(methods):
        caption += f" These are the best {len(shown)} of {len(methods)} methods."
    return [Plot("scatter", caption, partial(_figure, run, shown))], []


def _figure(run: Run, results: Sequence[Performance]) -> Figure:
    across = 2 if len(results) in (2, 4) else 3
    width = 3.8 if len(results) == 1 else PAGE_WIDTH / across
    figure, grid = panels(len(results), across, (width, width + 0.5), Margins(top=0.76))
    trials = run.objective.trials(results[0].series.splits)
    drawn = trials.repeat == 0
    truth = run.objective.y[trials.image[drawn]]
    answers = [r.series.predicted[r.headline.position][trials.index[drawn]] for r in results]
    for index, (axes, result, predicted) in enumerate(zip(grid, results, answers, strict=True)):
        axes.scatter(
            truth,
            predicted,
            s=np.clip(3000 / len(truth), 2, 14) * width / 3.5,
            color=style.colour(index),
            alpha=0.65 if len(truth) <= MOST_VECTOR_DOTS else 0.25,
            lw=0,
            rasterized=len(truth) > MOST_VECTOR_DOTS,
        )
        middle = (truth.mean(), truth.mean())
        axes.axline(middle, slope=1, color="black", lw=0.8, label="perfect answers")
        axes.axhline(truth.mean(), label="always the mean", **style.BASELINE_LINE)
        for which in "xy":
            style.value_axis(axes, np.concatenate([truth, *answers]), False, which)
        axes.locator_params(nbins=6, steps=[1, 2, 5, 10])
        r, error = (" ".join(estimate(run, measured(result, m, trials))) for m in (R, MAE))
        said = f"r = {r}\nMAE = {error}"
        axes.annotate(said, (0, 1), (0, 5), "axes fraction", "offset points", **FIGURES)
        name = style.label(run.label, 24)
        style.name_axes(axes, f"true {name}", f"predicted {name}")
        set_title(axes, result.headline_name)
        axes.set_title(axes.get_title("left"), pad=29, linespacing=style.LINE_SPACING)
    legend_below(figure)
    return figure
