"""Where facebench keeps its own files, and how it reads text and writes whole files."""

import math
import os
import re
import uuid
from codecs import BOM_UTF8
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from platformdirs import user_data_path

from facebench.errors import InputError

_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]
_BINARY = re.compile(r"[\x01-\x08\x0e-\x19]")  # control characters that no editor writes
_MISREAD_MARK = BOM_UTF8.decode("cp1252")  # of UTF-8 to which text in a code page was added


def home() -> Path:
    """The folder for downloads and caches."""
    return Path(os.environ.get("FACEBENCH_HOME") or user_data_path("facebench")).expanduser()


def decode_text(data: bytes, name: object) -> str:
    """The text of a config or table. `name` is only for the error."""
    from charset_normalizer import from_bytes

    # With one character to judge by, it takes the first encoding that fits, and guesses nothing.
    match = from_bytes(data, 1, 1, math.inf, _ENCODINGS, preemptive_behaviour=False).best()
    if match is None or len(_BINARY.findall(text := str(match), 0, 4096)) > 2:
        raise InputError(f"{name}: not a text file, or in a rare encoding. Save it as UTF-8.")
    if text.startswith(_MISREAD_MARK):
        raise InputError(f"{name}: only part of it is UTF-8. Check its accents, and save it again.")
    return text


def check_parents(path: Path, contents: str) -> None:
    if blocker := next((parent for parent in path.parents if parent.is_file()), None):
        raise InputError(
            f"{blocker} is a file, so it cannot hold {contents}. Choose another --out."
        )


def names_to_keep(path: Path) -> Iterator[Path]:
    """Where a user's file goes when one of ours takes its name: a.yours.png, a.yours2.png, ..."""
    return (path.with_stem(f"{path.stem}.yours{n if n > 1 else ''}") for n in count(1))


def write_whole(path: Path, data: bytes) -> None:
    with replacing(path) as scratch:
        scratch.write_bytes(data)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path that becomes `path` on success, so no reader sees half a file."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{uuid.uuid4().hex}{path.suffix}")
    try:
        yield scratch
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)
