"""Windows' rules for paths, shells and open files, imitated on any system."""

import ntpath
import unicodedata
from pathlib import Path, PureWindowsPath
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image

from facebench import system
from facebench.datasets.aligning import table as eyes_table
from facebench.datasets.eyes import read_eyes
from facebench.datasets.labelling import locating
from facebench.datasets.sets import feret
from facebench.datasets.stores import disk_file
from facebench.errors import InputError
from facebench.results.staging import named_folder

DISK = [r"C:\study\a\1.png", r"C:\study\b\1.png", r"D:\faces\1.png", r"\\lab\share\faces\1.png"]
EYES = np.array([[10.0, 20], [30, 21]])


class OnWindows(PureWindowsPath):
    def absolute(self):
        return self


TABLE = OnWindows(r"C:\study\labels.csv")


@pytest.fixture
def windows(monkeypatch):
    disk = list(map(PureWindowsPath, DISK))

    def listdir(folder):
        entries = {entry for file in disk for entry in (file, *file.parents) if entry.name}
        return [entry.name for entry in entries if entry.parent == PureWindowsPath(folder)]

    path = SimpleNamespace(**vars(ntpath))
    path.isfile, path.realpath = lambda name: PureWindowsPath(name) in disk, ntpath.normpath
    for module in (system, locating):
        imitation = SimpleNamespace(name="nt", sep="\\", path=path, listdir=listdir)
        monkeypatch.setattr(module, "os", imitation)


@pytest.mark.parametrize(
    ("cell", "name", "index"),
    [
        (r"a\1.png", "a/1.png", 0),
        (r"C:\study\b\1.png", "b/1.png", 1),
        (r"c:\study\b\1.png", "b/1.png", 1),
        ("/home/ann/study/b/1.png", "b/1.png", 1),
        (r"D:\faces\1.png", "D:/faces/1.png", 2),
        (r"D:\faces\1", "D:/faces/1.png", 2),
        (r"\\lab\share\faces\1.png", "//lab/share/faces/1.png", 3),
    ],
)
def test_a_cell_finds_its_file_on_any_drive(windows, cell, name, index):
    (file,) = locating.files_beside(TABLE, [cell])
    assert (file.name, PureWindowsPath(file.origin)) == (name, PureWindowsPath(DISK[index]))


def test_absolute_cells_tell_files_of_one_name_apart(windows):
    files = {f"key{index}": disk_file(path) for index, path in enumerate(DISK)}
    assert locating.match_paths(TABLE, DISK, files) == list(files)


def test_drives_share_no_folder(windows):
    assert system.common_folder([r"C:\s\a", r"D:\s", r"c:\s\b"]) == r"C:\s"
    assert system.path_from(r"C:\s\a", r"C:\s\b\1.png") == "../b/1.png"
    assert system.path_from(r"C:\s\a", r"D:\b\1.png") == "D:/b/1.png"


def test_colour_feret_is_read_without_its_small_copies(windows):
    name = "00001_930831_fa.ppm.bz2"
    sizes = ("smaller", "images", "thumbnails")
    files = [disk_file(rf"D:\dvd1\data\{size}\00001\{name}", f"{size}/{name}") for size in sizes]
    variant, found = feret._images(files, None)
    assert (variant, [file for file, _ in found]) == ("colour", [files[1]])


def under(shell, monkeypatch):
    monkeypatch.setattr("shellingham.detect_shell", lambda: (shell, f"{shell}.exe"))


@pytest.mark.parametrize("shell", ["cmd", "powershell"])
@pytest.mark.parametrize(
    ("word", "typed"),
    [
        (r"results\José", r"results\José"),
        ("Ann's faces", '"Ann\'s faces"'),
        ("R&D", '"R&D"'),
        ("method=[pca,wpca]", '"method=[pca,wpca]"'),
        ("my faces\\", '"my faces\\\\"'),
        ('label="a"', '"label=""a"""'),
        ("", '""'),
    ],
)
def test_commands_are_quoted_for_windows(windows, monkeypatch, shell, word, typed):
    under(shell, monkeypatch)
    assert system.command_line("facebench", word) == f"facebench {typed}"


