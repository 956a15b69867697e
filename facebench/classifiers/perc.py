"""The perceptron, one for each class."""

from collections.abc import Callable, Iterator
from copy import deepcopy
from itertools import product
from typing import Literal, NamedTuple, Self

import numpy as np

from facebench.classifiers.axes import design_matrix, mean_and_gain
from facebench.classifiers.base import sides_of, with_outputs
from facebench.classifiers.products import CACHED_VALUES
from facebench.classifiers.scale import ScaledPlanes
from facebench.classifiers.tuning import Candidates, validation_third
from facebench.cores import slices
from facebench.errors import InputError
from facebench.estimators.footprint import Footprint, Problem
from facebench.rows import Rows
from facebench.types import Array, Count, Floats, Ints, Mask, Positive

CLASSES_AT_ONCE = 256
RULES = ("averaged", "last")
# Small training sets get smaller batches, down to single samples.
FEWEST_BATCHES = 64
PRTOOLS_UPDATES, PRTOOLS_RATE = 100, 0.1


class Stage(NamedTuple):
    """The planes (d + 1, outputs) under each of RULES, after some epochs."""

    epochs: int
    planes: dict[str, Floats]


Trainer = Callable[[Ints, tuple[float, ...], int], Iterator[Stage]]


class PerceptronClassifier(ScaledPlanes):
    """A perceptron for each class against the rest, on z-scored features.

    Each sample z on the wrong side of a plane adds rate * side * z to it, in shuffled batches of
    up to `batch_size`. The validation third chooses the rate, the epochs, and whether to keep the
    last plane or the average over epochs. A score is the output times the class's `scale_`.

    Planes `start` with small random weights, or halfway between the means of their two sides.

    The `recipe` "prtools" is `perlc` as PRTools had it in 2003, which takes none of these settings:
    the features as they are, and 100 updates at rate 0.1, each from the whole training set.
    """

    def __init__(
        self,
        learning_rates: Candidates[Positive] = (0.1, 0.01),
        max_epochs: Count = 32,
        batch_size: Count = 32,
        start: Literal["random", "means"] = "random",
        random_state: int | None = 0,
        recipe: Literal["tuned", "prtools"] = "tuned",
    ) -> None:
        self.learning_rates = learning_rates
        self.max_epochs = max_epochs
        self.batch_size = batch_size
        self.start = start
        self.random_state = random_state
        self.recipe = recipe

    def check(self, n_images: int) -> None:
        """Refuse settings that the recipe would ignore."""
        plain = self.plain(random_state=self.random_state, recipe=self.recipe).settings
        given = [key for key, value in plain.items() if getattr(self, key) != value]
        if self.recipe == "prtools" and given:
            raise InputError(f"recipe: prtools fixes its own {given[0]}. Remove one of the two.")

    def footprint(self, problem: Problem) -> Footprint:
        solving = 24 * problem.samples * min(problem.classes, CLASSES_AT_ONCE)
        return Footprint(6 * problem.values + solving)

    def fit(self, X: Array, y: Array, groups: Array | None = None) -> Self:
        """Learn from samples (n, d) and labels (n,); tuning keeps each of `groups` (n,) whole."""
        X, y = self._training_set(X, y)
        self.check(len(X))
        if self.recipe == "prtools":
            return self._fit_as_prtools(X, y)
        mean, gain = mean_and_gain(X)
        design = design_matrix(X, mean, gain)

        rate, rule, epochs = self.learning_rates[0], RULES[0], self.max_epochs
        if (held := validation_third(y, groups, self.random_state)) is not None:
            rate, rule, epochs = self._tune(design, y, held)
        self.choices_ = {"learning_rate": rate, "rule": rule, "epochs": epochs}
        train = self._trainer(design, y, np.arange(len(y)))

        def solve(classes: Ints) -> Floats:
            *_, final = train(classes, (rate,), epochs)
            planes, last = final.planes[rule], final.planes["last"]
            sides = sides_of(y, classes, np.float32).T
            # An average that errs gives way to a last plane that separates its class.
            gives_way = _separate(design, sides, last) > _separate(design, sides, planes)
            return np.where(gives_way, last, planes)

        planes = np.hstack(self._for_classes(solve, CLASSES_AT_ONCE))
        return self._keep_scaled(X, y, mean, gain[:, None] * planes[:-1], planes[-1])

    def _fit_as_prtools(self, X: Floats, y: Ints) -> Self:
        design = np.hstack([X, np.ones((len(X), 1), X.dtype)])
        classes = with_outputs(np.unique(y))
        # perlc keeps a plane for each side, and moves both. Only their difference decides.
        rng = np.random.default_rng(self.random_state)
        first, second = rng.uniform(-0.01, 0.01, (2, design.shape[1], len(classes)))
        starts = ((first - second) / (2 * PRTOOLS_RATE)).astype(X.dtype)

        def solve(some: Ints) -> Floats:
            planes, own = starts[:, some - classes[0]].copy(), y[:, None] == some
            for _ in range(PRTOOLS_UPDATES):
                if not _correct(planes, design, own.astype(X.dtype), len(y)):
                    break
            return np.asarray(planes)

        self.choices_ = {}
        planes = np.hstack(self._for_classes(solve, CLASSES_AT_ONCE))
        return self._keep_scaled(X, y, np.zeros(X.shape[1]), planes[:-1], planes[-1])

    def _tune(self, design: Floats, y: Ints, held: Mask) -> tuple[float, str, int]:
        rates, probes, truth = self.learning_rates, design[held], y[held]
        train = self._trainer(design, y, np.flatnonzero(~held))

        def favourites(classes: Ints) -> dict[tuple[float, str, int], tuple[Floats, Ints]]:
            """In each trial, each probe's largest output among these classes, and its class."""
            found = {}
            for stage, rule in product(train(classes, rates, self.max_epochs), RULES):
                outputs = probes @ stage.planes[rule]
                # Outputs of one size stand in for the fitted scale, which is as dear as training.
                outputs /= np.sqrt(np.einsum("ij,ij->j", outputs, outputs)) + 1e-30
                for rate, part in zip(rates, np.hsplit(outputs, len(rates)), strict=True):
                    top = part.argmax(axis=1)
                    guesses = classes[top] if len(self.classes_) > 2 else (part[:, 0] > 0) * 1
                    found[rate, rule, stage.epochs] = part[np.arange(len(top)), top], guesses
            return found

        parts, accuracy = self._for_classes(favourites, CLASSES_AT_ONCE), {}
        for trial in parts[0]:
            outputs, guesses = zip(*(part[trial] for part in parts), strict=True)
            winners = np.array(guesses)[np.argmax(outputs, axis=0), np.arange(len(truth))]
            accuracy[trial] = float(np.mean(winners == truth))
        # Stopping early leaves separable classes unseparated, so it must win by a standard error.
        best = max(accuracy.values())
        good = best - np.sqrt(best * (1 - best) / len(truth))
        close = [trial for trial, share in accuracy.items() if share >= good]
        return max(close, key=lambda trial: (trial[2], accuracy[trial]))

    def _trainer(self, design: Floats, y: Ints, rows: Ints) -> Trainer:
        """Trains some classes on those rows, just as they would be among all the others."""
        rng, every = np.random.default_rng(self.random_state), with_outputs(np.unique(y))
        if self.start == "means":
            starts = _between_means(Rows(design, rows), y[rows])[:, every]
        else:
            starts = rng.uniform(-0.01, 0.01, (design.shape[1], len(every))).astype(design.dtype)
        size = min(self.batch_size, -(-len(rows) // FEWEST_BATCHES))

        def train(classes: Ints, rates: tuple[float, ...], epochs: int) -> Iterator[Stage]:
            """Train at all the rates side by side; yield after 1, 2, 4, ... epochs and the last."""
            # Only the start's size against the updates' matters, so the rate divides the start.
            planes = np.hstack([starts[:, classes - every[0]] / rate for rate in rates]).copy()
            own, shuffler = y[:, None] == np.tile(classes, len(rates)), deepcopy(rng)
            blocks = slices(len(rows), size * (CACHED_VALUES // size // sum(planes.shape) + 1))
            average, moving = planes, True
            for epoch in range(1, epochs + 1):
                if moving:
                    order, moving = rows[shuffler.permutation(len(rows))], False
                    for block in blocks:
                        samples, wanted = (each.take(order[block], 0) for each in (design, own))
                        moving |= _correct(planes, samples, wanted.astype(design.dtype), size)
                # Epoch t weighs in proportion to t, so that the poor early planes fade.
                average = average + (planes - average) * (2 / (epoch + 1))
                if epoch == epochs or epoch.bit_count() == 1:
                    yield Stage(epoch, {"averaged": average, "last": planes.copy()})

        return train


def _correct(planes: Floats, design: Floats, own: Floats, size: int) -> bool:
    """One pass, in place; whether any sample was on the wrong side. `own` becomes the errors."""
    zero, change = np.zeros((), planes.dtype), np.empty_like(planes)  # calls are most of the cost
    for first in range(0, len(design), size):
        batch, errors = design[first : first + size], own[first : first + size]
        errors -= batch.dot(planes) > zero
        planes += batch.T.dot(errors, change)
    return bool(own.any())


def _between_means(design: Rows, y: Ints) -> Floats:
    """Planes halfway between each class's mean and the rest's, with weights of about 0.1."""
    inside, counts = design.class_means(y).T, np.bincount(y)
    outside = ((inside @ counts)[:, None] - inside * counts) / (len(y) - counts)
    planes: Floats = inside - outside
    planes[-1] = 0
    planes /= 10 * np.sqrt(np.mean(planes**2, axis=0)) + 1e-30
    planes[-1] = -np.sum(planes * (inside + outside), axis=0) / 2
    return planes.astype(np.float32)


def _separate(design: Floats, sides: Floats, planes: Floats) -> Mask:
    return np.asarray((design @ planes * sides > 0).all(axis=0))
