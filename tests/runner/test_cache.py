import json
import os
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from facebench.cache import Cache, digest

ESTIMATOR = """
import numpy as np

class Mine:
    def __init__(self, file=None):
        self.file = file

    def fit(self, X, y):
        self.classes_ = np.unique(y)
        return self

    def predict(self, X):
        import my_helper
        return np.full(len(X), (my_helper.ANSWER + int(open(self.file).read())) % 2)
"""


@pytest.fixture
def run(command):
    def runner(config):
        assert command("run", config, "--no-report").status == 0
        timings = json.loads(Path("results/study/run.json").read_text())["timings"]
        return timings["fits_computed"], Path("results/study/accuracy.csv").read_text()

    return runner


def test_a_repeat_computes_nothing_and_a_new_classifier_only_its_rows(run, study):
    keys = {"method": ["holistic", "hog"], "classifier": ["nearest"]}
    computed, table = run(study(**keys))
    assert computed == 8
    assert run(study(**keys)) == (0, table)
    computed, wider = run(study(**keys | {"classifier": ["nearest", "lbnc"]}))
    assert computed == 8
    assert {line.split(",")[2] for line in set(wider.split("\n")) - set(table.split("\n"))} == {
        "lbnc"
    }


@pytest.mark.parametrize("change", ["image", "label", "seed", "prior picture"])
def test_a_change_under_the_same_name_is_never_served_stale(run, study, command, change):
    picture = np.zeros((24, 20), np.uint8)
    picture[:6] = 255
    Image.fromarray(picture).save("mask.png")
    keys = {"method": {"name": "wpca", "picture": "mask.png"}}
    computed, before = run(study(**keys))

    if change == "image":
        for path in Path("faces").glob("p00?/*.png"):
            stat = path.stat()
            Image.open(path).rotate(180).save(path)
            os.utime(path, ns=(stat.st_atime_ns, stat.st_mtime_ns))
    elif change == "label":
        labels = Path("faces/labels.csv")
        labels.write_text(labels.read_text().replace(",female", ",male", 12))
    elif change == "seed":
        keys |= {"seed": 1, "conditions": ["noise"]}
    else:
        Image.fromarray(picture[::-1]).save("mask.png")

    _, after = run(study(**keys))
    command("cache", "clear")
    assert run(study(**keys)) == (computed, after)
    assert after != before


def test_a_users_estimator_is_cached_until_its_code_or_files_change(run, study, monkeypatch):
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    files = {"my_model.py": ESTIMATOR, "my_helper.py": "ANSWER = 0", "offset.txt": "0"}
    config = study(method={"name": "my_model:Mine", "file": "offset.txt"}, report_by="gender")

    def again(**changes):
        for name, text in (files.update(changes) or files).items():
            Path(name).write_text(text)
        for module in ("my_model", "my_helper"):
            monkeypatch.delitem(sys.modules, module, raising=False)
        return run(config)

    _, female = again()
    assert again() == (0, female)
    _, male = again(**{"my_helper.py": "ANSWER = 1"})
    assert male != female
    assert again(**{"offset.txt": "1"}) == (4, female)
    assert again(**{"my_model.py": ESTIMATOR.replace("ANSWER +", "ANSWER + 1 +")}) == (4, male)


@pytest.mark.parametrize("damage", ["empty", "cut", "flipped"])
def test_damaged_entries_are_computed_again(run, study, home, damage):
    config = study(method="hog")
    first = run(config)
    for path in home.glob("cache/*/*"):
        data = bytearray(path.read_bytes())
        data[data.rindex(b"NUMPY") + 130] ^= 0xFF
        path.write_bytes({"empty": b"", "cut": data[:-40], "flipped": data}[damage])
    assert run(config) == first


def test_any_flipped_bit_or_lost_end_is_a_miss(tmp_path):
    cache = Cache(tmp_path)
    cache.put("jobs", "key", {"a": np.arange(3), "b": np.ones(2)})
    (path,) = cache.entries()
    whole = path.read_bytes()
    for place, byte in enumerate(whole):
        flipped = (whole[:place] + bytes([byte ^ 1 << n]) + whole[place + 1 :] for n in range(8))
        for damaged in (*flipped, whole[:place], bytes(place)):
            path.unlink()  # overwriting makes some file systems wait for the disk
            path.write_bytes(damaged)
            assert cache.get("jobs", "key") is None
    path.write_bytes(whole)
    np.testing.assert_equal(cache.get("jobs", "key"), {"a": [0, 1, 2], "b": [1, 1]})


