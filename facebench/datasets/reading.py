"""Decoding a catalogue's files, in batches, into one array."""

import hashlib
import math
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from threading import Lock
from typing import NamedTuple

import numpy as np

from facebench.cache import Entry, digest
from facebench.colour import CHANNELS, by_channel
from facebench.cores import in_parallel, slices
from facebench.datasets.catalogue import Catalogue
from facebench.datasets.copies.thumbnails import SIDE, thumbnail
from facebench.datasets.outcomes import Outcome, check_outcomes
from facebench.datasets.pixels.depth import OneDepth
from facebench.datasets.pixels.images import Picture, decode
from facebench.datasets.pixels.plain_png import Form, scanlines, unfiltered
from facebench.errors import InputError
from facebench.limits import MAX_STACK_BYTES
from facebench.preprocess.geometry import Placement, align
from facebench.types import Floats, Grey, ImageShape, Ints, Pixels, Progress, Shape

TASK = "Reading images"
# A JPEG is reduced in decoding only while it keeps this many pixels for each one of the output,
# and this many on its shorter side. Its mean error then stays well under one grey level.
OVERSAMPLING, SHORTEST_SIDE = 2.5, 320
_BATCH_BYTES, _MOST_IN_A_BATCH, _FEWEST_BATCHES = 2**18, 128, 32
# On files this small, threads lose more in handing over the interpreter than they gain, so they
# take turns. A turn that lasts this many seconds is waiting for a disk, and others may go ahead.
_SMALL_FILE, _LONGEST_TURN = 6000, 0.05


class Reading(NamedTuple):
    images: Pixels
    outcomes: list[Outcome]
    thumbnails: Grey  # empty unless they are to be compared
    shorter_sides: Ints
    store: Callable[[], None]  # puts it in the cache, which can go on beside other work


class _Photograph(NamedTuple):
    """A file that has been read, and has a face."""

    row: int
    content: str
    key: str
    eyes: Floats | None


def pixel_digest(pixels: Grey) -> str:
    return _hash(np.ascontiguousarray(pixels).data)


