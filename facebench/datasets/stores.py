"""The files in a folder or a zip, behind one interface. Nothing is ever unpacked to disk."""

import os
import re
import stat
import unicodedata
import zipfile
import zlib
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from difflib import get_close_matches
from functools import partial
from pathlib import Path
from typing import NamedTuple

from facebench.datasets.labelling.patterns import without_suffix
from facebench.datasets.labelling.values import natural_key
from facebench.datasets.pixels.images import LFS_POINTER, LFS_REASON, LFS_REMEDY, RAW, SIGNATURE
from facebench.errors import InputError, listing
from facebench.limits import MAX_FILE_BYTES, MAX_FOLDER_DEPTH, MAX_IMAGES
from facebench.system import slashed

ARRAY_SUFFIXES = (".mat", ".npy", ".npz")

_SYSTEM_FILES = {"__macosx", "thumbs.db", "desktop.ini", "@eadir", "$recycle.bin", "__pycache__"}
_BACKUP = re.compile(r"(\.(bad|bak|orig|tmp|part|thm)|~)\Z", re.IGNORECASE)
_HEIC = re.compile(r"\.(hei[cf]|hif)\Z", re.IGNORECASE)
_UTF8_NAME = 0x800
_READ_BYTES = os.O_RDONLY | getattr(os, "O_BINARY", 0)


class File(NamedTuple):
    name: str  # relative, with `/` and composed accents
    origin: str  # absolute, with `/`; a zip counts as a folder, as in /data/faces.zip/s1/1.pgm
    reader: Callable[[int], bytes]
    zipped: bool = False

    def read(self, most: int = -1) -> bytes:
        """The file's bytes, or the first `most`."""
        try:
            data = self.reader(most)
            if most >= 0 or not data.startswith(LFS_POINTER):
                return data
            reason = LFS_REASON
        except InputError as error:
            reason = str(error)
        except (FileNotFoundError, NotADirectoryError):
            reason = "no such file"
        except OSError as error:
            reason = error.strerror or str(error)
        except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
            reason = f"cannot be read from its zip ({error}). Unzip it yourself, or get it again"
        raise InputError(f"{self.name}: {reason}")


def clean_path(text: str) -> str:
    """A path from any system, with `/` and composed accents."""
    if not text.isascii():
        # A name that is not UTF-8 on disk must still be writable to a table.
        raw = text.encode(errors="surrogateescape")  # bytes that the locale could not decode
        text = unicodedata.normalize("NFC", raw.decode(errors="replace"))
    return text.replace("\\", "/")


def disk_file(path: Path | str, name: str | None = None) -> File:
    """The file at `path`, which need not exist until it is read."""
    return File(clean_path(name or str(path)), slashed(path), partial(_read_disk, path))


def located(path: Path) -> File:
    """As `disk_file`, but the path may lead into a zip, as faces.zip/labels.csv does."""
    for member in _zipped_with(path):
        if clean_path(member.origin) == clean_path(str(path.absolute())):
            return member._replace(name=str(path))
    return disk_file(path)


def paths_beside(path: Path) -> list[Path]:
    """All that its folder holds, which may be a zip or lie in one."""
    zipped = (Path(member.origin) for member in _zipped_with(path))
    names = [other.name for other in zipped if other.parent == path.absolute().parent]
    return list(map(path.with_name, names)) or list(path.parent.glob("[!.]*"))


def _zipped_with(path: Path) -> Iterator[File]:
    for archive in path.absolute().parents:
        if archive.suffix.lower() == ".zip" and archive.is_file():
            yield from _members(archive, "")


def list_files(place: Path, *, open_zips: bool = False) -> list[File]:
    """Every file in a folder or zip, less hidden and system files, in natural order.

    A zip's one wrapping folder is left out of the names. `open_zips` looks inside a folder's zips.
    """
    place = place.absolute()
    if not os.path.exists(place):  # noqa: PTH110 - Path.exists raises on an overlong name
        near = get_close_matches(place.name, [entry.name for entry in place.parent.glob("*")], 1)
        hint = f"Did you mean '{near[0]}'?" if near else "Check the path."
        raise InputError(f"{place}: no such folder or file. {hint}")
    files = []
    for file in _walk(str(place), "", (), open_zips) if place.is_dir() else _members(place, ""):
        files.append(file)
        if len(files) > MAX_IMAGES:
            raise InputError(f"{place}: past the limit of {MAX_IMAGES:,} files.")
    return sorted(files, key=lambda file: natural_key(file.name))


def list_images(place: Path) -> list[File]:
    """The images in a folder or zip: files with an image's suffix or an image's first bytes."""
    files = list_files(place)
    stems = {file.name: without_suffix(file.name) for file in files}
    # Of a raw file, a HEIC and an exported copy with one stem, only the last is listed.
    ranks = {name: 2 if RAW.search(name) else 1 if _HEIC.search(name) else 0 for name in stems}
    best: dict[str, int] = {}
    for name, stem in stems.items():
        if name != stem:
            best[stem] = min(ranks[name], best.get(stem, ranks[name]))
    heads = {
        file.name: file.read(16)
        for file in files
        if stems[file.name] == file.name and not _BACKUP.search(file.name)
    }
    odd_suffixes = {Path(name).suffix for name, head in heads.items() if SIGNATURE.match(head)}

    def is_image(name: str) -> bool:
        if name in heads:  # an empty file named like the images is a damaged one
            empty = not heads[name] and Path(name).suffix in odd_suffixes
            return empty or bool(SIGNATURE.match(heads[name]))
        return stems[name] != name and ranks[name] == best[stems[name]]

    images = [file for file in files if is_image(file.name)]
    # Where only some are pointers, a filter may leave them out.
    if all(map(is_lfs_pointer, images)) and (
        pointers := [file.name for file in images or filter(is_lfs_pointer, files)]
    ):
        raise InputError(
            f"{place}: holds Git LFS pointers in place of {len(pointers):,} files: "
            f"{listing(pointers, 5)}. {LFS_REMEDY}."
        )
    if not images:
        packed = [f.origin for f in files if f.name.lower().endswith((".zip", *ARRAY_SUFFIXES))]
        hint = f"Did you mean {packed[0]}?" if packed else "Name the folder or zip that has them."
        raise InputError(f"{place}: holds no images. {hint}")
    if twice := [name for name, n in Counter(file.name for file in images).items() if n > 1]:
        raise InputError(f"{place}: two files are named {twice[0]}. Rename or remove one.")
    return images


