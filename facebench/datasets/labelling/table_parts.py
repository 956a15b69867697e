"""From a sheet's rows to a table: its header, its rows of data, and its column of files."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice, repeat, zip_longest
from pathlib import Path

import pandas as pd

from facebench.datasets.labelling.delimited import Row
from facebench.datasets.labelling.headers import (
    FILE_COLUMNS,
    SAMPLE_ROWS,
    Cells,
    find_header,
    is_familiar,
    names_a_file,
)
from facebench.datasets.labelling.pixel_tables import PIXELS, face_of, pixel_columns
from facebench.datasets.labelling.table_formats import Sheet
from facebench.datasets.labelling.values import column_name, find_column
from facebench.errors import InputError
from facebench.limits import MAX_IMAGES, MAX_TABLE_CELLS
from facebench.text import from_spreadsheet_text

_FAILED_FORMULAS = {"#N/A", "#REF!", "#VALUE!", "#DIV/0!", "#NAME?", "#NUM!", "#NULL!"}
_TOTALS = re.compile(r"(grand )?(totals?|sum|count)\b[\d\s.,:]*", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class Part:
    """The table of one file, or of one sheet."""

    source: Path
    table: pd.DataFrame
    sheet: str = ""  # where several of the file's sheets are read
    unnamed: tuple[str, ...] = ()  # the columns of values that no header names
    notes: tuple[str, ...] = ()
    fault: str | None = None  # an error, should this be the sheet to read

    def __str__(self) -> str:
        return f"{self.source} (sheet {self.sheet})" if self.sheet else str(self.source)


def part_of(
    source: Path,
    sheet: Sheet,
    unnamed: Sequence[str] | None,
    wanted: Sequence[str],
    needs_rows: bool,
    plain: bool,
) -> Part:
    where = f"{source}, sheet {sheet.name}" if sheet.name else str(source)
    top = list(islice(sheet.rows, SAMPLE_ROWS))
    if not top:
        raise InputError(f"{source}: the table is empty.")
    titles, start = sheet.header, 0
    if titles is None:
        at, start = find_header([cells for _, cells in top], wanted)
        titles = None if at is None else top[at][1]

    def is_row(row: Row) -> bool:
        return row[1] != titles and not _is_comment(row[1])

    top = list(filter(is_row, top[start:]))
    sample = [cells for _, cells in top]
    header = _header(titles, sample) if titles else [""] * max(map(_width, sample), default=0)
    rows: Iterator[Row] = chain(top, filter(is_row, sheet.rows))
    if not plain and (run := pixel_columns(header, sample)):
        face = face_of(header[run])
        header[run] = [PIXELS]
        rows = ((n, [*c[: run.start], face(c[run]), *c[run.stop :]]) for n, c in rows)
    body = list(islice(rows, min(MAX_IMAGES, MAX_TABLE_CELLS // (len(header) or 1)) + 1))
    if len(body) > MAX_IMAGES or len(body) * len(header) > MAX_TABLE_CELLS:
        raise InputError(
            f"{where}: past the limit of {MAX_IMAGES:,} rows or {MAX_TABLE_CELLS:,} cells."
        )
    if body and _TOTALS.fullmatch(" ".join(body[-1][1]).strip()):
        del body[-1]
    if not body and (needs_rows or not titles):
        raise InputError(f"{where}: the table has no rows under its header.")
    if len(header) == 1 and _is_prose(header, sample):
        raise InputError(f"{where}: this is not a table. Give a row for each image or person.")
    values: tuple[str, ...] = ()
    if not titles and (unnamed is None or PIXELS in header):
        header, values = _named_after(source, header, body)
    elif not titles and unnamed is not None:
        if len(header) != len(unnamed):
            raise InputError(
                f"{where}: add a first row that names the columns, such as path,gender."
            )
        header = list(unnamed)
    if not any(header):
        raise InputError(f"{where}: add a first row that names the columns.")
    return Part(source, _frame(header, body), sheet.name, values, fault=_fault(where, header, body))


def _fault(where: str, header: Cells, body: list[Row]) -> str | None:
    for line, cells in body:
        if any(cells[len(header) :]):
            return (
                f"{where}, line {line}: {len(cells)} cells under {len(header)} headers. "
                "Name every column, and put quotes around a value that holds the separator."
            )
    if twice := [name for name, count in Counter(header).items() if name and count > 1]:
        return f"{where}: two columns are headed '{twice[0]}'. Rename one."
    return None


def _width(cells: Cells) -> int:
    return next(at for at in range(len(cells), 0, -1) if cells[at - 1])


def _header(titles: Cells, sample: list[Cells]) -> Cells:
    """A name for each column, where the titles are a cell too long or too short."""
    header = [column_name(cell) for cell in titles]
    if header[0] == "#" and sample and all(len(cells) < len(header) for cells in sample):
        del header[0]
    header[0] = header[0].removeprefix("#").strip()  # as numpy.savetxt writes it
    if sample and all(len(cells) == len(header) + 1 for cells in sample):
        firsts = [cells[0] for cells in sample]
        if firsts == [str(number + 1) for number in range(len(sample))]:
            header.insert(0, "")  # R's row numbers
        elif not find_column(header, *FILE_COLUMNS) and all(cells[-1] for cells in sample):
            if all(map(names_a_file, firsts)):
                header.insert(0, "path")
            elif not is_familiar(header) and len(set(firsts)) == len(firsts) > 2:
                header.insert(0, "id")
    if sample and not header[0] and "path" not in header and names_a_file(sample[0][0]):
        header[0] = "path"
    return header


def _named_after(source: Path, header: Cells, body: list[Row]) -> tuple[Cells, tuple[str, ...]]:
    """Names for a table with no header, and which of them are taken from its file's name."""
    header, first = list(header), body[0][1]
    if files := [at for at, cell in enumerate(first) if names_a_file(cell)]:
        header[files[0]] = "path"
    elif re.search(r"[/\\]", first[0]):
        header[0] = "path"
    elif PIXELS not in header and len({c[0] for _, c in body}) == len(body):
        header[0] = "id"
    stem = column_name(source.stem)
    values = numbered(f"{stem}_1" if stem in (*header, "path") else stem, header.count(""))
    names = iter(values)
    return [name or next(names) for name in header], values


