"""From each split's values to a mean over splits, with an interval that counts both people."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from facebench import folds
from facebench.datasets.labelling.values import find_column
from facebench.folds import Splits
from facebench.objectives.intervals import Z, inflation, mean_and_variance, wilson
from facebench.objectives.pair_distances import Pairs
from facebench.objectives.trials import Trials
from facebench.types import Floats, Ints, Mask

# Added to what was seen, so that a few people who all agree do not prove that everyone would.
UNSEEN_PEOPLE = 0.25


@dataclass(frozen=True)
class PairTrials(Trials):
    """Someone with one photograph says nothing of false rejects, so matching pairs set the size."""

    # For each of the splits' trials: how many matching pairs its image is in, and whether its
    # split has both kinds of pair among the images that count.
    genuine: Ints = field(kw_only=True)
    is_measured: Mask = field(kw_only=True)

    @classmethod
    def of(cls, splits: Splits, people: Ints, pairs: list[Pairs], tested: Mask | None) -> Self:
        genuine, is_measured = [], []
        for test, whole in zip(splits.test, pairs, strict=True):
            counts = np.ones(test.sum(), bool) if tested is None else tested[test]
            within = whole.among(np.flatnonzero(counts))
            genuine.append(np.zeros(len(counts), int))
            genuine[-1][counts] = within.genuine_of_each()
            is_measured.append(counts & all(within.counts()))
        found = np.concatenate(genuine), np.concatenate(is_measured)
        return cls(splits, people, False, tested, genuine=found[0], is_measured=found[1])

    @property
    def counted(self) -> Ints:
        return self.image[self.is_measured[self.index]]

    @cached_property
    def n_people(self) -> float:
        pairs = self.totals(self.genuine[self.index])
        return folds.effective_count(pairs) if pairs.any() else 1

    @cached_property
    def n_images(self) -> float:
        pairs = self.genuine[self.index]
        return max(
            min(int(np.count_nonzero(pairs)), int(pairs.sum()) // 2) / self.splits.repeats, 1
        )


def groupings(table: pd.DataFrame, report_by: str | list[str] | None) -> dict[str, Ints]:
    """Each image's group by each column, and by all of them together."""
    names = [report_by] if isinstance(report_by, str) else report_by or []
    columns = filter(None, (find_column(table, name) for name in names))
    found = {column: folds.codes(table[column]) for column in columns}
    if len(found) > 1:
        together = np.unique([*found.values()], axis=1, return_inverse=True)[1]
        found[" with ".join(found)] = together.ravel()
    return found


def trial_values(stored: Floats, trials: Trials) -> Floats:
    """Values (variants, trials) whose mean counts each split alike, whatever its size.

    Splits that could not measure a group are passed over; if none could, all values are NaN.
    """
    split, known = trials.splits.trial_split[trials.index], ~np.isnan(stored).any(axis=0)
    if not known.any():
        return stored
    sizes = np.bincount(split[known], minlength=split.max() + 1)
    weights = np.where(known, len(split) / np.count_nonzero(sizes) / sizes[split].clip(1), 0)
    stored = np.where(known, stored, 0)
    mean = (stored @ weights[:, None] / len(split)).round(13)  # so that perfect is exactly 1
    return np.asarray(mean + weights * (stored - mean))


def pair_interval(trials: Trials, totals: Floats) -> tuple[Floats, Floats]:
    """Wilson's interval on a size that allows for pairs' sharing people.

    bench/pairs.py measures its coverage.
    """
    people = trials.n_people
    rate, variance = mean_and_variance(trials, totals)
    rate = rate.clip(0, 1)
    spread = rate * (1 - rate)
    variance *= inflation(trials) * (stdtrit(max(people - 1, 1), 0.975) / Z) ** 2
    size = (spread + UNSEEN_PEOPLE / people) / (variance + UNSEEN_PEOPLE / people**2)
    low, high = wilson(rate, size)
    # A few errors, evenly spread, must not promise more than none at all would.
    perfect = people / (people + Z**2)
    return np.minimum(low, perfect), np.maximum(high, 1 - perfect)
