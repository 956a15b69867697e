"""Priors: how much each pixel says about a label. Each maps X (n, d) and y (n,) to (d,)."""

import numpy as np

from facebench.eigen import leading_eigenpairs
from facebench.errors import InputError
from facebench.rows import Rows
from facebench.types import Array, Floats

MANY_CLASSES = 1000


def between_class(X: Array | Rows, y: Array) -> Floats:
    """The paper's prior: the leading eigenvector of S_b = sum_i N_i (m_i - m)(m_i - m)'."""
    spread, counts = _class_means(Rows.of(X), y)
    level = max(spread.max(), -spread.min())
    spread -= counts @ spread / counts.sum()
    spread *= np.sqrt(counts)[:, None]
    if max(spread.max(), -spread.min()) <= 1e-12 * level:
        raise InputError("The classes have equal mean images, so the prior is undefined.")
    return _leading_direction(spread)


def fisher_ratio(X: Array | Rows, y: Array) -> Floats:
    """Each pixel's variance between classes over its variance within them."""
    means, counts = _class_means(Rows.of(X), y)
    between = counts @ (means - counts @ means / counts.sum()) ** 2 / counts.sum()
    within = np.maximum(np.asarray(X).var(axis=0, dtype=np.float64) - between, 0)
    # The floor keeps a pixel that happens to be constant within classes from taking all the weight.
    return np.asarray(between / (within + 0.01 * within.mean() + np.finfo(float).eps))


def shrunk_lda(X: Array | Rows, y: Array) -> Floats:
    """The leading discriminant, with the within-class scatter shrunk halfway to a sphere."""
    from facebench.methods.pca import PCA

    pca = PCA.plain()
    scores = pca.fit_transform(X)
    means, counts = _class_means(Rows.of(scores), y)
    spread = np.sqrt(counts)[:, None] * means
    within = scores.T @ scores - spread.T @ spread
    ridge = np.trace(within) / X.shape[1] + np.finfo(float).eps * np.square(scores).sum()
    solved = np.linalg.solve(within + ridge * np.eye(len(within)), spread.T)
    leading = solved @ np.linalg.eigh(spread @ solved)[1][:, -1]
    return pca.mix_components(leading[None]).ravel()


def linear_svm(X: Array | Rows, y: Array) -> Floats:
    """The normal of a linear SVM; with more classes, the leading direction of all normals."""
    from sklearn.svm import SVC

    from facebench.methods.pca import PCA

    pca = PCA.plain()
    scores = pca.fit_transform(X)
    machine = SVC(kernel="linear").fit(scores / np.sqrt(pca.explained_variance_.sum()), y)
    return pca.mix_components(_leading_direction(machine.coef_)[None]).ravel()


PRIORS = {"between": between_class, "fisher": fisher_ratio, "lda": shrunk_lda, "svm": linear_svm}


def _class_means(rows: Rows, y: Array) -> tuple[Floats, Floats]:
    _, codes, counts = np.unique(y, return_inverse=True, return_counts=True)
    return rows.class_means(codes), counts.astype(float)


def _leading_direction(rows: Floats) -> Floats:
    if len(rows) > rows.shape[1]:
        # One leading direction needs no more than single precision.
        single = Rows.of(rows.astype(np.float32) if len(rows) > MANY_CLASSES else rows).quickly()
        return leading_eigenpairs(single.scatter(np.zeros(rows.shape[1])), 1)[1][:, 0]
    return np.asarray(leading_eigenpairs(rows @ rows.T, 1)[1][:, 0] @ rows)
