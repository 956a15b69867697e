"""The parts of the training samples on which settings are chosen."""

from collections import defaultdict
from inspect import signature
from typing import Annotated, Any, TypeVar

import numpy as np
from annotated_types import MinLen

from facebench.errors import InputError
from facebench.types import Array, Floats, Ints, Mask

T = TypeVar("T")
# Values for the validation third to choose among. The first serves when there is none.
Candidates = Annotated[tuple[T, ...], MinLen(1)]

SMALLEST_SHARE = 0.1  # a smaller validation set would choose at random


def whole_units(groups: Array | None, n: int) -> Ints:
    """Number the groups of n samples from 0. With none, or only one, each sample is its own."""
    if groups is not None and len(groups) != n:
        raise InputError(f"There are {len(groups)} groups for {n} samples. Give one for each.")
    if groups is None or len(names := np.unique(groups)) == 1:
        return np.arange(n)
    return np.searchsorted(names, groups)


def validation_third(y: Ints, groups: Array | None, random_state: int | None) -> Mask | None:
    """The samples to hold out, as a mask (n,): whole groups, and about a third of each class.

    Every class keeps a training sample. None means that too little can be spared, and the
    caller keeps its untuned settings.
    """
    units = whole_units(groups, len(y))

    sizes = np.bincount(y).tolist()
    contents: dict[int, list[tuple[int, int]]] = defaultdict(list)
    cells, counts = np.unique(units * len(sizes) + y, return_counts=True)
    for cell, count in zip(cells.tolist(), counts.tolist(), strict=True):
        contents[cell // len(sizes)].append((cell % len(sizes), count))

    held = [0] * len(sizes)
    chosen = np.zeros(len(contents), dtype=bool)
    for unit in np.random.default_rng(random_state).permutation(len(contents)).tolist():
        nearer, spare = 0, True
        for label, count in contents[unit]:
            excess = 3 * held[label] - sizes[label]
            nearer += abs(excess) - abs(excess + 3 * count)
            spare &= held[label] + count < sizes[label]
        if spare and nearer > 0:
            chosen[unit] = True
            for label, count in contents[unit]:
                held[label] += count
    enough = sum(held) >= SMALLEST_SHARE * len(y) and np.count_nonzero(held) > 1
    return chosen[units] if enough else None


def validation_folds(y: Ints, groups: Array | None, k: int, random_state: int | None) -> Ints:
    """Each sample's fold, (n,). Whole groups are dealt in turn, class by class."""
    units = whole_units(groups, len(y))
    classes = y[np.unique(units, return_index=True)[1]]
    order = np.lexsort((np.random.default_rng(random_state).random(len(classes)), classes))
    return np.asarray(np.argsort(order)[units] % k)


def fit_with_groups(classifier: Any, X: Floats, y: Ints, groups: Array) -> Any:
    """Fit the classifier, telling it the groups if it can use them."""
    extra = {"groups": groups} if "groups" in signature(classifier.fit).parameters else {}
    classifier.fit(X, y, **extra)
    return classifier
