"""Finding the image that a table's cell means, however its path was typed."""

import os
import posixpath
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

from facebench.datasets.labelling.patterns import without_suffix
from facebench.datasets.labelling.table_parts import Part
from facebench.datasets.labelling.values import as_number
from facebench.datasets.stores import File, clean_path, disk_file, list_images
from facebench.errors import InputError, listing
from facebench.system import common_folder, path_from, slashed

_ABSOLUTE = re.compile(r"/|[A-Za-z]:/")
_PLAIN = re.compile(r"\w[\w .()+-]*(/\w[\w .()+-]*)*")  # relative, with nothing to resolve
_FOLDER_WORDS = {"images", "image", "img", "imgs", "faces", "photos", "set", "data"}


def files_listed(parts: Sequence[Part], images: Mapping[str, File] | None) -> list[list[File]]:
    """The file for each row of each table, under one name in all.

    They are among `images`, or else near the tables. One that is missing fails when it is read.
    """
    if images is not None:
        return [
            [
                File(key, *images[key][1:]) if key else disk_file(part.source.parent / cell, cell)
                for cell, key in zip(part.table["path"], _keys(part, images), strict=True)
            ]
            for part in parts
        ]
    if not parts:
        return []
    root = Path(common_folder(part.source.absolute().parent for part in parts))

    @cache
    def nearby() -> dict[str, File]:
        with suppress(InputError):
            return {file.name: file for file in list_images(root)}
        return {}

    found = []
    for part in parts:
        files = files_beside(part.source, cells := part.table["path"].tolist())
        if part.source.absolute().parent != root:
            files = [disk_file(file.origin, path_from(root, file.origin)) for file in files]
        if not any(os.path.isfile(file.origin) for file in files):  # noqa: PTH113
            # The cells leave out the folders above them.
            keys = _keys(part, nearby())
            files = [
                nearby()[key] if key and _loose(clean_path(cell)) in _ends(key) else file
                for cell, key, file in zip(cells, keys, files, strict=True)
            ]
        found.append(files)
    return found


def name_words(source: Path, sheet: str = "") -> list[str]:
    """The words and numbers in a table's path, less its suffix, and in its sheet's name."""
    return re.findall(r"\d+|[^\W\d_]+", clean_path(f"{source.parent / source.stem} {sheet}"))


def _keys(part: Part, files: Mapping[str, File]) -> list[str | None]:
    """As `match_paths`; where names alone fit several files, another column may hold the folder."""
    cells = part.table["path"].tolist()
    try:
        keys = match_paths(part.source, cells, files, part.sheet)
    except InputError:
        folders = {name.casefold() for key in files for name in key.split("/")[:-1]}
        readings = set()
        for column in part.table.columns.drop("path"):
            above = [clean_path(cell).strip("/") for cell in part.table[column]]
            if all(cell.rpartition("/")[2].casefold() in folders for cell in above):
                with suppress(InputError):
                    paths = list(map(posixpath.join, above, cells))
                    keys = match_paths(part.source, paths, files, part.sheet)
                    if len(set(keys)) == len(keys):
                        readings.add(tuple(keys))
        if len(readings) != 1:
            raise
        return list(readings.pop())
    return keys if any(keys) else _renamed_files(cells, files) or keys


def _renamed_files(cells: list[str], files: Mapping[str, File]) -> list[str | None]:
    """a.jpg as a_aligned.jpg, where every cell's file has gained the same start or end."""
    if not all(without_suffix(cell) != cell for cell in cells):
        return []
    by_stem = {_ends(key)[-1]: key for key in files}
    stems = [_ends(clean_path(cell))[-1] for cell in cells]
    around = re.compile(rf"(|.*[\W_]){re.escape(stems[0])}(|[\W_].*)")
    changes = [match.groups() for stem in by_stem if (match := around.fullmatch(stem))]
    fits = [(a, b) for a, b in changes if all(f"{a}{stem}{b}" in by_stem for stem in stems)]
    if len(fits) != 1 or not any(fits[0]) or len(by_stem) < len(files):
        return []
    return [by_stem[stem.join(fits[0])] for stem in stems]


