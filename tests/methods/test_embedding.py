import json
import logging.handlers
import unicodedata

import numpy as np
import pytest

from facebench.errors import InputError
from facebench.methods.embedding import Embedding

PATHS = ["s1/José.png", "s1/2.png", "s2/2.png"]
FEATURES = np.array([[0.5, -1], [2, 1e-3], [3, 4]], np.float32)
X = np.random.default_rng(0).integers(0, 256, (3, 32 * 32)) / 255


def read(tmp_path, text, encoding="utf-8", paths=PATHS):
    (file := tmp_path / "features.csv").write_bytes(text.encode(encoding))
    return Embedding(file).fit_transform(X, paths=paths)


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("path,a,b\ns2/2.png,3,4\ns1/José.png,.5,-1\nspare.png,x,\ns1/2.png,2,1e-3\n", "utf-8"),
        ("Path;a;b\r\ns1\\José.png;0,5;-1\r\ns1\\2.png;2;1,0E-03\r\ns2\\2.png;3;4\r\n", "cp1252"),
        (",path,0,1\n0,/d/s1/José.jpg,.5,-1\n1,/d/s1/2.jpg,2,.001\n2,/d/s2/2.jpg,3,4", "utf-8-sig"),
        ("a\tb\tfile\n.5\t-1\t./S1/josé.PNG\n2\t.001\ts1/2.png\n3\t4\ts2/2.png\n", "utf-16"),
    ],
)
def test_a_table_is_matched_by_path_however_it_was_saved(tmp_path, text, encoding):
    features = read(tmp_path, text, encoding)
    assert features.dtype == np.float32
    assert np.array_equal(features, FEATURES)


def test_an_npz_is_matched_by_path_and_read_again_when_replaced(tmp_path):
    model = Embedding(tmp_path / "f.npz")
    names = [unicodedata.normalize("NFD", path) for path in PATHS[::-1]]
    for factor in (1, 2):
        np.savez(tmp_path / "new.npz", paths=names, features=factor * FEATURES[::-1])
        (tmp_path / "new.npz").replace(model.file)
        assert np.array_equal(model.transform(X, PATHS), factor * FEATURES)
    assert not model.traits.reads_pixels


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("path,a\ns1/2.png,1\n", "no row for s1/José.png, s2/2.png"),
        ("path,a\ns1/José.png,1\ns1/2.png,n/a\ns2/2.png,inf\n", "number for s1/2.png, s2/2.png"),
        ("path,a,b\ns1/José.png,1,\ns1/2.png,1,2\ns2/2.png,1,2\n", "number for s1/José.png"),
        ("path,a\nJosé.png,1\n2.png,2\n", "no row for s1/José.png, s1/2.png, s2/2.png"),
        ("path,a\na/s1/2.png,1\nb/s1/2.png,2\n", "could be any of a/s1/2.png, b/s1/2.png"),
        ("path,a\ns1/2.png,1\ns1/2.png,2\n", "two rows give different features for s1/2.png"),
        ("path,Label,a,mood\ns1/2.png,1,5,glad\n", "labels or text: label, mood"),
        ("path,a,shot\ns1/2.png,1,01_2\n", "labels or text: shot"),
        ("a,b\n1,2\n3,4\n", "needs a column headed path"),
    ],
)
def test_a_faulty_table_is_refused_with_its_rows(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, text)


def test_one_row_cannot_serve_two_images(tmp_path):
    with pytest.raises(InputError, match=r"both 1\.png and s1/1\.png"):
        read(tmp_path, "path,a\ns1/1.png,1\ns2/2.png,2\n", paths=["1.png", "s1/1.png", "s2/2.png"])


def test_a_run_lists_missing_rows_from_the_whole_data_set(command, study, monkeypatch, tmp_path):
    monkeypatch.setattr("facebench.runner.workspace.PIECE_PIXELS", 1000)
    paths = [f"p{person:03}/{shot}.png" for person in range(20) for shot in range(1, 5)]
    config = study(method={"name": "embedding", "file": "f.npz"})
    np.savez(tmp_path / "f.npz", paths=paths[1:-1], features=np.ones((78, 2)))
    assert "no row for p000/1.png, p019/4.png" in command("run", config).err
    np.savez(tmp_path / "f.npz", paths=paths, features=np.eye(2)[np.arange(80) // 4 % 2])
    assert "100" in command("run", config, "--no-report").out


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"paths": np.array(PATHS, object), "features": FEATURES}, "Object arrays"),
        ({"names": PATHS, "features": FEATURES}, "it holds names, features"),
        ({"paths": PATHS, "features": FEATURES.T}, r"not \(3,\) and \(2, 3\)"),
        ({"paths": PATHS, "features": PATHS}, "rows of numbers"),
    ],
)
def test_a_faulty_npz_is_refused(tmp_path, arrays, message):
    np.savez(tmp_path / "f.npz", **arrays)
    with pytest.raises(InputError, match=message):
        Embedding(tmp_path / "f.npz").transform(X, PATHS)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({}, "either file or model"),
        ({"file": "f.csv", "model": "a/b"}, "either file or model"),
        ({"file": "absent.csv"}, "no such file"),
        ({"model": "./absent"}, "not a folder with a config.json"),
        ({"file": __file__, "revision": "main"}, "revision concerns only a model"),
        ({"file": __file__}, "matched by path"),
    ],
)
def test_settings_that_cannot_work_are_refused(settings, message):
    with pytest.raises(InputError, match=message):
        Embedding(**settings).transform(X)


