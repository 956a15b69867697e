"""Verification: the speed of all pairs, and the coverage of its intervals and paired tests.

python bench/pairs.py speed [IMAGES [FEATURES]]
python bench/pairs.py coverage [STUDIES]
"""

import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
import pandas as pd

from facebench.analysis.differences import contrast
from facebench.decisions import Variant
from facebench.folds import FoldSpec, Splits
from facebench.objectives.pair_distances import Distance
from facebench.objectives.verification import Verification
from facebench.place import Place
from facebench.series import Condition, Series

WIDTH = 12
# The people, the images of each, the folds (0 for none), the noise, and whether a method learns.
DESIGNS = {
    "40 x 10, no folds": (40, 10, 0, 0.6, False),
    "40 x 10, no folds, few errors": (40, 10, 0, 0.3, False),
    "15 x 8, no folds": (15, 8, 0, 0.6, False),
    "200 x 2, no folds": (200, 2, 0, 0.6, False),
    "150 x 1 to 25, no folds": (150, 0, 0, 0.6, False),
    "40 x 10, 4 folds, learning": (40, 10, 4, 0.6, True),
    "40 x 5, 10 folds, learning": (40, 5, 10, 0.6, True),
    "200 x 3, 600 listed pairs in 5 folds, learning": (200, 3, -5, 0.6, True),
    "30 x 10, 600 listed pairs in 5 folds, learning": (30, 10, -5, 0.6, True),
}


def objective_of(people):
    names = people.astype(str)
    table = pd.DataFrame({"path": names, "subject": names, "digest": np.arange(len(people))})
    return Verification(table, "subject", options={"scores": False})


def splits_of(objective, k):
    if k >= 0:
        return objective.splits(FoldSpec(Place("bench"), k=k or None), "subject")
    # As in LFW: in each fold, as many impostors as matching pairs.
    rng, rows = np.random.default_rng(0), []
    for fold, images in enumerate(np.split(np.arange(len(objective.people)), -k)):
        a, b = images[np.array(np.triu_indices(len(images), 1))]
        for same in (True, False):
            kind = np.flatnonzero((objective.people[a] == objective.people[b]) == same)
            rows += [(fold, a[i], b[i], same) for i in rng.choice(kind, 60, replace=False)]
    pairs, test = np.array(rows), np.zeros((-k, len(objective.people)), bool)
    test[pairs[:, :1], pairs[:, 1:3]] = True
    train = np.arange(len(objective.people)) // len(images) != np.arange(-k)[:, None]
    return Splits("listed", "pairs", train, test, pairs=pairs)


def totals_of(objective, splits, X, learns=False, distance="euclidean"):
    """Each measure's sums (1, people), by the code that a run uses."""
    found = []
    for split, (train, test) in enumerate(zip(splits.train, splits.test, strict=True)):
        Z = X @ within_whitening(X[train], objective.people[train]) if learns else X
        fitted = Distance(distance, learns).fit(Z[train], None)
        found.append(objective.readout(splits, split).answers(fitted, Z[test], None, True)[0])
    predicted = np.concatenate(found)[None]
    series = Series(splits, "", "", (), Condition(), (Variant(),), predicted, predicted[0], 0)
    trials = objective.trials(splits)
    return {
        measure: trials.totals(objective.values(measure, series, [0], trials))
        for measure in objective.measures
        if measure.variants_of(series)
    }


def within_whitening(X, people):
    spread = X - pd.DataFrame(X).groupby(people).transform("mean").to_numpy()
    return np.linalg.cholesky(np.linalg.inv(spread.T @ spread / len(X)))


def features(rng, people, noise):
    """Two equally good methods. Some people vary more than others, and some look more usual."""
    count = people.max() + 1
    faces = rng.normal(size=(count, WIDTH)) * rng.lognormal(0, 0.2, (count, 1))
    spreads = noise * rng.lognormal(0, 0.25, (2, count, 1)) * np.linspace(0.5, 1.5, WIDTH)
    return faces[people] + spreads[:, people] * rng.normal(size=(2, len(people), WIDTH))


def coverage(studies=300):
    """The truth is the mean over studies: what folds of this size give with other people."""
    for name, (count, shots, k, noise, learns) in DESIGNS.items():
        rng = np.random.default_rng(0)
        people = np.repeat(np.arange(count), shots or rng.zipf(2, count).clip(1, 25))
        objective = objective_of(people)
        trials = objective.trials(splits := splits_of(objective, k))
        runs = [
            [totals_of(objective, splits, X, learns) for X in features(rng, people, noise)]
            for _ in range(studies)
        ]
        print(name)
        for measure in runs[0][0]:
            totals = np.array([[each[measure][0] for each in run] for run in runs])
            values = totals.sum(axis=-1) / len(trials.index)
            low, high = objective.interval(measure, trials, totals)
            covered = np.mean((low <= values.mean()) & (values.mean() <= high))
            p = contrast(trials, totals[:, 0] - totals[:, 1])[3]
            print(
                f"  {measure.name:14} {values.mean():6.1%}  covered {covered:6.1%}  false "
                f"differences {np.mean(p < 0.05):5.1%}  width "
                f"{np.mean(high - low) / 3.92 / values.std():.2f} of the ideal",
                flush=True,
            )


def by_facebench(X, people):
    objective = objective_of(people)
    totals = totals_of(objective, splits_of(objective, 0), X, distance="cosine")
    return [sums.sum() / len(X) for sums in totals.values()]


def by_scikit_learn(X, people):
    from sklearn.metrics import auc, roc_curve

    unit = X / np.linalg.norm(X, axis=1, keepdims=True)
    upper = np.triu(np.ones((len(X), len(X)), bool), 1)
    far, tar, _ = roc_curve((people[:, None] == people)[upper], (unit @ unit.T)[upper])
    eer = np.interp(0, far + tar - 1, far)
    return [eer, auc(far, tar), *(tar[far <= rate].max() for rate in (0.01, 0.001))]


def timed(measure, images, width):
    rng = np.random.default_rng(0)
    people = rng.integers(images // 5, size=images)
    X = rng.normal(size=(images, width))[people] + 2 * rng.normal(size=(images, width))
    started = time.process_time()
    values = measure(X.astype(np.float32), people)
    seconds = time.process_time() - started
    return seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20, values


def speed(images=13_000, width=128):
    for measure in (by_facebench, by_scikit_learn):
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:  # for a peak of its own
            seconds, peak, values = pool.submit(timed, measure, images, width).result()
        print(f"{measure.__name__}: {seconds:.1f} s of processor, {peak:.2f} GiB;", *values)


if __name__ == "__main__":
    {"speed": speed, "coverage": coverage}[sys.argv[1]](*map(int, sys.argv[2:]))
