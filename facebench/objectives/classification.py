"""Which class is each image of? Nothing else compares a prediction with a label."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from facebench import folds
from facebench.datasets.labelling.values import natural_key
from facebench.errors import InputError, listing
from facebench.folds import FoldSpec, Splits
from facebench.objectives import class_splits
from facebench.objectives.base import Measure, Objective
from facebench.objectives.class_readout import ClassReadout
from facebench.objectives.intervals import rate_interval
from facebench.objectives.per_class import per_class_splits
from facebench.objectives.trials import Trials
from facebench.series import Series
from facebench.types import Array, Floats, Ints, Mask

ACCURACY = Measure("accuracy", "accuracy")
BALANCED = Measure("balanced_accuracy", "balanced accuracy")


class Classification(Objective):
    measures: tuple[Measure, ...] = (ACCURACY, BALANCED)
    baseline_name = "majority class"
    baseline_phrase = "Always answering the commonest class"
    estimator_type = "classifier"
    report = "facebench.report.run.classification:class_details"

    def __init__(
        self,
        table: pd.DataFrame,
        label: str,
        classes: Sequence[str] = (),
        options: Mapping[str, Any] | None = None,
    ) -> None:
        classes = classes or sorted(table[label].unique(), key=natural_key)
        super().__init__(table, label, classes, options)
        self.scores_a_trial = len(self.classes)
        if len(self.classes) < 2:
            raise InputError(
                f"every image is '{self.classes[0]}', and there must be two classes or more. "
                "Check the label's column, and dataset.where."
            )

    @cached_property
    def y(self) -> Ints:
        """Each image's index into `classes`."""
        return np.asarray(pd.Index(self.classes).get_indexer(pd.Index(self.table[self.label])))

    def readout(self, splits: Splits, split: int) -> ClassReadout:
        return ClassReadout(len(self.classes))

    @property
    def description(self) -> str:
        among = f"{len(self.classes):,} classes: {listing(self.classes)}"
        return f"The task is to tell each image's {self.label} among {among}."

    def hits(self, series: Series, variants: int | Sequence[int]) -> Mask:
        """Which trials a variant got right, (trials,), or each of several, (variants, trials)."""
        truth = self.y[series.splits.trial_image]
        return np.asarray(series.predicted[np.asarray(variants)] == truth)

    def answers(self, series: Series, variant: int) -> dict[str, Array]:
        predicted = np.array(self.classes)[series.predicted[variant]]
        return {"predicted": predicted, "correct": self.hits(series, variant)}

    def values(
        self, measure: Measure, series: Series, variants: Sequence[int], trials: Trials
    ) -> Array:
        hits = self.hits(series, variants).take(trials.index, axis=1)
        if measure != BALANCED:
            return hits
        _, truth, sizes = np.unique(self.y[trials.image], return_inverse=True, return_counts=True)
        by_class = hits.take(np.argsort(truth, kind="stable"), axis=1)
        recalls = np.add.reduceat(by_class, np.cumsum(sizes) - sizes, axis=1, dtype=float) / sizes
        influence = self._weights(trials) * (hits - recalls.take(truth, axis=1))
        return np.asarray(recalls.mean(axis=1, keepdims=True) + influence)

    def interval(self, measure: Measure, trials: Trials, totals: Floats) -> tuple[Floats, Floats]:
        return rate_interval(trials, totals, self._weights(trials) if measure == BALANCED else None)

    def baseline(self, measure: Measure, trials: Trials) -> float:
        sizes = np.bincount(self.y[trials.image])
        return float(
            1 / np.count_nonzero(sizes) if measure == BALANCED else max(sizes) / sum(sizes)
        )

    def splits(self, spec: FoldSpec, group: str | None) -> Splits:
        if spec.per_class:
            return per_class_splits(spec, self.table, self.y, self.classes, group)
        if spec.sets:
            sides = folds.fixed_split(spec.name, self.table, spec.train or {})
            class_splits.check_shared(sides, self.y, self.classes, self.is_identity)
        return super().splits(spec, group)

    def draw(self, spec: FoldSpec, k: int, group: str | None) -> Splits:
        units = folds.units(self.table, group)
        class_splits.check_drawable(self.y, units, folds.units(self.table, None), k)
        dealt = class_splits.testable(self.y, units) if self._skips(spec) else None
        return folds.k_fold(spec.name, self.y, units, k, spec.repeats, spec.seed, dealt)

    def inner(self, outer: Splits, k: int, group: str | None) -> tuple[Splits, ...]:
        return class_splits.inner(outer, self.y, folds.units(self.table, group), k)

    def checked(self, splits: Splits, spec: FoldSpec) -> Splits:
        class_splits.check_trained(splits, spec, self.y, self.classes, self._skips(spec))
        return class_splits.without_untrained(splits, self.y) if self._skips(spec) else splits

    def notes(self, splits: Splits, spec: FoldSpec, group: str | None) -> Iterator[str]:
        """Who is never tested, for want of a training image."""
        left = ~(splits.test.any(axis=0) | (splits.train[0] if spec.train else False))
        if spec.per_class:  # a draw may pass over any image, but not a whole class
            left = ~np.isin(self.y, self.y[~left])
        if left.any():
            names = [self.classes[index] for index in np.unique(self.y[left])]
            cause = "that have no training image in their fold"
            if spec.per_class:
                cause = "with too few images, which only train, as distractors"
            elif spec.k:
                unit = group or "photograph (copies count as one)"
                cause = f"with only one {unit}, which only train, as distractors"
            who = "people" if self.is_identity else "classes"
            yield (
                f"{spec.name} never tests {left.sum():,} image(s) of {len(names):,} of the "
                f"{len(self.classes):,} {who}, those {cause}: {listing(names, 4)}."
            )

    def _skips(self, spec: FoldSpec) -> bool:
        # A person with one photograph is usual; any other such class is likelier a slip.
        return spec.skips_untrained or bool(spec.k and self.is_identity)

    def _weights(self, trials: Trials) -> Floats:
        """How much each trial counts when the classes count equally; 1 on average."""
        sizes = np.bincount(truth := self.y[trials.image])
        return np.asarray(len(truth) / np.count_nonzero(sizes) / sizes[truth])
