"""Procrustes alignment, warping, and the methods shape, texture and appearance."""

import numpy as np
import pytest
from marked import FACE, make_marked
from scipy.spatial import procrustes
from skimage import transform
from sklearn.base import clone

import facebench
from facebench.methods.appearance import AppearanceModel, ShapeModel, TextureModel, as_rows
from facebench.methods.procrustes import mean_shape, superimpose
from facebench.methods.warping import Warp, warp
from facebench.runner.jobs import fit_method

IMAGES, POINTS, TABLE = make_marked()
SHAPE = IMAGES.shape[1:]
COLOURED = np.stack([IMAGES, IMAGES // 2, 255 - IMAGES], axis=-1)
METHODS = ["shape", "texture", "appearance"]


def run(images=IMAGES, points=POINTS, table=TABLE, **config):
    config = {"label": "build", "method": METHODS, "folds": {"k": 2}} | config
    return facebench.run(config, images, table, landmarks=points, jobs=1)


def test_procrustes_removes_pose_and_agrees_with_scipy():
    mean = mean_shape(POINTS)
    aligned = superimpose(POINTS, mean)
    posed = 3 * POINTS @ [[0.6, 0.8], [-0.8, 0.6]] + (50, -7)
    np.testing.assert_allclose(superimpose(posed, mean), aligned, atol=1e-9)
    size = np.linalg.norm(mean - mean.mean(axis=0))
    distances = [procrustes(mean, own)[2] for own in POINTS]
    np.testing.assert_allclose(np.square((aligned - mean) / size).sum(axis=(1, 2)), distances)
    for nudge in np.random.default_rng(0).normal(0, 0.01, (5, *mean.shape)):
        assert sum(procrustes(mean + nudge, own)[2] for own in POINTS) > sum(distances)
    np.testing.assert_allclose(mean, POINTS.mean(axis=0), atol=0.2)  # upright, and in place


@pytest.mark.parametrize("channels", [(), (3,)])
def test_warping_agrees_with_scikit_image(channels):
    images = np.random.default_rng(0).random((3, *SHAPE, *channels))
    target, sources = mean_shape(POINTS), POINTS[:3] + np.reshape([0, 12, -12], (3, 1, 1))
    onto = Warp(target, SHAPE)
    kind = transform.PiecewiseAffineTransform
    for image, source, ours in zip(images, sources, onto.sample(images, sources), strict=True):
        if hasattr(kind, "from_estimate"):
            mapping = kind.from_estimate(target, source)
        else:
            (mapping := kind()).estimate(target, source)
        theirs = transform.warp(image, mapping, order=1, mode="edge")
        np.testing.assert_allclose(ours, theirs[onto.mask], atol=1e-4)
    assert onto.mask.sum() > 300


def test_warp_takes_each_landmark_to_its_target():
    ramps = np.dstack([*np.indices(SHAPE)[::-1], np.ones(SHAPE)])
    np.testing.assert_allclose(warp(ramps, POINTS[0], POINTS[0]), ramps, atol=1e-4)
    x, y = (target := POINTS[2].round()).astype(int).T
    np.testing.assert_allclose(warp(ramps, POINTS[0], target)[y, x, :2], POINTS[0], atol=1e-4)
    assert warp(ramps, POINTS[0], target, ground=0.5)[0, 0, 2] == 0.5


def test_landmarks_on_a_line_are_refused():
    with pytest.raises(facebench.InputError, match="one line"):
        Warp(np.array([(1.0, 1), (5, 5), (9, 9)]), SHAPE)


@pytest.mark.parametrize("keys", [{}, {"prior": "between", "whiten": True}])
@pytest.mark.parametrize("kind", [ShapeModel, TextureModel, AppearanceModel])
def test_scores_lead_back_to_the_faces(kind, keys):
    X, model = POINTS.reshape(len(POINTS), -1), kind(**keys)
    if kind is not ShapeModel:
        X, model = as_rows(COLOURED / 255, POINTS), kind(**keys, image_shape=(*SHAPE, 3))
    scores = model.fit_transform(X, TABLE["skin"])
    np.testing.assert_allclose(model.transform(X), scores, atol=1e-4)
    few = clone(model).set_params(components=3).set_output(transform="pandas")
    np.testing.assert_allclose(few.fit_transform(X, TABLE["skin"]), scores[:, :3], atol=1e-5)

    back, aligned = model.inverse_transform(scores), superimpose(POINTS, model.mean_shape_)
    assert back.shape == X.shape
    assert model.inverse_transform(np.zeros((1, 2))).shape == (1, X.shape[1])
    if kind is ShapeModel:
        assert scores.shape[1] == FACE.size - 4
        np.testing.assert_allclose(back.reshape(POINTS.shape), aligned, atol=1e-6)
        return
    images, shapes = model.split(back)
    target = model.mean_shape_ if kind is TextureModel else aligned[0]
    np.testing.assert_allclose(shapes[0], target, atol=1e-3)
    wanted = warp(COLOURED[0] / 255, POINTS[0], target, ground=0)
    assert np.median(np.abs(images[0] - wanted)[wanted > 0]) < 0.005


def test_appearance_gives_shape_and_texture_an_equal_say():
    X, brighter = (as_rows(IMAGES * gain, POINTS) for gain in (0.01, 1.0))
    model = AppearanceModel(image_shape=SHAPE)
    np.testing.assert_allclose(model.fit_transform(X), model.fit_transform(brighter), atol=1e-3)
    of_shape = np.square(model.pca_.components_[:, : FACE.size]).sum(axis=1)
    assert of_shape @ model.explained_variance_ratio_ == pytest.approx(0.5)


@pytest.mark.parametrize(("label", "sees"), [("build", "shape"), ("skin", "texture")])
def test_each_method_sees_its_own_part_of_the_face(label, sees):
    accuracy = run(label=label).accuracy.set_index("method")["accuracy"]
    assert accuracy[[sees, "appearance"]].min() > 0.9
    assert accuracy.drop([sees, "appearance"]).item() < 0.75


def test_no_test_image_moves_the_mean_shape_or_another_score(monkeypatch):
    means = []

    def noting(*arguments):
        fitted = fit_method(*arguments)
        if len(fitted[1]) < len(IMAGES):  # the figures have a fit of their own, to all images
            means.append(fitted[0].mean_shape_)
        return fitted

    monkeypatch.setattr("facebench.runner.jobs.fit_method", noting)
    config = {"label": "subject", "folds": {"train": {"shot": 1}}, "classifier": "nearest"}
    images, points = IMAGES.copy(), POINTS.copy()
    images[1], points[1] = 255 - images[1], points[1, ::-1]
    first, second = run(**config), run(images, points, **config)
    np.testing.assert_allclose(means, [mean_shape(POINTS[::2])] * 6, atol=1e-4)
    for before, after in zip(first.run.series, second.run.series, strict=True):
        np.testing.assert_allclose(before.scores[1:], after.scores[1:], atol=1e-5)
        assert not np.allclose(before.scores[0], after.scores[0])


def test_curves_priors_and_chains_in_colour():
    methods = [{"name": name, "prior": "between", "components": "1:3"} for name in METHODS]
    methods += [[{"name": "texture", "components": 8}, "lda"]]
    found = run(COLOURED, dataset={"colour": True}, method=methods, label="skin").accuracy
    assert found["components"].dropna().astype(int).tolist()[:9] == [1, 2, 3] * 3
    first = found.drop_duplicates("method").set_index("method")["accuracy"]
    assert first[["texture", "texture+lda"]].min() > 0.9


@pytest.mark.parametrize(
    ("config", "measure"),
    [
        ({"task": "verification"}, "auc"),
        ({"task": "open_set", "strangers": 0.5}, "dir@0.1"),
    ],
)
def test_other_tasks_need_no_classifier_named(config, measure):
    images, points, table = make_marked(people=12, shots=4)
    metrics = run(images, points, table, label="subject", **config).metrics
    values = metrics[metrics["measure"] == measure].drop_duplicates("method", keep="last")
    assert values["method"].tolist() == METHODS
    assert values["value"].min() > 0.75


def test_a_rating_is_predicted_with_a_prior_learnt_from_it():
    noise = np.random.default_rng(0).normal(0, 0.1, 16).repeat(2)
    table = TABLE.assign(rating=noise + (TABLE["build"] == "wide") + (TABLE["skin"] == "dark"))
    methods = [{"name": name, "prior": "between"} for name in METHODS]
    metrics = run(table=table, label="rating", method=methods, folds={"k": 4}).metrics
    shape, texture, both = metrics[metrics["measure"] == "r"]["value"]
    assert both > 0.9 > max(shape, texture) > 0.3


@pytest.mark.parametrize(
    ("config", "words"),
    [
        ({"method": "texture", "conditions": ["inversion"]}, "inversion moves pixels"),
        ({"method": "appearance", "conditions": ["misalignment"]}, "misalignment moves pixels"),
        ({"preprocess": ["marked:mirrored"]}, "mirrored moves pixels"),
        ({"conditions": ["blur"]}, "shape reads only the landmarks"),
        ({"components": 15, "points": POINTS[:, :8]}, "8 points has at most 12"),
        ({"method": "texture", "components": 16}, "at most 15"),
        ({"method": [["pca", "shape"]]}, "only come first"),
        ({"points": None}, "shape needs landmarks"),
        ({"points": POINTS[1:]}, r"shape \(32, points, 2\)"),
        ({"points": POINTS * 2}, "points lie off 32 of 32 images: image p00/1"),
    ],
)
def test_refusals(config, words):
    with pytest.raises(facebench.InputError, match=words):
        run(**config)


def test_changes_that_leave_pixels_in_place_reach_the_texture():
    steps, hidden = ["gamma", "marked:squared"], {"name": "occlusion", "strength": 1}
    result = run(method="texture", label="skin", preprocess=steps, conditions=[[], [hidden]])
    assert result.accuracy["accuracy"].tolist() == [1, 0.5]
    assert any("still those of the unchanged photograph" in note for note in result.notes)
