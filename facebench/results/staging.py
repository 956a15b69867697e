"""Replacing a folder of results all at once, and only when facebench wrote it."""

import glob
import os
import shutil
import time
import uuid
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path

from filelock import BaseFileLock, FileLock

from facebench.errors import InputError
from facebench.files import check_parents
from facebench.results import manifest
from facebench.results.manifest import file_digest, files_in, read_manifest
from facebench.system import is_reserved, lies_within

LOCK = ".facebench.lock"
ABANDONED_AFTER_SECONDS = 24 * 3600


def named_folder(out: Path, name: str) -> Path:
    """`out/name`, for a name that cannot lead outside `out`."""
    if not name.strip() or name.startswith(".") or any(c in name for c in "/\\:\0"):
        raise InputError(
            f"'{name}' cannot name a run. Choose a --name with no slash, colon or leading dot; "
            "--out says where it goes."
        )
    if is_reserved(name):
        raise InputError(f"Windows allows no folder called '{name}'. Choose another --name.")
    if len(name.encode(errors="replace")) > 200:
        raise InputError("The run's name is too long. Choose a --name of under 200 bytes.")
    return out / name


def check_replaceable(folder: Path, kind: str = "run") -> None:
    """Refuse a destination that holds anything but an earlier result of this kind."""
    check_parents(folder, "results")
    real = folder.resolve()
    _check_writable(next((path for path in real.parents if path.exists()), real))
    # Another run may be swapping it in. If none ever has, a mere check leaves no lock file.
    with _lock(real) if (real.parent / LOCK).exists() else nullcontext():
        _check_ours(folder, kind)


def inside_a_run(folder: Path) -> bool:
    return any(read_manifest(parent, "run") is not None for parent in folder.resolve().parents)


@contextmanager
def staged(
    folder: Path, kind: str = "run", sources: Mapping[str, str] | None = None
) -> Iterator[Path]:
    """Yield an empty folder that takes the place of `folder` if the block succeeds.

    Files that the user added to the earlier result, or edited there, are carried over. So are
    `sources`, the digests of the files there that the draft is made from, which must not change.
    """
    folder, sources = folder.resolve(), sources or {}
    check_replaceable(folder, kind)
    draft = folder.with_name(f".{folder.name}.{uuid.uuid4().hex[:12]}.new")
    draft.mkdir(parents=True)
    try:
        yield draft
        with _lock(folder):
            _commit(draft, folder, kind, sources)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def _commit(draft: Path, folder: Path, kind: str, sources: Mapping[str, str]) -> None:
    _check_ours(folder, kind)
    if any(file_digest(folder / name) != digest for name, digest in sources.items()):
        raise InputError(f"{folder} changed meanwhile, and is left as it is. Run this again.")
    written: manifest.Digests = {name: file_digest(path) for name, path in files_in(draft).items()}
    written |= {n: d for n, d in (read_manifest(folder, kind) or {}).items() if n in sources}
    manifest.write_manifest(draft, kind, written)

    # A swap would leave the user's shell in a deleted folder.
    in_place, killed = lies_within(Path.cwd(), folder), _siblings(folder, "old")
    earlier = folder if in_place else draft.with_suffix(".old")
    try:
        if folder.exists():
            if not in_place:
                folder.rename(earlier)  # first, so that nothing is added to it unseen
            manifest.carry_over(earlier, draft, kind, sources)
        for left in killed:
            manifest.carry_over(left, draft, kind)
        (_refill if in_place else Path.rename)(draft, folder)
    except BaseException:
        with suppress(OSError):
            earlier.rename(folder)
        raise
    with suppress(OSError):
        for left in _siblings(folder, "old"):
            # Renamed, so that a half-removed folder is never carried over.
            shutil.rmtree(left.rename(left.with_suffix(".new")))
        for left in _siblings(folder, "new"):
            if time.time() - left.stat().st_ctime > ABANDONED_AFTER_SECONDS:
                shutil.rmtree(left)


def _refill(draft: Path, folder: Path) -> None:
    """Replace the files, so that a folder which is caught halfway is incomplete, and never mixed.

    New names go first, so that an edit is safe before it is replaced.
    """
    new, old = files_in(draft), files_in(folder)
    outdated = [name for name in old if file_digest(old[name]) != file_digest(draft / name)]

    def move(names: Iterable[str]) -> None:
        for name in names:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            new[name].replace(folder / name)

    move(new.keys() - old.keys())
    for name in outdated:
        if name != manifest.MANIFEST:  # without which the next run could not mend the folder
            old[name].unlink()
    move(sorted(new.keys() & outdated, key=manifest.MANIFEST.__eq__))


def _check_ours(folder: Path, kind: str) -> None:
    _check_writable(folder.resolve())
    is_taken = folder.exists() and (not folder.is_dir() or any(folder.iterdir()))
    if is_taken and read_manifest(folder, kind) is None:
        raise InputError(
            f"{folder} exists and is not a {kind} that facebench wrote, so it is left alone. "
            "Move it, or choose another --name or --out."
        )


def _check_writable(path: Path) -> None:
    if path.exists() and not os.access(path, os.W_OK):
        raise InputError(f"{path} is read-only. Choose another --out or --name.")


def _lock(folder: Path) -> BaseFileLock:
    """Held only to look or to swap. Open to all, since colleagues may share a folder of results."""
    return FileLock(folder.parent / LOCK, mode=0o666)


def _siblings(folder: Path, role: str) -> list[Path]:
    return sorted(folder.parent.glob(f".{glob.escape(folder.name)}.{'[0-9a-f]' * 12}.{role}"))