def is_lfs_pointer(file: File) -> bool:
    """A clone made without Git LFS has a few lines of text in place of each large file."""
    with suppress(InputError):
        return file.read(len(LFS_POINTER)).startswith(LFS_POINTER)
    return False


def _is_hidden(name: str) -> bool:
    return name.startswith(".") or name.lower() in _SYSTEM_FILES


def _marks_results(entry: os.DirEntry[str]) -> bool:
    is_manifest = entry.name == "files.json" and entry.is_file()
    return is_manifest and b'"facebench":' in disk_file(entry.path).read(32)


def _walk(folder: str, prefix: str, above: tuple[str, ...], open_zips: bool) -> Iterator[File]:
    real = os.path.realpath(folder)
    if real in above:  # a link back to a parent
        return
    if len(above) > MAX_FOLDER_DEPTH:
        raise InputError(f"{folder}: past the limit of {MAX_FOLDER_DEPTH} nested folders.")
    try:
        entries = [entry for entry in os.scandir(folder) if not _is_hidden(entry.name)]
    except OSError as error:
        raise InputError(f"{folder}: {error.strerror}.") from None
    if above and any(map(_marks_results, entries)):  # its figures are not photographs
        return
    for entry in entries:
        name = prefix + entry.name
        if entry.is_dir():
            yield from _walk(entry.path, name + "/", (*above, real), open_zips)
        elif open_zips and name.lower().endswith(".zip"):
            yield from _members(Path(entry.path), name + "/")
        elif entry.is_file() or without_suffix(name) != name:  # a broken link is to be reported
            yield disk_file(entry.path, name)


def _members(path: Path, prefix: str) -> Iterator[File]:
    try:
        archive = zipfile.ZipFile(path)
    except (zipfile.BadZipFile, OSError, ValueError, NotImplementedError):
        if is_lfs_pointer(disk_file(path)):
            raise InputError(f"{path}: {LFS_REASON}.") from None
        raise InputError(
            f"{path}: not a folder or a whole zip. Unpack it and name the folder, or get it "
            "again. A label table goes under dataset.table."
        ) from None
    members = []
    for member in archive.infolist():
        name = member.filename
        if not member.flag_bits & _UTF8_NAME:
            with suppress(UnicodeError):  # macOS writes UTF-8 without saying so
                name = name.encode("cp437").decode()
        name = clean_path(name)
        parts = [part for part in name.split("/") if part not in ("", ".")]
        if ".." in parts:
            raise InputError(f"{path}: its member {name} points outside it. Zip the folder again.")
        if len(parts) > MAX_FOLDER_DEPTH + 1:
            raise InputError(f"{path}: past the limit of {MAX_FOLDER_DEPTH} nested folders.")
        if parts and not name.endswith("/") and not any(map(_is_hidden, parts)):
            members.append((parts, member))
    # A README beside the wrapping folder does not make it any less of one.
    tops = {parts[0] for parts, _ in members if parts[1:] or without_suffix(parts[0]) != parts[0]}
    for parts, member in members:
        name = "/".join(parts[1:] if len(tops) == 1 and parts[1:] else parts)
        origin = "/".join([slashed(path), *parts])
        yield File(prefix + name, origin, partial(_read_member, archive, member), zipped=True)


def _read_disk(path: Path | str, most: int) -> bytes:
    """Without a file object, which costs more than reading a small image does."""
    try:
        status = os.stat(path)  # noqa: PTH116
    except (OSError, ValueError):
        raise FileNotFoundError from None
    if not stat.S_ISREG(status.st_mode):  # opening a pipe would block
        raise FileNotFoundError
    _check_size(status.st_size, most)
    size = status.st_size if most < 0 else min(most, status.st_size)
    descriptor = os.open(path, _READ_BYTES)
    try:
        data = os.read(descriptor, size)
        while len(data) < size and (more := os.read(descriptor, size - len(data))):
            data += more
        return data
    finally:
        os.close(descriptor)


def _read_member(archive: zipfile.ZipFile, member: zipfile.ZipInfo, most: int) -> bytes:
    _check_size(member.file_size, most)
    if member.flag_bits & 1:
        raise InputError("its zip has a password. Unzip it yourself and name the folder")
    with archive.open(member) as file:
        return file.read(member.file_size + 1 if most < 0 else most)


def _check_size(size: int, most: int) -> None:
    if most < 0 and size > MAX_FILE_BYTES:
        raise InputError(f"past the limit of {MAX_FILE_BYTES // 2**20} MiB a file")
