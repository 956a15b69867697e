"""From what a folder holds to an experiment: labels, folds, methods and size."""

from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from facebench.datasets.aligning.automatic import Aligner, Framing
from facebench.datasets.eyes import eyes_by_path
from facebench.datasets.labelling.measurements import (
    REGRESSION,
    banded,
    kind_of,
    labelled,
    summarised,
)
from facebench.datasets.labelling.values import PERSON_COLUMNS, column_name, counted
from facebench.datasets.people.resemblance import ImageReader
from facebench.datasets.spec import DatasetSpec
from facebench.datasets.stack import Stack, read_stack
from facebench.errors import InputError, listing
from facebench.folds import is_identity
from facebench.pipeline import Session
from facebench.preprocess.geometry import is_whole_portrait
from facebench.starter.landmarks import are_usable, take_landmarks, with_shape_and_texture
from facebench.starter.loading_keys import dataset_keys
from facebench.starter.pairs import PairList, fullest, lists_among, take_lists, with_people
from facebench.starter.reading import read_columns, testable
from facebench.starter.splits import Folds, choose_folds
from facebench.starter.survey import Survey, named_files, survey_of
from facebench.starter.tables import add_tables
from facebench.types import Grey, Ints, Shape

# Past this many images the faces are made smaller, curves stop at MOST_COMPONENTS, and only
# samples are looked at.
MANY_IMAGES, MOST_COMPONENTS = 3000, 200


class Proposal(NamedTuple):
    dataset: dict[str, Any]  # with absolute paths
    table: pd.DataFrame | None  # to be written, where no pattern can read the names
    labels: list[str]
    other_labels: list[str]
    methods: list[Any]
    folds: Folds
    wants_eyes: bool
    seen: list[str]
    cautions: list[str]
    task: str


def propose(
    place: Path, label: str | None, subject: str | None, config_folder: Path, session: Session
) -> Proposal:
    label = column_name(label or "")
    named = lists_among([place.absolute()])
    survey = survey_of(place.parent if named else place, config_folder)
    lists = take_lists(survey)
    landmarks = take_landmarks(survey)
    add_tables(survey, label)
    pairs = fullest(named or lists, survey) if label in ("", *PERSON_COLUMNS) else None
    if survey.unread:
        survey.cautions.append(f"Not read: {named_files(survey.unread)}.")
    shapes, everything = survey.shapes(), survey.found.table
    usual = max(shapes, key=shapes.__getitem__, default=(128, 128))
    is_large = is_whole_portrait(usual)
    longest = 128 if len(everything) <= MANY_IMAGES else 64
    shape = _shrunk(survey.found.shape or ((128, 128) if is_large else usual), longest)
    reader = _image_reader(survey, shape, session)
    table, labels, others, folds, methods, group, task = (
        _verification(survey, reader, pairs, subject)
        if pairs
        else _prediction(survey, reader, label, subject, place)
    )
    cautions = survey.cautions
    needed = [*labels, *(name for name in ("subject", folds.column) if name and name in table)]
    dataset = dataset_keys(survey, table, labels, needed + others, task)
    written = None if dataset else table[["path", *dict.fromkeys(needed + others)]]
    if not dataset:
        source = "path" if "path" in survey.dataset else "table"
        dataset = {source: survey.dataset[source]}
        cautions.append(
            "No pattern reads these names, so the labels are in a new table. Edit them there, and "
            "add a row for each new photograph."
        )
    if eyes := _eyes(survey, table):
        dataset["eyes"], shape = eyes, _shrunk((128, 128), longest)
    framing = None if eyes else _framing(survey, table, is_large, session)
    if wants_eyes := framing is Framing.UNCROPPED:
        dataset["eyes"], shape = "auto", _shrunk((128, 128), longest)
    elif framing is Framing.CROPPED:
        shape = _shrunk(survey.found.shape or usual, longest)
    if landmarks and are_usable(landmarks, survey, table["path"].tolist()):
        dataset["landmarks"] = landmarks
        methods = methods if pairs else with_shape_and_texture(methods)
    dataset["size"] = f"{shape[1]}x{shape[0]}"

    sizes = listing((f"{w}x{h}" for (h, w), _ in shapes.most_common()), 3)
    people = f" of {table['subject'].nunique():,} people" if "subject" in table else ""
    seen = [f"{len(table):,} images{people}, of size {sizes}.", *survey.seen]
    seen += [f"{eyes.name} gives the eyes."] if eyes else []
    told = summarised if task == REGRESSION else partial(counted, most=4)
    seen += [f"Label {name}: {told(table[name])}." for name in labels]
    seen.append(f"Testing: {folds.why}.")
    if len(lost := everything["path"].drop(table.index)):
        rare = f", or whose {labels[0]} is too rare to both train and test" * (task != REGRESSION)
        cautions.append(
            f"Left out {len(lost):,} images that lack a label or a person{rare}: {listing(lost)}."
        )
    if "subject" not in table and not group:
        cautions.append(
            "Nothing says who is who. If anyone has several photographs, accuracy will be too "
            "high: give each person a folder inside their class, or add a person column."
        )
    if wants_eyes:
        seen.append("These photographs are not cropped, so a run will align each face by its eyes.")
    elif is_large and framing is Framing.FACELESS:
        cautions.append(
            "No face was found in most of a sample of these large photographs, so they are not "
            "aligned, and a method sees the whole of each."
        )
    return Proposal(
        dataset, written, labels, others, methods, folds, wants_eyes, seen, cautions, task
    )


