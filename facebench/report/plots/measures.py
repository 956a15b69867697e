"""The confusion matrix and the CMC curve."""

from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes

from facebench.objectives.class_measures import Measures
from facebench.report.plots import style
from facebench.report.plots.error_rates import GUESSING

MOST_NAMED_CLASSES = 12
MOST_CELLS_A_SIDE = 100


def draw_confusion(axes: Axes, measures: Measures) -> None:
    """Each true class's answers, shaded by their share of its images."""
    (true, answer, counts), size = measures.cells, len(measures.classes)
    side = min(size, MOST_CELLS_A_SIDE)  # a cell smaller than a pixel would vanish
    place, shares = (np.arange(1, size + 1) * side - 1) // size, np.zeros((side, side))
    np.maximum.at(shares, (place[true], place[answer]), counts / np.bincount(true, counts)[true])
    edges = (0.5, size + 0.5, size + 0.5, 0.5)
    axes.imshow(np.sqrt(shares), "Blues", vmin=0, vmax=1, extent=edges, interpolation="none")
    if size > MOST_NAMED_CLASSES:
        ticks = np.linspace(1, size, 4).round()
        axes.set(xticks=ticks, yticks=ticks)
        style.name_axes(axes, "answer, by number", "true class, by number")
        return
    names = [style.label(name, 16 if size == 2 else 12) for name in measures.classes]
    slant = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"} if size > 3 else {}
    axes.set_xticks(range(1, size + 1), names, **slant)  # type: ignore[arg-type]
    axes.set_yticks(range(1, size + 1), names)
    axes.tick_params(length=0, labelsize=8.5)
    if size <= 3:
        for name in axes.get_yticklabels():
            name.set(rotation=90, va="center")
    for row, column in np.argwhere((shares > 0) | (size <= 3)):
        ink = "white" if shares[row, column] > 0.35 else "black"
        text, points = str(measures.confusion[row, column]), 9.5 if size <= 5 else 6.5
        axes.text(column + 1, row + 1, text, color=ink, size=points, ha="center", va="center")
    style.name_axes(axes, "answer", "true class")


def draw_cmc(axes: Axes, measures: Mapping[str, Measures]) -> None:
    """The share of images whose class is among the first k answers."""
    for index, (name, one) in enumerate(measures.items()):
        axes.plot(range(1, len(one.cmc) + 1), 100 * one.cmc, label=name, **style.line(index))
    commonest = np.sort(np.bincount(one.truth, minlength=len(one.classes)))[::-1]
    guess = np.cumsum(commonest) / len(one.truth)
    lowest = min(0.98, *(each.cmc[0] for each in measures.values()))
    # The axes end where the last curve reaches 100%.
    last = max(int(np.argmax(each.cmc >= 1)) + 1 for each in measures.values())
    last = min(max(last, 5), len(guess))
    if guess[last // 2] > lowest:
        axes.plot(range(1, len(guess) + 1), 100 * guess, **GUESSING)
    style.count_axis(axes, range(1, last + 1))
    style.value_axis(axes, (lowest, 1))
    style.name_axes(axes, "rank", "right within rank (%)")
