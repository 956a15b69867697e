"""Paths and commands, which each system spells in its own way."""

import glob
import os
import re
import shlex
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path, PurePath

_PLAIN_ON_WINDOWS = re.compile(r"[\w./\\:=+-]+")
_RESERVED = re.compile(r'[<>"|?*\x00-\x1f]|[. ]\Z|^(con|prn|aux|nul|com\d|lpt\d) *(\.|\Z)', re.I)


def slashed(path: PurePath | str) -> str:
    """A path of this machine with `/`, which opens on every system."""
    return str(path).replace(os.sep, "/")


def path_from(folder: PurePath | str, path: PurePath | str) -> str:
    """The way from the folder to the path, with `/`. To another drive, that is the whole path."""
    try:
        return slashed(os.path.relpath(path, folder))
    except ValueError:
        return slashed(os.path.abspath(path))  # noqa: PTH100 - keeps links as written


def path_to_write(folder: PurePath | str, path: PurePath | str) -> str:
    """For a config or a command: the way from the folder, unless the two share only the root."""
    start, end = (Path(os.path.abspath(each)) for each in (folder, path))  # noqa: PTH100
    text = path_from(start, end) if start.parts[:2] == end.parts[:2] else end.as_posix()
    return f"./{text}" if text.startswith(("~", "-")) else text


def identity(path: PurePath | str) -> object:
    """What all paths to one file share. On macOS, `realpath` keeps case and accents as typed."""
    with suppress(OSError, ValueError):
        if (status := os.stat(path)).st_ino:  # noqa: PTH116 - some network drives have none
            return status.st_dev, status.st_ino
    return os.path.normcase(os.path.realpath(path))


def lies_within(path: Path, folder: Path) -> bool:
    """Whether the path is the folder or is inside it, however either is spelt."""
    real = path.resolve()
    return identity(folder) in map(identity, (real, *real.parents))


def is_reserved(name: str) -> bool:
    """Whether this is Windows, and no file there can have the name."""
    return os.name == "nt" and bool(_RESERVED.search(name))


def common_folder(folders: Iterable[PurePath | str]) -> str:
    """The deepest folder that holds them all; or, since drives share none, the first drive's."""
    by_drive: dict[str, list[PurePath | str]] = {}
    for folder in dict.fromkeys(folders):
        by_drive.setdefault(os.path.splitdrive(folder)[0].lower(), []).append(folder)
    return os.path.commonpath(next(iter(by_drive.values())))


def expanded(words: Iterable[str]) -> list[str]:
    """The arguments with ~ and wildcards filled in, which Windows' shells leave to the program.

    No name there can hold * or ?, but any can hold [, $ or %, so those stay as they are.
    """
    if os.name != "nt":
        return list(words)
    paths = (os.path.expanduser(word) if word[:2] in ("~/", "~\\") else word for word in words)  # noqa: PTH111
    return [
        match
        for path in paths
        for match in sorted(glob.glob(path.replace("[", "[[]"), recursive=True)) or [path]  # noqa: PTH207
    ]


def command_line(*words: object) -> str:
    """The words as they are typed in the user's shell."""
    texts = map(str, words)
    if os.name != "nt" or (shell := _windows_shell()) == "bash":
        return shlex.join(texts)
    quoted = _for_cmd if shell == "cmd" else _for_powershell
    return " ".join(text if _PLAIN_ON_WINDOWS.fullmatch(text) else quoted(text) for text in texts)


def _windows_shell() -> str:
    """The nearest among the processes that started this one."""
    from shellingham import ShellDetectionFailure, detect_shell

    with suppress(ShellDetectionFailure, OSError):
        return str(detect_shell()[0])
    return "powershell"


def _for_cmd(word: str) -> str:
    """cmd fills in %NAME% even within quotes, but no variable has quotes in its name."""
    return "%".join(map(_double_quoted, word.split("%")))


def _for_powershell(word: str) -> str:
    """It fills in $name within double quotes, and takes curly quotes for straight ones."""
    if re.search("[$`\u201c-\u201e]", word):
        return "'" + re.sub("['\u2018-\u201b]", r"\g<0>\g<0>", word) + "'"
    return _double_quoted(word)


def _double_quoted(word: str) -> str:
    """For cmd and PowerShell alike. subprocess.list2cmdline leaves & and ( bare."""
    # Backslashes escape only before a quote, the closing one included.
    return '"' + re.sub(r'(\\+)(?="|\Z)', r"\1\1", word).replace('"', '""') + '"'
