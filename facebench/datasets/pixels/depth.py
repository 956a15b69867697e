"""One scale for all of a set's 16-bit and floating-point images.

A 16-bit file seldom says whether it uses 10, 12, 14 or 16 bits, and a dark image of one depth
looks like a bright image of another. Only the whole set can tell.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from threading import Lock

import numpy as np

from facebench.cache import Cache, Entry, digest
from facebench.datasets.catalogue import Catalogue
from facebench.datasets.pixels.deep import span_given
from facebench.datasets.pixels.images import needs_span, samples, with_span
from facebench.datasets.pixels.levels import Span, span_of, spread
from facebench.datasets.stores import File
from facebench.errors import InputError
from facebench.types import Array

SAMPLED_VALUES = 64
# If more than this share of a set would be so dark, its files probably differ in depth.
MOST_DARK, DARK = 0.1, 1 / 16


class OneDepth:
    """Reads the files at `paths`. The deep ones then carry the set's span, which `decode` obeys.

    The span is part of their bytes, and so of any cache key. The files are surveyed when the
    first deep one is read, so an 8-bit set costs nothing.
    """

    def __init__(self, files: Mapping[str, File], paths: Sequence[str], cache: Cache) -> None:
        self.files, self.paths, self.cache = files, paths, cache
        self._spans: dict[str, Span | str] | None = None
        self._lock = Lock()

    def read(self, path: str) -> bytes:
        data = self.files[path].read()
        try:
            return self._marked(path, data)
        except InputError as error:
            raise InputError(f"{self.files[path].name}: {error}") from None

    def file(self, path: str) -> File:
        def reader(most: int) -> bytes:
            data = self.files[path].reader(most)
            return data if most >= 0 else self._marked(path, data)

        return self.files[path]._replace(reader=reader)

    def _marked(self, path: str, data: bytes) -> bytes:
        if not needs_span(data):
            return data
        with self._lock:
            if self._spans is None:
                self._spans = _spans({each: self.files[each] for each in self.paths}, self.cache)
        if isinstance(span := self._spans.get(path), str):
            raise InputError(span)
        return with_span(data, span) if span else data


def at_one_depth(found: Catalogue, paths: Iterable[str], cache: Cache) -> Catalogue:
    """The catalogue whose files at `paths` are read as by `OneDepth`."""
    source = OneDepth(found.files, list(paths), cache)
    return replace(found, files={**found.files, **{p: source.file(p) for p in source.paths}})


def _spans(files: Mapping[str, File], cache: Cache) -> dict[str, Span | str]:
    """Each readable deep file's span, or else why it has none."""
    contents = {}
    for path, file in files.items():
        with suppress(InputError):  # reported when it is read, with every other damaged file
            if needs_span(data := file.read()):
                contents[path] = digest(data)
    deep = {path: files[path] for path in contents}
    survey = cache.fetch("depths", digest(contents), partial(_survey, deep))
    alike = defaultdict(list)
    for row, kind in enumerate(survey["kinds"].tolist()):
        alike[tuple(kind)].append(row)
    spans: dict[str, Span | str] = {}
    for (floats, white), rows in alike.items():
        paths, values = survey["paths"][rows].tolist(), survey["values"][rows]
        span = span_given(values if floats else values.astype(np.int64), white)
        spans |= dict.fromkeys(paths, span)
        peaks = values.max(axis=1)
        dark = np.flatnonzero((peaks > 0) & (peaks <= DARK * peaks.max()))
        if not white and len(dark) > MOST_DARK * len(paths):
            for index in dark:
                spans[paths[index]] = (
                    f"its values end at {peaks[index]:g} but those of {paths[peaks.argmax()]} at "
                    f"{peaks.max():g}, so they may differ in bit depth. Save all at one depth"
                )
    return spans


def _survey(files: Mapping[str, File]) -> Entry:
    paths, kinds, values = [], [], []
    for path, file in files.items():
        with suppress(InputError):
            stored = samples(file.read(), file.name)
            span_of(summary := _summary(stored.values))  # refuses nan
            paths.append(path)
            kinds.append((stored.values.dtype.kind == "f", stored.likely_white))
            values.append(summary)
    return {"paths": np.array(paths, str), "kinds": np.array(kinds), "values": np.array(values)}


def _summary(values: Array) -> Array:
    """The least and greatest values, and some of the others."""
    some = np.resize(spread(values.ravel(), SAMPLED_VALUES), SAMPLED_VALUES)
    return np.append(some, [values.min(), values.max()]).astype(np.float64)
