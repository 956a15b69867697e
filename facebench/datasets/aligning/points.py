"""The five points of the face in each of a catalogue's photographs."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import numpy as np

from facebench.align.detectors import Detector, load_detector
from facebench.align.finder import FacePoints, find_face
from facebench.align.opencv import cv2
from facebench.cache import Cache, digest
from facebench.cores import on_threads
from facebench.datasets.catalogue import Catalogue
from facebench.datasets.pixels.depth import at_one_depth
from facebench.datasets.pixels.images import Picture, decode
from facebench.datasets.sets.pinned import MODELS, fetch_model
from facebench.errors import InputError
from facebench.types import Floats, Progress, quiet

# A JPEG is decoded at a reduced scale that leaves at least this many pixels on its shorter side.
SHORTEST_SIDE = 640


class Finder:
    """A detector and its refinement, for any number of threads.

    `detector` is "yunet", "cascade" or a file. Left out, it is YuNet where that can be had.
    """

    def __init__(self, detector: str | Path | None = None, progress: Progress = quiet) -> None:
        try:
            self.file, self.name = _chosen(detector, progress)
            self._own = threading.local()
            self._own.detector = load_detector(self.file)  # refuse a bad one before any work
        except InputError as error:
            raise InputError(str(error), "dataset.detector" if detector else "") from None
        self.key = digest(self.file and self.file.read_bytes(), cv2.__version__)

    @property
    def detector(self) -> Detector:
        """This thread's own."""
        if not hasattr(self._own, "detector"):
            self._own.detector = load_detector(self.file)
        detector: Detector = self._own.detector
        return detector

    def __call__(self, picture: Picture) -> FacePoints | None:
        """In pixels of the full-size image."""
        face = find_face(picture.pixels, self.detector)
        return face and face.moved(picture.to_full)


class FaceSearch:
    """Each photograph's face, found when it is first asked for, unless its bytes are cached."""

    def __init__(
        self, found: Catalogue, paths: Sequence[str], finder: Finder, cache: Cache
    ) -> None:
        self.finder, self._cache = finder, cache
        self.faces: dict[str, FacePoints | None] = {}  # by path, of those asked for
        self._files = at_one_depth(found, paths, cache).files
        self._key = digest(finder.key, found.about.name)
        stored = cache.get("points", self._key)
        self._rows = (
            dict(zip(stored["keys"].tolist(), stored["rows"], strict=True)) if stored else {}
        )
        self._saved, self._last = len(self._rows), threading.local()

    def face(self, path: str) -> FacePoints | None:
        if path not in self.faces:
            data = (file := self._files[path]).read()
            if (content := digest(data)) not in self._rows:
                self._last.path, self._last.picture = path, decode(data, file.name, SHORTEST_SIDE)
                self._rows[content] = _row(self.finder(self._last.picture))
            self.faces[path] = _face(self._rows[content])
        return self.faces[path]

    def eyes(self, path: str) -> Floats | None:
        return face.eyes if (face := self.face(path)) else None

    def picture(self, path: str, data: bytes, most_scale: float) -> Picture:
        """The photograph, to cut its face from. It is not decoded again if the search's serves."""
        if getattr(self._last, "path", None) == path:
            picture: Picture = self._last.picture
            if picture.scale <= max(most_scale, 1):
                return picture
        return decode(data, self._files[path].name, SHORTEST_SIDE, most_scale)

    def all(self, paths: Sequence[str], jobs: int, progress: Progress) -> list[FacePoints | None]:
        """The faces at `paths`, on threads. An unreadable file has none: loading reports it."""

        def readable(path: str) -> FacePoints | None:
            try:
                return self.face(path)
            except InputError:
                return None

        with self.running():
            return on_threads(readable, paths, jobs, partial(progress, "Finding eyes"))

    @contextmanager
    def running(self) -> Iterator[None]:
        """What is found inside this block is cached, even if it is interrupted."""
        try:
            with one_thread_each():
                yield
        finally:
            if len(self._rows) > self._saved:
                keys, rows = zip(*self._rows.items(), strict=True)
                self._cache.put(
                    "points", self._key, {"keys": np.array(keys), "rows": np.array(rows)}
                )
                self._saved = len(keys)


@contextmanager
def one_thread_each() -> Iterator[None]:
    """Photographs are shared among threads already, so OpenCV's own would only spin."""
    threads = cv2.getNumThreads()
    cv2.setNumThreads(1)
    try:
        yield
    finally:
        cv2.setNumThreads(threads)


def _chosen(detector: str | Path | None, progress: Progress) -> tuple[Path | None, str]:
    """The detector's file, or None for OpenCV's cascade, and its name."""
    if detector == "cascade":
        return None, "OpenCV's cascade"
    if detector not in (None, "yunet"):
        return Path(str(detector)), Path(str(detector)).name
    try:
        return fetch_model("yunet", progress), MODELS["yunet"].title
    except InputError:
        if detector:
            raise
        return None, "OpenCV's cascade, as YuNet could not be fetched"


def _row(face: FacePoints | None) -> Floats:
    row = np.full(12, np.nan)
    if face:
        points = face.eyes if face.five is None else face.five
        row[: points.size], row[-2:] = points.ravel(), (face.sure, face.others)
    return row


def _face(row: Floats) -> FacePoints | None:
    if np.isnan(row[0]):
        return None
    points = row[:10].reshape(5, 2)
    lower = None if np.isnan(points).any() else points[2:]
    return FacePoints(points[:2], lower, bool(row[10]), int(row[11]))
