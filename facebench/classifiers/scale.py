"""The factor that turns a plane's output into the log odds of its class."""

from typing import Self

import numpy as np

from facebench.classifiers.base import OneAgainstRest, sides_of
from facebench.classifiers.products import CACHED_VALUES, linear_outputs
from facebench.cores import in_parallel, slices
from facebench.types import Floats, Ints

# Bounds on the root mean square of the scaled outputs. Without the upper one, a class that its
# plane separates would be infinitely sure; without the lower, a useless plane would turn over.
BOUNDS = (0.1, 30.0)
STEPS = 14
OUTPUTS_AT_ONCE, FEWEST_CLASSES = 2**22, 64


class ScaledPlanes(OneAgainstRest):
    """A score is a plane's output times its class's `scale_`."""

    def _keep_scaled(
        self, X: Floats, y: Ints, mean: Floats, weights: Floats, offsets: Floats
    ) -> Self:
        self._keep(X, mean, weights, offsets)

        def scale(classes: Ints) -> Floats:
            own = classes - (len(self.classes_) == 2)
            outputs = linear_outputs(X, self.mean_, self.weights_[:, own], self.offsets_[own])
            return fit_scale(outputs, y, classes)

        at_once = max(OUTPUTS_AT_ONCE // len(X), FEWEST_CLASSES)
        self.scale_ = np.concatenate(self._for_classes(scale, at_once))
        return self._keep(X, mean, weights * self.scale_, offsets * self.scale_)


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
