"""What a plain script would do in place of each command that fits nothing.

    python plain_commands.py LABELS.csv LABEL SPLIT_COLUMN FUNCTION

`store` is not timed: it leaves the results that `report` and `compare` read.
"""

import sys
from pathlib import Path

import numpy as np
from plain_features import SIDE, Study, eigenfaces

COUNTS = [5, 10, 20, 50, 100]
STORED = "stored.npz"


def reading(study):
    print(study.images().shape, file=sys.stderr)


def thumbnails(images):
    """Their Euclidean distances follow the images' correlations."""
    import cv2

    small = [cv2.resize(each, (16, 16), interpolation=cv2.INTER_AREA).ravel() for each in images]
    small = np.array(small, "f4")
    small -= small.mean(1, keepdims=True)
    return small / np.linalg.norm(small, axis=1, keepdims=True)


def init(study):
    """Describe the columns, find the files and their size, and write the settings."""
    import yaml
    from PIL import Image

    for name, values in study.columns.items():
        print(name, len(np.unique(values)), file=sys.stderr)
    files = [study.folder / path for path in study.columns["path"]]
    print("missing:", [file for file in files if not file.exists()], file=sys.stderr)
    sizes = sorted(Image.open(file).size for file in files[:: len(files) // 100])
    settings = {"path": str(study.folder), "size": list(sizes[len(sizes) // 2])}
    Path("plain.yaml").write_text(yaml.safe_dump(settings))


def sheet(file, images, across=20):
    import cv2

    images = np.concatenate([images, np.zeros((-len(images) % across, *images[0].shape), "u1")])
    cv2.imwrite(file, np.vstack([np.hstack(row) for row in np.split(images, len(images) / across)]))


def check(study):
    """Count the classes, shared people and near copies; draw some faces and the classes' means."""
    from sklearn.neighbors import NearestNeighbors

    images, (known, tested) = study.images(), study.parts(study.columns["subject"])
    distance, _ = NearestNeighbors(n_neighbors=1).fit(thumbnails(images)).kneighbors()
    counts = np.bincount(study.labels)
    print(counts, np.isin(tested, known).mean(), np.flatnonzero(distance < 0.05), file=sys.stderr)
    sheet("faces.png", images[:400])
    sheet("means.png", [images[study.labels == c].mean(0) for c in range(min(len(counts), 40))])


def align(study):
    """OpenCV's cascades, on faces enlarged until the eyes fill their 20-pixel window."""
    import cv2

    faces, eyes = (
        cv2.CascadeClassifier(f"{cv2.data.haarcascades}haarcascade_{name}.xml")
        for name in ("frontalface_alt2", "eye")
    )
    rows, crops, zoom, border = ["path,left_x,left_y,right_x,right_y"], [], 2, SIDE // 4
    for path, image in zip(study.columns["path"], study.images(), strict=True):
        large = cv2.resize(np.pad(image, border, "edge"), None, fx=zoom, fy=zoom)
        for x, y, width, height in faces.detectMultiScale(large, minSize=(SIDE, SIDE))[:1]:
            boxes = eyes.detectMultiScale(large[y : y + height * 3 // 5, x : x + width])
            if len(boxes) >= 2:
                centres = (boxes[:2, :2] + boxes[:2, 2:] / 2 + (x, y)) / zoom - border
                pair = centres[centres[:, 0].argsort()]
                rows.append(",".join([path, *map(str, pair.ravel())]))
                places = SIDE * np.array([[0.3, 0.35], [0.7, 0.35]])
                warp = cv2.estimateAffinePartial2D(pair, places)[0]
                crops.append(cv2.warpAffine(image, warp, (SIDE, SIDE)))
    Path("plain_eyes.csv").write_text("\n".join(rows))
    sheet("plain_eyes.png", crops)
    print(len(crops) / len(study.labels))


def store(study):
    from plain_runs import weighted
    from sklearn.metrics import euclidean_distances, pairwise_distances_argmin

    pixels, answers = study.pixels(), []
    for parts in (weighted(*pixels, study.y), pixels):
        X, probes = eigenfaces(*parts)
        answers += [study.y[pairwise_distances_argmin(probes[:, :k], X[:, :k])] for k in COUNTS]
    distances, variance = euclidean_distances(X, probes), X.var(0)
    scores = np.transpose([-distances[study.y == c].min(0) for c in np.unique(study.y)])
    basis = (X - X.mean(0)).T @ pixels[0] / (len(X) * np.sqrt(variance)[:, None])
    pictures = {"mean": pixels[0].mean(0), "basis": basis, "variance": variance}
    np.savez(STORED, answers=answers, scores=scores, **pictures)


def report(study):
    """The figures of facebench's report, as PNG and PDF, and a page with the accuracies."""
    import matplotlib.pyplot as plt
    from scipy.stats import norm
    from sklearn.metrics import classification_report, confusion_matrix, roc_curve

    stored, truth = dict(np.load(STORED)), study.truth
    answers, scores, basis = stored["answers"], stored["scores"], stored["basis"]
    accuracy = (answers == truth).mean(1).reshape(-1, len(COUNTS))
    is_true = truth[:, None] == np.arange(scores.shape[1])
    accepted, found, _ = roc_curve(is_true.ravel(), scores.ravel())
    ranks = (scores > scores[is_true][:, None]).sum(1)
    lines = {
        "accuracy": (COUNTS, accuracy.T),
        "variance": (np.arange(len(basis)) + 1, stored["variance"].cumsum()),
        "cmc": (np.arange(ranks.max() + 1) + 1, np.bincount(ranks).cumsum() / len(ranks)),
        "roc": (accepted, found),
        "det": (norm.ppf(accepted), norm.ppf(1 - found)),
    }
    walks = stored["mean"] + np.linspace(-3, 3, 7)[:, None, None] * basis[:4]
    pictures = {
        "confusion": confusion_matrix(truth, answers[-1], labels=np.unique(truth)[:40]),
        "components": np.hstack(basis[:10].reshape(-1, SIDE, SIDE)),
        "walk": np.hstack(walks.reshape(7, -1, SIDE)),
    }
    for name in lines | pictures:
        figure, axes = plt.subplots()
        axes.plot(*lines[name]) if name in lines else axes.imshow(pictures[name], cmap="gray")
        axes.set_title(name)
        figure.savefig(f"{name}.png", dpi=200)
        figure.savefig(f"{name}.pdf")
    tables = f"<pre>{accuracy}\n{classification_report(truth, answers[-1], zero_division=0)}</pre>"
    figures = "".join(f'<img src="{name}.png">' for name in lines | pictures)
    Path("plain.html").write_text(tables + figures)


def compare(study):
    """McNemar's test of every result against the best, corrected for their number."""
    from scipy.stats import binomtest, false_discovery_control

    hits = np.load(STORED)["answers"] == study.truth
    best, *others = hits[np.argsort(-hits.mean(1))]
    tests = [binomtest((best & ~each).sum(), max((best ^ each).sum(), 1)) for each in others]
    print(hits.mean(1), false_discovery_control([test.pvalue for test in tests]), file=sys.stderr)


if __name__ == "__main__":
    globals()[sys.argv[4]](Study(*sys.argv[1:4]))
