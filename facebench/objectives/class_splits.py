"""Splits for classes, each of which must train wherever it is tested."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from facebench.errors import InputError, listing
from facebench.folds import FoldSpec, Splits, k_fold_within
from facebench.types import Ints, Mask


def testable(y: Ints, unit: Ints) -> Mask:
    """The images of units that hold a class which some other unit could train."""
    spread = pd.Series(unit).groupby(y).transform("nunique").to_numpy()
    return np.isin(unit, unit[spread > 1])


def untrained(splits: Splits, y: Ints) -> Mask:
    """The trials (s, n) whose split has no training image of their class."""
    return splits.test & ~splits.familiar(y)


def without_untrained(splits: Splits, y: Ints) -> Splits:
    """Less the trials that no model could get right, and any split left empty."""
    test = splits.test & ~untrained(splits, y)
    kept = test.any(axis=1)
    if splits.repeats > 1 and not kept.all():
        raise InputError("a fold has no image whose class trains. Use a smaller k, or no repeats.")
    return replace(splits, train=splits.train[kept], test=test[kept])


def check_trained(
    splits: Splits, spec: FoldSpec, y: Ints, classes: Sequence[str], skips: bool
) -> None:
    """Refuse a test of a class that does not train, unless it `skips` those and enough are left."""
    hopeless = untrained(splits, y)
    others = np.unique(y[np.nonzero(splits.test & ~hopeless)[1]])
    if not hopeless.any() or (skips and len(others) > 1):
        return
    cause, entry = "has no training image", "add untrained: skip to folds"
    if spec.k:
        cause = "has only one photograph (copies count as one), person or group, so none trains"
        entry = f"write folds: {{k: {spec.k}, untrained: skip}}"
    remedy = f"Mend any misspelt label; or, to test only the other classes, {entry}."
    if len(others) < 2:
        remedy = "Each class needs images on both sides: check the label, or choose other folds."
    names = (repr(classes[index]) for index in np.unique(y[np.nonzero(hopeless)[1]]))
    raise InputError(f"a class that is tested {cause}: {listing(names)}. {remedy}")


def check_shared(sides: Splits, y: Ints, classes: Sequence[str], is_identity: bool) -> None:
    """Refuse labels that only one of two data sets has. People may train and go untested."""
    trained, tested = np.unique(y[sides.train[0]]), np.unique(y[sides.test[0]])
    new = [classes[index] for index in np.setdiff1d(tested, trained)]
    unused = [classes[index] for index in np.setdiff1d(trained, tested)]
    if not new and (is_identity or not unused):
        return
    only = (("test", new), ("dataset", unused))
    found = (f"only {key} has {listing(map(repr, names))}" for key, names in only if names)
    example = f", as in test.rename: {{{new[0]}: {unused[0]}}}" if new and unused else ""
    raise InputError(
        f"the two sets do not share their labels: {'; '.join(found)}. Give them the same names "
        f"with rename{example}; or keep only the shared ones with where."
    )


def check_drawable(y: Ints, units: Ints, photographs: Ints, k: int) -> None:
    """Refuse data in which fewer than two classes could both train and be tested."""

    def is_enough(unit: Ints) -> bool:
        return bool(np.sum(pd.Series(unit).groupby(y).nunique() > 1) > 1)

    if is_enough(units):
        return
    if is_enough(photographs):
        raise InputError(
            "every class, or all but one, is of one person, group or picture, so folds cannot keep "
            f"those apart. To draw them by image, write folds: {{k: {k}, group: none}}."
        )
    raise InputError(
        "every class, or all but one, has only one photograph (copies count as one), which "
        "cannot both train and be tested. Add second photographs, or choose another label."
    )


def inner(outer: Splits, y: Ints, units: Ints, k: int) -> tuple[Splits, ...]:
    """Folds of each split's training images. Refuses those on which all settings fail alike."""
    can_test = outer.train.copy()
    for train, images in zip(outer.train, can_test, strict=True):
        images[train] = testable(y[train], units[train])
    if any(len(np.unique(y[images])) < 2 for images in can_test):
        raise InputError(
            "nearly all classes have one training image or person, so inner folds cannot tell "
            "the settings apart. Train on more of each, or drop select."
        )
    has_distractors = outer.kind == "k" and not outer.test.any(axis=0).all()
    found = []
    for train, dealt in zip(outer.train, can_test, strict=True):
        splits = None
        if not has_distractors and k <= len(np.unique(units[train])):
            splits = k_fold_within(train, train, y, units, k, outer.seed)
        # A few trials that every setting gets wrong change no choice.
        if splits is None or 2 * untrained(splits, y).sum() > splits.test.sum():
            if k > (most := min(len(np.unique(units[images])) for images in can_test)):
                raise InputError(
                    f"k is {k}, but a split trains on only {most} images, people or groups that "
                    f"inner folds can test. Write select: {{k: {most}}}."
                )
            splits = without_untrained(k_fold_within(train, dealt, y, units, k, outer.seed), y)
        if not len(splits.test) or any(np.ptp(y[each]) == 0 for each in splits.train):
            raise InputError("an inner fold would train on one class. Add people, or drop select.")
        found.append(splits)
    return tuple(found)
