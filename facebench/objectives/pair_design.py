"""What one way of splitting can measure, on which pairs, and what it must leave out."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from facebench.folds import Splits
from facebench.objectives import pair_splits
from facebench.objectives.pair_distances import Pairs
from facebench.objectives.pair_readout import TAR, far_of, has_enough
from facebench.objectives.pair_thresholds import Thresholds
from facebench.types import Ints

FEW_PEOPLE = 10


@dataclass(frozen=True)
class PairDesign:
    splits: Splits
    every: Pairs  # of the whole data set
    wanted: tuple[str, ...]  # the names of measures
    groupings: Mapping[str, Ints]

    @cached_property
    def pairs(self) -> list[Pairs]:
        """Each split's trials, among its test images."""
        each = range(len(self.splits.test))
        return [pair_splits.tested(self.splits, split, self.every) for split in each]

    @cached_property
    def thresholds(self) -> list[Thresholds]:
        each = range(len(self.splits.test))
        return [pair_splits.thresholds(self.splits, split, self.every) for split in each]

    @cached_property
    def n_pairs(self) -> int:
        return sum(sum(each.counts()) for each in self.pairs)

    @cached_property
    def measures(self) -> tuple[str, ...]:
        """Those that every split has the pairs for."""

        def is_possible(name: str) -> bool:
            if name.startswith(TAR):
                return all(has_enough(each, far_of(name)) for each in self.pairs)
            return name != "pair_accuracy" or all(
                all(each.trained.pairs.counts()) for each in self.thresholds
            )

        return tuple(filter(is_possible, self.wanted))

    @property
    def lacking_impostors(self) -> str:
        """A sentence on the rates that it has too few for, if any."""
        names = [name for name in self.wanted if name.startswith(TAR) and name not in self.measures]
        if not names:
            return ""
        fewest = min(each.counts()[1] for each in self.pairs)
        return (
            f"{' and '.join(names)} would need {np.ceil(1 / min(map(far_of, names)) - 1e-9):,.0f} "
            f"impostor pairs in each fold, and one has only {fewest:,}."
        )

    def measured(self, groups: Ints) -> set[int]:
        """The groups that have both kinds of pair in some split."""
        return {
            int(groups[test][images[0]])
            for test, pairs in zip(self.splits.test, self.pairs, strict=True)
            for images, _ in pairs.by_group(groups[test])
        }

    def notes(self, name: str) -> Iterator[str]:
        left, splits = f"Left out of '{name}':", self.splits
        if self.lacking_impostors:
            yield f"{left} {self.lacking_impostors}"
        if "pair_accuracy" not in self.measures:
            yield f"{left} pair_accuracy, as there are no training pairs to set its threshold."
        if copies := pair_splits.copies_listed(splits, self.every):
            yield f"{left} {copies:,} pair(s) of copies of one photograph."
        for column, groups in self.groupings.items():
            if few := set(groups[splits.test.any(axis=0)].tolist()) - self.measured(groups):
                yield f"{left} {len(few):,} group(s) of {column} with too few pairs."
        if (fewest := min(len(np.unique(each.people)) for each in self.pairs)) < FEW_PEOPLE:
            remedy = " Fewer folds test more." * (len(splits.test) > 2 * splits.repeats)
            yield (
                f"'{name}' tests as few as {fewest} people at a time. A threshold suits so few "
                f"better than it would many, so the rates are optimistic.{remedy}"
            )
