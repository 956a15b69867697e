"""Nearest neighbours, and their decisions at every number of leading features in one pass."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import TYPE_CHECKING, Literal, Self

import numpy as np

from facebench.classifiers.distances import (
    DISTANCES,
    SQUARED,
    SquaredEuclidean,
    negligible_variance,
)
from facebench.errors import InputError
from facebench.estimators.base import Estimator
from facebench.traits import Traits
from facebench.types import Array, Count, Floats, Ints

if TYPE_CHECKING:
    from sklearn.utils import Tags

BLOCK_VALUES = 2**18
WIDEST_STAGE = 24


class Nearest(Estimator):
    """The class of the nearest training image, or the commonest among the nearest k.

    Equal votes go to the class with the nearest image, and equal distances to the class that
    sorts first. `chi_square` is sum (a - b)^2 / (a + b), for histograms. `mahalanobis` uses
    the covariance of all the training features. With no `distance`, a run fills in the one that
    suits its method; otherwise it is Euclidean.
    """

    kind = "classifier"
    traits = Traits(decides_prefixes=True)

    def __init__(
        self,
        k: Count = 1,
        distance: Literal["euclidean", "cosine", "chi_square", "mahalanobis"] | None = None,
    ) -> None:
        self.k = k
        self.distance = distance

    @property
    def _distance(self) -> str:
        return self.distance or "euclidean"

    def check(self, n_images: int) -> None:
        if self.k > n_images:
            raise InputError(f"k is {self.k}, but n_samples={n_images}. Use at most {n_images}.")

    def fit(self, X: Array, y: Array) -> Self:
        X, y = self._fit_input(X, y)
        self.check(len(X))
        self.classes_, codes = np.unique(y, return_inverse=True)
        order = np.argsort(codes, kind="stable")
        self._codes = codes[order]
        self._gallery = self._prepare(np.asarray(X)[order])
        return self

    def predict(self, X: Array) -> Array:
        best = self._class_scores(X).argmax(axis=1)
        return np.asarray(self.classes_[best])

    def decision_function(self, X: Array) -> Floats:
        """Minus the distance to each class, (m, classes), or with k > 1 the share of the votes.

        With two classes, the second's lead over the first, from -1 to 1, (m,).
        """
        scores = self._class_scores(X)
        if len(self.classes_) != 2:
            return scores
        return np.asarray((scores[:, 1] - scores[:, 0]) / (np.abs(scores).sum(axis=1) + 1e-30))

    def predict_proba(self, X: Array) -> Floats:
        """Shares in proportion to 1 / distance^2, or with k > 1 to the votes."""
        scores = self._class_scores(X)
        return _closeness(-scores) if self.k == 1 else scores

    def predict_prefixes(self, X: Array, counts: Sequence[int]) -> Ints:
        """Indices into `classes_`, (counts, m), using only the first `count` features."""
        return self.match_prefixes(X, counts, scored=False)[0]

    def match_prefixes(
        self, X: Array, counts: Sequence[int], scored: bool = True
    ) -> tuple[Ints, Floats]:
        """As `predict_prefixes`, and if `scored` minus the distance to each of those classes."""
        best = np.empty((len(counts), len(X)), int)
        scores = np.empty((len(counts), len(X) * scored))
        probes, gallery = self._nested(np.asarray(X), max(counts))
        places = np.subtract(counts, 1)
        if (is_nested := places < gallery.shape[1]).any():
            rows = max(32, BLOCK_VALUES // len(gallery))
            nearest = _nearest_by_prefix(np.split(probes, range(rows, len(X), rows)), gallery)
            best[is_nested] = self._codes[nearest := nearest[places[is_nested]]]
            if scored:
                scores[is_nested] = -_prefix_distances(probes, gallery, nearest, places[is_nested])
        for index in np.flatnonzero(~is_nested).tolist():
            best[index], found = self.match(X, counts[index])
            scores[index] = found[: scores.shape[1]]
        return best, scores

    def match(self, X: Array, count: int | None = None) -> tuple[Ints, Floats]:
        """Each answer as an index into `classes_`, and minus the distance to that class."""
        found = [
            (best := scores.argmax(axis=1), -to_class[np.arange(len(best)), best])
            for scores, to_class in self._blocks(X, count)
        ]
        best, closeness = map(np.concatenate, zip(*found, strict=True))
        return best, closeness

    def neighbours(self, X: Array, count: int | None = None) -> Ints:
        """The classes of the nearest k training images, as indices into `classes_`, (m, k)."""
        found = (np.argsort(d, kind="stable")[:, : self.k].copy() for d in self._apart(X, count))
        return np.asarray(self._codes[np.concatenate(list(found))])

    def _nested(self, X: Array, most: int) -> tuple[Floats, Floats]:
        """Probes and gallery, in as many leading features as give each prefix's distance by sums
        of squares. Whitening by a triangular factor does, until a feature repeats the others.
        """
        most *= self.k == 1 and self._distance in SQUARED
        probes, gallery = np.asarray(X[:, :most], float), self._gallery[:, :most]
        if self._distance != "mahalanobis" or not most:
            return probes, gallery
        mean = gallery.mean(axis=0, dtype=np.float64)
        whitened, factor = np.linalg.qr(gallery - mean)
        new = np.diag(factor) ** 2
        is_real = new > np.maximum.accumulate(new) * negligible_variance(gallery)
        kept, scale = int(np.cumprod(is_real).sum()), np.sqrt(len(gallery) - 1)
        probes = np.linalg.solve(factor[:kept, :kept].T, (probes - mean)[:, :kept].T).T
        return probes * scale, whitened[:, :kept] * scale

    def _prepare(self, X: Array) -> Floats:
        if self.distance != "chi_square":
            return np.asarray(X, np.result_type(X, np.float32))  # distances widen it themselves
        if np.min(X) < 0:
            raise InputError(
                "Negative values in data: chi_square compares histograms, such as lbp or hog "
                "gives. Use the euclidean or cosine distance."
            )
        return np.asarray(X, np.float32)

    def _class_scores(self, X: Array) -> Floats:
        return np.concatenate([scores for scores, _ in self._blocks(X, None)], dtype=float)

    def _blocks(self, X: Array, count: int | None) -> Iterator[tuple[Floats, Floats]]:
        """For a few probes at a time, each class's score and its distance."""
        X = self._input(X)
        starts = np.searchsorted(self._codes, range(len(self.classes_)))
        for distances in self._apart(X, count):
            to_class = np.minimum.reduceat(distances, starts, axis=1)
            to_class = np.sqrt(to_class.clip(0)) if self._distance in SQUARED else to_class
            yield -to_class if self.k == 1 else self._vote(distances, to_class), to_class

    def _apart(self, X: Array, count: int | None) -> Iterator[Floats]:
        measure = DISTANCES[self._distance](self._gallery[:, :count])
        rows = max(128, BLOCK_VALUES // len(self._gallery))
        for start in range(0, len(X), rows):
            yield measure(self._prepare(np.asarray(X[start : start + rows])[:, :count]))

    def _vote(self, distances: Floats, to_class: Floats) -> Floats:
        voters = self._codes[np.argsort(distances, axis=1, kind="stable")[:, : self.k]]
        # Closeness is worth less than one vote, so it only breaks ties.
        votes = _closeness(to_class) / 2
        np.add.at(votes, (np.arange(len(voters))[:, None], voters), 1)
        return votes / (self.k + 0.5)

    def _tag(self, tags: "Tags") -> None:
        tags.input_tags.positive_only = self.distance == "chi_square"


def _closeness(distances: Floats) -> Floats:
    distances = np.maximum(distances, 0, dtype=np.float64) + 1e-30
    closeness = (distances.min(axis=1, keepdims=True) / distances) ** 2
    return np.asarray(closeness / closeness.sum(axis=1, keepdims=True))


def _prefix_distances(probes: Floats, gallery: Floats, rows: Ints, places: Ints) -> Floats:
    """From each probe to its gallery row in `rows` (places, m), over the features up to a place."""
    distances = np.empty(rows.shape)
    for probe, features, own in zip(distances.T, probes, rows.T, strict=True):
        winners, which = np.unique(own, return_inverse=True)  # few rows ever win
        running = np.cumsum((gallery[winners] - features[: gallery.shape[1]]) ** 2, axis=1)
        probe[:] = running[which, places]
    return np.sqrt(distances)


def _nearest_by_prefix(blocks: list[Floats], gallery: Floats) -> Ints:
    """The nearest gallery row (features, m) to each probe, over 1, 2, ... leading features.

    A squared distance only grows as features are added. So within a stage of features, a row
    can win only if its distance at the stage's start is no more than the least at its end. One
    matrix product finds those few, and only they are followed feature by feature.
    """
    edges = [0]
    while edges[-1] < gallery.shape[1]:
        width = np.clip(edges[-1] // 3, 1, WIDEST_STAGE)
        edges.append(min(edges[-1] + width, gallery.shape[1]))
    stages = [(slice(a, b), SquaredEuclidean(gallery[:, a:b])) for a, b in pairwise(edges)]

    winners = []
    for probes in blocks:
        before: Floats = np.zeros((len(probes), len(gallery)))
        found = []
        for features, measure in stages:
            after = measure(probes[:, features])
            after += before
            best = after.argmin(axis=1)
            if features.stop - features.start > 1:
                each = np.arange(len(probes))
                bound = np.maximum(after[each, best], before[each, best])
                probe, row = np.divmod(np.flatnonzero(before <= bound[:, None]), len(gallery))
                steps = (probes[probe, features] - gallery[row, features]) ** 2
                running = np.cumsum(steps[:, :-1], axis=1) + before[probe, row][:, None]
                starts = np.searchsorted(probe, each)
                is_least = running == np.minimum.reduceat(running, starts)[probe]
                rows = np.where(is_least, row[:, None], len(gallery))
                found.append(np.minimum.reduceat(rows, starts).T)
            found.append(best[None])
            before = after
        winners.append(np.concatenate(found))
    return np.hstack(winners)
