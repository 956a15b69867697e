"""answers.csv: what each method answered for each test image."""

from pathlib import Path

import numpy as np
import pandas as pd

from facebench.objectives.class_measures import confidence
from facebench.objectives.classification import Classification
from facebench.report.results import leading_designs
from facebench.results.csv_files import write_csv
from facebench.results.model import Run
from facebench.series import Series

MOST_ROWS = 100_000


def write_answers(run: Run, folder: Path) -> str:
    """Write whole results while there is room, the leading ones first. Says what the file holds."""
    order = leading_designs(run)
    every = sorted(run.series, key=lambda s: (s.condition.is_simulated, order.index(s.folds)))
    rows = np.cumsum([series.predicted.shape[1] for series in every])
    kept = every[: max(int(np.sum(rows <= MOST_ROWS)), 1)]
    write_csv(pd.concat([_answers(run, series) for series in kept]), folder / "answers.csv")
    said = "answers.csv has the answer for each test image"
    if len(kept) == len(every):
        return f"{said}."
    return (
        f"{said}, in the first {len(kept):,} of the {len(every):,} results. "
        "In Python, Result.predictions gives any other."
    )


def _answers(run: Run, series: Series) -> pd.DataFrame:
    """Of the variant that has scores."""
    kind, value = series.variants[series.scored]
    images = run.images.iloc[series.splits.trial_image]
    columns = {
        "folds": series.folds,
        "method": series.method,
        "title": series.title,
        "classifier": series.classifier,
        "fusion": str(value) if kind == "fusion" else "",
        "components": str(value) if kind == "components" else "",
        "settings": series.settings,
        "condition": str(series.condition),
        "split": series.splits.trial_split + 1,
        "path": images["path"].to_numpy(),
        "truth": images[run.label].to_numpy(),
        **run.objective.answers(series, series.scored),
    }
    if isinstance(run.objective, Classification):
        columns["confidence"] = confidence(series.scores, series.predicted[series.scored])
    table = pd.DataFrame(columns)
    return table.astype(dict.fromkeys(table.select_dtypes(bool), int))
