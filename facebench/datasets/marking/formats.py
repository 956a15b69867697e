"""Landmarks in .pts files, Psychomorph's .tem files and tables. Each gives (p, 2) of x, y."""

import re
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

import numpy as np
import pandas as pd

from facebench.datasets.labelling.patterns import SUFFIX
from facebench.datasets.labelling.tables import read_table
from facebench.datasets.labelling.values import find_column, folded, natural_key
from facebench.datasets.stores import File, located
from facebench.errors import InputError, listing
from facebench.files import decode_text
from facebench.limits import MAX_IMAGES
from facebench.types import Floats

SUFFIXES = (".pts", ".tem")
FEWEST_POINTS, MOST_POINTS = 3, 2000

_COUNT = re.compile(r"(?:n_points\s*:\s*)?(\d{1,9})", re.IGNORECASE)
_FRAMING = re.compile(r"[{}]|(?://|#).*|[a-z_]+\s*:.*", re.IGNORECASE)
_BETWEEN = re.compile(r"\s*[;,]?\s+|;")
_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d{1,2})?")
_PLAIN_NUMBERS = re.compile(r"(?:-?\d++(?:\.\d++)?+\n)*+", re.ASCII)  # a whole table at one go
_THOUSANDS = re.compile(r"(?<=\d)( (?=\d{3}\b)|,(?=\d{3}\.)|\.(?=\d{3},))")
_AMBIGUOUS = re.compile(r"[1-9],\d{3}")
_NUMBERED = re.compile(r"([xy])[\W_]*(\d+)")  # x1, x_1
_NAMED = re.compile(r"(.+?)[\W_]*([xy])")  # nose_x, 1x
_STARTS_WITH_FILES = re.compile(rb"(path|file|filename|image),", re.IGNORECASE)
_FILE_NAME = re.compile(rf"[\w./][\w ./\\:()+-]*{SUFFIX}", re.IGNORECASE)
_POINT_COLUMNS = ("point", "landmark", "index", "n", "number")


def read_points(file: File) -> Floats:
    """A count, then a line for each point. A .tem goes on with lines to draw."""
    text = decode_text(file.read(), file.name)
    count, points = None, list[list[float]]()
    for number, line in enumerate(map(str.strip, text.splitlines()), 1):
        if count is None and not points and (stated := _COUNT.fullmatch(line)):
            count = int(stated[1])
        elif line and not _FRAMING.fullmatch(line):
            cells = _BETWEEN.split(line)
            cells = cells if cells[1:] else line.split(",")
            if len(cells) == 1 and count and line.isdecimal():  # the number of lines to draw
                break
            if len(cells) != 2:
                raise InputError(f"{file.name}, line {number}: '{line[:40]}' is not an x and a y.")
            points.append([_number(cell, f"{file.name}, line {number}") for cell in cells])
    if not points or count not in (None, len(points)):
        stated_count = f", but says {count}" if count else ""
        raise InputError(f"{file.name}: holds {len(points)} points{stated_count}.")
    return np.array(points)


def read_point_table(source: Path) -> list[tuple[str, Floats]]:
    """Each path, as written, and its points. An image has one row, or a row for each point."""
    if rows := bare_point_table(source):
        return rows
    table = read_table(source, None, plain=True)
    pairs = coordinate_columns(table.columns)
    if "path" not in table or not pairs:
        raise InputError(
            f"{source}: a table of landmarks has the columns path, x1, y1, x2, y2, ... or path, "
            f"point, x, y; this has {listing(table.columns)}."
        )
    columns = [name for pair in pairs for name in pair]
    if _NUMBERED.fullmatch(columns[0]) and (
        lone := [
            name for name in table.columns if _NUMBERED.fullmatch(name) and name not in columns
        ]
    ):
        raise InputError(f"{source}: each point needs an x and a y, and {listing(lone)} is alone.")
    table = table[(table[columns] != "").any(axis=1)]  # no landmarks are missing landmarks
    cells = table[columns].to_numpy().ravel().tolist()
    if not _PLAIN_NUMBERS.fullmatch(joined := "\n".join([*cells, ""])) or (
        joined.count("\n") != len(cells)
    ):
        cells = [
            _number(cell, f"{source}, line {line} ({path})")
            for line, path, *row in table[["path", *columns]].itertuples(name=None)
            for cell in row
        ]
    values = np.array(cells, float).reshape(len(table), len(pairs), 2)
    if pairs != [("x", "y")]:
        return list(zip(table["path"], values, strict=True))
    return _gathered(source, table, values[:, 0])