class _Question(NamedTuple):
    table: pd.DataFrame
    labels: list[str]
    other_labels: list[str]
    folds: Folds
    methods: list[Any]
    group: str | None = None  # kept whole in want of sure people
    task: str = "classification"


def _prediction(
    survey: Survey, reader: ImageReader, label: str, subject: str | None, place: Path
) -> _Question:
    is_few = len(survey.found.table) <= MANY_IMAGES
    table, labels, others, group = read_columns(survey, reader, label, subject)
    if is_measured := (kind := kind_of(table, labels[0])) != "classes":
        table = table[table.get("subject", table["path"]) != ""]
        table = labelled(table, labels[0], REGRESSION, place)[0]
    else:
        table = testable(table, labels[0])
    if kind == "unclear":
        survey.cautions.append(
            f"{labels[0]} is taken for a measurement. If its numbers are the codes of classes, "
            "write task: classification and classifier: nearest."
        )
    if table[labels[0]].nunique() < 2:
        raise InputError(
            f"{place}: fewer than two values of {labels[0]} have the two people or images that "
            "training and testing need. Add photographs, or choose another --label."
        )
    seeks_copies = is_few and "name" not in survey.dataset
    digests = reader(table.index.to_numpy())[1] if seeks_copies else table["path"]
    classes = banded(table, labels[0]) if is_measured else table
    folds = choose_folds(classes.assign(digest=digests), labels, group, survey.cautions)
    if is_measured:
        *curves, _ = _methods(classes, labels[0])
        return _Question(table, labels, others, folds, [*curves, "hog"], group, REGRESSION)
    return _Question(table, labels, others, folds, _methods(table, labels[0]), group)


def _verification(
    survey: Survey, reader: ImageReader, pairs: PairList, subject: str | None
) -> _Question:
    if "same" in pairs.rows and not subject:
        table = with_people(survey, pairs)
    else:
        table = read_columns(survey, reader, "subject", subject).table
        table = table[table["subject"] != ""]
    why = f"verification of the {len(pairs.rows):,} pairs in {pairs.path.name}"
    pca = {"name": "pca", "components": MOST_COMPONENTS} if len(table) > MANY_IMAGES else "pca"
    methods = [pca, "lbp"] if pairs.leaves_training(table) else ["lbp"]
    folds = Folds({"pairs": pairs.path}, why)
    return _Question(table, ["subject"], [], folds, methods, task="verification")


def _image_reader(survey: Survey, shape: Shape, session: Session) -> ImageReader:
    """Reads the images as the config will, so that its first run finds them in the cache."""
    paths = survey.found.table["path"].to_numpy()

    @cache
    def read(rows: tuple[int, ...]) -> Stack:
        names = paths[list(rows)].tolist()
        return read_stack(survey.found, names, shape, session.jobs, session.cache, session.progress)

    def reader(rows: Ints) -> tuple[Grey, list[str]]:
        if len(paths) > MANY_IMAGES:
            return read(tuple(rows))[:2]
        stack = read(tuple(range(len(paths))))
        return stack.images[rows], [stack.digests[row] for row in rows]

    return reader


def _methods(table: pd.DataFrame, label: str) -> list[Any]:
    """The curves, and one strong baseline: on FEI, the best of docs/methods.md that is quick."""
    names_people = is_identity(table, label)
    curves: list[Any] = ["pca"] if names_people else ["pca", "wpca"]
    # Fisherfaces needs several training images of each class.
    has_several = 4 * table[label].nunique() <= len(table)
    fisherfaces: Any = "fisherfaces"
    if len(table) > MANY_IMAGES:
        curves = [{"name": name, "components": f"1:{MOST_COMPONENTS}"} for name in curves]
        fisherfaces = {"name": fisherfaces, "eigenfaces": MOST_COMPONENTS}
    if names_people:
        return [*curves, fisherfaces if has_several else "lbp"]
    return [*curves, {"name": "hog", "classifier": "svm"}]


def _framing(
    survey: Survey, table: pd.DataFrame, is_large: bool, session: Session
) -> Framing | None:
    """None where the set gives its own eyes, or is known to be cropped."""
    spec, paths = DatasetSpec(**survey.dataset), table["path"].tolist()
    given = survey.found.eyes
    if (given and any(given(path) is not None for path in paths)) or (spec.name and not is_large):
        return None
    return Aligner(
        survey.found, paths, spec, session.jobs, session.cache, session.progress
    ).framing()


def _eyes(survey: Survey, table: pd.DataFrame) -> Path | None:
    for path in survey.eyes:
        try:
            eyes_by_path(path, survey.found.files, table["path"].tolist())
            return path
        except InputError as error:
            survey.cautions.append(f"Passed over a table of eyes. {error}")
    return None


def _shrunk(shape: Shape, longest: int) -> Shape:
    scale = min(1, longest / max(shape))
    return max(1, round(shape[0] * scale)), max(1, round(shape[1] * scale))
