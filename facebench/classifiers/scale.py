"""The factor that turns a plane's output into the log odds of its class."""

from typing import Self

import numpy as np

from facebench.classifiers.base import OneAgainstRest, sides_of, with_outputs
from facebench.classifiers.products import CACHED_VALUES, linear_outputs
from facebench.cores import in_parallel, slices
from facebench.types import Floats, Ints

# Bounds on the root mean square of the scaled outputs. Without the upper one, a class that its
# plane separates would be infinitely sure; without the lower, a useless plane would turn over.
BOUNDS = (0.1, 30.0)
STEPS = 14
OUTPUTS_AT_ONCE, FEWEST_CLASSES = 2**22, 64
TRIED_CLASSES, TRIED_SAMPLES, LEAST_GAIN = 512, 512, 0.02


class ScaledPlanes(OneAgainstRest):
    """A score is a plane's output times its class's `scale_`.

    Where classes far outnumber features, every output is near -1, and the class with the least
    scale would always win. Then they all share one.
    """

    def _keep_scaled(
        self, X: Floats, y: Ints, mean: Floats, weights: Floats, offsets: Floats
    ) -> Self:
        self._keep(X, mean, weights, offsets)

        def scale(classes: Ints) -> Floats:
            own = classes - (len(self.classes_) == 2)
            outputs = linear_outputs(X, self.mean_, self.weights_[:, own], self.offsets_[own])
            return fit_scale(outputs, y, classes)

        def scales(classes: Ints) -> list[Floats]:
            at_once = max(OUTPUTS_AT_ONCE // len(X), FEWEST_CLASSES)
            return in_parallel(scale, [classes[some] for some in slices(len(classes), at_once)])

        first, rest = np.split(with_outputs(np.arange(len(self.classes_))), [TRIED_CLASSES])
        self.scale_: Floats = np.concatenate(scales(first))
        if len(first) > 1 and self._one_scale_does_better(X, y):
            self.scale_ = np.full(len(self.classes_), np.median(self.scale_))
        else:
            self.scale_ = np.concatenate([self.scale_, *scales(rest)])
        return self._keep(X, mean, weights * self.scale_, offsets * self.scale_)

    def _one_scale_does_better(self, X: Floats, y: Ints) -> bool:
        """Clearly, on the training samples of the classes that have a scale so far."""
        own = slice(len(self.scale_))
        rows = np.flatnonzero(y < own.stop)
        rows = rows[:: -(-len(rows) // TRIED_SAMPLES)]
        outputs = linear_outputs(X[rows], self.mean_, self.weights_[:, own], self.offsets_[own])
        plain, scaled = (
            each.argmax(axis=1) == y[rows] for each in (outputs, outputs * self.scale_)
        )
        gain, changed = plain.sum() - scaled.sum(), np.sum(plain != scaled)
        return bool(gain > max(3 * np.sqrt(changed), LEAST_GAIN * len(rows)))


def fit_scale(outputs: Floats, y: Ints, classes: Ints) -> Floats:
    """For each column of (n, classes), the s maximising sum(w * log sigmoid(s * side * output)).

    A side is +1 for the class's own samples and -1 for the rest, and w is that side's share.
    """

    def fit(some: slice) -> Floats:
        margins, sides = outputs[:, some].T.copy(), sides_of(y, classes[some], outputs.dtype)
        size = np.sqrt(np.vecdot(margins, margins) / len(y))
        size[size == 0] = 1
        margins *= sides
        margins /= size[:, None]
        pulls, wrong = margins * (1 + sides * sides.mean(axis=1, keepdims=True)), sides
        # The likelihood is concave in s, so its slope changes sign once: bisect on log s.
        low, high = (np.full_like(size, bound) for bound in BOUNDS)
        for _ in range(STEPS):
            middle = np.sqrt(low * high)
            error_probability(np.multiply(margins, middle[:, None], out=wrong), out=wrong)
            rising = np.vecdot(pulls, wrong) > 0
            low, high = np.where(rising, middle, low), np.where(rising, high, middle)
        return np.asarray(np.sqrt(low * high) / size)

    return np.concatenate(in_parallel(fit, slices(len(classes), CACHED_VALUES // 2 // len(y))))


def error_probability(margins: Floats, out: Floats | None = None) -> Floats:
    """sigmoid(-margin): the posterior of the wrong side. It keeps its precision when tiny."""
    odds = margins.clip(-60, 60, out=out)
    np.exp(odds, out=odds)
    odds += 1
    return np.reciprocal(odds, out=odds)
