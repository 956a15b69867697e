import io
import json
import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import asdict
from itertools import count
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import facebench
from facebench import InputError
from facebench.results.format import FORMAT_VERSION, _read_arrays
from facebench.results.manifest import file_digest
from facebench.results.staging import staged

# Written once from generated faces, and never again: it stands for the runs that users keep.
STORED = Path(__file__).parent / "stored"


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(STORED / "format-1", tmp_path / "run")


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_a_run_stored_in_any_format_opens_whole(version, command):
    folder = shutil.copytree(STORED / f"format-{version}", Path("old"))
    result = facebench.load(folder)
    stored = pd.read_csv(folder / "accuracy.csv", keep_default_na=False)
    for column in ("folds", "method", "fusion", "condition", "n", "correct"):
        assert result.accuracy[column].tolist() == stored[column].tolist()
    assert result.folds["path"].tolist() == pd.read_csv(folder / "folds.csv")["path"].tolist()
    assert result.run.bases[0].weights.sum() == pytest.approx(1)
    assert command("report", folder).status == 0
    assert (folder / "report.html").exists()


def test_saving_and_loading_changes_nothing(folder, tmp_path):
    first = facebench.load(folder).run
    second = facebench.load(facebench.Result(first).save(tmp_path / "copy", report=False)).run
    assert second.images.equals(first.images)
    for field in ("series", "bases"):
        np.testing.assert_equal(*([*map(asdict, getattr(run, field))] for run in (first, second)))
    assert (second.config, second.provenance) == (first.config, first.provenance)


@pytest.mark.parametrize(
    "name", ["run.json", "images.json", "predictions.npz", "bases.npz", "config.yaml"]
)
@pytest.mark.parametrize("damage", ["missing", "empty", "cut"])
def test_a_damaged_folder_gets_a_clear_error(folder, name, damage):
    path = folder / name
    if damage == "missing":
        path.unlink()
    else:
        path.write_bytes(path.read_bytes()[: 3 * (damage == "cut")])
    with pytest.raises(InputError, match="damaged or incomplete"):
        facebench.load(folder)


def test_no_flipped_bit_changes_the_stored_arrays(tmp_path):
    # The first is longer than what zipfile reads ahead, so that a read can stop short of its end.
    arrays = {"a": np.arange(600), "b": np.ones(2)}
    np.savez(path := tmp_path / "predictions.npz", **arrays)
    whole = path.read_bytes()
    for place in (*range(200), *range(len(whole) - 350, len(whole))):
        for bit in range(8):
            file = io.BytesIO(whole[:place] + bytes([whole[place] ^ 1 << bit]) + whole[place + 1 :])
            file.name = path.name
            with suppress(OSError, ValueError):  # which read_run reports as damage
                found = _read_arrays(file)
                assert found.keys() == arrays.keys()
                assert all(np.array_equal(found[name], arrays[name]) for name in arrays)


def test_a_newer_format_asks_for_an_upgrade(folder):
    record = json.loads((folder / "run.json").read_text())
    (folder / "run.json").write_text(json.dumps(record | {"format_version": FORMAT_VERSION + 1}))
    with pytest.raises(InputError, match="Upgrade"):
        facebench.load(folder)


def write(folder, **files):
    with staged(folder) as draft:
        for name, text in files.items():
            (draft / name).write_text(text)


def names(folder):
    return {path.name for path in folder.iterdir()}


def contents(folder):
    return {path.name: path.read_text() for path in folder.iterdir() if path.name != "files.json"}


def test_replacing_drops_our_old_files_and_keeps_the_users(tmp_path):
    write(tmp_path / "run", a="old", stale="old")
    (tmp_path / "run/notes").write_text("mine")
    for _ in range(2):
        write(tmp_path / "run", a="new")
        assert contents(tmp_path / "run") == {"a": "new", "notes": "mine"}


def test_a_failure_while_writing_leaves_the_earlier_result(tmp_path):
    write(tmp_path / "run", a="old")
    with pytest.raises(TypeError):
        write(tmp_path / "run", a="new", b=None)
    assert contents(tmp_path / "run") == {"a": "old"}
    assert names(tmp_path) == {"run", ".facebench.lock"}


@pytest.mark.parametrize("made_again", [False, True])
def test_a_kill_between_the_two_renames_loses_nothing(tmp_path, made_again):
    write(tmp_path / "run", a="old")
    (tmp_path / "run/notes").write_text("mine")
    (tmp_path / "run").rename(tmp_path / ".run.0123456789ab.old")
    if made_again:
        (tmp_path / "run").mkdir()
    write(tmp_path / "run", a="new")
    assert contents(tmp_path / "run") == {"a": "new", "notes": "mine"}
    assert names(tmp_path) == {"run", ".facebench.lock"}


def test_a_result_that_a_kill_left_aside_never_comes_back_over_a_newer(tmp_path):
    write(tmp_path / "older", a="old")
    write(folder := tmp_path / "run", a="new")
    (tmp_path / "older").rename(tmp_path / ".run.000000000000.old")
    with staged(folder, sources={"a": file_digest(folder / "a")}):
        pass
    assert contents(folder) == {"a": "new"}


