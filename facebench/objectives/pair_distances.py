"""The distances within pairs of images: listed pairs, or all of them a strip at a time."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from facebench.classifiers.distances import DISTANCES, SQUARED, Whitening
from facebench.cores import in_parallel, slices
from facebench.errors import InputError
from facebench.lazy import computed_once
from facebench.types import Array, Floats, Ints, Mask

STRIP_IMAGES, TILE_IMAGES, LISTED_AT_ONCE = 512, 1024, 32
LARGEST_FEATURE = 1e15  # the squares of ten million such gaps still fit single precision
KEPT_DISTANCES = 2**27  # 512 MB. Past this they are computed again for each pass.


class Distance:
    """What verification has in place of a classifier. It holds the training images' features."""

    def __init__(self, distance: str = "euclidean", has_learnt: bool = False) -> None:
        self.distance = distance
        self.has_learnt = has_learnt  # whether training images shaped it, or the features

    def fit(self, X: Array, y: Array) -> Self:
        self._whiten = Whitening(X) if self.distance == "mahalanobis" else None
        self.trained_ = X
        return self

    def prepared(self, X: Array) -> Floats:
        """Features as `to` takes them."""
        if self.distance == "chi_square" and np.min(X, initial=0) < 0:
            raise InputError(
                "chi_square compares histograms, such as lbp or hog gives, and these features "
                "have negative values. Use the euclidean or cosine distance."
            )
        X = self._whiten(X) if self._whiten else np.asarray(X, np.result_type(X, np.float32))
        if (largest := max(X.max(initial=0), -X.min(initial=0))) > LARGEST_FEATURE:
            raise InputError(
                f"the features reach {largest:.0e}, and past {LARGEST_FEATURE:.0e} their distances "
                "overflow. Scale them down."
            )
        return X

    def to(self, references: Floats) -> Callable[[Floats], Floats]:
        """From probes (m, d) to their distances (m, references), in single precision."""
        measure = DISTANCES["euclidean" if self._whiten else self.distance](references)

        def distances(probes: Floats) -> Floats:
            found = np.maximum(measure(probes), 0, dtype=np.float32)
            return np.sqrt(found, out=found) if self.distance in SQUARED else found

        return distances


class Block(NamedTuple):
    """Impostors' distances, in which infinity marks what is none, and the images on each side."""

    distances: Floats  # (pairs,), or (second, first) for every combination
    first: Ints
    second: Ints

    def where(self, kept: Mask) -> "Block":
        """Some pairs of a block that lists them."""
        return Block(self.distances[kept], self.first[kept], self.second[kept])

    def credit(self, sums: Floats, values: Array) -> None:
        """Add each pair's value to the sums of both its images."""
        if values.ndim == 1:
            for side in (self.first, self.second):
                sums += np.bincount(side, values, len(sums))
        else:  # as products, which are quicker than sums, and exact for counts
            values = values.astype(np.float32, copy=False)
            sums[self.first] += np.ones(len(self.second), np.float32) @ values
            sums[self.second] += values @ np.ones(len(self.first), np.float32)


class Scored(NamedTuple):
    """The distances of some pairs among `size` images."""

    size: int
    genuine: Block
    impostors: Callable[[], Iterator[Block]]
    opponents: Ints  # (size,) how many impostor pairs each image is in

    @classmethod
    def listed(cls, size: int, genuine: Block, impostors: Block) -> Self:
        opponents = np.bincount(np.r_[impostors.first, impostors.second], minlength=size)
        return cls(size, genuine, lambda: iter([impostors]), opponents)


