"""A user's own features: a table or an .npz file with a row for each image."""

import zipfile
import zlib
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from facebench.datasets.labelling.patterns import without_suffix
from facebench.datasets.labelling.tables import read_table
from facebench.datasets.labelling.values import PERSON_COLUMNS, as_number, find_column
from facebench.datasets.stores import clean_path
from facebench.errors import InputError, listing
from facebench.limits import MAX_STACK_BYTES
from facebench.types import Floats

# Numbers under these headers would give the answer away. Row numbers do in a sorted table.
_NOT_FEATURES = (
    *PERSON_COLUMNS,
    *("label", "class", "target", "gender", "sex", "expression", "smile", "glasses"),
    *("fold", "session", "id", "index", "unnamed: 0"),
)
_SAVE = "Write it with numpy.savez(file, paths=list_of_str, features=array)."


class FeatureFile:
    """The file's `features` (rows, d), and the image that each row names."""

    def __init__(self, file: Path) -> None:
        self.file = file
        names, self.features = (_npz if file.suffix.lower() == ".npz" else _table)(file)
        self.rows: dict[str, int] = {}
        for row, name in enumerate(map(clean_path, names)):
            first = self.rows.setdefault(name, row)
            if first == row:
                continue
            if not np.array_equal(self.features[first], self.features[row], equal_nan=True):
                raise InputError(f"{file}: two rows give different features for {name}. Keep one.")

    @cached_property
    def _by_end(self) -> dict[str, list[str]]:
        by_end = defaultdict(list)
        for name in self.rows:
            parts = name.split("/")
            for start in range(len(parts)):
                by_end[_loose("/".join(parts[start:]))].append(name)
        return by_end

    def _row_of(self, path: str) -> str | None:
        """The row that ends in this path, whatever its letter case and suffix.

        A shorter row, such as a bare 1.png, is no match: it could be of s1/1.png or of s2/1.png.
        """
        if path in self.rows:
            return path
        found = self._by_end.get(_loose(path), [])
        found = [name for name in found if name.endswith(f"/{path}")] or found
        if len(found) > 1:
            raise InputError(
                f"{self.file}: the row for {path} could be any of {listing(found, 3)}. Keep one."
            )
        return found[0] if found else None

    def of(self, paths: Sequence[str]) -> Floats:
        """The features (n, d) of these images. Other rows of the file are passed over."""
        names = [self._row_of(clean_path(path)) for path in paths]
        if missing := [path for path, name in zip(paths, names, strict=True) if name is None]:
            raise InputError(
                f"{self.file}: no row for {listing(missing, 50)}. Its rows are for "
                f"{listing(self.rows, 2)}. Give each image a row under its whole path, folders "
                "included, or leave it out with dataset.where."
            )
        takers: dict[str | None, str] = {}
        for path, name in zip(paths, names, strict=True):
            if (other := takers.setdefault(name, path)) != path:
                raise InputError(
                    f"{self.file}: the row for {name} would serve both {other} and {path}. "
                    "Give each image a row under its whole path."
                )
        features = self.features[[self.rows[str(name)] for name in names]]
        if not (whole := np.isfinite(features).all(axis=1)).all():
            raise InputError(
                f"{self.file}: a feature is empty or not a finite number for "
                f"{listing(np.array(names)[~whole], 50)}. Mend those rows."
            )
        return features


def _loose(path: str) -> str:
    return as_number(without_suffix(path))  # a spreadsheet turns 007 into 7


def _table(file: Path) -> tuple[list[str], Floats]:
    table = read_table(file, plain=True)
    if "path" not in table or len(table.columns) < 2:
        raise InputError(
            f"{file}: needs a column headed path and columns of numbers, "
            f"but has {listing(table.columns)}."
        )
    cells = table.drop(columns="path")
    features = np.column_stack([_numbers(cells[column]) for column in cells])
    stray = {find_column(cells, name) for name in _NOT_FEATURES}
    stray.update(cells.columns[np.flatnonzero(np.isnan(features).all(axis=0))])
    if labels := [column for column in cells if column in stray]:
        raise InputError(
            f"{file}: every column but path is taken as a feature, and these hold labels or "
            f"text: {listing(labels)}. Remove them, or rename one that really is a feature."
        )
    return table["path"].tolist(), features


def _numbers(cells: "pd.Series[str]") -> Floats:
    texts = cells.to_numpy(object)
    if "_" not in "".join(texts):  # Python would read a name such as 01_2 as the number 12
        with suppress(ValueError):
            return _single(texts.astype(float))
    # Spreadsheets in much of the world write 0,5.
    return _single(np.asarray(pd.to_numeric(cells.str.replace(",", "."), errors="coerce")))


def _npz(file: Path) -> tuple[list[str], Floats]:
    try:
        with file.open("rb") as stream, np.lib.npyio.NpzFile(stream) as stored:
            size = sum(member.file_size for member in zipfile.ZipFile(stream).infolist())
            if size > MAX_STACK_BYTES:
                raise ValueError(f"it unpacks past the limit of {MAX_STACK_BYTES // 2**30} GiB")
            if not {"paths", "features"} <= set(stored):
                raise ValueError(f"it holds {listing(stored) or 'nothing'}")
            paths, features = np.asarray(stored["paths"]), np.asarray(stored["features"])
    except (OSError, ValueError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"{file}: cannot read paths and features ({error}). {_SAVE}") from None
    is_numeric = features.dtype.kind in "buif" and features.size > 0
    if paths.ndim != 1 or features.shape[:1] != paths.shape or not is_numeric:
        raise InputError(
            f"{file}: expected n paths and n rows of numbers, not {paths.shape} and "
            f"{features.shape} of {features.dtype}. {_SAVE}"
        )
    names = [p.decode(errors="replace") if isinstance(p, bytes) else str(p) for p in paths]
    return names, _single(features.reshape(len(paths), -1))


def _single(features: Floats) -> Floats:
    with np.errstate(over="ignore"):  # infinities are reported with their rows
        return features.astype(np.float32, copy=False)
