"""Laying out and saving figures. Margins are fixed: automatic layout draws everything twice."""

import multiprocessing
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import matplotlib.backends.backend_agg
import matplotlib.backends.backend_pdf  # noqa: F401 (imported once, before any fork)
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from facebench.report.plots.fonts import add_fallbacks
from facebench.report.plots.style import INCHES_A_CHARACTER, LINE_SPACING, label, styled

PAGE_WIDTH = 7.0  # inches: both columns of a paper
COLUMN_WIDTH = 3.15  # one column of LaTeX's article, which most journals exceed
LEGEND_LINE = 0.195


class Plot(NamedTuple):
    """A figure that is yet to be drawn. `name` is the stem of its files."""

    name: str
    caption: str
    draw: Callable[[], Figure]
    in_column: Callable[[], Figure] | None = None  # the same, laid out for one column


class Margins(NamedTuple):
    """Inches around each panel, for its labels."""

    left: float = 0.58
    right: float = 0.14
    bottom: float = 0.46
    top: float = 0.4


LABELLED = Margins()
_inherited: list[Plot] = []  # in a worker process


def panels(
    count: int, across: int, size: tuple[float, float], margins: Margins = LABELLED
) -> tuple[Figure, list[Axes]]:
    """A figure of `count` panels in rows of `across`, each `size` inches with its margins."""
    (width, height), across = size, min(across, count)
    down = -(-count // across)
    figure = Figure(figsize=(across * width, down * height))
    inner = width - margins.left - margins.right, height - margins.bottom - margins.top
    axes = []
    for index in range(count):
        row, column = divmod(index, across)
        left, bottom = column * width + margins.left, (down - 1 - row) * height + margins.bottom
        axes.append(add_axes(figure, left, bottom, *inner))
    return figure, axes


def add_axes(figure: Figure, left: float, bottom: float, width: float, height: float) -> Axes:
    """Axes placed in inches from the figure's lower left corner."""
    across, up = figure.get_size_inches()
    return figure.add_axes((left / across, bottom / up, width / across, height / up))


def set_title(axes: Axes, text: str) -> None:
    """A title of at most two lines, as wide as the axes."""
    inches = axes.get_position(original=True).width * axes.figure.bbox.width / axes.figure.dpi
    axes.set_title(label(text, int(inches / INCHES_A_CHARACTER), 2), linespacing=LINE_SPACING)


def legend_below(figure: Figure) -> None:
    """Lengthen the figure by a legend of everything labelled in it, each label once."""
    entries: dict[str, Artist] = {}
    for axes in figure.axes:
        handles, names = axes.get_legend_handles_labels()
        entries |= dict(zip(names, handles, strict=True))
    width, height = figure.get_size_inches()
    names = [label(name, int((width - 0.8) / INCHES_A_CHARACTER), 2) for name in entries]
    lengths = [0.55 + INCHES_A_CHARACTER * len(name) for name in names]
    across = len(names) if sum(lengths) < width else max(int(width / max(lengths)), 1)
    lines = -(-len(names) // across) + sum("\n" in name for name in names)
    extra = LEGEND_LINE * lines + 0.17
    for axes in figure.axes:
        x, y, w, h = axes.get_position(original=True).bounds
        axes.set_position((x, (y * height + extra) / (height + extra), w, h / (1 + extra / height)))
    figure.set_size_inches(width, height + extra)
    legend = figure.legend(entries.values(), names, loc="lower center", ncols=across)
    for text in legend.get_texts():
        text.set_linespacing(LINE_SPACING)


def column_figure(title: str, draw: Callable[[Axes], None]) -> Figure:
    """One panel as wide as a paper's column, above its legend."""
    figure, (axes,) = panels(1, 1, (COLUMN_WIDTH, 2.8))
    draw(axes)
    set_title(axes, title)
    legend_below(figure)
    return figure


@contextmanager
def saving_plots(plots: Sequence[Plot], folder: Path, jobs: int) -> Iterator[None]:
    """Draw each plot in the house style, as NAME.png and NAME.pdf, while the block runs."""
    folder.mkdir(parents=True, exist_ok=True)
    # matplotlib holds the GIL, and a spawned process would spend its share on imports.
    alone = threading.active_count() == 1 and not multiprocessing.parent_process()
    if jobs < 2 or sys.platform != "linux" or not alone:
        yield
        for plot in plots:
            _save(plot, folder)
        return
    # A forked worker inherits the plots, which could not be pickled.
    context = multiprocessing.get_context("fork")
    with ProcessPoolExecutor(jobs, context, _inherited.extend, (plots,)) as pool:
        saved = [pool.submit(_save_inherited, folder, index) for index in range(len(plots))]
        yield
    for plot, future in zip(plots, saved, strict=True):
        if future.exception():  # try again here, where an error can be reported
            _save(plot, folder)


def save_plots(plots: Sequence[Plot], folder: Path, jobs: int = 1) -> None:
    with saving_plots(plots, folder, jobs):
        pass


def _save(plot: Plot, folder: Path) -> None:
    with styled():
        add_fallbacks(figure := plot.draw())
        figure.savefig(folder / f"{plot.name}.png", pil_kwargs={"compress_level": 1})
        # Without a date, the same run gives the same bytes.
        figure.savefig(folder / f"{plot.name}.pdf", metadata={"CreationDate": None})


def _save_inherited(folder: Path, index: int) -> None:
    _save(_inherited[index], folder)
