"""The two output streams, and the progress bar."""

import shutil
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, cached_property
from threading import Lock
from typing import TYPE_CHECKING, TextIO

from facebench.text import printable
from facebench.types import Progress

if TYPE_CHECKING:
    import rich.console
    import rich.progress

SECONDS_BEFORE_A_BAR = 1.0
SECONDS_BETWEEN_LOG_LINES = 10.0


class Stream:
    """Standard output or error. Only a terminal needs rich, which is slow to import."""

    def __init__(self, is_error: bool = False) -> None:
        self.is_error = is_error

    @property
    def file(self) -> TextIO:
        """The stream itself. While a bar shows, rich puts a stand-in for its terminal in `sys`."""
        file = sys.stderr if self.is_error else sys.stdout
        return getattr(file, "rich_proxied_file", file)

    @property
    def is_terminal(self) -> bool:
        return self.file.isatty()

    @property
    def width(self) -> int:
        return self.console.width if self.is_terminal else shutil.get_terminal_size().columns

    @cached_property
    def console(self) -> "rich.console.Console":
        from rich.console import Console

        return Console(highlight=False, stderr=self.is_error)

    def write(self, text: str = "", style: str = "") -> None:
        """These lines as they are: unwrapped, and with a class named [red] left as text."""
        if self.is_terminal:
            self.console.out(text, style=style)
        else:
            print(text, file=self.file, flush=True)


out, err = Stream(), Stream(is_error=True)


def say(text: object = "", stream: Stream = out, style: str = "") -> None:
    """Print a message unwrapped, so that its paths and commands can be copied."""
    stream.write(printable(str(text)), style)


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """Show long work on standard error: as a bar in a terminal, as a few lines in a log."""
    display = cache(_bars)
    tasks: dict[str, rich.progress.TaskID] = {}
    lock = Lock()
    last_shown = time.monotonic()

    def report(task: str, done: int, total: int) -> None:
        nonlocal last_shown
        with lock:
            waited = time.monotonic() - last_shown
            if err.is_terminal and waited > SECONDS_BEFORE_A_BAR:
                display().start()
                if task not in tasks:
                    tasks[task] = display().add_task(printable(task))
                display().update(tasks[task], completed=done, total=total, visible=done < total)
            elif waited > SECONDS_BETWEEN_LOG_LINES:
                say(f"{task}: {done} of {total}", err)
                last_shown = time.monotonic()

    try:
        yield report
    finally:
        if tasks:
            display().stop()


def _bars() -> "rich.progress.Progress":
    from rich import progress as bars  # a short run shows none

    return bars.Progress(
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        bars.TaskProgressColumn(),
        bars.TimeRemainingColumn(),
        console=err.console,
        transient=True,
    )
