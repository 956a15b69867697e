"""facebench check"""

from pathlib import Path
from typing import Annotated

import typer

from facebench.cli.run import Overrides
from facebench.errors import InputError, listing
from facebench.system import command_line


def check(
    config: Annotated[Path, typer.Argument(help="A YAML file.")],
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="For the pictures. [default: results/<stem>-check]"),
    ] = None,
    overrides: Overrides = None,
    jobs: Annotated[
        int | None, typer.Option(min=1, max=1024, help="Jobs at once. [default: the cores]")
    ] = None,
) -> None:
    """Audit a config's data before any fitting: counts, copies, leaks, confounds and memory."""
    from facebench.audit.examine import examine
    from facebench.audit.pictures import draw_pictures
    from facebench.cli.console import progress_bar, say
    from facebench.cli.datasets import show_terms
    from facebench.cli.show import show_table
    from facebench.config.experiment import read_config
    from facebench.cores import thread_pool
    from facebench.pipeline import Session
    from facebench.results.staging import check_replaceable, inside_a_run, named_folder, staged
    from facebench.runner.executors import default_jobs

    experiments = read_config(config, overrides or ())
    folder = out or named_folder(Path("results"), f"{config.stem}-check")
    check_replaceable(folder, "check")
    if inside_a_run(folder):
        raise InputError(
            f"{folder} is inside a run, which is made to be shared, and these pictures show "
            "individuals. Choose another --out."
        )

    audits = {}
    for experiment in experiments:
        with progress_bar() as progress:
            session = Session(jobs or default_jobs(), progress=progress, on_fetch=show_terms)
            audits[experiment.name] = audit = examine(experiment, session)
        if experiments[1:]:
            say(f"== {experiment.name} ==\n", style="bold")
        for table in audit.tables:
            show_table(table)
        for line in audit.facts:
            say(line)
        for line in audit.warnings:
            say(f"Note: {line}", style="yellow")
        say()

    if any(audit.faces for audit in audits.values()):
        with staged(folder, "check") as draft, thread_pool(session.jobs):
            drawn = {
                name
                for run, audit in audits.items()
                for name in draw_pictures(
                    audit, named_folder(draft, run) if audits.keys() - {run} else draft
                )
            }
        say(f"Pictures in {folder}: {listing(sorted(drawn))}. They show individuals.")
    if refusals := dict.fromkeys(audit.refusal for audit in audits.values() if audit.refusal):
        raise InputError("\n".join(["A run would be refused.", *refusals]))
    sets = [word for override in overrides or () for word in ("--set", override)]
    say(f"Ready to run: {command_line('facebench', 'run', config, *sets)}")
