"""Splitting a table of images into training and test sets."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd

from facebench.errors import InputError, listing, suggest
from facebench.place import Place
from facebench.types import Factors, Floats, Ints, Mask

NO_GROUP = "none"


@dataclass(frozen=True)
class FoldSpec:
    """One entry of the config's `folds`. At most one of `k` to `pairs` is set.

    With none, every image is tested and none trains.
    """

    place: Place
    seed: int = 0
    k: int | None = None
    per_class: int | None = None  # so many images of each class train
    repeats: int = 1
    group: str | None = None  # None leaves it to the data; NO_GROUP draws by image
    column: str | None = None
    train: dict[str, tuple[str, ...]] | None = None
    pairs: Path | None = None  # a list of pairs to verify
    sets: tuple[str, str] | None = None  # the names of `dataset` and `test`, which `train` parts
    skips_untrained: bool = False  # leave a class untested where it has no training image

    @property
    def name(self) -> str:
        if self.sets:
            return "train on {}, test on {}".format(*self.sets)
        if self.train:
            return "train on " + "; ".join(f"{k} {', '.join(v)}" for k, v in self.train.items())
        if self.column:
            return f"folds from {self.column}"
        if not self.is_drawn:
            return f"pairs of {self.pairs.name}" if self.pairs else "no folds"
        by = {None: "", NO_GROUP: " by image"}.get(self.group, f" by {self.group}")
        draw = f"{self.k}-fold" if self.k else f"{self.per_class} per class"
        return draw + by + (f" x{self.repeats}" if self.repeats > 1 else "")

    @property
    def is_drawn(self) -> bool:
        return bool(self.k or self.per_class)


@dataclass(frozen=True, eq=False)
class Splits:
    """One way of splitting n images, s times over.

    A trial is one test of one image in one split. Trials run split by split, in image order.
    """

    name: str
    kind: Literal["k", "column", "train", "per_class", "pairs", "none"]
    train: Mask  # (s, n)
    test: Mask  # (s, n)
    repeats: int = 1
    seed: int = 0  # of the draw, and of all that is random in the fits
    factors: Factors = ()  # what was swept to give it, such as the seed
    inner: tuple["Splits", ...] = ()  # for `select`: of each split's training images
    pairs: Ints | None = None  # given pairs, a row each: split, image, image, whether they match

    @cached_property
    def trial_split(self) -> Ints:
        return np.nonzero(self.test)[0]

    @cached_property
    def trial_image(self) -> Ints:
        return np.nonzero(self.test)[1]

    def familiar(self, units: Ints) -> Mask:
        """The images (s, n) whose unit, such as the person, is in that split's training."""
        count = int(units.max()) + 1
        return np.array([(np.bincount(units, train, count) > 0)[units] for train in self.train])

    def shared(self, units: Ints) -> float:
        """The share of trials that are familiar."""
        return float(self.familiar(units)[self.test].mean())


def column(table: pd.DataFrame, name: str) -> "pd.Series[str]":
    """The named column, which must exist and have no empty cell."""
    if name not in table:
        raise InputError(f"The data has no column '{name}'. {suggest(name, table.columns)}")
    if (empty := table[name] == "").any():
        values = table[name][~empty].unique()
        kept = json.dumps(list(values), ensure_ascii=False)[1:-1] if len(values) <= 8 else "VALUES"
        raise InputError(
            f"Column '{name}' is empty for {listing(table['path'][empty])}. "
            f"Fill it in, or keep only the other images with dataset.where: {{{name}: [{kept}]}}."
        )
    return table[name]


def codes(values: "pd.Series[str]") -> Ints:
    """An integer for each distinct value, in order of first appearance."""
    return pd.factorize(np.asarray(values))[0]  # quicker than from the column itself


def effective_count(sizes: Ints | Floats) -> float:
    """Kish's number of people, which is smaller when a few of them have most of the images."""
    return round(float(np.sum(sizes, dtype=float) ** 2 / np.square(sizes, dtype=float).sum()), 9)


def person_codes(table: pd.DataFrame) -> Ints:
    """A number for each image's person or, where nobody is named, for its photograph."""
    return codes(table["subject" if "subject" in table else "digest"])


def is_identity(table: pd.DataFrame, label: str) -> bool:
    """Whether the label says who the person is, under whatever column name."""
    if "subject" not in table:
        return False
    people, labels = codes(table["subject"]), codes(table[label])
    return np.array_equal(people, labels)  # both are numbered in order of first appearance


