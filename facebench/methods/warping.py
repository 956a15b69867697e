"""Piecewise-affine warps. Points are x, y, with 0 at the centre of the first pixel."""

import numpy as np

from facebench.cores import in_parallel, slices
from facebench.errors import InputError
from facebench.types import Array, Floats, ImageShape

BATCH_PIXELS = 2**16


class Warp:
    """Brings faces to one `target` shape (p, 2), in an image of `shape`.

    A pixel has the same place in its triangle whatever the face, so that is found once, and a
    face costs one sparse product and one bilinear sampling.

    Attributes
    ----------
    mask : (height, width) the pixels within the target's outline.
    """

    def __init__(self, target: Floats, shape: ImageShape) -> None:
        from scipy.sparse import csr_array
        from scipy.spatial import Delaunay, QhullError

        try:
            mesh = Delaunay(target)
        except QhullError:
            raise InputError(
                "the landmarks lie on one line, and enclose nothing to warp. Mark more points."
            ) from None
        pixels = np.indices(shape[:2], float)[::-1].reshape(2, -1).T
        triangles = mesh.find_simplex(pixels)
        inside = triangles >= 0
        if not inside.any():
            raise InputError("the landmarks enclose no pixel. Set a larger dataset.size.")
        affine = mesh.transform[triangles[inside]]
        two = np.einsum("nij,nj->ni", affine[:, :2], pixels[inside] - affine[:, 2])
        shares = np.column_stack([two, 1 - two.sum(axis=1)]).astype(np.float32)
        corners, starts = mesh.simplices[triangles[inside]], np.arange(0, shares.size + 1, 3)
        self._shares = csr_array(
            (shares.ravel(), corners.ravel(), starts), shape=(len(shares), len(target))
        )
        self.mask = inside.reshape(shape[:2])

    def sample(self, images: Array, shapes: Floats) -> Floats:
        """The pixels under `mask`, (n, pixels) or (n, pixels, 3), of images with these shapes.

        Beyond an image, its edge continues.
        """
        values = np.empty((len(images), self._shares.shape[0], *images.shape[3:]), np.float32)

        def fill(rows: slice) -> None:
            points = np.asarray(shapes[rows], np.float32).T
            x, y = (np.ascontiguousarray((self._shares @ along).T) for along in points)
            values[rows] = _bilinear(images[rows], x, y)

        in_parallel(fill, slices(len(images), BATCH_PIXELS // values.shape[1]))
        return values

    def images(self, values: Floats, ground: float = 0) -> Floats:
        """What `sample` gives, as whole images."""
        images = np.full((len(values), *self.mask.shape, *values.shape[2:]), ground, np.float32)
        images[:, self.mask] = values
        return images


def warp(image: Array, source: Floats, target: Floats, ground: float | None = None) -> Floats:
    """The image, grey or in colour, with its landmarks moved from `source` to `target` (p, 2).

    Outside the landmarks it is `ground`; by default it stretches to meet its border, which stays.
    """
    if ground is None:
        source, target = with_border(source, image.shape), with_border(target, image.shape)
    onto = Warp(target, image.shape)
    return np.asarray(onto.images(onto.sample(image[None], source[None]), ground or 0)[0])


def with_border(points: Floats, shape: ImageShape) -> Floats:
    """The points, then eight around an image of `shape`, so that triangles cover all of it."""
    height, width = shape[:2]
    border = [(x, y) for x in (-1, width / 2, width) for y in (-1, height / 2, height)]
    return np.vstack([points, np.delete(border, 4, axis=0)])  # less the centre


def _bilinear(images: Array, x: Floats, y: Floats) -> Floats:
    """Each of n images at its own points (n, pixels)."""
    n, height, width = images.shape[:3]
    x, y = x.clip(0, width - 1), y.clip(0, height - 1)
    left, top = np.floor(x), np.floor(y)
    across, down = x - left, y - top
    if images.ndim == 4:
        across, down = across[..., None], down[..., None]
    first = (top.astype(np.intp) + height * np.arange(n)[:, None]) * width + left.astype(np.intp)
    flat = np.asarray(images, np.float32).reshape(-1, *images.shape[3:])
    # A neighbour past the last row or column has no weight, so any pixel may stand for it.
    a, b, c, d = (flat.take(first + step, 0, mode="clip") for step in (0, 1, width, width + 1))
    upper, lower = a + (b - a) * across, c + (d - c) * across
    return np.asarray(upper + (lower - upper) * down)
