"""The wide table's runs, each as the fastest plain script for it. Prints the row's score.

    python plain_runs.py LABELS.csv LABEL SPLIT_COLUMN FUNCTION [ARGUMENT]

Nothing is tuned, and there are no intervals. Each function imports only what it needs.
"""

import sys

import numpy as np
import plain_features as features
from plain_features import SIDE, Study, eigenfaces
from plain_sklearn import class_spread, classifier, low_dct, patches_and_experts

CURVE = range(1, 101)


def score(study, answers):
    """Pearson's r for ratings, and otherwise the accuracy."""
    if study.y.dtype.kind == "f":
        return np.corrcoef(answers, study.truth)[0, 1]
    return np.mean(answers == study.truth)


def nearest(study, X, probes, metric="euclidean"):
    from sklearn.metrics import pairwise_distances_argmin

    return score(study, study.y[pairwise_distances_argmin(probes, X, metric=metric)])


def scaled(X, probes):
    """In place: centred, with a mean squared length of 1, as facebench's SVM takes them."""
    mean = X.mean(0)
    X -= mean
    probes -= mean
    length = np.sqrt(np.einsum("ij,ij->i", X, X).mean())
    X /= length
    probes /= length
    return X, probes


def linear_svm(study, X, probes):
    from sklearn.svm import LinearSVC

    X, probes = scaled(X, probes)
    model = LinearSVC(dual=True, tol=0.1, random_state=0)  # LIBLINEAR's own tolerance
    return score(study, model.fit(X, study.y).predict(probes))


def quick_svm(study, X, probes):
    """On HOG, within a point of `linear_svm` in a third of the time; on pixels it falls short."""
    from sklearn.linear_model import SGDClassifier

    X, probes = scaled(X, probes)
    model = SGDClassifier(alpha=1 / len(X), max_iter=10, tol=None, random_state=0)
    return score(study, model.fit(X, study.y).predict(probes))


def pixels(study):
    return nearest(study, *study.pixels())


def pca(study):
    return nearest(study, *eigenfaces(*study.pixels()))


def curve(study):
    X, probes = eigenfaces(*study.pixels())
    return np.mean([nearest(study, X[:, :k], probes[:, :k]) for k in CURVE])


def weighted(X, probes, y):
    from sklearn.utils.extmath import randomized_svd

    weights = np.sqrt(np.abs(randomized_svd(class_spread(X, y), 1, random_state=0)[2][0]))
    return X * weights, probes * weights


def wpca(study):
    return nearest(study, *eigenfaces(*weighted(*study.pixels(), study.y)))


def fisherfaces(study):
    from sklearn.discriminant_analysis import LinearDiscriminantAnalysis as LDA

    X, probes = study.pixels()
    classes = len(np.unique(study.y))
    if len(X) - classes < X.shape[1]:
        X, probes = eigenfaces(X, probes, len(X) - classes)
    # Only "eigen" can shrink, but it makes a covariance for every class.
    lda = LDA("eigen", shrinkage=0.03) if classes < 100 else LDA("svd")
    return nearest(study, lda.fit_transform(X, study.y), lda.transform(probes))


def whole_faces(parts):
    scores = eigenfaces(*(part.reshape(len(part), -1) for part in parts), 0.99)
    return [np.hstack([own, low_dct(part)]) for own, part in zip(scores, parts, strict=True)]


def holistic(study):
    return nearest(study, *whole_faces(study.parts(study.images() / np.float32(255))))


def margins(X, y, probes):
    from sklearn.linear_model import RidgeClassifier

    # The least penalty that lets single precision factor these singular features.
    return RidgeClassifier(alpha=1e-5 * len(X)).fit(X, y).decision_function(probes)


def patch_margins(study, parts):
    (patches, experts), (probes, _) = (patches_and_experts(part, size=10) for part in parts)
    voters = []
    for expert in np.unique(experts):
        own = experts == expert
        X, tested = (each[:, own].reshape(-1, patches.shape[2]) for each in (patches, probes))
        found = margins(X, np.repeat(study.y, own.sum()), tested)
        voters.append(found.reshape(len(probes), own.sum(), -1))
    return np.hstack(voters)


def trimmed_borda(voters, weights=None):
    ever_first = (voters == voters.max(2, keepdims=True)).any(1, keepdims=True)
    points = np.where(ever_first, voters, -np.inf).argsort(2).argsort(2)
    return np.average(points, 1, weights).argmax(1)


def local(study):
    parts = study.parts(study.images() / np.float32(255))
    return score(study, trimmed_borda(patch_margins(study, parts)))


