"""Finding a list of pairs about a folder's images, and who is who in it."""

from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from facebench.datasets.labelling.table_formats import TABLE_SUFFIXES
from facebench.datasets.labelling.values import find_column
from facebench.errors import InputError
from facebench.folds import codes
from facebench.networks.grouping import linked
from facebench.objectives.pair_lists import images_of, read_pairs
from facebench.starter.survey import Survey
from facebench.types import Ints


class PairList(NamedTuple):
    path: Path
    rows: pd.DataFrame
    images: Ints  # (pairs, 2) positions in the survey's table

    def leaves_training(self, table: pd.DataFrame) -> bool:
        """Whether every fold has several other people to train on."""
        people = table["subject"].reindex(self.images.ravel()).to_numpy()
        tested = pd.Series(people).groupby(self.rows["fold"].to_numpy().repeat(2)).nunique()
        return bool(table["subject"].nunique() - tested.max() > 1)


def lists_among(paths: list[Path]) -> dict[Path, pd.DataFrame]:
    lists = {}
    for path in (path for path in paths if path.suffix.lower() in TABLE_SUFFIXES):
        with suppress(InputError):
            lists[path] = read_pairs(path)
    return lists


def take_lists(survey: Survey) -> dict[Path, pd.DataFrame]:
    """The lists of pairs, which this takes from among the tables that may hold labels."""
    lists = lists_among(survey.tables)
    survey.tables = [path for path in survey.tables if path not in lists]
    survey.unread = [path for path in survey.unread if path not in lists]
    return lists


def fullest(lists: dict[Path, pd.DataFrame], survey: Survey) -> PairList | None:
    """Of those that are about these images, the one with most folds, and then most pairs."""
    found, paths = [], survey.found.table["path"].tolist()
    for path, rows in lists.items():
        try:
            found.append(PairList(path, rows, images_of(rows, paths, path)))
        except InputError as error:
            survey.cautions.append(f"Passed over a list of pairs. {error}")
    return max(found, key=lambda each: (each.rows["fold"].nunique(), len(each.rows)), default=None)


def with_people(survey: Survey, pairs: PairList) -> pd.DataFrame:
    """The images with their `subject`: a column that agrees with the list, or else its matches."""
    written, same = survey.found.table, pairs.rows["same"].to_numpy()
    table = written.assign(
        **{f.name: list(f.values) for f in survey.fields if f.name not in written}
    )
    first = [find_column(table, "subject") or "path"]
    for name in dict.fromkeys([*first, *table]):
        people = codes(table[name])[pairs.images]
        if np.array_equal(people[:, 0] == people[:, 1], same):
            return table.assign(subject=table[name])[table[name] != ""]

    people = linked(len(table), *pairs.images[same].T)
    survey.cautions.append(
        f"Only the matches in {pairs.path.name} say who is who, so one person may count as "
        "several, and be on both sides of a split. Name them in the table of labels if you can."
    )
    names = [f"person{number + 1}" for number in people]
    return table.assign(subject=names).iloc[np.unique(pairs.images)]
