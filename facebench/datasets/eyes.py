"""Tables of eye positions: path, left_x, left_y, right_x, right_y."""

import math
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from facebench.datasets.labelling.locating import match_paths
from facebench.datasets.labelling.tables import read_table
from facebench.datasets.labelling.values import find_column, folded
from facebench.datasets.stores import File
from facebench.errors import InputError, listing
from facebench.types import Floats

COLUMNS = ("path", "left_x", "left_y", "right_x", "right_y")
HEADERS = {column: (column, column.replace("_", "_eye_")) for column in COLUMNS}
_EMPTY = {"", "na", "n/a", "#n/a", "nan", "none", "null", "-"}
_THOUSANDS = re.compile(r" |,(?=\d{3}\.)|\.(?=\d{3},)")
_AMBIGUOUS = re.compile(r"[1-9][.,]\d{3}")  # 1,288: no eye is that near the edge


def _number(cell: str) -> float:
    text = _THOUSANDS.sub("", folded(cell))
    return math.nan if _AMBIGUOUS.fullmatch(text) else float(text.replace(",", "."))


def eye_pair(cells: Sequence[str], source: object) -> Floats:
    """Two points (2, 2), sorted by x, from `x y x y`. Formats disagree on which eye is left."""
    try:
        numbers = [_number(cell) for cell in cells]
    except ValueError:
        numbers = []
    if len(numbers) != 4 or not all(map(math.isfinite, numbers)):
        raise InputError(
            f"{source}: '{' '.join(cells)}' is not four numbers, the x and y of each eye. "
            "Use no thousands separator, and leave all four empty for an image with no face."
        )
    return np.array(sorted([numbers[:2], numbers[2:]]))


def read_eyes(source: Path | File) -> list[tuple[str, Floats | None]]:
    """Each row's path, as written, and its eyes; None where the row is empty."""
    table = read_table(source, COLUMNS, needs_rows=False)
    name = source if isinstance(source, Path) else source.name
    columns = [find_column(table, *names) or "" for names in HEADERS.values()]
    if not all(columns):
        raise InputError(
            f"{name}: an eyes table has the columns {listing(COLUMNS)}; "
            f"this has {listing(table.columns)}."
        )
    rows: list[tuple[str, Floats | None]] = []
    for line, path, *cells in table[columns].itertuples(name=None):
        empty = all(folded(cell) in _EMPTY for cell in cells)
        rows.append((path, None if empty else eye_pair(cells, f"{name}, line {line}")))
    return rows


def eyes_by_path(
    source: Path, files: Mapping[str, File], needed: Sequence[str]
) -> dict[str, Floats | None]:
    """The table's eyes under the keys of `files`. Every key in `needed` must have a row."""
    rows = read_eyes(source)
    keys = match_paths(source, [path for path, _ in rows], files)
    eyes: dict[str, Floats | None] = {}
    for key, (_, points) in zip(keys, rows, strict=True):
        first = eyes.setdefault(key, points) if key else points
        if first is not points and str(first) != str(points):
            raise InputError(f"{source}: two rows give different eyes for {key}. Keep one of them.")
    if missing := [path for path in needed if path not in eyes]:
        raise InputError(
            f"{source}: no row for {len(missing):,} images: {listing(missing)}. Run facebench "
            "align again to add them, or add rows with empty coordinates for images with no face."
        )
    return eyes
