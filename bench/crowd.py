"""Any number of made-up people, drawn from FEI's variation, so that no image is another's copy.

python bench/crowd.py FOLDER IMAGES PEOPLE [SIDE]
"""

import sys
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
from inputs import write_set

from facebench.datasets.copies.finder import NO_CACHE
from facebench.datasets.landmarks import with_landmarks
from facebench.datasets.loading import load
from facebench.datasets.spec import DatasetSpec
from facebench.types import quiet

EXPRESSIONS = ["neutral", "happy", "sad", "angry", "afraid", "surprised", "disgusted"]
PEOPLE = {400: 100, 4000: 1000, 30_000: 7500, 13_000: 5700}  # by images; the last is LFW's shape


def models(side):
    """FEI's neutral and smiling faces, each as a row of pixels and then its landmarks."""
    spec = DatasetSpec(name="fei", variant="uncropped", size=side)
    faces = with_landmarks(load(spec, "gender"), spec, 1, NO_CACHE, quiet)
    points = faces.landmarks.points
    rows = np.hstack([faces.images.reshape(len(points), -1), points.reshape(len(points), -1)])
    order = faces.table.sort_values("subject").index
    smiling = faces.table["expression"][order].ne("neutral").to_numpy()
    male = faces.table["gender"][order].eq("male").to_numpy()
    return rows[order][~smiling], rows[order][smiling], male[~smiling]


def bends(rng, count, side):
    """Smooth fields of displacement, of about one unit."""
    knots = rng.normal(size=(count, 6, 6, 2)).astype(np.float32)
    return (cv2.resize(each, (side, side), interpolation=cv2.INTER_CUBIC) for each in knots)


def crowd(folder, count, people, side=48, seed=0):
    """Write PNG files, labels.csv and landmarks.csv; returns the path of labels.csv.

    A fifth of the people have `part: test`. `gallery` puts each person's first image and most
    of the rest in `train`, for recognising them. `fold` has five folds of whole people.
    """
    rng = np.random.default_rng(seed)
    neutral, smiling, male = models(side)
    mean, smile = neutral.mean(0), (smiling - neutral).mean(0)
    looks, changes = neutral - mean, smiling - neutral - smile
    # Everyone has an image. As in collections from the web, some have many.
    extra = rng.choice(people, count - people, p=rng.dirichlet(np.full(people, 2.0)))
    person = np.sort(np.r_[np.arange(people), extra])
    blend = rng.normal(size=(people, len(looks))) / np.sqrt(len(looks))
    builds, grimaces = list(bends(rng, people, side)), list(bends(rng, len(EXPRESSIONS), side))
    expression = rng.integers(len(EXPRESSIONS), size=count)
    grid = np.dstack(np.meshgrid(np.arange(side), np.arange(side))).astype(np.float32)
    images, points = [], []
    for who, shown, pose in zip(person, expression, bends(rng, count, side), strict=True):
        passing = rng.normal(size=(2, len(looks))) / np.sqrt(len(looks))
        row = mean + (0.8 * blend[who] + 0.45 * passing[0]) @ looks + 0.7 * passing[1] @ changes
        row += smile * (rng.normal(0, 0.2) + (shown == 1))
        moved = (0.6 * builds[who] + 0.25 * grimaces[shown] + 0.5 * pose) * side / 48
        face = row[: side**2].reshape(side, side).astype(np.float32)
        face = cv2.remap(face, grid + moved, None, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)
        light = rng.uniform(0.85, 1.15) + (grid / side - 0.5) @ rng.normal(0, 0.25, 2)
        images.append((face * light + rng.normal(0, 3, face.shape)).clip(0, 255).astype(np.uint8))
        marks = row[side**2 :].reshape(-1, 2)
        x, y = marks.round().clip(0, side - 1).astype(int).T
        points.append((marks - moved[y, x]).clip(0, side - 1).ravel())
    maleness, liking = blend @ (male - male.mean()), blend @ rng.normal(size=len(looks))
    first = np.r_[True, np.diff(person) > 0]
    table = pd.DataFrame(
        {
            "subject": [f"p{who:05}" for who in person],
            "expression": np.take(EXPRESSIONS, expression),
            "gender": np.where(maleness[person] > 0, "male", "female"),
            "rating": (4 + liking[person] + rng.normal(0, 0.5, count)).round(2),
            "part": np.where(person % 5 == 0, "test", "train"),
            "gallery": np.where(first | (rng.random(count) < 0.75), "train", "test"),
            "fold": person % 5,
        }
    )
    path = write_set(folder, images, table)
    axes = [f"{axis}{number + 1}" for number in range(len(points[0]) // 2) for axis in "xy"]
    marked = pd.DataFrame(points, pd.read_csv(path)["path"], axes)
    marked.round(2).to_csv(folder / "landmarks.csv")
    return path


def kept_crowd(sets, count):
    """The table of one of the benchmark's sets, which is drawn unless `sets` has it already."""
    folder = sets.absolute() / str(count)
    if not (folder / "landmarks.csv").exists():  # the last file to be written
        sets.mkdir(parents=True, exist_ok=True)
        crowd(folder, count, PEOPLE[count])
    return folder / "labels.csv"


def gender_in_ten_folds(folder, count, side):
    """A crowd with the columns that the curve script reads."""
    path = crowd(folder, count, count // 4, side)
    table = pd.read_csv(path)
    table = table.assign(label=table["gender"], fold=pd.factorize(table["subject"])[0] % 10)
    table[["label", "subject", "fold", "path"]].to_csv(path, index=False)
    return path


if __name__ == "__main__":
    crowd(Path(sys.argv[1]), *map(int, sys.argv[2:]))
