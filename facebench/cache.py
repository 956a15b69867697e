"""A store of arrays, keyed by the content that they were computed from."""

import hashlib
import json
import os
import re
import zlib
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import BinaryIO

import numpy as np
from numpy.lib.format import read_array

from facebench.errors import InputError
from facebench.files import home, replacing
from facebench.types import Array

Entry = dict[str, Array]

DEFAULT_LIMIT_GIB = 5.0
OVERSHOOT = 0.1  # the share of its limit that a run adds to the cache before trimming it
SUFFIX = ".facebench-cache"
CHECKSUM_BYTES = 4
NUMERIC_LIBRARIES = ("numpy", "scipy", "scikit-learn", "scikit-image", "pillow", "pandas")


def digest(*parts: object) -> str:
    """A hash of bytes, numeric arrays and JSON values, however nested."""

    def plain(value: object) -> object:
        if isinstance(value, np.ndarray) and value.dtype != object:
            return [value.dtype.str, value.shape, plain(np.ascontiguousarray(value).data)]
        if isinstance(value, bytes | memoryview):
            return hashlib.sha256(value).hexdigest()
        if isinstance(value, np.generic):
            return value.item()
        raise TypeError(f"{type(value).__name__} has no stable content to hash")

    return hashlib.sha256(json.dumps(parts, default=plain).encode()).hexdigest()[:32]


@cache
def library_versions() -> dict[str, str]:
    return {name: version(name) for name in NUMERIC_LIBRARIES}


@cache
def code_version() -> str:
    """Changes with facebench's source or a numeric library, and so retires every entry."""
    sources = []
    for folder, inner, names in os.walk(Path(__file__).parent):  # rglob is several times slower
        inner[:] = sorted(set(inner) - {"__pycache__"})
        for name in sorted(name for name in names if name.endswith(".py")):
            with open(f"{folder}/{name}", "rb", buffering=0) as file:  # noqa: PTH123
                sources.append(file.read())
    return digest(sources, library_versions())


@dataclass(frozen=True)
class Cache:
    """With no folder, nothing is kept.

    An entry's file is a checksum of all that follows, then its names and each array as .npy.
    The checksums in an .npz would leave out its directory, and come after a header is believed.
    """

    folder: Path | None = None
    limit: int = int(DEFAULT_LIMIT_GIB * 2**30)
    _added: Counter[str] = field(default_factory=Counter, init=False, repr=False, compare=False)

    @classmethod
    def default(cls) -> "Cache":
        setting = os.environ.get("FACEBENCH_CACHE_GIB") or DEFAULT_LIMIT_GIB
        try:
            return cls(home() / "cache", int(float(setting) * 2**30))
        except (ValueError, OverflowError):
            raise InputError(
                f"FACEBENCH_CACHE_GIB is '{setting}'. Set it to a number of GiB, such as 5."
            ) from None

    def get(self, kind: str, key: str) -> Entry | None:
        """The entry, or None when it is absent or damaged."""
        if self.folder is None or self.limit <= 0:
            return None
        path = self._path(self.folder, kind, key)
        try:
            with path.open("rb") as file:
                if file.read(CHECKSUM_BYTES) != _checksum(file):
                    return None
                file.seek(CHECKSUM_BYTES)
                entry = {name: read_array(file) for name in read_array(file).tolist()}
        except (OSError, ValueError):
            return None
        with suppress(OSError):  # a cache that is read-only still serves
            os.utime(path)
        return entry

    def put(self, kind: str, key: str, entry: Entry) -> None:
        """Keep the entry if there is room. A full disk costs only the time to compute it again."""
        size = sum(array.nbytes for array in entry.values())
        if self.folder is None or size >= self.limit:
            return
        path = self._path(self.folder, kind, key)
        with suppress(OSError), replacing(path) as scratch, scratch.open("w+b") as file:
            file.seek(CHECKSUM_BYTES)
            for array in (np.array(list(entry)), *entry.values()):
                np.save(file, array)
            checksum = _checksum(file)
            file.seek(0)
            file.write(checksum)
        self._added["bytes"] += size
        if self._added["bytes"] > OVERSHOOT * self.limit:
            self._added.clear()
            self.trim()

    def fetch(self, kind: str, key: str, compute: Callable[[], Entry]) -> Entry:
        """The stored entry, or else the result of `compute`, which is then stored."""
        if (entry := self.get(kind, key)) is None:
            self.put(kind, key, entry := compute())
        return entry

    def entries(self) -> dict[Path, os.stat_result]:
        """Every file that facebench stored, and no other. Its folder's name is its kind."""
        found = {}
        for path in self.folder.glob("*/*") if self.folder else ():
            with suppress(OSError):  # another run may have just removed it
                if path.suffix == SUFFIX or _is_npz_entry(path):
                    found[path] = path.stat()
        return found

    def trim(self, limit: int | None = None) -> None:
        """Remove the entries used longest ago until the rest fit the limit."""
        if limit is None and self.limit <= 0:
            return  # turning the cache off for one run must not empty it
        room = self.limit if limit is None else limit
        for path, stat in sorted(self.entries().items(), key=lambda item: -item[1].st_mtime):
            room -= max(stat.st_size, 1)
            if room < 0:
                with suppress(OSError):
                    path.unlink()

    @staticmethod
    def _path(folder: Path, kind: str, key: str) -> Path:
        return folder / kind / f"{digest(key, code_version())}{SUFFIX}"


def _checksum(file: BinaryIO) -> bytes:
    """The CRC-32 of all but the checksum's own place. Any one flipped bit changes it."""
    file.seek(CHECKSUM_BYTES)
    crc = 0
    while block := file.read(2**18):
        crc = zlib.crc32(block, crc)
    return crc.to_bytes(CHECKSUM_BYTES)


def _is_npz_entry(path: Path) -> bool:
    """Earlier versions left zips named by a hash, whose first member is `_names`."""
    if not re.fullmatch(r"(images|features|jobs)/\.?[0-9a-f]{32}\.npz", "/".join(path.parts[-2:])):
        return False
    with path.open("rb") as file:
        return file.read(40)[30:] == b"_names.npy"