def test_without_the_extra_the_message_says_how_to_get_it(monkeypatch):
    monkeypatch.setattr("facebench.networks.base.find_spec", lambda name: None)
    with pytest.raises(InputError, match=r"pip install '\.\[embedding\]'"):
        Embedding(model="owner/name").check(10)


def save_network(folder, seed=0):
    """A tiny ViT classifier with random weights. Such a checkpoint has no pooler."""
    torch = pytest.importorskip("torch")
    transformers = pytest.importorskip("transformers")
    torch.manual_seed(seed)
    sizes = {"hidden_size": 8, "intermediate_size": 8, "image_size": 32, "patch_size": 16}
    config = transformers.ViTConfig(num_hidden_layers=1, num_attention_heads=2, **sizes)
    network = transformers.ViTForImageClassification(config).eval()
    network.save_pretrained(folder)
    transformers.ViTImageProcessor(size={"height": 32, "width": 32}).save_pretrained(folder)
    pixels = torch.tensor(X * 2 - 1).float().reshape(3, 1, 32, 32).expand(3, 3, 32, 32)
    return network.vit(pixels).last_hidden_state[:, 0].detach().numpy()


def test_a_network_in_a_folder_gives_its_own_output_and_its_weights_key_the_cache(tmp_path):
    keys = []
    for seed in (0, 1):
        expected = save_network(tmp_path, seed)
        model = Embedding(model=str(tmp_path))
        assert np.allclose(model.transform(X), expected, atol=1e-4)
        keys.append(model.cache_key())
    assert keys[0] != keys[1] == model.cache_key()


def test_a_network_with_missing_weights_or_its_own_code_is_refused(tmp_path):
    save_network(tmp_path)
    config = json.loads((tmp_path / "config.json").read_text())
    (tmp_path / "config.json").write_text(json.dumps(config | {"num_hidden_layers": 2}))
    with pytest.raises(InputError, match="has no weights for"):
        Embedding(model=tmp_path).transform(X)

    (tmp_path / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w').close()")
    own = {"model_type": "own", "auto_map": {"AutoConfig": "own.Config", "AutoModel": "own.Model"}}
    (tmp_path / "config.json").write_text(json.dumps(own))
    with pytest.raises(InputError, match="own code is not run"):
        Embedding(model=tmp_path).transform(X)
    assert not (tmp_path / "ran").exists()


def test_loading_prints_nothing(tmp_path, capfd):
    save_network(tmp_path)
    heard = logging.handlers.BufferingHandler(100)
    logging.getLogger("transformers").addHandler(heard)
    capfd.readouterr()
    Embedding(model=tmp_path).transform(X)
    logging.getLogger("transformers").removeHandler(heard)
    assert (heard.buffer, capfd.readouterr().err) == ([], "")


def save_family(folder, family):
    """A tiny random checkpoint of that family, which is returned."""
    transformers = pytest.importorskip("transformers")
    sizes = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1}
    sizes |= {"num_attention_heads": 2}
    vision = sizes | {"image_size": 32, "patch_size": 8}
    both = {"vision_config": vision, "text_config": sizes}
    square = {"height": 32, "width": 32}
    if family == "mae":
        network = transformers.ViTMAEModel(transformers.ViTMAEConfig(**vision))
        processor = transformers.ViTImageProcessor(size=square)
    elif family == "clip":
        network = transformers.CLIPForImageClassification(transformers.CLIPConfig(**both))
        processor = transformers.CLIPImageProcessor(size={"shortest_edge": 32}, crop_size=square)
    elif hasattr(transformers, family):
        network = getattr(transformers, family)(transformers.Siglip2Config(**both))
        processor = transformers.Siglip2ImageProcessor(patch_size=8, max_num_patches=20)
    else:
        pytest.skip("this transformers has no SigLIP 2")
    network.save_pretrained(folder)
    processor.save_pretrained(folder)
    return network.eval(), processor


@pytest.mark.parametrize("family", ["clip", "Siglip2Model", "Siglip2ForImageClassification"])
def test_a_checkpoint_with_two_towers_gives_its_vision_towers_output(tmp_path, family):
    network, processor = save_family(tmp_path, family)
    pictures = np.rint(X * 255).astype(np.uint8).reshape(3, 32, 32, 1).repeat(3, axis=3)
    expected = network.vision_model(*processor(list(pictures), return_tensors="pt").values())
    features = Embedding(model=tmp_path).transform(X)
    assert np.allclose(features, expected.pooler_output.detach(), atol=1e-4)


def test_a_network_that_masks_at_random_is_refused(tmp_path):
    save_family(tmp_path, "mae")
    with pytest.raises(InputError, match="two answers for one image"):
        Embedding(model=tmp_path).transform(X)