@pytest.mark.parametrize(
    ("shell", "word", "typed"),
    [
        ("pwsh", "Ann's $faces", "'Ann''s $faces'"),
        ("pwsh", "a%TEMP%b", '"a%TEMP%b"'),
        ("cmd", "Ann's $faces", '"Ann\'s $faces"'),
        ("cmd", "a %TEMP%b", '"a "%"TEMP"%"b"'),
        ("bash", r"results\a", r"'results\a'"),
    ],
)
def test_no_shell_takes_a_name_for_a_variable(windows, monkeypatch, shell, word, typed):
    under(shell, monkeypatch)
    assert system.command_line(word) == typed


def test_only_wildcards_are_filled_in(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(system, "os", SimpleNamespace(name="nt", path=ntpath))
    for name in ("b.yaml", "a.yaml", "faces1"):
        Path(name).touch()
    kept = ["faces[1]", "%PATH%", "$PATH", "100%%", "~$book.xlsx", "c*"]
    assert system.expanded(["*.yaml", *kept]) == ["a.yaml", "b.yaml", *kept]


@pytest.mark.parametrize("name", ["nul", "Aux.2", "COM1", "why?", "end.", "end "])
def test_a_name_that_windows_cannot_store_is_refused_at_once(windows, name):
    with pytest.raises(InputError, match="Windows"):
        named_folder(Path(), name)
    assert named_folder(Path(), "null.com1") == Path("null.com1")


def test_a_row_is_its_files_however_the_disk_spells_it(tmp_path):
    """On macOS two spellings are one file, though neither is a symbolic link: so are these."""
    on_disk = tmp_path / unicodedata.normalize("NFD", "José.png")
    on_disk.touch()
    if not (typed := tmp_path / unicodedata.normalize("NFC", "José.png")).exists():
        typed.hardlink_to(on_disk)
    file, table = disk_file(on_disk, on_disk.name), tmp_path / "eyes.csv"
    eyes_table.add_rows(table, {file: EYES})
    eyes_table.add_rows(table, {file: EYES + 1})
    assert [eyes.tolist() for _, eyes in read_eyes(table)] == [EYES.tolist()]


def deny(monkeypatch, method, when):
    allowed = getattr(Path, method)

    def guarded(*arguments, **keys):
        if when(*arguments):
            raise PermissionError(13, "Access is denied")
        return allowed(*arguments, **keys)

    monkeypatch.setattr(Path, method, guarded)


def test_rows_outlive_a_table_that_was_opened_meanwhile(tmp_path, monkeypatch):
    table = tmp_path / "eyes.csv"
    eyes_table.add_rows(table, {disk_file(tmp_path / "old.png"): EYES})
    before = table.read_bytes()
    deny(monkeypatch, "replace", lambda _, target: target.name == table.name)
    for spare, name in (("eyes.unsaved.csv", "a.png"), ("eyes.unsaved1.csv", "b.png")):
        with pytest.raises(InputError, match=f"Excel.*{spare}"):
            eyes_table.save_rows(table, {disk_file(tmp_path / name): EYES}, {})
        ((path, eyes),) = read_eyes(tmp_path / spare)
        assert (path, eyes.tolist()) == (name, EYES.tolist())
    assert table.read_bytes() == before


def test_an_open_table_is_refused_before_the_search(command, tmp_path, monkeypatch):
    (photos := tmp_path / "photos").mkdir()
    Image.new("L", (64, 64)).save(photos / "a.png")
    deny(monkeypatch, "open", lambda _, mode="r", *__: mode == "r+b")
    result = command("align", photos, "--detector", "cascade")
    assert result.status == 2
    assert "Excel" in result.err
    assert not list(tmp_path.glob("eyes*"))
