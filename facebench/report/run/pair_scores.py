"""scores/: each pair's score, in the forms that Bob and pyeer read."""

import re
from pathlib import Path

import numpy as np
import pandas as pd

from facebench.errors import InputError
from facebench.objectives.verification import FEW_PAIRS, Verification
from facebench.results.csv_files import write_csv
from facebench.results.model import Run
from facebench.series import Series
from facebench.types import Floats

MOST_PAIRS, MOST_FOLDS = 4 * FEW_PAIRS, 100  # written unasked
LINES_AT_ONCE = 2**16


def write_scores(run: Run, folder: Path) -> None:
    """A folder for each result, with files for each fold, since each has a scale of its own."""
    kept = [series for series in run.series if "genuine" in series.summaries[0]]
    kept.sort(key=lambda series: series.condition.is_simulated)
    if "scores" not in run.objective.options:
        pairs = [sum(len(s["genuine"]) + len(s["impostors"]) for s in e.summaries) for e in kept]
        folds = [len(series.summaries) for series in kept]
        fits = (np.cumsum(pairs) <= MOST_PAIRS) & (np.cumsum(folds) <= MOST_FOLDS)
        kept = kept[: int(fits.sum())]
    rows = []
    for number, series in enumerate(kept, 1):
        name = "-".join([str(number), *re.findall(r"[a-z0-9]+", series.method.lower())])[:40]
        (place := folder / "scores" / name).mkdir(parents=True)
        for fold, summary in enumerate(series.summaries, 1):
            kinds = ("genuine", 1, summary["genuine"]), ("impostor", -1, summary["impostors"])
            _write(place / f"fold{fold}", kinds)
        kind, value = series.variants[series.scored]
        row = {key: getattr(series, key) for key in ("folds", "method", "title", "settings")}
        row |= {"components": str(value) * (kind == "components")}
        rows.append({"folder": name, **row, "condition": str(series.condition)})
    if rows:
        write_csv(pd.DataFrame(rows), folder / "scores" / "index.csv")


def score_table(run: Run, series: Series) -> pd.DataFrame:
    """A row for each pair: split, path_a, path_b, same and score."""
    if not isinstance(run.objective, Verification):
        raise InputError("Only task: verification scores pairs.")
    if "genuine" not in series.summaries[0]:
        raise InputError("This run kept no pair's score. Add scores: true, and run it again.")
    parts = []
    for split, pairs in enumerate(run.objective.pairs(series.splits)):
        paths = run.images["path"].to_numpy()[series.splits.test[split]]
        first, second = pairs.spelt_out(series.condition.is_simulated).T
        score = 0 - np.r_[series.summaries[split]["genuine"], series.summaries[split]["impostors"]]
        columns = {"split": split + 1, "path_a": paths[first], "path_b": paths[second]}
        parts.append(pd.DataFrame(columns | {"same": pairs.match(first, second), "score": score}))
    return pd.concat(parts, ignore_index=True)


def _write(stem: Path, kinds: tuple[tuple[str, int, Floats], ...]) -> None:
    """Bob reads one file of 1 or -1 and a score; pyeer a file of each kind, by its last column."""
    with stem.with_suffix(".txt").open("w") as both:
        for name, mark, distances in kinds:
            with stem.with_name(f"{stem.name}_{name}.txt").open("w") as own:
                for start in range(0, len(distances), LINES_AT_ONCE):
                    scores = (0 - distances[start : start + LINES_AT_ONCE]).tolist()
                    lines = "".join([f"{mark} {score:.9g}\n" for score in scores])
                    both.write(lines)
                    own.write(lines)
