"""The holistic and the local decision, fused."""

from dataclasses import replace
from typing import Annotated, Any, Literal, Self

import numpy as np
from annotated_types import Gt, Lt

from facebench.classifiers.tuning import fit_with_groups, validation_third
from facebench.estimators.footprint import Footprint, Problem, footprint_of
from facebench.fusion import Ballots
from facebench.methods.features import Feature
from facebench.methods.fusing import Fusing, opinions
from facebench.methods.holistic import Holistic
from facebench.methods.local import LocalExperts, Overlap, Weights, copy_of
from facebench.types import Array, Count, Floats, Ints, Shape, Share

Balance = Annotated[float, Gt(0), Lt(1)]

# Of equally accurate balances the first wins, so the most even.
BALANCES = (0.5, 0.3, 0.7, 0.1, 0.9)


class Joint(Fusing):
    """`LocalExperts` with one more voter: the same classifier on the `Holistic` features.

    `balance` is that voter's share of the say; the patches divide the rest. With "validation" it
    is the share that is most accurate under `fusion` on the validation third. The other
    parameters are those of the two methods.
    """

    def __init__(
        self,
        classifier: Any = None,
        features: tuple[Feature, ...] = ("grey", "dct"),
        balance: Balance | Literal["validation"] = 0.5,
        variance: Share = 0.99,
        patch: Count | None = None,
        overlap: Overlap = 0.5,
        grid: Count = 4,
        fusion: str = "trimmed_borda",
        weights: Weights = "equal",
        image_shape: Shape | None = None,
        random_state: int | None = 0,
        validate: bool = False,
    ) -> None:
        self.classifier = classifier
        self.features = features
        self.balance = balance
        self.variance = variance
        self.patch = patch
        self.overlap = overlap
        self.grid = grid
        self.fusion = fusion
        self.weights = weights
        self.image_shape = image_shape
        self.random_state = random_state
        self.validate = validate

    def check(self, n_images: int) -> None:
        """Refuse settings that cannot work on `image_shape`, before any fitting."""
        for part in (LocalExperts, Holistic):
            self._make(part).check(n_images)

    def footprint(self, problem: Problem) -> Footprint:
        local, whole = (self._make(part).footprint(problem) for part in (LocalExperts, Holistic))
        voter = footprint_of(copy_of(self.classifier), replace(problem, features=whole.features))
        return Footprint(max(local.bytes, whole.bytes, voter.bytes))

    def fit(
        self, X: Array, y: Array, groups: Array | None = None, background: Array | None = None
    ) -> Self:
        """Train both parts on images (n, pixels); `background` serves the holistic PCA only."""
        X, y = self._training_set(X, y)
        groups = np.arange(len(X)) if groups is None else np.asarray(groups)
        self.local_ = self._make(LocalExperts).fit(X, y, groups)
        self.holistic_ = self._make(Holistic).fit(X, background=background)
        self.whole_ = fit_with_groups(
            copy_of(self.classifier), self.holistic_.transform(X), y, groups
        )
        self.n_voters_, self.best_rules_ = self.local_.n_voters_ + 1, self.local_.best_rules_
        self.balance_ = (
            self._choose_balance(X, y, groups, background)
            if self.balance == "validation"
            else self.balance
        )
        self.choices_ = {
            "balance": self.balance_,
            "local": self.local_.choices_,
            "holistic": self.holistic_.choices_ | getattr(self.whole_, "choices_", {}),
        }
        return self

    def ballots(self, X: Floats) -> Ballots:
        local = self.local_.ballots(X)
        scores, logs = opinions(self.whole_, self.holistic_.transform(X), len(X))
        shares = np.append((1 - self.balance_) * local.shares[0], self.balance_)
        return Ballots(
            np.hstack([local.scores, scores]), np.hstack([local.log_posteriors, logs]), shares
        )

    def by_expert(self, ballots: Ballots) -> Ballots:
        weights = np.append((1 - self.balance_) * self.local_.expert_weights, self.balance_)
        return ballots.pooled([*self.local_.layout_.counts, 1], weights)

    def _choose_balance(self, X: Floats, y: Ints, groups: Array, background: Array | None) -> float:
        held = validation_third(y, groups, self.random_state)
        if held is None:
            return BALANCES[0]
        trial = Joint.plain(**self.settings | {"balance": BALANCES[0]})
        trial.fit(X[~held], y[~held], groups[~held], background)
        correct = []
        for balance in BALANCES:
            trial.balance_ = balance
            correct.append(np.sum(trial.predict(X[held]) == y[held]))
        return BALANCES[int(np.argmax(correct))]

    def _make(self, part: Any) -> Any:
        """An unfitted part, with the parameters that it has in common with this estimator."""
        mine = self.settings
        return part.plain(**{name: mine[name] for name in part.plain().settings if name in mine})
