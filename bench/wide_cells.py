"""One cell of the wide table: facebench and the script, in turns, as whole processes."""

import io
import os
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from plain_commands import STORED
from plain_features import Study
from timing import FACEBENCH, Failed, once
from wide_rows import FEATURE_FILE, ROWS

HERE = Path(__file__).resolve().parent
PATIENCE = 5  # facebench fails at so many times the script's limit
RUN = "import sys, facebench; facebench.run(sys.argv[1]).metrics.to_csv(sys.stdout)"
READ = """
import os, sys
from facebench.datasets.loading import load
from facebench.datasets.spec import DatasetSpec
load(DatasetSpec(table=sys.argv[1]), sys.argv[2], jobs=os.cpu_count())
"""

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # for the script; facebench sets it itself


@dataclass
class Figures:
    """One process, which is a line of the CSV file."""

    row: str
    size: int
    side: str  # an interface, or "script"
    label: str
    measure: str
    seconds: float = np.nan
    processor_seconds: float = np.nan
    mib: float = np.nan
    score: float = np.nan
    stopped: bool = False
    failure: str = ""


def write_features(table, path):
    """A stand-in for a network's output: 512 fixed random projections of the centred pixels."""
    study = Study(table, "subject", "part")
    pixels = study.images().reshape(len(study.labels), -1).astype("f4")
    projection = np.random.default_rng(0).normal(size=(pixels.shape[1], 512)).astype("f4")
    np.savez(path, paths=study.columns["path"], features=(pixels - pixels.mean(0)) @ projection)


class Cell:
    """The cells of one size share a folder, so `report` and `compare` share their stored run."""

    def __init__(self, name, size, table, folder, limit):
        self.name, self.size, self.table, self.folder, self.limit = name, size, table, folder, limit
        self.row = ROWS[name]
        self.question = self.row.question(size)
        self.config, self.out = self.row.write_config(table, size, folder), folder / "out"
        if name == "embedding":
            write_features(table, folder / FEATURE_FILE)

    def script(self, function):
        file = HERE / ("plain_runs.py" if self.row.is_run else "plain_commands.py")
        question = self.question
        return [sys.executable, file, self.table, question.label, question.split, *function.split()]

    def commands(self):
        """What each side runs, for the sides that this row has."""
        photos, label, out = self.table.parent, self.question.label, self.out
        arguments = {
            "init": ["init", photos, "--label", label, "--out", out / "init.yaml"],
            "check": ["check", self.config, "--out", out / "check"],
            "align": ["align", photos, "--detector", "cascade", "--out", out / "eyes.csv"],
            "report": ["report", "results/cell"],
            "compare": ["compare", "results/cell", "--no-report", "--out", out / "comparison"],
        }
        if self.row.is_run:
            ours = {
                "command": [FACEBENCH, "run", self.config, "--no-report", "--out", out],
                "python": [sys.executable, "-c", RUN, self.config],
            }
        elif self.name == "reading":
            ours = {"python": [sys.executable, "-c", READ, self.table, label]}
        else:
            ours = {"command": [FACEBENCH, *arguments[self.name]]}
        return ours | {"script": self.script(self.row.script)}

    def store_results(self, side):
        if side == "script" and not (self.folder / STORED).exists():
            once(self.script("store"), self.folder)
        if side != "script" and not (self.folder / "results" / "cell").exists():
            run = [FACEBENCH, "run", self.config, "--no-report"]
            once(run, self.folder, limit=PATIENCE * self.limit)

    def score(self, side, output):
        if side == "script":
            return float(output or "nan")
        if self.name == "align":
            return pd.read_csv(self.out / "eyes.csv")["left_x"].notna().mean()
        if not self.row.is_run:
            return np.nan
        file = io.StringIO(output) if side == "python" else self.out / "cell" / "metrics.csv"
        metrics = pd.read_csv(file)
        return metrics["value"][metrics["measure"] == self.question.measure].mean()  # of a curve

    def time(self, side):
        measure = "found" if self.name == "align" else self.question.measure * self.row.is_run
        figures = Figures(self.name, self.size, side, self.question.label, measure)
        limit = self.limit * (1 if side == "script" else PATIENCE)
        shutil.rmtree(self.out, ignore_errors=True)
        self.out.mkdir()
        try:
            if self.name in ("report", "compare"):
                self.store_results(side)
            timing = once(self.commands()[side], self.folder, limit=limit)
        except Failed as error:
            figures.failure = str(error).splitlines()[-1]
            return figures
        figures.seconds, figures.processor_seconds = timing.seconds, timing.processor
        figures.mib, figures.stopped = timing.mib, timing.stopped
        if timing.stopped and side != "script":
            figures.failure = f"unfinished at {limit:g} s"
        else:
            figures.score = self.score(side, timing.outputs[0])
        return figures
