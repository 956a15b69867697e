"""A Run as files: JSON for its description and .npz for its arrays. Nothing is pickled."""

import json
import zipfile
import zlib
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import yaml
from numpy.lib.format import read_array

from facebench.errors import InputError
from facebench.results.csv_files import fold_table, write_csv
from facebench.results.format_1 import upgraded
from facebench.results.model import Run
from facebench.results.record import assembled, describe, learnt_arrays, trial_arrays
from facebench.types import Array

FORMAT_NAME = "facebench run"
FORMAT_VERSION = 2
# What `write_run` writes. The rest of a run's folder is made from these.
STORED = ("run.json", "images.json", "config.yaml", "predictions.npz", "bases.npz", "folds.csv")


def write_run(run: Run, folder: Path) -> None:
    """Write the files that `read_run` needs, and folds.csv for people."""
    np.savez(folder / "predictions.npz", **trial_arrays(run))
    np.savez(folder / "bases.npz", **learnt_arrays(run))
    config = yaml.safe_dump(run.config, sort_keys=False, allow_unicode=True)
    (folder / "config.yaml").write_text(config, "utf-8")
    columns = {name: np.asarray(cells).tolist() for name, cells in run.images.items()}
    (folder / "images.json").write_text(json.dumps(columns))
    record = {"format": FORMAT_NAME, "format_version": FORMAT_VERSION, **describe(run)}
    (folder / "run.json").write_text(json.dumps(record, indent=1))
    write_csv(fold_table(run), folder / "folds.csv")


def read_run(folder: Path) -> Run:
    """Read a run's folder. This runs no code from it, whatever its config names."""
    if not is_run(folder):
        if (folder / "predictions.npz").exists():
            raise _damaged(folder, "run.json is missing or unreadable")
        problem = "has no run.json of facebench's" if folder.is_dir() else "is not a folder"
        raise InputError(f"{folder} {problem}. Name a folder that `facebench run` wrote.")
    try:
        record = json.loads((folder / "run.json").read_bytes())
        if record["format_version"] > FORMAT_VERSION:
            raise InputError(
                f"{folder} is in format {record['format_version']}, and this facebench reads up "
                f"to {FORMAT_VERSION}. Upgrade facebench to open it."
            )
        run = _read(record, folder)
        _check_consistent(run)
    except InputError:
        raise
    except (OSError, ValueError, LookupError, TypeError, yaml.YAMLError) as error:
        raise _damaged(folder, f"{type(error).__name__}: {error}") from error
    return run


def is_run(folder: Path) -> bool:
    """Whether facebench wrote this folder as a run."""
    try:
        return bool(json.loads((folder / "run.json").read_bytes())["format"] == FORMAT_NAME)
    except (OSError, ValueError, LookupError, TypeError):
        return False


def _damaged(folder: Path, cause: str) -> InputError:
    return InputError(
        f"{folder} is damaged or incomplete ({cause}). Copy it again, or repeat the run."
    )


def _read(record: dict[str, Any], folder: Path) -> Run:
    trials, learnt = _read_arrays(folder / "predictions.npz"), _read_arrays(folder / "bases.npz")
    images = pd.DataFrame(json.loads((folder / "images.json").read_bytes()))
    config = yaml.safe_load((folder / "config.yaml").read_bytes())
    if not isinstance(config, dict):
        raise ValueError("config.yaml is not a config")
    if record["format_version"] == 1:
        record = upgraded(record, config)

    return assembled(record, config, images, trials, learnt)


def _read_arrays(path: Path) -> dict[str, Array]:
    try:
        with zipfile.ZipFile(path) as archive:
            if any(member.comment for member in archive.infolist()):
                raise zipfile.BadZipFile("a damaged length hides the next members in a comment")
            # NumPy trusts each header, and stops where it says, short of the checksum.
            if archive.testzip():
                raise zipfile.BadZipFile("a checksum differs")
            return {
                name.removesuffix(".npy"): read_array(archive.open(name))
                for name in archive.namelist()
            }
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise ValueError(f"{path.name} cannot be read") from error


def _check_consistent(run: Run) -> None:
    if run.classes and not run.images[run.label].isin(run.classes).all():
        raise ValueError("images.json and run.json name different classes")
    for series in run.series:
        trials = series.splits.test.sum()
        if (*series.predicted.shape[:2], len(series.scores)) != (
            len(series.variants),
            trials,
            trials,
        ):
            raise ValueError("predictions.npz does not match run.json")
