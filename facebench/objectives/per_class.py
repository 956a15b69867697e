"""Splits that train on so many images of each class, and test the rest."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pandas as pd

from facebench import folds
from facebench.errors import InputError, listing
from facebench.folds import FoldSpec, Splits
from facebench.types import Ints, Mask


def per_class_splits(
    spec: FoldSpec, table: pd.DataFrame, y: Ints, classes: Sequence[str], group: str | None
) -> Splits:
    """A split for each repeat, which keeps each value of `group` on one side.

    Copies of a training photograph, and the other images of a training group, go unused. Sizes
    share their random order, so that a learning curve's steps differ by little else.
    """
    assert spec.per_class
    units, photographs = folds.units(table, group), folds.units(table, None)

    def drawn(size: int) -> tuple[Mask, Mask, Ints]:
        """Who trains and who is tested, and the fewest that each class got to train on."""
        rngs = (np.random.default_rng([spec.seed, each]) for each in range(spec.repeats))
        train = np.array([_training(y, units, photographs, size, rng) for rng in rngs])
        test = np.array([~np.isin(units, units[each]) for each in train])
        got = np.min([np.bincount(y[each], minlength=len(classes)) for each in train], axis=0)
        return train, test, got

    train, test, got = drawn(size := spec.per_class)
    short = np.intersect1d(np.flatnonzero(got < size), y)
    others = len(np.unique(y)) - len(short)
    if len(short) and not (spec.skips_untrained and others > 1):
        while size and (fewest := int(got[y].min())) < size:
            got = drawn(size := fewest)[2]
        raise _too_few(spec, [classes[index] for index in short], size, others, group)
    test &= ~np.isin(y, short)
    factors = (("per_class", spec.per_class),)
    return Splits(spec.name, "per_class", train, test, spec.repeats, spec.seed, factors)


def thinned(splits: Splits, size: int, table: pd.DataFrame, y: Ints) -> Splits:
    """The same splits, each training on at most so many photographs of a class."""
    train, photographs = np.zeros_like(splits.train), folds.units(table, None)
    for split, allowed in enumerate(splits.train):
        order = np.random.default_rng([splits.seed, split]).permutation(np.flatnonzero(allowed))
        order = order[np.sort(np.unique(photographs[order], return_index=True)[1])]
        train[split, order[pd.Series(order).groupby(y[order]).cumcount() < size]] = True
    if size > (most := int(pd.Series(photographs).groupby(y).nunique().max())):
        raise InputError(f"per_class is {size}, but nobody has more than {most} photographs.")
    return replace(splits, train=train, factors=(("per_class", size),))


def _training(y: Ints, units: Ints, photographs: Ints, size: int, rng: np.random.Generator) -> Mask:
    """Units give their images, in a random order, to the classes that still lack some.

    A class's last unit is kept for testing.
    """
    order = rng.permutation(len(y))
    order = order[np.sort(np.unique(photographs[order], return_index=True)[1])]
    order = order[np.argsort(rng.permutation(units.max() + 1)[units[order]], kind="stable")]
    classes = y.max() + 1
    cells = pd.unique(units[order].astype(np.int64) * classes + y[order])
    spare = np.bincount(cells % classes).tolist()  # each class's units
    lacking, train = [size * (left > 0) for left in spare], np.zeros(len(y), bool)
    wanted, images, labels = sum(lacking), order.tolist(), y[order].tolist()
    for start, end in pairwise(np.flatnonzero(np.diff(units[order], prepend=-1, append=-1))):
        held = set(labels[start:end])
        if any(lacking[label] for label in held) and all(spare[label] > 1 for label in held):
            for label in held:
                spare[label] -= 1
            for image, label in zip(images[start:end], labels[start:end], strict=True):
                if lacking[label]:
                    lacking[label] -= 1
                    train[image], wanted = True, wanted - 1
            if not wanted:
                break
    return train


def _too_few(
    spec: FoldSpec, names: list[str], most: int, others: int, group: str | None
) -> InputError:
    left = f"another {group}" if group else "another photograph (copies count as one)"
    remedies = [f"The largest per_class that works is {most}."] * (most > 0)
    remedies += ["To test only the other classes, add untrained: skip to folds."] * (others > 1)
    return InputError(
        f"per_class is {spec.per_class}, but these classes cannot give so many training images "
        f"and leave {left} to test: {listing(map(repr, names))}. "
        + (" ".join(remedies) or "Add images, or check the label.")
    )
