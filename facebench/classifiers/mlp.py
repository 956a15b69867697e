"""The multi-layer perceptron."""

from itertools import product
from typing import Self

import numpy as np

from facebench.classifiers.axes import design_matrix, mean_and_gain
from facebench.classifiers.base import PosteriorClassifier
from facebench.classifiers.network import BATCH, Network
from facebench.classifiers.products import linear_outputs
from facebench.classifiers.scores import log_softmax
from facebench.classifiers.tuning import Candidates, validation_third
from facebench.cores import in_parallel, slices
from facebench.estimators.footprint import Footprint, Problem
from facebench.types import Array, Count, Floats, Ints, Mask, Positive

FIRST_ROUND = 8  # epochs
LENGTH = 8.0  # of a typical input, so that one learning rate suits any number of features
LEAST_GAIN = 0.005  # in merit, for another round
# Small problems sit on a plateau at first, and are cheap: no stop before this many samples.
LEAST_SEEN = 12_000
# Past so many classes these widths are doubled, and so is the gain that a round must bring.
WIDTHS, MANY_CLASSES = (64, 32), 256


class NetworkClassifier(PosteriorClassifier):
    """One hidden layer of rectified units and a softmax, on z-scored features.

    Adam minimises the cross-entropy. Every pair of `hidden_units` and `learning_rates` enters a
    race on the validation third: each round trains the networks half as long again and drops the
    worse half, and the winner goes on while it gains. Its settings and length then train a new
    network on all the samples. `hidden_units` is by default 64 and 32, or past 256 classes 128
    and 64.
    """

    def __init__(
        self,
        hidden_units: Candidates[Count] | None = None,
        learning_rates: Candidates[Positive] = (0.01, 0.03),
        max_epochs: Count = 40,
        random_state: int | None = 0,
    ) -> None:
        self.hidden_units = hidden_units
        self.learning_rates = learning_rates
        self.max_epochs = max_epochs
        self.random_state = random_state

    def footprint(self, problem: Problem) -> Footprint:
        return Footprint(4 * problem.values + 4000 * (problem.features + 3 * problem.classes))

    def fit(self, X: Array, y: Array, groups: Array | None = None) -> Self:
        """Learn from samples (n, d) and labels (n,); tuning keeps each of `groups` (n,) whole."""
        X, y = self._training_set(X, y)
        mean, gain = mean_and_gain(X)
        gain *= LENGTH / np.sqrt(X.shape[1])
        design = design_matrix(X, mean, gain)

        hidden, rate, epochs = self._widths[0], self.learning_rates[0], self.max_epochs
        if (held := validation_third(y, groups, self.random_state)) is not None:
            hidden, rate, epochs = self._tune(design, y, held)
        self.choices_ = {"hidden_units": hidden, "learning_rate": rate, "epochs": epochs}

        network = self._network(design, hidden, rate)
        network.train(design, y, np.arange(len(y)), epochs)
        first, second, offsets = network.averaged
        self.mean_ = mean.astype(X.dtype)
        self.weights_ = [(gain[:, None] * first[:-1]).astype(X.dtype), second.copy()]
        self.offsets_ = [first[-1].copy(), offsets[0].copy()]
        return self

    @property
    def _doubling(self) -> int:
        return 2 if self.hidden_units is None and len(self.classes_) > MANY_CLASSES else 1

    @property
    def _widths(self) -> tuple[int, ...]:
        widths = WIDTHS if self.hidden_units is None else self.hidden_units
        return tuple(self._doubling * width for width in widths)

    def _network(self, design: Floats, hidden: int, rate: float) -> Network:
        return Network(design.shape[1], hidden, len(self.classes_), rate, self.random_state)

    def _tune(self, design: Floats, y: Ints, held: Mask) -> tuple[int, float, int]:
        train, probes = np.flatnonzero(~held), np.flatnonzero(held)
        settings = product(self._widths, self.learning_rates)
        field = [self._network(design, hidden, rate) for hidden, rate in settings]
        merits: dict[tuple[int, float, int], float] = {}
        epochs, record = min(FIRST_ROUND, self.max_epochs), 0.0

        def race(network: Network) -> float:
            network.train(design, y, train, epochs)
            blocks = (probes[rows] for rows in slices(len(probes), BATCH))
            total = sum(_merit(network.logits(design[rows]), y[rows]) for rows in blocks)
            return total / len(probes)

        while True:
            for network, merit in zip(field, in_parallel(race, field), strict=True):
                merits[network.hidden, network.rate, epochs] = merit
            field.sort(key=lambda network: -merits[network.hidden, network.rate, network.epochs])
            field = field[: -(-len(field) // 2)]
            before, record = record, max(merits.values())
            stalled = record < before + self._doubling * LEAST_GAIN
            if (stalled and epochs * len(train) >= LEAST_SEEN) or epochs == self.max_epochs:
                return max(merits, key=merits.__getitem__)
            epochs = min(epochs * 3 // 2, self.max_epochs)

    def _scores(self, X: Floats) -> Floats:
        hidden = linear_outputs(X, self.mean_, self.weights_[0], self.offsets_[0])
        scores: Floats = np.maximum(hidden, 0, out=hidden) @ self.weights_[1]
        scores += self.offsets_[1]
        return scores


def _merit(logits: Floats, truth: Ints) -> float:
    """The right answers, steadied by averaging them with the posteriors of the true class."""
    belief = np.exp(log_softmax(logits)[np.arange(len(truth)), truth])
    return float(np.sum(logits.argmax(axis=1) == truth) + belief.sum()) / 2