def test_an_entry_comes_back_as_it_was_put(tmp_path):
    large = np.asfortranarray(np.random.default_rng(0).random((300, 400), np.float32))
    entry = {"z": large, "file": np.array(["José"]), "one": np.array(2.5), "none": np.zeros((0, 3))}
    cache = Cache(tmp_path)
    for key, stored in {"full": entry, "empty": {}}.items():
        cache.put("jobs", key, stored)
        found = cache.get("jobs", key)
        assert list(found) == list(stored)
        for name, array in stored.items():
            np.testing.assert_array_equal(found[name], array, strict=True)


@pytest.mark.parametrize("how", ["clear", "trim"])
def test_only_facebenchs_own_files_are_removed(command, home, how):
    names = ["mine/embeddings.npz", "features/mine.npz", f"features/{'0' * 32}.npz"]
    mine = {home / "cache" / name for name in names}
    for path in mine:
        path.parent.mkdir(parents=True, exist_ok=True)
        np.savez(path, X=np.ones(3))
    np.savez(home / f"cache/features/{'1' * 32}.npz", _names=["X"], X=np.ones(3))  # an old entry
    Cache.default().put("features", "key", {"X": np.ones(3)})
    assert "2 entries" in command("cache").out
    command("cache", "clear") if how == "clear" else Cache(home / "cache", limit=1).trim()
    assert set(home.glob("cache/*/*")) == mine


def test_the_limit_evicts_what_was_used_longest_ago(tmp_path):
    cache = Cache(tmp_path, limit=25_000)
    for key in "abc":
        Cache(tmp_path).put("jobs", key, {"x": np.zeros(10_000, np.uint8)})
    for age, (path, _) in enumerate(sorted(cache.entries().items())):
        os.utime(path, (age, age))
    cache.get("jobs", "a"), cache.get("jobs", "c")
    cache.trim()
    assert [cache.get("jobs", key) is not None for key in "abc"] == [True, False, True]


def test_the_limit_holds_while_a_run_is_still_writing(tmp_path):
    cache = Cache(tmp_path, limit=100_000)
    for key in range(60):
        cache.put("jobs", str(key), {"x": np.zeros(5_000, np.uint8)})
        assert sum(stat.st_size for stat in cache.entries().values()) < 115_000
    assert cache.get("jobs", "59") is not None


def test_a_cache_turned_off_serves_nothing_and_loses_nothing(run, study, monkeypatch):
    computed, table = run(study())
    monkeypatch.setenv("FACEBENCH_CACHE_GIB", "0")
    assert run(study()) == (computed, table)
    monkeypatch.delenv("FACEBENCH_CACHE_GIB")
    assert run(study()) == (0, table)


def test_code_edited_after_its_import_is_not_cached_as_the_new_code(run, study, monkeypatch):
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    source = ESTIMATOR.replace("import my_helper", "").replace("my_helper.ANSWER", "{}")
    Path("offset.txt").write_text("0")
    Path("notebook_model.py").write_text(source.format(0))
    config = study(method={"name": "notebook_model:Mine", "file": "offset.txt"}, report_by="gender")
    _, old = run(config)
    Path("notebook_model.py").write_text(source.format(1))
    assert run(config)[1] == old  # Python still runs what it imported
    del sys.modules["notebook_model"]
    assert run(config)[1] != old
    del sys.modules["notebook_model"]


def test_the_command_shows_and_clears_the_cache(run, study, command, home):
    run(study())
    assert "jobs" in command("cache").out
    assert "0.0 MiB of 5 GiB" in command("cache", "clear").out
    assert not list(home.glob("cache/*/*"))


def test_a_digest_tells_shapes_and_types_apart():
    zeros = np.zeros(8, np.uint8)
    forms = [zeros, zeros.reshape(2, 4), zeros.view(np.int8), zeros.tobytes(), zeros[:0], None]
    assert len({digest(form) for form in forms}) == len(forms)
