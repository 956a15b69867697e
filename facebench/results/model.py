"""Everything that a run found. Analysis and reports need nothing else, not even the images."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, cast

import numpy as np
import pandas as pd

from facebench.datasets.faces import About
from facebench.datasets.labelling.values import column_named, natural_key
from facebench.folds import Splits
from facebench.objectives import DEFAULT_TASK, objective_class
from facebench.objectives.base import Measure, Objective
from facebench.objectives.trials import Trials
from facebench.series import Series
from facebench.types import Floats, Pixels, Shape

# The field lists BANCA's conditions from easiest to hardest, not by the alphabet.
_CUSTOMARY_ORDER = {"controlled": -3, "degraded": -2, "adverse": -1}
NO_VALUE = "(empty)"
TOTAL = "all"
DEVIATIONS = 3  # how far along a component its pictures lie


@dataclass(frozen=True)
class Group:
    """The test images that have one value in each of some columns."""

    by: tuple[str, ...]
    values: tuple[str, ...]
    name: str  # as metrics.csv has it
    trials: Trials

    @property
    def people(self) -> int:
        return self.trials.n_counted_people

    @property
    def images(self) -> int:
        return len(np.unique(self.trials.counted))


@dataclass(frozen=True)
class Basis:
    """A PCA method fitted to all images, for figures only: no accuracy comes from it.

    Pictures are left out when they would be made of so few people as to show one.
    """

    method: str
    settings: str
    variance: Floats  # (k,) each component's share of the method's own total variance
    components: Floats | None = None  # (at most 40, height, width), and 3 in colour
    weights: Floats | None = None  # (height, width), summing to 1
    mean: Pixels | None = None  # the mean face as the method sees it, from 0 to 255
    modes: Pixels | None = None  # (at most 6, 2, ...) that face at -DEVIATIONS and +DEVIATIONS

    @property
    def name(self) -> str:
        return f"{self.method} ({self.settings})" if self.settings else self.method


@dataclass(frozen=True)
class Walk:
    """Average faces along the label, each a blend of many people."""

    name: str  # of the basis that rebuilt them; "" for the images themselves
    towards: str  # the class whose mean is at stop 1; "" where the stops are the label's values
    away: str  # the class at stop -1, where there are only two
    stops: tuple[float, ...]
    faces: Pixels  # one a stop, from 0 to 255


@dataclass(frozen=True, eq=False)
class Run:
    name: str
    config: dict[str, Any]  # resolved, as config.yaml holds it
    about: About
    label: str
    classes: tuple[str, ...]
    shape: Shape
    images: pd.DataFrame  # a row of text an image: path, digest, the label, often subject
    splits: dict[str, Splits]  # by name
    series: tuple[Series, ...]
    task: str = DEFAULT_TASK
    colour: bool = False
    bases: tuple[Basis, ...] = ()
    walks: tuple[Walk, ...] = ()
    mean_face: Floats | None = None  # an image in 0..1, over many people
    report_by: str | None = None  # the column whose values are reported apart
    also_by: tuple[str, ...] = ()  # further such columns, which only the tables of groups show
    development: tuple[str, ...] = ()  # values of `report_by` on which settings were chosen
    no_face: tuple[str, ...] = ()  # paths of images left out because no face was found
    notes: tuple[str, ...] = ()  # what a reader must know: leaks, duplicates, missing faces
    # fingerprint, seed, versions, timings, command
    provenance: dict[str, Any] = field(default_factory=dict)

    @cached_property
    def objective(self) -> Objective:
        return objective_class(self.task)(self.images, self.label, self.classes, self.config)

    @property
    def measure(self) -> Measure:
        """The one that leads its tables."""
        return self.objective.measures[0]

    @property
    def group_columns(self) -> tuple[str, ...]:
        return tuple(filter(None, (self.report_by, *self.also_by)))

    def trials_by(self, folds: str, by: str | None) -> dict[str, Trials]:
        """The trials for each value of a column among tested images, or all of them under ""."""
        if by is None:
            return {"": self.objective.trials(self.splits[folds])}
        groups = self._groups(folds, (column_named(self.images, by, "by"),))
        return {group.values[0]: group.trials for group in groups}

    def groupings(self, folds: str) -> dict[tuple[str, ...], list[Group]]:
        """The groups of each column of the config's `report_by`, and then of all together."""
        ways = dict.fromkeys([*((column,) for column in self.group_columns), self.group_columns])
        return {by: self._groups(folds, by) for by in ways if by}

    def _groups(self, folds: str, by: tuple[str, ...]) -> list[Group]:
        splits, cells = self.splits[folds], self.images[list(by)].replace("", NO_VALUE)
        number, distinct = pd.MultiIndex.from_frame(cells).factorize()
        keys, found = cast("list[tuple[str, ...]]", distinct.tolist()), []
        for index in np.unique(number[splits.test.any(axis=0)]):
            name = ", ".join(map(self.value_name, by, keys[index]))
            found.append(
                Group(by, keys[index], name, self.objective.trials(splits, number == index))
            )
        found = [group for group in found if group.images]
        return sorted(found, key=lambda group: list(map(_value_order, group.values)))

    def value_name(self, column: str, value: str) -> str:
        """A group's value, with its column if it could be taken for the total or another group."""
        return f"{column}={value}" if value == TOTAL or column in self._ambiguous else value

    @cached_property
    def _ambiguous(self) -> set[str]:
        """The further columns whose bare values could be taken for another group's."""
        values = {column: set(self.images[column]) for column in self.group_columns}
        return {
            column
            for column in self.also_by
            if any(values[column] & values[other] for other in values if other != column)
        }

    def people_in_training(self, folds: str) -> float | None:
        """The share of trials whose person also trained; None if unknown, or no leak."""
        return self._shared.get(folds)

    @cached_property
    def _shared(self) -> dict[str, float]:
        apart = self.splits if self.objective.group else {}
        return {name: splits.shared(self.objective.people) for name, splits in apart.items()}


def _value_order(value: str) -> tuple[int, tuple[str, str]]:
    return _CUSTOMARY_ORDER.get(value.casefold(), 0), natural_key(value)
