"""Getting a known set onto this machine: fetching an open one, or registering a copy."""

import gc
import os
import shutil
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from PIL import Image

from facebench.datasets.catalogue import Catalogue
from facebench.datasets.faces import About
from facebench.datasets.labelling.values import natural_key
from facebench.datasets.pixels.images import decode
from facebench.datasets.sets.known import KnownSet, Release
from facebench.datasets.stores import list_files
from facebench.errors import InputError
from facebench.types import Floats, Progress, quiet

# Called before a download starts, so that the caller can show the set's terms.
OnFetch = Callable[[About], None]

OFFLINE = "offline"  # as FACEBENCH_MIRROR, it forbids every download
TIMEOUT_SECONDS = 30
ABANDONED_SECONDS = 600  # a live download writes, or times out, far sooner
_SCRATCH = ".fetching-"
FINGERPRINT_TERMS = 8
FINGERPRINT_TOLERANCE = 0.2  # grey levels


def register(known: KnownSet, place: Path) -> Catalogue:
    """Check that `place` holds the set, and use it from now on wherever no path is given."""
    files = list_files(place, open_zips=True)
    found = known.catalogue(files, place)
    known.remember(place, None)
    for variant in known.variants:
        with suppress(InputError):  # this copy lacks that variant
            known.catalogue(files, place, variant)
            known.remember(place, variant)
    return found


def fetch(
    known: KnownSet,
    variant: str | None = None,
    progress: Progress = quiet,
    on_fetch: OnFetch | None = None,
) -> Path:
    """Download the set unless it is here. Its folder appears only once all of it is verified."""
    name, folder = known.about.name, known.download_folder(variant)
    _clear_abandoned(folder.parent)
    if here := known.official_copy(variant):
        return here
    own_copy = f"set dataset.path to it, or run: facebench datasets register {name} PATH"
    if not known.releases:
        raise InputError(
            f"{known.about.title} needs a signed licence, so facebench cannot fetch it. "
            f"If you hold a copy, {own_copy}"
        )
    release = known.release(variant)
    if on_fetch:
        on_fetch(known.about)
    folder.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(
        dir=folder.parent, prefix=_SCRATCH, ignore_cleanup_errors=True
    ) as scratch:
        staged = Path(scratch, name)
        staged.mkdir()
        fault = _filled(staged, known, variant, progress)
        gc.collect()  # closes the zips: Windows can neither move nor remove a file that is open
        if fault:
            wanted = "".join(f"  {url}  (as {file})\n" for file, url in release.urls.items())
            raise InputError(
                f"Could not fetch {name}: {fault}\nGet these files yourself:\n{wanted}"
                f"and put them, still zipped, in {folder}\nIf you have a copy elsewhere, {own_copy}"
            )
        try:
            staged.rename(folder)
        except OSError:  # the folder is there: another run made it, or it holds only hidden files
            for file in staged.iterdir():
                file.replace(folder / file.name)
    return folder


def fingerprint(thumbnails: Floats) -> Floats:
    """Fixed noise-like projections of the thumbnails (n, 4, 4), in grey levels.

    Another JPEG decoder or a repacked archive hardly moves them; a replaced image does.
    """
    values = thumbnails.ravel() - thumbnails.mean()
    steps = np.arange(values.size, dtype=np.float64)
    weights = np.cos(np.sqrt(np.arange(FINGERPRINT_TERMS) + 2.5)[:, None] * steps**2)
    return np.asarray(weights @ values / np.sqrt(values.size))


def thumbnails(found: Catalogue, release: Release, progress: Progress = quiet) -> Floats:
    """Each image's 4x4 block means, in the order of the paths. Checks their sizes on the way."""
    paths = sorted(found.table["path"], key=natural_key)
    blocks = np.empty((len(paths), 4, 4))
    for index, path in enumerate(paths):
        pixels = decode(found.files[path].read(), path).pixels
        if release.shape not in (None, pixels.shape):
            raise InputError(f"{path} is {pixels.shape[1]}x{pixels.shape[0]}, the wrong size.")
        image = Image.fromarray(pixels).convert("F")
        blocks[index] = np.asarray(image.resize((4, 4), Image.Resampling.BILINEAR))
        progress("Verifying", index + 1, len(paths))
    return blocks


def _clear_abandoned(folder: Path) -> None:
    """Remove what killed downloads left. Another process may be downloading beside this one."""
    for scratch in folder.glob(f"{_SCRATCH}*"):
        with suppress(OSError):
            written = max(path.stat().st_mtime for path in (scratch, *scratch.rglob("*")))
            if time.time() - written > ABANDONED_SECONDS:
                shutil.rmtree(scratch)


def _filled(folder: Path, known: KnownSet, variant: str | None, progress: Progress) -> str:
    """Download and verify. Returns any fault as text, since a traceback would hold the zips."""
    try:
        for name in (release := known.release(variant)).urls:
            _download(release, folder / name, progress)
        _verify(known, variant, folder, progress)
    except InputError as error:
        return str(error)
    return ""


def _verify(known: KnownSet, variant: str | None, folder: Path, progress: Progress) -> None:
    release = known.release(variant)
    found = known.catalogue(list_files(folder, open_zips=True), folder, variant)
    if len(found.table) != known.count:
        raise InputError(f"the download has {len(found.table):,} images, not {known.count:,}.")
    measured = fingerprint(thumbnails(found, release, progress))
    if np.abs(measured - release.fingerprint).max() > FINGERPRINT_TOLERANCE:
        raise InputError("the download's images are not the ones that facebench knows.")


def is_offline() -> bool:
    return os.environ.get("FACEBENCH_MIRROR", "").strip().casefold() == OFFLINE


def download(
    url: str, name: str, target: Path, progress: Progress, connect_seconds: float = TIMEOUT_SECONDS
) -> None:
    """Save `url` as `target`; or the file `name` from FACEBENCH_MIRROR, if that is set."""
    if is_offline():
        raise InputError(f"FACEBENCH_MIRROR is {OFFLINE}, so {name} was not downloaded.")
    import pooch
    from requests import RequestException

    if mirror := os.environ.get("FACEBENCH_MIRROR"):
        url = f"{mirror.rstrip('/')}/{name}"
    bar, timeout = _Bar(progress, f"Downloading {name}"), (connect_seconds, TIMEOUT_SECONDS)
    try:
        pooch.HTTPDownloader(progressbar=bar, chunk_size=2**16, timeout=timeout)(url, target, None)
    except RequestException as error:
        response = error.response
        cause = type(error).__name__ if response is None else f"status {response.status_code}"
        raise InputError(f"{url} failed ({cause}).") from None


def _download(release: Release, target: Path, progress: Progress) -> None:
    import pooch

    download(release.urls[target.name], target.name, target, progress)
    if target.name in release.md5 and pooch.file_hash(target, "md5") != release.md5[target.name]:
        raise InputError(f"{target.name} does not have its published checksum.")


@dataclass
class _Bar:
    """The part of tqdm's interface that pooch calls."""

    progress: Progress
    task: str
    total: int = 0
    done: int = 0

    def update(self, count: int) -> None:
        self.done += count
        self.progress(self.task, min(self.done, self.total), self.total or 1)

    def reset(self) -> None:
        self.done = 0

    def close(self) -> None:
        self.progress(self.task, self.total or 1, self.total or 1)
