"""Local binary patterns, oriented gradients and Gabor wavelets of a whole stack (n, h, w).

Each comes as a map with a value for every pixel, and as a descriptor (n, d) pooled from it.
scikit-image has all three, an image at a time and several times slower; the tests compare with it.
Memory is that of the maps, so pass a large stack in batches.
"""

import math
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from facebench.types import Array, Floats, Grey, Shape

_CODES = np.arange(256, dtype=np.uint8)
# A pattern is uniform when its bits change at most twice around the circle. 58 are; the rest share
# a last bin.
_IS_UNIFORM = np.bitwise_count(_CODES ^ (_CODES << 1 | _CODES >> 7)) <= 2
_UNIFORM_BIN = np.where(_IS_UNIFORM, _IS_UNIFORM.cumsum() - 1, 58).astype(np.uint8)

_HOG_CLIP = 0.2
_HOG_EPSILON = 1e-5
_GABOR_REACH = 4  # deviations of the envelope


def lbp_bins(uniform: bool = True) -> int:
    """How many values `lbp_codes` can take."""
    return 59 if uniform else 256


def lbp_codes(images: Floats, radius: float = 1.0, uniform: bool = True) -> Grey:
    """Each pixel's pattern, (n, h, w). Beyond the image, its edge continues.

    Bit p is set when the point at `radius` and angle 45p degrees, anticlockwise from the right
    and read bilinearly, is no darker than the pixel.
    """
    height, width = images.shape[1:]
    margin = math.ceil(radius)
    padded = np.pad(_single(images), [(0, 0), (margin, margin), (margin, margin)], mode="edge")
    # On the flattened stack a neighbour is a fixed offset away, so each step is one long loop.
    flat, pitch = padded.ravel(), padded.shape[2]
    first = margin * pitch + margin
    centres = flat[first:-first]
    codes = np.zeros(flat.shape, np.uint8)
    for bit in range(8):
        angle = bit * math.pi / 4
        lead = None
        for row, row_weight in _between(-radius * math.sin(angle)):
            for column, column_weight in _between(radius * math.cos(angle)):
                if row or column:
                    # Interpolating differences keeps a flat area exactly level.
                    term = flat[first + row * pitch + column :][: len(centres)] - centres
                    term *= row_weight * column_weight
                    lead = term if lead is None else np.add(lead, term, out=lead)
        assert lead is not None
        codes[: len(centres)] += (lead >= 0).view(np.uint8) * np.uint8(1 << bit)
    codes = codes.reshape(padded.shape)[:, :height, :width]
    return _UNIFORM_BIN.take(codes) if uniform else codes


def lbp_histograms(
    images: Floats, grid: Shape = (8, 8), radius: float = 1.0, uniform: bool = True
) -> Floats:
    """The share of each pattern in each cell of a grid, (n, rows * columns * bins)."""
    n, height, width = images.shape
    bins, cells = lbp_bins(uniform), grid[0] * grid[1]
    cell = _cell_of(height, grid[0])[:, None] * grid[1] + _cell_of(width, grid[1])
    slots = cell * bins + lbp_codes(images, radius, uniform)
    slots += np.arange(n)[:, None, None] * (cells * bins)
    counts = np.bincount(slots.ravel(), minlength=n * cells * bins).reshape(n, cells, bins)
    areas = np.bincount(cell.ravel(), minlength=cells).clip(1)
    shares: Floats = np.divide(counts, areas[:, None], dtype=np.float32)
    return shares.reshape(n, -1)


def oriented_gradients(
    images: Floats, orientations: int = 9, signed: bool = False, interpolate: bool = True
) -> Floats:
    """Each pixel's gradient magnitude, put in the bin of its direction, (n, orientations, h, w).

    The bins divide 180 degrees, or 360 if `signed`. To `interpolate` shares the magnitude between
    the two nearest bins. Gradients are central differences, and zero across the image's edge.
    """
    images = _single(images)
    n, height, width = images.shape
    down, right = np.zeros_like(images), np.zeros_like(images)
    np.subtract(images[:, 2:], images[:, :-2], out=down[:, 1:-1])
    np.subtract(images[:, :, 2:], images[:, :, :-2], out=right[:, :, 1:-1])
    magnitude = np.sqrt(down * down + right * right)
    position = np.arctan2(down, right) / np.float32(math.pi)
    position *= orientations / 2 if signed else orientations
    position -= 0.5 * interpolate
    lower = np.floor(position)

    maps = np.zeros(n * orientations * height * width, np.float32)
    pixels = np.arange(height * width).reshape(height, width)
    first_bin = pixels + np.arange(n)[:, None, None] * (orientations * pixels.size)
    # A table, because an integer remainder is slow. Negative bins index it from its end.
    offsets = np.arange(2 * orientations) % orientations * pixels.size
    bins = lower.astype(np.intp)
    if interpolate and orientations > 1:
        upper_share = magnitude * (position - lower)
        maps[first_bin + offsets[bins + 1]] = upper_share
        magnitude -= upper_share
    maps[first_bin + offsets[bins]] = magnitude
    return maps.reshape(n, orientations, height, width)