def bare_point_table(source: Path) -> list[tuple[str, Floats]]:
    """The rows of a CSV of file names and nothing but x1, y1, x2, ...; else none.

    This spares making a string of each of millions of cells.
    """
    file = located(source)
    return _bare_rows(file.read(), source) if _STARTS_WITH_FILES.match(file.read(16)) else []


@lru_cache(maxsize=1)  # a table that was found by looking is read again for use
def _bare_rows(data: bytes, source: Path) -> list[tuple[str, Floats]]:
    header, *lines = decode_text(data, source).rstrip().split("\n")
    columns = header.strip().lower().split(",")
    pairs = coordinate_columns(filter(_NUMBERED.fullmatch, columns))
    order = [name for pair in pairs for name in pair]
    if len(order) < 4 or sorted(order) != sorted(columns[1:]) or not 0 < len(lines) <= MAX_IMAGES:
        return []
    paths, _, cells = zip(*(line.partition(",") for line in lines), strict=True)
    if all(map(_FILE_NAME.fullmatch, paths)) and all(cells):
        with suppress(ValueError):
            values = np.loadtxt(cells, delimiter=",", comments=None, ndmin=2)
            if values.shape == (len(paths), len(order)) and np.isfinite(values).all():
                values = values.take([columns.index(name) - 1 for name in order], axis=1)
                return list(zip(paths, values.reshape(len(paths), -1, 2), strict=True))
    return []


def coordinate_columns(columns: Iterable[str]) -> list[tuple[str, str]]:
    """The x and y column of each point. Numbered ones are preferred, since x of a box is named."""
    numbered: dict[str, dict[str, str]] = defaultdict(dict)
    named: dict[str, dict[str, str]] = defaultdict(dict)
    for column in (columns := list(columns)):
        if match := _NUMBERED.fullmatch(column):
            numbered[match[2]][match[1]] = column
        elif match := _NAMED.fullmatch(column):
            named[match[1]][match[2]] = column
    for found in (numbered, named):
        names = sorted((name for name in found if len(found[name]) == 2), key=natural_key)
        if names[1:]:
            return [(found[name]["x"], found[name]["y"]) for name in names]
    return [("x", "y")] if {"x", "y"} <= set(columns) else []


def _gathered(source: Path, table: pd.DataFrame, points: Floats) -> list[tuple[str, Floats]]:
    """From a row for each point: in the order of their names, or else as they come."""
    column = find_column(table, *_POINT_COLUMNS)
    names = table[column] if column else table.groupby("path").cumcount().astype(str)
    rows: dict[str, dict[str, int]] = defaultdict(dict)
    for row, (path, name) in enumerate(zip(table["path"], names, strict=True)):
        if not np.array_equal(points[rows[path].setdefault(name, row)], points[row]):
            raise InputError(f"{source}: two rows give point {name} of {path}. Keep one.")
    order = sorted(set(names), key=natural_key)
    if len({len(own) for own in rows.values()}) == 1 and (
        odd := [
            path for path, own in rows.items() if own.keys() != next(iter(rows.values())).keys()
        ]
    ):
        raise InputError(
            f"{source}: the points of {listing(odd)} are named unlike those of {next(iter(rows))}. "
            f"Give every image the same values of {column}."
        )
    return [
        (path, points[[own[name] for name in order if name in own]]) for path, own in rows.items()
    ]


def _number(cell: str, where: str) -> float:
    if _PLAIN_NUMBERS.fullmatch(cell + "\n") and "\n" not in cell:
        return float(cell)
    text = _THOUSANDS.sub("", folded(cell))
    if not _NUMBER.fullmatch(text) or _AMBIGUOUS.fullmatch(text):
        raise InputError(
            f"{where}: '{cell[:40]}' is not a coordinate. Give every point a number of pixels, "
            "with no thousands separator."
        )
    return float(text.replace(",", "."))
