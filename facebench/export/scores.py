"""Each image's component scores, beside its path and labels."""

from pathlib import Path

import pandas as pd

from facebench.export.refit import Refit
from facebench.files import names_to_keep, write_whole
from facebench.results.csv_files import write_csv
from facebench.results.model import Run


def score_table(run: Run, fit: Refit) -> pd.DataFrame:
    """A row for each image: the run's columns, then component_1, component_2 and so on."""
    names = [f"component_{number + 1}" for number in range(fit.scores.shape[1])]
    scores = pd.DataFrame(fit.scores, fit.faces.table["path"], names)
    labels = run.images.drop(columns="digest")
    return labels.merge(scores.reset_index(), on="path", suffixes=("_label", ""))


def write_scores(run: Run, fit: Refit, path: Path) -> str:
    """Returns what to say of the file."""
    content, said = write_csv(score_table(run, fit), None).encode(), ""
    if path.exists() and path.read_bytes() != content:
        kept = path.rename(next(name for name in names_to_keep(path) if not name.exists()))
        said = f" The file that was there is kept as {kept}."
    write_whole(path, content)
    if fit.used_labels:
        said += " The fit saw every label, so these scores cannot test how well it is predicted."
    return (
        f"Scores of {len(fit.scores):,} images on {fit.scores.shape[1]:,} components of "
        f"{fit.name}, fitted to them all: {path}. Faces can be rebuilt from them, so mind the "
        f"data's terms.{said}"
    )
