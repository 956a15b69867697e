"""What to type after `init` and after `align`."""

import re
from contextlib import suppress
from pathlib import Path

from facebench.errors import InputError
from facebench.files import decode_text
from facebench.limits import MAX_CONFIG_BYTES
from facebench.system import command_line, identity, path_to_write

_EYES_LINE = re.compile(r"""^ +(# *)?eyes: *["']?([^#"'\r\n]*[^#"'\s])""", re.MULTILINE)


def after_init(config: Path, to_align: Path | None) -> list[str]:
    if to_align is None:
        return _check_and_run(config)
    eyes = _argument(config.with_name("eyes.csv"))
    align = f"facebench align {_argument(to_align)} --out {eyes}"
    return [*_check_and_run(config), f"(to see and correct the eyes: {align})"]


def after_align(folder: Path, table: Path) -> list[str]:
    """The steps for a config that names the table, beside it or here; else those for a new one."""
    for config in [*sorted(table.parent.glob("*.yaml")), *sorted(Path().glob("*.yaml"))]:
        with suppress(OSError, InputError), config.open("rb") as file:
            text = decode_text(file.read(MAX_CONFIG_BYTES), config)
            for commented, name in _EYES_LINE.findall(text):
                if identity(config.parent / name) == identity(table):
                    first = [f"(remove the # before eyes: in {config})"] if commented else []
                    return first + _check_and_run(config)
                if name == "auto" and folder.name in text:
                    path = path_to_write(config.parent, table)
                    return [
                        f"(in {config}, change eyes: auto to eyes: {path})",
                        *_check_and_run(config),
                    ]
    return [
        f"(in your config, under dataset:, put eyes: {path_to_write(Path(), table)}; "
        "the path starts at the config's folder)",
        f"(or, if you have no config yet: facebench init {_argument(folder)})",
    ]


def _check_and_run(config: Path) -> list[str]:
    return [f"facebench {command} {_argument(config)}" for command in ("check", "run")]


def _argument(path: Path) -> str:
    return command_line(path_to_write(Path(), path))
