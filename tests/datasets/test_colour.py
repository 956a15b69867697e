import io

import numpy as np
import pytest
import tifffile
from PIL import Image
from scipy.ndimage import gaussian_filter

from facebench.cache import Cache
from facebench.colour import luma
from facebench.datasets import reading
from facebench.datasets.loading import from_arrays
from facebench.datasets.pixels.images import decode
from facebench.errors import InputError


def photographs(count, shape=(40, 32)):
    noise = np.random.default_rng(0).normal(size=(count, *shape, 3))
    smooth = gaussian_filter(noise, (0, shape[0] / 16, shape[0] / 16, 0))
    return (128 + 40 * smooth / smooth.std()).clip(0, 255).astype(np.uint8)


def encoded(image, kind, **options):
    image.save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


PHOTO = photographs(1)[0]


def test_luma_is_pillows_and_leaves_grey_alone():
    pixels = np.random.default_rng(0).integers(0, 256, (300, 300, 3), np.uint8)
    expected = np.asarray(Image.fromarray(pixels).convert("L"))
    assert np.array_equal(luma(pixels), expected)
    floats = np.divide(pixels, 255, dtype=np.float32)
    assert np.abs(luma(floats) * 255 - expected).max() < 0.501
    assert np.array_equal(luma(floats[..., [0, 0, 0]]), floats[..., 0])


@pytest.mark.parametrize("kind", ["PNG", "PPM", "BMP", "GIF", "TIFF", "WEBP", "JPEG", "JPEG2000"])
@pytest.mark.parametrize("mode", ["RGB", "L"])
def test_every_format_decodes_as_pillow_shows_it(kind, mode):
    data = encoded(Image.fromarray(PHOTO).convert(mode), kind)
    expected = np.asarray(Image.open(io.BytesIO(data)).convert("RGB"))
    assert np.array_equal(decode(data, "a", colour=True).pixels, expected)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_colour_is_turned_upright_as_grey_is(orientation):
    exif = Image.Exif()
    exif[274] = orientation
    data = encoded(Image.fromarray(PHOTO), "PNG", exif=exif)
    colour, grey = decode(data, "a", colour=True), decode(data, "a")
    assert np.array_equal(luma(colour.pixels), grey.pixels)
    assert colour.box == grey.box


def test_deep_and_transparent_files_keep_their_colour():
    tifffile.imwrite(file := io.BytesIO(), PHOTO * np.uint16(257), photometric="rgb")
    assert np.array_equal(decode(file.getvalue(), "a", colour=True).pixels, PHOTO)
    alpha = np.full(PHOTO.shape[:2], 255, np.uint8)
    alpha[:5] = 0
    data = encoded(Image.fromarray(np.dstack([PHOTO, alpha])), "PNG")
    pixels = decode(data, "a", colour=True).pixels
    assert (pixels[:5] == 255).all()
    assert np.array_equal(pixels[5:], PHOTO[5:])


@pytest.mark.parametrize("keys", [{}, {"size": "20x24"}, {"size": "20x24", "eyes": "eyes.csv"}])
def test_a_colour_set_is_the_grey_set_but_for_its_pixels(put, faces, tmp_path, monkeypatch, keys):
    originals = photographs(3, (66, 64)).repeat(10, 1).repeat(10, 2)
    for name, image in zip("abc", originals, strict=True):
        put(f"set/x/{name}.jpeg", image)
    put("set/y/copy.jpeg", np.asarray(Image.fromarray(originals[0]).convert("L")))
    names = ["x/a", "x/b", "x/c", "y/copy"]
    rows = "".join(f"{name}.jpeg,220,300,420,310\n" for name in names)
    put("eyes.csv", f"path,left_x,left_y,right_x,right_y\n{rows}")
    options = {"cache": Cache(tmp_path / "cache")}

    grey = faces("kind", path="set", **keys)
    colour = faces("kind", options, path="set", colour=True, **keys)
    assert colour.images.shape == (*grey.images.shape, 3)
    assert grey.grey is None
    assert colour.table.equals(grey.table)
    assert grey.table["digest"].nunique() == 3
    assert np.array_equal(colour.grey_images, grey.images)
    assert np.abs(luma(colour.images) - grey.images.astype(int)).mean() < 0.5
    assert np.ptp(colour.images[:3], axis=3).mean() > 20
    assert np.array_equal(colour.images[3], np.dstack([grey.images[3]] * 3))

    monkeypatch.setattr(reading.Reader, "_place", None)  # both kinds are in the cache
    for before, flag in ((grey, False), (colour, True)):
        assert faces("kind", options, path="set", colour=flag, **keys).key == before.key


@pytest.mark.parametrize("channels", [[0], [0, 1, 2], [0, 1, 2, 0]])
def test_arrays_give_the_same_colours_from_memory_and_from_a_file(faces, tmp_path, channels):
    images, labels = photographs(6)[..., channels], np.arange(6) % 2
    np.savez(tmp_path / "set.npz", x=images, y=labels)
    filed = faces("label", path="set.npz", colour=True)
    given = from_arrays(np.moveaxis(images, 3, 1) / 255, labels, colour=True)
    assert np.array_equal(filed.images, given.images)
    if len(channels) < 4:
        assert np.array_equal(given.images, np.broadcast_to(images, (6, 40, 32, 3)))
    assert filed.table.equals(faces("label", path="set.npz").table)
    assert given.table.equals(from_arrays(images, labels).table)


def test_the_limit_on_memory_counts_every_channel(put, faces, monkeypatch):
    put("set/x/a.png", PHOTO)
    put("set/y/a.png", PHOTO)
    monkeypatch.setattr(reading, "MAX_STACK_BYTES", PHOTO.size)
    assert len(faces("kind", path="set").images) == 2
    with pytest.raises(InputError, match="past the limit"):
        faces("kind", path="set", colour=True)
