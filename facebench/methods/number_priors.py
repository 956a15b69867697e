"""The priors of `priors`, for a label of numbers. Each maps X (n, d) and y (n,) to (d,)."""

import numpy as np

from facebench.methods.pca import PCA
from facebench.rows import Rows
from facebench.types import Array, Floats


def covariance(X: Array | Rows, y: Floats) -> Floats:
    """Each pixel's covariance with the label. For two values, it is the paper's prior."""
    rows = Rows.of(X)
    return np.asarray(rows.combine(rows.mean(), (y - y.mean())[None] / len(y))[0])


def explained_ratio(X: Array | Rows, y: Floats) -> Floats:
    """Each pixel's variance that a line in the label explains, over the variance that is left."""
    explained = covariance(X, y) ** 2 / y.var()
    left = np.maximum(np.asarray(X).var(axis=0, dtype=np.float64) - explained, 0)
    return np.asarray(explained / (left + 0.01 * left.mean() + np.finfo(float).eps))


def shrunk_regression(X: Array | Rows, y: Floats) -> Floats:
    """The weights of a ridge regression, shrunk as the discriminant of two classes is."""
    pca = PCA.plain()
    scores = pca.fit_transform(X)
    products, squares = (y - y.mean()) @ scores, np.square(scores).sum(axis=0)
    left = max(squares.sum() - products @ products / (len(y) * y.var()), 0)
    ridge = left / X.shape[1] + np.finfo(float).eps * squares.sum()
    return pca.mix_components((products / (squares + ridge))[None]).ravel()


def linear_svr(X: Array | Rows, y: Floats) -> Floats:
    """The weights of a linear support vector regression."""
    from facebench.classifiers.svr import SVMRegressor

    pca = PCA.plain()
    machine = SVMRegressor.plain().fit(pca.fit_transform(X), y)
    return pca.mix_components(machine.weights_.T).ravel()


NUMBER_PRIORS = {
    "between": covariance,
    "fisher": explained_ratio,
    "lda": shrunk_regression,
    "svm": linear_svr,
}
