"""Groups of faces that may be one person, from a network's features alone.

Splitting a person lets them leak across folds, while joining two only widens an interval. So the
bar is low, and what stops everyone chaining into one is that two groups must pass it on average.
"""

from typing import NamedTuple

import numpy as np

from facebench.datasets.copies.linking import merged
from facebench.types import Floats, Ints

# In standard deviations above the typical cosine of two people. Sure matches are made first, so
# that a look-alike does not dilute a group before its own parts have met.
SURE, LIKELY = 4.5, 2.5
SAMPLE, BLOCK = 1500, 2**23
LEAST_SPREAD = 1e-4


class Strangers(NamedTuple):
    """The cosines of different people. Networks differ too much for a fixed threshold."""

    centre: float
    spread: float

    def bar(self, deviations: float) -> float:
        """At most half way to identical: with few people, the spread is a poor guess."""
        return min(self.centre + deviations * self.spread, (self.centre + 1) / 2)


def unit(features: Floats) -> Floats:
    lengths = np.linalg.norm(features, axis=1, keepdims=True)
    return np.asarray(features / np.where(lengths > 0, lengths, 1), np.float32)


def group_faces(features: Floats, known: Ints) -> Ints:
    """A group for each row, numbered as they first appear. Rows of one `known` stay together."""
    vectors = unit(features)
    strangers, groups = calibrated(vectors), known
    for deviations in (SURE, LIKELY):
        groups = _merged(vectors, groups, strangers.bar(deviations))
    _, first, groups = np.unique(groups, return_index=True, return_inverse=True)
    return np.asarray(first.argsort().argsort()[groups])


def share_astray(features: Floats, groups: Ints) -> float:
    """The share of a sample's faces that are very like one in another group."""
    rows = _sampled(len(features))
    sample = unit(features[rows])
    is_close = sample @ sample.T >= calibrated(sample).bar(np.inf)
    return float((is_close & (groups[rows, None] != groups[rows])).any(axis=1).mean())


def calibrated(vectors: Floats) -> Strangers:
    """From a sample's pairs, less those within rough groups, which one person may dominate."""
    sample = vectors[_sampled(len(vectors))]
    cosines = sample @ sample.T
    lowest = float(np.quantile(cosines, 0.02))
    rough = _merged(sample, np.arange(len(sample)), (lowest + 1) / 2)
    if not (apart := cosines[rough[:, None] != rough]).size:
        return Strangers(lowest, LEAST_SPREAD)
    low, centre = np.quantile(apart, [0.1587, 0.5])  # the upper side has missed matches in it
    return Strangers(float(centre), max(float(centre - low), LEAST_SPREAD))


def means(vectors: Floats, groups: Ints) -> Floats:
    """Of groups numbered from 0. The product of two is the mean cosine between their members."""
    from scipy.sparse import coo_array

    shares = (1 / np.bincount(groups)[groups]).astype(np.float32)
    return np.asarray(coo_array((shares, (groups, np.arange(len(groups))))).tocsr() @ vectors)


def nearest(vectors: Floats) -> tuple[Ints, Floats]:
    """Each row's likest other, and their product; in blocks, so that memory stays linear."""
    others, products = np.zeros(len(vectors), int), np.zeros(len(vectors))
    step = max(BLOCK // len(vectors), 1)
    for start in range(0, len(vectors), step):
        block = vectors[start : start + step] @ vectors.T
        rows = np.arange(len(block))
        block[rows, rows + start] = -np.inf
        others[rows + start] = best = block.argmax(axis=1)
        products[rows + start] = block[rows, best]
    return others, products


def linked(count: int, first: Ints, second: Ints) -> Ints:
    """A number for each of so many things, shared by those that a chain of these links joins."""
    return np.unique(merged(np.arange(count), np.c_[first, second]), return_inverse=True)[1]


def _sampled(count: int) -> Ints:
    return np.random.default_rng(0).permutation(count)[:SAMPLE]


def _merged(vectors: Floats, groups: Ints, bar: float) -> Ints:
    """In rounds, every group joins its likest if they pass the bar.

    A mean cannot rise by merging, so a group that fails once is finished. Each round therefore
    has at most half the groups of the last.
    """
    groups = np.unique(groups, return_inverse=True)[1]
    waiting = np.arange(groups.max() + 1)
    while len(waiting) > 1:
        others, products = nearest(means(vectors, groups)[waiting])
        passing = products >= bar
        joined = linked(groups.max() + 1, waiting[passing], waiting[others[passing]])
        groups, waiting = joined[groups], np.unique(joined[waiting[passing]])
    return groups
