"""Do two images show one person? Asked only of people whom no fit has seen."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
import pandas as pd

from facebench import folds
from facebench.errors import InputError
from facebench.folds import NO_GROUP, FoldSpec, Splits
from facebench.objectives import pair_models, pair_splits
from facebench.objectives.base import Measure, Objective
from facebench.objectives.operating_points import Far, decimal, distinct_rates
from facebench.objectives.pair_design import PairDesign
from facebench.objectives.pair_distances import Pairs
from facebench.objectives.pair_readout import TAR, PairReadout, far_of
from facebench.objectives.pair_values import (
    PairTrials,
    groupings,
    pair_interval,
    trial_values,
)
from facebench.objectives.per_class import thinned
from facebench.objectives.trials import Trials
from facebench.series import Series
from facebench.types import Array, Floats, Ints, Mask

if TYPE_CHECKING:
    from facebench.models.model import Model

DEFAULT_FAR = (0.01, 0.001)
FEW_PAIRS = 50_000  # a result with no more keeps its pairs' scores unasked
INNER = "inner"  # the name of the splits in which `select` chooses, by the leading measure


class PairMeasure(Measure):
    """A result lacks a measure for which its splits have too few pairs."""

    def variants_of(self, series: Series) -> list[int]:
        return super().variants_of(series) * (self.name in (series.predicted.dtype.names or ()))


EER = PairMeasure("eer", "equal error rate", lower_is_better=True)
AUC = PairMeasure("auc", "ROC area")
PAIR_ACCURACY = PairMeasure("pair_accuracy", "pair accuracy")
FMR = PairMeasure("fmr", "false match rate", lower_is_better=True)
FNMR = PairMeasure("fnmr", "false non-match rate", lower_is_better=True)


class Verification(Objective):
    baseline_name = "guessing"
    baseline_phrase = "Guessing"
    estimator_type = "classifier"
    report = "facebench.report.run.verification:pair_details"
    export = "facebench.report.run.pair_scores:write_scores"
    pictures_bases = False  # that would fit the tested people too
    option_types: ClassVar[Mapping[str, Any]] = {"far": Far, "scores": bool}
    # Each fold has its own thresholds, so ten small ones would flatter the rates.
    defaults: ClassVar[Mapping[str, Any]] = {"folds": {"k": 2}}

    def __init__(
        self,
        table: pd.DataFrame,
        label: str,
        classes: Sequence[str] = (),
        options: Mapping[str, Any] | None = None,
    ) -> None:
        if "subject" not in table:
            table = table.assign(subject=table[label])
        if not folds.is_identity(table, label):
            raise InputError(
                f"verification asks who is who, and {label} does not say. Write label: subject."
            )
        super().__init__(table, label, (), options)
        self._designs: dict[Splits, PairDesign] = {}
        self.groupings = groupings(table, (options or {}).get("report_by"))
        rates = distinct_rates(self.options.get("far", DEFAULT_FAR))
        tars = (
            PairMeasure(f"{TAR}{decimal(x)}", f"true accepts at {decimal(100 * x)}% false")
            for x in rates
        )
        self.measures = (EER, AUC, *tars, PAIR_ACCURACY, *[FMR, FNMR] * bool(self.groupings))

    @cached_property
    def y(self) -> Ints:
        return self.people

    @cached_property
    def is_identity(self) -> bool:
        return False  # the label names people, but those who are tested never train

    @cached_property
    def every_pair(self) -> Pairs:
        return Pairs(self.people, folds.codes(self.table["digest"]))

    def pairs(self, splits: Splits) -> list[Pairs]:
        """Each split's trials, among its test images."""
        return self._design(splits).pairs

    @property
    def description(self) -> str:
        return (
            "The task is verification: to tell whether two images show one person, for people who "
            "never train. A pair's score is minus the distance between its features. Each measure "
            "is taken in each fold, and averaged. A condition changes one image of a pair."
        )

    def splits(self, spec: FoldSpec, group: str | None) -> Splits:
        if spec.pairs:
            splits = pair_splits.listed(spec.name, spec.pairs, self.table, self.every_pair)
        elif spec.per_class:  # each half of the people trains for the other
            splits = thinned(self.draw(spec, 2, group), spec.per_class, self.table, self.people)
        elif spec == FoldSpec(spec.place, spec.seed):
            everyone = np.ones((1, len(self.table)), bool)
            splits = Splits(spec.name, "none", ~everyone, everyone)
        else:
            return super().splits(spec, group)
        return self.checked(splits, spec)

    def draw(self, spec: FoldSpec, k: int, group: str | None) -> Splits:
        if spec.group == NO_GROUP:
            raise InputError("verification never has a person on both sides. Remove group.")
        everyone, units = np.ones(len(self.table), bool), self._units(group)
        draw = k, spec.repeats, spec.seed
        return pair_splits.drawn(spec.name, self.every_pair, units, everyone, *draw)

    def inner(self, outer: Splits, k: int, group: str | None) -> tuple[Splits, ...]:
        if not outer.train.any():
            raise InputError("no image trains, so none is left to choose by. Use folds: {k: 5}.")
        every, units = self.every_pair, self._units(group)
        found = [pair_splits.drawn(INNER, every, units, t, k, 1, outer.seed) for t in outer.train]
        for splits in found:
            pair_splits.check(splits, self.table, every)
        return tuple(found)

    def checked(self, splits: Splits, spec: FoldSpec) -> Splits:
        pair_splits.check(splits, self.table, self.every_pair)
        design = self._design(splits)
        if "far" in self.options and (lacking := design.lacking_impostors):
            raise InputError(f"{lacking} Raise far, or test more people at once with fewer folds.")
        for name, groups in self.groupings.items():
            if not design.measured(groups):
                raise InputError(
                    f"a group's rates come from the pairs within it, and no value of {name} has "
                    "both a matching pair and an impostor in one fold. Remove it from report_by."
                )
        return splits

    def check_model(self, model: "Model", splits: Splits) -> None:
        pair_models.check(model, splits)

    def sized(self, model: "Model", n_images: int, shape: tuple[int, ...], where: str) -> "Model":
        return pair_models.sized(model, n_images, shape, where)

    def notes(self, splits: Splits, spec: FoldSpec, group: str | None) -> Iterator[str]:
        return self._design(splits).notes(spec.name)

    def readout(self, splits: Splits, split: int) -> PairReadout:
        design = self._design(splits)
        pairs = design.pairs[split]
        if splits.name == INNER:
            return PairReadout((EER.name, AUC.name), pairs, (), None, False)
        groups = tuple(each[splits.test[split]] for each in self.groupings.values())
        keeps = self.options.get("scores", design.n_pairs <= FEW_PAIRS)
        thresholds = design.thresholds[split] if PAIR_ACCURACY.name in design.measures else None
        return PairReadout(design.measures, pairs, groups, thresholds, keeps)

    def trials(self, splits: Splits, tested: Mask | None = None) -> Trials:
        trials = PairTrials.of(splits, self.people, self.pairs(splits), tested)
        self._grouping(trials)  # which refuses images that the readout never took apart
        return trials

    def values(
        self, measure: Measure, series: Series, variants: Sequence[int], trials: Trials
    ) -> Array:
        stored = series.predicted[measure.name][list(variants), :, self._grouping(trials)]
        return trial_values(stored[:, trials.index], trials)

    def interval(self, measure: Measure, trials: Trials, totals: Floats) -> tuple[Floats, Floats]:
        return pair_interval(trials, totals)

    def baseline(self, measure: Measure, trials: Trials) -> float:
        if measure == PAIR_ACCURACY and (listed := trials.splits.pairs) is not None:
            return float(0.5 + abs(listed[:, 3].mean() - 0.5))
        return far_of(measure.name) if measure.name.startswith(TAR) else 0.5

    def answers(self, series: Series, variant: int) -> dict[str, Array]:
        """A pair has an answer, but an image only a share in the errors."""
        values = series.predicted[EER.name][variant, :, 0]
        split = series.splits.trial_split
        sizes = np.bincount(split)[split]
        return {"influence_on_eer": (values - np.bincount(split, values)[split] / sizes) / sizes}

    def _grouping(self, trials: Trials) -> int:
        """Which of the readout's groupings has just these images as a group."""
        tested = trials.splits.test.any(axis=0)
        if trials.tested is None or (chosen := trials.tested[tested]).all():
            return 0
        for index, groups in enumerate(self.groupings.values(), 1):
            if np.array_equal(chosen, groups[tested] == groups[tested][chosen.argmax()]):
                return index
        raise InputError(
            "A group's rates come from the pairs within it, which a run of verification does not "
            "keep. Name the column in report_by, and run it again."
        )

    def _units(self, group: str | None) -> Ints:
        """People, joined by any shared photograph or value of `group`."""
        whole = self.table.assign(digest=folds.units(self.table, "subject"))
        return folds.units(whole, group)

    def _design(self, splits: Splits) -> PairDesign:
        names = tuple(measure.name for measure in self.measures)
        design = PairDesign(splits, self.every_pair, names, self.groupings)
        return self._designs.setdefault(splits, design)
