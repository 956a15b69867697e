"""Simulated changes to images. Each maps an (h, w) or (h, w, 3) image in 0..1 to another.

`strength` 0 changes nothing. Lengths are shares of the image's size, so one strength means the
same at any resolution. Random draws do not depend on the strength, so a sweep makes the same
change larger, rather than a new change at each point.
"""

import io
from typing import Annotated, Literal

import numpy as np
from annotated_types import Ge, Le
from numpy.random import Generator
from PIL import Image

from facebench.colour import by_channel
from facebench.preprocess.filters import gaussian
from facebench.types import Floats, Fraction


def blur(image: Floats, rng: Generator, *, strength: Fraction = 0.04) -> Floats:
    """Gaussian blur; `strength` is its deviation as a share of the width."""
    return np.asarray(gaussian(image[None], strength * image.shape[1])[0])


def noise(image: Floats, rng: Generator, *, strength: Fraction = 0.15) -> Floats:
    """Gaussian noise; `strength` is its deviation as a share of the range from black to white."""
    grain = strength * rng.standard_normal(image.shape[:2], np.float32)
    return by_channel(lambda plane: np.clip(plane + grain, 0, 1), image)


def low_resolution(image: Floats, rng: Generator, *, strength: Fraction = 0.1) -> Floats:
    """Shrink and enlarge again; `strength` is a coarse pixel's side as a share of the width."""
    height, width = image.shape[:2]
    side = max(1.0, strength * width)
    size = max(1, round(width / side)), max(1, round(height / side))

    def coarsened(plane: Floats) -> Floats:
        coarse = Image.fromarray(plane).resize(size, Image.Resampling.BILINEAR)
        return np.asarray(coarse.resize((width, height), Image.Resampling.BICUBIC))

    return np.clip(by_channel(coarsened, image), 0, 1)


def jpeg(
    image: Floats, rng: Generator, *, strength: Annotated[float, Ge(0), Le(100)] = 95
) -> Floats:
    """JPEG compression at quality 100 - `strength`."""
    if strength == 0:
        return image
    file = io.BytesIO()
    picture = Image.fromarray(np.round(image * 255).astype(np.uint8))
    picture.save(file, "JPEG", quality=max(1, round(100 - strength)))
    return np.asarray(Image.open(file), np.float32) / 255


def side_lighting(image: Floats, rng: Generator, *, strength: Fraction = 0.4) -> Floats:
    """Light from the left or right; `strength` is the share of it that the far cheek loses."""
    across = np.linspace(-1, 1, image.shape[1], dtype=np.float32) * rng.choice([-1, 1]).item()
    # The shadow's edge runs down the nose, and is soft as on a rounded surface.
    shade = (1 + np.tanh(3 * across) / np.tanh(np.float32(3))) / 2
    return by_channel(lambda plane: np.clip(plane * (1 - strength * shade), 0, 1), image)


def occlusion(image: Floats, rng: Generator, *, strength: Fraction = 0.1) -> Floats:
    """A black rectangle anywhere in the image; `strength` is the share of the area it covers."""
    sides = np.round(np.multiply(image.shape[:2], np.sqrt(strength))).astype(int)
    top, left = (rng.random(2) * (image.shape[:2] - sides + 1)).astype(int)
    result = image.copy()
    result[top : top + sides[0], left : left + sides[1]] = 0
    return result


def misalignment(image: Floats, rng: Generator, *, strength: Fraction = 0.03) -> Floats:
    """The shift, turn and zoom that follow from misplacing both eyes.

    Each eye is off in a random direction by `strength`, as a share of the width.
    """
    height, width = image.shape[:2]
    left, right = strength * width * np.exp(2j * np.pi * rng.random(2))
    # The eyes are taken to be 0.4 of the width apart, and 0.2 of the height above the centre.
    turn = 1 + (right - left) / (0.4 * width)
    return _warp(image, turn, (left + right) / 2 + (turn - 1) * 0.2j * height)


def inversion(
    image: Floats, rng: Generator, *, strength: Annotated[float, Ge(0), Le(180)] = 180
) -> Floats:
    """Turn the image anticlockwise by `strength` degrees; 180 is upside down."""
    return _warp(image, np.exp(1j * np.radians(strength)), 0)


def scramble(
    image: Floats,
    rng: Generator,
    *,
    strength: Fraction = 0.5,
    tiles: Annotated[int, Ge(2), Le(64)] = 4,
) -> Floats:
    """Cut a grid of `tiles` x `tiles`; `strength` is the share of them that change places.

    Rows and columns that do not fill a tile stay as a border.
    """
    rows, columns = (min(tiles, side) for side in image.shape[:2])
    height, width = image.shape[0] // rows, image.shape[1] // columns
    top, left = image.shape[0] % rows // 2, image.shape[1] % columns // 2

    def tile(index: int) -> tuple[slice, slice]:
        y, x = top + index // columns * height, left + index % columns * width
        return np.s_[y : y + height, x : x + width]

    moved = rng.permutation(rows * columns)[: round(strength * rows * columns)]
    result = image.copy()
    # One cycle through the chosen tiles leaves none of them where it was.
    for source, target in zip(moved, np.roll(moved, 1), strict=True):
        result[tile(target)] = image[tile(source)]
    return result


def top_half(image: Floats, rng: Generator, *, strength: Fraction = 0.5) -> Floats:
    """Show only the top; `strength` is the share of the height that is hidden, from below."""
    shown = len(image) - round(strength * len(image))
    result = image.copy()
    # The mean of what is shown: it adds the least contrast and tells nothing of the hidden part.
    result[shown:] = image[:shown].mean((0, 1), np.float64) if shown else 0.5
    return result


def bottom_half(image: Floats, rng: Generator, *, strength: Fraction = 0.5) -> Floats:
    """Show only the bottom; `strength` is the share of the height that is hidden, from above."""
    return top_half(image[::-1], rng, strength=strength)[::-1]


def composite(
    image: Floats,
    rng: Generator,
    partner: Floats,
    *,
    strength: Fraction = 0.5,
    offset: Fraction = 0.0,
    keep: Literal["top", "bottom"] = "top",
    other_half: Literal["anyone", "same_class", "other_class"] = "anyone",
) -> Floats:
    """The half to `keep`, whose label the image has, joined to the other half of `partner`.

    `strength` is the share of the height that is the partner's. That part alone is moved left or
    right by `offset`, a share of the width. The run chooses the partner, as `other_half` says.
    """
    if keep == "bottom":
        return composite(image[::-1], rng, partner[::-1], strength=strength, offset=offset)[::-1]
    cut, width = len(image) - round(strength * len(image)), image.shape[1]
    shift = round(offset * width) * rng.choice([-1, 1]).item()
    start, end = max(shift, 0), width + min(shift, 0)
    # The gap is filled as a hidden half is, so that an offset of 1 leaves `top_half`.
    result = top_half(image, rng, strength=strength)
    result[cut:, start:end] = partner[cut:, start - shift : end - shift]
    return result


def _warp(image: Floats, turn: complex, shift: complex) -> Floats:
    """The image whose point z = x + iy, measured from the centre, shows turn * z + shift."""
    from scipy.ndimage import affine_transform

    if turn == 1 and shift == 0:
        return image
    matrix = np.array([[turn.real, turn.imag], [-turn.imag, turn.real]])
    centre = (np.array(image.shape[:2]) - 1) / 2
    offset = centre - matrix @ centre + (shift.imag, shift.real)
    return by_channel(lambda p: affine_transform(p, matrix, offset, order=1, mode="nearest"), image)
