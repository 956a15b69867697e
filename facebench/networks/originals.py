"""A data set's photographs again, in colour and framed for one network."""

import math
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from facebench.cache import Cache, digest
from facebench.colour import CHANNELS
from facebench.cores import on_threads
from facebench.datasets.aligning.automatic import crowded_notes
from facebench.datasets.catalogue import Catalogue
from facebench.datasets.faces import Faces
from facebench.datasets.network_spec import NetworkSpec
from facebench.datasets.pixels.array_files import files_of_stack
from facebench.datasets.pixels.depth import at_one_depth
from facebench.datasets.pixels.images import decode
from facebench.datasets.stack import read_images
from facebench.errors import InputError, listing
from facebench.limits import MAX_STACK_BYTES
from facebench.networks.crops import Crop
from facebench.networks.opening import framing, open_network
from facebench.types import Floats, Pixels, Progress, Shape, quiet

USUAL_SIDE = 224  # of a network that resizes for itself
SHORTEST_SIDE = 320  # a JPEG is reduced in decoding while it keeps this, and the crop's own detail


class Framed(NamedTuple):
    images: Pixels
    notes: tuple[str, ...] = ()


@dataclass
class Originals:
    """Whatever a network takes has the rows of `faces`, so that all methods meet the same splits.

    `detector` serves where the data set has no eyes.
    """

    faces: Faces
    jobs: int = 1
    cache: Cache = field(default_factory=Cache)
    progress: Progress = quiet
    detector: str | Path | None = None
    _done: dict[object, Framed] = field(default_factory=dict)

    def for_network(self, spec: NetworkSpec, shape: Shape | None = None) -> Faces:
        """At the network's own size, if it has one; else at `shape`, or one that suits."""
        kind, shape = framing(spec), open_network(spec, self.progress).shape or shape
        if (name := (kind, shape, spec.zoom)) not in self._done:
            found = self.faces.source or _as_files(self.faces)
            paths = [*self.faces.table["path"], *found.background]
            if kind == "none":
                found = replace(found, eyes=None)
            if shape is None:
                shape = (USUAL_SIDE,) * 2 if found.eyes or kind == "face" else _own(found, paths[0])
            if (size := len(paths) * math.prod(shape) * CHANNELS) > MAX_STACK_BYTES:
                raise InputError(
                    f"{len(paths):,} colour crops of {shape[1]}x{shape[0]} for {spec.title} take "
                    f"{size / 2**30:.1f} GiB, past the limit of {MAX_STACK_BYTES // 2**30} GiB. "
                    "Use fewer images, or save the features and give them as file."
                )
            if kind == "face":
                self._done[name] = self._cropped(found, paths, Crop(shape, spec.zoom))
            else:
                means = self.jobs, self.cache, self.progress
                self._done[name] = Framed(read_images(found, paths, shape, *means, colour=True))
        (images, notes), count = self._done[name], len(self.faces.table)
        return replace(
            self.faces,
            images=images[:count],
            background=images[count:] if len(images) > count else None,
            about=replace(self.faces.about, notes=notes),
            grey=None,
        )

    def _cropped(self, found: Catalogue, paths: list[str], crop: Crop) -> Framed:
        """Each file is decoded once, both to find its face and to cut it out."""
        files = at_one_depth(found, paths, self.cache).files
        finder = None
        if not found.eyes:  # only then is OpenCV needed
            from facebench.datasets.aligning.points import Finder
            from facebench.networks.spotting import spot

            finder = Finder(self.detector, self.progress)
        name = digest(files[paths[0]].read(), len(paths), crop, finder and finder.key)
        stored = self.cache.get("crops", name) or {}
        places = {key: row for row, key in enumerate(stored["keys"].tolist())} if stored else {}
        images = np.zeros((len(paths), *crop.shape, CHANNELS), np.uint8)
        points, shapes = np.full((len(paths), 2, 2), np.nan), np.zeros((len(paths), 2), int)
        keys, others = [""] * len(paths), np.zeros(len(paths), int)

        def read(row: int, at: Floats | None = None) -> None:
            data = files[paths[row]].read()
            picture = decode(data, paths[row], SHORTEST_SIDE, colour=True)
            shapes[row] = picture.full_shape
            if at is None and finder:
                at, others[row] = spot(finder, picture) or (None, 0)
            if at is None:
                images[row] = picture.resized(crop.shape)
                return
            if (scale := max(math.dist(*at[:2]) / math.dist(*crop.points[:2]), 1)) < picture.scale:
                picture = decode(data, paths[row], SHORTEST_SIDE, scale, colour=True)
            images[row], points[row] = crop.cut(picture, at), at[:2]

        def fetch(row: int) -> None:
            at = found.five_points.get(paths[row], found.eyes(paths[row])) if found.eyes else None
            keys[row] = digest(files[paths[row]].read(), at)
            if (place := places.get(keys[row])) is None:
                read(row, at)
            else:
                images[row], points[row] = stored["images"][place], stored["points"][place]
                shapes[row], others[row] = stored["shapes"][place], stored["others"][place]

        tell = partial(self.progress, "Cropping faces")
        on_threads(fetch, range(len(paths)), self.jobs, tell)
        if not places.keys() >= set(keys):
            entry = {"keys": np.array(keys), "images": images, "points": points, "shapes": shapes}
            self.cache.put("crops", name, entry | {"others": others})
        if finder is None:
            return Framed(images)

        notes = [f"For networks, faces were found by {finder.name} and cropped from the originals."]
        notes += crowded_notes(np.array(paths)[others > 0].tolist())
        if (lost := np.isnan(points[:, 0, 0])).any():
            usual = _usual_eyes(points, shapes)
            guessed = [row for row in np.flatnonzero(lost).tolist() if (*shapes[row],) in usual]
            on_threads(lambda row: read(row, usual[(*shapes[row],)]), guessed, self.jobs, tell)
            notes.append(
                f"For networks, no face was found in {lost.sum():,} image(s): "
                f"{listing(np.array(paths)[lost], 3)}. They are still tested: {len(guessed):,} "
                f"cropped where others of their size have the face, {lost.sum() - len(guessed):,} "
                "whole. dataset.eyes gives the eyes; crop: none leaves images uncropped."
            )
        return Framed(images, tuple(notes))


def _usual_eyes(points: Floats, shapes: Floats) -> dict[tuple[int, ...], Floats]:
    """The median eyes of each size of image whose faces were mostly found, and in one place."""
    usual, is_found = {}, ~np.isnan(points[:, 0, 0])
    for shape in np.unique(shapes[~is_found], axis=0):
        alike = (shapes == shape).all(axis=1)
        if 2 * len(eyes := points[alike & is_found]) > alike.sum():
            median = np.median(eyes, axis=0)
            if np.median(np.linalg.norm(eyes - median, axis=2)) < math.dist(*median) / 2:
                usual[(*shape,)] = median
    return usual


def _own(found: Catalogue, path: str) -> Shape:
    """The photograph's shape, reduced if its shorter side is more than a network needs."""
    height, width = decode(found.files[path].read(), path, 1).full_shape
    shrink = max(min(height, width) / USUAL_SIDE, 1)
    return round(height / shrink), round(width / shrink)


def _as_files(faces: Faces) -> Catalogue:
    files = files_of_stack(faces.images, Path(faces.about.name))
    return Catalogue(faces.table, dict(zip(faces.table["path"], files, strict=True)), faces.about)
