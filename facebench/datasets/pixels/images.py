"""From the bytes of an image file to an upright, 8-bit picture."""

import bz2
import gzip
import io
import re
import struct
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image, UnidentifiedImageError

from facebench.datasets.pixels.deep import (
    ORIENTATION,
    TIFF,
    Samples,
    check_pixels,
    deep_page,
    is_deep,
    orientation_of,
    read_deep,
)
from facebench.datasets.pixels.levels import WHITES, Span, flattened
from facebench.datasets.pixels.netpbm import NETPBM, read_netpbm
from facebench.datasets.pixels.plain_jpeg import plain_jpeg
from facebench.errors import InputError
from facebench.limits import MAX_FILE_BYTES, MAX_IMAGE_PIXELS
from facebench.types import Floats, Grey, Pixels, Shape

# Pillow's own threshold would warn of a phone's 108 megapixels, which are within our limit.
Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS and max(Image.MAX_IMAGE_PIXELS, MAX_IMAGE_PIXELS)

# The first five load without Pillow importing every plugin.
FORMATS = ("JPEG", "PNG", "PPM", "BMP", "GIF", "TIFF", "WEBP", "JPEG2000", "AVIF")
SIGNATURE = re.compile(
    rb"\xff\xd8\xff|\x89PNG|GIF8[79]a|P[1-6]\s+[#\d]|II\*\0|MM\0\*|BM.{4}\0{4}|RIFF.{4}WEBP"
    rb"|.{4}ftyp(?:hei[cxms]|hev[cx]|m[is]f1|avif)",
    re.DOTALL,
)
RAW = re.compile(r"\.(dng|cr[23]|nef|arw)\Z", re.IGNORECASE)
LFS_POINTER = b"version https://git-lfs.github.com/spec/"
LFS_REMEDY = "Install Git LFS, and run `git lfs pull` in the clone"
LFS_REASON = f"a Git LFS pointer, not the file itself. {LFS_REMEDY}"

# The brand mif1 is shared with AVIF, which then names itself among the next few.
_HEIC = re.compile(rb".{4}ftyp(?:hei[cxms]|hev[cx]|m[is]f1(?!.{0,24}avif))", re.DOTALL)
_EIGHT_BIT = re.compile(rb"\xff\xd8|\x89PNG.{20}\x08", re.DOTALL)
_PACKED = (b"BZh", b"\x1f\x8b")
_SPAN, _SPAN_MARK = struct.Struct("8s2d"), b"\0span\0\0\0"
# The EXIF orientations to transpose, and then to mirror left-right and top-bottom.
TRANSPOSED, MIRRORED, FLIPPED = (5, 6, 7, 8), (2, 3, 6, 7), (3, 4, 7, 8)


class Picture(NamedTuple):
    """An upright image, whose pixels are `scale` times as wide as the file's.

    A reduced image's edge pixels may overhang the photograph. `box` (left, top, right, bottom)
    is the part of `pixels` that the photograph covers.
    """

    pixels: Pixels
    scale: int
    box: tuple[float, float, float, float]

    @classmethod
    def of(cls, pixels: Pixels) -> "Picture":
        """The whole of these pixels."""
        return cls(pixels, 1, (0, 0, pixels.shape[1], pixels.shape[0]))

    @property
    def full_shape(self) -> Shape:
        left, top, right, bottom = self.box
        return round((bottom - top) * self.scale), round((right - left) * self.scale)

    def to_full(self, points: Floats) -> Floats:
        """Points (..., 2) of x, y in `pixels`, as points in the full-size upright image."""
        return np.asarray((points + 0.5 - self.box[:2]) * self.scale - 0.5)

    def from_full(self, points: Floats) -> Floats:
        """The inverse of `to_full`."""
        return np.asarray((points + 0.5) / self.scale + self.box[:2] - 0.5)

    def has_eyes_at(self, eyes: Floats) -> bool:
        """Whether (2, 2) of x, y are two separate points of the full-size image."""
        inside = (eyes >= -1).all() and (eyes <= self.full_shape[::-1]).all()
        return bool(inside and np.linalg.norm(eyes[1] - eyes[0]) >= 2)

    def resized(self, shape: Shape) -> Pixels:
        """Bilinear with antialiasing. An image of that shape comes through unchanged."""
        if self.scale == 1 and self.pixels.shape[:2] == shape:
            return self.pixels
        image = Image.fromarray(self.pixels)
        return np.asarray(image.resize(shape[::-1], Image.Resampling.BILINEAR, self.box))


def decode(
    data: bytes,
    name: object,
    at_least: int | None = None,
    most_scale: float = 8,
    *,
    colour: bool = False,
) -> Picture:
    """The picture in a file's bytes, grey or with `colour` RGB; `name` is for errors.

    With `at_least`, a JPEG is decoded at 1/2, 1/4 or 1/8 scale, as far as `most_scale` allows and
    its shorter side keeps that many pixels.
    """
    with _explained(data, name):
        span = None
        if data.startswith(_SPAN_MARK):
            span, data = Span(*_SPAN.unpack_from(data)[1:]), data[_SPAN.size :]
        return _decode(_unpacked(data), str(name), at_least, most_scale, span, colour)


