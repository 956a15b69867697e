"""Figures 1 to 4 of Thomaz et al. in their layouts, with a row for each data set."""

from collections.abc import Iterator, Mapping
from functools import partial

import numpy as np
from matplotlib.figure import Figure

from facebench.analysis.accuracy import accuracy_table
from facebench.analysis.overlap import overlaps
from facebench.analysis.performance import results_of
from facebench.report.plots import accuracy, faces, style
from facebench.report.plots.canvas import (
    PAGE_WIDTH,
    Margins,
    Plot,
    legend_below,
    panels,
    set_title,
)
from facebench.report.results import by_design
from facebench.report.run.figures import BANDS
from facebench.reproduce.evidence import DATASETS, PERCEPTION, Evidence
from facebench.reproduce.perception import CHANGES, sweeps
from facebench.reproduce.thomaz import APART, BY_IMAGE, TASKS, draw_name
from facebench.results.model import Run

Titled = Mapping[str, Run]  # by the panel's title: smile, then gender, for each data set in turn
HALF = PAGE_WIDTH / 2


def plots(evidence: Evidence) -> Iterator[Plot]:
    pairs = {DATASETS[dataset]: pair for dataset, pair in evidence.pairs().items()}
    titled = {
        f"{dataset}, {task}": run
        for dataset, pair in pairs.items()
        for task, run in zip(TASKS, pair, strict=True)
    }
    if titled:
        caption = "The prior's weight on each pixel, over the mean face. Redder is heavier."
        yield Plot("figure1", f"Figure 1. {caption}", partial(_weights, titled))
        caption = "The share of each method's own total variance. Dotted lines mark 90%."
        yield Plot("figure2", f"Figure 2. {caption}", partial(_variance, titled))
        caption = "Absolute inner products of the first 40 components of the two tasks."
        yield Plot("figure3", f"Figure 3. {caption}", partial(_products, pairs))
        for name, draw in (("figure4", APART), ("figure4-by-image", BY_IMAGE)):
            caption = f"Accuracy with {draw}. {BANDS} Dotted lines mark each method's 90% count."
            yield Plot(name, f"Figure 4. {caption}", partial(_curves, titled, draw))
    if run := evidence.runs.get(PERCEPTION):
        caption = f"Perception. Accuracy as each simulated change grows stronger. {BANDS}"
        yield Plot("perception", caption, partial(_perception, run))


def _perception(run: Run) -> Figure:
    figure, grid = panels(len(CHANGES), 3, (PAGE_WIDTH / 3, 2.2))
    changed = sweeps(results_of(run, accuracy_table(run)))
    for axes, (name, (title, strength)) in zip(grid, CHANGES.items(), strict=True):
        accuracy.draw_strength(axes, changed[name])
        axes.set_xlabel(strength)
        set_title(axes, title)
    legend_below(figure)
    return figure


def _weights(titled: Titled) -> Figure:
    figure, grid = panels(len(titled), 2, (3.0, 2.45), Margins(0.12, 0.83, 0.1, 0.3))
    maps = [next(b.weights for b in run.bases if b.weights is not None) for run in titled.values()]
    for index, (title, run) in enumerate(titled.items()):
        # The two tasks of a row share a scale, or a flat map would look as peaked as a local one.
        top = max(weights.max() * weights.size for weights in maps[index - index % 2 :][:2])
        scale = faces.draw_weight_map(grid[index], maps[index], run.mean_face, top)
        faces.bar_beside(grid[index], scale, "weight (uniform = 1)")
        set_title(grid[index], title)
    return figure


def _variance(titled: Titled) -> Figure:
    figure, grid = panels(len(titled), 2, (HALF, 2.5))
    for axes, (title, run) in zip(grid, titled.items(), strict=True):
        faces.draw_variance(axes, run.bases)
        axes.legend(
            loc="lower right", frameon=True, edgecolor="none", framealpha=1, borderaxespad=0.1
        )
        set_title(axes, title)
    return figure


def _products(pairs: Mapping[str, tuple[Run, Run]]) -> Figure:
    shown = {
        f"{dataset}, {method}": products
        for dataset, pair in pairs.items()
        for overlap in overlaps(pair)
        for method, products in overlap.products.items()
    }
    figure, grid = panels(len(shown), 2, (HALF, 3.15), Margins(0.55, 0.75, 0.5, 0.45))
    for axes, (title, products) in zip(grid, shown.items(), strict=True):
        faces.draw_inner_products(axes, products, *TASKS)
        title += f"\nmean diagonal {np.diag(products).mean():.2f}"
        axes.set_title(title, linespacing=style.LINE_SPACING)
    return figure


def _curves(titled: Titled, draw: str) -> Figure:
    curves = {
        f"{title}; {draw}": results
        for title, run in titled.items()
        for folds, results in by_design(results_of(run, accuracy_table(run))).items()
        if draw_name(run, folds) == draw
    }
    figure, grid = panels(len(curves), 2, (HALF, 2.5))
    for axes, (title, results) in zip(grid, curves.items(), strict=True):
        accuracy.draw_curves(axes, results)
        set_title(axes, title)
    legend_below(figure)
    return figure
