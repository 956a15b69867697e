"""Nearest neighbours, and their decisions at every number of leading features in one pass."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Literal, Self

import numpy as np

from facebench.classifiers.distances import Whitening, negligible_variance
from facebench.classifiers.prefixes import CosinePrefixSearch, PrefixSearch
from facebench.classifiers.search import Search
from facebench.errors import InputError
from facebench.estimators.base import Estimator
from facebench.estimators.footprint import Footprint, Problem
from facebench.rows import Rows
from facebench.traits import Traits
from facebench.types import Array, Count, Floats, Ints

if TYPE_CHECKING:
    from sklearn.utils import Tags

Distance = Literal["euclidean", "cosine", "chi_square", "mahalanobis"]


class Nearest(Estimator):
    """The class of the nearest training image, or the commonest among the nearest k.

    Equal votes go to the class with the nearest image, and equal distances to the class that
    sorts first. `chi_square` is sum (a - b)^2 / (a + b), for histograms. `mahalanobis` uses
    the covariance of all the training features. With no `distance`, a run fills in the one that
    suits its method; otherwise it is Euclidean.
    """

    kind = "classifier"
    traits = Traits(decides_prefixes=True, takes_rows=True)

    def __init__(self, k: Count = 1, distance: Distance | None = None) -> None:
        self.k = k
        self.distance = distance

    def check(self, n_images: int) -> None:
        if self.k > n_images:
            raise InputError(f"k is {self.k}, but n_samples={n_images}. Use at most {n_images}.")

    def fit(self, X: Array | Rows, y: Array) -> Self:
        X, y = self._fit_input(X, y, kept=True)
        self.check(len(X))
        self.classes_, codes = np.unique(y, return_inverse=True)
        order = np.argsort(codes, kind="stable")
        self._codes, self._gallery = codes[order], Rows.of(X)[order]
        self._search = self._search_within(self._gallery.shape[1])
        self._curves: dict[tuple[int, ...], _Curve] = {}
        return self

    def predict(self, X: Array) -> Array:
        best = self.match(X)[0]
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
        return self.match_prefixes(X, counts)[0]

    def match_prefixes(self, X: Array, counts: Sequence[int]) -> tuple[Ints, Floats]:
        """As `predict_prefixes`, with minus the distance to each of those classes."""
        return _elected(*self.neighbours(X, counts))

    def match(self, X: Array) -> tuple[Ints, Floats]:
        """Each answer as an index into `classes_`, and minus the distance to that class."""
        return _elected(*self.neighbours(X))

    def neighbours(self, X: Array, counts: Sequence[int] | None = None) -> tuple[Ints, Floats]:
        """The nearest k training images' indices into `classes_`, and their distances.

        Both are (m, k), the nearest first; or (counts, m, k), by only so many leading features.
        """
        if counts is None:
            X = np.asarray(self._input(X))
            rows, distances = self._search.nearest(X, self.k)
            return self._codes[rows], distances
        rising, places = np.unique(counts, return_inverse=True)
        X, key = np.asarray(X), tuple(rising.tolist())
        curve = self._curves.get(key) or _Curve(self._gallery, self.distance, rising)
        self._curves = {key: curve}
        found = [curve.nearest(X, self.k)] if curve.counts else []
        for count in key[curve.counts :]:
            rows, distances = self._search_within(count).nearest(X[:, :count], self.k)
            found.append((rows[None], distances[None]))
        rows, distances = (np.concatenate(parts)[places] for parts in zip(*found, strict=True))
        return self._codes[rows], distances

    def footprint(self, problem: Problem) -> Footprint:
        whitening = 16 * problem.values + 32 * problem.side**2
        return Footprint(
            2**25 + 2560 * problem.samples + whitening * (self.distance == "mahalanobis")
        )

    def _search_within(self, count: int) -> Search:
        gallery = Rows(self._gallery.data[:, :count], self._gallery.index)
        if self.distance != "mahalanobis":
            return Search(gallery, self.distance or "euclidean")
        whiten = Whitening(features := np.asarray(gallery))
        return Search(Rows.of(whiten(features)), "euclidean", whiten)

    def _class_scores(self, X: Array) -> Floats:
        X = np.asarray(self._input(X))
        to_class = np.empty((len(X), len(self.classes_)))
        rows, _ = self._search.nearest(X, self.k, (self._codes, to_class))
        if self.k == 1:
            return np.negative(to_class, out=to_class)
        # Closeness is worth less than one vote, so it only breaks ties.
        votes = _closeness(to_class)
        np.add.at(votes, (np.arange(len(X))[:, None], self._codes[rows]), 2)
        return np.divide(votes, 2 * self.k + 1, out=votes)

    def _tag(self, tags: "Tags") -> None:
        tags.input_tags.positive_only = self.distance == "chi_square"


class _Curve:
    """One search for as many of the first `counts` as allow it."""

    def __init__(self, gallery: Rows, distance: Distance | None, counts: Ints) -> None:
        most = 0 if distance == "chi_square" else counts[-1]
        features, self._whiten = gallery.data[gallery.index, :most], None
        if distance == "mahalanobis":
            features, self._whiten = _whitened_in_order(features)
        counts = counts[counts <= features.shape[1]]
        self.counts = len(counts)
        if self.counts:
            kind = CosinePrefixSearch if distance == "cosine" else PrefixSearch
            self._search = kind(features[:, : counts[-1]], counts)

    def nearest(self, X: Array, k: int) -> tuple[Ints, Floats]:
        return self._search.nearest(self._whiten(X) if self._whiten else X, k)


def _whitened_in_order(gallery: Array) -> tuple[Floats, Callable[[Array], Floats]]:
    """Whitening by a triangular factor suits every prefix, until a feature repeats the others."""
    mean = gallery.mean(axis=0, dtype=np.float64)
    whitened, factor = np.linalg.qr(gallery - mean)
    new = np.diag(factor) ** 2
    is_real = new > np.maximum.accumulate(new) * negligible_variance(gallery)
    kept, scale = int(np.cumprod(is_real).sum()), np.sqrt(len(gallery) - 1)
    axes = np.linalg.inv(factor[:kept, :kept]) * scale
    return whitened[:, :kept] * scale, partial(_projected, mean[:kept], axes)


def _projected(mean: Floats, axes: Floats, X: Array) -> Floats:
    return np.asarray((X[:, : len(mean)] - mean) @ axes)


def _elected(voters: Ints, distances: Floats) -> tuple[Ints, Floats]:
    """The commonest of the voters (..., k), or the first of equals, and minus its distance."""
    if voters.shape[-1] == 1:
        return voters[..., 0], -distances[..., 0]
    votes = sum(voters == voters[..., [place]] for place in range(voters.shape[-1]))
    best = np.argmax(votes, axis=-1, keepdims=True)
    elected = np.take_along_axis(voters, best, -1)[..., 0]
    return elected, -np.take_along_axis(distances, best, -1)[..., 0]


def _closeness(distances: Floats) -> Floats:
    """Shares in proportion to 1 / distance^2, in place of the distances."""
    distances += 1e-30
    np.divide(distances.min(axis=1, keepdims=True), distances, out=distances)
    distances **= 2
    distances /= distances.sum(axis=1, keepdims=True)
    return distances
