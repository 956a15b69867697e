"""Few images a person must not ruin the methods that estimate a covariance within classes."""

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter
from sklearn.covariance import oas
from sklearn.datasets import load_iris, make_blobs
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.pipeline import make_pipeline
from synthetic import make_faces

from facebench import PCA, Fisherfaces, Holistic, LinearBayesClassifier, Nearest
from facebench.classifiers.covariance import Scatter

IMAGES = make_faces(people=30, shots=6, noise=25)[0].reshape(30, 6, 24, 20) / 255
TESTED = IMAGES[:, 3:].reshape(90, -1), np.arange(30).repeat(3)
MODELS = {
    "fisherfaces": lambda: make_pipeline(Fisherfaces(), Nearest()),
    "holistic": lambda: make_pipeline(Holistic(image_shape=(24, 20)), LinearBayesClassifier()),
    "pca": lambda: make_pipeline(PCA(variance=0.9), LinearBayesClassifier()),
    "pixels": LinearBayesClassifier,
}


def gallery(further):
    """Everyone's first image, and further (person, image) pairs."""
    people, images = zip(*enumerate(IMAGES[:, 0]), *further, strict=True)
    return np.reshape(images, (len(people), -1)), np.array(people)


GALLERIES = {f"{n} second": [(p, IMAGES[p, 1]) for p in range(n)] for n in (0, 1, 2, 5, 10, 30)}
GALLERIES["3 each"] = [(p, IMAGES[p, shot]) for p in range(30) for shot in (1, 2)]
GALLERIES["relit"] = [(p, IMAGES[p, 0] * g) for p in range(30) for g in np.linspace(0.95, 1.05, 6)]
GALLERIES["blurred"] = [
    (p, gaussian_filter(IMAGES[p, 0], s)) for p in range(30) for s in np.linspace(0.3, 0.4, 6)
]


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("further", GALLERIES)
def test_few_images_cost_little_against_plain_pixels(model, further):
    X, y = gallery(GALLERIES[further])
    plain = Nearest().fit(X, y).score(*TESTED)
    assert MODELS[model]().fit(X, y).score(*TESTED) > plain - 0.08 > 0.5


def test_mirrored_copies_do_not_blind_lbnc_to_what_is_symmetric():
    X, y = gallery([(p, IMAGES[p, 0, :, ::-1]) for p in range(30)])
    papers, ours = (
        make_pipeline(PCA(12), LinearBayesClassifier(shrink)).fit(X, y).score(*TESTED)
        for shrink in (False, True)
    )
    # A face and its mirror have a symmetric mean, and these faces are far from symmetric.
    assert papers < 0.1 < 0.5 < ours


@pytest.mark.parametrize("y", [np.arange(30).repeat(6), np.arange(180) % 2])
def test_with_enough_images_fisherfaces_has_fixed_settings(y):
    X, fixed = IMAGES.reshape(180, -1), Fisherfaces(None, 180 - len(set(y)), 0.03)
    ours = Fisherfaces().fit(X, y)
    np.testing.assert_allclose(ours.components_, fixed.fit(X, y).components_, atol=1e-8)


def test_fisherfaces_do_not_pick_out_noise_among_many_people_with_two_images():
    rng = np.random.default_rng(0)
    looks = rng.normal(size=(20, 200))
    people = rng.normal(size=(400, 20))
    X = (people + 0.5 * rng.normal(size=(3, 400, 20))) @ looks + 0.1 * rng.normal(
        size=(3, 400, 200)
    )
    known, y = X[:2].reshape(800, 200), np.tile(np.arange(400), 2)
    papers, ours, pixels = (
        make_pipeline(method, Nearest()).fit(known, y).score(X[2], y[:400])
        for method in (Fisherfaces(shrinkage=0), Fisherfaces(), "passthrough")
    )
    assert papers + 0.1 < pixels - 0.02 < ours


def test_the_papers_lbnc_stays_on_offer():
    X, y = gallery(GALLERIES["2 second"])
    assert LinearBayesClassifier(shrink=False).fit(X, y).score(*TESTED) < 0.3


@pytest.mark.parametrize(
    "data", [load_iris(return_X_y=True), make_blobs(900, 30, cluster_std=0.5, random_state=0)]
)
def test_with_enough_samples_nothing_is_shrunk_however_tight_the_classes(data):
    X, y = data
    ours, peer = LinearBayesClassifier().fit(X, y), LinearDiscriminantAnalysis(solver="lsqr")
    assert ours.shrinkage_ == 0
    np.testing.assert_allclose(ours.predict_proba(X), peer.fit(X, y).predict_proba(X), atol=1e-8)


@pytest.mark.parametrize("n", [20, 100, 300])
def test_the_shrinkage_is_the_oracle_approximation_times_what_is_missing(n):
    X = np.random.default_rng(0).normal(size=(n, 200)) * 0.9 ** np.arange(200)
    ours = Scatter(X - X.mean(axis=0), np.arange(n) % 2).shrinkage
    assert ours == pytest.approx(oas(X)[1] * (1 - (n - 2) / 400), rel=0.15)
