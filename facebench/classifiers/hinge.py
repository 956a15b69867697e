"""Linear machines with a rounded hinge loss, solved together by L-BFGS.

Each sample's output w.x + b should lie in an interval: past the margin, or near a label. A machine
minimises |w|^2 / 2 + C sum(loss). An output that misses by m has Huber's loss: m^2 / (2 ROUNDING)
up to a `reach`, and a straight line from there, which bounds the pull of a wrong label. A step
reads the samples once or twice, for all machines.
"""

from typing import NamedTuple

import numpy as np

from facebench.classifiers.line_search import step_length
from facebench.classifiers.spaces import Space
from facebench.types import Floats

ROUNDING = 0.25  # the miss at which the loss is as steep as the plain hinge
TOLERANCE, MAX_STEPS = 1e-5, 2000
FEW_SLOW, MANY_SLOW, WIDEST_GAP = 2, 10, 1000
REMEMBERED_STEPS = 8
FLAT, LINE_TRIES = 0.3, 30  # a line search ends at this share of its first slope
TINY, OVERSHOT = 1e-30, 1e30


class Machines(NamedTuple):
    """Weights in some space, each row with the intercept last; and outputs (machines, n)."""

    planes: Floats
    outputs: Floats


class _Memory(NamedTuple):
    step: Floats
    change: Floats  # of the gradient
    inverse: Floats  # of their inner product


def fit_machines(
    space: Space,
    low: Floats,
    high: Floats,
    C: float,
    reach: float,
    tolerance: float = TOLERANCE,
    start: Machines | None = None,
) -> Machines:
    """A machine for each row of the intervals' ends, which are (machines, n).

    One is finished when some steps running gain less than `tolerance` of its objective. It takes
    more of them while the gradient is steep, as on the plateau that features of unequal scale give.
    """
    planes, outputs = start or (space.blank(len(low)), np.zeros_like(low))
    done, ridge = Machines(planes.copy(), outputs.copy()), ROUNDING / C
    live, slow_steps = np.arange(len(low)), np.zeros(len(low), int)
    history: list[_Memory] = []
    step = gradient = planes
    for count in range(1, MAX_STEPS + 1):
        misses, pulls = _misses(outputs, low, high, reach)
        weights, before, gradient = planes[..., :-1], gradient, np.empty_like(planes)
        gradient[..., :-1] = space.mix(pulls, ridge * weights)
        gradient[..., -1] = pulls.sum(axis=1, keepdims=True)
        if count > 1:
            change = gradient - before
            memory = _Memory(step, change, _inverse(_dot(step, change)))
            history = [*history[1 - REMEMBERED_STEPS :], memory]
        curvature = _Curvature(space, np.count_nonzero(pulls, axis=1), ridge)
        step = -_direction(gradient, history, curvature)
        shift = space.outputs(step[..., :-1]) + step[:, 0, -1:]
        # The slope gives the gain; a difference of objectives would be lost in rounding.
        gain = -_dot(gradient, step)
        turn, loss = step[..., :-1], _loss(misses, pulls)
        slope, curve = ridge * _dot(turn, weights), ridge * _dot(turn, turn)
        line = _Line(outputs, shift, low, high, reach, loss, slope, curve)
        objective = ridge * _dot(weights, weights) / 2 + loss
        flat = np.where(gain > 0, FLAT * gain, np.inf)
        length = step_length(line.derivatives, flat, LINE_TRIES) * (gain > 0)
        step *= length[:, None, None]
        planes, outputs = planes + step, outputs + length[:, None] * shift
        slow_steps = (slow_steps + 1) * (gain * length / 2 <= tolerance * objective)
        # The most that can be left to gain, since the penalty alone curves by `ridge`.
        gap = _dot(gradient[..., :-1], gradient[..., :-1]) / (2 * ridge)
        enough = np.where(gap <= WIDEST_GAP * tolerance * objective, FEW_SLOW, MANY_SLOW)
        going = (slow_steps < enough) & (count < MAX_STEPS)
        if not going.all():
            done.planes[live], done.outputs[live] = planes, outputs
            if not going.any():
                break
            state = live, slow_steps, planes, outputs, low, high, step, gradient
            live, slow_steps, planes, outputs, low, high, step, gradient = (a[going] for a in state)
            history = [_Memory(*(part[going] for part in memory)) for memory in history]
            space = space.only(going)
    return done


