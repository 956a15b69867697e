"""Looking at a folder: its images, all that is written of each, and what cannot be read."""

import os
import re
from collections import Counter, defaultdict
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from facebench.datasets import KNOWN_SETS, known_set
from facebench.datasets.catalogue import Catalogue
from facebench.datasets.labelling.layouts import from_folders
from facebench.datasets.labelling.locating import files_beside
from facebench.datasets.labelling.patterns import without_suffix
from facebench.datasets.labelling.pixel_tables import PIXELS
from facebench.datasets.labelling.table_formats import TABLE_SUFFIXES
from facebench.datasets.labelling.tables import read_table
from facebench.datasets.people.fields import Field, fields_of
from facebench.datasets.pixels.array_files import has_faces
from facebench.datasets.pixels.images import measure
from facebench.datasets.sources import catalogue
from facebench.datasets.spec import DatasetSpec
from facebench.datasets.stores import ARRAY_SUFFIXES, File, list_files, list_images
from facebench.errors import InputError, listing
from facebench.results.manifest import read_manifest
from facebench.system import common_folder
from facebench.types import Shape

MEASURED, MOST_TABLES = 60, 40
_CONTACT_SHEET = re.compile(r"eyes\w*_sheet(-\d+)?\.png")
_HOLDS_NO_LABELS = re.compile(
    r"readme|licen[cs]e|citation|\.(md|pdf|html?|ya?ml|py|ipynb|log|pts|tem|zip|png)$", re.I
)


@dataclass
class Survey:
    place: Path
    found: Catalogue  # `path`, and every column that someone wrote out
    dataset: dict[str, Any]  # the keys that load it
    fields: list[Field] = field(default_factory=list)  # of the paths
    unnamed: list[str] = field(default_factory=list)  # columns that came with no header
    tables: list[Path] = field(default_factory=list)  # that may be about the images
    eyes: list[Path] = field(default_factory=list)
    unread: list[Path] = field(default_factory=list)
    seen: list[str] = field(default_factory=list)
    cautions: list[str] = field(default_factory=list)

    @property
    def may_hold_labels(self) -> list[Path]:
        return [path for path in self.unread if not _HOLDS_NO_LABELS.search(path.name)]

    def shapes(self) -> Counter[Shape]:
        """Of an even sample of the images."""
        paths = self.found.table["path"]
        files = (self.found.files[path] for path in paths[:: max(1, len(paths) // MEASURED)])
        return Counter(header[1] for file in files if (header := measure(file.read())))


def survey_of(place: Path, config_folder: Path) -> Survey:
    place = Path(os.path.abspath(place))  # noqa: PTH100 - keeps links as written
    if any(read_manifest(place, kind) is not None for kind in ("run", "check", "comparison")):
        raise InputError(f"{place}: holds results. Name the folder or zip of the photographs.")
    named = [place] if place.suffix.lower() in TABLE_SUFFIXES and place.is_file() else []
    if place.suffix.lower() in ARRAY_SUFFIXES or (named and _holds_pixels(place)):
        return _packed([place], [])
    place = _folder_of(place) if named else place
    files = list_files(place)
    try:
        images = [f for f in list_images(place) if not _CONTACT_SHEET.fullmatch(f.name)]
    except InputError:
        others = [Path(file.origin) for file in files]
        if packed := list(filter(_holds_pixels, others[:MOST_TABLES])):
            return _packed(packed, others)
        if len(zips := [path for path in others if path.suffix.lower() == ".zip"]) == 1:
            return survey_of(zips[0], config_folder)
        raise
    if not images:
        raise InputError(f"{place}: holds no photographs. Name the folder or zip that has them.")
    if not named and (known := _known(place, files, len(images))):
        return known
    stems = {without_suffix(file.name).rpartition("/")[2] for file in images}
    origins = {file.origin for file in images}
    others = [Path(file.origin) for file in files if file.origin not in origins]
    nearby = [p for folder in (place.parent, config_folder) for p in sorted(folder.glob("[!.]*"))]
    tables = [
        path.absolute()
        for path in (*sorted(others, key=lambda path: len(path.parts)), *nearby)
        if path.suffix.lower() in TABLE_SUFFIXES and path.name[:2] != "~$"
        if path.stem not in stems and (not named or "eyes" in path.name)
    ]
    if not images[0].zipped:
        folders = (os.path.dirname(file.origin) for file in images)  # noqa: PTH120 - far quicker
        inner = Path(common_folder(folders))
        place, images = inner, images if inner == place else list_images(inner)
    found = from_folders(place, images, "path")
    tables = list(dict.fromkeys(named + tables))[:MOST_TABLES]
    fields = fields_of(list(found.files))
    return Survey(place, found, {"path": place}, fields, tables=tables, unread=others)


def named_files(paths: list[Path]) -> str:
    """`labels.xml; 204 .npy files (1_exp.npy, 2_exp.npy and 202 more)`"""
    by_suffix = defaultdict(list)
    for path in paths:
        by_suffix[path.suffix.lower()].append(path.name)
    return "; ".join(
        f"{len(names):,} {suffix or 'other'} files ({listing(names, 2)})"
        if len(names) > 4
        else listing(names)
        for suffix, names in by_suffix.items()
    )


def _holds_pixels(path: Path) -> bool:
    with suppress(InputError):
        if path.suffix.lower() in TABLE_SUFFIXES:
            return PIXELS in read_table(path, None)
        return has_faces(path)
    return False


def _packed(sources: list[Path], others: list[Path]) -> Survey:
    """Faces in an array file, or in the cells of tables."""
    first = sources[0]
    tables = [path for path in sources if path.suffix.lower() in TABLE_SUFFIXES]
    choices: list[dict[str, Any]] = [{"table": tables}, {"table": tables[:1]}]
    if first not in tables:
        beside = [path for path in others if path.suffix.lower() in TABLE_SUFFIXES]
        choices = [{"path": first, "table": [path]} for path in beside] + [{"path": first}]
    for dataset in choices:
        try:
            found = catalogue(DatasetSpec(**dataset), "path")
            break
        except InputError:
            if dataset is choices[-1]:
                raise
    read = " ".join([first.name, *map(str, dataset.get("table", ())), *found.about.notes])
    unnamed = ["label"] * (dataset.keys() == {"path"} and "label" in found.table)
    unread = [path for path in others if path.name not in read]
    seen = [f"{first.name} holds the faces.", *found.about.notes]
    return Survey(first, found, dataset, unnamed=unnamed, unread=unread, seen=seen)


def _folder_of(table: Path) -> Path:
    """The folder that holds the table's images; its own, if its paths lead nowhere."""
    files = files_beside(table, list(read_table(table, None).get("path", ())))
    folders = [Path(file.origin).parent for file in files if Path(file.origin).is_file()]
    if len(drives := sorted({folder.drive.upper() for folder in folders})) > 1:
        raise InputError(
            f"{table}: its images are on {listing(drives)}, and init looks at one folder. Gather "
            f"them; or write a config with dataset: {{table: {table.name}}} and a label."
        )
    return Path(common_folder(list(map(os.path.normpath, folders)) or [str(table.parent)]))


def _known(place: Path, files: list[File], images: int) -> Survey | None:
    """Names like 1a.jpg could be anyone's, so a set of a fixed size must be whole."""
    for name in KNOWN_SETS:
        known = known_set(name)
        with suppress(InputError):
            found = known.read(files, None)
            if len(found.table) == known.count or (
                not known.releases and len(found.table) > images / 4
            ):
                seen = [f"The names are those of {found.about.title}, a known set."]
                return Survey(place, found, {"name": name, "path": place}, seen=seen)
    return None
