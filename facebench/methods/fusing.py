"""What the methods that fuse many voters share: batches, and one set of ballots for all rules."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from facebench.classifiers.base import Classifier
from facebench.classifiers.scores import class_scores, log_posteriors
from facebench.cores import in_parallel
from facebench.decisions import Decision, Variant
from facebench.errors import InputError
from facebench.fusion import BY_EXPERT, VALIDATION, Ballots, fuse
from facebench.types import Array, Floats, Ints

# Scores (images x voters x classes) in a batch. The rules need about 60 bytes for each.
BATCH_SCORES = 2**19
BATCH_PIXELS = 2**21


class Fusing(Classifier):
    """A classifier that decides by fusing `ballots` under the rule `fusion`."""

    default_classifier = "fisher"

    fusion: str
    n_voters_: int
    best_rules_: dict[str, str]  # what each of the validation rules stands for

    def ballots(self, X: Floats) -> Ballots:
        """What every voter says about a batch of checked images (n, pixels)."""
        raise NotImplementedError

    def by_expert(self, ballots: Ballots) -> Ballots:
        """The same ballots with one voter for each expert."""
        raise NotImplementedError

    def fused(self, ballots: Ballots, rules: Iterable[str]) -> dict[str, Floats]:
        """The scores (images, classes) under each of the rules."""
        scores, experts = {}, None
        for name in rules:
            if name.endswith(VALIDATION) and name not in self.best_rules_:
                raise InputError(f"fusion: {name} beside other rules needs validate: true.")
            rule, voters = self.best_rules_.get(name, name), ballots
            if rule.startswith(BY_EXPERT):
                voters = experts = experts or self.by_expert(ballots)
            scores[name] = fuse(voters, rule.removeprefix(BY_EXPERT))
        return scores

    def staged_decisions(self, X: Array, rules: Sequence[str]) -> Iterator[Decision]:
        """The decisions on X (n, pixels) under each of the rules, then any diagnostics."""
        batches = in_parallel(lambda X: self._decide(X, rules), self._batches(self._test_set(X)))
        for parts in zip(*batches, strict=True):
            scores = [part.scores for part in parts if part.scores is not None]
            predicted = np.concatenate([part.predicted for part in parts])
            yield Decision(parts[0].variant, predicted, np.vstack(scores) if scores else None)

    def rule_scores(self, X: Array, rules: Sequence[str]) -> dict[str, Floats]:
        """The scores (n, classes) of X (n, pixels) under each of the rules."""
        return self._rule_scores(self._test_set(X), rules)

    def _rule_scores(self, X: Floats, rules: Sequence[str]) -> dict[str, Floats]:
        fused = in_parallel(lambda batch: self.fused(self.ballots(batch), rules), self._batches(X))
        return {rule: np.vstack([scores[rule] for scores in fused]) for rule in rules}

    def _decide(self, X: Floats, rules: Sequence[str]) -> list[Decision]:
        ballots = self.ballots(X)
        fused = self.fused(ballots, {*rules, self.fusion})
        own = {self.fusion: fused[self.fusion]}
        decisions = [
            Decision(Variant("fusion", rule), fused[rule].argmax(axis=1), own.get(rule))
            for rule in rules
        ]
        diagnostics = self._diagnose(X, ballots, fused[self.fusion].argmax(axis=1))
        return decisions + list(diagnostics)

    def _diagnose(self, X: Floats, ballots: Ballots, predicted: Ints) -> Iterator[Decision]:
        """Decisions that look inside the model, given those of all voters together."""
        yield from ()

    def _scores(self, X: Floats) -> Floats:
        return self._rule_scores(X, [self.fusion])[self.fusion]

    def _batches(self, X: Floats) -> list[Floats]:
        most = min(
            BATCH_SCORES // (self.n_voters_ * len(self.classes_)), BATCH_PIXELS // X.shape[1]
        )
        return np.array_split(X, -(-len(X) // max(most, 1)))


def opinions(model: Any, samples: Floats, images: int) -> tuple[Floats, Floats]:
    """Scores and log posteriors, each (images, voters, classes), from samples in image order."""
    scores = class_scores(model, samples)
    shape = images, -1, scores.shape[1]
    return scores.reshape(shape), log_posteriors(model, samples, scores).reshape(shape)
