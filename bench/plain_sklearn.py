"""Both papers' experiments as a competent scikit-learn user would write them.

This is the speed baseline, and an independent check of the accuracy curves.

    python plain_sklearn.py curve LABELS.csv   # columns: path, label, fold
    python plain_sklearn.py curve LABELS.csv 200 randomized   # fewer components, another solver
    python plain_sklearn.py table LABELS.csv   # columns: path, label, condition ("train" trains)

Images must be grey and of one size; paths are relative to the CSV. Prints CSV.
`table` uses scikit-learn's nearest classifiers, which are not those of the second paper:
compare its time exactly, its accuracy only roughly. Each function imports what it needs, so that
the scripts which borrow from this one pay for nothing else.
"""

import csv
import sys
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

CLASSIFIERS = ("loglc", "lbnc", "perc", "mlp", "fisher")


def classifier(name):
    if name == "lbnc":
        from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

        return LinearDiscriminantAnalysis(solver="lsqr")
    if name == "mlp":
        from sklearn.neural_network import MLPClassifier

        return MLPClassifier((64,), max_iter=200, random_state=0)
    from sklearn.linear_model import LogisticRegression, Perceptron, RidgeClassifier
    from sklearn.multiclass import OneVsRestClassifier

    return {
        "loglc": OneVsRestClassifier(LogisticRegression(C=1e4, solver="newton-cholesky")),
        "perc": Perceptron(random_state=0),
        "fisher": RidgeClassifier(alpha=1e-6),
    }[name]


def read_columns(table):
    with Path(table).open(newline="") as file:
        rows = list(csv.DictReader(file))
    return {name: np.array([row[name] for row in rows]) for name in rows[0]}


def load(table):
    import imageio.v3 as iio

    columns = read_columns(table)
    images = np.array([iio.imread(Path(table).parent / path) for path in columns["path"]]) / 255
    return images, np.unique(columns["label"], return_inverse=True)[1], columns


def class_spread(X, y):
    mean = X.mean(0)
    spread = [np.sqrt((y == c).sum()) * (X[y == c].mean(0) - mean) for c in np.unique(y)]
    return np.array(spread, X.dtype)


def prior_weights(X, y):
    weights = np.abs(np.linalg.svd(class_spread(X, y), full_matrices=False)[2][0])
    return weights / weights.sum()


def curve(images, y, columns, components=None, solver="full"):
    from sklearn.decomposition import PCA
    from sklearn.neighbors import KNeighborsClassifier

    X = images.reshape(len(images), -1)
    tests = [columns["fold"] == fold for fold in np.unique(columns["fold"])]
    rank = int(components or min(X.shape[1], *((~test).sum() - 1 for test in tests)))
    print("method,components,n,correct")
    for method in ("pca", "wpca"):
        correct = np.zeros(rank, int)
        for test in tests:
            Z = X * np.sqrt(prior_weights(X[~test], y[~test])) if method == "wpca" else X
            pca = PCA(rank, svd_solver=solver, random_state=0)
            gallery, probes = pca.fit_transform(Z[~test]), pca.transform(Z[test])
            for k in range(1, rank + 1):
                nearest = KNeighborsClassifier(1).fit(gallery[:, :k], y[~test])
                correct[k - 1] += (nearest.predict(probes[:, :k]) == y[test]).sum()
        for k, count in enumerate(correct, 1):
            print(f"{method},{k},{len(y)},{count}")


def low_dct(images):
    from scipy.fft import dctn

    rows, cols = np.nonzero(np.add.outer(range(4), range(4)) <= 3)
    return dctn(images, axes=(-2, -1), norm="ortho")[..., rows, cols]


def patches_and_experts(images, size=11, stride=5):
    windows = sliding_window_view(images, (size, size), axis=(1, 2))[:, ::stride, ::stride]
    zones = []
    for count, extent in zip(windows.shape[1:3], images.shape[1:], strict=True):
        centres, experts = np.arange(count) * stride + size / 2, (np.arange(4) + 0.5) * extent / 4
        zones.append(np.abs(centres[:, None] - experts).argmin(1))
    windows = windows.reshape(len(images), -1, size, size)
    features = np.concatenate([windows.reshape(*windows.shape[:2], -1), low_dct(windows)], -1)
    return features, np.add.outer(4 * zones[0], zones[1]).ravel()


def posteriors(name, X, y, probes):
    from scipy.special import softmax
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    model = make_pipeline(StandardScaler(), classifier(name)).fit(X, y)
    if hasattr(model, "predict_proba"):
        return model.predict_proba(probes)
    margins = model.decision_function(probes)
    return softmax(2 * margins / margins.std(), axis=1)


def fuse(P):
    from scipy.stats import rankdata

    classes = P.shape[2]
    votes = np.array([np.bincount(firsts, minlength=classes) for firsts in P.argmax(2)])
    points = rankdata(P, axis=2)
    survivors = rankdata(np.where(votes[:, None] > 0, P, -1), axis=2).sum(1)
    return {
        "sum": P.sum(1),
        "max": P.max(1),
        "product": np.log(P + 1e-300).sum(1),
        "vote": votes,
        "borda": points.sum(1),
        "reciprocal_borda": (1 / (classes + 1 - points)).sum(1),
        "trimmed_borda": np.where(votes > 0, survivors, -1),
    }


def table(images, y, columns):
    from sklearn.decomposition import PCA
    from sklearn.neighbors import KNeighborsClassifier

    train = columns["condition"] == "train"
    truth, conditions = y[~train], columns["condition"][~train]

    def show(method, classifier, fusion, scores):
        for condition in np.unique(conditions):
            hits = (scores.argmax(1) == truth)[conditions == condition]
            print(f"{method},{classifier},{fusion},{condition},{hits.size},{hits.sum()}")

    X = images.reshape(len(images), -1)
    projected = PCA(0.99, svd_solver="full").fit(X[train]).transform(X)
    whole = np.hstack([projected, low_dct(images)])
    patches, experts = patches_and_experts(images)
    print("method,classifier,fusion,condition,n,correct")
    nearest = KNeighborsClassifier(1).fit(projected[train], y[train])
    show("pca", "nearest", "", nearest.predict_proba(projected[~train]))
    for name in CLASSIFIERS:
        show("holistic", name, "", posteriors(name, whole[train], y[train], whole[~train]))
        P = np.empty((len(truth), len(experts), y.max() + 1))
        for expert in np.unique(experts):
            zone = patches[:, experts == expert]
            count, width = zone.shape[1:]
            samples, probes = zone[train].reshape(-1, width), zone[~train].reshape(-1, width)
            scores = posteriors(name, samples, np.repeat(y[train], count), probes)
            P[:, experts == expert] = scores.reshape(len(truth), count, -1)
        for fusion, scores in fuse(P).items():
            show("local", name, fusion, scores)


if __name__ == "__main__":
    {"curve": curve, "table": table}[sys.argv[1]](*load(sys.argv[2]), *sys.argv[3:])
