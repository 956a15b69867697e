"""The thresholds of `pair_accuracy`, from people whom neither the fit nor the judged pair shows.

For a method that learns nothing, those are the training people, as in LFW's protocol. One that
learns holds its training people closer than it will any others, so other tested people stand in.

They are dealt into parts, and each two parts get a threshold from the rest. A matching pair lies
in one part, so a threshold of one part's own, or a rule that only some follow, would tell it apart.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import combinations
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
        """The threshold for a pair of images from each two parts, or (1, 1) for all.

        The diagonal is for impostors, and repeats the next part's. See `Rates.accuracy`.
        """
        trained = cache(lambda: self._of_trained(distance))
        rests = list(self._rests(distance, references)) if distance.has_learnt else []
        if not rests or not all(len(kind.distances) for _, rest in rests for kind in rest):
            return np.full((1, 1), trained(), np.float32)
        pairs, count = self.tested.pairs, self.parts.max() + 1
        weight, people = pairs.weight, len(np.unique(pairs.people)) * (count - 2) / count

        def threshold(genuine: Block, impostors: Block) -> float:
            best = Rates(Scored.listed(len(pairs.people), genuine, impostors)).best_threshold(
                weight
            )
            if people >= FEW_PEOPLE:
                return best
            # A few people's own best threshold is rough, so it must clearly beat the other.
            cuts = np.array([[best], [trained()]], np.float32)
            right = weight * (genuine.distances <= cuts).mean(axis=1)
            right += (1 - weight) * (impostors.distances > cuts).mean(axis=1)
            return best if right[0] - right[1] > CLEAR_GAIN / people else trained()

        found = np.zeros((count, count), np.float32)
        for (a, b), rest in rests:
            found[a, b] = found[b, a] = threshold(*rest)
        np.fill_diagonal(found, np.roll(found, -1, axis=1).diagonal())
        return found

    def _rests(
        self, distance: Distance, references: Floats
    ) -> Iterator[tuple[tuple[int, int], list[Block]]]:
        """Each two parts, with the matching pairs and the impostors that show neither."""
        scored = self.tested.pairs.scored(distance, references[self.tested.images], None)
        kinds, parts = (scored.genuine, _sample(scored)), self.parts[self.tested.images]
        for a, b in combinations(range(self.parts.max() + 1), 2):
            free = (parts != a) & (parts != b)
            yield (a, b), [kind.where(free[kind.first] & free[kind.second]) for kind in kinds]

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
