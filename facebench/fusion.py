"""Rules that turn many voters' opinions, (images, voters, classes), into one score per class.

Ties: classes that a voter scores equally share the points of their places. Classes that end level
are ordered by their mean posterior and then, as by `argmax`, by label.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from facebench.lazy import computed_once
from facebench.types import Array, Floats, Ints, Mask

VALIDATION = "validation"  # the rule that is most accurate on the validation third
BY_EXPERT = "expert_"  # before a rule's name: each expert votes once, for all of its patches
FINALISTS = 5  # classes that top_borda scores again
FEW_SURVIVORS = 0.5  # of the classes
# Far above the rounding of a sum of points, and far below the worth of one vote.
TIE_BREAK = 1e-9


@dataclass
class Ballots:
    """What the voters say about some images, and the work that the rules share.

    `scores` rank the classes and `log_posteriors` weigh them; both are (images, voters, classes).
    `weights`, (voters,) or (images, voters), are positive; None counts all voters alike.
    """

    scores: Floats
    log_posteriors: Floats
    weights: Floats | None = None

    def among(self, voters: Ints) -> "Ballots":
        """The ballots of some voters only: (images, m) indices."""
        rows = voters + self.scores.shape[1] * np.arange(len(voters))[:, None]

        def picked(values: Array) -> Array:
            return np.asarray(values.reshape(-1, *values.shape[2:]).take(rows, axis=0))

        some = Ballots(picked(self.scores), picked(self.log_posteriors), picked(self.shares))
        done = vars(self).keys() & {"order", "ranked", "firsts"}  # picking is quicker than sorting
        vars(some).update({name: picked(vars(self)[name]) for name in done})
        return some

    def pooled(self, sizes: Sequence[int], weights: Floats) -> "Ballots":
        """One voter, of the given weight, for each run of `sizes` voters: their mean posterior."""
        starts = np.cumsum(sizes) - sizes
        # In logs, the unlikely classes keep their order.
        logs = np.logaddexp.reduceat(
            self.log_posteriors + np.log(self.shares)[..., None], starts, 1
        )
        logs -= np.log(np.add.reduceat(self.shares, starts, 1))[..., None]
        return Ballots(logs, np.minimum(logs, 0), weights)

    @computed_once
    def shares(self) -> Floats:
        """Each voter's share of the say, (images, voters)."""
        weights = np.ones(self.scores.shape[:2]) * (1 if self.weights is None else self.weights)
        shares: Floats = weights / weights.sum(axis=1, keepdims=True)
        return shares

    @computed_once
    def posteriors(self) -> Floats:
        """(images, voters, classes); the floor keeps single precision from underflowing."""
        return np.exp(np.maximum(self.log_posteriors, -60))

    @computed_once
    def mean_posterior(self) -> Floats:
        """(images, classes)."""
        return self.mean(self.posteriors)

    @computed_once
    def firsts(self) -> Mask:
        """Each voter's best class, and any that ties with it."""
        best = np.take_along_axis(self.scores, self.scores.argmax(axis=2, keepdims=True), axis=2)
        return np.asarray(self.scores == best)

    @computed_once
    def order(self) -> Ints:
        """Each voter's classes from worst to best, as indices into a flat (images, classes)."""
        images, _, classes = self.scores.shape
        order = np.argsort(self.scores, axis=2)
        order += classes * np.arange(images)[:, None, None]
        return order

    @computed_once
    def ranked(self) -> Floats:
        """Each voter's scores in that order."""
        return np.sort(self.scores, axis=2)

    @computed_once
    def ties(self) -> tuple[Mask, Ints]:
        """The (images, voters) with equal scores, and a number for each of their runs of equals."""
        flat, classes = self.ranked.ravel(), self.ranked.shape[2]
        repeats = np.flatnonzero(flat[1:] == flat[:-1]) + 1
        tied = np.zeros(self.scores.shape[:2], dtype=bool)
        tied.flat[repeats[repeats % classes > 0] // classes] = True
        rises = np.diff(self.ranked[tied], prepend=np.nan) != 0
        return tied, np.cumsum(rises) - 1

    def mean(self, values: Floats) -> Floats:
        """The weighted mean over voters of (images, voters, classes)."""
        return (self.shares[:, None].astype(values.dtype) @ values)[:, 0].astype(np.float64)

    def tally(self, points: Array, running: Mask | None = None) -> Floats:
        """Mean points (images, classes), from the points of each place, worst first.

        `running` marks the places whose classes are still in the count.
        """
        images, _, classes = self.scores.shape
        earned = points * self.shares[..., None]
        tied, runs = self.ties
        if runs.size:
            counted = np.ones(runs.size) if running is None else running[tied].ravel()
            pooled = np.bincount(runs, earned[tied].ravel() * counted)
            sharers = np.maximum(np.bincount(runs, counted), 1)
            earned[tied] = (pooled / sharers)[runs].reshape(-1, classes)
        totals = np.bincount(self.order.ravel(), earned.ravel(), images * classes)
        return totals.reshape(images, classes).astype(np.float64)


def fuse(ballots: Ballots, rule: str) -> Floats:
    """Scores (images, classes) under a rule, with ties broken: their `argmax` is the decision."""
    return SCORERS[rule](ballots) + TIE_BREAK * ballots.mean_posterior


def sum_rule(ballots: Ballots) -> Floats:
    """The mean posterior."""
    return ballots.mean_posterior


def max_rule(ballots: Ballots) -> Floats:
    """The largest (weighted) posterior, as log odds, which keep near-certainties apart."""
    logs = ballots.log_posteriors
    handicap = np.log(ballots.shares / ballots.shares.max(axis=1, keepdims=True))
    best = (logs + handicap[..., None].astype(logs.dtype)).max(axis=1).astype(np.float64)
    odds: Floats = best - np.log(np.maximum(-np.expm1(best), np.finfo(np.float64).tiny))
    return odds


def product_rule(ballots: Ballots) -> Floats:
    """The mean log posterior."""
    return ballots.mean(ballots.log_posteriors)


def vote(ballots: Ballots) -> Floats:
    """The share of first places."""
    images, voters, classes = np.unravel_index(np.flatnonzero(ballots.firsts), ballots.scores.shape)
    voter = images * ballots.scores.shape[1] + voters
    votes = np.zeros(ballots.scores.shape[::2])
    np.add.at(votes, (images, classes), ballots.shares.take(voter) / np.bincount(voter)[voter])
    return votes


def borda(ballots: Ballots) -> Floats:
    """C points for a first place among C classes, down to 1 for the last."""
    return ballots.tally(_places(ballots)[::-1])


def reciprocal_borda(ballots: Ballots) -> Floats:
    """1/r points for place r."""
    return ballots.tally(1 / _places(ballots))


def trimmed_borda(ballots: Ballots) -> Floats:
    """Borda among the classes that some voter put first."""
    return _borda_among(ballots, np.asarray(ballots.firsts.any(axis=1)))


def top_borda(ballots: Ballots) -> Floats:
    """Borda among the best few of a plain Borda count: the paper's variant for few voters."""
    first_round = fuse(ballots, "borda")
    cut = np.sort(first_round, axis=1)[:, -FINALISTS:][:, :1]
    return _borda_among(ballots, first_round >= cut)


def _places(ballots: Ballots) -> Floats:
    return np.arange(ballots.scores.shape[2], 0, -1, dtype=np.float64)


def _borda_among(ballots: Ballots, survivors: Mask) -> Floats:
    """Each voter ranks the survivors (images, classes) again; the others score 0."""
    most = max(survivors.sum(axis=1).max(), 1)
    if most <= FEW_SURVIVORS * survivors.shape[1]:  # sort only these, with others to fill the rows
        columns = np.argpartition(~survivors, most - 1)[:, :most]
        scores = np.take_along_axis(ballots.scores, columns[:, None], axis=2)
        points, places = np.zeros(survivors.shape), (np.arange(len(columns))[:, None], columns)
        running: Mask = np.take_along_axis(survivors, columns, axis=1)
        points[places] = _borda_among(Ballots(scores, scores, ballots.weights), running)
        return points
    running = survivors.take(ballots.order)
    # One flat running total, restarted for each voter, is four times as fast as many short ones.
    ranks = np.cumsum(running, dtype=np.int32).reshape(running.shape)
    ranks -= ranks[..., :1] - running[..., :1]
    return ballots.tally(ranks, running) * survivors


SCORERS: dict[str, Callable[[Ballots], Floats]] = {
    "sum": sum_rule,
    "max": max_rule,
    "product": product_rule,
    "vote": vote,
    "borda": borda,
    "reciprocal_borda": reciprocal_borda,
    "trimmed_borda": trimmed_borda,
    "top_borda": top_borda,
}
# What `fusion: all` means: the seven rules that the paper compares.
ALL_RULES = tuple(name for name in SCORERS if name != "top_borda")
# Every value of `fusion`.
RULES = tuple(voters + name for voters in ("", BY_EXPERT) for name in (*SCORERS, VALIDATION))
