import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from sklearn import decomposition
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

from facebench import PCA, InputError, Nearest, WeightedPCA
from facebench.eigen import leading_eigenpairs
from facebench.methods import pca, priors
from facebench.rows import Rows

SHAPES = [(12, 40), (40, 7), (9, 9)]


def sample(n, d, classes=2, seed=0):
    rng = np.random.default_rng(seed)
    y = np.arange(n) % classes
    return rng.normal(size=(n, d)) * rng.uniform(0.5, 3, d) + rng.normal(size=(classes, d))[y], y


def assert_same_up_to_sign(a, b):
    np.testing.assert_allclose(a * np.sign((a * b).sum(axis=0)), b, atol=1e-7)


def assert_parallel(a, b):
    assert abs(a @ b) / np.linalg.norm(a) / np.linalg.norm(b) == pytest.approx(1, abs=1e-5)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("probes", [2, 50])
def test_pca_agrees_with_scikit_learn(shape, probes):
    X, new = sample(*shape)[0], sample(probes, shape[1], seed=1)[0]
    ours = PCA().fit(X)
    theirs = decomposition.PCA(ours.n_components_, svd_solver="full").fit(X)
    assert_same_up_to_sign(ours.transform(new), theirs.transform(new))
    assert_same_up_to_sign(ours.components_.T, theirs.components_.T)
    np.testing.assert_allclose(ours.explained_variance_, theirs.explained_variance_)
    np.testing.assert_allclose(ours.explained_variance_ratio_, theirs.explained_variance_ratio_)


@given(st.floats(0.05, 0.999))
def test_variance_keeps_as_many_components_as_scikit_learn(share):
    X, _ = sample(30, 50)
    expected = decomposition.PCA(share, svd_solver="full").fit(X).n_components_
    assert PCA(variance=share).fit(X).n_components_ == expected


@pytest.mark.parametrize("rank", [400, 60, 3])
def test_the_iterative_solver_for_large_matrices_is_exact(rank, monkeypatch):
    left = np.linalg.qr(np.random.default_rng(0).normal(size=(1000, rank)))[0]
    variances = 1 / np.arange(1, rank + 1)
    decompose, sizes = np.linalg.eigh, []
    monkeypatch.setattr(np.linalg, "eigh", lambda a: sizes.append(len(a)) or decompose(a))
    values, vectors = leading_eigenpairs(left * variances @ left.T, 10)
    np.testing.assert_allclose(values, np.r_[variances, np.zeros(10)][:10], atol=1e-12)
    assert_same_up_to_sign(vectors[:, :rank], left[:, :10])
    np.testing.assert_allclose(vectors.T @ vectors, np.eye(10), atol=1e-12)
    assert max(sizes) < 600


def test_a_spectrum_too_flat_to_iterate_on_is_decomposed_whole():
    variances = np.linspace(2, 1, 700)
    values, vectors = leading_eigenpairs(np.diag(variances), 5)
    np.testing.assert_allclose(values, variances[:5], rtol=1e-12)
    assert_same_up_to_sign(vectors, np.eye(700, 5))


@pytest.mark.parametrize("shape", [(90, 700), (2100, 600)])
@pytest.mark.parametrize("faintest", [1e-1, 1e-2, 1e-3, 1e-5])
def test_single_precision_images_give_the_components_of_double(shape, faintest):
    """Also where the faint ones are past what products in single precision can resolve."""
    rng = np.random.default_rng(0)
    axes = np.linalg.qr(rng.normal(size=(shape[1], 30)))[0].T
    X = (0.5 + rng.normal(size=(shape[0], 30)) * np.geomspace(1, faintest, 30) @ axes).astype("f")
    ours = PCA(30).fit(X[9:])
    theirs = decomposition.PCA(30, svd_solver="full").fit(X[9:].astype(float))
    np.testing.assert_allclose(ours.explained_variance_, theirs.explained_variance_, rtol=1e-4)
    found, expected = ours.transform(X[:9]), theirs.transform(X[:9].astype(float))
    np.testing.assert_allclose((abs(found) - abs(expected)) / expected.std(0), 0, atol=1e-2)
    np.testing.assert_allclose(abs(found), abs(expected), atol=1e-4)


