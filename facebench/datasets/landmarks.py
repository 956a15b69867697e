"""`dataset.landmarks`: each image's points, checked, and a portrait that holds all of them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from facebench.cache import Cache
from facebench.cores import some_pool
from facebench.datasets import known_set
from facebench.datasets.catalogue import Catalogue
from facebench.datasets.faces import Faces, Landmarks
from facebench.datasets.marking.finding import landmarks_beside, points_by_path
from facebench.datasets.marking.formats import FEWEST_POINTS, MOST_POINTS
from facebench.datasets.marking.portraits import HANDLES, handles_of, portraits_of
from facebench.datasets.marking.scale import check_scale
from facebench.datasets.marking.upright import orientation, upright
from facebench.datasets.pixels.images import decode, measure
from facebench.datasets.pixels.plain_png import deflated
from facebench.datasets.spec import DatasetSpec
from facebench.datasets.stack import read_images
from facebench.errors import InputError, listing
from facebench.preprocess.geometry import Placement
from facebench.types import Floats, Ints, Mask, Pixels, Progress, Shape

LEAST_SPAN = 6  # pixels
# People mark a chin where the photograph cuts it off, up to this share of a side past its edge.
OVERHANG = 0.05
MOST_LISTED = 20
_HELP = "Set dataset.landmarks to a folder or zip of .pts or .tem files, or to a table."


def with_landmarks(
    faces: Faces, spec: DatasetSpec, jobs: int, cache: Cache, progress: Progress
) -> Faces:
    """With the landmarks that `spec` names, or else those that lie beside its images."""
    found = faces.source
    assert found
    paths, shape = faces.table["path"].tolist(), (faces.images.shape[1], faces.images.shape[2])
    try:
        source = spec.landmarks or _beside(spec, found, paths)
        points, shapes = read_landmarks(source, found, paths)
    except InputError as error:
        advice = known_set(spec.name).label_help.get("landmarks", "") if spec.name else ""
        raise InputError(f"{error} {advice}".strip(), "dataset.landmarks") from None
    handles = handles_of(points, shape)
    if not found.eyes and set(shapes) == {shape}:  # the images are the photographs
        with some_pool(jobs):
            portraits = portraits_of(faces.images, handles)
    else:
        by_path = dict(zip(paths, handles, strict=True))
        around, tools = replace(found, eyes=by_path.get, placement=HANDLES), (jobs, cache, progress)
        portraits = read_images(around, paths, shape, *tools, colour=spec.colour)
    if found.eyes:
        eyes = np.array([found.eyes(path) for path in paths])
        moved = _aligned(points, eyes, shape, found.placement or Placement.whole_face(shape))
    else:
        moved = (points + 0.5) * (np.divide(shape, shapes)[:, None, ::-1]) - 0.5
    landmarks = Landmarks(moved, portraits, _aligned(points, handles, shape, HANDLES))
    note = f"The landmarks are the {points.shape[1]} points of each image in {source.name}."
    notes = (*faces.about.notes, *[note] * (spec.landmarks is None))
    return replace(faces, landmarks=landmarks, about=replace(faces.about, notes=notes))


def with_landmark_array(
    faces: Faces, landmarks: ArrayLike, given: int, kept: Ints | slice
) -> Faces:
    """With landmarks (n, p, 2) as x, y in the `given` images, of which it has those `kept`."""
    expected = f"give an array of numbers of shape ({given}, points, 2)"
    try:
        points = np.array(landmarks, float)
    except (TypeError, ValueError):
        raise InputError(f"{expected}, with as many points for each image.", "landmarks") from None
    if points.ndim != 3 or points.shape[::2] != (given, 2):
        raise InputError(f"{expected}, not {points.shape}.", "landmarks")
    points, names = points[kept], [f"image {path}" for path in faces.table["path"]]
    _check_counts("landmarks", names, list(points))
    shape = faces.images.shape[1], faces.images.shape[2]
    _check_places("landmarks", names, points, [shape] * len(points))
    check_scale("landmarks", points, [shape] * len(points), faces.images.__getitem__)
    return replace(faces, landmarks=Landmarks(points, faces.images, points))


def joined_landmarks(first: Faces, second: Faces, kept: Mask) -> Landmarks | None:
    """Those of one set, then those of the `kept` images of another."""
    if (a := first.landmarks) is None or (b := second.landmarks) is None:
        return None
    ours, theirs = a.points.shape[1], b.points.shape[1]
    if ours != theirs:
        raise InputError(
            f"its images have {theirs} points, and those of dataset have {ours}. Mark the same "
            "points, in the same order, in both.",
            "test.landmarks",
        )
    return Landmarks._make(np.concatenate([x, y[kept]]) for x, y in zip(a, b, strict=True))


def read_landmarks(
    source: Path, found: Catalogue, paths: Sequence[str]
) -> tuple[Floats, list[Shape]]:
    """The points (n, p, 2) in the upright, full-size images, and those images' shapes."""
    marked = points_by_path(source, found.files, paths)
    if missing := [path for path in paths if path not in marked]:
        raise InputError(
            f"{source}: no landmarks for {len(missing):,} of {len(paths):,} images: "
            f"{listing(missing, MOST_LISTED)}. Give each a .pts or .tem file of its own name, or a "
            "row; or leave it out with dataset.where."
        )
    names, each = [marked[path][0] for path in paths], [marked[path][1] for path in paths]
    _check_counts(source, names, each)
    headers = [_header(found.files[path].read(), path) for path in paths]
    shapes, orientations = map(list, zip(*headers, strict=True))
    points = upright(np.array(each), np.array(orientations), shapes)
    _check_places(source, names, points, shapes)

    def pixels(row: int) -> Pixels:
        return decode(found.files[paths[row]].read(), paths[row]).pixels

    check_scale(source, points, shapes, pixels)
    return points, shapes


