"""Support vector machines for each class against the rest, and the choice of their cost."""

from typing import Annotated, NamedTuple, Self

import numpy as np
from annotated_types import Ge

from facebench.classifiers.base import Classifier, by_class, with_outputs
from facebench.classifiers.hinge import fit_machines
from facebench.classifiers.kernel import Kernel, KernelMachine
from facebench.classifiers.rare import fit_against_rest
from facebench.classifiers.spaces import Samples, space_of
from facebench.classifiers.tuning import SMALLEST_SHARE, validation_folds
from facebench.cores import in_parallel, slices
from facebench.rows import Rows
from facebench.types import Array, Floats, Ints, Positive

# The loss is a square as far as the dividing plane. Under a plain hinge, a class that is nowhere
# the majority gets a nearly flat machine; under a square throughout, wrong labels pull too hard.
REACH = 1.0
MACHINES_AT_ONCE = 64  # bounds memory, however many the classes

# On samples of length 1, these run from comparing the classes' means to a hard margin.
USUAL_C, SOFTER, HARDER = 10.0, (1.0, 0.1), (100.0, 1000.0)
FOLDS, ENOUGH_VALIDATED = 3, 1000
TRIAL_ROWS, TRIAL_CLASSES, TRIAL_TOLERANCE = 4096, 64, 5e-4
LEAST_GAIN = 0.002  # in Brier score: one sure mistake in a thousand
SHARPNESSES = np.geomspace(0.25, 32, 22)


class SVM(KernelMachine, Classifier):
    """One machine for each class against the rest; the scores are their signed margins.

    Features are centred and divided by one number, so that the training samples have a mean
    squared length of 1. `C` and `gamma` thus mean the same for any features in any unit.
    A sample that falls short of the margin by m costs 2 C m^2, or C (4 m - 2) past m = 1.

    Parameters
    ----------
    kernel : x.z, or exp(-gamma |x - z|^2 / 2), which is exp(-gamma) for a typical pair.
    C : the cost of violating the margin. By default, the power of ten from 0.1 to 1000 that does
        best on held-out folds of the training samples; `choices_` records it.
    random_state : draws those folds.
    """

    def __init__(
        self,
        kernel: Kernel = "linear",
        C: Positive | None = None,
        gamma: Positive = 1.0,
        random_state: Annotated[int, Ge(0)] = 0,
    ) -> None:
        self.kernel = kernel
        self.C = C
        self.gamma = gamma
        self.random_state = random_state

    def fit(self, X: Array, y: Array, groups: Array | None = None) -> Self:
        """Learn from X (n, d) and labels y (n,). The folds that choose C keep `groups` whole."""
        X, y = self._training_set(X, y)
        samples, positives = self._fit_features(X), with_outputs(np.arange(len(self.classes_)))
        space = space_of(samples, self.mean_, self.scale_, len(positives))
        self.C_ = self.C or self._choose_cost(samples, space, y, groups)
        self.choices_ = {} if self.C else {"C": self.C_}
        self.weights_ = np.empty((len(positives), samples.shape[1]), X.dtype).T
        self.intercept_ = np.empty(len(positives), X.dtype)

        def solve(some: Ints) -> None:
            low, high = _margins(y, positives[some])
            planes = fit_against_rest(space, low, high, self._solver_cost(self.C_), REACH)
            self.weights_[:, some] = space.by_feature(planes[..., :-1]).T / self.scale_
            self.intercept_[some] = planes[:, 0, -1]

        # Rare classes go together, since they have a quicker route.
        order = np.argsort(-np.bincount(y)[positives], kind="stable")
        in_parallel(solve, [order[some] for some in slices(len(order), MACHINES_AT_ONCE)])
        return self

    def _scores(self, X: Floats) -> Floats:
        return by_class(self._outputs(X))

    def _choose_cost(
        self, X: Floats | Rows, space: Samples, y: Ints, groups: Array | None
    ) -> float:
        folds = validation_folds(y, groups, FOLDS, self.random_state)
        commonest = np.argsort(-np.bincount(y), kind="stable")[:TRIAL_CLASSES]
        rows = np.flatnonzero(np.isin(y, commonest))
        rows = np.sort(np.random.default_rng(self.random_state).permutation(rows)[:TRIAL_ROWS])
        trials = _trials(y[rows], folds[rows])
        validated = sum(len(trial.held) for trial in trials)
        if validated < min(SMALLEST_SHARE * len(rows), ENOUGH_VALIDATED):
            return USUAL_C
        if len(rows) < len(y):
            space = space_of(np.asarray(X[rows]), self.mean_, self.scale_, len(commonest))

        low, high = np.concatenate([trial.margins for trial in trials], axis=1)
        ends = np.cumsum([trial.margins.shape[1] for trial in trials])[:-1]
        machines, losses, best = None, {}, USUAL_C
        for C in sorted((*SOFTER, USUAL_C, *HARDER)):  # each solution starts from the last
            cost = self._solver_cost(C)
            machines = fit_machines(space, low, high, cost, REACH, TRIAL_TOLERANCE, machines)
            briers = map(_Trial.brier, trials, np.split(machines.outputs, ends))
            losses[C] = np.sum(list(briers), axis=0).min() / validated
            if C >= USUAL_C:
                for other in SOFTER if C == USUAL_C else (C,):
                    best = other if losses[other] < losses[best] - LEAST_GAIN else best
                if best != C:  # each step up takes far longer than the last
                    break
        return best


class _Trial(NamedTuple):
    """Machines whose `margins` ask nothing of one fold, and the samples of it that test them."""

    margins: Floats
    held: Ints
    truth: Ints

    def brier(self, outputs: Floats) -> Floats:
        """The summed squared error of the scores' softmax, at each of SHARPNESSES.

        Its least ranks costs more steadily than a count of mistakes, whatever the margins' size.
        """
        scores = by_class(outputs[:, self.held].T).T.copy()
        scores -= scores.max(axis=0)
        scores /= np.sqrt(scores.var(axis=0).mean()) or 1
        errors = np.exp(np.maximum(SHARPNESSES[:, None, None].astype(np.float32) * scores, -30))
        errors /= errors.sum(axis=1, keepdims=True)
        errors[:, self.truth, np.arange(len(self.truth))] -= 1
        return np.asarray(np.square(errors).sum(axis=(1, 2), dtype=float))


def _trials(y: Ints, folds: Ints) -> list[_Trial]:
    trials: list[_Trial] = []
    for fold in range(FOLDS):
        classes = np.unique(y[folds != fold])
        held = np.flatnonzero((folds == fold) & np.isin(y, classes))
        validated = sum(len(trial.held) for trial in trials)
        if len(held) and len(classes) > 1 and validated < ENOUGH_VALIDATED:
            margins = _margins(y, with_outputs(classes))
            margins[0][:, folds == fold], margins[1][:, folds == fold] = -np.inf, np.inf
            trials.append(_Trial(margins, held, np.searchsorted(classes, y[held])))
    return trials


def _margins(y: Ints, positives: Ints) -> Floats:
    """The least and the most that each output should be, (2, machines, n)."""
    ends = np.array([[-np.inf, 1], [-1, np.inf]], np.float32)
    return np.where(y == positives[:, None], ends[:, 1, None, None], ends[:, 0, None, None])
