"""Small PNGs of the plainest kind, many at a time. Opening each costs more than decoding it.

Whatever is unusual or damaged is declined, and left to `decode`.
"""

import re
import struct
import zlib
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from PIL import Image

from facebench.datasets.pixels.levels import flattened
from facebench.types import Pixels

MOST_PIXELS = 256 * 256
_START, _END = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", b"\0\0\0\0IEND\xaeB`\x82"
_HEADER_BYTES, _CHUNK = 33, struct.Struct(">I4s")
_MODES = {0: "L", 2: "RGB", 4: "LA", 6: "RGBA"}  # by colour type
_FILTERS = bytes(range(5))
# Chunks that say nothing of transparency or orientation, with their lengths.
_IDLE = re.compile(
    rb"\0\0\0(\x09pHYs|\x04gAMA|\x01sRGB|\x20cHRM|\x07tIME|[\x02\x06]bKGD"
    rb"|.tEXt(Software\0|Comment\0|date:))",
    re.DOTALL,
)


class Form(NamedTuple):
    width: int
    height: int
    mode: str
    row_bytes: int  # with the byte that names the row's filter


def scanlines(data: bytes) -> tuple[Form, bytes] | None:
    """A plain PNG's rows, inflated but still filtered; None for any other file."""
    if not (plain := deflated(data)):
        return None
    form, inflater = plain[0], zlib.decompressobj()
    size = form.height * form.row_bytes
    try:
        rows = inflater.decompress(plain[1], size + 1)
    except zlib.error:
        return None
    is_whole = inflater.eof and len(rows) == size
    return (form, rows) if is_whole and not rows[:: form.row_bytes].strip(_FILTERS) else None


def deflated(data: bytes) -> tuple[Form, bytes] | None:
    """A plain PNG's stream of pixels; None for any other file."""
    if not (data.endswith(_END) and (form := _form(data[:_HEADER_BYTES]))):
        return None
    at, end, packed, last = _HEADER_BYTES, len(data) - len(_END), [], 0
    while at < end:
        length, kind = _CHUNK.unpack_from(data, at)
        after = at + length + 12
        if kind == b"IDAT" and last in (0, at):
            packed.append(data[at + 8 : after - 4])
            last = after
        elif not (_IDLE.match(data, at) and _is_intact(data[at:after])):
            return None
        at = after
    return (form, b"".join(packed)) if at == end else None


def unfiltered(form: Form, each: Sequence[bytes], colour: bool) -> Pixels:
    """The pictures (n, height, width[, 3]) with these `scanlines`, decoded as one tall image.

    A row of zeros lies over each, which is what PNG's filters take to be above the first.
    """
    rows = bytes(form.row_bytes).join([b"", *each])
    size = form.width, (form.height + 1) * len(each)
    tall = Image.frombytes(form.mode, size, zlib.compress(rows, 0), "zip", form.mode)
    pixels = flattened(tall, colour)
    return pixels.reshape(len(each), form.height + 1, *pixels.shape[1:])[:, 1:]


@lru_cache(maxsize=64)
def _form(header: bytes) -> Form | None:
    if not (header.startswith(_START) and len(header) == _HEADER_BYTES and _is_intact(header[8:])):
        return None
    width, height, depth, kind, *methods = struct.unpack_from(">2I5B", header, len(_START))
    if depth != 8 or kind not in _MODES or any(methods) or not 0 < width * height <= MOST_PIXELS:
        return None
    return Form(width, height, _MODES[kind], 1 + width * len(_MODES[kind]))


def _is_intact(chunk: bytes) -> bool:
    return zlib.crc32(chunk[4:-4]) == int.from_bytes(chunk[-4:])
