"""Features from elsewhere: a user's file, or a pretrained network."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from threading import Lock
from typing import Self

import numpy as np
from pydantic import ValidationError

from facebench.colour import CHANNELS
from facebench.datasets.network_spec import (
    Channels,
    Framing,
    InputSize,
    Layout,
    Mean,
    ModelName,
    NetworkSpec,
    Std,
    Zoom,
)
from facebench.errors import InputError, listing
from facebench.estimators.base import Estimator
from facebench.estimators.footprint import Footprint, Problem
from facebench.methods.feature_file import FeatureFile
from facebench.methods.stack import as_stack
from facebench.networks.opening import check_settings, network_key, open_network, stamp
from facebench.traits import Traits
from facebench.types import Array, Floats, ImageShape

USUAL_NETWORK_FEATURES = 512
_LOADING = Lock()


class Embedding(Estimator):
    """Each image's row of a feature file, or a network's output for it.

    A run gives a network its own crops of the colour originals. Called directly, `transform`
    only resizes the images that it is given.

    Parameters
    ----------
    file : a table with a `path` column and numbers, or an .npz with `paths` and `features`.
    model : `sface`, an .onnx file, `hf://owner/name/file.onnx`; or, for transformers, a network
        on Hugging Face as `owner/name`, or a folder such as `./networks/mine`.
    revision : a branch, tag or commit on Hugging Face.
    crop : `face` for the five-point crop, `dataset` for the other methods' framing, or `none`.
    zoom : above 1 the `face` crop is tighter, and below 1 looser.
    input_size : WIDTHxHEIGHT, where an ONNX graph leaves it open.
    channels, layout : the order of an ONNX network's colours and axes.
    mean, std : it takes (level - mean) / std, for levels from 0 to 255.
    output : which of its outputs holds the features.
    """

    default_distance = "cosine"

    def __init__(
        self,
        file: Path | None = None,
        model: ModelName | None = None,
        revision: str | None = None,
        image_shape: ImageShape | None = None,
        crop: Framing | None = None,
        zoom: Zoom | None = None,
        input_size: InputSize | None = None,
        channels: Channels | None = None,
        mean: Mean | None = None,
        std: Std | None = None,
        layout: Layout | None = None,
        output: str | None = None,
    ) -> None:
        self.file = file
        self.model = model
        self.revision = revision
        self.image_shape = image_shape
        self.crop = crop
        self.zoom = zoom
        self.input_size = input_size
        self.channels = channels
        self.mean = mean
        self.std = std
        self.layout = layout
        self.output = output

    @property
    def traits(self) -> Traits:  # type: ignore[override]
        """A file's features are the same whatever is done to the images."""
        is_network = self.file is None and self.model is not None
        return Traits(per_image=True, reads_pixels=self.file is None, is_network=is_network)

    @property
    def network(self) -> NetworkSpec:
        try:
            return NetworkSpec.model_validate(self._network_keys)
        except ValidationError as error:
            first = error.errors()[0]
            raise InputError(f"{first['loc'][0]}: {first['msg']}.") from None

    def check(self, n_images: int) -> None:
        """Refuse settings that cannot work, before any fitting."""
        if (self.file is None) == (self.model is None):
            raise InputError(
                "Give either file or model, as in {name: embedding, file: features.csv} "
                "or {name: embedding, model: sface}."
            )
        if self.file is None:
            check_settings(self.network)
        elif stray := self._network_keys:
            raise InputError(f"{listing(stray)} concerns only a model, not a file. Remove it.")
        elif not Path(self.file).is_file():
            raise InputError(f"{self.file}: no such file of features.")

    def cache_key(self) -> list[str]:
        """What a network's features depend on, beyond the parameters and the images."""
        self.check(0)
        return [] if self.model is None else network_key(self.network)

    def fit(self, X: Array, y: Array | None = None) -> Self:
        """Only check the settings; `transform` works without this."""
        self.check(len(self._fit_input(X, y)[0]))
        return self

    def transform(self, X: Array, paths: Sequence[str] | None = None) -> Floats:
        """Single-precision features (n, d) of X (n, pixels). A file needs the images' `paths`."""
        X = self._input(X, (np.float32,))
        self.check(len(X))
        if self.file is not None:
            if paths is None or len(paths) != len(X):
                raise InputError(
                    "A feature file is matched by path. Pass one in paths for each image."
                )
            with _LOADING:
                rows = _feature_file(Path(self.file), stamp(Path(self.file)))
            return rows.of(paths)
        images = as_stack(X, self.image_shape, colour=True)
        if images.ndim == 3:
            images = np.broadcast_to(images[..., None], (*images.shape, CHANNELS))
        return open_network(self.network)(images)

    def fit_transform(
        self, X: Array, y: Array | None = None, paths: Sequence[str] | None = None
    ) -> Floats:
        return self.fit(X, y).transform(X, paths)

    def footprint(self, problem: Problem) -> Footprint:
        return Footprint(0, USUAL_NETWORK_FEATURES if self.file is None else self._n_features_out)

    @property
    def _n_features_out(self) -> int:
        if self.file is not None:
            return int(_feature_file(Path(self.file), stamp(Path(self.file))).features.shape[1])
        return int(open_network(self.network)(np.zeros((1, 8, 8, CHANNELS), np.float32)).shape[1])

    @property
    def _network_keys(self) -> dict[str, object]:
        values = {key: getattr(self, key) for key in NetworkSpec.model_fields}
        return {key: value for key, value in values.items() if value is not None}


# Images come in batches, and from clones.
@lru_cache(maxsize=1)
def _feature_file(file: Path, stamp: object) -> FeatureFile:
    return FeatureFile(file)
