"""Photographs as the search for copies sees them, and the verdict on any pair of them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from facebench.datasets.copies.likeness import first_guesses, harmonics
from facebench.datasets.copies.matching import UNLIKE, judged, overlay, verdicts
from facebench.datasets.copies.thumbnails import face_thumbnail, signatures, thumbnail
from facebench.datasets.pixels.images import Picture
from facebench.types import Array, Floats, Grey, Ints

# Shorter sides. Below the first, a picture is a copy only of its equal; below the second, it has
# too little detail to tell an edited copy from another photograph.
SMALLEST, SMALLEST_EDITED = 16, 40
# A larger photograph is compared again at the greatest of these sides that it has.
CLOSER = (72, 96, 160)
# In standard deviations of a signature: overall, and in any one place. Halving an image or saving
# it at JPEG quality 40 moves it by about 0.02.
_RESAVED, _RESAVED_PEAK = 0.035, 0.14
_VIEWS_KEPT = 2048


@dataclass(frozen=True)
class Photographs:
    thumbnails: Grey  # (n, SIDE, SIDE)
    shorter_sides: Ints  # of the photographs, in pixels
    # A row's picture, with at least the CLOSER sides that it has, and its eyes if they are known.
    reread: Callable[[int], tuple[Picture, Floats | None]]


class Comparer:
    """Gives the verdicts (see `matching`) on pairs of rows. Threads may share it."""

    def __init__(self, photographs: Photographs, terms: Array | None = None) -> None:
        """`terms`, the `harmonics` of all the thumbnails, save time where pairs will be many."""
        self.photographs, self._terms = photographs, terms
        self._view = lru_cache(_VIEWS_KEPT)(self._read_view)

    def __call__(self, pairs: Ints) -> Array:
        found, thumbnails = verdicts(len(pairs)), self.photographs.thumbnails
        sides = self.photographs.shorter_sides[pairs].min(axis=1)
        if (small := sides < SMALLEST_EDITED).any():
            found["misfit"][small] = _resaved(*thumbnails[pairs[small].T])
        if len(rows := np.flatnonzero(~small)):
            ends = pairs[rows].T
            terms = None if self._terms is None else self._terms[ends]
            found[rows], maps = _edited(thumbnails[ends], terms)
            # Pictures with too little detail to prove an edit can still prove to be unmoved.
            if (bare := found["misfit"] == UNLIKE).any():
                found["misfit"][bare] = np.minimum(_resaved(*thumbnails[pairs[bare].T]), UNLIKE)
            unsettled = (found["misfit"] < UNLIKE) & ~found["moved"] & (sides >= CLOSER[0])
            for row, own in zip(rows[unsettled[rows]], maps[unsettled[rows]], strict=True):
                [found[row]] = self._closer(pairs[row], sides[row], own)
        return found

    def _closer(self, pair: Ints, shorter: int, own: Floats) -> Array:
        """A thumbnail can hide who stands before a backdrop, or whether they smile."""
        side = max(side for side in CLOSER if side <= shorter)
        (first, face), (second, other_face) = (self._view(row, side) for row in pair.tolist())
        if face is not None and other_face is not None:
            return _edited(np.stack([face, other_face])[:, None])[0]
        return judged(first[None], second[None], own[None])

    def _read_view(self, row: int, side: int) -> tuple[Grey, Grey | None]:
        picture, eyes = self.photographs.reread(row)
        return thumbnail(picture, side), None if eyes is None else face_thumbnail(picture, eyes)


def _edited(thumbnails: Grey, terms: Array | None = None) -> tuple[Array, Floats]:
    """The verdicts and maps of pairs, from (2, n, ...) thumbnails and their harmonics."""
    first, second = thumbnails
    guesses = first_guesses(*(map(harmonics, thumbnails) if terms is None else terms))
    maps, alike = overlay(first, second, guesses)
    found = verdicts(len(first))
    found[alike] = judged(first[alike], second[alike], maps[alike])
    return found, maps


def _resaved(first: Grey, second: Grey) -> Floats:
    """0 where the pictures are the same, or mirrored, but for brightness and contrast."""
    one, other = signatures(first), signatures(second)
    apart = np.abs(one - np.stack([other, other[:, :, ::-1]])).reshape(2, len(one), -1)
    same = ((apart**2).mean(axis=2) < _RESAVED**2) & (apart.max(axis=2) < _RESAVED_PEAK)
    return np.where(same.any(axis=0), 0.0, np.inf)
