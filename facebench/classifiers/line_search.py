"""How far to go along a step, for many convex problems at once."""

from collections.abc import Callable

import numpy as np

from facebench.types import Floats

LONGEST_STEP = 16


def step_length(
    derivatives: Callable[[Floats], tuple[Floats, Floats]], flat: Floats, tries: int
) -> Floats:
    """About the best multiple (k,) of each step, by Newton's method within a bracket.

    `derivatives` gives each objective's slope and curvature at those multiples. The search ends
    early once no slope is steeper than `flat`.
    """
    length, low, high = (np.full_like(flat, each) for each in (1, 0, LONGEST_STEP))
    for _ in range(tries):
        slope, curve = derivatives(length)
        found = np.abs(slope) <= flat
        low, high = np.where(slope < 0, length, low), np.where(slope < 0, high, length)
        if (found | (low == high)).all():
            break
        # The floor keeps a guess along a straight stretch finite.
        guess = length - slope / np.maximum(curve, 1e-6 * np.abs(slope) + 1e-30)
        guess = np.where((low <= guess) & (guess <= high), guess, (low + high) / 2)
        length = np.where(found, length, guess)
    return length
