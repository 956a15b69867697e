"""From an experiment to a written run: the steps that the command and the Python API share."""

import logging
import platform
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from pathlib import Path

import pandas as pd

from facebench import __version__
from facebench.cache import Cache, digest, library_versions
from facebench.config.experiment import Experiment
from facebench.cores import some_pool
from facebench.datasets.aligning.automatic import Aligner
from facebench.datasets.faces import Faces
from facebench.datasets.labelling.measurements import REGRESSION, task_for
from facebench.datasets.labelling.values import column_name
from facebench.datasets.landmarks import with_landmarks
from facebench.datasets.loading import load
from facebench.datasets.people.checking import with_people_checked
from facebench.datasets.people.spellings import NOBODY
from facebench.datasets.sets.download import OnFetch
from facebench.datasets.spec import DatasetSpec
from facebench.errors import InputError
from facebench.report.run.write import write_report
from facebench.results.format import STORED, read_run, write_run
from facebench.results.manifest import file_digest
from facebench.results.model import Run
from facebench.results.staging import staged
from facebench.runner.executors import Executor, Threads, default_jobs
from facebench.runner.leaks import sides_of
from facebench.runner.loop import run_plan
from facebench.runner.memory import jobs_that_fit
from facebench.runner.plan import make_plan
from facebench.runner.scheduling import Scheduler
from facebench.types import Progress, quiet


@dataclass(frozen=True)
class Session:
    """How to run. Nothing here changes a result."""

    jobs: int = field(default_factory=default_jobs)
    scheduler: str | None = None
    cache: Cache = field(default_factory=Cache.default)
    progress: Progress = quiet
    on_fetch: OnFetch | None = None
    tell: Callable[[str], None] = logging.getLogger("facebench").warning  # why a run is waiting


def load_faces(
    experiment: Experiment, session: Session, every_copy: bool = False
) -> dict[str | None, Faces]:
    """The experiment's images at each of its sizes.

    Edited copies are looked for where they could change a split, or with `every_copy` always.
    """
    loaded = _load_set(experiment, "dataset", experiment.datasets, session, every_copy)
    if not experiment.tests:
        return _with_networks(experiment, session, loaded)[0]
    from facebench.datasets.second_set import Source, copies_between, joined

    experiment = experiment.settled(next(iter(loaded.values())).table)
    specs = {}
    for size, spec in experiment.tests.items():
        height, width = loaded[size].images.shape[1:3]
        alike = {"size": f"{width}x{height}", "colour": experiment.datasets[size].colour}
        specs[size] = spec.model_copy(update=alike)
    tests = _load_set(experiment, "test", specs, session, every_copy)
    if aligned := _aligned_alike(experiment, session, loaded, tests):
        return load_faces(aligned, session, every_copy)
    loaded, tests = _with_networks(experiment, session, loaded, tests)
    label, size = column_name(experiment.label), next(iter(loaded))
    first, second = (
        Source(experiment.datasets[size], loaded[size], experiment.task),
        Source(specs[size], tests[size], experiment.task),
    )
    with experiment.places["test"].blamed():
        copies = copies_between(first, second, label, session.jobs, session.cache, session.progress)
        join = joined(first, second, label, copies, experiment.task)
    return {size: join(loaded[size], tests[size]) for size in loaded}


def _aligned_alike(
    experiment: Experiment, session: Session, *sets: dict[str | None, Faces]
) -> Experiment | None:
    """With `eyes: auto` for a set that would be left whole while the other is aligned."""
    specs = [experiment.datasets, experiment.tests]
    size = next(iter(experiment.datasets))
    for own, other in ((0, 1), (1, 0)):
        found, beside = sets[own][size].source, sets[other][size].source
        if found and beside and beside.eyes:
            tools = session.jobs, session.cache, session.progress
            aligner = Aligner(found, found.table["path"].tolist(), specs[own][size], *tools)
            if aligner.follows(specs[other][size]):
                auto = {"eyes": "auto"}
                specs[own] = {key: spec.model_copy(update=auto) for key, spec in specs[own].items()}
                return replace(experiment, datasets=specs[0], tests=specs[1])
    return None


def _with_networks(
    experiment: Experiment, session: Session, *sets: dict[str | None, Faces]
) -> list[dict[str | None, Faces]]:
    if not experiment.networks:
        return list(sets)
    from facebench.runner.networks import with_networks

    return with_networks(experiment, sets, session.jobs, session.cache, session.progress)


