"""The wide table's rows: what facebench is asked, and which plain script does the same."""

from dataclasses import dataclass, field
from pathlib import Path

import yaml
from crowd import PEOPLE
from plain_commands import COUNTS

SIZES, MANY_PEOPLE = tuple(PEOPLE), 13_000
FEATURE_FILE = "features.npz"


@dataclass(frozen=True)
class Question:
    label: str
    split: str  # the column whose value "train" trains
    measure: str = "accuracy"
    keys: dict = field(default_factory=dict)


EXPRESSION, IDENTITY = Question("expression", "part"), Question("subject", "gallery")
RATING = Question("rating", "part", "r", {"task": "regression"})
VERIFICATION = Question("subject", "part", "eer", {"task": "verification"})
OPEN_SET = Question(
    "subject", "gallery", "dir@0.1", {"task": "open_set", "strangers": {"part": "test"}}
)


@dataclass(frozen=True)
class Row:
    title: str
    script: str  # a function of plain_runs.py, with any argument, or of plain_commands.py
    keys: dict = field(default_factory=dict)
    only: Question | None = None  # or else identity among the many people, and expression elsewhere
    sizes: tuple[int, ...] = SIZES
    is_run: bool = True

    def question(self, size):
        return self.only or (IDENTITY if size == MANY_PEOPLE else EXPRESSION)

    def write_config(self, table, size, folder):
        question, path = self.question(size), Path(folder) / "cell.yaml"
        config = {
            "dataset": {"table": str(table)},
            "label": question.label,
            "folds": {"train": {question.split: "train"}},
        }
        path.write_text(yaml.safe_dump(config | question.keys | self.keys))
        return path


def method(name, only=None):
    return {name: Row(f"`{name}`", name, {"method": name}, only)}


def after_pca(name, script, only=None):
    title = f"`pca` + `{name}`" + ", a rating" * (only is RATING)
    return Row(title, script, PCA | {"classifier": name}, only)


def command(name, **more):
    return {name: Row(f"`{name}`", name, is_run=False, **more)}


PCA = {"method": "pca", "components": 100}
HOG_8 = {"name": "hog", "cells": 8, "orientations": 9}
SKIMAGE_HOG = HOG_8 | {"signed": False, "interpolate": False, "power": 1}
CURVES = {"method": ["pca", "wpca"], "components": COUNTS}

# Rows that train a machine for each class ask about expression at every size.
ROWS = {
    "reading": Row("Loading PNGs, with the search for copies", "reading", is_run=False),
    **method("pixels"),
    "curve": Row("`pca`, a curve to 100", "curve", PCA | {"components": "1:100"}),
    "pca": Row("`pca` + `nearest`", "pca", PCA),
    "wpca": Row("`wpca`", "wpca", PCA | {"method": "wpca"}),
    **method("fisherfaces"),
    **method("holistic"),
    **method("local", EXPRESSION),
    **method("joint", EXPRESSION),
    **method("lbp"),
    **method("hog", EXPRESSION),
    "hog_8": Row("`hog`, 8 cells, 9 bins", "hog_8", {"method": HOG_8}, EXPRESSION),
    "hog_skimage": Row(
        "`hog` as scikit-image's, beside `LinearSVC`",
        "hog_skimage",
        {"method": SKIMAGE_HOG},
        EXPRESSION,
    ),
    **method("gabor"),
    **method("combined", EXPRESSION),
    **method("shape", EXPRESSION),
    **method("texture", EXPRESSION),
    **method("appearance", EXPRESSION),
    "embedding": Row(
        "`embedding`, from a file",
        f"embedding {FEATURE_FILE}",
        {"method": {"name": "embedding", "file": FEATURE_FILE}},
    ),
    "network": Row(
        "`embedding`, by a network",
        "network network.onnx",
        {"method": {"name": "embedding", "model": "network.onnx", "crop": "none"}},
        sizes=SIZES[:2],
    ),
    "loglc": after_pca("loglc", "after_pca loglc", EXPRESSION),
    "lbnc": after_pca("lbnc", "after_pca lbnc"),
    "perc": after_pca("perc", "after_pca perc", EXPRESSION),
    "mlp": after_pca("mlp", "after_pca mlp"),
    "fisher": after_pca("fisher", "after_pca fisher"),
    "svm": after_pca("svm", "svm", EXPRESSION),
    "ridge": after_pca("ridge", "pca_ridge", RATING),
    "nearest_value": after_pca("nearest", "pca", RATING),
    "svr": after_pca("svm", "svr", RATING),
    "regression": Row("`regression`, by `pixels`", "regression", {"method": "pixels"}, RATING),
    "verification": Row("`verification`, by `pca`", "verification", PCA, VERIFICATION),
    "open_set": Row("`open_set`, by `pca`", "open_set", PCA, OPEN_SET),
    **command("init"),
    **command("check"),
    **command("align", sizes=SIZES[:1]),
    **command("report", keys=CURVES),
    **command("compare", keys=CURVES),
}
