"""Adding rows to an eyes table. What a person has typed in it is never rewritten."""

import codecs
import csv
import io
import os
import re
import shutil
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, suppress
from itertools import count, islice
from pathlib import Path

from facebench.datasets.eyes import COLUMNS, HEADERS, read_eyes
from facebench.datasets.labelling.headers import FILE_COLUMNS, SAMPLE_ROWS
from facebench.datasets.labelling.locating import match_paths
from facebench.datasets.labelling.values import find_column
from facebench.datasets.stores import File, clean_path
from facebench.errors import IN_USE, InputError
from facebench.files import decode_text, replacing
from facebench.system import identity, path_from
from facebench.text import spreadsheet_text
from facebench.types import Floats

NOTE = "note"
Cells = list[str | float]
_UTF_16 = {codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}


def existing_rows(table: Path, files: Sequence[File]) -> dict[str, Floats | None]:
    """What the table already says of the files, by their names."""
    if not (rows := _rows(table)):
        return {}
    origins = set(map(identity, (file.origin for file in files)))

    def is_another_file(cell: str) -> bool:
        # Matching is lenient, and would take the row for a/1.jpg as that of b/1.jpg.
        place = os.path.join(table.parent, clean_path(cell))  # noqa: PTH118
        return os.path.isfile(place) and identity(place) not in origins  # noqa: PTH113

    rows = [row for row in rows if not is_another_file(row[0])]
    names = match_paths(table, [cell for cell, _ in rows], {file.name: file for file in files})
    return {name: eyes for name, (_, eyes) in zip(names, rows, strict=True) if name}


def save_rows(table: Path, found: Mapping[File, Floats | None], notes: Mapping[File, str]) -> None:
    """As `add_rows`; but rows that the table will not take are kept in a new one beside it."""
    try:
        add_rows(table, found, notes)
    except (InputError, PermissionError) as error:
        if not found:
            raise
        names = (table.with_name(f"{table.stem}.unsaved{n or ''}.csv") for n in count())
        spare = next(name for name in names if not name.exists())
        add_rows(spare, found, notes)
        reason = error if isinstance(error, InputError) else f"{table}: cannot be written. {IN_USE}"
        raise InputError(
            f"{reason} The new rows are in {spare}: copy them into {table}, then run this again."
        ) from None


def check_not_in_use(table: Path) -> None:
    try:
        with suppress(FileNotFoundError):
            table.open("r+b").close()
    except PermissionError:
        raise InputError(f"{table}: cannot be written. {IN_USE} Then run this again.") from None


def add_rows(
    table: Path, found: Mapping[File, Floats | None], notes: Mapping[File, str] | None = None
) -> None:
    """Append a row for each file that has none, in the table's own format and column order.

    `notes` go in a column of that name, which a new table gets if there are any.
    """
    notes = notes or {}
    # Read now, not at the start of the search: the table may have been edited meanwhile.
    present = existing_rows(table, list(found))
    folder = table.parent.resolve()
    new = [
        (clean_path(path_from(folder, file.origin)), None if eyes is None else eyes.round(1))
        for file, eyes in found.items()
        if file.name not in present
    ]
    if not new:
        return
    wanted = _comparable([*_rows(table), *new])
    rows: list[Cells] = [
        [spreadsheet_text(path), *([""] * 4 if eyes is None else eyes.ravel().tolist())]
        for path, eyes in new
    ]
    for row, file in zip(rows, (file for file in found if file.name not in present), strict=True):
        row.append(notes.get(file, ""))
    columns = (*COLUMNS, NOTE) if notes else COLUMNS
    old = table.read_bytes() if _has_content(table) else _blank(table.suffix.lower(), columns)
    # The one reader of tables is the judge: a version stands only if it reads back as meant.
    for data in _sheets_with(old, rows) if old.startswith(b"PK\3\4") else _texts_with(old, rows):
        if _read_back(data) == wanted:
            break
    else:
        raise InputError(
            f"{table}: rows cannot be added without changing those that are there. "
            f"Save it as CSV in UTF-8, with the columns {', '.join(COLUMNS)}."
        )
    with replacing(table.resolve()) as scratch:
        scratch.write_bytes(data)
        if table.exists():
            shutil.copymode(table, scratch)