def numbered(name: str, count: int) -> tuple[str, ...]:
    return (name,) if count == 1 else tuple(f"{name}_{n + 1}" for n in range(count))


def _is_comment(cells: Cells) -> bool:
    return cells[0].startswith("# ") and not any(map(names_a_file, cells))


def _is_prose(header: Cells, sample: list[Cells]) -> bool:
    sentences = sum(cells[0].count(" ") > 2 and not names_a_file(cells[0]) for cells in sample)
    return header != [PIXELS] and 2 * sentences > len(sample)


def _frame(header: Cells, body: list[Row]) -> pd.DataFrame:
    written = chain(
        zip_longest(*(cells for _, cells in body), fillvalue=""), repeat([""] * len(body))
    )
    columns = {name: _meant(cells) for name, cells in zip(header, written, strict=False) if name}
    table = pd.DataFrame(columns, index=[line for line, _ in body])
    return table.rename(columns={_file_column(columns): "path"})


def _meant(cells: Sequence[str]) -> Cells:
    joined = "".join(cells)
    if "#" not in joined and "'" not in joined:
        return list(cells)
    return ["" if cell in _FAILED_FORMULAS else from_spreadsheet_text(cell) for cell in cells]


def _file_column(columns: dict[str, Cells]) -> str | None:
    """The column headed `path`, else the one that holds image names, else one headed like it."""
    if "path" in columns:
        return "path"
    full = [name for name, c in columns.items() if c and all(map(names_a_file, c[:5]))]
    if full:
        return find_column(full, *FILE_COLUMNS) or full[0]
    # Under `image` or `photo`, values that repeat number each person's shots.
    key = find_column(columns, *FILE_COLUMNS)
    return key if key and 2 * len(set(columns[key])) > len(columns[key]) else None
