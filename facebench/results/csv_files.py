"""The tables that a folder holds for people."""

from pathlib import Path

import numpy as np
import pandas as pd

from facebench.results.model import Run
from facebench.text import spreadsheet_text


def write_csv(table: pd.DataFrame, path: Path | None) -> str:
    """Write a table whose text stays text in a spreadsheet; with no path, return it."""
    table = table.rename(columns=spreadsheet_text)
    for name in table.select_dtypes(exclude="number"):
        distinct = set(table[name].tolist())
        if guarded := {cell: safe for cell in distinct if (safe := spreadsheet_text(cell)) != cell}:
            table[name] = [guarded.get(cell, cell) for cell in table[name].tolist()]
    return table.to_csv(path, index=False, lineterminator="\n") or ""


def fold_table(run: Run) -> pd.DataFrame:
    """A row for each trial. Except under per_class, an image trains wherever it is not tested."""
    parts = []
    for splits in run.splits.values():
        repeat, fold = np.divmod(splits.trial_split, len(splits.test) // splits.repeats)
        paths = run.images["path"].to_numpy()[splits.trial_image]
        columns = {"folds": splits.name, "repeat": repeat + 1, "fold": fold + 1, "path": paths}
        parts.append(pd.DataFrame(columns))
    return pd.concat(parts, ignore_index=True)
