"""From the config's `dataset` key to a catalogue: list, join labels, filter and check."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import pandas as pd

from facebench.datasets import known_set
from facebench.datasets.catalogue import Catalogue
from facebench.datasets.eyes import eyes_by_path
from facebench.datasets.labelling.attaching import led_by_tables, with_tables
from facebench.datasets.labelling.layouts import from_folders, from_pattern
from facebench.datasets.labelling.measurements import labelled
from facebench.datasets.labelling.raters import averaged, less_replaced
from facebench.datasets.labelling.tables import read_parts
from facebench.datasets.labelling.values import (
    column_name,
    column_named,
    find_column,
    matches,
    natural_key,
    unify,
    with_label,
    with_subject,
)
from facebench.datasets.people.spellings import AUTO, NOBODY, one_spelling
from facebench.datasets.sets.download import OnFetch, fetch
from facebench.datasets.spec import WORDS, DatasetSpec
from facebench.datasets.stores import ARRAY_SUFFIXES, list_files, list_images
from facebench.errors import InputError, listing
from facebench.types import Progress, quiet


def catalogue(
    spec: DatasetSpec,
    label: str,
    *,
    task: str | None = None,
    uses: Iterable[str] | None = None,
    progress: Progress = quiet,
    on_fetch: OnFetch | None = None,
) -> Catalogue:
    """The data set's table and files, decoding nothing. Fetches an open set that is not here.

    `uses` names the columns that matter beside the label and the filters; by default all do.
    Notes on the others are left out. With no `task`, the label's values decide it.
    """
    label = column_name(label)
    names_nobody = column_name(spec.subject or "") in (AUTO, NOBODY)
    spec = spec.model_copy(update={"subject": None}) if names_nobody else spec
    uses = None if uses is None else list(uses)
    known = known_set(spec.name) if spec.name else None
    wanted = [name for name in (spec.subject, *spec.where, *(uses or ())) if name]
    marks = [name for name in (label, spec.subject) if name and name != "path"]
    parts = [p for path in dict.fromkeys(spec.table) for p in read_parts(path, None, marks)]
    if known:
        place = spec.path or known.location(spec.variant)
        place = place or fetch(known, spec.variant, progress, on_fetch)
        found = known.catalogue(list_files(place, open_zips=True), place, spec.variant)
        parts = averaged(parts, label, found.table)
        found = replace(found, table=less_replaced(found.table, parts))
        found = with_tables(found, parts, spec, label, wanted)
    elif spec.path and spec.path.suffix.lower() in ARRAY_SUFFIXES:
        from facebench.datasets.pixels.array_files import from_array_file

        parts = averaged(parts, label)
        # The file's own labels give way to a table's.
        given = any(p.unnamed or find_column(p.table, label, "label") for p in parts)
        stays = given or label == "path" or find_column(["label"], *wanted)
        found = from_array_file(spec.path, "label" if stays else label, spec.shape, spec.colour)
        found = with_tables(found, parts, spec, label, wanted, in_order=True)
    elif spec.path and spec.pattern:
        found = from_pattern(spec.path, list_images(spec.path), spec.pattern)
        parts = averaged(parts, label, found.table)
        found = with_tables(found, parts, spec, label, wanted)
    elif parts:
        parts = averaged(parts, label)
        found = led_by_tables(parts, spec, label, wanted)
    else:
        assert spec.path
        found = from_folders(spec.path, list_images(spec.path), label)
        found = with_tables(found, [], spec, label, wanted)
    found = found.noting(*(note for part in parts for note in part.notes))
    # Until now a label that names people was kept out of `subject`, so as not to key the join.
    is_people = spec.subject and find_column([label], spec.subject)
    table = with_subject(found.table, spec.subject if is_people else None)
    if spec.subject:
        column_named(table, spec.subject, "dataset.subject")
    remedy = known.label_help.get(label) if known else None
    table = with_label(table.assign(**{label: table.get(label, "")}) if remedy else table, label)
    if names_nobody and label != "subject":
        table = table.drop(columns="subject", errors="ignore")
    if not known and "subject" in table:
        people = ["subject", *([label] if table[label].equals(table["subject"]) else [])]
        table = table.assign(**dict.fromkeys(people, one_spelling(table)["subject"]))
    renamed = _renamed(table, label, spec.rename)
    table = renamed[_kept(table, spec.where)]
    keys = list(map(natural_key, table["path"].tolist()))
    table = table.iloc[sorted(range(len(keys)), key=keys.__getitem__)].reset_index(drop=True)
    source = listing(spec.table) or spec.path or spec.name
    table, left_out = labelled(table, label, task, source, remedy)
    table, found = table.reset_index(drop=True), found.noting(*left_out)
    if spec.eyes in WORDS["eyes"]:  # auto's are found as the images load
        found = replace(found, eyes=None, caveats={**found.caveats, "eyes": ""})
    elif isinstance(spec.eyes, Path):
        try:
            eyes = eyes_by_path(spec.eyes, found.files, [*table["path"], *found.background])
        except InputError as error:
            raise InputError(str(error), "dataset.eyes") from None
        found = replace(found, eyes=eyes.__getitem__, caveats={**found.caveats, "eyes": ""})
    used = [label, "subject", "eyes", *spec.where, *(table.columns if uses is None else uses)]
    beside = {name for name, concerns in found.concerns.items() if not concerns(table)}
    caveats = {name: note for name, note in found.caveats.items() if name not in beside}
    notes = [note for name, note in caveats.items() if note and find_column(used, name)]
    notes += known.review(table, label) if known else []
    return replace(found, table=table).noting(*notes)


def _renamed(table: pd.DataFrame, label: str, rename: dict[str, str]) -> pd.DataFrame:
    if not rename:
        return table
    labels = table[label].copy()
    for old, new in rename.items():
        try:
            labels[matches(table[label], old)] = new
        except InputError as error:
            raise InputError(str(error), "dataset.rename") from None
    names_people = "subject" in table and table[label].equals(table["subject"])
    return table.assign(**dict.fromkeys([label, *["subject"] * names_people], unify(labels)))


def _kept(table: pd.DataFrame, where: dict[str, tuple[str, ...]]) -> "pd.Series[bool]":
    kept = pd.Series(True, table.index)
    for name, wanted in where.items():
        column = table[column_named(table, name, "dataset.where")]
        try:
            kept &= matches(column, wanted)
        except InputError as error:
            raise InputError(str(error), "dataset.where") from None
    if not kept.any():
        raise InputError(
            f"no image meets the filters on {listing(where)} at once.", "dataset.where"
        )
    return kept
