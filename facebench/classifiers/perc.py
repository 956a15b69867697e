"""The perceptron, one for each class."""

from collections.abc import Iterator
from itertools import product
from typing import Literal, NamedTuple, Self

import numpy as np

from facebench.classifiers.axes import standardise
from facebench.classifiers.base import OneAgainstRest
from facebench.classifiers.scale import fit_scale
from facebench.classifiers.tuning import Candidates, validation_third
from facebench.errors import InputError
from facebench.types import Array, Count, Floats, Ints, Mask, Positive

RULES = ("averaged", "last")
# Small training sets get smaller batches, down to single samples.
FEWEST_BATCHES = 64
PRTOOLS_UPDATES, PRTOOLS_RATE = 100, 0.1


class Stage(NamedTuple):
    """The planes (d + 1, outputs) under each of RULES, after some epochs."""

    epochs: int
    planes: dict[str, Floats]


class PerceptronClassifier(OneAgainstRest):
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

    def fit(self, X: Array, y: Array, groups: Array | None = None) -> Self:
        """Learn from samples (n, d) and labels (n,); tuning keeps each of `groups` (n,) whole."""
        X, y = self._training_set(X, y)
        self.check(len(X))
        if self.recipe == "prtools":
            return self._fit_as_prtools(X, y)
        Z, mean, gain = standardise(X)
        design = np.hstack([Z, np.ones((len(Z), 1))], dtype=np.float32)
        sides = self._sides(y, np.float32)

        rate, rule, epochs = self.learning_rates[0], RULES[0], self.max_epochs
        if (held := validation_third(y, groups, self.random_state)) is not None:
            rate, rule, epochs = self._tune(design, sides, y, held)
        self.choices_ = {"learning_rate": rate, "rule": rule, "epochs": epochs}

        *_, final = self._train(design, sides, (rate,), epochs)
        planes, last = final.planes[rule], final.planes["last"]
        # An average that errs gives way to a last plane that separates its class.
        planes = np.where(
            _separate(design, sides, last) > _separate(design, sides, planes), last, planes
        )
        self.scale_ = fit_scale(design @ planes, sides)
        planes *= self.scale_
        return self._keep(X, mean, gain[:, None] * planes[:-1], planes[-1])

    def _fit_as_prtools(self, X: Floats, y: Ints) -> Self:
        design = np.hstack([X, np.ones((len(X), 1), X.dtype)])
        sides = self._sides(y, X.dtype)
        # perlc keeps a plane for each side, and moves both. Only their difference decides.
        rng = np.random.default_rng(self.random_state)
        first, second = rng.uniform(-0.01, 0.01, (2, design.shape[1], sides.shape[1]))
        planes = ((first - second) / (2 * PRTOOLS_RATE)).astype(X.dtype)
        for _ in range(PRTOOLS_UPDATES):
            if not _correct(planes, design, (sides > 0).astype(X.dtype), len(design)):
                break
        self.choices_ = {}
        self.scale_ = fit_scale(design @ planes, sides)
        planes *= self.scale_
        return self._keep(X, np.zeros(X.shape[1]), planes[:-1], planes[-1])

    def _tune(self, design: Floats, sides: Floats, y: Ints, held: Mask) -> tuple[float, str, int]:
        rates, train, probes, truth = self.learning_rates, design[~held], design[held], y[held]
        accuracy = {}
        for stage, rule in product(self._train(train, sides[~held], rates, self.max_epochs), RULES):
            outputs = probes @ stage.planes[rule]
            # Outputs of equal size stand in for the fitted scale, which costs as much as training.
            outputs /= np.sqrt(np.einsum("ij,ij->j", outputs, outputs)) + 1e-30
            for rate, part in zip(rates, np.hsplit(outputs, len(rates)), strict=True):
                guesses = part.argmax(axis=1) if part.shape[1] > 1 else part[:, 0] > 0
                accuracy[rate, rule, stage.epochs] = float(np.mean(guesses == truth))
        # Stopping early leaves separable classes unseparated, so it must win by a standard error.
        best = max(accuracy.values())
        good = best - np.sqrt(best * (1 - best) / len(truth))
        close = [trial for trial, share in accuracy.items() if share >= good]
        return max(close, key=lambda trial: (trial[2], accuracy[trial]))

    def _train(
        self, design: Floats, sides: Floats, rates: tuple[float, ...], epochs: int
    ) -> Iterator[Stage]:
        """Train at all the rates side by side; yield after 1, 2, 4, ... epochs and the last."""
        rng = np.random.default_rng(self.random_state)
        own = (sides > 0).astype(design.dtype)
        if self.start == "means":
            start = _between_means(design, own)
        else:
            start = rng.uniform(-0.01, 0.01, (design.shape[1], own.shape[1])).astype(design.dtype)
        # Only the start's size against the updates' matters, so the rate divides the start.
        planes = np.hstack([start / rate for rate in rates])
        own = np.tile(own, len(rates))
        average, moving = planes, True
        size = min(self.batch_size, -(-len(design) // FEWEST_BATCHES))
        for epoch in range(1, epochs + 1):
            if moving:
                order = rng.permutation(len(design))
                moving = _correct(planes, design.take(order, axis=0), own.take(order, axis=0), size)
            # Epoch t weighs in proportion to t, so that the poor early planes fade.
            average = average + (planes - average) * (2 / (epoch + 1))
            if epoch == epochs or epoch.bit_count() == 1:
                yield Stage(epoch, {"averaged": average, "last": planes.copy()})


def _correct(planes: Floats, design: Floats, own: Floats, size: int) -> bool:
    """One epoch, in place; whether any sample was on the wrong side. `own` becomes the errors."""
    for first in range(0, len(design), size):
        batch, errors = design[first : first + size], own[first : first + size]
        errors -= batch @ planes > 0
        planes += batch.T @ errors
    return bool(own.any())


def _between_means(design: Floats, own: Floats) -> Floats:
    """Planes halfway between each class's mean and the rest's, with weights of about 0.1."""
    inside, outside = (design.T @ (side / side.sum(axis=0)) for side in (own, 1 - own))
    planes: Floats = inside - outside
    planes[-1] = 0
    planes /= 10 * np.sqrt(np.mean(planes**2, axis=0)) + 1e-30
    planes[-1] = -np.sum(planes * (inside + outside), axis=0) / 2
    return planes


def _separate(design: Floats, sides: Floats, planes: Floats) -> Mask:
    return np.asarray((design @ planes * sides > 0).all(axis=0))