def _load_set(
    experiment: Experiment,
    key: str,
    specs: dict[str | None, DatasetSpec],
    session: Session,
    every_copy: bool,
) -> dict[str | None, Faces]:
    """The set that the config's `key` names."""
    label = column_name(experiment.label)
    try:
        loaded = {
            size: load(
                spec,
                experiment.label,
                task=experiment.stated_task if key == "dataset" else experiment.task,
                uses=experiment.columns,
                jobs=session.jobs,
                cache=session.cache,
                progress=session.progress,
                on_fetch=session.on_fetch,
                sides_of=lambda t: None if every_copy else sides_of(experiment.folds, label, t),
            )
            for size, spec in specs.items()
        }
        is_marked = any(model.method.traits.reads_landmarks for model in experiment.models)
        for size, spec in specs.items():
            if is_marked or spec.landmarks:
                tools = session.jobs, session.cache, session.progress
                loaded[size] = with_landmarks(loaded[size], spec, *tools)
        spec, first = next(iter(specs.values())), next(iter(loaded.values()))
        if spec.name or spec.trust_names or column_name(spec.subject or "") == NOBODY:
            return loaded
        if spec.people:
            return loaded
        by_person = any(f.is_drawn and f.group in (None, "subject") for f in experiment.folds)
        is_measured = (experiment.stated_task or task_for(first.table, label)) == REGRESSION
        checked = with_people_checked(first, label, by_person, is_measured)
        return {
            size: replace(faces, table=checked.table, about=checked.about)
            for size, faces in loaded.items()
        }
    except InputError as error:
        # Point at the key at fault, or else at the one that names the data.
        places = experiment.places
        culprit = error.key.replace("dataset", key, 1)
        if culprit in places and (key == "dataset" or culprit.startswith(key)):
            raise places[culprit].error(error.reason) from None
        source = next(name for name in (f"{key}.table", f"{key}.path", key) if name in places)
        raise places[source].error(str(error)) from None


def evaluate(
    experiment: Experiment,
    session: Session,
    command: str,
    faces: Faces | None = None,
) -> Run:
    """Load, unless `faces` are given; then check, fit and test."""
    started = time.perf_counter()
    with ExitStack() as closers:
        closers.callback(session.cache.trim)
        closers.enter_context(some_pool(session.jobs))  # so nothing waits while images are cached
        given = _with_networks(experiment, session, {None: faces})[0] if faces else None
        plan = make_plan(experiment, given or load_faces(experiment, session))
        loaded = time.perf_counter()
        executor: Executor
        if session.scheduler:
            from facebench.runner.cluster import Cluster

            executor = Cluster(session.scheduler, experiment.models, session.tell)
        else:
            executor = Threads(session.jobs, session.cache, jobs_that_fit(plan, session.jobs))
        closers.callback(executor.close)
        scheduler = Scheduler(plan, executor, session.cache, session.progress)
        run = run_plan(plan, scheduler)

    pixels = [each.unlabelled.key for each in plan.faces.values()]
    seeds = list(dict.fromkeys(splits.seed for splits in plan.splits))
    provenance = {
        "fingerprint": digest(pixels, plan.objective.classes, plan.objective.y),
        "seed": seeds if seeds[1:] else seeds[0],
        "versions": {
            "facebench": __version__,
            "python": platform.python_version(),
            "platform": sys.platform,
            **library_versions(),
        },
        "timings": {
            "load_seconds": round(loaded - started, 3),
            "fit_seconds": round(time.perf_counter() - loaded, 3),
            "fits_computed": scheduler.computed,
            "fits_from_cache": scheduler.reused,
        },
        "command": command,
    }
    return replace(run, provenance=provenance)


def save(run: Run, folder: Path, draw: bool, jobs: int) -> pd.DataFrame:
    """Write the run's folder all at once. Returns its long table."""
    with staged(folder) as draft:
        write_run(run, draft)
        return write_report(run, draft, draw, jobs)


def redraw(folder: Path, jobs: int) -> tuple[Run, pd.DataFrame]:
    """Write again all that is made from a folder's stored results."""
    # Taken before reading, so that a newer run never gets this one's report.
    sources = {name: file_digest(folder / name) for name in STORED}
    run = read_run(folder)
    with staged(folder, sources=sources) as draft:
        return run, write_report(run, draft, draw=True, jobs=jobs)
