"""How much memory a plan needs, and how many jobs at once that leaves room for."""

from dataclasses import replace
from math import prod
from typing import NamedTuple

from facebench.datasets.faces import Faces
from facebench.estimators.footprint import Footprint, Problem, footprint_of
from facebench.folds import Splits
from facebench.models.component import Component
from facebench.models.model import Model
from facebench.runner.allowance import memory_limit
from facebench.runner.jobs import BATCH_IMAGES
from facebench.runner.plan import Plan
from facebench.runner.scheduling import shares_gram
from facebench.runner.workspace import KEPT_BYTES

PROGRAM_BYTES = 150 * 2**20  # Python and the libraries
BYTES_A_ROW = 3000  # of the table, with what loading leaves behind


class _Job(NamedTuple):
    own: int  # bytes
    matrix: tuple[str, int]  # the name and bytes of the features that it shares with others


def bytes_needed(plan: Plan, jobs: int) -> int:
    """The process's peak, to within a factor of two, with so many jobs at once."""
    n, conditions = len(plan.table), len(plan.experiment.conditions)
    listed, results = [], 0
    for splits, models in plan.models.items():
        for model in models:
            listed += [_job(plan, splits, model)] * min(len(splits.test), jobs)
        results += _result_bytes(plan, splits)
    running = sorted(listed, key=lambda job: job.own + job.matrix[1])[-jobs:]
    used, every = (sum(dict(job.matrix for job in some).values()) for some in (running, listed))
    used *= min(conditions, 1 + jobs)
    matrices = used + min(every * conditions - used, KEPT_BYTES)
    # Each split keeps its training images' numbers, labels and groups.
    rows = BYTES_A_ROW + 24 * sum(len(each.test) for s in plan.splits for each in (s, *s.inner))
    images = sum(map(_image_bytes, plan.faces.values()))
    fits = sum(job.own for job in running)
    return PROGRAM_BYTES + n * rows + images + matrices + fits + 2 * results * conditions


def jobs_that_fit(plan: Plan, wanted: int) -> int:
    """As many of the wanted jobs at once as memory allows. If that is none, the run is refused."""
    limit = memory_limit()
    for jobs in range(wanted, 0, -1):
        if (needed := bytes_needed(plan, jobs)) <= limit:
            return jobs
    raise plan.experiment.places["method"].error(
        f"this needs about {needed / 2**30:.1f} GiB, past the memory limit of "
        f"{limit / 2**30:.1f} GiB (the machine's or job's, or FACEBENCH_MEMORY_GIB). "
        "Use a smaller dataset.size, or fewer components, folds or images."
    )


def _result_bytes(plan: Plan, splits: Splits) -> int:
    """Every variant's answers and each model's scores. Of `select`, only the choice has scores."""
    models = plan.models[splits]
    variants = sum(len(vars(m).get("counts") or vars(m).get("rules", ())) for m in models)
    answers = variants * sum(int(each.test.sum()) for each in splits.inner or [splits])
    scored = int(splits.test.sum()) * (1 if splits.inner else len(models))
    return answers + 4 * scored * plan.objective.scores_a_trial


def _job(plan: Plan, splits: Splits, model: Model) -> _Job:
    """The model's largest fit, followed link by link."""
    faces, first = plan.faces[model.size], model.method.links[0]
    shape, marks = faces.images.shape[1:], first.traits.reads_landmarks
    width = 0 if marks == "alone" else prod(shape)
    width += faces.landmarks.points[0].size if marks and faces.landmarks else 0
    trained = int(splits.train.sum(axis=1).max())
    problem = Problem(trained, width, max(len(plan.objective.classes), 1), shape)

    stages = [*model.method.links, *([] if model.decides_itself else [model.decider])]
    if first.traits.per_image:
        problem = replace(problem, features=_footprint(model, stages.pop(0), problem).features)
    name = repr([model.size, *map(str, model.preprocess), first.traits.per_image and str(first)])
    n = len(plan.table)
    matrix = 4 * n * problem.features + 8 * n**2 * shares_gram(model, faces, splits)

    tested = min(int(splits.test.sum(axis=1).max()), BATCH_IMAGES)
    held = peak = 0
    for stage in stages:
        copy = 4 * trained * problem.features * (not held and not stage.traits.takes_rows)
        footprint = _footprint(model, stage, problem)
        peak = max(peak, held + footprint.bytes + max(copy, 4 * tested * problem.features))
        problem = replace(problem, features=footprint.features)
        held = 8 * trained * footprint.features
    return _Job(peak + 16 * tested * plan.objective.scores_a_trial, (name, matrix))


def _footprint(model: Model, stage: Component, problem: Problem) -> Footprint:
    """Other people's estimators are not built, and their needs are guessed."""
    if not stage.is_builtin:
        return footprint_of(None, problem)
    supplied = {}
    if stage.traits.takes_classifier and model.classifier and model.classifier.is_builtin:
        supplied["classifier"] = model.classifier.build()
    with stage.blamed():
        return footprint_of(stage.build(image_shape=problem.shape, **supplied), problem)


def _image_bytes(faces: Faces) -> int:
    arrays = (faces.images, faces.background, faces.grey, *(faces.landmarks or ()))
    return sum(array.nbytes for array in arrays if array is not None)
