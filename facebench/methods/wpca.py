"""Prior-driven PCA (Thomaz, Amaral, Giraldi and Gillies, 2014)."""

from math import prod
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import numpy as np
from annotated_types import Ge

from facebench.errors import InputError
from facebench.methods.number_priors import NUMBER_PRIORS
from facebench.methods.pca import PCA
from facebench.methods.priors import PRIORS
from facebench.rows import Rows
from facebench.traits import Traits
from facebench.types import Array, Count, Floats, ImageShape, Ints, Share

if TYPE_CHECKING:
    from sklearn.utils import Tags


class WeightedPCA(PCA):
    """PCA of z_ij = sqrt(w_j) (x_ij - mean_j), where w >= 0 sums to 1 (the paper's equation 6).

    Training and test images are weighted alike.

    Parameters
    ----------
    components, variance, whiten : as for PCA.
    prior : how w is learnt from the labels (see `priors`), or "uniform", which gives PCA.
        Labels that are floats are measurements (see `number_priors`).
    prior_images : learn w from only M training images, drawn evenly from the classes.
    prior_label : in a config, the column that w is learnt from, when it is not `label`.
    picture : take w from a picture, such as a mask or a gaze map (see `gaze`), or from an
        array of weights.

    Attributes
    ----------
    weights_ : (pixels,) w. The rest are those of PCA.
    """

    traits = Traits(is_ordered=True, is_principal=True, takes_rows=True)

    def __init__(
        self,
        components: Count | None = None,
        variance: Share | None = None,
        prior: Literal["between", "fisher", "lda", "svm", "uniform"] = "between",
        prior_images: Count | None = None,
        prior_label: str | None = None,
        picture: Path | None = None,
        image_shape: ImageShape | None = None,
        random_state: Annotated[int, Ge(0)] = 0,
        whiten: bool = False,
    ) -> None:
        super().__init__(components, variance, whiten)
        self.prior = prior
        self.prior_images = prior_images
        self.prior_label = prior_label
        self.picture = picture
        self.image_shape = image_shape
        self.random_state = random_state

    def check(self, n_images: int) -> None:
        if (self.prior_images or 0) > n_images:
            raise InputError(
                f"prior_images is {self.prior_images}, but only {n_images} images train. "
                f"Use at most {n_images}."
            )
        if self.prior_images is not None and self.prior_images < 2:
            raise InputError("prior_images must be at least 2, for two classes.")
        is_learnt = self.prior != "between" or self.prior_label or self.prior_images
        if self.picture is not None and is_learnt:
            raise InputError(
                "A picture is the prior. Leave out prior, prior_label and prior_images."
            )
        if isinstance(self.picture, str | Path) and not Path(self.picture).is_file():
            raise InputError(f"{self.picture}: no such picture. Check the path.")

    def _learn_scale(self, rows: Rows, y: Ints | None) -> Floats:
        self.check(len(rows))
        if self.picture is not None:
            weights = self._read_picture(self.picture, rows.shape[1])
        elif self.prior == "uniform":
            weights = np.ones(rows.shape[1])
        else:
            labels = np.asarray(y)
            chosen = self._labelled_images(labels)
            priors = NUMBER_PRIORS if labels.dtype.kind == "f" else PRIORS
            weights = priors[self.prior](rows[chosen], labels[chosen])
        if not weights.any():
            raise InputError("The prior is zero at every pixel. Choose another.")
        self.weights_: Floats = np.abs(weights) / np.abs(weights).sum()
        return np.asarray(np.sqrt(self.weights_))

    def _labelled_images(self, y: Array) -> Ints:
        classes, codes = np.unique(y, return_inverse=True)
        if len(classes) < 2:
            raise InputError("The prior needs the labels of two classes or more, not 1 class.")
        if self.prior_images is None:
            return np.arange(len(y))
        # Taking each class's first image, then each one's second, ... keeps the classes even.
        order = np.random.default_rng(self.random_state).permutation(len(y))
        turn = np.empty(len(y), int)
        for code in range(len(classes)):
            members = codes[order] == code
            turn[members] = np.arange(members.sum())
        return np.sort(order[np.argsort(turn, kind="stable")[: self.prior_images]])

    def _read_picture(self, picture: Path | Array, pixels: int) -> Floats:
        if isinstance(picture, str | Path):
            from facebench.methods.gaze import read_weights

            if self.image_shape is None:
                raise InputError("A picture file needs image_shape, the size to bring it to.")
            picture = read_weights(Path(picture), (self.image_shape[0], self.image_shape[1]))
        if self.image_shape and np.size(picture) == prod(self.image_shape[:2]):
            picture = np.repeat(picture, prod(self.image_shape[2:]))  # alike in every channel
        if np.size(picture) != pixels:
            raise InputError(f"The picture has {np.size(picture)} values; images have {pixels}.")
        return np.ravel(picture).astype(float)

    def _tag(self, tags: "Tags") -> None:
        tags.target_tags.required = self.picture is None and self.prior != "uniform"
