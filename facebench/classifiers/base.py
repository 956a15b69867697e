"""What the paper's five classifiers share: input checks, decisions and posteriors."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np

from facebench.classifiers.products import linear_outputs
from facebench.classifiers.scores import log_sigmoid, log_softmax
from facebench.cores import Done, in_parallel, slices
from facebench.errors import InputError
from facebench.estimators.base import PRECISIONS, Estimator
from facebench.types import Array, Floats, Ints


class Classifier(Estimator):
    """A classifier that decides by the largest of its `_scores`."""

    kind = "classifier"

    def _scores(self, X: Floats) -> Floats:
        """(n, classes), larger for likelier classes."""
        raise NotImplementedError

    def decision_function(self, X: Array) -> Floats:
        """Scores (n, classes); with two classes, the second's lead over the first, (n,)."""
        scores = self._scores(self._test_set(X))
        return scores[:, 1] - scores[:, 0] if len(self.classes_) == 2 else scores

    def predict(self, X: Array) -> Array:
        """The labels (n,) with the largest scores."""
        best = self._scores(self._test_set(X)).argmax(axis=1)
        labels: Array = self.classes_[best]
        return labels

    def _training_set(self, X: Array, y: Array) -> tuple[Floats, Ints]:
        """The checked samples, and their labels as indices into `classes_`."""
        X, y = self._fit_input(X, y, PRECISIONS)
        self.classes_, indices = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise InputError("The training images are all of one class; at least two are needed.")
        return X, indices

    def _test_set(self, X: Array) -> Floats:
        checked: Floats = self._input(X, PRECISIONS)
        return checked


class PosteriorClassifier(Classifier):
    """A classifier whose posteriors follow from its scores; by softmax, unless overridden."""

    def log_proba_from_scores(self, scores: Floats) -> Floats:
        """Log posteriors (n, classes) from scores (n, classes)."""
        return log_softmax(scores)

    def predict_log_proba(self, X: Array) -> Floats:
        """Log posteriors (n, classes), finite however unlikely the class."""
        return self.log_proba_from_scores(self._scores(self._test_set(X)))

    def predict_proba(self, X: Array) -> Floats:
        """Posteriors (n, classes); each row sums to 1."""
        return np.exp(self.predict_log_proba(X))


class LinearClassifier(PosteriorClassifier):
    """Scores (x - mean_) @ weights_ + offsets_.

    With two classes there may be a single output: the log odds of the second.
    """

    def _keep(self, X: Floats, mean: Floats, weights: Floats, offsets: Floats) -> Self:
        """Store the fitted planes in the precision of the training samples X."""
        self.mean_, self.weights_, self.offsets_ = (
            np.ascontiguousarray(part, X.dtype) for part in (mean, weights, offsets)
        )
        return self

    def _scores(self, X: Floats) -> Floats:
        return by_class(linear_outputs(X, self.mean_, self.weights_, self.offsets_))


class OneAgainstRest(LinearClassifier):
    """A plane for each class; the posteriors are the sigmoids of the scores, scaled to sum 1."""

    def log_proba_from_scores(self, scores: Floats) -> Floats:
        return log_softmax(scores if scores.shape[1] == 2 else log_sigmoid(scores))

    def _for_classes(self, work: Callable[[Ints], Done], at_once: int) -> list[Done]:
        """`work` on each run of the classes that have a plane, which bounds its memory."""
        classes = with_outputs(np.arange(len(self.classes_)))
        return in_parallel(work, [classes[some] for some in slices(len(classes), at_once)])


def with_outputs(classes: Ints) -> Ints:
    """The classes that have an output of their own. Of two, the second's serves both."""
    return classes[1:] if len(classes) == 2 else classes


def sides_of(y: Ints, classes: Ints, dtype: Any) -> Floats:
    """Targets (classes, n): +1 for a class's own samples and -1 for the rest."""
    sides: Floats = np.multiply(y == classes[:, None], 2, dtype=dtype)
    sides -= 1
    return sides


def by_class(outputs: Floats) -> Floats:
    """Scores (n, classes). A single output is the second class's lead over the first."""
    return np.hstack([-outputs, outputs]) / 2 if outputs.shape[1] == 1 else outputs
