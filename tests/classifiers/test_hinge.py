"""Every route to the machines ends at the optimum that a general solver finds."""

import numpy as np
import pytest
from scipy.optimize import minimize

from facebench.classifiers import products, rare, spaces
from facebench.classifiers.hinge import ROUNDING, fit_machines
from facebench.classifiers.svm import REACH, _margins


def objective(plane, samples, low, high, C):
    outputs = samples @ plane[:-1] + plane[-1]
    misses = outputs - outputs.clip(low, high)
    pulls = misses.clip(-REACH, REACH)
    value = plane[:-1] @ plane[:-1] / 2 + C / ROUNDING * pulls @ (misses - pulls / 2)
    return value, np.append(plane[:-1], 0) + C / ROUNDING * np.append(pulls @ samples, pulls.sum())


def assert_optimal(X, space, planes, low, high, C):
    samples = (X - X.mean(axis=0)) / np.sqrt(X.var(axis=0).sum())
    found = np.column_stack([space.by_feature(planes[..., :-1]), planes[:, 0, -1]]).astype(float)
    for plane, *ends in zip(found, low, high, strict=True):
        best = minimize(objective, 0 * plane, (samples, *ends, C), "L-BFGS-B", True, tol=1e-10).fun
        assert objective(plane, samples, *ends, C)[0] == pytest.approx(best, rel=5e-3)


def faces(n, classes, d, rank):
    rng, y = np.random.default_rng(0), np.arange(n) % classes
    hidden = rng.normal(size=(n, rank)) + 0.7 * rng.normal(size=(classes, rank))[y]
    return np.float32(3 + hidden * np.geomspace(1, 0.1, rank) @ rng.normal(size=(rank, d))), y


@pytest.mark.parametrize("kind", [spaces.Features, spaces.Mixtures])
@pytest.mark.parametrize("rank", [3, 150])
@pytest.mark.parametrize("C", [0.1, 100])
def test_margins_and_intervals(kind, rank, C):
    X, y = faces(110, 3, 140, rank)
    low, high = _margins(y, np.arange(3))
    low[1], high[1] = y - 0.1, y + 0.1  # a regression
    low[2, ::4], high[2, ::4] = -np.inf, np.inf  # a held-out fold
    space = kind(X, *spaces.mean_and_scale(X))
    assert_optimal(X, space, fit_machines(space, low, high, C, REACH).planes, low, high, C)


@pytest.mark.parametrize("seed", range(3))
def test_a_feature_that_dwarfs_the_rest_does_not_end_the_search_early(seed):
    rng, y = np.random.default_rng(seed), np.arange(400) % 2
    X = np.float32(rng.normal(size=(400, 200)) + 0.2 * y[:, None])
    X[:, 0] = 1000 * rng.normal(size=400)
    space, margins = spaces.Features(X, *spaces.mean_and_scale(X)), _margins(y, np.array([1]))
    assert_optimal(X, space, fit_machines(space, *margins, 1000, REACH).planes, *margins, 1000)


@pytest.mark.parametrize("kind", [spaces.Features, spaces.Mixtures])
@pytest.mark.parametrize("C", [0.1, 10])
def test_rare_classes_are_solved_among_their_neighbours(kind, C, monkeypatch):
    monkeypatch.setattr(rare, "FEWEST", 16)
    monkeypatch.setattr(rare, "SMALL_PART", 0.9)
    sizes = []
    monkeypatch.setattr(
        rare, "fit_machines", lambda *given: sizes.append(given[1].shape[1]) or fit_machines(*given)
    )
    X, y = faces(600, 200, 20, 20)
    space, margins = kind(X, *spaces.mean_and_scale(X)), _margins(y, np.arange(6))
    assert_optimal(X, space, rare.fit_against_rest(space, *margins, C, REACH), *margins, C)
    assert len(sizes) > 2
    assert max(sizes) < len(X)


@pytest.mark.parametrize("vectors", [1, 5, 20])
def test_products_in_strips_and_pieces_are_the_plain_ones(vectors, monkeypatch):
    monkeypatch.setattr(products, "PIECE_VALUES", 1)
    rng = np.random.default_rng(0)
    X, left, right = (rng.random(shape) for shape in [(1100, 260), (vectors, 1100), (vectors, 260)])
    np.testing.assert_allclose(products.sums_of_rows(left, X), left @ X)
    np.testing.assert_allclose(products.against_rows(right, X), right @ X.T)
    outputs = products.linear_outputs(X, X[0], right.T, left[:, 0])
    np.testing.assert_allclose(outputs, (X - X[0]) @ right.T + left[:, 0], atol=1e-10)