def default_group(table: pd.DataFrame, label: str) -> str | None:
    """The column kept on one side of each split unless the config says otherwise."""
    return "subject" if "subject" in table and not is_identity(table, label) else None


def units(table: pd.DataFrame, group: str | None) -> Ints:
    """Numbers for the sets that a split keeps whole: groups, joined by any shared photograph."""
    pictures = codes(table["digest"])
    if group is None:
        return pictures
    unit = codes(column(table, group))
    while True:
        joined = pd.Series(unit).groupby(pictures).transform("min").groupby(unit).transform("min")
        if (joined == unit).all():
            return np.asarray(np.unique(unit, return_inverse=True)[1])
        unit = joined.to_numpy()


def deal(y: Ints, unit: Ints, k: int, rng: np.random.Generator) -> Ints:
    """A fold from 0 to k - 1 for each image, keeping units whole and classes evenly spread.

    Units go, largest first and otherwise at random, to the fold that has least of their classes.
    """
    worth = (1 / np.bincount(y).clip(1)).tolist()
    cells, counts = np.unique(unit.astype(np.int64) * len(worth) + y, return_counts=True)
    members = np.bincount(unit)
    held: list[list[tuple[int, int]]] = [[] for _ in members]  # each class, with its images
    for cell, count in zip(cells.tolist(), counts.tolist(), strict=True):
        held[cell // len(worth)].append((cell % len(worth), count))
    order = rng.permutation(len(members))
    # In plain lists, since each step is too small for NumPy.
    load, sizes, fold = [[0] * k for _ in worth], [0] * k, np.empty(len(members), int)
    for turn, index in enumerate(order[np.argsort(-members[order], kind="stable")].tolist()):
        crowding = [0.0] * k
        for label, count in held[index]:
            weight = count * worth[label]
            crowding = [a + weight * b for a, b in zip(crowding, load[label], strict=True)]
        least = min(crowding) + 1e-12
        emptiest = (each for each in range(k) if crowding[each] <= least)
        # The first k units open the k folds, so that none is left empty.
        fold[index] = chosen = turn if turn < k else min(emptiest, key=sizes.__getitem__)
        for label, count in held[index]:
            load[label][chosen] += count
            sizes[chosen] += count
    return fold[unit]


def k_fold(
    name: str,
    y: Ints,
    unit: Ints,
    k: int,
    repeats: int = 1,
    seed: int = 0,
    dealt: Mask | None = None,
) -> Splits:
    """Stratified folds, drawn afresh for each repeat. Images that are not `dealt` always train."""
    dealt = np.ones(len(y), bool) if dealt is None else dealt
    names, own = np.unique(unit[dealt], return_inverse=True)
    if k > (available := len(names)):
        what = "images" if available == len(own) else "people or groups"
        raise InputError(
            f"k is {k}, but there are only {available} {what} to test. Use k: {available}."
        )
    draws = [deal(y[dealt], own, k, np.random.default_rng([seed, each])) for each in range(repeats)]
    test = np.zeros((k * repeats, len(y)), bool)
    test[:, dealt] = np.concatenate([fold == np.arange(k)[:, None] for fold in draws])
    return Splits(name, "k", ~test, test, repeats, seed)


def k_fold_within(train: Mask, dealt: Mask, y: Ints, unit: Ints, k: int, seed: int) -> Splits:
    """Inner folds, which use only the `train` images and test only the `dealt` ones."""
    splits = k_fold("inner", y, unit, k, seed=seed, dealt=dealt)
    return replace(splits, train=train & ~splits.test)


def given_folds(name: str, table: pd.DataFrame, fold_column: str) -> Splits:
    """Each value of the column is tested once, on a model trained with all the others."""
    fold = codes(column(table, fold_column))
    if fold.max() == 0:
        raise InputError(f"Column '{fold_column}' has one value, and folds need two or more.")
    test = fold == np.arange(fold.max() + 1)[:, None]
    return Splits(name, "column", ~test, test)


def fixed_split(name: str, table: pd.DataFrame, train: Mapping[str, Sequence[str]]) -> Splits:
    """Rows that match in every named column train; the rest are tested."""
    from facebench.datasets.labelling.values import matches

    trains = np.ones(len(table), bool)
    for key, values in train.items():
        trains &= matches(column(table, key), values)
    if trains.all() or not trains.any():
        side = "test" if trains.all() else "train"
        raise InputError(f"This leaves no image to {side} on. Choose other values.")
    return Splits(name, "train", trains[None], ~trains[None])
