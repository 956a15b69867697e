"""facebench align"""

from pathlib import Path
from typing import Annotated

import typer

from facebench.errors import InputError, listing

MOST_LISTED = 50


def align(
    folder: Annotated[Path, typer.Argument(help="A folder or zip of photographs.")],
    out: Annotated[
        Path, typer.Option(metavar="FILE", help="The table. Rows that it has already are kept.")
    ] = Path("eyes.csv"),
    model: Annotated[
        str | None,
        typer.Option(
            "--detector",
            "--model",
            metavar="NAME",
            help="yunet, cascade, or an .onnx or .xml file. Default: yunet if it can be fetched.",
        ),
    ] = None,
    jobs: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Threads. Default: one a core.")
    ] = None,
) -> None:
    """Find the eyes in photographs; write an editable table and a contact sheet."""
    from facebench.cli.console import err, progress_bar, say
    from facebench.datasets.aligning.folder import State, align_folder
    from facebench.runner.executors import default_jobs
    from facebench.starter.next_steps import after_align

    with progress_bar() as progress:
        outcome = align_folder(
            folder, out, model=model, jobs=jobs or default_jobs(), progress=progress
        )

    if outcome.states:
        found = sum(state > State.MISPLACED for state in outcome.states.values())
        kept = f" Rows kept as they were: {outcome.kept:,}." if outcome.kept else ""
        say(f"{out} has eyes for {found:,} of {len(outcome.states):,} images.{kept}")
        if outcome.kept < len(outcome.states):
            say(f"Faces were found by {outcome.detector}.")
        for state, heading in (
            (State.NO_FACE, "No face; fill in these rows, or a run will count them as failures"),
            (State.MISPLACED, "Not two points of the image; correct these rows"),
            (State.SEVERAL, "Several faces; check that the right one was taken"),
            (State.DOUBTFUL, "Doubtful; check these on the contact sheet"),
        ):
            if names := outcome.named(state):
                say(f"{heading} ({len(names):,}):", err, "yellow")
                say(f"  {listing(names, MOST_LISTED)}", err)
        say(f"Contact sheet: {listing(outcome.sheets, 2)}")
        say(f"Next: look it over, and correct any wrong row of {out}. Then:")
        for step in after_align(folder, out):
            say(f"  {step}")
    if outcome.unreadable:
        lines = "".join(f"\n  {message}" for message in outcome.unreadable)
        raise InputError(
            f"These images cannot be read, and no row was added for them:{lines}\n"
            "Mend or remove them, then run this again."
        )