def files_beside(table: Path, cells: list[str]) -> list[File]:
    """The file for each cell, relative to the table. One that is missing fails when it is read."""
    base = slashed(table.absolute().parent)

    @cache
    def entries(folder: str) -> dict[str, list[str]]:
        found = defaultdict(list)
        with suppress(OSError, ValueError):
            for name in os.listdir(folder):  # noqa: PTH208
                for key in {(text := clean_path(name)), without_suffix(text)}:
                    found[key.casefold()].append(name)
        return found

    def search(path: str) -> str | None:
        """Follow the path whatever its case and accents; the suffix may be left off."""
        drive, path = os.path.splitdrive(path)
        place = f"{drive}/" if path.startswith("/") else base
        for part in filter(None, path.split("/")):
            names = [part] if part in (".", "..") else entries(place).get(part.casefold(), [])
            names = [name for name in names if clean_path(name) == part] or names
            if len(names) != 1:
                return None
            place = posixpath.join(place, names[0])
        return place

    @cache
    def plain_files(folder: str) -> set[str]:
        """One listing costs far less than asking after each of a folder's files."""
        with suppress(OSError, ValueError), os.scandir(f"{base}/{folder}") as listed:
            return {entry.name for entry in listed if entry.is_file()}
        return set()

    def locate(cell: str) -> File:
        folder, _, name = cell.rpartition("/")
        if _PLAIN.fullmatch(cell) and ".." not in base and name in plain_files(folder):
            return disk_file(f"{base}/{cell}", cell)
        path = posixpath.normpath(clean_path(cell))
        place = _joined(base, os.path.expanduser(path))  # noqa: PTH111
        if not os.path.isfile(place):  # noqa: PTH113
            # An absolute path may be another machine's: its end, from the table's folder, is not.
            parts = path.split("/")
            cuts = range(len(parts)) if _ABSOLUTE.match(path) else [0]
            starts = [
                i for i in cuts if i < len(parts) - 1 or i == 0 or parts[-2] == Path(base).name
            ]
            place = next(filter(None, (search("/".join(parts[i:])) for i in starts)), place)
        inside = place.startswith(base + "/") and ".." not in place
        return disk_file(place, place[len(base) + 1 :] if inside else path_from(base, place))

    return [locate(cell) for cell in cells]


def match_paths(
    table: Path, cells: list[str], files: Mapping[str, File], sheet: str = ""
) -> list[str | None]:
    """For each cell, the key of the file that it names, or None.

    A cell is tried as a path from the table's folder, then as the end of a path (a bare file name
    or stem, say), then as a longer path that ends in the key. Of several that fit, it is the
    one under the table's folder, or in a folder that the table or its `sheet` is named after.
    """
    base = slashed(table.absolute().parent)
    if all(cell in files for cell in cells):  # the usual case, at a fraction of the cost
        origins = {file.origin for file in files.values()}
        others = (place for cell in cells if (place := f"{base}/{cell}") != files[cell].origin)
        if not any(place in origins or os.path.isfile(place) for place in others):  # noqa: PTH113
            return list(cells)
    real_folder = cache(os.path.realpath)

    def real(path: str) -> str:
        folder, name = os.path.split(path)
        return clean_path(f"{real_folder(folder)}/{name}")

    exact = {real(file.origin): key for key, file in files.items()}
    paths = [posixpath.normpath(clean_path(cell).replace("\0", "")) for cell in cells]
    keys = [exact.get(real(_joined(base, path))) for path in paths]
    claimed = set(keys)
    if None not in claimed:
        return keys

    by_stem = {_loose(posixpath.basename(key)): key for key in files}
    if claimed == {None} and len(by_stem) == len(files):  # bare names, and no two files alike
        bare = [by_stem.get(_loose(path)) for path in paths]
        if all(bare) and not any(os.path.isfile(f"{base}/{path}") for path in paths):  # noqa: PTH113
            return bare

    words = {word.casefold() for word in name_words(Path(table.name), sheet)}

    @cache
    def is_named_after(folder: str) -> bool:
        """label_val.csv is named after val/ and val_images/, but labels_2.csv not after 2/."""
        own = {word.casefold() for word in name_words(Path(), folder)} - _FOLDER_WORDS
        return own <= words and not all(map(str.isdecimal, own))

    ends: dict[str, set[str]] = defaultdict(set)
    whole: dict[str, set[str]] = defaultdict(set)
    for key, file in files.items():
        whole[_loose(key)].add(key)
        for end in {*_ends(clean_path(file.origin)), *_ends(key), as_number(_ends(key)[-1])}:
            ends[end].add(key)
    for index, path in enumerate(paths):
        if keys[index] is not None:
            continue
        found = whole.get(_loose(path)) or ends.get(_loose(path).lstrip("./"))
        found = found or ends.get(as_number(_loose(path)))
        if not found:
            # Other folders in front: the table was moved. Unless the file has a row of its own.
            longer = (whole[end] - claimed for end in _ends(path) if end in whole)
            found = next(longer, set())
        if found <= claimed and os.path.isfile(_joined(base, path)):  # noqa: PTH113
            continue  # another file of the same name
        found = {key for key in found if f"/{key}".endswith(f"/{path}")} or found
        if len(found) > 1 and path not in found:
            found = {key for key in found if files[key].origin.startswith(base + "/")} or found
            named = {key for key in found if any(map(is_named_after, key.split("/")[:-1]))}
            found = named or found
        if path in found or len(found) == 1:
            keys[index] = path if path in found else min(found)
        elif found:
            raise InputError(
                f"{table}: '{cells[index]}' could be any of {listing(sorted(found), 3)}. "
                "Write its path with the folder and the suffix."
            )
    return keys


def _joined(folder: str, path: str) -> str:
    """By this system's rules, under which C:/a.png may be absolute."""
    return slashed(os.path.join(folder, path))  # noqa: PTH118


def _loose(path: str) -> str:
    return without_suffix(path).casefold()


def _ends(path: str) -> list[str]:
    """a/b/c.png gives a/b/c, b/c and c."""
    parts = _loose(path).strip("/").split("/")
    return ["/".join(parts[start:]) for start in range(len(parts))]
