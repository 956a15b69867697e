"""From a folder of photographs to an eyes table and a contact sheet."""

import io
import os
from dataclasses import dataclass
from enum import IntEnum
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from facebench.align.opencv import cv2
from facebench.align.pose import Pose, View
from facebench.cores import on_threads, thread_pool
from facebench.datasets.aligning.points import SHORTEST_SIDE, Finder, one_thread_each
from facebench.datasets.aligning.table import check_not_in_use, existing_rows, save_rows
from facebench.datasets.pixels.images import Picture, decode
from facebench.datasets.stores import File, list_images
from facebench.errors import InputError
from facebench.preprocess.geometry import Placement
from facebench.sheets import AMBER, RED, contact_sheet
from facebench.system import lies_within
from facebench.types import Floats, Progress, quiet

_TILE, _STEP_BACK = 128, 3


class State(IntEnum):
    """In the order of the contact sheet: what needs a person comes first."""

    NO_FACE = 0
    MISPLACED = 1  # typed coordinates that are not two points of the image
    SEVERAL = 2  # faces, of which the likeliest was taken
    DOUBTFUL = 3
    FOUND = 4


_MARKS = {
    State.NO_FACE: ("NO FACE", RED),
    State.MISPLACED: ("WRONG COORDINATES", RED),
    State.SEVERAL: ("SEVERAL FACES", AMBER),
    State.DOUBTFUL: ("CHECK", AMBER),
    State.FOUND: ("", ""),
}


class _Seen(NamedTuple):
    eyes: Floats | None
    state: State
    tile: bytes  # as a JPEG, so that a hundred thousand fit in memory


@dataclass(frozen=True)
class Alignment:
    states: dict[str, State]  # by image name, for the old rows and the new
    kept: int  # images that had a row already
    unreadable: list[str]  # a message for each; these get no row
    sheets: list[Path]
    detector: str

    def named(self, state: State) -> list[str]:
        return [name for name, its_state in self.states.items() if its_state is state]


def align_folder(
    folder: Path,
    table: Path,
    *,
    model: str | Path | None = None,
    jobs: int = 1,
    progress: Progress = quiet,
) -> Alignment:
    """Find the eyes of every image that has no row in `table`, add those rows, and draw them all.

    If the search is interrupted, the rows found so far are saved and the next call goes on.
    """
    files = list_images(folder)
    _check_writable(table)
    known = existing_rows(table, files)
    if len(known) < len(files):
        check_not_in_use(table)
    try:
        finder = Finder(model, progress)
    except InputError as error:
        raise InputError(error.reason) from None

    def see(file: File) -> _Seen:
        picture = decode(file.read(), file.name, SHORTEST_SIDE)
        if file.name in known:
            return _seen(picture, known[file.name], State.FOUND)
        if (face := finder(picture)) is None:
            return _seen(picture, None, State.NO_FACE)
        doubt = State.FOUND if face.sure else State.DOUBTFUL
        return _seen(picture, face.eyes, State.SEVERAL if face.others else doubt)

    finished: dict[File, _Seen] = {}

    def search(file: File) -> str:
        try:
            finished[file] = see(file)
        except InputError as error:
            return str(error)
        return ""

    try:
        with one_thread_each():
            errors = on_threads(search, files, jobs, partial(progress, "Finding eyes"))
    finally:
        seen = {file: finished[file] for file in files if file in finished}
        new = {file: it for file, it in seen.items() if file.name not in known}
        notes = {file: "several faces" for file, it in new.items() if it.state is State.SEVERAL}
        save_rows(table, {file: it.eyes for file, it in new.items()}, notes)
    states = {file.name: result.state for file, result in seen.items()}
    with thread_pool(jobs):
        sheets = _draw(seen, _sheet_path(folder, table))
    return Alignment(states, len(known), list(filter(None, errors)), sheets, finder.name)


def _check_writable(table: Path) -> None:
    nearest = next(place for place in (table, *table.absolute().parents) if place.exists())
    if nearest.is_dir() == (nearest == table):
        raise InputError(f"{table}: --out must be a file in a folder, such as eyes.csv.")
    if not os.access(nearest, os.W_OK):
        raise InputError(f"{nearest}: cannot be written. Name another --out.")


def _sheet_path(folder: Path, table: Path) -> Path:
    # Among the photographs, a PNG would be taken for one of them.
    among = lies_within(table.parent, folder)
    return table.with_name(f"{table.stem}_sheet{'.pdf' if among else '.png'}")


def _seen(picture: Picture, eyes: Floats | None, state: State) -> _Seen:
    """The tile shows the face as a run will align it, or else the whole photograph."""
    if eyes is None or not picture.has_eyes_at(eyes):
        state = State.NO_FACE if eyes is None else State.MISPLACED
        whole = Image.fromarray(picture.pixels)
        whole.thumbnail((_TILE, _TILE))
        tile = np.asarray(whole)
    else:
        left, right, y = (share * _TILE - 0.5 for share in Placement.whole_face((_TILE, _TILE)))
        shown = Pose(complex(left, y), complex(right, y))
        source = Pose(*(complex(*eye) for eye in sorted(picture.from_full(eyes).tolist())))
        if state is State.SEVERAL:  # from further off, to show who else is there
            shown = Pose.around(shown.middle, shown.span / _STEP_BACK)
        face = View.between(shown, source).of(picture.pixels, (_TILE, _TILE))
        tile = cv2.cvtColor(face, cv2.COLOR_GRAY2RGB)
        for eye in shown:
            at = (round(eye.real), round(eye.imag))
            cv2.drawMarker(tile, at, (0, 255, 0), markerSize=round(abs(shown.span) / 6))
    file = io.BytesIO()
    Image.fromarray(tile).save(file, "JPEG", quality=90, subsampling=0)
    return _Seen(eyes, state, file.getvalue())


def _draw(seen: dict[File, _Seen], path: Path) -> list[Path]:
    order = sorted(seen.items(), key=lambda item: item[1].state)
    faceless = sum(result.eyes is None for result in seen.values())
    return contact_sheet(
        (np.asarray(Image.open(io.BytesIO(result.tile))) for _, result in order),
        [f"{file.name}\n{_MARKS[result.state][0]}" for file, result in order],
        path,
        title=f"Images: {len(seen):,}. No face: {faceless:,}. "
        "Each cross should be on the middle of an eye.",
        colours=[_MARKS[result.state][1] for _, result in order],
        side=_TILE,
    )
