"""Which landmarks belong to which image, and where they lie when nobody says."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from facebench.datasets.labelling.locating import match_paths
from facebench.datasets.labelling.table_formats import TABLE_SUFFIXES
from facebench.datasets.marking.formats import SUFFIXES, read_point_table, read_points
from facebench.datasets.stores import File, list_files
from facebench.errors import InputError
from facebench.types import Floats

MOST_ERRORS_LISTED = 20
_TELLING_NAME = re.compile(
    r"landmark|shape|points|template|annotat|(?<![a-z])(pts|tems?)(?![a-z])", re.IGNORECASE
)

# By an image's path: the name of the file or row that marks it, and its points.
Marked = dict[str, tuple[str, Floats]]


def points_by_path(source: Path, files: Mapping[str, File], paths: Sequence[str]) -> Marked:
    """The landmarks that `source` has for any of these paths, which are keys of `files`."""
    needed, errors = set(paths), []
    found: list[tuple[str, str, Floats]] = []
    if _is_table(source):
        rows = read_point_table(source)
        keys = match_paths(source, [name for name, _ in rows], files)
        found = [(key, *row) for key, row in zip(keys, rows, strict=True) if key and key in needed]
    else:
        for key, file in _point_files(source, files):
            try:
                found += [(key, file.name, read_points(file))] if key in needed else []
            except InputError as error:
                errors.append(str(error))
    if errors:
        lines = "".join(f"\n  {error}" for error in errors[:MOST_ERRORS_LISTED])
        raise InputError(f"{source}: {len(errors):,} files cannot be read. Mend them:{lines}")
    marked: Marked = {}
    for key, name, points in found:
        first, others = marked.setdefault(key, (name, points))
        if others is not points and not np.array_equal(points, others):
            both = "two rows" if first == name else f"{first} and {name}"
            raise InputError(f"{source}: {both} give different landmarks for {key}. Keep one.")
    return marked


def landmarks_beside(
    place: Path,
    files: Mapping[str, File],
    paths: Sequence[str],
    *,
    outside: bool = True,
    also: Sequence[Path] = (),
) -> Path | None:
    """What marks most of these images: their own folder or zip, or something named for landmarks
    within it or, if `outside`, next to it; or one of `also`.
    """

    def count(source: Path) -> int:
        with suppress(InputError):
            if _is_table(source):
                return len(points_by_path(source, files, paths))
            return len({key for key, _ in _point_files(source, files)}.intersection(paths))
        return 0

    folders = [place, place.absolute().parent] if outside else [place]
    named = (path for folder in folders for path in _named_for_landmarks(folder))
    counts = {source: count(source) for source in dict.fromkeys((place, *named, *also))}
    best = max(counts, key=counts.__getitem__)
    return best if counts[best] else None


def _named_for_landmarks(folder: Path) -> list[Path]:
    with suppress(OSError):  # a zip, or a folder that may not be listed
        names = filter(_TELLING_NAME.search, os.listdir(folder))  # noqa: PTH208 - far quicker
        return sorted(folder / name for name in names if not name.startswith("."))
    return []


def _is_table(source: Path) -> bool:
    return source.suffix.lower() in TABLE_SUFFIXES and not source.is_dir()


def _point_files(source: Path, files: Mapping[str, File]) -> Iterator[tuple[str, File]]:
    """Each .pts or .tem file that is named after an image, with that image's path."""
    if source.suffix.lower() in SUFFIXES and source.is_file():
        raise InputError(f"{source} marks one image. Name the folder or zip that holds them all.")
    listed = list_files(source, open_zips=True)
    if not (own := [file for file in listed if file.name.lower().endswith(SUFFIXES)]):
        raise InputError(
            f"{source}: holds no .pts or .tem files. Name the folder or zip that does, or a table."
        )
    keys = match_paths(source / "*", [file.name.rpartition(".")[0] for file in own], files)
    return ((key, file) for key, file in zip(keys, own, strict=True) if key)
