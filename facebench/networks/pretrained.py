"""A pretrained image network, run by transformers. Only this module needs the `embedding` extra."""

import inspect
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from facebench.datasets.sets.download import is_offline
from facebench.errors import InputError, listing
from facebench.networks.base import in_range, reason
from facebench.types import Floats, Shape

LIBRARIES = ("torch", "torchvision", "transformers", "timm")
BATCH = 16
_CANNOT_LOAD = (
    "Name an image network on Hugging Face, such as facebook/dinov2-small, a folder as ./path, or "
    "an .onnx file. A network that needs its own code is not run: save its features and give them "
    "as file."
)


def hub_keys(revision: str | None) -> dict[str, Any]:
    """For every call that may reach Hugging Face."""
    return {"revision": revision, "local_files_only": is_offline()}


def hub_commit(model: str, revision: str | None) -> str:
    """The commit that a revision on Hugging Face is now; offline, the one downloaded."""
    from huggingface_hub import hf_hub_download

    with _explained(model):
        return Path(hf_hub_download(model, "config.json", **hub_keys(revision))).parent.name


class PretrainedNetwork:
    """A network without its head, and its own resizing and normalisation. Its code never runs."""

    shape: Shape | None = None

    def __init__(self, model: str, revision: str | None) -> None:
        from transformers import AutoImageProcessor, AutoModel

        source = hub_keys(revision) | {"trust_remote_code": False}
        with _explained(model), _quietly():
            network, report = AutoModel.from_pretrained(model, output_loading_info=True, **source)
            self.processor = AutoImageProcessor.from_pretrained(model, **source)
        self.name, self.network = model, getattr(network, "vision_model", network).float().eval()
        # transformers fills missing weights at random, as it does the pooler of a ViT classifier.
        # Those outside the part that is run, such as a CLIP classifier's text tower, do no harm.
        part = "" if self.network is network else "vision_model."
        missing = sorted(key for key in report["missing_keys"] if key.startswith(part))
        if needed := [key for key in missing if "pooler" not in key]:
            raise InputError(f"model: {model} has no weights for {listing(needed, 3)}.")
        self.has_pooler = not missing

    def __call__(self, images: Floats) -> Floats:
        """The pooled output (n, d); else the first token, or the means of the maps."""
        import torch

        parts = []
        for start in range(0, len(images), BATCH):
            pictures = [_picture(image) for image in images[start : start + BATCH]]
            with torch.inference_mode(), _explained(self.name):
                output = self.network(**self._inputs(pictures))
                pooled = output.get("pooler_output") if self.has_pooler else None
                if pooled is None:
                    states = output.last_hidden_state
                    pooled = states[:, 0] if states.ndim == 3 else states.mean(dim=(2, 3))
            parts.append(pooled.flatten(1).numpy().copy())
        return np.concatenate(parts)

    def _inputs(self, pictures: list[Image.Image]) -> dict[str, Any]:
        """SigLIP 2 takes a mask and the patches' layout too, and has two names for the mask."""
        made = dict(self.processor(pictures, return_tensors="pt"))
        taken = inspect.signature(self.network.forward).parameters
        if "pixel_attention_mask" in made.keys() - taken.keys():
            made["attention_mask"] = made["pixel_attention_mask"]
        return {name: value for name, value in made.items() if name in taken}


def _picture(image: Floats) -> Image.Image:
    return Image.fromarray(np.round(in_range(image) * 255).astype(np.uint8))


@contextmanager
def _quietly() -> Iterator[None]:
    """Hold back transformers' report of the unused head; missing weights are checked here."""
    from transformers.utils import logging

    verbosity, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if bars:
            logging.enable_progress_bar()


@contextmanager
def _explained(model: str) -> Iterator[None]:
    try:
        yield
    except MemoryError:
        raise
    except Exception as error:  # the hub, the file readers and each architecture raise their own
        raise InputError(f"model: cannot use '{model}' ({reason(error)}). {_CANNOT_LOAD}") from None