class _Line(NamedTuple):
    """The objectives along a step, which moves the `outputs` by `shift`."""

    outputs: Floats
    shift: Floats
    low: Floats
    high: Floats
    reach: float
    loss: Floats  # before the step
    slope: Floats  # of the penalty
    curve: Floats

    def derivatives(self, length: Floats) -> tuple[Floats, Floats]:
        outputs = self.outputs + length[:, None] * self.shift
        misses, pulls = _misses(outputs, self.low, self.high, self.reach)
        bends = self.shift * ((misses == pulls) & (pulls != 0))
        slope = self.slope + length * self.curve + np.vecdot(pulls, self.shift)
        rise = length * (self.slope + length * self.curve / 2) + _loss(misses, pulls) - self.loss
        # Far past the least value the slope may be gentle, and must not pass for flat.
        slope = np.where(rise > 1e-6 * self.loss, OVERSHOT, slope)
        return slope, self.curve + np.vecdot(bends, bends)


class _Curvature:
    """What so many `active` typical samples would give, along each axis and across the rest.

    A few axes hold much of the variance of faces, and would otherwise keep every step short.
    """

    def __init__(self, space: Space, active: Floats, ridge: float) -> None:
        self._axes, self._counts = space.axes, np.maximum(active, 1).astype(np.float32)[:, None]
        inverses = 1 / (ridge + self._counts * space.variances)
        self._rest = inverses.max(axis=1, keepdims=True, initial=0)
        self._along = inverses - self._rest

    def divide(self, planes: Floats) -> Floats:
        divided: Floats = planes * self._rest[..., None]
        along = (planes[:, 0, :-1] @ self._axes[-1].T) * self._along
        divided[..., :-1] += (along @ self._axes).swapaxes(0, 1)
        divided[..., -1] = planes[..., -1] / self._counts
        return divided


def _direction(gradient: Floats, history: list[_Memory], curvature: _Curvature) -> Floats:
    """The two-loop recursion (Nocedal and Wright, algorithm 7.4)."""
    direction, shares = gradient.copy(), []
    for step, change, inverse in reversed(history):
        shares.append(_dot(step, direction) * inverse)
        direction -= shares[-1][:, None, None] * change
    direction = curvature.divide(direction)
    if history:
        _, change, inverse = history[-1]
        scale = _inverse(inverse * _dot(change, curvature.divide(change)))
        direction *= np.where(scale > 0, scale, 1)[:, None, None]
    for step, change, inverse in history:
        direction += (shares.pop() - _dot(change, direction) * inverse)[:, None, None] * step
    return direction


def _misses(outputs: Floats, low: Floats, high: Floats, reach: float) -> tuple[Floats, Floats]:
    """By how much each output lies above its interval, and ROUNDING times its loss's slope."""
    misses = np.maximum(outputs, low)
    np.subtract(outputs, np.minimum(misses, high, out=misses), out=misses)
    return misses, misses.clip(-reach, reach)


def _loss(misses: Floats, pulls: Floats) -> Floats:
    return np.asarray(np.vecdot(pulls, misses) - np.vecdot(pulls, pulls) / 2)


def _dot(a: Floats, b: Floats) -> Floats:
    return np.asarray(np.vecdot(a[:, 0], b[:, -1]))


def _inverse(curvature: Floats) -> Floats:
    """Zero where there is none, as for a machine already at its optimum."""
    return np.asarray((curvature > TINY) / np.maximum(curvature, TINY))
