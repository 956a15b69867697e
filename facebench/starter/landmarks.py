"""Finding the landmarks that lie beside a folder's images."""

from contextlib import suppress
from pathlib import Path
from typing import Any

from facebench.datasets.eyes import HEADERS
from facebench.datasets.labelling.tables import read_table
from facebench.datasets.labelling.values import find_column
from facebench.datasets.landmarks import read_landmarks
from facebench.datasets.marking.finding import landmarks_beside
from facebench.datasets.marking.formats import (
    FEWEST_POINTS,
    SUFFIXES,
    bare_point_table,
    coordinate_columns,
)
from facebench.errors import InputError
from facebench.starter.survey import Survey


def take_landmarks(survey: Survey) -> Path | None:
    """Where they are. Their files are then neither labels nor unread."""
    files = survey.found.files
    has_labels = {path: _has_labels(path) for path in survey.tables}
    tables = [path for path in survey.tables if has_labels[path] is not None]
    source = landmarks_beside(survey.place, files, list(files), also=tables)
    survey.tables = [path for path in survey.tables if has_labels[path] is not False]
    if source:
        survey.unread = [
            path for path in survey.unread if path != source and path.suffix.lower() not in SUFFIXES
        ]
    return source


def are_usable(source: Path, survey: Survey, paths: list[str]) -> bool:
    try:
        points, _ = read_landmarks(source, survey.found, paths)
    except InputError as error:
        survey.cautions.append(f"Passed over the landmarks. {error}")
        return False
    survey.seen.append(f"{source.name} gives {points.shape[1]} landmarks for each image.")
    return True


def with_shape_and_texture(methods: list[Any]) -> list[Any]:
    """They take the classifier of any method that has one of its own."""
    own = next((each for each in methods if isinstance(each, dict) and "classifier" in each), None)
    names = ("shape", "texture")
    return [*methods, *({"name": n, "classifier": own["classifier"]} if own else n for n in names)]


def _has_labels(path: Path) -> bool | None:
    """Whether a table of landmarks has labels or eyes too; None for any other table."""
    with suppress(InputError):
        if (rows := bare_point_table(path)) and len(rows[0][1]) >= FEWEST_POINTS:
            return False
        table = read_table(path, None, plain=True)
        pairs = coordinate_columns(table.columns)
        if pairs == [("x", "y")] and "path" in table:
            return False if len(table) >= FEWEST_POINTS * table["path"].nunique() else None
        if len(pairs) >= FEWEST_POINTS:
            has_eyes = find_column(table, *HEADERS["left_x"]) is not None
            return has_eyes or len(table.columns) > 2 * len(pairs) + 1
    return None
