"""The confusion matrix and the CMC, ROC and DET curves, each as wide as a paper's column."""

from collections.abc import Callable, Iterator
from functools import partial

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from facebench.report import wording
from facebench.report.plots import error_rates, measures
from facebench.report.plots.canvas import (
    COLUMN_WIDTH,
    Margins,
    Plot,
    column_figure,
    panels,
    set_title,
)
from facebench.report.run.figures import place
from facebench.report.run.leaders import Leaders, is_closed_set, score_caveats, scores_note
from facebench.results.model import Run


def class_plots(run: Run, leaders: Leaders) -> Iterator[Plot]:
    caveats = [leaders.scope, *wording.caveats(run, leaders.results)]
    where = place(run, leaders.results[0], "")
    name = leaders.best
    caption = f"The confusion matrix of {name}. Darker is a larger share of the true class."
    draw = partial(_confusion_figure, run, leaders, f"{name}: {where}")
    yield Plot("confusion", " ".join([caption, *caveats]), draw)

    is_pooled = len(leaders.results[0].series.splits.test) > 1
    shared = [
        f"Drawn for {'; '.join(leaders.scored)}.",
        *score_caveats(leaders.results),
        *["Scores are pooled over the folds."] * is_pooled,
        *caveats,
    ]

    def plot(stem: str, title: str, caption: str, draw: Callable[[Axes], None]) -> Plot:
        figure = partial(column_figure, f"{title}: {where}", draw)
        return Plot(stem, " ".join([f"{title}. {caption}", *shared]), figure)

    if len(run.classes) > 2:  # with two, it would only repeat the accuracy
        caption = "The share of images whose class is among the first answers."
        yield plot("cmc", "CMC", caption, partial(measures.draw_cmc, measures=leaders.scored))
    curves = [(name, *roc) for name, one in leaders.scored.items() if (roc := one.roc)]
    if curves:
        kind, meaning = "Closed-set " * is_closed_set(run), scores_note(run)
        log = len(run.classes) > 2  # wrong classes are many, so small rates are measured
        yield plot(
            "roc", f"{kind}ROC", meaning, partial(error_rates.draw_roc, curves=curves, log=log)
        )
        caption = f"Marks are {kind.lower()}equal error rates. {meaning}"
        yield plot("det", f"{kind}DET", caption, partial(error_rates.draw_det, curves=curves))


def _confusion_figure(run: Run, leaders: Leaders, title: str) -> Figure:
    is_slanted = 3 < len(run.classes) <= measures.MOST_NAMED_CLASSES
    margins = Margins(1.0, 0.1, 0.8) if is_slanted else Margins()
    height = COLUMN_WIDTH - margins.left - margins.right + margins.bottom + margins.top
    figure, (axes,) = panels(1, 1, (COLUMN_WIDTH, height), margins)
    measures.draw_confusion(axes, leaders.headline[leaders.best])
    set_title(axes, title)
    return figure
