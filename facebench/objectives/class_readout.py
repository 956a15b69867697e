"""Taking classes and their scores from a fitted classifier."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from facebench.classifiers.scores import class_scores
from facebench.decisions import Decision
from facebench.errors import InputError
from facebench.types import Array, Floats, Ints


@dataclass(frozen=True)
class ClassReadout:
    """Answers are class numbers. Scores are (n, classes): -inf where a class did not train."""

    n_classes: int

    def answers(self, estimator: Any, X: Array, y: Array, is_ours: bool) -> tuple[Array, Floats]:
        classes = self._classes(estimator, y)
        if is_ours:
            best = (scores := class_scores(estimator, X)).argmax(axis=1)
        else:
            best, scores = _checked_answers(estimator, X, classes)
        return classes[best], self._widened(scores, classes)

    def prefixes(self, estimator: Any, X: Array, y: Array, counts: Sequence[int]) -> Array:
        return np.asarray(self._classes(estimator, y)[estimator.predict_prefixes(X, counts)])

    def fused(self, estimator: Any, X: Array, y: Array, rules: Sequence[str]) -> Iterator[Decision]:
        classes = self._classes(estimator, y)
        for variant, best, scores, *_ in estimator.staged_decisions(X, rules):
            wide = None if scores is None else self._widened(scores, classes)
            yield Decision(variant, classes[best], wide)

    def _classes(self, estimator: Any, y: Array) -> Ints:
        """In the order of the estimator's scores."""
        classes = estimator.classes_ if hasattr(estimator, "classes_") else np.unique(y)
        return np.asarray(classes).astype(np.min_scalar_type(self.n_classes))

    def _widened(self, scores: Floats, classes: Ints) -> Floats:
        if np.array_equal(classes, np.arange(self.n_classes)):
            return scores.astype(np.float32, copy=False)
        wide = np.full((len(scores), self.n_classes), -np.inf, np.float32)
        wide[:, classes] = scores
        return wide


def _checked_answers(estimator: Any, X: Array, classes: Ints) -> tuple[Ints, Floats]:
    """Another's estimator need not predict the class with its highest score."""
    predicted = np.ravel(estimator.predict(X.copy()))
    if len(predicted) != len(X):
        raise InputError(f"predict gave {len(predicted)} values for {len(X)} images.")
    chosen = predicted[:, None] == classes
    if not (known := chosen.any(axis=1)).all():
        raise InputError(
            f"predict gave {predicted[~known][0]}, which is not one of the classes in the y that "
            "fit was given. Use a classifier, not a regressor or a clustering."
        )
    if not (hasattr(estimator, "decision_function") or hasattr(estimator, "predict_proba")):
        return chosen.argmax(axis=1), chosen.astype(float)
    scores = class_scores(estimator, X.copy())
    if scores.shape != chosen.shape or np.isnan(scores).any():
        raise InputError(
            f"its scores must be a number for each image and class, {chosen.shape}, but they "
            f"{'hold NaN' if scores.shape == chosen.shape else f'are {scores.shape}'}."
        )
    return chosen.argmax(axis=1), scores
