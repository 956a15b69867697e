import bz2
import gzip
import io
import struct
import zlib

import numpy as np
import pandas as pd
import pillow_heif
import pytest
from PIL import Image, ImageOps
from synthetic import make_faces

from facebench.datasets.arrays import from_arrays
from facebench.datasets.pixels import images
from facebench.datasets.pixels.images import decode
from facebench.datasets.stores import list_images
from facebench.errors import InputError

GREY = np.random.default_rng(0).integers(0, 256, (12, 10), dtype=np.uint8)
PICTURE = Image.fromarray(GREY)
DEEP = Image.fromarray(GREY.astype(np.uint16) * 257)


def encoded(image, kind, orientation=None, **options):
    if orientation:
        options["exif"] = Image.Exif()
        options["exif"][274] = orientation
    image.save(data := io.BytesIO(), kind, **options)
    return data.getvalue()


def netpbm(magic, white, values):
    levels = np.rint(values / 255 * white).astype(">u2")
    return b"%s\n# made by hand\n10 12\n%d\n" % (magic, white) + levels.tobytes()


COPIES = {
    "16-bit png": encoded(DEEP, "PNG"),
    "16-bit tiff": encoded(DEEP, "TIFF"),
    "32-bit tiff": encoded(DEEP.convert("I"), "TIFF"),
    "float tiff": encoded(Image.fromarray(GREY.astype(np.float32) / 255), "TIFF"),
    "8 bits in 16": encoded(Image.fromarray(GREY.astype(np.uint16)), "PNG"),
    "pgm to 1023": netpbm(b"P5", 1023, GREY),
    "pgm to 65535": netpbm(b"P5", 65535, GREY),
    "ppm to 4095": netpbm(b"P6", 4095, np.dstack([GREY] * 3)),
    "plain pgm": b"P2 10 12 1020\n" + " ".join(map(str, GREY.ravel() * np.int32(4))).encode(),
    "pgm, CR LF header": b"P5\r\n10 12\r\n255\r\n" + GREY.tobytes(),
    "pgm, CR LF throughout": encoded(PICTURE, "PPM").replace(b"\n", b"\r\n"),
    "palette": encoded(PICTURE.convert("P").remap_palette(range(255, -1, -1)), "PNG"),
    "damaged exif": encoded(PICTURE, "PNG", exif=b"Exif\0\0not a TIFF header"),
    "gif": encoded(PICTURE, "GIF"),
    "bmp": encoded(PICTURE.convert("RGB"), "BMP"),
    "webp": encoded(PICTURE, "WEBP", lossless=True),
    "opaque alpha": encoded(PICTURE.convert("RGBA"), "PNG"),
    "cmyk": encoded(PICTURE.convert("CMYK"), "TIFF"),
    "bz2": bz2.compress(encoded(PICTURE, "TIFF")),
    "gzip": gzip.compress(encoded(PICTURE, "PPM")),
}


@pytest.mark.parametrize("kind", COPIES)
def test_every_lossless_copy_is_the_same_picture(kind):
    picture = decode(COPIES[kind], kind).pixels
    assert picture.dtype == np.uint8
    np.testing.assert_array_equal(picture, GREY)


