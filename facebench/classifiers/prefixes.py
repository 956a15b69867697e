"""The nearest neighbours over 1, 2, ... leading features, all in one pass.

A squared distance only grows as features are added. So within a stage of features, a row can be
among the nearest k only if its distance at the stage's start is no more than the kth least at its
end. One matrix product finds those few, and only they are followed feature by feature.
"""

from collections.abc import Iterator
from math import isqrt
from typing import NamedTuple

import numpy as np

from facebench.classifiers.search import even_slices, kth_least, least_in_groups
from facebench.cores import in_parallel
from facebench.types import Array, Floats, Ints, Mask

WIDEST_STAGE, STAGE_SPREADS = 64, 0.15
BLOCK_VALUES, LEAST_PROBES = 2**18, 32
# Shares of a squared length: what counts as a tie, and what is surely more than rounding.
TIE, MARGIN = 2.0**-48, 2.0**-36


class Stage(NamedTuple):
    features: slice
    sums: Floats  # (counts, features): 1 where a feature is within one of the stage's counts
    gallery: Floats  # (n, features + 1): the last column is the sum of the others' squares
    squares: Floats  # (n,): the same sum over all earlier features


class Progress(NamedTuple):
    """A block of probes in one stage."""

    values: Floats  # (m, features)
    earlier: Floats  # (m,): the sum of their earlier features' squares
    squares: Floats  # (counts, m): that sum at each count
    before: Floats  # (m, n): the sum of the earlier stages' products
    after: Floats  # with this stage's too


class PrefixSearch:
    """Among the rows of a gallery (n, d), at each of some rising counts that end at d."""

    def __init__(self, gallery: Array, counts: Ints) -> None:
        self.origin, self.stages, self.counts = self._origin(gallery), [], counts
        squares = np.zeros(len(gallery))
        for start, own in _stages(gallery[:: max(len(gallery) // 64, 1)], counts):
            features, terms = slice(start, own[-1]), np.empty((len(gallery), own[-1] - start + 1))
            moved = np.subtract(gallery[:, features], self.origin[features], out=terms[:, :-1])
            terms[:, -1] = np.einsum("ij,ij->i", moved, moved)
            sums = np.asarray(np.arange(start, own[-1]) < own[:, None], float)
            self.stages.append(Stage(features, sums, terms, squares))
            squares = squares + terms[:, -1]

    def nearest(self, probes: Array, k: int) -> tuple[Ints, Floats]:
        """At each count, each probe's k nearest rows and their distances, (counts, m, k)."""
        shape, n = (len(self.counts), len(probes), k), len(self.stages[0].gallery)
        rows, distances = np.empty(shape, np.int32), np.empty(shape)

        def search(block: slice) -> None:
            moved = probes[block, : len(self.origin)] - self.origin
            before, after = np.zeros((2, len(moved), n))
            earlier, counts = np.zeros(len(moved)), slice(0)
            for stage in self.stages:
                values = moved[:, stage.features]
                np.matmul(self._factors(values), stage.gallery.T, out=after)
                after += before
                squares = earlier + stage.sums @ np.square(values).T
                progress = Progress(values, earlier, squares, before, after)
                probe, row = np.divmod(np.flatnonzero(self._contend(stage, progress, k)), n)
                places, least = self._follow(stage, progress, probe, row, k)
                counts = slice(counts.stop, counts.stop + len(squares))
                rows[counts, block], distances[counts, block] = row[places], least
                before, after, earlier = after, before, squares[-1]

        in_parallel(search, even_slices(len(probes), max(BLOCK_VALUES // n, LEAST_PROBES)))
        return rows, distances

    def _origin(self, gallery: Array) -> Floats:
        # Measuring from a gallery row keeps a common offset from eating the precision.
        return np.array(gallery[0], float)

    def _factors(self, values: Floats) -> Floats:
        """Their product with the gallery is the squared distance, less the probe's own square."""
        return np.column_stack([-2 * values, np.ones(len(values))])

    def _contend(self, stage: Stage, at: Progress, k: int) -> Mask:
        """Which rows (m, n) could be among the nearest at one of the stage's counts."""
        kth, own = kth_least(at.after, k), at.squares[-1]
        bound = kth + MARGIN * (own + np.abs(kth))
        if len(stage.sums) == 1:
            return np.asarray(at.after <= bound[:, None])
        return np.asarray(at.before <= (bound + own - at.earlier)[:, None])

    def _follow(
        self, stage: Stage, at: Progress, probe: Ints, row: Ints, k: int
    ) -> tuple[Ints, Floats]:
        """Which of these pairs are the nearest at each count, and how near."""
        gaps = at.values.take(probe, axis=0)
        gaps -= stage.gallery[row, :-1]
        running = stage.sums @ np.square(gaps, out=gaps).T
        running += at.before[probe, row] + at.earlier[probe]
        places, least = least_in_groups(running, probe, k, TIE * at.squares)
        return places, np.sqrt(np.maximum(least, 0))


class CosinePrefixSearch(PrefixSearch):
    """What only grows here is the squared distance from a probe to the ray through a row."""

    def _origin(self, gallery: Array) -> Floats:
        return np.zeros(gallery.shape[1])

    def _factors(self, values: Floats) -> Floats:
        return np.column_stack([-values, np.zeros(len(values))])

    def _contend(self, stage: Stage, at: Progress, k: int) -> Mask:
        # Minus the length of the probe's shadow on each row.
        shadows = at.after * _inverse_root(stage.squares + stage.gallery[:, -1])
        kth, own = kth_least(shadows, k), at.squares[-1]
        if len(stage.sums) == 1:
            return np.asarray(shadows <= (kth + MARGIN * np.sqrt(own))[:, None])
        needed = np.minimum(kth, 0) ** 2 - (own - at.earlier) - MARGIN * own
        bound = np.where(needed > 0, -np.sqrt(np.abs(needed)), np.inf)
        return np.multiply(at.before, _inverse_root(stage.squares), out=shadows) <= bound[:, None]

    def _follow(
        self, stage: Stage, at: Progress, probe: Ints, row: Ints, k: int
    ) -> tuple[Ints, Floats]:
        values = stage.gallery[row, :-1]
        running = at.before[probe, row] - stage.sums @ (values * at.values.take(probe, axis=0)).T
        running *= _inverse_root(stage.squares[row] + stage.sums @ np.square(values).T)
        places, least = least_in_groups(running, probe, k, TIE * np.sqrt(at.squares))
        return places, np.maximum(1 + least * _inverse_root(at.squares)[..., None], 0)


def _inverse_root(squares: Floats) -> Floats:
    """Finite even of 0, which it then multiplies."""
    return np.asarray(1 / np.sqrt(squares + np.finfo(float).tiny))


def _stages(sample: Array, counts: Ints) -> Iterator[tuple[int, Ints]]:
    """Each stage's first feature, and its counts.

    Few rows contend if a stage adds little to a distance, beside the spread of those so far.
    """
    variances = sample.var(axis=0, dtype=float)
    means, spreads = 2 * np.cumsum(variances), np.sqrt(8 * np.cumsum(variances**2))
    ends = np.searchsorted(means, means + STAGE_SPREADS * spreads, "right")
    start, done = 0, 0
    while done < len(counts):
        end = min(max(ends[start - 1], start + isqrt(start)), start + WIDEST_STAGE) if start else 0
        own = counts[done : max(np.searchsorted(counts, end, "right"), done + 1)]
        yield start, own
        start, done = int(own[-1]), done + len(own)
