import builtins
import hashlib
import os

import numpy as np
import pytest
from onnx import TensorProto
from tiny_networks import save_onnx

from facebench.datasets.sets.pinned import MODELS
from facebench.errors import InputError
from facebench.methods.embedding import Embedding

LEVELS = np.random.default_rng(0).integers(0, 256, (3, 6, 4, 3)).astype(float)
USUAL = (LEVELS - 127.5) / 127.5
FIRST, LAST = ("n", 3, 6, 4), ("n", 6, 4, 3)


def planes(images):
    return images.transpose(0, 3, 1, 2)


def embed(model, **keys):
    method = Embedding(model=model, image_shape=(6, 4, 3), **keys)
    return method.transform(LEVELS.reshape(3, -1) / 255)


@pytest.mark.parametrize(
    ("graph", "keys", "expected"),
    [
        ({}, {}, planes(USUAL)),
        ({"shape": (1, 3, 6, 4)}, {}, planes(USUAL)),
        ({"shape": (2, 3, 6, 4)}, {}, planes(USUAL)),
        ({"shape": LAST}, {}, USUAL),
        ({"shape": ("n", "h", "w", "c")}, {"input_size": "4x6", "layout": "nhwc"}, USUAL),
        ({"shape": ("n", 1, 6, 4)}, {}, USUAL @ [0.299, 0.587, 0.114]),
        ({"shape": LAST, "kind": TensorProto.UINT8}, {}, LEVELS),
        (
            {"shape": LAST},
            {"channels": "bgr", "mean": (1, 2, 3), "std": 2},
            (LEVELS[..., ::-1] - [1, 2, 3]) / 2,
        ),
        ({"before": [("Sub", 127.5), ("Mul", 1 / 127.5)]}, {}, planes(USUAL)),
        ({"before": [("Identity", None), ("Mul", 1 / 255)]}, {}, planes(LEVELS / 255)),
        ({"before": [("Mul", 2)]}, {}, planes(2 * USUAL)),
        ({"outputs": ("a", "b")}, {"output": "b"}, planes(USUAL)),
    ],
)
def test_a_network_is_fed_by_its_convention(tmp_path, graph, keys, expected):
    model = save_onnx(tmp_path / "net.onnx", **{"shape": FIRST} | graph)
    assert np.allclose(embed(model, **keys), expected.reshape(3, -1), atol=1e-3)


def test_sface_takes_levels_as_they_are_by_name_or_by_file(tmp_path, monkeypatch):
    file = save_onnx(tmp_path / "copy.onnx", FIRST)
    pinned = MODELS["sface"]._replace(sha256=hashlib.sha256(file.read_bytes()).hexdigest())
    monkeypatch.setitem(MODELS, "sface", pinned)
    with pytest.raises(InputError, match="Could not fetch SFace"):
        embed("sface")
    pinned.path.parent.mkdir(exist_ok=True)
    pinned.path.write_bytes(file.read_bytes())
    for model in ("SFace", file):
        assert np.allclose(embed(model), planes(LEVELS).reshape(3, -1), atol=1e-3)


def test_a_hub_file_is_asked_for_by_repository_and_revision(tmp_path, monkeypatch):
    files = {("ann/faces", "onnx/net.onnx", "v1"): save_onnx(tmp_path / "net.onnx", LAST)}

    def cached(*names, revision, local_files_only):
        assert local_files_only  # as FACEBENCH_MIRROR is offline
        return files[*names, revision]

    monkeypatch.setattr("huggingface_hub.hf_hub_download", cached)
    address = "hf://ann/faces/onnx/net.onnx"
    assert np.allclose(embed(address, revision="v1"), USUAL.reshape(3, -1), atol=1e-3)
    with pytest.raises(InputError, match="cannot fetch hf://ann"):
        embed(address, revision="v2")


@pytest.mark.parametrize(
    ("graph", "keys", "message"),
    [
        ({"before": [("RandomUniformLike", None)]}, {}, "two answers for one image"),
        ({"before": [("Log", None)]}, {}, "gave NaN"),
        ({"outputs": ("a", "b")}, {}, "several outputs.*as in output: a"),
        ({}, {"output": "feature"}, "no output 'feature'.*features"),
        ({"shape": ("n", 72)}, {}, "one batch of images"),
        ({"shape": ("n", 5, 6, 4)}, {}, "5 channels"),
        ({}, {"input_size": "8x8"}, "Remove input_size"),
        ({}, {"std": 0}, "std: "),
        ({}, {"crop": "none", "zoom": 2}, "zoom concerns only"),
    ],
)
def test_a_network_that_cannot_serve_is_refused(tmp_path, graph, keys, message):
    with pytest.raises(InputError, match=message):
        embed(save_onnx(tmp_path / "net.onnx", **{"shape": FIRST} | graph), **keys)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "cannot be loaded"),
        (b"<html>Sign in</html>", "cannot be loaded"),
        (b"version https://git-lfs.github.com/spec/v1", "Git LFS pointer"),
    ],
)
def test_a_file_that_is_no_network_is_refused(tmp_path, content, message):
    (tmp_path / "net.onnx").write_bytes(content)
    with pytest.raises(InputError, match=message):
        embed(tmp_path / "net.onnx")


def test_weights_in_a_second_file_key_the_cache(tmp_path):
    outside = {"save_as_external_data": True, "location": "net.data", "size_threshold": 0}
    file = save_onnx(tmp_path / "net.onnx", FIRST, [("Mul", [2, 2, 2, 2])], **outside)
    key, before = Embedding(model=file).cache_key(), embed(file)
    (tmp_path / "new").write_bytes(np.float32([4] * 4).tobytes())
    (tmp_path / "new").replace(tmp_path / "net.data")
    assert Embedding(model=file).cache_key() != key
    assert np.allclose(embed(file), 2 * before)


def test_onnxruntime_is_told_not_to_report_before_it_is_imported(tmp_path, monkeypatch):
    seen, real_import = [], builtins.__import__

    def watching(name, *more, **keys):
        if name == "onnxruntime":
            seen.append(os.environ.get("ORT_DISABLE_TELEMETRY"))
        return real_import(name, *more, **keys)

    pytest.importorskip("onnxruntime")  # it starts under the suite's own setting
    monkeypatch.delenv("ORT_DISABLE_TELEMETRY")
    monkeypatch.setattr(builtins, "__import__", watching)
    embed(save_onnx(tmp_path / "n.onnx", FIRST))
    assert set(seen) == {"1"}
