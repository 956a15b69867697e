"""facebench's counterparts of OpenCV's recognisers, through the Python API.

    python bench/recognisers.py FACES.csv [eigen] [fisher] [lbph]

The input and output are those of opencv_peer.py. The seconds include turning bytes into floats.
"""

import csv
import sys
import time
from pathlib import Path

import numpy as np
from PIL import Image
from sklearn.pipeline import Pipeline, make_pipeline

from facebench import PCA, Nearest
from facebench.methods.fisherfaces import Fisherfaces
from facebench.methods.lbp import LBP


def recognisers(shape: tuple[int, int]) -> dict[str, Pipeline]:
    return {
        "eigen": make_pipeline(PCA(), Nearest()),
        "fisher": make_pipeline(Fisherfaces(), Nearest(distance="cosine")),
        "lbph": make_pipeline(LBP(image_shape=shape), Nearest(distance="chi_square")),
    }


def main(table: Path, methods: list[str]) -> None:
    with table.open(newline="") as file:
        rows = list(csv.DictReader(file))
    images = np.array([Image.open(table.parent / row["path"]).convert("L") for row in rows])
    labels = np.unique([row["label"] for row in rows], return_inverse=True)[1]
    conditions = np.array([row["condition"] for row in rows])
    train = conditions == "train"
    gallery, probes = (images[side].reshape(side.sum(), -1) for side in (train, ~train))
    models = recognisers(images.shape[1:])

    print("method,seconds,condition,n,correct")
    for method in methods or models:
        start = time.perf_counter()
        model = models[method].fit(gallery / np.float32(255), labels[train])
        predicted = model.predict(probes / np.float32(255))
        seconds = time.perf_counter() - start
        for condition in np.unique(conditions[~train]):
            right = (predicted == labels[~train])[conditions[~train] == condition]
            print(f"{method},{seconds:.4f},{condition},{len(right)},{right.sum()}")


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
