"""Splits for verification, in which nobody who is tested also trains."""

from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from facebench import folds
from facebench.errors import InputError, listing
from facebench.folds import Splits
from facebench.objectives.pair_distances import Pairs
from facebench.objectives.pair_lists import images_of, read_pairs
from facebench.objectives.pair_thresholds import Setters, Thresholds, parts_of
from facebench.types import Ints, Mask


def listed(name: str, source: Path, table: pd.DataFrame, every: Pairs) -> Splits:
    """A split for each of the list's folds. The images of everyone else train."""
    rows = read_pairs(source)
    images = images_of(rows, table["path"].tolist(), source)
    same = every.match(*images.T)
    if "same" in rows and len(wrong := np.flatnonzero(rows["same"] != same)):
        people = " and ".join(table["subject"].iloc[images[wrong[0]]])
        said = "differ" if same[wrong[0]] else "match"
        raise InputError(
            f"{source} and the label disagree about {len(wrong):,} pair(s). Line "
            f"{rows.index[wrong[0]]} says that its images {said}, but they show {people}. Mend "
            "the list, or the label."
        )
    fold = folds.codes(rows["fold"])
    test = np.zeros((fold.max() + 1, len(table)), bool)
    test[fold[:, None], images] = True
    present = np.zeros((len(test), every.people.max() + 1), bool)
    present[fold[:, None], every.people[images]] = True
    if (twice := present.sum(axis=0)[every.people] > 1).any():
        raise InputError(
            f"{source} has people in several folds, so on both sides of a split: "
            f"{listing(table['subject'][twice].unique())}. Give each person one fold or, for a "
            "method that learns nothing, remove the column fold."
        )
    copied = [np.isin(every.photographs, every.photographs[each]) for each in test]
    train = ~(present[:, every.people] | copied)
    return Splits(name, "pairs", train, test, pairs=np.column_stack([fold, images, same]))


def drawn(
    name: str, every: Pairs, units: Ints, dealt: Mask, k: int, repeats: int, seed: int
) -> Splits:
    """Folds of the `dealt` images, over which those who have a matching pair are spread."""
    can_match = every.genuine_of_each() > 0
    most = min(len(np.unique(units[dealt])) // 2, len(np.unique(units[dealt & can_match])))
    if k > most:
        remedy = f"Use k: {most}, or fewer." if most > 1 else "Add people, or use folds: none."
        raise InputError(
            f"k is {k}, but each fold needs two people, one of them with two photographs, and "
            f"these images fill {most} at most. {remedy}"
        )
    # People count alike, however many images they have, since impostors come from their number.
    order = np.flatnonzero(dealt)[np.argsort(~can_match[dealt], kind="stable")]
    first = order[np.unique(units[order], return_index=True)[1]]
    test = np.zeros((repeats * k, len(units)), bool)
    for repeat in range(repeats):
        shuffled = np.random.default_rng([seed, repeat]).permutation(first)
        turns = shuffled[np.argsort(~can_match[shuffled], kind="stable")]
        fold = np.full(units.max() + 1, -1)
        fold[units[turns]] = np.arange(len(turns)) % k
        test[repeat * k : (repeat + 1) * k] = dealt & (fold[units] == np.arange(k)[:, None])
    return Splits(name, "k", dealt & ~test, test, repeats, seed)


def tested(splits: Splits, split: int, every: Pairs) -> Pairs:
    """The pairs among a split's test images."""
    return _trials(splits, every, split).among(np.flatnonzero(splits.test[split]))


def thresholds(splits: Splits, split: int, every: Pairs) -> Thresholds:
    """Whose pairs may set a split's thresholds. Of a list's, the training ones are other folds'."""
    train, own = np.flatnonzero(splits.train[split]), tested(splits, split, every)
    draw = partial(Setters.drawn, everyone=every.people.max() + 1, seed=splits.seed)
    if splits.pairs is not None and len(splits.test) > 1:
        chosen = np.flatnonzero(splits.test[:, train].any(axis=0))
        trained = Setters(chosen, _trials(splits, every).among(train[chosen]))
    else:
        trained = draw(every.among(train))
    return Thresholds(trained, draw(own), parts_of(own, splits.seed))


def check(splits: Splits, table: pd.DataFrame, every: Pairs) -> None:
    """Refuse a person on both sides, and a split that lacks either kind of pair."""
    for split, (train, test) in enumerate(zip(splits.train, splits.test, strict=True)):
        if (both := test & np.isin(every.people, every.people[train])).any():
            raise InputError(
                "verification tests people who never train, but this has some on both sides: "
                f"{listing(table['subject'][both].unique())}. Split by person, as folds: {{k: 5}} "
                "does; or, to recognise people who trained, remove task."
            )
        genuine, impostors = tested(splits, split, every).counts()
        if not (genuine and impostors):
            lack = "different people" if genuine else "photographs of one person"
            where = f"fold {split + 1}" if len(splits.test) > 1 else "the test"
            raise InputError(
                f"{where} has no pair of two {lack} (copies of one photograph are no pair). "
                "Add some, or use fewer folds."
            )


def copies_listed(splits: Splits, every: Pairs) -> int:
    return 0 if splits.pairs is None else int(_are_copies(splits.pairs, every).sum())


def _are_copies(pairs: Ints, every: Pairs) -> Mask:
    return np.asarray(every.photographs[pairs[:, 1]] == every.photographs[pairs[:, 2]])


def _trials(splits: Splits, every: Pairs, split: int | None = None) -> Pairs:
    if splits.pairs is None:
        return every
    rows = splits.pairs if split is None else splits.pairs[splits.pairs[:, 0] == split]
    return Pairs(every.people, every.photographs, rows[~_are_copies(rows, every), 1:3])