def measure(data: bytes) -> tuple[str, Shape] | None:
    """A file's format and upright shape, from its header alone; None if that cannot be read."""
    with suppress(Exception):
        if (page := deep_page(data := _unpacked(data))) is not None:
            width, height = page.imagewidth, page.imagelength
            kind, orientation = "TIFF", page.tags.valueof(ORIENTATION, 1)
        else:
            with _open(data) as image:
                exif = Image.Exif()
                with suppress(SyntaxError, struct.error):
                    exif.load(image.info.get("exif") or b"")
                (width, height), orientation = image.size, exif.get(ORIENTATION, 1)
                kind = str(image.format)
        kind = {"MPO": "JPEG", "PPM": "PGM/PPM", "HEIF": "HEIC"}.get(kind, kind)
        return kind, (width, height) if orientation in TRANSPOSED else (height, width)
    return None


def read_picture(path: Path, shape: Shape) -> Grey:
    """One image file, brought to `shape`."""
    try:
        return decode(path.read_bytes(), path).resized(shape)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}.") from None


def needs_span(data: bytes) -> bool:
    """Whether it has more than 8 bits a sample, and may not be using them all."""
    if _EIGHT_BIT.match(data):
        return False
    with suppress(Exception):  # `decode` says what is wrong with it
        if header := NETPBM.match(head := _unpacked(data, 4096)):
            return int(header[4]) == WHITES[-1]
        return is_deep(_unpacked(data) if TIFF.match(head) else head)
    return False


def samples(data: bytes, name: object) -> Samples:
    """The stored numbers of a file that `needs_span`."""
    with _explained(data, name):
        stored = _samples(_unpacked(data), str(name))
        assert stored
        return stored


def with_span(data: bytes, span: Span) -> bytes:
    """The file's bytes, marked with the span that `decode` is to give them."""
    return _SPAN.pack(_SPAN_MARK, *span) + data


@contextmanager
def _explained(data: bytes, name: object) -> Iterator[None]:
    try:
        yield
        return
    except InputError as error:
        reason = str(error)
    except Image.DecompressionBombError:
        reason = f"past the limit of {MAX_IMAGE_PIXELS:,} pixels an image"
    except UnidentifiedImageError:
        reason = "not an image, or damaged" if data else "the file is empty"
    except MemoryError:
        raise
    except Exception as error:  # the decoders raise a dozen types on damaged files
        reason = f"truncated or damaged ({' '.join(str(error).split())})"
    raise InputError(f"{name}: {LFS_REASON if data.startswith(LFS_POINTER) else reason}") from None


def _open(data: bytes) -> Image.Image:
    if not _HEIC.match(data):
        return Image.open(io.BytesIO(data), formats=FORMATS)
    from pillow_heif import HeifImageFile

    # It applies the container's own rotation, and resets the EXIF tag that repeats it.
    image: Image.Image = HeifImageFile(io.BytesIO(data))
    return image


def _samples(data: bytes, name: str) -> Samples | None:
    if RAW.search(name) and not data.startswith(b"\xff\xd8"):
        raise InputError(
            "camera raw files are not read. Export it as JPEG or PNG under the same name"
        )
    header = NETPBM.match(data)
    return read_netpbm(data, header) if header else read_deep(data)


def _decode(
    data: bytes, name: str, at_least: int | None, most_scale: float, span: Span | None, colour: bool
) -> Picture:
    scale = 1
    if stored := _samples(data, name):
        pixels, orientation = stored.pixels(span, colour), stored.orientation
    elif (plain := plain_jpeg(data)) and not (at_least and min(plain.size) >= 2 * at_least):
        pixels, orientation = flattened(plain, colour), 1
    else:
        with _open(data) as image:
            width, height = image.size
            check_pixels(width, height)
            room = int(min(most_scale, min(width, height) / at_least)) if at_least else 1
            if room > 1 and image.format != "HEIF":  # whose draft is a stored thumbnail
                draft = image.draft("RGB" if colour else "L", (width // room, height // room))
                scale = round(width / draft[1][2]) if draft else 1
            image.load()
            # Read after loading, because Pillow turns a TIFF upright itself and drops the tag.
            pixels, orientation = flattened(image, colour), orientation_of(image)
    across, down = (width / scale, height / scale) if scale > 1 else pixels.shape[1::-1]
    mirror, flip = orientation in MIRRORED, orientation in FLIPPED
    if orientation in TRANSPOSED:
        pixels, across, down = pixels.swapaxes(0, 1), down, across
    left, top = mirror * (pixels.shape[1] - across), flip * (pixels.shape[0] - down)
    pixels = np.ascontiguousarray(pixels[:: -1 if flip else 1, :: -1 if mirror else 1])
    return Picture(pixels, scale, (left, top, left + across, top + down))


def _unpacked(data: bytes, most: int | None = None) -> bytes:
    if not data.startswith(_PACKED):
        return data
    packed = io.BytesIO(data)
    with bz2.BZ2File(packed) if data.startswith(b"BZh") else gzip.GzipFile(fileobj=packed) as file:
        data = file.read(most or MAX_FILE_BYTES + 1)
    if len(data) > MAX_FILE_BYTES:
        raise InputError(f"unpacks past the limit of {MAX_FILE_BYTES // 2**20} MiB a file")
    return data