def _has_content(table: Path) -> bool:
    return table.exists() and table.stat().st_size > 0


def _rows(table: Path) -> list[tuple[str, Floats | None]]:
    try:
        return read_eyes(table) if _has_content(table) else []
    except InputError as error:
        raise InputError(f"{error} The file is unchanged; mend it or name another --out.") from None


def _comparable(rows: Iterable[tuple[str, Floats | None]]) -> list[object]:
    return [(path.strip(), None if eyes is None else sorted(eyes.tolist())) for path, eyes in rows]


def _read_back(data: bytes) -> list[object] | None:
    try:
        return _comparable(read_eyes(File("", "", lambda _: data)))
    except InputError:
        return None


def _blank(suffix: str, columns: tuple[str, ...]) -> bytes:
    if suffix != ".xlsx":
        return (("\t" if suffix == ".tsv" else ",").join(columns) + "\n").encode()
    from openpyxl import Workbook

    book, file = Workbook(), io.BytesIO()
    book.active.append(columns)
    book.save(file)
    return file.getvalue()


def _arranged(rows: list[Cells], top: Iterable[Sequence[str]]) -> list[Cells]:
    """The rows with their cells under the right headers, if the rows `top` hold any."""
    for header in islice(top, SAMPLE_ROWS):
        names = [find_column(header, *HEADERS[name]) for name in COLUMNS[1:]]
        if all(names):
            path = find_column(header, *FILE_COLUMNS) or next(filter(None, header))
            places = {header.index(name): index for index, name in enumerate([path, *names])}
            if note := find_column(header, NOTE):
                places.setdefault(header.index(note), len(COLUMNS))
            return [
                [row[places[at]] if at in places else "" for at in range(len(header))]
                for row in rows
            ]
    return [row[: len(COLUMNS)] for row in rows]


def _texts_with(old: bytes, rows: list[Cells]) -> Iterator[bytes]:
    """The text with the rows after it, once for each separator that it may be using."""
    text = decode_text(old, "The table").lstrip("\ufeff")
    ending = "\r\n" if "\r\n" in text else "\n"
    for separator in sorted(",;\t| ", key=text.count, reverse=True):
        point = "," if separator != "," and re.search(rf"[{separator}]\d+,\d", text) else "."
        added = io.StringIO()
        added.write("" if text.endswith(("\n", "\r")) else ending)
        top = csv.reader(io.StringIO(text, newline=None), delimiter=separator)
        csv.writer(added, delimiter=separator, lineterminator=ending).writerows(
            [cell if isinstance(cell, str) else str(cell).replace(".", point) for cell in row]
            for row in _arranged(rows, top)
        )
        # The old bytes always stay. Written again, text in a code page that was misread is lost.
        encoding = _UTF_16.get(old[:2]) or ("utf-8" if _is_utf_8(old) else "windows-1252")
        # Without a byte-order mark, Excel would garble names that are not ASCII.
        mark = codecs.BOM_UTF8 if old.isascii() and not added.getvalue().isascii() else b""
        with suppress(UnicodeEncodeError):
            yield mark + old + added.getvalue().encode(encoding)


def _is_utf_8(data: bytes) -> bool:
    return data.decode(errors="replace").encode() == data


def _sheets_with(old: bytes, rows: list[Cells]) -> Iterator[bytes]:
    """The workbook with the rows added, once for each sheet that may be the table."""
    from openpyxl import load_workbook

    from facebench.datasets.aligning.workbook import with_rows

    with closing(load_workbook(io.BytesIO(old), read_only=True, data_only=True)) as book:
        for sheet in book.worksheets:
            sheet.reset_dimensions()  # some programs state them wrongly
            top = ([str(cell or "") for cell in line] for line in sheet.values)
            yield with_rows(old, sheet._worksheet_path, _arranged(rows, top))