class Reader:
    """Each file's hash is looked up in the stack that was last stored for these settings, so
    that only new or changed files are decoded.
    """

    def __init__(
        self,
        found: Catalogue,
        source: OneDepth,
        shape: Shape | None,
        *,
        colour: bool = False,
        compares: bool = False,
    ) -> None:
        self.found, self.source, self.paths = found, source, source.paths
        self.shape, self.colour, self.cache = shape, colour, source.cache
        first, size = _first_readable(source, shape)
        count, self._file_bytes = len(self.paths), len(first) + 1
        self._images = _allocate(count, (*size, *[CHANNELS] * colour))
        self._are_thumbnails = compares and size == (SIDE, SIDE) and not found.eyes
        side = SIDE if compares and not self._are_thumbnails else 0
        self._thumbnails = np.zeros((count, side, side), np.uint8)
        self._shorter_sides = np.zeros(count, int)
        self._outcomes = [Outcome()] * count
        self._key = digest(first, shape, found.placement, found.eyes is not None, compares, colour)
        self._stored = self.cache.get("images", self._key) or {}
        keys, digests = (self._stored.get(name, np.empty(0)) for name in ("keys", "digests"))
        self._places = {key: row for row, key in enumerate(keys.tolist())}
        self._digests, self._stored_rows = digests.tolist(), np.full(count, -1)
        self._lock = Lock()

    def read(self, progress: Progress) -> Reading:
        count = len(self.paths)

        def read_batch(batch: slice) -> None:
            self._read(range(count)[batch])
            progress(TASK, batch.start, count)

        step = min(_BATCH_BYTES // self._file_bytes, _MOST_IN_A_BATCH, count // _FEWEST_BATCHES)
        in_parallel(read_batch, slices(count, step))
        progress(TASK, count, count)
        check_outcomes(self._outcomes, list(self.paths))
        arrays = {
            "images": self._images,
            "thumbnails": self._thumbnails,
            "shorter_sides": self._shorter_sides,
        }
        if len(self._digests) == count and (self._stored_rows == np.arange(count)).all():
            arrays = {name: self._stored[name] for name in arrays}
        else:
            for row in np.flatnonzero(self._stored_rows >= 0):
                for name, array in arrays.items():
                    array[row] = self._stored[name][self._stored_rows[row]]
        images, thumbnails, shorter_sides = arrays.values()
        thumbnails = images if self._are_thumbnails else thumbnails
        return Reading(
            images, self._outcomes, thumbnails, shorter_sides, lambda: self._store(arrays)
        )

    def _store(self, arrays: Entry) -> None:
        keys = [outcome.key for outcome in self._outcomes]
        if not self._places.keys() >= {*keys} - {""}:
            digests = np.array([outcome.digest for outcome in self._outcomes])
            self.cache.put(
                "images", self._key, arrays | {"keys": np.array(keys), "digests": digests}
            )

    def _read(self, rows: range) -> None:
        waiting: dict[Form, dict[int, bytes]] = defaultdict(dict)
        photographs = {}
        with self._turn(self._file_bytes):
            for row in rows:
                try:
                    data = self.source.read(self.paths[row])
                    if not (photograph := self._if_new(row, data)):
                        continue
                    if not self.found.picture and (plain := scanlines(data)):
                        photographs[row], waiting[plain[0]][row] = photograph, plain[1]
                    else:
                        self._place(photograph, self._decoded(photograph, data))
                except InputError as error:
                    self._outcomes[row] = Outcome(error=str(error))
        for form, lines in waiting.items():
            pictures = unfiltered(form, list(lines.values()), self.colour)
            with self._turn(max(self._file_bytes, self._images[0].nbytes)):
                for row, pixels in zip(lines, pictures, strict=True):
                    self._place(photographs[row], Picture.of(pixels))

    @contextmanager
    def _turn(self, size: int) -> Iterator[None]:
        is_ours = size < _SMALL_FILE and self._lock.acquire(timeout=_LONGEST_TURN)
        try:
            yield
        finally:
            if is_ours:
                self._lock.release()

    def _if_new(self, row: int, data: bytes) -> _Photograph | None:
        """None, and its outcome is settled, if it has no face or is stored."""
        key = content = _hash(data)
        eyes, size = None, (self._images.shape[1], self._images.shape[2])
        if self.found.eyes:
            if (eyes := self.found.eyes(self.paths[row])) is None:
                decode(data, self._name(row), 1)  # a damaged file is an error, not a missed face
                self._outcomes[row] = Outcome(content, "", content, size)
                return None
            key = _hash(content.encode() + np.asarray(eyes, float).tobytes())
        if (place := self._places.get(key)) is None:
            return _Photograph(row, content, key, eyes)
        self._stored_rows[row] = place
        self._outcomes[row] = Outcome(content, key, self._digests[place], size)
        return None

    def _decoded(self, photograph: _Photograph, data: bytes) -> Picture:
        """At the least scale that loses nothing in the stack."""
        name, shape, colour = self._name(photograph.row), self.shape, self.colour
        if shape is None:
            return decode(data, name, colour=colour)
        if photograph.eyes is None:
            at_least = max(SHORTEST_SIDE, int(OVERSAMPLING * max(shape)))
            return decode(data, name, at_least, colour=colour)
        left_x, right_x, _ = self.found.placement or Placement.whole_face(shape)
        shrink = math.dist(*photograph.eyes.tolist()) / ((right_x - left_x) * shape[1])
        if self.found.picture and not colour:
            return self.found.picture(self.paths[photograph.row], data, shrink / OVERSAMPLING)
        return decode(data, name, SHORTEST_SIDE, shrink / OVERSAMPLING, colour=colour)

    def _place(self, photograph: _Photograph, picture: Picture) -> None:
        (row, content, key, eyes), shape = photograph, self.shape
        if shape is None or eyes is None:
            image = hashed = picture.resized(shape) if shape else picture.pixels
        elif picture.has_eyes_at(eyes):
            at, placement, hashed = picture.from_full(eyes), self.found.placement, picture.pixels
            image = by_channel(lambda plane: align(plane, at, shape, placement), hashed)
        else:
            height, width = picture.full_shape
            self._outcomes[row] = Outcome(
                error=f"{self._name(row)}: its eyes, {eyes.tolist()}, are not two points of its "
                f"{width}x{height} pixels. Give them in pixels of the upright, full-size image"
            )
            return
        if image.shape == self._images.shape[1:]:
            self._images[row] = image
        if self._thumbnails.size:
            self._thumbnails[row] = thumbnail(picture)
        self._shorter_sides[row] = min(picture.full_shape)
        self._outcomes[row] = Outcome(content, key, pixel_digest(hashed), image.shape[:2])

    def _name(self, row: int) -> str:
        return self.found.files[self.paths[row]].name


def _hash(data: bytes | memoryview) -> str:
    return hashlib.sha256(data).hexdigest()[:32]


def _first_readable(source: OneDepth, shape: Shape | None) -> tuple[bytes, Shape]:
    """Its bytes, which tell data sets apart in the cache; and `shape`, or else its own."""
    for path in source.paths:
        with suppress(InputError):  # reported later, with all the others
            data = source.read(path)
            return data, shape or decode(data, path).full_shape
    return b"", shape or (0, 0)


def _allocate(count: int, shape: ImageShape) -> Pixels:
    if (size := count * math.prod(shape)) > MAX_STACK_BYTES:
        raise InputError(
            f"{count:,} images of {shape[1]}x{shape[0]} take {size / 2**30:.1f} GiB, past the "
            f"limit of {MAX_STACK_BYTES // 2**30} GiB. Set a smaller dataset.size, such as 128x128."
        )
    return np.zeros((count, *shape), np.uint8)
