"""The audit of one experiment. It goes as far as the data allows, even if a run would not."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from facebench.audit.confounds import REMEDY, confounds
from facebench.audit.origins import origins
from facebench.audit.people import Twins, find_twins
from facebench.audit.placement import placement_warnings
from facebench.audit.tables import class_table, range_table, split_table, spread
from facebench.config.experiment import Experiment
from facebench.datasets.faces import Faces
from facebench.datasets.labelling.measurements import REGRESSION, banded, task_for
from facebench.datasets.labelling.values import column_name, counted
from facebench.datasets.sources import catalogue
from facebench.datasets.spec import DatasetSpec
from facebench.errors import InputError, listing
from facebench.folds import codes
from facebench.objectives import DEFAULT_TASK
from facebench.pipeline import Session, load_faces
from facebench.report.render.table import Table
from facebench.runner.allowance import memory_limit
from facebench.runner.memory import bytes_needed, jobs_that_fit
from facebench.runner.notes import duplicate_groups, notes_on
from facebench.runner.plan import Plan, make_plan


@dataclass
class Audit:
    tables: list[Table] = field(default_factory=list)
    facts: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    refusal: str = ""  # why a run would not start
    label: str = ""
    task: str = ""  # once the labels are read
    faces: Faces | None = None  # once the images have loaded
    plan: Plan | None = None  # once the splits are drawn
    twins: Twins = ()  # pairs of names that a face network takes for one person


def examine(experiment: Experiment, session: Session) -> Audit:
    audit = Audit(label=column_name(experiment.label))
    try:
        for key, specs in (("dataset", experiment.datasets), ("test", experiment.tests)):
            if specs:
                _describe_files(audit, experiment, key, next(iter(specs.values())), session)
        faces = load_faces(experiment, session, every_copy=True)
        audit.faces = next(iter(faces.values()))
        _describe_images(audit, audit.faces)
        audit.twins = find_twins(experiment, faces, session)
        if audit.twins:
            audit.warnings.append(
                f"One person may have two names, going by the face network: "
                f"{listing(' = '.join(pair) for pair in audit.twins)}. See two_names.png, and "
                "give each person one name."
            )
        audit.plan = plan = make_plan(experiment, faces)
        audit.tables.append(split_table(plan))
        audit.warnings += [*notes_on(plan), *_shared_people(plan)]
        jobs = jobs_that_fit(plan, session.jobs)
        audit.facts.append(
            f"Memory: about {bytes_needed(plan, jobs) / 2**20:,.0f} MiB with "
            f"--jobs {jobs}, of {memory_limit() / 2**20:,.0f} MiB."
        )
    except InputError as error:
        audit.refusal = str(error)
    finally:
        session.cache.trim()
    return audit


def _describe_files(
    audit: Audit, experiment: Experiment, key: str, spec: DatasetSpec, session: Session
) -> None:
    """Of the set that the config's `key` names."""
    with experiment.places[key].blamed():
        found = catalogue(
            spec,
            audit.label,
            task=audit.task or experiment.stated_task,
            uses=experiment.columns,
            progress=session.progress,
            on_fetch=session.on_fetch,
        )
    audit.task = audit.task or experiment.stated_task or task_for(found.table, audit.label)
    table = found.table
    classes = class_table(table, audit.label, audit.task == DEFAULT_TASK)
    remedy = REMEDY
    if audit.task == REGRESSION:
        remedy = f"The labels here are its lower and upper halves. {REMEDY}"
        classes = range_table(table, audit.label)
        found = replace(found, table=(table := banded(table, audit.label)))
    origin = origins(found, audit.label, session.progress)
    facts = [f"Images a person: {spread(table['subject'])}."] if "subject" in table else []
    facts.append(f"Formats: {counted(origin['file format'])}.")
    facts.append(f"Original sizes: {counted(origin['original size'])}.")
    warnings = list(confounds(table, origin, audit.label, spec.subject, remedy))
    # A test set's detector may be the first set's.
    detector = experiment.places.get(f"{key}.detector", experiment.places.get("dataset.detector"))
    with experiment.places[key].blamed({"dataset.detector": detector} if detector else None):
        warnings += placement_warnings(found, spec, audit.label, session)
    whose = f"{key}: " * bool(experiment.tests)
    audit.tables.append(replace(classes, title=whose + classes.title))
    audit.facts += [whose + line for line in facts]
    audit.warnings += [whose + line for line in warnings]


def _describe_images(audit: Audit, faces: Faces) -> None:
    table, (count, height, width) = faces.table, faces.images.shape[:3]
    audit.facts.append(f"Every file can be read: {count:,} faces of {width}x{height}.")
    if failed := len(faces.failed):
        audit.warnings.append(
            f"No face in {failed:,} images, which a run counts as failures: "
            f"{listing(faces.failed['path'])}. By {audit.label}: "
            f"{counted(faces.failed[audit.label])}. Give their eyes in the table that "
            "facebench align writes."
        )
    audit.facts.append(f"Photographs with copies: {len(duplicate_groups(table)):,}.")


def _shared_people(plan: Plan) -> Iterator[str]:
    if group := plan.objective.group:
        for design in plan.splits:
            if share := design.shared(codes(plan.table[group])):
                yield (
                    f"In '{design.name}', {share:.1%} of test images show someone who is also in "
                    "training, so its accuracy is not that of new people."
                )
