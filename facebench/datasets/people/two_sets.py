"""Which people of one data set are in another, or in it twice, going by their faces."""

from functools import cached_property

import numpy as np
import pandas as pd
from scipy.special import ndtr

from facebench.cores import slices
from facebench.datasets.people.edges import STRONGEST_DIRECTION, edge_directions
from facebench.types import Floats, Grey, Ints, Mask

MOST_OF_A_PERSON, SAMPLE, BATCH = 6, 300, 1000
# Two people of ORL, FEI, Yale B or London seldom pass a cosine of 0.45, and their cosines have
# tails this much wider than a normal distribution's.
SURE_COSINE, TAILS = 0.6, 1.2
FALSE_DISCOVERIES = 0.05
OTHER_NAMES = 3  # the likeliest few are tried for each name, and chains join the rest
LEAST_SPREAD, USUAL_SPREAD, FEWEST_PAIRS = 0.06, 0.1, 25


class Likeness:
    """How alike the people of two sets are. A set is its images, and each one's person."""

    def __init__(self, *sets: tuple[Grey, Ints]) -> None:
        """Two sets; or one, which is held against itself."""
        portraits = _portraits(*sets)
        self._first, self._second = portraits[0], portraits[-1]

    def deviations(self, first: Ints, second: Ints) -> Floats:
        """How far each of these pairs stands out from a typical pair, in standard deviations."""
        centre, spread = self._typical
        return np.asarray(((self._first[first] * self._second[second]).sum(1) - centre) / spread)

    def matches(self) -> Ints:
        """For each of the second set, who they are in the first, or -1."""
        everyone = np.arange(len(self._second))
        batches = np.array_split(self._second, -(-len(everyone) // BATCH))
        best = np.concatenate([(batch @ self._first.T).argmax(axis=1) for batch in batches])
        return np.where(self._are_one(best, everyone), best, -1)

    def recurring(self) -> Ints:
        """In a set that is held against itself, the pairs (m, 2) of people who seem to be one."""
        count, pairs = len(self._first), []
        for rows in slices(count, BATCH):
            cosines, own = self._first[rows] @ self._first.T, np.arange(count)[rows]
            cosines[np.arange(len(own)), own] = -2
            best = np.argpartition(-cosines, most := min(OTHER_NAMES, count - 1))[:, :most]
            pairs.append(np.stack([own.repeat(most), best.ravel()], axis=1))
        found = np.concatenate(pairs)
        return np.asarray(found[self._are_one(*found.T)])

    def _are_one(self, first: Ints, second: Ints) -> Mask:
        """By Benjamini and Hochberg's rule, the more pairs match, the less it asks of each."""
        p = ndtr(-self.deviations(first, second) / TAILS) * len(self._first)
        ranked, shares = np.sort(p), np.arange(1, len(p) + 1) / len(self._second)
        bar = ranked[ranked <= FALSE_DISCOVERIES * shares.clip(max=1)].max(initial=-1)
        is_sure = np.vecdot(self._first[first], self._second[second]) > SURE_COSINE
        return np.asarray((p <= bar) | is_sure)

    @cached_property
    def _typical(self) -> tuple[float, float]:
        first, second = (each[:: -(-len(each) // BATCH)] for each in (self._first, self._second))
        if (cosines := first @ second.T).size < FEWEST_PAIRS:
            return 0, USUAL_SPREAD
        low, centre, high = np.quantile(cosines, ndtr([-1, 0, 1]))
        return centre, max(float(high - low) / 2, LEAST_SPREAD)


def _portraits(*sets: tuple[Grey, Ints]) -> list[Floats]:
    """For each set's images and their people, a unit vector for each person (people, d)."""
    rng, found, owners = np.random.default_rng(0), [], []
    for images, people in sets:
        rows = rng.permutation(len(people))
        rows = rows[pd.Series(rows).groupby(people[rows]).cumcount() < MOST_OF_A_PERSON]
        batches = np.array_split(rows, -(-len(rows) // BATCH))
        features = np.concatenate([edge_directions(images[batch]) for batch in batches])
        found.append(features)
        owners.append(people[rows])
    # Each set has a look of its own. A set of few people has too rough a mean to take that out.
    pooled = np.concatenate(found).mean(axis=0)
    shares = [len(set(people)) / (len(set(people)) + 2) for people in owners]
    found = [
        _unit(features - share * features.mean(axis=0) - (1 - share) * pooled)
        for features, share in zip(found, shares, strict=True)
    ]
    sample = rng.permutation(np.concatenate([each[:SAMPLE] for each in found]))[:SAMPLE]
    _, lengths, axes = np.linalg.svd(sample, full_matrices=False)
    strong = lengths**2 > STRONGEST_DIRECTION
    axes, excess = axes[strong], 1 - np.sqrt(STRONGEST_DIRECTION) / lengths[strong]
    damped = (_unit(each - (each @ axes.T * excess) @ axes) for each in found)
    return [
        _unit(pd.DataFrame(features).groupby(people).mean().to_numpy())
        for features, people in zip(damped, owners, strict=True)
    ]


def _unit(rows: Floats) -> Floats:
    return np.asarray(rows / (np.linalg.norm(rows, axis=1, keepdims=True) + np.float32(1e-9)))