@dataclass(frozen=True)
class Pairs:
    """Which pairs of m images are trials. Two copies of one photograph never are."""

    people: Ints  # (m,)
    photographs: Ints  # (m,)
    listed: Ints | None = None  # (pairs, 2); None for all

    def among(self, images: Ints) -> "Pairs":
        """Those between these images, which are numbered afresh."""
        listed = self.listed
        if listed is not None:
            places = np.full(len(self.people), -1)
            places[images] = np.arange(len(images))
            listed = places[listed][(places[listed] >= 0).all(axis=1)]
        return Pairs(self.people[images], self.photographs[images], listed)

    def by_group(self, groups: Ints) -> Iterator[tuple[Ints, "Pairs"]]:
        """The images and the pairs of each group that has both kinds of pair."""
        order = np.argsort(groups, kind="stable")
        for images in np.split(order, np.flatnonzero(np.diff(groups[order])) + 1):
            if np.ptp(self.people[images]) and all((within := self.among(images)).counts()):
                yield images, within

    def genuine_of_each(self) -> Ints:
        """How many matching pairs each image is in."""
        if self.listed is not None:
            matching = self.listed[self.match(*self.listed.T)]
            return np.bincount(matching.ravel(), minlength=len(self.people))
        return _alike(self.people) - _alike(self.people, self.photographs)

    def counts(self) -> tuple[int, int]:
        """The numbers of matching pairs and of impostors."""
        return self._counts

    @computed_once
    def _counts(self) -> tuple[int, int]:
        genuine = int(self.genuine_of_each().sum()) // 2
        if self.listed is not None:
            return genuine, len(self.listed) - genuine
        return genuine, int((len(self.people) - _alike(self.photographs)).sum()) // 2 - genuine

    @property
    def weight(self) -> float:
        """Of matching pairs in an accuracy. Of all pairs they are so few that they count half."""
        genuine, impostors = self.counts()
        return 0.5 if self.listed is None else genuine / (genuine + impostors)

    def match(self, first: Ints, second: Ints) -> Mask:
        return np.asarray(self.people[first] == self.people[second])

    def scored(self, distance: Distance, references: Floats, probes: Floats | None) -> Scored:
        """`probes` are the images as a condition changed them, and stand second in each pair."""
        if self.listed is None:
            return self._all(distance, references, probes)
        first, second = self.listed.T
        probes, found = references if probes is None else probes, np.empty(len(first), np.float32)
        for some in slices(len(found), LISTED_AT_ONCE):
            found[some] = distance.to(references[first[some]])(probes[second[some]]).diagonal()
        every, same = Block(found, first, second), self.match(first, second)
        return Scored.listed(len(self.people), every.where(same), every.where(~same))

    def spelt_out(self, both_ways: bool) -> Ints:
        """Every pair (pairs, 2) in the order of `scored`: the matching ones, then the impostors."""
        if self.listed is not None:
            return self.listed[np.argsort(~self.match(*self.listed.T), kind="stable")]
        found = []
        for first, second in self._strips(both_ways):
            row, column = np.nonzero(self._are_trials(first, second, both_ways))
            found.append(np.column_stack([first[column], second[row]]))
        pairs = np.concatenate(found)
        return pairs[np.argsort(~self.match(*pairs.T), kind="stable")]

    def _all(self, distance: Distance, references: Floats, probes: Floats | None) -> Scored:
        both_ways, size = probes is not None, len(self.people)
        changed = references if probes is None else probes

        def strip(first: Ints, second: Ints) -> Block:
            measure = distance.to(references[first[0] : first[-1] + 1])
            found = np.empty((len(second), len(first)), np.float32)

            def fill(rows: slice) -> None:
                found[rows] = measure(changed[second[0] :][rows])

            in_parallel(fill, slices(len(second), TILE_IMAGES))
            return Block(found, first, second)

        def blocks() -> Iterator[tuple[Block, Block]]:
            return (self._parted(strip(*sides), both_ways) for sides in self._strips(both_ways))

        fits = size**2 <= KEPT_DISTANCES * (2 - both_ways)
        matching, kept = [], []
        for genuine, impostors in blocks():
            matching.append(genuine)
            kept += [impostors] * fits
        genuine = Block(*map(np.concatenate, zip(*matching, strict=True)))
        opponents = (size - _alike(self.photographs) - self.genuine_of_each()) * (1 + both_ways)
        return Scored(
            size, genuine, lambda: iter(kept) if fits else (b for _, b in blocks()), opponents
        )

    def _strips(self, both_ways: bool) -> Iterator[tuple[Ints, Ints]]:
        images = np.arange(len(self.people), dtype=np.int32)
        for start in range(0, len(images), STRIP_IMAGES):
            yield images[start : start + STRIP_IMAGES], images[0 if both_ways else start :]

    def _are_trials(self, first: Ints, second: Ints, both_ways: bool) -> Mask:
        differ = self.photographs[second, None] != self.photographs[first]
        return np.asarray(differ if both_ways else differ & (second[:, None] > first))

    def _parted(self, block: Block, both_ways: bool) -> tuple[Block, Block]:
        """A strip's matching pairs, and the strip with only its impostors left."""
        distances, first, second = block
        shares = [np.isin(each[second], each[first]) for each in (self.people, self.photographs)]
        rows = np.flatnonzero(shares[0] | shares[1])  # all others hold impostors alone
        are_trials = self._are_trials(first, second[rows], both_ways)
        same, near = self.match(first, second[rows, None]), distances[rows]
        row, column = np.nonzero(are_trials & same)
        distances[rows] = np.where(are_trials & ~same, near, np.inf)
        return Block(near[row, column], first[column], second[rows[row]]), block


def _alike(*keys: Ints) -> Ints:
    """For each image, how many have its values of all these keys, itself included."""
    key = keys[0].astype(np.int64)
    for other in keys[1:]:
        key = key * (other.max(initial=0) + 1) + other
    codes = pd.factorize(key)[0]
    return np.bincount(codes)[codes]
