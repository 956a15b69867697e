"""The claims of Thomaz et al. that no stored prediction can decide: counts, locality and basis.

Their intervals come from a jackknife over groups of people. A bootstrap would not do: it repeats
people, which lowers the rank and every count, and puts one person in both halves.
"""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.random import Generator
from scipy.special import stdtrit

from facebench.analysis.differences import ALPHA, POWER
from facebench.analysis.overlap import COMPONENTS, inner_products
from facebench.cores import in_parallel, thread_pool
from facebench.folds import deal
from facebench.methods.pca import PCA, STATED_VARIANCE, count_for_variance
from facebench.methods.priors import between_class
from facebench.methods.wpca import WeightedPCA
from facebench.reproduce.claims import Estimate
from facebench.reproduce.thomaz import TASKS, Refits
from facebench.rows import Rows
from facebench.types import Array, Floats, Ints, Mask

GROUPS = 10
HALVINGS = 3
SHUFFLES = 20

# The two sides of each difference, by statistic and task.
Sides = dict[tuple[str, str], tuple[float, float]]


def refit(
    images: Array, labels: Mapping[str, Ints], people: Ints, jobs: int = 1, seed: int = 0
) -> Refits:
    """From images (n, height, width), each task's classes (n,), and each image's person (n,)."""
    rows, rng = Rows.of(images.reshape(len(images), -1)), np.random.default_rng(seed)
    group = deal(labels["gender"], people, GROUPS, rng)
    halves = [deal(labels["gender"], people, 2, rng) == 0 for _ in range(HALVINGS)]
    samples = [np.ones(len(people), bool), *(group != each for each in np.unique(group))]
    shuffles = {t: [shuffled(labels[t], people, rng) for _ in range(SHUFFLES)] for t in TASKS}
    with thread_pool(jobs):
        whole, *partial_samples = in_parallel(partial(_sides, rows, labels, halves), samples)
        counts = {t: tuple(in_parallel(partial(_count, rows), shuffles[t])) for t in TASKS}

    found = {key: jackknife(whole[key], [s[key] for s in partial_samples]) for key in whole}
    return Refits(
        fewer={task: found["count", task] for task in TASKS},
        shuffled=counts,
        locality=found["locality", ""],
        basis={task: found["basis", task] for task in TASKS},
        basis_by_halves={task: found["halves", task] for task in TASKS},
    )


def jackknife(
    whole: tuple[float, float], without: list[tuple[float, float]], comparisons: int = 1
) -> Estimate:
    """A t interval around the whole sample's difference, from those without each of g groups.

    The variance is (g - 1) / g times the sum of their squared deviations from their own mean, so
    a bias that all of the smaller samples share cancels.
    """
    effect, groups = whole[0] - whole[1], len(without)
    variance = (groups - 1) * np.var([first - second for first, second in without])
    levels = [1 - ALPHA / 2 / comparisons, POWER]
    reach, margin = (stdtrit(groups - 1, levels) * np.sqrt(variance)).tolist()
    return Estimate(effect, effect - reach, effect + reach, *whole, reach + margin)


def shuffled(y: Ints, people: Ints, rng: Generator) -> Ints:
    """Labels that mean nothing: swapped among people if each has one, or else within people."""
    _, first, person = np.unique(people, return_index=True, return_inverse=True)
    if np.array_equal(y[first][person], y):
        return np.asarray(rng.permutation(y[first])[person])
    return np.asarray(pd.Series(y).groupby(person).transform(rng.permutation))


def heaviest_tenth(weights: Floats) -> float:
    """The share of the weight that the heaviest tenth of the pixels hold."""
    return float(np.sort(weights)[::-1][: round(len(weights) / 10)].sum() / weights.sum())


def _sides(rows: Rows, labels: Mapping[str, Ints], halves: list[Mask], kept: Mask) -> Sides:
    """Every statistic on the kept images. Each basis is of all of those; only the priors differ."""
    sample = rows[kept]

    def basis(task: str, half: Mask) -> Floats:
        prior: Any = between_class(rows[kept & half], labels[task][kept & half])
        return WeightedPCA.plain(picture=prior).fit(sample).leading_components(COMPONENTS)

    plain = _smooth_count(PCA.plain().fit(sample))
    fitted = {task: WeightedPCA.plain().fit(sample, labels[task][kept]) for task in TASKS}
    figure3 = _diagonal(*(model.leading_components(COMPONENTS) for model in fitted.values()))
    same: dict[str, list[float]] = {task: [] for task in TASKS}
    crossed = []
    for half in halves:
        one, other = ({task: basis(task, part) for task in TASKS} for part in (half, ~half))
        crossed += [_diagonal(one[a], other[b]) for a, b in (TASKS, TASKS[::-1])]
        for task in TASKS:
            same[task].append(_diagonal(one[task], other[task]))

    smile, gender = (heaviest_tenth(model.weights_) for model in fitted.values())
    sides: Sides = {("locality", ""): (smile, gender)}
    for task in TASKS:
        sides["count", task] = plain, _smooth_count(fitted[task])
        sides["basis", task] = float(np.mean(same[task])), figure3
        sides["halves", task] = float(np.mean(same[task])), float(np.mean(crossed))
    return sides


def _diagonal(a: Floats, b: Floats) -> float:
    return float(np.diag(inner_products(a, b)).mean())


def _count(rows: Rows, y: Ints) -> int:
    ratios = WeightedPCA.plain().fit(rows, y).explained_variance_ratio_
    return count_for_variance(ratios) or len(ratios)


def _smooth_count(model: PCA) -> float:
    """The count before it is rounded up. A jackknife misjudges a statistic that moves in steps."""
    total = np.cumsum([0, *model.explained_variance_ratio_])
    return float(np.interp(STATED_VARIANCE, total, np.arange(len(total))))
