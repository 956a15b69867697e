"""The thresholds of `pair_accuracy`, from people whom neither the fit nor the judged pair shows.

For a method that learns nothing, those are the training people, as in LFW's protocol. One that
learns holds its training people closer than it will any others, so other tested people stand in.
"""

from dataclasses import dataclass
from functools import cache
from itertools import combinations_with_replacement
from typing import Self

import numpy as np
import pandas as pd

from facebench.objectives.pair_distances import Block, Distance, Pairs, Scored
from facebench.objectives.pair_rates import Rates
from facebench.types import Floats, Ints

MOST_IMAGES, MOST_IMPOSTORS = 1000, 2**14  # whose distances set a threshold
PARTS = 5  # into which the tested people are dealt
FEW_PEOPLE, CLEAR_GAIN = 20, 0.25  # the gain is in people; bench/pairs.py shows what these achieve


@dataclass(frozen=True)
class Setters:
    """Some images, as positions among a split's training or test images, and their pairs."""

    images: Ints
    pairs: Pairs

    @classmethod
    def drawn(cls, pairs: Pairs, everyone: int, seed: int) -> Self:
        """Some images each of as many people as possible, and first of those who can match."""
        if pairs.listed is not None:
            return cls(np.arange(len(pairs.people)), pairs)
        rng = np.random.default_rng(seed)
        order = rng.permutation(len(pairs.people))
        turn = pd.Series(order).groupby(pairs.people[order]).cumcount().to_numpy()[order.argsort()]
        rank = rng.permutation(everyone)[pairs.people]
        chosen = np.sort(np.lexsort((rank, turn // 4, pairs.genuine_of_each() == 0))[:MOST_IMAGES])
        return cls(chosen, pairs.among(chosen))


@dataclass(frozen=True)
class Thresholds:
    trained: Setters
    tested: Setters
    parts: Ints  # (m,) of each test image's person

    def of(self, distance: Distance, references: Floats) -> Floats:
        """The threshold for a pair of images from each two parts, or (1, 1) for all."""
        if not distance.has_learnt:
            return np.full((1, 1), self._of_trained(distance), np.float32)
        scored = self.tested.pairs.scored(distance, references[self.tested.images], None)
        kinds, parts = (scored.genuine, _sample(scored)), self.parts[self.tested.images]
        shown = [1 << parts[each.first] | 1 << parts[each.second] for each in kinds]  # as bits
        found, pairs = np.empty((PARTS, PARTS), np.float32), self.tested.pairs
        weight, trained = pairs.weight, cache(lambda: self._of_trained(distance))
        people = np.bincount(parts[np.unique(pairs.people, return_index=True)[1]], minlength=PARTS)

        def threshold(judged: set[int]) -> float:
            apart = (bits & sum(1 << part for part in judged) == 0 for bits in shown)
            genuine, impostors = map(Block.where, kinds, apart)
            if not (len(genuine.distances) and len(impostors.distances)):
                return trained()
            best = Rates(Scored.listed(scored.size, genuine, impostors)).best_threshold(weight)
            if (count := people.sum() - people[list(judged)].sum()) >= FEW_PEOPLE:
                return best
            # A few people's own best threshold is rough, so it must clearly beat the other.
            cuts = np.array([[best], [trained()]], np.float32)
            right = weight * (genuine.distances <= cuts).mean(axis=1)
            right += (1 - weight) * (impostors.distances > cuts).mean(axis=1)
            return best if right[0] - right[1] > CLEAR_GAIN / count else trained()

        for a, b in combinations_with_replacement(range(PARTS), 2):
            found[a, b] = found[b, a] = threshold({a, b})
        return found

    def _of_trained(self, distance: Distance) -> float:
        features, pairs = distance.trained_[self.trained.images], self.trained.pairs
        rates = Rates(pairs.scored(distance, distance.prepared(features), None))
        return rates.best_threshold(pairs.weight)


def parts_of(pairs: Pairs, seed: int) -> Ints:
    """Each image's part. People stay whole, and those who have a matching pair are spread."""
    people = np.unique(pairs.people, return_inverse=True)[1]
    can_match = np.bincount(people, pairs.genuine_of_each()) > 0
    turns = np.lexsort((np.random.default_rng(seed).permutation(len(can_match)), ~can_match))
    return np.asarray(turns.argsort()[people] % PARTS)


def _sample(scored: Scored) -> Block:
    """The impostors, or about MOST_IMPOSTORS of them, in one list."""
    rng, found = np.random.default_rng(0), []
    step = 1 + int(scored.opponents.sum()) // 2 // MOST_IMPOSTORS
    for distances, first, second in scored.impostors():
        size = distances.size
        kept = np.arange(size) if step == 1 else rng.integers(size, size=size // step)
        at = np.unravel_index(kept, distances.shape)
        found.append(Block(distances[at], first[at[-1]], second[at[0]]))
    impostors = Block(*map(np.concatenate, zip(*found, strict=True)))
    return impostors.where(np.isfinite(impostors.distances))
