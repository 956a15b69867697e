"""Faces read and described as a plain script would: 48x48, in single precision."""

from functools import cache
from pathlib import Path

import numpy as np
from plain_sklearn import read_columns

SIDE = 48


class Study:
    """A table's faces in one fixed split. What comes in two parts is for training, then testing."""

    def __init__(self, table, label, split):
        self.folder, self.columns = Path(table).parent, read_columns(table)
        self.train = self.columns[split] == "train"
        values = self.columns[label]
        self.labels = (
            values.astype("f4") if label == "rating" else np.unique(values, return_inverse=True)[1]
        )
        self.y, self.truth = self.parts(self.labels)

    def parts(self, values):
        return values[self.train], values[~self.train]

    def images(self):
        import cv2

        files = (str(self.folder / path) for path in self.columns["path"])
        return np.array([cv2.imread(file, cv2.IMREAD_GRAYSCALE) for file in files])

    def pixels(self):
        return [part.reshape(len(part), -1) / np.float32(255) for part in self.parts(self.images())]

    def described(self, describe):
        """Straight into one array a part, since a list of the rows would double the memory."""
        parts = self.parts(self.images())
        row = np.dtype(("f4", len(describe(parts[0][0]))))
        return [np.fromiter(map(describe, part), row, len(part)) for part in parts]

    def landmarks(self):
        with (self.folder / "landmarks.csv").open() as file:
            numbers = range(1, len(file.readline().split(",")))
            points = np.loadtxt(file, "f4", delimiter=",", usecols=numbers)
        return points.reshape(len(points), -1, 2)


def eigenfaces(X, probes, keep=100):
    """`keep` is a count, or a share of the variance."""
    from sklearn.decomposition import PCA

    exact = "covariance_eigh" if len(X) > X.shape[1] else "full"
    pca = PCA(keep, svd_solver="randomized" if keep >= 1 else exact, random_state=0)
    return pca.fit_transform(X), pca.transform(probes)


def lbp(image):
    from skimage.feature import local_binary_pattern

    band = np.arange(SIDE) // 6
    codes = local_binary_pattern(image, 8, 2, "nri_uniform").astype(int)
    return np.bincount((59 * (8 * band[:, None] + band) + codes).ravel(), minlength=64 * 59) / 36


@cache
def opencv_hog(cell, bins):
    import cv2

    sizes = (SIDE, SIDE), (2 * cell, 2 * cell), (cell, cell), (cell, cell)
    return cv2.HOGDescriptor(*sizes, bins, _signedGradient=True)


def hog(image, cell=4, bins=18):
    return np.sqrt(opencv_hog(cell, bins).compute(image))


@cache
def gabor_bank():
    """The spectra of 40 wavelets, for an image with a border of 8."""
    import cv2
    from scipy.fft import fft2, ifftshift

    kernels = []
    for length in 3 * 2 ** (np.arange(5) / 2):
        for angle in np.arange(8) * np.pi / 8:
            even, odd = (
                cv2.getGaborKernel((65, 65), 0.56 * length, angle, length, 1, phase)[:64, :64]
                for phase in (0, np.pi / 2)
            )
            kernels.append((even + 1j * odd) / length**2)
    return fft2(ifftshift(np.array(kernels, "c8"), axes=(1, 2)))


def gabor(image):
    from scipy.fft import fft2, ifft2

    spectrum = fft2(np.pad(image.astype("f4"), 8, "reflect"))
    responses = ifft2(spectrum * gabor_bank(), overwrite_x=True)
    jets = np.sqrt(np.abs(responses[:, 9:-8:2, 9:-8:2]))
    jets /= np.linalg.norm(jets, axis=0)
    return (jets - jets.mean(0)).ravel()


def combined(image):
    parts = (part - part.mean() for part in (hog(image), np.sqrt(lbp(image)), gabor(image)))
    return np.hstack([part / np.linalg.norm(part) for part in parts])


def shapes(points, train):
    from scipy.spatial import procrustes

    mean = points[train].mean(0)
    return np.array([procrustes(mean, each)[1].ravel() for each in points], "f4")


def textures(images, points, train):
    """Interpolating the landmarks over the mean shape's triangles is the piecewise-affine warp."""
    import cv2
    from scipy.interpolate import LinearNDInterpolator
    from scipy.spatial import Delaunay

    mesh, grid = Delaunay(points[train].mean(0)), np.indices((SIDE, SIDE)).T.reshape(-1, 2)
    inside = grid[mesh.find_simplex(grid) >= 0]
    weights = LinearNDInterpolator(mesh, np.eye(points.shape[1]))(inside).astype("f4")
    warped = [
        cv2.remap(image, (weights @ each)[None], None, cv2.INTER_LINEAR)[0]
        for image, each in zip(images, points, strict=True)
    ]
    return np.array(warped, "f4")
