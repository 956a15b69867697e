"""A ridge's squared error on each group when that group is left out, from the one fit to all.

With the hat matrix H = 1/n + U diag(kept) U', a group's errors are (I - H_gg)^-1 times its
residuals. `kept` is (penalties, r), and `pulls` is U'y, (r,), for the centred labels y.
"""

from typing import NamedTuple

import numpy as np

from facebench.classifiers.products import CACHED_VALUES
from facebench.classifiers.tuning import whole_units
from facebench.cores import slices
from facebench.types import Array, Floats, Ints

SMALL_GROUP = 8  # past this, matrix products beat one direction at a time
BLOCK = 32
FEWEST_ROWS = 256


class Groups(NamedTuple):
    """Some groups of one size."""

    own: Floats  # their rows of U, (groups, size, r)
    y: Floats  # (groups, size)
    n: int  # the samples of the whole fit


def blocks_of_groups(groups: Array | None, n: int, width: int, most: int) -> list[Ints]:
    """Groups drawn at random until they hold `most` samples, in blocks (groups, size)."""
    unit = whole_units(groups, n)
    order = np.random.default_rng(0).permutation(unit.max() + 1)
    sizes = np.bincount(unit)
    chosen = order[np.cumsum(sizes[order]) - sizes[order] < most]
    rows = np.argsort(unit, kind="stable")
    rows = rows[np.isin(unit[rows], chosen)]
    members = [
        rows[sizes[unit[rows]] == size].reshape(-1, size) for size in np.unique(sizes[chosen])
    ]
    step = max(CACHED_VALUES // width, FEWEST_ROWS)
    return [alike[some] for alike in members for some in slices(len(alike), step // alike.shape[1])]


def optimism(groups: Groups, kept: Floats, pulls: Floats) -> Floats:
    """How far the summed squared error exceeds that of the residuals, under each penalty."""
    own, y, n = groups
    size, r = own.shape[1:]
    residuals = y[..., None] - own @ (kept * pulls).T.astype(own.dtype)
    errors = np.zeros(len(kept))
    for index, shares in enumerate(kept.astype(own.dtype)):
        left, scaled = residuals[..., index, None], own * np.sqrt(shares)
        if size <= r + 1:
            left = np.linalg.solve(np.eye(size) - 1 / n - scaled @ scaled.mT, left)
        else:  # Woodbury's identity, for groups larger than the features are many
            scaled = np.dstack([scaled, np.full(y.shape, n**-0.5)])
            inner = np.eye(r + 1) - scaled.mT @ scaled
            left = left + scaled @ np.linalg.solve(inner, scaled.mT @ left)
        errors[index] = np.square(left).sum() - np.square(residuals[..., index]).sum()
    return errors


def errors_by_prefix(groups: Groups, kept: Floats, pulls: Floats) -> Floats:
    """The summed squared error from the first 1, 2, ... directions, (penalties, r).

    Each direction changes the inverse by rank one (Sherman and Morrison).
    """
    own, y, n = groups
    roots, size = np.sqrt(kept), y.shape[1]
    inverse = np.eye(size) + 1 / (n - size)  # of the intercept alone
    if size <= SMALL_GROUP:
        return _one_by_one(own, roots, roots * pulls, inverse, y @ inverse)
    return np.array([_in_blocks(own * root, root * pulls, inverse, y @ inverse) for root in roots])


def _one_by_one(
    own: Floats, roots: Floats, pulls: Floats, inverse: Floats, start: Floats
) -> Floats:
    """For all penalties at once, with arrays (size, ..., penalties, groups)."""
    errors, many = np.empty(roots.shape), np.ones((len(roots), len(own)))
    inverses, left = inverse[..., None, None] * many, start.T[:, None] * many
    for index, direction in enumerate(np.ascontiguousarray(own.T)):
        scaled = direction[:, None] * roots[:, index, None]
        moved = (inverses * scaled).sum(axis=1)
        step = moved / (1 - (scaled * moved).sum(axis=0))
        left += step * ((scaled * left).sum(axis=0) - pulls[:, index, None])
        inverses += step[:, None] * moved
        errors[:, index] = np.einsum("ipg,ipg->p", left, left)
    return errors


def _in_blocks(scaled: Floats, pull: Floats, inverse: Floats, start: Floats) -> Floats:
    """For one penalty. A Cholesky factor makes a block of those changes at once."""
    errors, left = np.empty(len(pull)), start[:, None]
    for block in (slice(at, at + BLOCK) for at in range(0, len(pull), BLOCK)):
        some = scaled[..., block]
        moved = some.mT @ inverse
        unfactor = np.linalg.inv(np.linalg.cholesky(np.eye(some.shape[2]) - moved @ some))
        steps = unfactor @ moved
        path = left + np.cumsum(steps * (unfactor @ (left @ some - pull[block]).mT), axis=1)
        errors[block], left = np.einsum("gki,gki->k", path, path), path[:, -1:]
        inverse = inverse + steps.mT @ steps
    return errors
