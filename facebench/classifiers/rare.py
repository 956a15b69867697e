"""Machines for rare classes, whose margins only their few neighbours touch."""

import numpy as np

from facebench.classifiers.hinge import TOLERANCE, Machines, fit_machines
from facebench.classifiers.spaces import Neighbourhoods, Samples
from facebench.types import Floats

# A neighbourhood has room for half as many again as must be in it, and is a small part of all.
FEWEST, MOST, SPARE, SMALL_PART = 192, 640, 1.5, 1 / 6
SLACK = 0.01  # by which a sample outside it may miss the margin
ROUNDS, FIRST_TOLERANCE = 12, 1e-2


def fit_against_rest(space: Samples, low: Floats, high: Floats, C: float, reach: float) -> Floats:
    """The planes of `fit_machines`, where each machine parts its own samples from the rest.

    While those are few, each round solves among the last one's support vectors and the samples
    that it served worst, until it serves all.
    """
    planes, live = space.blank(len(low)), np.arange(len(low))
    kept = own = np.isfinite(low)
    shares, outputs = np.zeros_like(low), None
    for tolerance in (FIRST_TOLERANCE, *[TOLERANCE] * ROUNDS):
        size = max(FEWEST, int(SPARE * kept.sum(axis=1).max()))
        if size > min(MOST, SMALL_PART * low.shape[1]):
            break
        if outputs is None:
            outputs = space.outputs(space.mix(own.astype(np.float32), planes[..., :-1]))
        rows = np.sort(np.argpartition(np.where(kept, -np.inf, -outputs), size)[:, :size])
        inside = np.arange(len(rows))[:, None], rows
        near = Neighbourhoods([space.gram(each) for each in rows])
        start = _resumed(near, shares[inside], outputs[inside])
        found = fit_machines(near, low[inside], high[inside], C, reach, tolerance, start)

        planes[live, :, :-1] = weights = space.mix_few(rows, found.planes[:, 0, :-1])
        outputs = space.outputs(weights)
        planes[live, :, -1] = intercepts = (found.outputs - outputs[inside]).mean(1, keepdims=True)
        outputs += intercepts
        misses, kept, shares = outputs - high, own.copy(), np.zeros_like(low)
        kept[inside] |= misses[inside] > -SLACK
        shares[inside], misses[inside] = found.planes[:, 0, :-1], 0
        going = (misses.max(axis=1) > SLACK) | (tolerance > TOLERANCE)
        if not going.any():
            return planes
        state = live, low, high, own, kept, shares, outputs
        live, low, high, own, kept, shares, outputs = (each[going] for each in state)
    planes[live] = fit_machines(space, low, high, C, reach).planes
    return planes


def _resumed(near: Neighbourhoods, shares: Floats, outputs: Floats) -> Machines:
    """The machines of these shares, with the same mean output."""
    planes, levels = near.blank(len(shares)), outputs.mean(axis=1, keepdims=True)
    planes[..., :-1], planes[..., -1] = near.mix(shares, planes[..., :-1]), levels
    return Machines(planes, near.outputs(planes[..., :-1]) + levels)