def hog_descriptors(
    images: Floats,
    grid: Shape = (8, 8),
    orientations: int = 9,
    block: int = 2,
    signed: bool = False,
    interpolate: bool = True,
) -> Floats:
    """Dalal and Triggs's descriptor, (n, d): every `block` x `block` cells, L2-Hys normalised.

    To `interpolate` shares a pixel's vote between neighbouring cells as well as bins.
    """
    n, height, width = images.shape
    maps = oriented_gradients(images, orientations, signed, interpolate)
    across = maps.reshape(-1, width) @ _pooling(width, grid[1], interpolate).T
    cells = _pooling(height, grid[0], interpolate) @ across.reshape(n, orientations, height, -1)
    window = min(block, grid[0]), min(block, grid[1])
    blocks = sliding_window_view(cells, window, axis=(2, 3))
    blocks = np.moveaxis(blocks, 1, -1).reshape(n, -1, window[0] * window[1] * orientations)
    return l2_hys(blocks).reshape(n, -1)


def l2_hys(blocks: Floats) -> Floats:
    """Scale the last axis to length 1, clip it at 0.2, and scale it again."""

    def lengths(vectors: Floats) -> Floats:
        squares = np.einsum("...i,...i->...", vectors, vectors)[..., None]
        return np.asarray(np.sqrt(squares + _HOG_EPSILON**2))

    clipped: Floats = blocks / lengths(blocks)
    np.minimum(clipped, _HOG_CLIP, out=clipped)
    return np.divide(clipped, lengths(clipped), out=clipped)


def gabor_maps(
    images: Floats,
    wavelengths: Sequence[float] = (4.0, 8.0),
    orientations: int = 8,
    sigma: float = 0.56,
    grid: Shape | None = None,
) -> Floats:
    """Magnitudes (n, wavelengths * orientations, h, w), or at the centres of a `grid`'s cells.

    A wavelet is a complex wave under a round Gaussian of `sigma` wavelengths (0.56 spans one
    octave), less its response to a constant. Beyond the image, it is mirrored. The wavelet is a
    product of a column and a row, so filtering and sampling are two matrix products.
    """
    images = _single(images)
    n, height, width = images.shape
    rows, columns = grid or (height, width)
    angles = np.arange(orientations) * math.pi / orientations
    maps = np.empty((n, len(wavelengths), orientations, rows, columns), np.float32)
    # Taking off a constant changes nothing, but makes a flat image's response exactly zero.
    lines = (images - images[:, :1, :1]).transpose(1, 0, 2).reshape(-1, width)
    for scale, wavelength in enumerate(wavelengths):
        envelope = sigma * wavelength
        frequencies = np.append(np.exp(1j * angles) / wavelength, 0)
        responses, gains = [], []
        for frequency in frequencies:
            down = _wavelet(height, rows, frequency.imag, envelope)
            across = _wavelet(width, columns, frequency.real, envelope)
            # A real matrix times a complex one, as reals: half the work of a complex product.
            half = (lines @ np.ascontiguousarray(across.T).view(np.float32)).view(np.complex64)
            responses.append(down @ half.reshape(height, -1))
            gains.append(down[0].sum() * across[0].sum())
        blurred = responses.pop()
        for turn, response in enumerate(responses):
            response -= gains[turn] * blurred
            maps[:, scale, turn] = np.abs(response).reshape(rows, n, columns).swapaxes(0, 1)
    return maps.reshape(n, -1, rows, columns)


def gabor_magnitudes(
    images: Floats,
    grid: Shape = (16, 16),
    wavelengths: Sequence[float] = (4.0, 8.0),
    orientations: int = 8,
    sigma: float = 0.56,
) -> Floats:
    """`gabor_maps` at the centre of each cell of a grid, (n, d)."""
    return gabor_maps(images, wavelengths, orientations, sigma, grid).reshape(len(images), -1)


def _single(images: Array) -> Floats:
    return np.asarray(images, np.float32)


def _between(offset: float) -> list[tuple[int, float]]:
    """The whole offsets on either side of this one, with their weights."""
    offset = round(offset, 5)
    low = math.floor(offset)
    return [(low, 1.0)] if offset == low else [(low, low + 1 - offset), (low + 1, offset - low)]


def _cell_of(pixels: int, cells: int) -> Array:
    """The cell that holds each pixel's centre."""
    return (2 * np.arange(pixels) + 1) * cells // (2 * pixels)


def _pooling(pixels: int, cells: int, interpolate: bool) -> Floats:
    """Weights (cells, pixels) that average a line of pixels into cells."""
    if interpolate:
        position = (np.arange(pixels) + 0.5) * cells / pixels - 0.5
        weights = np.maximum(1 - np.abs(position - np.arange(cells)[:, None]), 0)
    else:
        weights = _cell_of(pixels, cells) == np.arange(cells)[:, None]
    return _single(weights * (cells / pixels))


@lru_cache(maxsize=256)
def _wavelet(pixels: int, points: int, frequency: float, envelope: float) -> Array:
    """A one-dimensional wavelet at each of `points` even places on a line, (points, pixels)."""
    reach = math.ceil(_GABOR_REACH * envelope)
    offsets = np.arange(-reach, reach + 1)
    gaussian = np.exp(-0.5 * (offsets / envelope) ** 2)
    wave = gaussian / gaussian.sum() * np.exp(2j * math.pi * frequency * offsets)
    mirrored = np.pad(np.arange(pixels), reach, mode="symmetric")
    sources = mirrored[_cell_of(points, pixels)[:, None] + offsets + reach]
    matrix = np.zeros((points, pixels), np.complex64)
    np.add.at(matrix, (np.arange(points)[:, None], sources), wave.astype(np.complex64))
    matrix.flags.writeable = False
    return matrix