def joint(study):
    parts = study.parts(study.images() / np.float32(255))
    patches, (X, probes) = patch_margins(study, parts), whole_faces(parts)
    voters, count = np.hstack([patches, margins(X, study.y, probes)[:, None]]), patches.shape[1]
    return score(study, trimmed_borda(voters, [1] * count + [count]))


def lbp(study):
    import cv2

    X, probes = map(list, study.described(features.lbp))
    closest = [
        np.argmin([cv2.compareHist(probe, each, cv2.HISTCMP_CHISQR_ALT) for each in X])
        for probe in probes
    ]
    return score(study, study.y[closest])


def hog(study):
    return quick_svm(study, *study.described(features.hog))


def hog_8(study):
    return quick_svm(study, *study.described(lambda image: features.hog(image, SIDE // 8, 9)))


def hog_skimage(study):
    """The usual recipe, where `hog_8` is the quickest."""
    from skimage.feature import hog

    cell = (SIDE // 8, SIDE // 8)
    return linear_svm(study, *study.described(lambda image: hog(image, 9, cell, (2, 2))))


def gabor(study):
    return nearest(study, *study.described(features.gabor), "cosine")


def combined(study):
    return quick_svm(study, *study.described(features.combined))


# Keeping every principal component only rotates the features, so these three skip the PCA.
def shape(study):
    return linear_svm(study, *study.parts(features.shapes(study.landmarks(), study.train)))


def texture(study):
    warped = features.textures(study.images(), study.landmarks(), study.train)
    return linear_svm(study, *study.parts(warped))


def appearance(study):
    points = study.landmarks()
    shapes = scaled(*study.parts(features.shapes(points, study.train)))
    textures = scaled(*study.parts(features.textures(study.images(), points, study.train)))
    return linear_svm(study, *map(np.hstack, zip(shapes, textures, strict=True)))


def embedding(study, file):
    return nearest(study, *study.parts(np.load(file)["features"]), "cosine")


def network(study, model):
    import cv2
    import onnxruntime

    session = onnxruntime.InferenceSession(model)
    name = session.get_inputs()[0].name

    def embed(image):
        colour = cv2.cvtColor(image, cv2.COLOR_GRAY2RGB)
        blob = cv2.dnn.blobFromImage(colour, 1 / 127.5, (112, 112), (127.5,) * 3)
        return session.run(None, {name: blob})[0].ravel()

    return nearest(study, *study.described(embed), "cosine")


def after_pca(study, name):
    X, probes = eigenfaces(*study.pixels())
    model, deviation = classifier(name), X.std(0)
    if name == "mlp":  # facebench's first candidate
        model.set_params(learning_rate_init=0.01, max_iter=40)
    return score(study, model.fit(X / deviation, study.y).predict(probes / deviation))


def svm(study):
    return linear_svm(study, *eigenfaces(*study.pixels()))


def ridge(study, X, probes):
    from sklearn.linear_model import Ridge

    X, probes = scaled(X, probes)
    return score(study, Ridge().fit(X, study.y).predict(probes))


def pca_ridge(study):
    return ridge(study, *eigenfaces(*study.pixels()))


def svr(study):
    from sklearn.svm import LinearSVR

    X, probes = scaled(*eigenfaces(*study.pixels()))
    model = LinearSVR(epsilon=0.1, tol=0.1, random_state=0)
    return score(study, model.fit(X, study.y).predict(probes))


def regression(study):
    return ridge(study, *study.pixels())


def verification(study):
    from sklearn.metrics import euclidean_distances, roc_curve

    _, probes = eigenfaces(*study.pixels())
    pairs = np.tri(len(probes), k=-1, dtype=bool)
    same, distances = study.truth[:, None] == study.truth, euclidean_distances(probes)
    accepted, found, _ = roc_curve(same[pairs], -distances[pairs])
    return np.interp(1, accepted + found, accepted)


def open_set(study):
    from sklearn.metrics import pairwise_distances_argmin_min

    is_stranger = study.columns["part"] == "test"
    study.train &= ~is_stranger
    (y, truth), (_, stranger) = study.parts(study.labels), study.parts(is_stranger)
    X, probes = eigenfaces(*study.pixels())
    closest, distance = pairwise_distances_argmin_min(probes, X)
    hits = (y[closest] == truth) & (distance < np.quantile(distance[stranger], 0.1, method="lower"))
    return hits[~stranger].mean()


if __name__ == "__main__":
    print(globals()[sys.argv[4]](Study(*sys.argv[1:4]), *sys.argv[5:]))
