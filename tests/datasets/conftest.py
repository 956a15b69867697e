import io
import zipfile

import numpy as np
import pytest
from PIL import Image

from facebench.datasets.loading import load
from facebench.datasets.spec import DatasetSpec


@pytest.fixture(autouse=True)
def no_real_hosts(monkeypatch):
    """A mirror that is no address, so that a stray download fails before it opens a socket."""
    monkeypatch.setenv("FACEBENCH_MIRROR", "offline")


@pytest.fixture
def put(tmp_path):
    """Write a file under tmp_path from text, bytes, an array, or the level of a flat 8x6 image."""

    def write(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, int):
            content = np.full((8, 6), content, np.uint8)
        if isinstance(content, np.ndarray):
            # Unless it is a JPEG, the format is lossless whatever the name says.
            kind = {".pgm": "PPM", ".ppm": "PPM", ".jpeg": "JPEG"}.get(path.suffix, "PNG")
            Image.fromarray(content).save(encoded := io.BytesIO(), kind)
            content = encoded.getvalue()
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def zipped(tmp_path):
    """Zip a folder under tmp_path, with `wrapper` before every name."""

    def write(folder, name, wrapper=""):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        with zipfile.ZipFile(tmp_path / name, "w") as archive:
            for path in sorted((tmp_path / folder).rglob("*")):
                archive.write(path, wrapper + path.relative_to(tmp_path / folder).as_posix())
        return tmp_path / name

    return write


@pytest.fixture
def faces(tmp_path):
    """Load a data set whose paths are relative to tmp_path."""

    def loaded(label, options=None, **keys):
        places = [key for key in ("path", "eyes") if keys.get(key, "none") != "none"]
        keys |= {key: tmp_path / keys[key] for key in places}
        tables = keys.get("table", [])
        keys["table"] = [tmp_path / t for t in (tables if isinstance(tables, list) else [tables])]
        return load(DatasetSpec(**keys), label, **options or {})

    return loaded


@pytest.fixture
def portrait():
    """A grey picture with a bright spot at each of two (x, y) points."""

    def draw(shape, eyes, radius=3.0):
        rows, columns = np.ogrid[: shape[0], : shape[1]]
        spots = (np.exp(-((columns - x) ** 2 + (rows - y) ** 2) / 2 / radius**2) for x, y in eyes)
        return np.rint(250 * sum(spots)).astype(np.uint8)

    return draw


@pytest.fixture
def spots():
    """The (x, y) centre of brightness of each half of an image."""

    def find(image):
        rows, columns = np.indices(image.shape)
        bright, left = np.maximum(image - 8.0, 0), columns < image.shape[1] / 2
        halves = bright * left, bright * ~left
        return np.array([[np.average(a, weights=w) for a in (columns, rows)] for w in halves])

    return find
