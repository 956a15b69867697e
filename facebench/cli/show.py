"""Tables in the terminal. Nothing is ever cut off: cells wrap, and wide tables go in parts."""

from collections.abc import Iterable, Sequence
from itertools import accumulate, pairwise, zip_longest

import pandas as pd
from rich.cells import cell_len

from facebench.analysis.plans import plans_of
from facebench.cli.console import out
from facebench.report.render.table import Table, one_line
from facebench.report.run.summary import printed_tables
from facebench.results.model import Run

GAP = 2
WIDEST_WORD = 22  # a longer one is broken


def show_run(run: Run, metrics: pd.DataFrame) -> None:
    """Print a run's planned contrasts, its summary tables, each footnote once, and its notes."""
    if plans_of(run):
        _show_planned(run)
    for table in printed_tables(run, metrics):
        show_table(table)
    for note in run.notes:
        _paragraph(f"Note: {note}", "yellow")


def _show_planned(run: Run) -> None:
    from facebench.report.run.finding import planned_findings

    found, remark = planned_findings(run)
    for finding in found:
        _paragraph(f"{run.label}: {finding.heading}", "bold")
        _paragraph(finding.text)
    if found:
        _paragraph(remark)
        out.write()


def show_table(table: Table) -> None:
    """Print a table and its footnotes."""
    _paragraph(table.title, "bold")
    # rich's own tables cannot span headings, and they cut cells short when narrow.
    for part in table.split(lambda part: _extent(_widths(part)) <= out.width):
        _show_grid(part, _widths(part))
    for note in table.notes:
        _paragraph(note)
    out.write()


def _show_grid(table: Table, widths: list[int]) -> None:
    is_unicode = (out.file.encoding or "utf-8").lower().startswith("utf")
    rule = ("\N{BOX DRAWINGS LIGHT HORIZONTAL}" if is_unicode else "-") * _extent(widths)
    sides = ["left" if index < table.labels else "right" for index in range(len(widths))]
    lines = [rule]
    for headings in table.header[:-1]:
        edges = [0, *accumulate(span for _, span in headings)]
        spans = [_extent(widths[start:end]) for start, end in pairwise(edges)]
        lines += _row([text for text, _ in headings], spans, ["center"] * len(spans))
    lines += [*_row([text for text, _ in table.header[-1]], widths, sides), rule]
    for index, row in enumerate(table.rows):
        lines += [rule] * (index in table.breaks) + _row(row, widths, sides)
    out.write("\n".join([*lines, rule]))


def _widths(table: Table) -> list[int]:
    """The columns' widths. While they are too wide, headings wrap, then labels, then figures."""
    whole, cells, words = [], [], []
    for index, column in enumerate(table.columns):
        texts = {one_line(row[index]) for row in table.rows}
        heading = one_line(column[-1])
        whole.append(_longest([heading, *texts]))
        cells.append(max(_longest(texts), min(_longest(heading.split()), WIDEST_WORD)))
        words.append(min(_longest(" ".join([heading, *texts]).split()), WIDEST_WORD))
    if _extent(whole) <= out.width:
        return whole
    for figures in (cells[table.labels :], words[table.labels :]):
        labels = cells[: table.labels]
        # A label takes up to about three lines before the figures give way.
        floors = [max(w, min(c // 3, WIDEST_WORD)) for w, c in zip(words, labels, strict=False)]
        while _extent(labels + figures) > out.width and labels != floors:
            labels[max(range(len(labels)), key=lambda i: labels[i] - floors[i])] -= 1
        if _extent(labels + figures) <= out.width:
            break
    return labels + figures


def _longest(texts: Iterable[str]) -> int:
    return max([2, *map(cell_len, texts)])


def _extent(widths: Sequence[int]) -> int:
    return sum(widths) + GAP * (len(widths) - 1)


def _row(cells: Sequence[str], widths: Sequence[int], sides: Sequence[str]) -> list[str]:
    wrapped = [_wrap(cell, width) for cell, width in zip(cells, widths, strict=True)]
    return [
        (" " * GAP).join(map(_pad, line, widths, sides)).rstrip()
        for line in zip_longest(*wrapped, fillvalue="")
    ]


def _wrap(text: str, width: int) -> list[str]:
    if cell_len(text := one_line(text)) <= width:
        return [text]
    from rich.text import Text

    return [line.plain.rstrip() for line in Text(text).wrap(out.console, width, overflow="fold")]


def _pad(text: str, width: int, side: str) -> str:
    spare = width - cell_len(text)
    before = {"left": 0, "center": spare // 2, "right": spare}[side]
    return " " * before + text + " " * (spare - before)


def _paragraph(text: str, style: str = "") -> None:
    """Wrapped for a person, but whole when piped, so that it can be searched."""
    lines = _wrap(text, min(out.width, 100)) if out.is_terminal else [one_line(text)]
    out.write("\n".join(lines), style)
