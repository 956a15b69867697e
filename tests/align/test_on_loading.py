import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from tiny_networks import save_onnx
from typer.testing import CliRunner

from facebench.cache import Cache
from facebench.cli import app
from facebench.config.experiment import read_config
from facebench.datasets import reading, stack
from facebench.datasets.aligning import points
from facebench.datasets.loading import catalogue, load
from facebench.datasets.network_spec import NetworkSpec
from facebench.datasets.spec import DatasetSpec
from facebench.errors import InputError
from facebench.networks.originals import Originals
from facebench.pipeline import Session, load_faces

PEOPLE = (1, 5, 10, 12, 16, 18, 21, 23)


@pytest.fixture(autouse=True)
def in_tmp_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def portrait(orl_face):
    def save(path, person, at, side=340):
        canvas = Image.new("L", (side, side), 50)
        face = Image.fromarray(orl_face(f"s{person}/1.pgm")).resize(
            (side * 92 // 280, side * 112 // 280)
        )
        canvas.paste(face, at)
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        canvas.save(path, quality=95)

    return save


@pytest.fixture
def photos(portrait):
    """Two people, each high and low in the frame."""
    for person in PEOPLE[:2]:
        portrait(f"photos/high/p{person}.jpg", person, (100, 40))
        portrait(f"photos/low/p{person}.jpg", person, (130, 140))


def loaded(cache=None, **keys):
    return load(DatasetSpec(path="photos", size="32x32", **keys), "class", cache=cache or Cache())


def likeness(faces):
    return np.corrcoef(faces.images[[0, 2]].reshape(2, -1))[0, 1]


def facebench(*arguments):
    return " ".join(CliRunner().invoke(app, arguments, catch_exceptions=False).output.split())


def test_large_photographs_are_aligned_unless_told_otherwise(photos):
    unasked, left = loaded(), loaded(eyes="none")
    assert likeness(unasked) > 0.97
    assert likeness(left) < 0.3
    assert np.array_equal(unasked.images, loaded(eyes="auto").images)
    assert "found by OpenCV's cascade" in unasked.about.notes[0]
    assert "eyes: none" in unasked.about.notes[0]
    assert not left.about.notes


def test_each_photograph_is_decoded_once_and_searched_again_only_if_it_changes(
    photos, portrait, tmp_path, monkeypatch
):
    decoded, decode = [], points.decode

    def counting(data, name, *more, **keys):
        decoded.append(name)
        return decode(data, name, *more, **keys)

    def read(shape):
        spec = DatasetSpec(path="photos", eyes="auto", size=shape)
        return load(spec, "class", cache=Cache(tmp_path / "cache"), jobs=2).images

    monkeypatch.setattr(points, "decode", counting)
    monkeypatch.setattr(reading, "decode", counting)
    monkeypatch.setattr(stack, "find_copies", lambda digests, *_: digests)
    cold = read("32x32")
    assert len(decoded) == 4
    assert np.array_equal(read("32x32"), cold)
    portrait("photos/low/p1.jpg", 5, (60, 60))
    assert not np.array_equal(read("32x32")[2], cold[2])
    assert decoded[4:] == ["low/p1.jpg"]


def test_cached_eyes_give_the_same_pixels_as_fresh_ones(portrait, tmp_path):
    portrait("photos/a/1.jpg", 1, (300, 300), side=1400)
    portrait("photos/b/1.jpg", 5, (500, 400), side=1400)
    cache = Cache(tmp_path / "cache")
    found = catalogue(DatasetSpec(path="photos"), "class")
    paths = ["a/1.jpg", "b/1.jpg"]
    points.FaceSearch(found, paths, points.Finder(), cache).all(paths, 1, lambda *_: None)
    assert np.array_equal(loaded(cache, eyes="auto").images, loaded(eyes="auto").images)


def test_a_photograph_with_no_face_is_a_failure_and_a_damaged_one_an_error(photos):
    Image.new("L", (60, 60), 50).save("photos/low/wall.png")
    assert list(loaded().failed["path"]) == ["low/wall.png"]
    Path("photos/low/cut.jpg").write_bytes(Path("photos/low/p1.jpg").read_bytes()[:900])
    with pytest.raises(InputError, match=r"low/cut\.jpg"):
        loaded()


def test_large_images_with_no_faces_are_left_whole():
    for name, level in (("a", 40), ("b", 90)):
        Path(f"photos/{name}").mkdir(parents=True)
        Image.new("L", (330, 330), level).save(f"photos/{name}/1.png")
    faces = loaded()
    assert faces.images[:, 0, 0].tolist() == [40, 90]
    assert "not aligned" in faces.about.notes[0]
    with pytest.raises(InputError, match="no face was found in any of the 2 images"):
        loaded(eyes="auto")


def test_faces_that_are_cropped_are_left_however_large(photos):
    faces = load(DatasetSpec(path="photos", size="400x400"), "class")
    for image, path in zip(faces.images, faces.table["path"], strict=True):
        Image.fromarray(image).save(f"photos/{path}")
    assert np.array_equal(loaded().images, loaded(eyes="none").images)


def test_without_opencv_large_photographs_are_refused_with_both_remedies(photos, monkeypatch):
    monkeypatch.setitem(sys.modules, "cv2", None)
    for name in ("align.opencv", "datasets.aligning.points"):
        monkeypatch.delitem(sys.modules, f"facebench.{name}")
    with pytest.raises(InputError, match=r"pip install.*eyes: none"):
        loaded()
    assert len(loaded(eyes="none").images) == 4


@pytest.mark.parametrize(
    ("key", "written", "read"),
    [
        ("eyes", "Auto", "auto"),
        ("eyes", "none", "none"),
        ("eyes", "./auto", Path("study/auto")),
        ("detector", "cascade", "cascade"),
        ("detector", "mine.onnx", Path("study/mine.onnx")),
    ],
)
def test_a_word_is_a_word_and_a_path_starts_at_the_config(key, written, read):
    (config := Path("study/c.yaml")).parent.mkdir()
    config.write_text(f"dataset: {{path: p, {key}: {written}}}\nlabel: a\nmethod: pca\n")
    (spec,) = read_config(config)[0].datasets.values()
    assert getattr(spec, key) == (read.absolute() if isinstance(read, Path) else read)


def test_the_place_of_the_head_is_a_confound_that_init_removes(portrait):
    for n, person in enumerate(PEOPLE):  # too small to be aligned unasked
        portrait(f"photos/high/p{person}.jpg", person, (70 + n, 30 + n), side=240)
        portrait(f"photos/low/p{person}.jpg", person, (70 + n, 90 + n), side=240)
    facebench("init", "photos")
    assert "eyes: auto" in Path("photos.yaml").read_text()
    said = facebench("check", "photos.yaml", "--set", "dataset.eyes=none")
    assert "confounded with the face's height" in said
    assert "confounded with the face's size" not in said


def test_align_marks_the_row_of_a_photograph_with_several_faces(portrait, orl_face):
    portrait("photos/alone.png", 1, (110, 90))
    crowd = Image.open("photos/alone.png")
    crowd.paste(Image.fromarray(orl_face("s5/1.pgm")).resize((120, 146)), (222, 90))
    crowd.save("photos/crowd.png")
    said = facebench("align", "photos", "--detector", "cascade")
    assert "Faces were found by OpenCV's cascade." in said
    assert "Several faces; check that the right one was taken (1): crowd.png" in said
    table = pd.read_csv("eyes.csv").fillna("")
    assert table["note"].tolist() == ["", "several faces"]
    assert np.ptp(table["left_x"]) < 2
    assert "Several faces are in 1 image(s)" in " ".join(
        load(DatasetSpec(path="photos", eyes="auto"), "path").about.notes
    )


@pytest.mark.parametrize(
    ("ours", "theirs", "is_aligned"),
    [
        ({"path": "large"}, {"path": "small"}, True),
        ({"path": "small"}, {"path": "large"}, True),
        ({"path": "small", "eyes": "auto", "detector": "cascade"}, {"path": "tiny"}, True),
        ({"path": "small", "eyes": "none"}, {"path": "large"}, False),
    ],
)
def test_two_sets_are_aligned_alike(portrait, ours, theirs, is_aligned):
    sides = {"large": 340, "small": 240, "tiny": 200}
    for keys, people in ((ours, PEOPLE[:2]), (theirs, PEOPLE[2:4])):
        for person, kind, at in zip(people, "ab", ((30, 20), (90, 80)), strict=True):
            portrait(f"{keys['path']}/{kind}/{person}.jpg", person, at, sides[keys["path"]])
    config = {"dataset": ours | {"size": "32x32"}, "test": theirs, "label": "class"}
    (experiment,) = read_config(config | {"method": "pixels"})
    (faces,) = load_faces(experiment, Session(jobs=1)).values()
    background = (np.abs(faces.images - 50.0) < 4).mean(axis=(1, 2))
    assert set(faces.table["data_set"]) == {"train", "test"}
    assert set(background < 0.5) == {is_aligned}
    assert experiment.tests["32x32"].detector == ours.get("detector")


def test_a_network_says_which_photographs_have_several_faces(portrait, orl_face, tmp_path):
    portrait("photos/alone.png", 1, (60, 60), side=300)
    crowd = Image.open("photos/alone.png")
    crowd.paste(Image.fromarray(orl_face("s5/1.pgm")), (190, 70))
    crowd.save("photos/crowd.png")
    faces = load(DatasetSpec(path="photos"), "path")
    network = NetworkSpec(model=save_onnx(tmp_path / "n.onnx"))
    for _ in ("computed", "cached"):
        notes = Originals(faces, cache=Cache(tmp_path / "cache")).for_network(network).about.notes
        assert "Several faces are in 1 image(s)" in notes[1]
        assert "crowd.png" in notes[1]


def test_check_points_at_a_detector_that_cannot_be_used(photos, command):
    Path("cut.onnx").write_bytes(b"\x08\x07")
    Path("c.yaml").write_text("dataset:\n  path: photos\n  detector: cut.onnx\nlabel: class\n")
    assert "c.yaml, line 3: dataset.detector: " in command("check", "c.yaml").err
