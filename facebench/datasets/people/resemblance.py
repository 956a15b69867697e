"""How much the images of a group resemble each other, against images of different groups."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from facebench.datasets.people.edges import edge_maps, similarity
from facebench.types import Floats, Grey, Ints, Mask

SAMPLE, FEWEST_IN_A_GROUP = 300, 4
MOST_COPIES = 0.8  # of a group's pairs; past that, the rest are copies that were missed
# Where most groups' pairs rank this high, a group of so many pairs that ranks this low is not one.
TYPICAL_RANK, FEWEST_PAIRS, IMPOSTORS_RANK = 0.95, 4, 0.75

# From row numbers to those images, and a digest for each that copies of one photograph share.
ImageReader = Callable[[Ints], tuple[Grey, Sequence[str]]]


@dataclass(frozen=True)
class Cohesion:
    """`auc` is how often a pair from one group is more alike than a pair from two: 0.5 by chance.

    `error` is its standard error by chance, and is infinite where no pair can be compared.
    """

    auc: float = 0.5
    error: float = math.inf
    hits: float = 0  # how often an image's nearest neighbour is in its group, beyond chance
    are_copies: bool = False  # each group is mostly one photograph
    impostors: tuple[int, ...] = ()  # groups that clearly lack the resemblance of the rest

    def exceeds(self, auc: float, errors: float = 3) -> bool:
        """Whether it reaches `auc`, and is that many standard errors above chance."""
        return self.auc >= max(auc, 0.5 + errors * self.error)

    @property
    def is_tested(self) -> bool:
        return math.isfinite(self.error)

    def __str__(self) -> str:
        return f"resemblance {self.auc:.2f}, where chance gives 0.5"


class Resemblance:
    """Tests groupings of one set of images, each on a sample, so the cost has a ceiling."""

    def __init__(self, reader: ImageReader) -> None:
        self._reader = reader
        self._compared: dict[bytes, tuple[Floats, Mask]] = {}
        self._maps: dict[int, Floats] = {}  # by row, since the samples overlap

    def within(self, groups: Ints, across: Ints | None = None) -> Cohesion:
        """For groups numbered from 0, with -1 for none.

        With `across`, a finer grouping, only pairs from two of its parts count, and the images of
        two parts count as one piece of evidence.
        """
        parts = np.arange(len(groups)) if across is None else across
        rows = _sample(groups, parts)
        groups, parts = groups[rows], parts[rows]
        pairs = np.triu(np.outer(groups >= 0, groups >= 0), 1)
        inside = pairs & _same(groups) & ~_same(parts)
        if not inside.any():
            return Cohesion()
        alike, copies = self._compare(rows)
        if copies[inside].mean() > MOST_COPIES:
            return Cohesion(are_copies=True)
        inside &= ~copies
        others = np.sort(alike[pairs & ~_same(groups) & ~copies])
        if not len(others):
            return Cohesion()
        below = others.searchsorted(alike[inside]) + others.searchsorted(alike[inside], "right")
        ranks, ends = below / (2 * len(others)), np.argwhere(inside)
        lower, upper = np.sort(parts[ends]).T
        count = len(np.unique(lower * (parts.max() + 1) + upper))
        error = math.sqrt((1 / count + 1 / len(others)) / 12)  # Mann and Whitney's
        mates = inside | inside.T
        nearest = np.where(copies | _same(parts), -np.inf, alike).argmax(axis=1)
        hits = mates[np.arange(len(rows)), nearest][mates.any(axis=1)].mean()
        chance = inside.sum() / (inside.sum() + len(others))
        beyond_chance = float((hits - chance) / (1 - chance))
        impostors = _impostors(ranks, groups[ends[:, 0]])
        return Cohesion(float(ranks.mean()), error, beyond_chance, impostors=impostors)

    def recurrence(self, groups: Ints) -> float:
        """How far a typical image's best match in another group stands out from the rest.

        It is about 1 where each group is other people: the best of n normal draws is about
        sqrt(2 ln n) deviations high.
        """
        rows = _sample(groups, np.arange(len(groups)))
        alike, copies = self._compare(rows)
        if not (apart := ~_same(groups[rows]) & ~copies).any():
            return 0
        best = np.median(np.where(apart, alike, -1).max(axis=1))
        by_chance = alike[apart].std() * math.sqrt(2 * math.log(len(rows)))
        return float((best - alike[apart].mean()) / (by_chance + 1e-6))

    def _compare(self, rows: Ints) -> tuple[Floats, Mask]:
        """How alike each pair is, and which pairs are copies."""
        if (key := rows.tobytes()) not in self._compared:
            images, digests = self._reader(rows)
            copies = _same(pd.factorize(np.array(digests, object))[0])
            is_new = ~np.isin(rows, list(self._maps))
            if is_new.any():
                maps = edge_maps(images[is_new])
                self._maps.update(zip(rows[is_new].tolist(), maps, strict=True))
            self._compared[key] = similarity([self._maps[row] for row in rows.tolist()]), copies
        return self._compared[key]


def _impostors(ranks: Floats, groups: Ints) -> tuple[int, ...]:
    names, own, pairs = np.unique(groups, return_inverse=True, return_counts=True)
    means = np.bincount(own, ranks) / pairs
    are_odd = (means < IMPOSTORS_RANK) & (pairs >= FEWEST_PAIRS)
    return tuple(names[are_odd].tolist()) if np.median(means) >= TYPICAL_RANK else ()


def _same(values: Ints | Mask) -> Mask:
    return np.asarray(values[:, None] == values)


def _sample(groups: Ints, parts: Ints) -> Ints:
    """A few images from each of many groups that have several parts, and then others."""
    if len(groups) <= SAMPLE:
        return np.arange(len(groups))
    rows = np.random.RandomState(0).permutation(len(groups))
    if not len(rows := rows[groups[rows] >= 0]):
        return rows
    rows = rows[np.argsort(_turns(parts[rows]), kind="stable")]  # a group's parts come in turn
    own, a_part = groups[rows], np.empty(len(groups), int)
    a_part[own] = parts[rows]
    has_pairs = np.bincount(own, parts[rows] != a_part[own])[own] > 0
    wanted = _turns(own) < max(FEWEST_IN_A_GROUP, SAMPLE // len(pd.unique(own)))
    shuffled = np.random.default_rng(0).permutation(len(groups))[own]
    rank = shuffled + len(groups) * (~has_pairs + 2 * ~wanted)
    return np.sort(rows[np.argsort(rank, kind="stable")[:SAMPLE]])


def _turns(codes: Ints) -> Ints:
    """How many times each has come before."""
    return np.asarray(pd.Series(codes).groupby(codes, sort=False).cumcount())
