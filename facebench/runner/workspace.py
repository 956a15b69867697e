"""The images as a method sees them, computed once and shared by every fold and classifier."""

from collections import deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import partial
from threading import Lock
from time import perf_counter
from typing import Any
from weakref import WeakValueDictionary

import numpy as np
import pandas as pd

from facebench.cache import Cache, digest
from facebench.cores import in_parallel
from facebench.datasets.faces import Faces, Landmarks
from facebench.models.component import Chain, Component, accepted
from facebench.preprocess.apply import prepare
from facebench.preprocess.own import image_by_image
from facebench.rows import Rows
from facebench.types import Floats, Grey, Ints

PIECE_PIXELS = 2**19
# Features that come faster than this, in bytes a second, are made again about as soon as read.
WORTH_CACHING, ALWAYS_CACHED = 10**8, 2**18
KEPT_BYTES = 2**29  # of matrices that no running job uses, but a later one may


@dataclass(frozen=True)
class Representation:
    """What is done to each image on its own, so that nothing learnt can leak through it."""

    source: str  # the key of the faces
    changes: Chain
    steps: Chain
    descriptor: Component | None  # a method that works image by image
    seed: int
    partners: Ints | None = None  # of a composite: the image that gives each its other half
    landmarks: str = ""  # as in Traits.reads_landmarks
    key: str = field(default="", compare=False)  # a hash of the above
    is_cacheable: bool = field(default=False, compare=False)

    @property
    def reads_pixels(self) -> bool:
        return not self.descriptor or self.descriptor.traits.reads_pixels


class Matrix:
    """An (n, d) matrix that threads fill in together, a piece each, when they first need it."""

    def __init__(self, rows: int, step: int, compute: Callable[[slice], Floats]) -> None:
        self._rows, self._compute = rows, compute
        self._pieces = {start: Lock() for start in range(0, rows, step)}
        self._missing = set(self._pieces)
        self._step = step
        self.is_changed = False  # by a condition
        self._lock = Lock()
        self._data: Floats | None = None
        self._gram: Floats | None = None

    @property
    def nbytes(self) -> int:
        return sum(part.nbytes for part in (self._data, self._gram) if part is not None)

    def data(self) -> Floats:
        in_parallel(partial(self._fill, wait=False), sorted(self._missing.copy()))
        for start in sorted(self._missing.copy()):  # other jobs are at these
            self._fill(start, wait=True)
        assert self._data is not None
        return self._data

    def rows(self, with_gram: bool) -> Rows:
        rows = Rows.of(self.data())
        if not with_gram:
            return rows
        with self._lock:
            if self._gram is None:
                self._gram = rows.inner(rows, np.zeros(rows.shape[1]))
        return Rows(rows.data, rows.index, self._gram)

    def _fill(self, start: int, wait: bool) -> None:
        if not self._pieces[start].acquire(blocking=wait):
            return
        try:
            if start in self._missing:
                piece = slice(start, start + self._step)
                values = self._compute(piece)
                with self._lock:
                    if self._data is None:
                        self._data = np.empty((self._rows, values.shape[1]), values.dtype)
                self._data[piece] = values
                self._missing.remove(start)
        finally:
            self._pieces[start].release()


class Workspace:
    """One process's matrices. One stays while a job uses it, or while it is recent and small."""

    def __init__(self, cache: Cache) -> None:
        self.cache = cache
        self._lock = Lock()
        self._live: WeakValueDictionary[str, Matrix] = WeakValueDictionary()
        self._recent: deque[Matrix] = deque()

    def matrix(self, faces: Faces, form: Representation) -> Matrix:
        with self._lock:
            if (matrix := self._live.get(form.key)) is None:
                step = max(1, PIECE_PIXELS // faces.images[0].size)
                if not form.reads_pixels:
                    step = len(faces.images)  # so that one error lists all the missing rows
                matrix = Matrix(len(faces.images), step, self._describer(faces, form))
                matrix.is_changed = bool(form.changes)
                self._live[form.key] = matrix
            if matrix in self._recent:
                self._recent.remove(matrix)
            self._recent.append(matrix)
            # Each fold goes back from a condition's images to the unchanged ones.
            least = 1 + any(each.is_changed for each in self._recent)
            while len(self._recent) > least and sum(m.nbytes for m in self._recent) > KEPT_BYTES:
                self._recent.popleft()
            return matrix

    def background(self, faces: Faces, form: Representation) -> Floats | None:
        """The background images in the same form, where there are any and it reads pixels."""
        if faces.background is None or not form.reads_pixels or form.landmarks:
            return None
        unnamed = pd.DataFrame({"path": [""] * len(faces.background)})
        others = replace(faces, images=faces.background, table=unnamed)
        if form.partners is not None:
            form = replace(form, partners=np.roll(np.arange(len(unnamed)), len(unnamed) // 2))
        return self.matrix(others, replace(form, key=digest(form.key, "background"))).data().copy()

    def _describer(self, faces: Faces, form: Representation) -> Callable[[slice], Floats]:
        def compute(piece: slice) -> Floats:
            if form.landmarks and faces.landmarks:
                return _marked_rows(faces.landmarks, piece, form)
            stack = faces.images[piece]
            partners = None if form.partners is None else faces.images[form.partners[piece]]
            X = flat_pixels(stack if form.reads_pixels else stack[:, :1, :1], form, partners)
            if form.descriptor is None:
                return X
            method = form.descriptor.build(
                image_shape=faces.images.shape[1:], random_state=form.seed
            )
            with form.descriptor.blamed():
                paths = accepted(method.transform, paths=faces.table["path"][piece].tolist())
                return np.asarray(method.fit(X).transform(X, **paths))

        def fetch(piece: slice) -> Floats:
            if entry := cache.get("features", key := digest(form.key, piece.start)):
                return entry["X"]
            started = perf_counter()
            X = compute(piece)
            if X.nbytes <= max(ALWAYS_CACHED, (perf_counter() - started) * WORTH_CACHING):
                cache.put("features", key, {"X": X})
            return X

        cache = self.cache
        is_costly = form.steps or (form.descriptor and form.descriptor.name != "pixels")
        return fetch if is_costly and form.is_cacheable else compute


def flat_pixels(stack: Grey, form: Representation, partners: Grey | None = None) -> Floats:
    """The stack under its conditions and preprocessing, (n, pixels)."""

    def built(chain: Iterable[Component]) -> list[Any]:
        return [link.build() if link.is_builtin else partial(_own_step, link) for link in chain]

    prepared = prepare(stack, built(form.changes), built(form.steps), form.seed, partners)
    return prepared.reshape(len(stack), -1)


def _marked_rows(landmarks: Landmarks, piece: slice, form: Representation) -> Floats:
    points = landmarks.in_portraits[piece].astype(np.float32)
    pixels = [] if form.landmarks == "alone" else [flat_pixels(landmarks.portraits[piece], form)]
    return np.hstack([*pixels, points.reshape(len(points), -1)])


def _own_step(step: Component, images: Floats) -> Floats:
    with step.blamed():
        return image_by_image(step.build(), step.takes_stack, images)
