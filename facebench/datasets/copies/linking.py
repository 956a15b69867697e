"""From verdicts on pairs of photographs to groups, comparing as few pairs as will do."""

from collections.abc import Callable

import numpy as np

from facebench.cores import in_parallel, slices
from facebench.datasets.copies.matching import SURE, UNLIKE, verdicts
from facebench.datasets.copies.neighbours import Index
from facebench.datasets.copies.thumbnails import blurred
from facebench.types import Array, Floats, Grey, Ints, Progress

TASK = "Looking for copies"
NEIGHBOURS = 6  # compared with each photograph at a time
FEWEST_FRAMES = 5  # fewer pictures of a moving head are a sitting, not a clip
# A photograph that differs from so many others in one place shows a backdrop, and its copies
# must have under this share of its mean misfit with other groups.
_LOOKALIKES, _CLOSELY = 3, 0.38
_STRAIGHT = 0.15  # how far a morph's steps may lie from the line between its ends, in its lengths
_TRIES = 2  # pairs compared at a time between two groups
_BATCH, _FEW_BATCHES = 256, 16


class Links:
    """The pairs compared so far, and the groups that the sure ones make."""

    def __init__(self, count: int, compare: Callable[[Ints], Array], progress: Progress) -> None:
        self.compare, self.progress = compare, progress
        self.group: Ints = np.arange(count)
        self.pairs: Ints = np.empty((0, 2), int)
        self.verdicts = verdicts(0)

    def search(self, rows: Ints, points: Floats, least: float) -> None:
        """Compare each of the rows with its nearest, and look further if most were copies."""
        index, queries = Index(points), np.arange(len(rows))
        while len(queries):
            self.progress(TASK, 0, NEIGHBOURS)
            found, cosines = index.nearest(queries, self.group[rows], NEIGHBOURS, least, least)
            own, others, are_near = rows[queries], rows[found], cosines > least
            for rank in range(NEIGHBOURS):
                order = np.argsort(-cosines[:, rank], kind="stable")[: are_near[:, rank].sum()]
                self._try(np.stack([own[order], others[order, rank]], axis=1))
                self.progress(TASK, rank, NEIGHBOURS)
            joined = are_near & (self.group[others] == self.group[own, None])
            queries = queries[joined.sum(axis=1) > NEIGHBOURS // 2]

    def may_cross(
        self, split: Ints, rows: Ints, points: Floats, least: float, close: float
    ) -> bool:
        """Whether `search` could join two sides of the split. It asks of far fewer pairs: each
        row's nearest, and others whose cosine is over `close`.
        """
        index, queries = Index(points), np.arange(len(rows))
        found, cosines = index.nearest(queries, queries, NEIGHBOURS, least, close)
        rank, own = np.nonzero((cosines > least).T)
        pairs = np.stack([own, found[own, rank]], axis=1)
        # Copies on its own side could crowd out a photograph's copy on the other.
        is_crowded = (cosines[:, 0] > close) & (split[rows[found[:, 0]]] == split[rows])
        if len(crowded := queries[is_crowded]):
            across, cosines = index.nearest(crowded, split[rows], 1, least, close)
            pairs = np.vstack([pairs, np.c_[crowded, across][cosines[:, 0] > least]])
        pairs = rows[pairs]
        pairs = _distinct(pairs[split[pairs[:, 0]] != split[pairs[:, 1]]])
        for some in slices(len(pairs), _FEW_BATCHES * _BATCH):
            self._try(pairs[some])
            if (self.verdicts["moved"] | (self.verdicts["misfit"] < 1)).any():
                return True
        return False

    def settled(self) -> Ints:
        """The groups, from every pair that fits. Before a backdrop, a pair must fit closely."""
        count, misfit = len(self.group), self.verdicts["misfit"]
        loose = merged(self.group, self.pairs[misfit < 1])
        ends = np.sort(loose[self.pairs], axis=1)
        lookalikes = np.unique(ends[np.isfinite(misfit) & (ends[:, 0] != ends[:, 1])], axis=0)
        crowded = np.bincount(lookalikes.ravel(), minlength=count) >= _LOOKALIKES
        sure = self.group[self.pairs]
        rivals = sure[:, 0] != sure[:, 1]
        both, capped = sure[rivals].ravel(), np.minimum(misfit[rivals], UNLIKE).repeat(2)
        usual = np.bincount(both, capped, count) / np.bincount(both, minlength=count).clip(1)
        closely = _CLOSELY * usual[sure].min(axis=1)
        return self._joined(misfit < np.where(crowded[ends[:, 0]], closely, 1))

    def _joined(self, fits: Array) -> Ints:
        """By the pairs that fit, and by those that moved where they make a clip."""
        copies = merged(np.arange(len(self.group)), self.pairs[fits])
        clips = merged(copies, self.pairs[self.verdicts["moved"]])
        return np.where(np.bincount(clips)[clips] >= FEWEST_FRAMES, clips, copies)

    def _try(self, pairs: Ints) -> None:
        """Compare those of the pairs, given likeliest first, that could tell something new."""
        if not len(pairs := _distinct(pairs)):
            return
        code = np.array([len(self.group), 1])
        pairs = pairs[~np.isin(pairs @ code, self.pairs @ code, assume_unique=True)]
        ends = np.sort(self.group[pairs], axis=1)
        order = np.argsort(ends @ code, kind="stable")
        between = (ends @ code)[order]
        turn = np.arange(len(order)) - np.searchsorted(between, between)
        pairs = pairs[order[(turn < _TRIES) & (ends[order, 0] != ends[order, 1])]]
        if len(pairs):
            batches = np.array_split(pairs, -(-len(pairs) // _BATCH))
            self.pairs = np.concatenate([self.pairs, pairs])
            self.verdicts = np.concatenate([self.verdicts, *in_parallel(self.compare, batches)])
            self.group = self._joined(self.verdicts["misfit"] < SURE)


def _distinct(pairs: Ints) -> Ints:
    """Each pair once, with its lesser row first, in their order."""
    pairs = np.sort(pairs, axis=1)
    return pairs[np.sort(np.unique(pairs @ [pairs.max(initial=0) + 1, 1], return_index=True)[1])]


def merged(group: Ints, pairs: Ints) -> Ints:
    """`group`, which gives each row the first of its group, once the pairs (m, 2) are joined."""
    group = group.copy()
    while len(pairs := pairs[group[pairs[:, 0]] != group[pairs[:, 1]]]):
        ends = group[pairs]
        np.minimum.at(group, ends.max(axis=1), ends.min(axis=1))
        while (group != (root := group[group])).any():
            group = root
    return group


def morphs_cut(
    group: Ints, thumbnails: Callable[[Ints], Grey], compare: Callable[[Ints], Array]
) -> Ints:
    """`group`, with each morph or dissolve parted in the middle, since its ends are two people.

    Its steps chain as a clip's frames do, but lie along a line between two unlike pictures.
    """
    group, order = group.copy(), np.argsort(group, kind="stable")
    sizes = np.bincount(group)
    for size, end in np.stack([sizes, sizes.cumsum()], axis=1)[sizes >= FEWEST_FRAMES]:
        rows = order[end - size : end]
        points = blurred(thumbnails(rows), 2.0, 12).reshape(size, -1)
        first = np.linalg.norm(points - points.mean(axis=0), axis=1).argmax()
        points -= points[first].copy()
        last = np.linalg.norm(points, axis=1).argmax()
        length = np.linalg.norm(points[last]) + 1e-6
        along = points @ points[last] / length**2
        aside = np.linalg.norm(points - along[:, None] * points[last], axis=1).max() / length
        if aside < _STRAIGHT and np.isinf(compare(rows[None, [first, last]])["misfit"][0]):
            for half in (rows[along < 0.5], rows[along >= 0.5]):
                group[half] = half[:1]
    return group
