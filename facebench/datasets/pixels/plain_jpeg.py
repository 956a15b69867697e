"""Small JPEGs of the plainest kind, whose headers cost Pillow more to read than their pixels.

Whatever is unusual or damaged is declined, and left to `Image.open`.
"""

import struct
from contextlib import suppress

from PIL import Image

MOST_PIXELS = 256 * 256
_START, _END = b"\xff\xd8\xff\xe0\0\x10JFIF\0", b"\xff\xd9"
_FIRST_SEGMENT, _SEGMENT, _FRAME = 20, struct.Struct(">2H"), struct.Struct(">B2HB")
_BASELINE_FRAME, _SCAN = 0xFFC0, 0xFFDA
_IDLE = (0xFFC4, 0xFFDB, 0xFFDD, 0xFFFE)  # tables, the restart interval and comments
_MODES = {1: "L", 3: "RGB"}


def plain_jpeg(data: bytes) -> Image.Image | None:
    """The decoded image of a small baseline JFIF with no EXIF; None for any other file."""
    if not (data.startswith(_START) and data.endswith(_END)):
        return None
    with suppress(struct.error, ValueError, KeyError, OSError):
        at, frames = _FIRST_SEGMENT, []
        while (segment := _SEGMENT.unpack_from(data, at))[0] != _SCAN:
            if segment[0] == _BASELINE_FRAME:
                frames.append(_FRAME.unpack_from(data, at + 4))
            elif segment[0] not in _IDLE:
                return None
            at += 2 + segment[1]
        [(depth, height, width, channels)] = frames
        if depth == 8 and 0 < width * height <= MOST_PIXELS:
            mode = _MODES[channels]
            return Image.frombytes(mode, (width, height), data, "jpeg", mode, "")
    return None