@pytest.mark.parametrize("shape", SHAPES)
def test_uniform_weights_give_pca(shape):
    X, y = sample(*shape)
    weighted, plain = WeightedPCA(prior="uniform").fit(X, y), PCA().fit(X)
    np.testing.assert_allclose(weighted.components_, plain.components_, atol=1e-8)
    np.testing.assert_allclose(
        weighted.transform(X) * np.sqrt(shape[1]), plain.transform(X), atol=1e-8
    )


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("classes", [2, 3])
def test_the_basis_is_the_eigendecomposition_of_equation_6(shape, classes):
    X, y = sample(*shape, classes)
    mean = X.mean(axis=0)
    offsets = [X[y == c].mean(axis=0) - mean for c in range(classes)]
    between = sum((y == c).sum() * np.outer(v, v) for c, v in enumerate(offsets))
    w = np.abs(np.linalg.eigh(between)[1][:, -1])
    w /= w.sum()
    pixels = range(shape[1])
    Z = X - mean
    scatter = [[np.sqrt(w[j] * w[k]) * Z[:, j] @ Z[:, k] for k in pixels] for j in pixels]
    values, vectors = np.linalg.eigh(scatter)
    basis = vectors[:, ::-1][:, :5]

    model = WeightedPCA(5).fit(X, y)
    np.testing.assert_allclose(model.weights_, w)
    assert_same_up_to_sign(model.components_.T, basis)
    np.testing.assert_allclose(model.explained_variance_ratio_, values[::-1][:5] / values.sum())
    for count in (2, 20):
        new = sample(count, shape[1], seed=1)[0]
        assert_same_up_to_sign(model.transform(new), (new - mean) * np.sqrt(w) @ basis)


def test_a_prior_from_m_images_reads_only_their_labels():
    X, y = np.eye(20), np.arange(20) % 2
    model = WeightedPCA(prior_images=6).fit(X, y)
    used = model.weights_ > 1e-9  # each image lights a pixel of its own
    assert np.bincount(y[used]).tolist() == [3, 3]
    np.testing.assert_allclose(model.mean_, X.mean(axis=0))


def test_equal_class_means_are_refused():
    X = np.array([[1.0, 2], [3, 0], [3, 0], [1, 2]])
    with pytest.raises(InputError, match="equal mean"):
        WeightedPCA().fit(X, [0, 0, 1, 1])


@pytest.mark.parametrize("X", [np.ones((6, 10)), np.tile(np.eye(3, 10), (2, 1))])
def test_components_past_the_rank_are_zero(X):
    scores = PCA().fit(X).transform(np.random.default_rng(0).normal(size=(3, 10)))
    assert scores.shape == (3, 5)
    assert not scores[:, 2:].any()
    assert np.isfinite(scores).all()


def test_background_images_shape_the_basis_but_get_no_scores():
    X, background = sample(8, 30)[0], sample(6, 30, seed=1)[0]
    expected = PCA().fit(np.vstack([X, background])).transform(X)
    np.testing.assert_allclose(PCA().fit_transform(X, background=background), expected, atol=1e-9)


def test_a_shared_gram_matrix_lets_no_test_image_into_the_fit():
    X, _ = sample(30, 200)
    changed = X.copy()
    changed[20:] *= -7
    fits = [pca.PCA.plain().fit(Rows(each, np.arange(20), each @ each.T)) for each in (X, changed)]
    np.testing.assert_array_equal(fits[0].components_, fits[1].components_)
    np.testing.assert_allclose(fits[0].components_, PCA().fit(X[:20]).components_, atol=1e-9)

    rows = Rows(X, np.arange(30), X @ X.T)
    expected = PCA().fit(X[:20]).transform(X[20:])
    np.testing.assert_allclose(
        pca.PCA.plain().fit(rows[:20]).transform(rows[20:]), expected, atol=1e-9
    )


def test_the_fisher_prior_is_the_ratio_of_variances():
    X, y = sample(200, 6)
    within = (X[y == 0].var(axis=0) + X[y == 1].var(axis=0)) / 2
    expected = (X.var(axis=0) - within) / (within + 0.01 * within.mean())
    np.testing.assert_allclose(priors.fisher_ratio(X, y), expected)


@pytest.mark.parametrize("shape", [(20, 50), (60, 8)])
def test_the_lda_and_svm_priors_agree_with_scikit_learn(shape):
    X, y = sample(*shape)
    lda = LinearDiscriminantAnalysis(solver="lsqr", shrinkage=0.5).fit(X, y)
    assert_parallel(priors.shrunk_lda(X, y), lda.coef_[0])
    scaled = X / np.sqrt(X.var(axis=0, ddof=1).sum())
    assert_parallel(priors.linear_svm(X, y), SVC(kernel="linear").fit(scaled, y).coef_[0])


def test_a_mask_as_the_prior_gives_pca_of_its_pixels(tmp_path):
    X, _ = sample(10, 24)
    mask = np.zeros((4, 6), np.uint8)
    mask[:2] = 255
    Image.fromarray(mask).save(tmp_path / "mask.png")
    model = WeightedPCA(4, picture=tmp_path / "mask.png", image_shape=(4, 6))
    expected = PCA(4).fit_transform(X[:, :12])
    np.testing.assert_allclose(model.fit_transform(X) * np.sqrt(12), expected, atol=1e-9)


def test_the_estimators_work_in_a_grid_search():
    X, y = sample(60, 30)
    grid = {"weightedpca__components": [1, 5], "nearest__k": [1, 3]}
    search = GridSearchCV(make_pipeline(WeightedPCA(), Nearest()), grid, cv=3).fit(X, y)
    assert search.best_score_ > 0.8
