"""The command line. Commands import their machinery when called, so that --help is instant."""

import gc
import io
import os
import sys
from typing import Annotated

import typer

from facebench import __version__
from facebench.cli.align import align
from facebench.cli.cache import cache
from facebench.cli.check import check
from facebench.cli.compare import compare
from facebench.cli.datasets import datasets
from facebench.cli.init import init
from facebench.cli.report import report
from facebench.cli.reproduce import reproduce
from facebench.cli.run import run
from facebench.errors import IN_USE, InputError
from facebench.system import expanded

BLAS_THREAD_VARIABLES = ("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")
INTERRUPTED = 130
RESUMES = "Earlier results are untouched, and the same command can be run again."

app = typer.Typer(
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command()(init)
app.command()(align)
app.command()(check)
app.command()(run)
app.command()(compare)
app.command()(report)
app.command()(reproduce)
app.command()(datasets)
app.command()(cache)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"facebench {__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Face-analysis experiments: a YAML config in; curves, tables and a report out."""


def main() -> None:
    """Exit 0 on success, 2 when the input needs mending, and 1 on anything else."""
    # Imports make many objects and no garbage; collecting less often saves a tenth of a short run.
    gc.set_threshold(500_000)
    # Jobs are the one level of parallelism. Set before NumPy loads, this covers every BLAS.
    os.environ.update(dict.fromkeys(BLAS_THREAD_VARIABLES, "1"))
    # Or pydantic would read the metadata of every installed package, in search of its plug-ins.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "1")
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # Windows would write a redirected stream in its code page.
            encoding = stream.encoding if stream.isatty() else "utf-8"
            stream.reconfigure(encoding=encoding, errors="backslashreplace")
    try:
        app(expanded(sys.argv[1:]), prog_name="facebench")
    except InputError as error:
        _fail(str(error), 2)
    except MemoryError:
        _fail(f"out of memory. Try fewer --jobs or a smaller dataset.size. {RESUMES}", 1)
    except OSError as error:
        hint = f" {IN_USE}" if isinstance(error, PermissionError) else ""
        _fail(f"{str(error).rstrip('.')}.{hint} {RESUMES}", 1)
    except SystemExit as stop:
        if stop.code == INTERRUPTED:
            # Drafts are already removed; a normal exit would wait for the running jobs.
            sys.stdout.flush()
            os._exit(INTERRUPTED)
        raise
    finally:
        gc.freeze()


def _fail(message: str, status: int) -> None:
    from facebench.cli.console import err, say

    say(f"Error: {message}", err, "red")
    sys.exit(status)
