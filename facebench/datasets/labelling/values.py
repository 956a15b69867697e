"""Comparing the text in tables as people mean it: `Male`, `male` and `male ` are one value."""

import re
import unicodedata
from collections import Counter
from collections.abc import Hashable, Iterable
from itertools import chain, count

import numpy as np
import pandas as pd

from facebench.errors import InputError, listing, suggest
from facebench.types import Mask

# Columns that say who is in an image.
PERSON_COLUMNS = (
    *("subject", "subject_id", "person", "person_id", "participant", "participant_id"),
    *("identity", "face_id"),  # last, since a face_id may number the photographs
)

_INVISIBLE = dict.fromkeys(map(ord, "\u200b\u200e\u200f\u2060\ufeff"))
_WHOLE_NUMBER = re.compile(r"\+?(-?)0*(\d+)(?:[.,]0{1,2})?")
_FULL_WIDTH = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}
_FULL_STOP = re.compile(r"(?<=[^\W\d])\.\Z")
_POINT_ZERO = re.compile(r"(?<=\d)\.0\Z")
_DIGITS = re.compile(r"([0-9]+)")
_SEPARATORS = re.compile(r"[ _-]+")


def tidy(text: str) -> str:
    """The text with composed accents and without stray or invisible spaces."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", text).translate(_INVISIBLE)
    return " ".join(text.split())


def column_name(text: str) -> str:
    """A header or label as it is stored."""
    return tidy(text).lower()


def folded(text: str) -> str:
    """What all the spellings of one value share."""
    text = (tidy(text) if text.isascii() else tidy(text).translate(_FULL_WIDTH)).casefold()
    return _FULL_STOP.sub("", text) if text.endswith(".") else text


def as_number(text: str) -> str:
    """`01` and `1.0` as `1`; any other text folded."""
    match = _WHOLE_NUMBER.fullmatch(text := folded(text))
    return match[1] + match[2] if match else text


def natural_key(text: str) -> tuple[str, str]:
    """Sorts s2 before s10, whatever the letter case."""
    pieces = _DIGITS.split(text.casefold())
    for at in range(1, len(pieces), 2):
        pieces[at] = pieces[at].zfill(20)
    return "".join(pieces), text


def cell_text(cell: object) -> str:
    """A value of an array as a table's cell. One missing value turns integers into floats."""
    if isinstance(cell, float | np.floating):
        return "" if np.isnan(cell) else str(cell).removesuffix(".0")
    return cell.decode(errors="replace") if isinstance(cell, bytes) else str(cell)


def counted(column: "pd.Series[str]", most: int = 5) -> str:
    """`JPEG (200), PNG (4)`"""
    return listing((f"{value} ({n:,})" for value, n in column.value_counts().items()), most)


def unify(cells: Iterable[str]) -> list[str]:
    """The cells with each value spelt one way: its commonest, or lower case in a tie."""
    cells = list(cells)
    written, counts = Counter(cells), Counter[str]()
    tidied = {cell: tidy(cell) for cell in written}
    for cell, times in written.items():
        counts[tidied[cell]] += times
    value = {text: _POINT_ZERO.sub("", folded(text)) for text in counts}
    if len(set(value.values())) == len(written) and counts.keys() == written.keys():
        return cells
    ranked = sorted(counts, key=lambda text: (counts[text], text.isascii(), -len(text), text))
    best = {value[text]: text for text in ranked}
    return list(map({cell: best[value[tidied[cell]]] for cell in written}.__getitem__, cells))


def unified(table: pd.DataFrame) -> pd.DataFrame:
    """The table with every column but `path` spelt one way."""
    columns = {name: table[name].tolist() for name in table.columns}
    spelt = {name: cells if name == "path" else unify(cells) for name, cells in columns.items()}
    return pd.DataFrame(spelt, table.index)


def with_label(table: pd.DataFrame, label: str) -> pd.DataFrame:
    """The table with the label's column under the label's own name, however it was headed."""
    return table.rename(columns={column_named(table, label, "label"): column_name(label)})


def require_labels(
    table: pd.DataFrame, label: str, source: object, remedy: str | None = None
) -> None:
    if len(blank := table["path"][table[label] == ""]):
        raise InputError(
            f"{source}: the {label} is empty for {len(blank):,} of {len(table):,} images: "
            f"{listing(blank, 3 if remedy else 50)}. "
            + (remedy or "Fill it in, or list the values to keep in dataset.where.")
        )


def matches(column: Iterable[object], wanted: object) -> Mask:
    """Which cells hold the wanted value, or one of a list of them.

    Case and spaces do not matter. `1` finds `01` and `1.0` only when no cell is `1`.
    """
    cells = [str(cell) for cell in column]
    present = sorted(set(cells), key=natural_key)
    spellings: list[dict[str, list[str]]] = [{}, {}]
    for cell in present:
        spellings[0].setdefault(folded(cell), []).append(cell)
        spellings[1].setdefault(as_number(cell), []).append(cell)
    kept: set[str] = set()
    for value in map(str, wanted if isinstance(wanted, list | tuple | set | range) else [wanted]):
        if not (found := spellings[0].get(folded(value)) or spellings[1].get(as_number(value))):
            name = getattr(column, "name", None) or "the value"
            raise InputError(f"No image has {name} '{value}'. {suggest(value, present)}")
        kept.update(found)
    return np.array([cell in kept for cell in cells], dtype=bool)


def find_column(columns: Iterable[Hashable], *names: str) -> str | None:
    """The first of the names that is a column; `Left X` is as good as `left_x`."""
    headers = list(map(str, columns))
    by_letters = {_SEPARATORS.sub("", folded(header)): header for header in headers}
    for name in map(folded, names):
        if found := name if name in headers else by_letters.get(_SEPARATORS.sub("", name)):
            return found
    return None


def free_name(name: str, columns: Iterable[Hashable]) -> str:
    """The name, or where a column has it, name_2 or the next that is free."""
    taken = set(columns)
    return next(n for n in chain([name], (f"{name}_{i}" for i in count(2))) if n not in taken)


def column_named(columns: Iterable[Hashable], name: str, key: str) -> str:
    """The column that the config's `key` names."""
    headers = list(map(str, columns))
    if (found := find_column(headers, name)) is None:
        raise InputError(f"the data set has no column '{name}'. {suggest(name, headers)}", key)
    return found


def with_subject(table: pd.DataFrame, named: str | None = None, label: str = "") -> pd.DataFrame:
    """With `subject` copied from the column that says who is who, so that folds keep them apart.

    Before a join, give the `label`: a column that is being added cannot be the key as well.
    """
    column = find_column(table, *([named] if named else PERSON_COLUMNS))
    if column is None or column == find_column(table, label):
        return table
    return table.assign(subject=table[column])
