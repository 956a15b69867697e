"""A Table as floats that fit a paper's column or page, and need booktabs alone."""

import re
import textwrap
from collections.abc import Iterator, Sequence
from functools import lru_cache
from math import ceil

from facebench.report.render.latex_text import latex_text, text_width
from facebench.report.render.table import Table, one_line

# Points, in LaTeX's article class on A4, which is the narrowest in common use.
COLUMN, ONE_COLUMN_PAGE, TWO_COLUMN_PAGE = 220, 345, 450
PADDING = 6  # between columns
PAGE_LINES = 52
LONGEST_CELL = 34  # characters on a line
SHORTEST_HEADING = 9
MOST_WAITING_FLOATS = 10  # LaTeX holds only so many
# The size is absolute, so that the widths hold in a document of any size.
TYPE = r"\centering\fontsize{8}{10}\selectfont\setlength{\tabcolsep}{3pt}"

_MINUS = re.compile(r"(?<![^ (])-(?=\d)")

Lines = tuple[str, ...]


def to_latex(table: Table, scope: str = "") -> str:
    """Floats to \\input: `table` if it fits a column, else `table*`, continued if need be.

    The first has the label `tab:SCOPE:NAME`. Advice is left out.
    """
    parts = [_Layout(p) for p in table.split(lambda p: _Layout(p).width <= TWO_COLUMN_PAGE)]
    kind = "table" if max(part.width for part in parts) <= COLUMN else "table*"
    notes = " ".join([*table.footnotes, *table.key])
    line = COLUMN if kind == "table" else ONE_COLUMN_PAGE
    # A caption is set half as large again as the notes, both ways.
    words = (2.25 * text_width(table.title) + text_width(notes)) / line
    page = max(PAGE_LINES - 2 - round(words), PAGE_LINES // 4)
    floats: list[list[str]] = []
    room = 0.0
    for tabular, lines in (piece for part in parts for piece in part.tabulars(page)):
        if lines > room:
            floats.append([])
            room = page
        floats[-1].append(tabular)
        room -= lines + 1
    bodies = ["\n\\par\\medskip\n".join(tabulars) for tabulars in floats]
    if notes:
        bodies[-1] += f"\n\\par\\smallskip\n{latex_text(notes)}"
    label = ":".join(re.sub(r"[^\w.-]+", "-", p, flags=re.A) for p in (scope, table.name) if p)
    text = "% Needs \\usepackage{booktabs}\n"
    for index, body in enumerate(bodies):
        ending = " (continued)}" if index else f"}}\\label{{tab:{label}}}"
        text += "\\clearpage\n" * (index > 0 and index % MOST_WAITING_FLOATS == 0)
        text += (
            f"\\begin{{{kind}}}[tbp]\n\\caption{{{latex_text(table.title)}{ending}\n"
            f"\\smallskip{TYPE}\n{body}\n\\end{{{kind}}}\n"
        )
    return text


class _Layout:
    """A table's text broken into lines, and the width in points that it then takes."""

    def __init__(self, table: Table) -> None:
        self.table, self.best = table, set(table.best)
        self.rows = [[_wrapped(cell, LONGEST_CELL) for cell in row] for row in table.rows]
        sizes = [SHORTEST_HEADING] * len(table.header[-1])
        widths = [0.0] * len(sizes)
        for r, row in enumerate(self.rows):
            for c, lines in enumerate(row):
                sizes[c] = max(sizes[c], *map(len, lines))
                widths[c] = max(widths[c], _width(lines, (r, c) in self.best))
        # A heading wraps to the cells below it, and widens them if it still does not fit.
        self.header: list[list[tuple[Lines, int]]] = []
        for headings in reversed(table.header):
            self.header.insert(0, [])
            start = 0
            for text, span in headings:
                lines = _wrapped(text, sum(sizes[start : start + span]), LONGEST_CELL)
                room = sum(widths[start : start + span]) + PADDING * (span - 1)
                widths[start + span - 1] += max(_width(lines) - room, 0)
                self.header[0].append((lines, span))
                start += span
        self.width = sum(widths) + PADDING * (len(widths) - 1)

    def tabulars(self, page: int) -> Iterator[tuple[str, float]]:
        """Each page's worth of rows, with its height in lines."""
        above = 2 + sum(max(len(lines) for lines, _ in row) for row in self.header)
        heights = [max(map(len, r)) + (i in self.table.breaks) / 2 for i, r in enumerate(self.rows)]
        # Pages share the rows evenly, so that none is left with one or two.
        pages = ceil(sum(heights) / max(page - above, 1)) or 1
        page = min(page, above + ceil(sum(heights) / pages) + 1)
        start, height = 0, float(above)
        for index, lines in enumerate(heights):
            if height + lines > page and index > start:
                yield self._tabular(range(start, index)), height
                start, height = index, above
            height += lines
        yield self._tabular(range(start, len(self.rows))), height

    def _tabular(self, rows: range) -> str:
        sides = "l" * self.table.labels + "r" * (len(self.header[-1]) - self.table.labels)
        names = (_cell(lines, s, "b") for (lines, _), s in zip(self.header[-1], sides, strict=True))
        text = [f"\\begin{{tabular}}{{@{{}}{sides}@{{}}}}", "\\toprule"]
        text += [*map(_spans, self.header[:-1]), " & ".join(names) + r" \\", "\\midrule"]
        for r in rows:
            cells = [
                _cell(lines if side == "l" else _signed(lines), side, "t", (r, c) in self.best)
                for c, (lines, side) in enumerate(zip(self.rows[r], sides, strict=True))
            ]
            text += ["\\midrule"] * (r in self.table.breaks and r > rows.start)
            text.append(" & ".join(cells) + r" \\")
        tabular = "\n".join([*text, "\\bottomrule", "\\end{tabular}"])
        # On a page of one narrow column, this takes equally from both margins.
        is_wide = self.width > ONE_COLUMN_PAGE
        return f"\\makebox[\\linewidth]{{{tabular}}}" if is_wide else tabular


@lru_cache(maxsize=4096)
def _wrapped(text: str, length: int, longest_word: int = 0) -> Lines:
    """Lines of about `length` characters. Words up to `longest_word` are kept whole."""
    if len(text := one_line(text)) <= length and text.isascii():
        return (text,)
    length = max(length, min(max(map(len, text.split()), default=0), longest_word))
    lines = textwrap.wrap(text, length, break_on_hyphens=False) or [""]
    # Code points in place of letters are many times as wide.
    while length > 2 and _width(tuple(lines)) > COLUMN:
        lines = textwrap.wrap(text, length := length // 2)
    return tuple(lines)


def _signed(lines: Lines) -> Lines:
    return tuple(_MINUS.sub("\N{MINUS SIGN}", line) for line in lines)


@lru_cache(maxsize=4096)
def _width(lines: Lines, is_bold: bool = False) -> float:
    return max(text_width(line, is_bold) for line in _signed(lines))


@lru_cache(maxsize=4096)
def _cell(lines: Lines, side: str, anchor: str, is_bold: bool = False) -> str:
    text = r"\\".join(map(latex_text, lines))
    if len(lines) > 1:
        text = f"\\begin{{tabular}}[{anchor}]{{@{{}}{side}@{{}}}}{text}\\end{{tabular}}"
    return f"\\textbf{{{text}}}" if is_bold else text


def _spans(headings: Sequence[tuple[Lines, int]]) -> str:
    cells, rules, column = [], [], 1
    for index, (lines, span) in enumerate(headings, 1):
        before, after = "@{}" * (index == 1), "@{}" * (index == len(headings))
        cells.append(f"\\multicolumn{{{span}}}{{{before}c{after}}}{{{_cell(lines, 'c', 'b')}}}")
        if any(lines):
            rules.append(f"\\cmidrule({'l' if after else 'lr'}){{{column}-{column + span - 1}}}")
        column += span
    return " & ".join(cells) + r" \\ " + "".join(rules)