def test_a_dark_16_bit_picture_stays_dark():
    dark = Image.fromarray((GREY // 64).astype(np.uint16) * 257)
    np.testing.assert_array_equal(decode(encoded(dark, "PNG"), "a").pixels, GREY // 64)


def test_cmyk_jpeg_is_not_inverted():
    data = encoded(PICTURE.convert("CMYK"), "JPEG", quality=100)
    assert np.abs(decode(data, "a").pixels - GREY.astype(int)).max() <= 2


def test_transparency_is_blended_on_white():
    pixels = np.array([[[0, 0], [0, 255], [55, 51]]], np.uint8)
    assert decode(encoded(Image.fromarray(pixels), "PNG"), "a").pixels.tolist() == [[255, 0, 215]]
    keyed = encoded(Image.fromarray(np.array([[7, 9]], np.uint8)), "GIF", transparency=7)
    assert decode(keyed, "a").pixels.tolist() == [[255, 9]]


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "TIFF", "WEBP"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_upright_for_every_orientation(kind, orientation):
    data = encoded(PICTURE.convert("RGB"), kind, orientation)
    expected = ImageOps.exif_transpose(Image.open(io.BytesIO(data))).convert("L")
    assert expected.size == ((10, 12) if orientation < 5 else (12, 10))
    np.testing.assert_array_equal(decode(data, "a").pixels, expected)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_reduced_jpeg_keeps_its_coordinates(orientation, portrait, spots):
    # Sides that are no multiple of 8 leave an overhang, which turning moves to another edge.
    stored = Image.fromarray(portrait((401, 409), [(100, 120), (300, 290)], 12))
    data = encoded(stored, "JPEG", orientation)
    full, reduced = decode(data, "a"), decode(data, "a", at_least=50)
    assert (reduced.scale, reduced.full_shape) == (8, full.pixels.shape)
    np.testing.assert_allclose(reduced.to_full(spots(reduced.pixels)), spots(full.pixels), atol=0.3)
    np.testing.assert_allclose(
        reduced.from_full(spots(full.pixels)), spots(reduced.pixels), atol=0.1
    )
    np.testing.assert_allclose(
        spots(reduced.resized((20, 20))), spots(full.resized((20, 20))), atol=0.03
    )


def test_a_large_jpeg_is_within_one_level_of_the_full_decode(put, faces):
    rng = np.random.default_rng(0)
    coarse = Image.fromarray(rng.integers(0, 256, (130, 170, 3), dtype=np.uint8))
    path = put("a.jpeg", np.asarray(coarse.resize((1707, 1301), Image.Resampling.NEAREST)))
    put("t.csv", "path,label\na.jpeg,x\n")
    expected = Image.open(path).convert("L").resize((64, 64), Image.Resampling.BILINEAR)
    error = np.abs(faces("label", table="t.csv", size=64).images[0] - np.asarray(expected, int))
    assert 0 < error.mean() < 1


def test_resizing_is_pillows_bilinear():
    resized = decode(COPIES["gif"], "a").resized((5, 7))
    np.testing.assert_array_equal(resized, PICTURE.resize((7, 5), Image.Resampling.BILINEAR))


def png_claiming(side):
    data = encoded(PICTURE, "PNG")
    header = b"IHDR" + struct.pack(">II", side, side) + data[24:29]
    return data[:12] + header + struct.pack(">I", zlib.crc32(header)) + data[33:]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "empty"),
        (b"<html>Not found</html>", "not an image"),
        (encoded(PICTURE, "JPEG")[:-30], "truncated"),
        (encoded(PICTURE, "PNG")[:-60], "truncated"),
        (encoded(PICTURE, "PPM")[:-1], "truncated"),
        (COPIES["bz2"][:-20], "truncated"),
        (b"P5\r\n10 12\r\n255\r\n" + bytes(125), "line ends"),
        (b"\0\0\0\x18ftypheic" + bytes(40), "damaged"),
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:00\n", "git lfs pull"),
        (png_claiming(30_000), "limit of 120,000,000"),
        (b"P5 30000 30000 255\n", "limit of 120,000,000"),
        (encoded(Image.fromarray(np.full((2, 2), np.nan, np.float32)), "TIFF"), "nan"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_unreadable_files_are_named(data, message):
    with pytest.raises(InputError, match=f"a.jpg: .*{message}"):
        decode(data, "a.jpg")


def test_a_compressed_image_has_a_limit(monkeypatch):
    monkeypatch.setattr(images, "MAX_FILE_BYTES", 1000)
    with pytest.raises(InputError, match="unpacks past the limit"):
        decode(bz2.compress(bytes(1001)), "a")


def test_a_messy_copy_loads_as_the_clean_one(put, faces):
    stack, table = make_faces(people=4, shots=4, shape=(12, 10))
    undo = {
        3: Image.Transpose.ROTATE_180,
        6: Image.Transpose.ROTATE_90,
        5: Image.Transpose.TRANSPOSE,
    }
    savers = [
        (".PNG", lambda a: encoded(Image.fromarray(a.astype(np.uint16) * 257), "PNG")),
        (".pgm", lambda a: netpbm(b"P5", 1023, a)),
        (".gif", lambda a: encoded(Image.fromarray(a), "GIF")),
        ("", lambda a: encoded(Image.fromarray(a).convert("RGB"), "BMP")),
        *(
            (".tiff", lambda a, o=o: encoded(Image.fromarray(a).transpose(undo[o]), "TIFF", o))
            for o in undo
        ),
    ]
    lines = []
    for index, (image, row) in enumerate(zip(stack, table.itertuples(), strict=True)):
        put(f"clean/{row.path}", image)
        suffix, save = savers[index % len(savers)]
        put(f"messy/{row.subject}/Jose\u0301 {row.shot}{suffix}", save(image))
        gender = f"{row.gender.title()} " if index % 5 == 0 else row.gender
        lines.append(f"{row.subject}\\José {row.shot}{suffix};{row.subject};{gender}")
    put("clean/t.csv", table[["path", "subject", "gender"]].to_csv(index=False))
    text = "\r\n".join(["My study;;", ";;", "File;Subject;Gender ", *lines[::-1], ";;"])
    put("messy/t.csv", text.encode("cp1252"))
    put("messy/p000/._José 1.PNG", b"litter")
    clean = faces("gender", table="clean/t.csv")
    np.testing.assert_array_equal(clean.images, stack)
    for messy in (
        faces("gender", table="messy/t.csv"),
        faces("Gender", table="messy/t.csv", path="messy"),
    ):
        np.testing.assert_array_equal(messy.images, stack)
        pd.testing.assert_frame_equal(
            messy.table.drop(columns="path"), clean.table.drop(columns="path")
        )


STACK = np.stack([GREY, GREY // 2, GREY])


@pytest.mark.parametrize(
    "stack",
    [
        STACK,
        STACK / 255,
        STACK * 1.0,
        STACK.astype(np.uint16) * 257,
        np.stack([STACK] * 3, -1),
        np.stack([STACK] * 3, 1),
        STACK / 127.5 - 1,
        (STACK / 255).astype(np.float16),
        np.rint(STACK / 255 * 4095).astype(np.uint16),
        STACK[..., None],
        STACK.tolist(),
    ],
)
def test_arrays_of_any_depth(stack):
    given = from_arrays(stack, ["Male", "female", "male "], "Gender")
    np.testing.assert_array_equal(given.images, STACK)
    assert given.table["gender"].tolist() == ["male", "female", "male"]
    assert given.table["digest"].duplicated().tolist() == [False, False, True]


@pytest.mark.parametrize(
    "scale",
    [
        lambda x: x / np.linalg.norm(x, axis=(1, 2), keepdims=True),
        lambda x: x / x.sum(axis=(1, 2), keepdims=True),
        lambda x: (x - x.mean(axis=(1, 2), keepdims=True)) / x.std(axis=(1, 2), keepdims=True),
        lambda x: (x - x.mean()) / x.std(),
        lambda x: x / 255 - 0.5,
        lambda x: x / 65535,
        lambda x: x - 128,
    ],
)
def test_scaled_floats_lose_no_grey_level(scale):
    # One bright spot on a dark ground has, at unit length, a far higher peak than the others.
    stack = np.stack([GREY, GREY // 2 + 100, np.where(GREY.max() == GREY, GREY, GREY // 16)])
    read = from_arrays(scale(stack.astype(np.float32)), list("abc")).images
    for image, original in zip(read, stack, strict=True):
        ranks = [np.unique(levels, return_inverse=True)[1] for levels in (image, original)]
        np.testing.assert_array_equal(*ranks)


def test_dark_floats_on_whole_levels_stay_dark():
    np.testing.assert_array_equal(from_arrays(STACK // 8 / 255, list("abc")).images, STACK // 8)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_heic_is_turned_upright_once(orientation):
    stored = PICTURE.resize((64, 96), Image.Resampling.BICUBIC).convert("RGB")
    stored.getexif()[274] = orientation
    heic = pillow_heif.from_bytes("RGB", stored.size, stored.tobytes())
    heic.save(file := io.BytesIO(), quality=-1, exif=stored.getexif().tobytes())
    expected = np.asarray(ImageOps.exif_transpose(stored).convert("L"), int)
    assert np.abs(decode(file.getvalue(), "a.heic", at_least=8).pixels - expected).max() <= 2
    assert images.measure(file.getvalue()) == ("HEIC", expected.shape)


def test_one_photograph_in_several_formats_is_listed_once(put, tmp_path):
    for name in ("a.HEIC", "a.jpg", "a.dng", "b.heic", "b.DNG", "c.heif", "d.nef"):
        put(f"p/{name}", b"II*\0")
    files = list_images(tmp_path / "p")
    assert [file.name for file in files] == ["a.jpg", "b.heic", "c.heif", "d.nef"]
    with pytest.raises(InputError, match=r"d\.nef: camera raw.*JPEG"):
        decode(files[-1].read(), files[-1].name)


@pytest.mark.parametrize(
    ("names", "path", "message"),
    [
        ([f"p/s/{n}.jpg" for n in range(300)], "p", r"300 files: s/0\.jpg.*295 more"),
        (["p/subject01.happy"], "p", r"subject01\.happy"),
        (["p.zip"], "p.zip", r"p\.zip"),
        (["p.npy"], "p.npy", r"p\.npy"),
    ],
)
def test_git_lfs_pointers_are_named_briefly(names, path, message, put, faces):
    for name in names:
        put(name, "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n")
    with pytest.raises(InputError, match=f"{message}.*git lfs pull") as error:
        faces("label", path=path)
    assert len(str(error.value)) < 500


def test_git_lfs_pointers_among_images_are_named_briefly(put, faces):
    put("p/a/0.png", 0)
    for n in range(300):
        put(f"p/b/{n}.png", "version https://git-lfs.github.com/spec/v1\n")
    with pytest.raises(InputError, match=r"300 of 301 .*b/0\.png.*295 more.*git lfs pull"):
        faces("label", path="p")


def test_arrays_with_a_table():
    labels = pd.DataFrame({"Y": [1, 2, 1], "Person": [7.0, None, 8.0]}, index=[5, 3, 1])
    table = from_arrays(STACK, labels, "y").table
    assert table[["y", "subject"]].to_numpy().tolist() == [["1", "7"], ["2", ""], ["1", "8"]]


@pytest.mark.parametrize(
    ("stack", "labels", "message"),
    [
        (STACK.reshape(3, -1), "abc", r"\(n, height, width\)"),
        ([GREY, GREY.T], "ab", "differ in size"),
        (STACK * np.nan, "abc", "nan"),
        (STACK, "ab", "for 3 images"),
        (STACK, ["a", None, "b"], "empty for 1 of 3"),
    ],
)
def test_bad_arrays(stack, labels, message):
    with pytest.raises(InputError, match=message):
        from_arrays(stack, list(labels))
