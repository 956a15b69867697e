"""Many ridge-penalised logistic regressions on one design, solved together by Newton's method."""

import numpy as np

from facebench.classifiers.line_search import step_length
from facebench.classifiers.products import against_rows, sums_of_rows
from facebench.classifiers.scale import error_probability
from facebench.classifiers.scores import log_sigmoid
from facebench.types import Floats

MAX_STEPS = 100
# Conjugate gradients stop once every squared residual has fallen by this factor.
RESIDUAL, MAX_PRODUCTS = 0.1, 500
LINE_TRIES = 4


def fit_logistic(
    design: Floats, squares: Floats, sides: Floats, penalty: Floats, tolerance: float
) -> Floats:
    """Planes (k, d) for a whitened design (n, d), targets (k, n) of +1 or -1 and penalties (d,).

    `squares` is design**2.
    A plane is finished when a step gains less than `tolerance` in penalised log-likelihood.
    """
    planes = np.zeros((len(sides), design.shape[1]), design.dtype)
    live = np.arange(len(sides))
    margins = np.zeros_like(sides)
    loss = np.full(len(sides), np.inf)
    for _ in range(MAX_STEPS):
        current = planes[live]
        wrong = error_probability(margins)
        downhill = sums_of_rows(wrong * sides, design) - penalty * current
        step = _newton_step(design, squares, wrong * (1 - wrong), penalty, downhill)
        shift = against_rows(step, design) * sides
        length = _step_length(margins, shift, current, step, penalty)[:, None]
        planes[live] = current = current + length * step
        margins += length * shift
        before, loss = loss, current**2 @ penalty / 2 - log_sigmoid(margins).sum(axis=1)
        moving = before - loss >= tolerance
        live, sides, margins, loss = live[moving], sides[moving], margins[moving], loss[moving]
        if not live.size:
            break
    return planes


def _newton_step(
    design: Floats, squares: Floats, weights: Floats, penalty: Floats, downhill: Floats
) -> Floats:
    """Solve (design' diag(weights) design + diag(penalty)) step = downhill for each plane.

    Conjugate gradients never form a Hessian: two matrix products an iteration serve all planes.
    """
    step = np.zeros_like(downhill)
    diagonal = sums_of_rows(weights, squares) + penalty
    residual = downhill.copy()
    direction = residual / diagonal
    size = np.vecdot(residual, direction)
    goal = RESIDUAL * size
    for _ in range(MAX_PRODUCTS):
        outputs = against_rows(direction, design)
        outputs *= weights
        image = sums_of_rows(outputs, design) + penalty * direction
        length = (size / np.maximum(np.vecdot(direction, image), 1e-30))[:, None]
        step += length * direction
        residual -= length * image
        scaled = residual / diagonal
        before, size = size, np.vecdot(residual, scaled)
        if (size <= goal).all():
            break
        direction = scaled + (size / np.maximum(before, 1e-30))[:, None] * direction
    return step


def _step_length(
    margins: Floats, shift: Floats, planes: Floats, step: Floats, penalty: Floats
) -> Floats:
    """On separable classes the best multiple (k,) of a step is well above 1, which saves many."""
    ridge_slope, ridge_curve = (planes * step) @ penalty, step**2 @ penalty

    def derivatives(length: Floats) -> tuple[Floats, Floats]:
        pull = error_probability(margins + length[:, None] * shift) * shift
        slope = ridge_slope + length * ridge_curve - pull.sum(axis=1)
        return slope, ridge_curve + np.vecdot(pull, shift - pull)

    return step_length(derivatives, np.zeros_like(ridge_slope), LINE_TRIES)