@pytest.mark.parametrize("inside", [False, True])
def test_an_interruption_at_any_step_loses_nothing(tmp_path, monkeypatch, inside):
    def interrupting(act):
        def call(*arguments, **options):
            if next(steps) == stop:
                raise KeyboardInterrupt
            return act(*arguments, **options)

        return call

    for stop in range(20):
        write(folder := tmp_path / str(stop), a="old", b="old", c="old", stale="old")
        (folder / "a").write_text("edited")
        (folder / "notes").write_text("mine")
        monkeypatch.chdir(folder if inside else tmp_path)
        steps = count()
        with monkeypatch.context() as patch, suppress(KeyboardInterrupt):
            for name in ("rename", "replace", "link", "unlink"):
                patch.setattr(os, name, interrupting(getattr(os, name)))
            write(folder, a="new", b="new", c="new")
        assert {"edited", "mine"} <= (left := {*contents(folder).values()})
        assert not {"old", "new"} <= left
    assert next(steps) <= stop  # the last was not interrupted, so every step was tried


def test_only_drafts_that_were_abandoned_are_cleared(tmp_path, monkeypatch):
    (draft := tmp_path / ".run.0123456789ab.new").mkdir()
    (mine := tmp_path / ".run.0123456789ab.backup").mkdir()
    write(tmp_path / "run", a="old")
    assert draft.exists()
    monkeypatch.setattr("facebench.results.staging.ABANDONED_AFTER_SECONDS", -60)
    write(tmp_path / "run", a="new")
    assert (draft.exists(), mine.exists()) == (False, True)


def test_racing_writers_leave_one_whole_result_and_the_users_file(tmp_path):
    write(tmp_path / "run", a="", b="")
    (tmp_path / "run/notes").write_text("mine")
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda n: write(tmp_path / "run", a=str(n), b=str(n)), range(80)))
    found = contents(tmp_path / "run")
    assert found == {"a": found["a"], "b": found["a"], "notes": "mine"}
    assert names(tmp_path) == {"run", ".facebench.lock"}


def test_an_edited_file_or_one_with_a_new_results_name_is_kept_beside_it(tmp_path):
    folder = tmp_path / "run"
    write(folder, **{"a.csv": "old", "stale": "old"})
    for name in ("a.csv", "stale", "b"):
        (folder / name).write_text("mine")
    expected = {"a.csv": "new", "a.yours.csv": "mine", "stale": "mine"}
    for _ in range(2):
        write(folder, **{"a.csv": "new", "b": "new"})
        assert contents(folder) == expected | {"b": "new", "b.yours": "mine"}


def test_an_edit_outlives_drawing_again_and_then_running_again(tmp_path):
    write(folder := tmp_path / "run", a="old")
    (folder / "a").write_text("mine")
    with staged(folder, sources={"a": file_digest(folder / "a")}):
        pass
    assert contents(folder) == {"a": "mine"}
    write(folder, a="new")
    assert contents(folder) == {"a": "new", "a.yours": "mine"}


@pytest.mark.skipif(os.name != "posix", reason="needs links, and renames beside an open file")
def test_links_and_a_log_that_is_open_survive(tmp_path):
    write(folder := tmp_path / "run", a="old")
    (tmp_path / "photos").mkdir()
    (tmp_path / "photos/face").write_text("mine")
    (folder / "photos").symlink_to(tmp_path / "photos")
    with (folder / "log").open("w") as log:
        write(folder, a="new")
        log.write("after")
    assert (folder / "log").read_text() == "after"
    assert (folder / "photos").is_symlink()
    assert (folder / "photos/face").read_text() == "mine"


@pytest.mark.skipif(os.name != "posix", reason="uses POSIX permissions")
def test_the_users_folders_stay_and_stay_private(tmp_path):
    write(folder := tmp_path / "run", a="old")
    (folder / "photos").mkdir(0o700)
    folder.chmod(0o750)
    write(folder, a="new")
    assert [path.stat().st_mode & 0o777 for path in (folder, folder / "photos")] == [0o750, 0o700]


def test_a_users_folder_in_the_way_of_a_new_file_stops_the_replacement(tmp_path):
    write(folder := tmp_path / "run", a="old")
    (folder / "b").mkdir()
    (folder / "b/notes").write_text("mine")
    with pytest.raises(FileExistsError):
        write(folder, a="new", b="new")
    assert [(folder / name).read_text() for name in ("a", "b/notes")] == ["old", "mine"]


def test_the_working_directory_is_refilled_not_deleted(tmp_path, monkeypatch):
    write(tmp_path / "run", a="old", stale="old")
    monkeypatch.chdir(tmp_path / "run")
    Path("notes").write_text("mine")
    write(Path(), a="new")
    assert contents(Path()) == {"a": "new", "notes": "mine"}


@pytest.mark.parametrize("locked", ["results", "results/study"])
def test_a_read_only_destination_is_refused_before_any_work(command, study, monkeypatch, locked):
    Path(locked).mkdir(parents=True)
    # The superuser may write anywhere, so permissions themselves cannot be the test.
    monkeypatch.setattr(os, "access", lambda path, mode: Path(path) != Path(locked).resolve())
    result = command("run", study(dataset={"path": "absent"}))
    assert (result.status, "read-only" in result.err) == (2, True)
