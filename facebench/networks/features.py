"""A network's features of a whole stack, outside any job."""

from functools import partial

import numpy as np

from facebench.cache import Cache, Entry, digest
from facebench.cores import on_threads, slices
from facebench.datasets.network_spec import NetworkSpec
from facebench.networks.opening import network_key, open_network
from facebench.types import Floats, Pixels, Progress

PIECE = 64


def features_of(
    images: Pixels, spec: NetworkSpec, jobs: int, cache: Cache, progress: Progress
) -> Floats:
    """(n, d), for crops (n, height, width, 3) that were made for this network."""

    def compute() -> Entry:
        network = open_network(spec, progress)
        parts = on_threads(
            lambda rows: network(images[rows] / np.float32(255)),
            slices(len(images), PIECE),
            jobs,
            partial(progress, "Comparing faces"),
        )
        return {"X": np.concatenate(parts)}

    return cache.fetch("features", digest(images, spec.key, network_key(spec)), compute)["X"]
