"""The short cuts for plain files give what the general readers give, or decline."""

import io
import zlib
from contextlib import suppress

import numpy as np
import pytest
from PIL import Image, PngImagePlugin
from synthetic import make_faces

from facebench.datasets.marking.formats import read_point_table
from facebench.datasets.marking.portraits import HANDLES, handles_of, portraits_of
from facebench.datasets.pixels import images
from facebench.datasets.pixels.images import decode
from facebench.datasets.pixels.plain_jpeg import plain_jpeg
from facebench.datasets.pixels.plain_png import scanlines, unfiltered
from facebench.errors import InputError
from facebench.preprocess.geometry import align

FACES = make_faces(people=4, shots=1)[0][:, :23, :17]


def saved(pixels, kind="PNG", **keys):
    Image.fromarray(pixels).save(file := io.BytesIO(), kind, **keys)
    return file.getvalue()


def chunk(kind, body):
    return len(body).to_bytes(4) + kind + body + zlib.crc32(kind + body).to_bytes(4)


def damaged(data, count):
    rng = np.random.default_rng(0)
    for at, bit in zip(rng.integers(0, len(data), count), rng.integers(0, 8, count), strict=True):
        yield data[:at] + bytes([data[at] ^ 1 << bit]) + data[at + 1 :]
        yield data[:at] + data[at + 1 + bit :]


@pytest.mark.parametrize("colour", [False, True])
@pytest.mark.parametrize(("colour_type", "channels"), [(0, 1), (4, 2), (2, 3), (6, 4)])
def test_a_batch_of_pngs_is_each_one_alone_whatever_its_filters(colour_type, channels, colour):
    rng, files = np.random.default_rng(0), []
    for first_filter in range(5):
        rows = rng.integers(0, 256, (7, 1 + 5 * channels), np.uint8)
        rows[:, 0] = (first_filter + np.arange(7)) % 5
        header = (5).to_bytes(4) + (7).to_bytes(4) + bytes([8, colour_type, 0, 0, 0])
        packed = zlib.compress(rows.tobytes())
        parts = [(b"IHDR", header), (b"IDAT", packed[:9]), (b"IDAT", packed[9:]), (b"IEND", b"")]
        files.append(b"\x89PNG\r\n\x1a\n" + b"".join(chunk(*part) for part in parts))
    forms, lines = zip(*map(scanlines, files), strict=True)
    alone = [decode(data, "a", colour=colour).pixels for data in files]
    np.testing.assert_array_equal(unfiltered(forms[0], lines, colour), alone)


def test_files_that_may_be_turned_or_transparent_are_declined():
    exif, text = Image.Exif(), PngImagePlugin.PngInfo()
    exif[274] = 6
    text.add_text("XML:com.adobe.xmp", 'tiff:Orientation="6"')
    assert scanlines(saved(FACES[0], dpi=(72, 72)))
    for keys in ({"exif": exif}, {"pnginfo": text}, {"transparency": 0}):
        assert scanlines(saved(FACES[0], **keys)) is None
    assert plain_jpeg(saved(FACES[0], "JPEG"))
    assert plain_jpeg(saved(FACES[0], "JPEG", exif=exif)) is None


def test_a_damaged_png_is_declined_or_read_as_pillow_reads_it():
    for data in damaged(saved(FACES[0], dpi=(72, 72)), 300):
        if plain := scanlines(data):
            [pixels] = unfiltered(plain[0], [plain[1]], False)
            np.testing.assert_array_equal(pixels, decode(data, "a").pixels)


@pytest.mark.parametrize("pixels", [FACES[0], np.dstack(FACES[:3])])
def test_a_jpeg_whole_or_damaged_is_read_as_pillow_reads_it(pixels, monkeypatch):
    def read(data):
        with suppress(InputError):
            return decode(data, "a", colour=True).pixels

    files = [whole := saved(pixels, "JPEG"), *damaged(whole, 100)]
    quickly = list(map(read, files))
    monkeypatch.setattr(images, "plain_jpeg", lambda data: None)
    np.testing.assert_equal(quickly, list(map(read, files)))


@pytest.mark.parametrize("channels", [(), (3,)])
def test_a_batch_of_portraits_is_each_one_aligned(channels):
    rng, shape = np.random.default_rng(0), (30, 22)
    stack = rng.integers(0, 256, (20, *shape, *channels), np.uint8)
    handles = handles_of(rng.uniform(-1, shape[::-1], (20, 4, 2)), shape)
    cut = portraits_of(stack, handles).reshape(20, *shape, -1)[..., -1].astype(int)
    planes = np.ascontiguousarray(stack.reshape(20, *shape, -1)[..., -1])
    errors = cut - [align(*pair, shape, HANDLES) for pair in zip(planes, handles, strict=True)]
    assert np.abs(errors).max() <= 1
    assert np.mean(errors != 0) < 0.002


@pytest.mark.parametrize("separator", [",", ";"])
def test_a_table_of_points_is_read_by_its_headers(separator, tmp_path):
    text = "Path,y2,x1,x2,y1\r\na b.png,4,1,3e0,-2.5\r\nc/d.jpg, 8,5,7,6\r\n"
    (table := tmp_path / "t.csv").write_bytes(text.replace(",", separator).encode())
    rows = {path: points.tolist() for path, points in read_point_table(table)}
    assert rows == {"a b.png": [[1, -2.5], [3, 4]], "c/d.jpg": [[5, 6], [7, 8]]}
