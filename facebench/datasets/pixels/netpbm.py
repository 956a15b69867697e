"""Binary PGM and PPM. Pillow reads odd depths pixel by pixel, and misreads CR LF unawares."""

import re

import numpy as np

from facebench.datasets.pixels.deep import Samples, check_pixels
from facebench.datasets.pixels.levels import WHITES, Span, eight_bit
from facebench.errors import InputError

NETPBM = re.compile(rb"P([56])" + rb"(?:\s|#[^\r\n]*+)++(\d{1,9})" * 3 + rb"(\s)")


def read_netpbm(data: bytes, header: re.Match[bytes]) -> Samples:
    width, height, white = map(int, header.group(2, 3, 4))
    check_pixels(width, height)
    if not 0 < white < 65536 or not width * height:
        raise InputError("its header is damaged")
    shape = (height, width, 3) if header[1] == b"6" else (height, width)
    dtype = np.dtype(">u2" if white > 255 else "u1")
    length = width * height * (3 if header[1] == b"6" else 1) * dtype.itemsize
    body = data[header.end() :]
    if header[5] == b"\r" and body.startswith(b"\n") and len(body) != length:
        body = body[1:] if len(body) == length + 1 else body[1:].replace(b"\r\n", b"\n")
        if len(body) != length:
            raise InputError("damaged by a conversion of line ends. Copy it again, as binary")
    if len(body) < length:
        raise InputError(f"truncated: {len(body):,} of {length:,} bytes of pixels")
    values = np.frombuffer(body[:length], dtype).reshape(shape)
    if white == WHITES[-1]:  # as many writers put for any 16-bit array
        return Samples(values)
    return Samples(eight_bit(values, Span(0, white)))
