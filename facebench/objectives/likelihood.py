"""Empirical likelihood: how low can a mean be made by reweighting what was seen?

The reweightings on offer do not depend on the values, so no bound falls when a value rises.
"""

import numpy as np

from facebench.types import Floats, Ints

TOLERANCE = 1e-6
MOST_STEPS = 20


def least_rate(sums: Floats, sizes: Ints, fall: float) -> Floats:
    """The least ratio of sums (..., people) to sizes whose log-likelihood is within `fall`.

    Weight may also go to an unseen person with a sum of 0, as large as the average trial's person.
    """
    typical = np.square(sizes, dtype=float).sum() / sizes.sum()
    rate, people, smallest = sums.sum(axis=-1) / sizes.sum(), len(sizes), sizes.min()
    is_even = np.ptp(sizes) == 0
    sums, sizes, counts = _tallied(sums, sizes)
    # Pad everyone to the typical size at this rate, and solve for the rate that is its own bound.
    for _ in range(MOST_STEPS):
        padded = (sums + rate[..., None] * (typical - sizes)) / typical
        least, weights = least_mean(padded, counts / people, fall / people)
        slope = 1 - np.vecdot(weights, 1 - sizes / typical)
        step = (least - rate) / slope.clip(smallest / typical)
        rate = rate + step
        if is_even or np.all(np.abs(step) < TOLERANCE):
            break
    return np.asarray(rate)


def _tallied(sums: Floats, sizes: Ints) -> tuple[Floats, Ints, Ints]:
    """The distinct pairs of a sum and a size, and how many people have each, all (..., kinds).

    Thousands of people are of a few kinds. A row with fewer repeats its first, for nobody.
    """
    rows, ordered = sums.reshape(-1, len(sizes))[:, np.argsort(sizes)], np.sort(sizes)
    is_first = np.tile(np.diff(ordered, prepend=-1) > 0, (len(rows), 1))
    for alike in np.split(rows, np.flatnonzero(np.diff(ordered)) + 1, axis=1):
        alike.sort(axis=1)
    is_first[:, 1:] |= rows[:, 1:] != rows[:, :-1]
    kinds = np.count_nonzero(is_first, axis=1)
    is_kind = np.arange(kinds.max(initial=1)) < kinds[:, None]
    starts, counts = np.zeros((2, *is_kind.shape), int)
    found = np.flatnonzero(is_first)
    starts[is_kind], counts[is_kind] = found % len(sizes), np.diff(found, append=rows.size)
    shape = *sums.shape[:-1], is_kind.shape[1]
    distinct = np.take_along_axis(rows, starts, axis=1)
    return distinct.reshape(shape), ordered[starts].reshape(shape), counts.reshape(shape)


def least_mean(values: Floats, shares: Floats, divergence: float) -> tuple[Floats, Floats]:
    """The least mean within a Kullback-Leibler divergence of `shares` of `values`, both (..., n).

    Also the weights that give it, which leave any remainder on 0. By duality the mean is the
    most, over shifts s > 0, of exp(E log(values + s) - divergence) - s.
    """
    bottom = np.minimum(values.min(axis=-1, keepdims=True), 0)
    values = values - bottom
    # That function is concave, so bisect log s on the sign of its slope.
    log_shift = np.full(np.broadcast_shapes(values.shape, shares.shape)[:-1], -6.0)
    shifted, scratch = np.empty((2, *log_shift.shape, values.shape[-1]))
    for step in 8 * 0.5 ** np.arange(14):
        shift = np.exp(log_shift)
        np.add(values, shift[..., None], out=shifted)
        geometric = np.exp(np.vecdot(np.log(shifted, out=scratch), shares) - divergence)
        is_rising = geometric * np.vecdot(np.divide(1, shifted, out=scratch), shares) > 1
        log_shift = log_shift + np.where(is_rising, step, -step)
    return geometric - shift + bottom[..., 0], shares * geometric[..., None] / shifted
