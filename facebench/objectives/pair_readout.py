"""From the features of a split's test images to a few values for each. No feature is kept."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from facebench.decisions import Summary
from facebench.objectives.pair_distances import Distance, Pairs
from facebench.objectives.pair_rates import Rates
from facebench.objectives.pair_thresholds import Thresholds
from facebench.types import Array, Floats, Ints

TAR = "tar@"


@dataclass(frozen=True)
class PairReadout:
    """It knows which test pairs match, but meets only a method that is already fitted.

    Answers are records (m, groupings), with a field for each measure. The first grouping is of
    all pairs. In each other, an image's values come from the pairs within its own group, and
    are NaN where those are too few.
    """

    compares: ClassVar[bool] = True

    measures: tuple[str, ...]
    pairs: Pairs
    groupings: tuple[Ints, ...]  # each test image's group
    thresholds: Thresholds | None  # None unless pair_accuracy is measured
    keeps_pairs: bool

    def answers(
        self, estimator: Distance, X: Array, y: Array, is_ours: bool
    ) -> tuple[Array, Floats, Summary]:
        size = len(self.pairs.people)
        X = estimator.prepared(X)
        references, probes = X[:size], X[size:] if len(X) > size else None
        whole = Rates(scored := self.pairs.scored(estimator, references, probes))
        learnt = self.thresholds.of(estimator, references) if self.thresholds else None
        thresholds = whole.equal_threshold, learnt
        fields = [(name, float) for name in self.measures]
        found = np.full((size, 1 + len(self.groupings)), np.nan, fields)
        self._fill(found[:, 0], slice(None), whole, self.pairs, *thresholds)
        for column, groups in enumerate(self.groupings, 1):
            for images, pairs in self.pairs.by_group(groups):
                changed = None if probes is None else probes[images]
                rates = Rates(pairs.scored(estimator, references[images], changed))
                self._fill(found[:, column], images, rates, pairs, *thresholds)
        summary = whole.curves()
        if self.keeps_pairs:
            blocks = (scored.genuine, *scored.impostors())
            kept = [each.distances[np.isfinite(each.distances)] for each in blocks]
            summary |= {"genuine": kept[0], "impostors": np.concatenate(kept[1:])}
        return found, np.empty((size, 0), np.float32), summary

    def _fill(
        self,
        found: Array,
        images: Ints | slice,
        rates: Rates,
        pairs: Pairs,
        shared: float,
        learnt: Floats | None,
    ) -> None:
        found["eer"][images], found["auc"][images] = rates.eer(), rates.auc()
        for name in self.measures:
            if name.startswith(TAR) and has_enough(pairs, far := far_of(name)):
                found[name][images] = rates.tar(far)
        if self.thresholds and learnt is not None:
            parts = self.thresholds.parts[images]
            found["pair_accuracy"][images] = rates.accuracy(learnt, parts, pairs.weight)
        if "fmr" in self.measures:
            found["fmr"][images], found["fnmr"][images] = rates.errors(shared)


def far_of(measure: str) -> float:
    return float(measure.removeprefix(TAR))


def has_enough(pairs: Pairs, far: float) -> bool:
    """Whether this rate allows even one false accept."""
    return far * pairs.counts()[1] >= 1 - 1e-9
