"""From a network's keys to the network: found, fetched, loaded once and tried."""

import hashlib
from functools import lru_cache
from importlib.metadata import version
from pathlib import Path
from threading import Lock

from facebench.datasets.network_spec import HUB_FILE, ONNX_KEYS, SFACE, NetworkSpec
from facebench.datasets.sets.pinned import MODELS, fetch_model
from facebench.errors import InputError, listing
from facebench.networks.base import Network, check_repeatable, reason, require
from facebench.networks.onnx_network import OnnxNetwork
from facebench.networks.pretrained import LIBRARIES, PretrainedNetwork, hub_commit, hub_keys
from facebench.types import Progress, quiet

_LOADING = Lock()


def check_settings(spec: NetworkSpec) -> None:
    """Refuse what cannot work, without fetching or loading anything."""
    local = _local(spec)
    if spec.revision is not None and (local or spec.model == SFACE):
        raise InputError("revision concerns only a model on Hugging Face. Remove it.")
    if spec.zoom != 1 and framing(spec) != "face":
        raise InputError("zoom concerns only crop: face. Set that, or remove zoom.")
    if spec.is_onnx:
        if local and not local.is_file():
            raise InputError(
                f"model: {local}: no such file. Write one on Hugging Face as "
                f"{HUB_FILE}owner/name/file.onnx."
            )
        return require(("onnxruntime", "onnx"), "onnx")
    if stray := [key for key in ONNX_KEYS if getattr(spec, key) is not None]:
        raise InputError(f"Only an ONNX network takes {listing(stray)}; others bring their own.")
    if local and not (local / "config.json").is_file():
        raise InputError(
            f"model: {local} is not a folder with a config.json. Give a folder written by "
            "save_pretrained, a name on Hugging Face as owner/name, an .onnx file, or sface."
        )
    return require(LIBRARIES, "embedding")


def framing(spec: NetworkSpec) -> str:
    return spec.crop or ("face" if spec.is_onnx else "dataset")


def open_network(spec: NetworkSpec, progress: Progress = quiet) -> Network:
    check_settings(spec)
    with _LOADING:
        place = _local(spec) or _fetched(spec, progress)
        return _loaded(spec, place, tuple(map(stamp, _files(place) if place else ())))


def network_key(spec: NetworkSpec) -> list[str]:
    """What its features depend on, beyond its settings and the images."""
    check_settings(spec)
    if spec.is_onnx and isinstance(network := open_network(spec), OnnxNetwork):
        return network.key
    versions = list(map(version, LIBRARIES))
    if folder := _local(spec):
        return [*map(_content, _files(folder)), *versions]
    return [hub_commit(str(spec.model), spec.revision), *versions]


def stamp(file: Path) -> tuple[int, ...]:
    """Changes when the file is edited, so that it is loaded again."""
    status = file.stat()
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


# Images come in batches, and from clones; a run's threads may be on two networks at once.
@lru_cache(maxsize=3)
def _loaded(spec: NetworkSpec, place: Path | None, stamps: object) -> Network:
    network: Network
    if spec.is_onnx and place:
        network = OnnxNetwork(place, spec)
    else:
        network = PretrainedNetwork(str(spec.model), spec.revision)
    check_repeatable(network, spec.title)
    return network


def _local(spec: NetworkSpec) -> Path | None:
    is_local = isinstance(spec.model, Path) or (not spec.is_onnx and Path(spec.model).is_dir())
    return Path(spec.model) if is_local else None


def _fetched(spec: NetworkSpec, progress: Progress) -> Path | None:
    if spec.model == SFACE:
        file = MODELS[SFACE].path
        if not file.is_file():
            fetch_model(SFACE, progress)
        return _verified(file, stamp(file))
    return _hub_file(str(spec.model), spec.revision) if spec.is_onnx else None


@lru_cache(maxsize=1)
def _verified(file: Path, stamp: object) -> Path:
    return fetch_model(SFACE)


@lru_cache
def _hub_file(address: str, revision: str | None) -> Path:
    require(["huggingface_hub"], "onnx")
    from huggingface_hub import hf_hub_download

    try:
        owner, name, file = address.removeprefix(HUB_FILE).split("/", 2)
    except ValueError:
        raise InputError(f"model: write {address} as {HUB_FILE}owner/name/file.onnx.") from None
    try:
        return Path(hf_hub_download(f"{owner}/{name}", file, **hub_keys(revision)))
    except Exception as error:  # the hub and its HTTP client raise their own
        raise InputError(
            f"model: cannot fetch {address} ({reason(error)}). Check the name, or download the "
            "file yourself and give its path."
        ) from None


def _files(place: Path) -> list[Path]:
    """A folder's files; or a file, and any beside it that may hold its weights."""
    if place.is_dir():
        return sorted(path for path in place.iterdir() if path.is_file())
    return [path for path in _files(place.parent) if path.name.startswith(place.stem)]


def _content(file: Path) -> str:
    with file.open("rb") as stream:
        return f"{file.name} {hashlib.file_digest(stream, 'sha256').hexdigest()}"
