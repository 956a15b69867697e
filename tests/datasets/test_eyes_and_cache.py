import os

import numpy as np
import pytest

from facebench.cache import Cache
from facebench.datasets import reading
from facebench.datasets.eyes import eye_pair
from facebench.errors import InputError
from facebench.preprocess.geometry import Placement

HEADER = "path,left_x,left_y,right_x,right_y\n"
EYES = "../photos/a/1.png,30,40,70,44\n../photos/b/1.png,65.5,38,25,45\n../photos/b/2.png,,,,\n"


def targets(side):
    left, right, y = np.array(Placement.whole_face((side, side))) * side - 0.5
    return [[left, y], [right, y]]


@pytest.fixture
def photos(put, portrait):
    put("photos/a/1.png", portrait((100, 100), [(30, 40), (70, 44)]))
    put("photos/b/1.png", portrait((90, 110), [(25, 45), (65.5, 38)]))
    put("photos/b/2.png", 0)
    put("out/eyes.csv", HEADER + EYES)
    return {"path": "photos", "eyes": "out/eyes.csv"}


@pytest.fixture
def decoded(monkeypatch):
    """The rows of the files that are decoded rather than taken from the cache."""
    rows, place = [], reading.Reader._place
    monkeypatch.setattr(reading.Reader, "_place", lambda *a: rows.append(a[1].row) or place(*a))
    return rows


def test_eyes_land_on_their_places_and_failures_are_kept(photos, faces, spots):
    found = faces("subject", **photos)
    assert found.images.shape == (2, 128, 128)
    for image in found.images:
        np.testing.assert_allclose(spots(image), targets(128), atol=0.2)
    assert found.failed[["path", "subject"]].to_numpy().tolist() == [["b/2.png", "b"]]
    assert list(found.failed) == list(found.table)


@pytest.mark.parametrize(
    "text",
    [
        EYES,
        "path,right_x,right_y,left_x,left_y\n" + EYES,
        HEADER + EYES.replace("../photos/", ""),
        HEADER + EYES.replace("../photos", "moved/since").replace(",,,,", ",NA,NA,NA,NA"),
        ("File,Left X,Left Y,Right X,Right Y\n" + EYES).replace(",", ";").replace(".5", ",5"),
    ],
)
def test_eyes_tables_as_they_are_saved(text, photos, put, faces):
    expected = faces("subject", size=16, **photos).images
    put("out/eyes.csv", text)
    np.testing.assert_array_equal(faces("subject", size=16, **photos).images, expected)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("../photos/b/2.png,,,,\n", "", "no row for 1 images: b/2.png"),
        ("30,40", "30,", "line 2.*not four numbers"),
        ("30,40", '30,"1,288"', "line 2.*thousands"),
        ("30,40", "30,inf", "line 2.*not four numbers"),
        ("30,40", "300,400", "a/1.png: its eyes.*100x100"),
        ("30,40,70,44", "0.3,0.4,0.7,0.44", "in pixels"),
        ("left_x", "x", "has the columns"),
        (",,,,\n", ",,,,\na/1.png,1,2,9,2\n", "different eyes for a/1.png"),
    ],
)
def test_eyes_mistakes(old, new, message, photos, put, faces):
    put("out/eyes.csv", (HEADER + EYES).replace(old, new))
    with pytest.raises(InputError, match=message):
        faces("subject", **photos)


def test_numbers_as_spreadsheets_show_them():
    pair = eye_pair(["1.404,5", "1\u00a0306", "1,288.5", "282,125"], "eyes.csv")
    assert pair.tolist() == [[1288.5, 282.125], [1404.5, 1306]]


def test_aligning_a_reduced_jpeg_and_its_copy(put, portrait, faces, spots):
    data = put("a.jpeg", portrait((1283, 1301), [(400, 500), (900, 560)], 30)).read_bytes()
    put("b.jpeg", data)
    put("t.csv", "path,label\na.jpeg,x\nb.jpeg,x")
    put("e.csv", HEADER + "a.jpeg,400,500,900,560\nb.jpeg,400,500,450,500")
    found = faces("label", table="t.csv", eyes="e.csv", size=64)
    np.testing.assert_allclose(spots(found.images[0]), targets(64), atol=0.1)
    assert found.table["digest"].nunique() == 1


def test_one_photograph_in_two_formats_has_one_digest(put, faces):
    put("p/a/1.png", 1), put("p/a/2.png", 2), put("p/b/copy.pgm", 1)
    digests = faces("subject", path="p", size=4).table["digest"]
    assert digests[0] == digests[2] != digests[1]


def test_the_cache_goes_by_bytes_and_settings(put, faces, decoded, tmp_path):
    paths = [put(f"p/{name}.pgm", level) for level, name in enumerate(["a/1", "a/2", "b/1"])]

    def levels(size=4):
        decoded.clear()
        found = faces(
            "subject", {"cache": Cache(tmp_path / "cache"), "jobs": 2}, path="p", size=size
        )
        assert found.table.equals(faces("subject", path="p", size=size).table)
        del decoded[-3:]
        return found.images[:, 0, 0].tolist(), len(decoded)

    assert levels() == ([0, 1, 2], 3)
    assert levels() == ([0, 1, 2], 0)
    paths[1].rename(tmp_path / "p/b/2.pgm")
    assert levels() == ([0, 2, 1], 0)
    before = paths[2].stat()
    os.utime(put("p/b/1.pgm", 9), ns=(before.st_atime_ns, before.st_mtime_ns))
    assert levels() == ([0, 9, 1], 1)
    assert levels(size=5) == ([0, 9, 1], 3)
    for entry in (tmp_path / "cache").glob("*/*"):
        entry.write_bytes(entry.read_bytes()[:-40])
    assert levels() == ([0, 9, 1], 3)


def test_corrected_eyes_are_not_served_from_the_cache(photos, put, faces, tmp_path):
    cached = {"cache": Cache(tmp_path / "cache")}
    first = faces("subject", cached, **photos).images
    put("out/eyes.csv", HEADER + EYES.replace("65.5", "70"))
    second = faces("subject", cached, **photos).images
    np.testing.assert_array_equal(second, faces("subject", **photos).images)
    assert (first[1] != second[1]).any()
