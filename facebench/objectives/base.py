"""What every objective provides."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import pandas as pd

from facebench import folds
from facebench.decisions import Comparison, Readout
from facebench.errors import InputError
from facebench.folds import FoldSpec, Splits
from facebench.objectives.intervals import rate_interval
from facebench.objectives.trials import Trials
from facebench.series import Series
from facebench.types import Array, Floats, Ints, Mask

if TYPE_CHECKING:
    from facebench.models.model import Model


class Measure(NamedTuple):
    name: str  # in metrics.csv
    title: str
    is_rate: bool = True  # from 0 to 1, and shown in percent
    lower_is_better: bool = False
    needs_scores: bool = False  # and so exists for one variant of a series only

    @property
    def sign(self) -> int:
        """Times this, more is better."""
        return -1 if self.lower_is_better else 1

    @property
    def scale(self) -> int:
        """From its own units to those that people read."""
        return 100 if self.is_rate else 1

    def variants_of(self, series: Series) -> list[int]:
        """The series' results that it exists for."""
        results = [index for index, variant in enumerate(series.variants) if variant.is_result]
        return [series.scored] if self.needs_scores else results


class Objective(ABC):
    """One question about one table of images.

    A measure is the mean of a value for each trial, as accuracy is of hits. Intervals, paired
    tests, groups, `select` and the reports all work from those values, and know no more.
    """

    measures: tuple[Measure, ...]  # the first leads
    baseline_name: ClassVar[str]  # in tables and legends
    baseline_phrase: ClassVar[str]  # the subject of a sentence
    estimator_type: ClassVar[str]  # in scikit-learn's words
    report: ClassVar[str] = ""  # the import path of a function that adds to the page
    export: ClassVar[str] = ""  # and of one that adds files to the run's folder
    summary: ClassVar[str] = ""  # and of one that makes the main table of a design's results
    pictures_bases: ClassVar[bool] = True  # whether a PCA may be fitted to all images, for figures

    scores_a_trial = 1  # about so many are kept, for planning memory

    # The config's top-level keys that only this task takes, each with its type.
    option_types: ClassVar[Mapping[str, Any]] = {}
    defaults: ClassVar[Mapping[str, Any]] = {}  # of other keys, where they are not the usual

    def __init__(
        self,
        table: pd.DataFrame,
        label: str,
        classes: Sequence[str] = (),
        options: Mapping[str, Any] | None = None,
    ) -> None:
        self.table, self.label, self.classes = table, label, tuple(classes)
        self.options = {
            key: value for key, value in (options or {}).items() if key in self.option_types
        }

    @cached_property
    @abstractmethod
    def y(self) -> Array:
        """What estimators are fitted to, (images,)."""

    @abstractmethod
    def readout(self, splits: Splits, split: int) -> Readout | Comparison: ...

    @property
    @abstractmethod
    def description(self) -> str:
        """A sentence for the report's protocol."""

    @abstractmethod
    def values(
        self, measure: Measure, series: Series, variants: Sequence[int], trials: Trials
    ) -> Array:
        """Values (variants, trials) whose mean is the measure.

        Where that is no plain mean, each is the measure plus the trial's influence on it.
        """

    @abstractmethod
    def baseline(self, measure: Measure, trials: Trials) -> float:
        """What the measure would be without a look at the faces."""

    def answers(self, series: Series, variant: int) -> dict[str, Array]:
        """Columns that say what a variant answered in each trial."""
        return {"predicted": series.predicted[variant]}

    def interval(self, measure: Measure, trials: Trials, totals: Floats) -> tuple[Floats, Floats]:
        """The ends of the 95% interval, from each person's sum of values (variants, people)."""
        return rate_interval(trials, totals)

    def splits(self, spec: FoldSpec, group: str | None) -> Splits:
        """Those that the config's entry asks for."""
        if spec.k:
            return self.checked(self.draw(spec, spec.k, group), spec)
        if spec.column:
            return self.checked(folds.given_folds(spec.name, self.table, spec.column), spec)
        if spec.train:
            return self.checked(folds.fixed_split(spec.name, self.table, spec.train), spec)
        if spec.per_class:
            raise InputError("this task has no classes. Write folds: {k: 10}.")
        raise InputError("this goes with task: verification. Add that, or write folds: {k: 10}.")

    def check_model(self, model: "Model", splits: Splits) -> None:  # noqa: B027
        """Refuse a model that cannot answer this question on these splits."""

    def sized(self, model: "Model", n_images: int, shape: tuple[int, ...], where: str) -> "Model":
        """The model as it answers this question from so many training images."""
        return model.sized(n_images, shape, where)

    @abstractmethod
    def draw(self, spec: FoldSpec, k: int, group: str | None) -> Splits:
        """Drawn folds that keep each value of `group` whole."""

    @abstractmethod
    def inner(self, outer: Splits, k: int, group: str | None) -> tuple[Splits, ...]:
        """Folds of each split's training images, for `select`."""

    def checked(self, splits: Splits, spec: FoldSpec) -> Splits:
        """Drawn or given splits, less any trials that cannot be made; or a refusal."""
        return splits

    def notes(self, splits: Splits, spec: FoldSpec, group: str | None) -> Iterator[str]:
        """What a reader must know of these splits."""
        yield from ()

    @cached_property
    def people(self) -> Ints:
        return folds.person_codes(self.table)

    @cached_property
    def is_identity(self) -> bool:
        """Whether the same people must train and be tested."""
        return folds.is_identity(self.table, self.label)

    @property
    def group(self) -> str | None:
        """The column that stays on one side of each split, unless the config says otherwise."""
        return "subject" if "subject" in self.table and not self.is_identity else None

    def trials(self, splits: Splits, tested: Mask | None = None) -> Trials:
        return Trials(splits, self.people, self.is_identity, tested)
