"""Columns that give the label away, so that a method could learn them in place of the face."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from facebench.datasets.labelling.values import PERSON_COLUMNS, find_column
from facebench.folds import codes, default_group
from facebench.types import Ints

SHUFFLES = 199
LEAST_GAIN = 0.3  # of the way from chance to a perfect guess
REMEDY = (
    "A method may learn it in place of the face. "
    "Balance the classes over it, or keep one of its values."
)


def confounds(
    table: pd.DataFrame,
    origins: pd.DataFrame,
    label: str,
    subject: str | None,
    remedy: str = REMEDY,
) -> Iterator[str]:
    """A sentence for each column that predicts the label much better than it does when shuffled."""
    people = {find_column(table, name) for name in (*PERSON_COLUMNS, subject or "")}
    others = [name for name in table.columns if name not in {"path", label, *people}]
    unit = codes(table[default_group(table, label) or "path"])
    y = codes(table[label])
    cube = (len(y),) * 3
    for name, column in [*table[others].items(), *origins.items()]:
        # A person's photographs are one piece of evidence, however many there are.
        rows = np.unique(np.ravel_multi_index((unit, y, codes(column)), cube))
        _, classes, values = np.unravel_index(rows, cube)
        if not 0 < values.max() < len(values) - 1:
            continue
        rate = guessing_rate(values, classes)
        if not _gains(rate, np.bincount(classes).max() / len(classes)):  # no shuffle scores less
            continue
        rng = np.random.default_rng(0)
        shuffled = [guessing_rate(values, rng.permutation(classes)) for _ in range(SHUFFLES)]
        chance = float(np.mean(shuffled))
        if rate > max(shuffled) and _gains(rate, chance):
            yield (
                f"{label} is confounded with {name}: that alone guesses {rate:.0%} of the labels, "
                f"against {chance:.0%} by chance. {remedy}"
            )


def _gains(rate: float, chance: float) -> bool:
    return rate - chance >= LEAST_GAIN * (1 - chance)


def guessing_rate(values: Ints, classes: Ints) -> float:
    """The share of rows whose class is the commonest for their value."""
    width = classes.max() + 1
    pairs, counts = np.unique(values * width + classes, return_counts=True)
    starts = np.flatnonzero(np.diff(pairs // width, prepend=-1))
    return float(np.maximum.reduceat(counts, starts).sum() / len(values))
