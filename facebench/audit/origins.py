"""What each image's file was before it became a grey face: its folder, format and size."""

import re
from contextlib import suppress

import pandas as pd

from facebench.datasets.catalogue import Catalogue
from facebench.datasets.labelling.values import folded
from facebench.datasets.pixels.images import measure
from facebench.errors import InputError
from facebench.folds import is_identity
from facebench.types import Progress


def origins(found: Catalogue, label: str, progress: Progress) -> pd.DataFrame:
    """A row for each of the catalogue's."""
    table, rows = found.table, []
    people = table.get("subject", table[label])
    for path, *names in zip(
        *(c.tolist() for c in (table["path"], table[label], people)), strict=True
    ):
        kind = size = "unreadable"
        with suppress(InputError):  # loading lists every such file
            if header := measure(found.files[path].read()):
                kind, shape = header
                size = f"{shape[1]}x{shape[0]}"
        rows.append((_source_folder(path, names), kind, size))
        progress("Measuring files", len(rows), len(table))
    columns = pd.DataFrame(rows, table.index, ["source folder", "file format", "original size"])
    if is_identity(columns.assign(subject=people), "source folder"):
        columns["source folder"] = ""  # a folder for each person, under whatever name
    return columns


def _source_folder(path: str, names: list[str]) -> str:
    """The folders, less those named after the class or the person: they are only a filing."""
    folders = list(map(folded, path.split("/")[:-1]))
    own = set(map(folded, names)) if folders else set()
    return "/".join(name for name in folders if not own & {name, *re.split(r"[ _-]", name)})
