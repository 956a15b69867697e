"""The field's measures besides accuracy, from stored answers and scores."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd

from facebench.cores import slices
from facebench.objectives.trials import Trials
from facebench.series import Series
from facebench.types import Floats, Ints

if TYPE_CHECKING:
    from facebench.results.model import Run

SCORES_AT_ONCE = 2**20


class ROC(NamedTuple):
    """Rates at each threshold, from accepting nothing to accepting everything.

    The DET curve is `false_reject` against `false_accept`.
    """

    false_accept: Floats
    true_accept: Floats

    @property
    def false_reject(self) -> Floats:
        return 1 - self.true_accept

    @property
    def area(self) -> float:
        return float(np.trapezoid(self.true_accept, self.false_accept))

    @property
    def equal_error_rate(self) -> float:
        """Where the two error rates cross, interpolating between thresholds."""
        return float(np.interp(0, self.false_accept - self.false_reject, self.false_accept))


@dataclass(frozen=True)
class Measures:
    """The measures of one way of deciding, on n trials."""

    classes: tuple[str, ...]
    truth: Ints  # (n,)
    predicted: Ints  # (n,)
    scores: Floats  # (n, classes), larger for likelier classes

    @classmethod
    def of(cls, run: "Run", series: Series, trials: Trials | None = None) -> "Measures":
        """For the variant that has scores; `Run.trials_by` gives subsets of the trials."""
        index: Ints | slice = slice(None)  # all trials' scores are too many to copy
        if trials and len(trials.index) < len(series.scores):
            index = np.sort(trials.index)
        truth = run.objective.y[series.splits.trial_image[index]]
        return cls(run.classes, truth, series.predicted[series.scored][index], series.scores[index])

    @cached_property
    def confusion(self) -> Ints:
        """Counts (classes, classes), with the true class in rows and the answer in columns."""
        (true, answer, counts), table = self.cells, np.zeros([len(self.classes)] * 2, int)
        table[true, answer] = counts
        return table

    @cached_property
    def cells(self) -> tuple[Ints, Ints, Ints]:
        """The row, column and count of each cell of `confusion` that is not 0."""
        size = len(self.classes)
        cells, counts = np.unique(
            self.truth.astype(np.int64) * size + self.predicted, return_counts=True
        )
        return cells // size, cells % size, counts

    @cached_property
    def per_class(self) -> pd.DataFrame:
        """class, n, correct, recall, precision and f1; a share of no trials is NaN."""
        n, answered, correct = (
            pd.Series(np.bincount(labels, minlength=len(self.classes)))
            for labels in (self.truth, self.predicted, self.truth[self.truth == self.predicted])
        )
        rates = {
            "recall": correct / n,
            "precision": correct / answered,
            "f1": 2 * correct / (n + answered),
        }
        return pd.DataFrame({"class": self.classes, "n": n, "correct": correct, **rates})

    @property
    def accuracy(self) -> float:
        return float(np.mean(self.truth == self.predicted))

    @property
    def balanced_accuracy(self) -> float:
        """The mean recall of the classes that were tested."""
        return float(self.per_class["recall"].mean())

    @cached_property
    def cmc(self) -> Floats:
        """The share of trials whose class is among the first 1, 2, ... answers, (classes,).

        The answer given ranks first, so rank 1 is the accuracy. Other ties count against.
        """
        own, answer = _at(self.scores, self.truth), _at(self.scores, self.predicted)
        level = [
            np.count_nonzero(self.scores[rows] >= own[rows, None], axis=1)
            for rows in _blocks(self.scores)
        ]
        places = (np.concatenate(level) - 1 + (answer < own)) * (self.truth != self.predicted)
        return np.cumsum(np.bincount(places, minlength=len(self.classes))) / len(places)

    def rank(self, k: int) -> float:
        """The share of trials whose class is among the first k answers."""
        return float(self.cmc[min(k, len(self.classes)) - 1])

    @cached_property
    def roc(self) -> ROC | None:
        """With two classes, the second is the positive one; None if only one was tested.

        With more, it is closed-set: each trial gives a genuine score, for its class, and impostor
        scores for the other trained classes. Verification, of unseen people, errs far more often.
        """
        if len(self.classes) > 2:
            return roc(_at(self.scores, self.truth), _rivals(self.scores, self.truth))
        first, second = self.scores.astype(np.float64).T
        lead = np.subtract(second, first, out=np.zeros(len(first)), where=first != second)
        return roc(lead[self.truth == 1], [lead[self.truth == 0]]) if np.ptp(self.truth) else None


def confidence(scores: Floats, predicted: Ints) -> Floats:
    """How far each answer's score leads the best other class's, in the classifier's own units."""
    own = _at(scores, predicted)
    rival = np.concatenate([block.max(axis=1) for block in _rivals(scores, predicted)])
    return np.asarray(np.subtract(own, rival, out=np.zeros_like(own), where=own != rival))


def roc(genuine: Floats, impostors: Iterable[Floats]) -> ROC:
    """The curve's corners, for scores that may be infinite. The impostors' come in blocks.

    It turns only at a genuine score, so impostor scores, which are many, need only counting.
    """
    thresholds, counts = np.unique(genuine, return_counts=True)
    below, total = np.zeros((len(thresholds), 2), np.int64), 0
    for block in impostors:
        ordered = np.sort(block, axis=None)
        below += np.column_stack([ordered.searchsorted(thresholds, s) for s in ("left", "right")])
        total += block.size
    false_accept = 1 - below.ravel()[::-1] / total
    accepted = np.cumsum(counts[::-1]) / counts.sum()
    true_accept = np.r_[0, accepted].repeat(2)
    return ROC(np.r_[0, false_accept, 1], true_accept)


def _at(scores: Floats, classes: Ints) -> Floats:
    return np.asarray(scores[np.arange(len(scores)), classes])


def _rivals(scores: Floats, classes: Ints) -> Iterator[Floats]:
    """Each row's scores for all but its one of `classes`, in blocks (rows, classes - 1)."""
    for rows in _blocks(scores):
        block = scores[rows].copy()
        block[np.arange(len(block)), classes[rows]] = block[:, -1]
        yield block[:, :-1]


def _blocks(scores: Floats) -> list[slice]:
    return slices(len(scores), SCORES_AT_ONCE // scores.shape[1])