def _header(data: bytes, name: str) -> tuple[Shape, int]:
    """An image's upright shape, and its EXIF orientation."""
    if plain := deflated(data):
        return (plain[0].height, plain[0].width), 1
    header = measure(data)
    return header[1] if header else decode(data, name).full_shape, orientation(data)


def _beside(spec: DatasetSpec, found: Catalogue, paths: Sequence[str]) -> Path:
    """Only a known set's names are sure to mean the same images outside its own folder."""
    place = spec.path or (known_set(spec.name).location(spec.variant) if spec.name else None)
    place = place or (spec.table[0].parent if spec.table else None)
    if place and (source := landmarks_beside(place, found.files, paths, outside=bool(spec.name))):
        return source
    raise InputError(f"a method needs landmarks, and none lie beside the images. {_HELP}")


def _check_counts(source: object, names: Sequence[str], each: Sequence[Floats]) -> None:
    usual, count = Counter(map(len, each)).most_common(1)[0]
    pairs = zip(names, each, strict=True)
    if odd := [f"{name} ({len(points)})" for name, points in pairs if len(points) != usual]:
        raise InputError(
            f"{source}: the number of points differs: {count:,} images have {usual}, but not "
            f"{listing(odd, MOST_LISTED)}. Mark the same points, in the same order, on every face."
        )
    if not FEWEST_POINTS <= usual <= MOST_POINTS:
        raise InputError(
            f"{source}: each image has {usual:,} points. Give from {FEWEST_POINTS} to "
            f"{MOST_POINTS:,}; two eyes go under dataset.eyes."
        )


def _check_places(
    source: object, names: Sequence[str], points: Floats, shapes: Sequence[Shape]
) -> None:
    along, sizes = np.ascontiguousarray(points.transpose(0, 2, 1)), np.array(shapes)[:, ::-1]
    strays = ~(np.abs((along + 0.5) / sizes[:, :, None] - 0.5) <= 0.5 + OVERHANG).all(axis=1)
    off = [
        "{} ({:g}, {:g} in {}x{})".format(names[row], *points[row, strays[row]][0], *sizes[row])
        for row in np.flatnonzero(strays.any(axis=1)).tolist()
    ]
    remedy = "Give x and y in pixels of the upright, full-size image."
    if off:
        raise InputError(
            f"{source}: points lie off {len(off):,} of {len(names):,} images: "
            f"{listing(off, MOST_LISTED if len(off) < len(names) else 3)}. {remedy}"
        )
    if small := np.array(names)[np.ptp(along, axis=2).max(axis=1) < LEAST_SPAN].tolist():
        raise InputError(
            f"{source}: all points lie within {LEAST_SPAN} pixels of one another in "
            f"{listing(small, MOST_LISTED)}, as zeros or shares of the image would. {remedy}"
        )


def _aligned(points: Floats, eyes: Floats, shape: Shape, placement: Placement) -> Floats:
    """Where `geometry.align` takes the points (n, p, 2) of images with these eyes (n, 2, 2)."""
    (height, width), as_complex = shape, np.array([1, 1j])
    left, right = np.sort(eyes @ as_complex).T[:, :, None]
    step = (right - left) / ((placement.right_x - placement.left_x) * width)
    anchor = complex(placement.left_x * width - 0.5, placement.y * height - 0.5)
    moved = (np.ascontiguousarray(points).view(complex)[..., 0] - left) / step + anchor
    return np.asarray(moved[..., None].view(float))
