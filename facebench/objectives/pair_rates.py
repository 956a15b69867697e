"""Verification's measures from the distances of pairs, and each image's influence on them.

The ROC turns only at a matching pair's distance, so impostors, which are many, need only counting.
"""

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np

from facebench.cores import slices
from facebench.objectives.class_measures import ROC
from facebench.objectives.pair_distances import Block, Scored
from facebench.types import Array, Floats, Ints, Mask

PLACEMENT_BINS = 2**16
# The false accepts at which a split's ROC is kept, and the shares at which its distances are.
CURVE_RATES = np.r_[0, np.logspace(-8, -1, 141), np.linspace(0.11, 1, 90)]
SHARES = np.linspace(0, 1, 201)


class Rates:
    """A pair is accepted when its distance is at most the threshold.

    Each measure is given as a value for each image (size,), whose mean it is. The values' spread
    is the images' influence: a false accept counts against both of its people.
    """

    def __init__(self, scored: Scored) -> None:
        self.scored = scored
        self.thresholds, counts = np.unique(scored.genuine.distances, return_counts=True)
        self.n_genuine, self.n_impostors = int(counts.sum()), 0
        below, within = np.zeros((2, len(counts)), np.int64)
        self._samples: list[Floats] = []
        for block in scored.impostors():
            ordered = np.sort(block.distances, axis=None)
            ordered = ordered[: ordered.searchsorted(np.float32(np.inf))]
            below += ordered.searchsorted(self.thresholds, "left")
            within += ordered.searchsorted(self.thresholds, "right")
            self.n_impostors += len(ordered)
            self._samples.append(ordered[:: 1 + scored.size**2 // 2**18].copy())
        # At each threshold, and for `nearer` just short of it.
        self.true_accepts = np.cumsum(counts) / self.n_genuine
        self.nearer, self.false_accepts = below / self.n_impostors, within / self.n_impostors

    @cached_property
    def roc(self) -> ROC:
        false_accept = np.r_[0, np.column_stack([self.nearer, self.false_accepts]).ravel(), 1]
        return ROC(false_accept, np.r_[0, self.true_accepts].repeat(2))

    @cached_property
    def equal_threshold(self) -> float:
        """The matching pair's distance at which the two error rates are nearest."""
        return float(self.thresholds[np.abs(self.false_accepts + self.true_accepts - 1).argmin()])

    def best_threshold(self, genuine_weight: float) -> float:
        """The most accurate one, halfway to the next distance that is not worth accepting."""
        gain = genuine_weight * self.true_accepts - (1 - genuine_weight) * self.false_accepts
        best = self.thresholds[gain.argmax()]
        later = min(
            block.distances.min(where=block.distances > best, initial=np.inf)
            for block in (self.scored.genuine, *self.scored.impostors())
        )
        return float((best + later) / 2 if np.isfinite(later) else best)

    def true_accept(self, far: Floats | float) -> Floats:
        """The largest share of true accepts that at most `far` false accepts allow."""
        allowed = self.false_accepts.searchsorted(np.multiply(far, 1 + 1e-12), "right")
        return np.asarray(np.r_[0, self.true_accepts][allowed])

    def errors(self, threshold: float) -> tuple[Floats, Floats]:
        """The false match rate and the false non-match rate."""
        accepts = self._of_impostors(lambda block: block.distances <= np.float32(threshold))
        return accepts, self._of_genuine(self.scored.genuine.distances > np.float32(threshold))

    def eer(self) -> Floats:
        rate = self.roc.equal_error_rate
        accepts, rejects = self.errors(self.equal_threshold)
        slope = self._slope(rate)
        return _about(rate, (rejects + slope * accepts) / (1 + slope))

    def tar(self, far: float) -> Floats:
        allowed = int(self.false_accepts.searchsorted(far * (1 + 1e-12), "right"))
        accepts, rejects = self.errors(float(self.thresholds[max(allowed - 1, 0)]))
        # Whose impostors come near moves the threshold, and with it the true accepts.
        return _about(float(self.true_accept(far)), -rejects - self._slope(far) * accepts)

    def auc(self) -> Floats:
        beaten_by = (self.nearer + self.false_accepts) / 2
        genuine = beaten_by[self.thresholds.searchsorted(self.scored.genuine.distances)]
        lost = self._of_genuine(genuine) + self._of_impostors(self._farther_genuine())
        return _about(1 - float(genuine.mean()), -lost)

    def accuracy(self, thresholds: Floats, parts: Ints, genuine_weight: float) -> Floats:
        """`thresholds` has one for each two of the images' `parts`, or is (1, 1) for all.

        A matching pair is judged at all of its part's in turn, so both kinds meet the same ones.
        """

        def accepted(block: Block) -> Mask:
            distances, first, second = block
            if distances.ndim == 1:
                return distances <= thresholds[parts[first], parts[second]]
            return distances <= thresholds.take(parts[first], axis=1).take(parts[second], axis=0)

        if (count := len(thresholds)) == 1:
            accepts, rejects = self.errors(thresholds.item())
        else:
            distances, first, _ = self.scored.genuine
            shared = thresholds[~np.eye(count, dtype=bool)].reshape(count, -1)
            accepts = self._of_impostors(accepted)
            rejects = self._of_genuine((distances[:, None] > shared[parts[first]]).mean(axis=1))
        return np.asarray(1 - genuine_weight * rejects - (1 - genuine_weight) * accepts)

    def curves(self) -> dict[str, Array]:
        """All that the figures need: true accepts at CURVE_RATES, and distances at SHARES."""
        tar = self.true_accept(CURVE_RATES)
        tar[(CURVE_RATES > 0) & (CURVE_RATES * self.n_impostors < 1)] = np.nan
        kinds = self.scored.genuine.distances, np.concatenate(self._samples)
        quantiles = [np.interp(SHARES, np.linspace(0, 1, len(k)), np.sort(k)) for k in kinds]
        return {"roc": tar.astype(np.float32), "quantiles": np.array(quantiles, np.float32)}

    def _slope(self, far: float) -> float:
        """Of the ROC, as a power law from a third of this rate to three times it."""
        far = max(far, 1 / self.n_impostors)
        ends = np.array([far / 3, min(3 * far, (1 + far) / 2)])
        return float(np.ptp(np.interp(ends, *self.roc)) / np.ptp(np.log(ends)) / far)

    def _farther_genuine(self) -> Callable[[Block], Floats]:
        """The share of matching pairs that are farther than each distance, from a fine table.

        Only influences use it. Floats that are not negative sort as their bits do.
        """
        bits = self.thresholds.view(np.int32).astype(np.int64)
        bins = min(PLACEMENT_BINS, self.n_impostors + 256)
        shift = int((bits[-1] - bits[0]) // bins).bit_length()
        start = int(bits[0] >> shift) - 1
        edges = np.arange(start, (bits[-1] >> shift) + 3) << shift
        farther = 1 - np.r_[0, self.true_accepts][bits.searchsorted(edges)]
        table = ((farther[:-1] + farther[1:]) / 2).astype(np.float32)
        return lambda b: table.take((b.distances.view(np.int32) >> shift) - start, mode="clip")

    def _of_genuine(self, values: Array) -> Floats:
        # Both images are one person's, so each takes half.
        rate, sums = values.mean(), np.zeros(self.scored.size)
        self.scored.genuine.credit(sums, (values - rate) / 2)
        return np.asarray(rate + sums * len(sums) / self.n_genuine)

    def _of_impostors(self, value: Callable[[Block], Array]) -> Floats:
        sums = np.zeros(self.scored.size)
        for block in self.scored.impostors():
            for piece in _pieces(block):
                piece.credit(sums, value(piece))
        rate, opponents = sums.sum() / 2 / self.n_impostors, self.scored.opponents
        return np.asarray(rate + (sums - rate * opponents) * len(sums) / self.n_impostors)


def _pieces(block: Block, rows: int = 256) -> Sequence[Block]:
    """Parts that stay in the processor's cache."""
    if block.distances.ndim == 1:
        return [block]
    parts = slices(len(block.second), rows)
    return [Block(block.distances[part], block.first, block.second[part]) for part in parts]


def _about(mean: float, values: Floats) -> Floats:
    """The influences moved to this mean. Nobody influences a score of none or of all."""
    return np.asarray((values - values.mean()) * (0 < mean < 1) + mean)
