"""One of a stored run's methods, fitted again to all of its images."""

from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Any

import pandas as pd

from facebench import pipeline
from facebench.config.experiment import read_config
from facebench.config.models import SHARED_KEYS
from facebench.config.node import folded
from facebench.datasets.faces import Faces
from facebench.errors import InputError, listing, suggest
from facebench.methods import METHODS
from facebench.models.features import fit_method
from facebench.models.model import Model
from facebench.preprocess import PREPROCESS
from facebench.results.model import Run
from facebench.rows import Rows
from facebench.runner.executors import Threads
from facebench.runner.memory import jobs_that_fit
from facebench.runner.plan import make_plan
from facebench.runner.scheduling import Fit, Scheduler
from facebench.series import settings_text
from facebench.types import Array

_OF_THE_TEST = ("conditions", "select", "report_by", "development")
_OF_THE_DECISION = ("classifier", "components", "variance", "title")


@dataclass(frozen=True)
class Refit:
    name: str
    model: Model
    method: Any  # fitted
    faces: Faces
    inputs: Rows  # each image as the method was given it
    scores: Array  # (images, k)
    used_labels: bool


def refit(run: Run, name: str | None, count: int | None, session: pipeline.Session) -> Refit:
    """The method called `name`, or else the first with components; `count` of them, or all."""
    (experiment,) = read_config(_own_config(run), name=run.name)
    try:
        faces = pipeline.load_faces(experiment, session)
    except InputError as error:
        raise InputError(
            f"This needs the images. {error} If they have moved, mend dataset in the run's "
            "config.yaml."
        ) from None
    plan = make_plan(experiment, faces)
    _check_unchanged(run, plan.table)
    jobs_that_fit(plan, 1)
    models = {_name(model): model for model in plan.experiment.models}
    titled = {series.title: series.method for series in run.series}
    name = titled.get(name, name) if name else next(iter(models))
    if name not in models:
        raise InputError(f"No method with components is called '{name}'. {suggest(name, models)}")

    model = models[name]
    with closing(Threads(1, session.cache)) as threads:
        scheduler = Scheduler(plan, threads, session.cache, session.progress)
        job = scheduler.job(Fit(model, plan.splits[0], None))
        rows, background = job.inputs(faces[model.size].unlabelled, threads.workspace)
    whole = model.method.without("variance")
    if count and model.has_eigenfaces and count < min(rows.shape):
        whole = whole.with_params(components=count)
    method, scores = fit_method(whole, rows, job.training, background)
    if (count or 0) > scores.shape[1]:
        raise InputError(
            f"--components {count} is too many: {name} has {scores.shape[1]}. Use that or fewer."
        )
    used_labels = any(
        link.name in ("wpca", "fisherfaces", "lda") or any("prior" in key for key in link.params)
        for link in whole.links
    )
    return Refit(name, model, method, faces[model.size], rows, scores[:, :count], used_labels)


def _name(model: Model) -> str:
    settings = settings_text(model.factors)
    return f"{model.method.name} ({settings})" if settings else model.method.name


def _own_config(run: Run) -> dict[str, Any]:
    """The config with only our own methods and steps: a folder may come from anyone."""
    if not isinstance(run.config.get("dataset"), dict) or [*run.config["dataset"]] == ["colour"]:
        raise InputError(
            "This run was given arrays, so there are no images to read again. In Python, use "
            "facebench.PCA's fit_transform and inverse_transform."
        )
    written = run.config.get("method", "pca")
    entries = [_entry(e, run.config.get("preprocess")) for e in _listed(written)]
    if not any(entries):
        raise InputError(
            "This needs a method with components, such as pca, wpca or shape, whose steps are all "
            "facebench's own. Add one to the config, and run it again."
        )
    left = (*SHARED_KEYS, *_OF_THE_TEST, "method")
    kept = {key: value for key, value in run.config.items() if folded(key) not in left}
    return kept | {"method": list(filter(None, entries))}


def _entry(written: Any, steps: Any) -> dict[str, Any] | None:
    """A method as a chain, less what only bears on its decisions; None if it will not serve."""
    keys = _keys(written) if not isinstance(written, list) else {"chain": written}
    steps = keys.pop("preprocess", steps)
    *firsts, last = map(_keys, _listed(keys.get("chain", keys)) or [None])
    last = {key: value for key, value in last.items() if key not in _OF_THE_DECISION}
    if not (_is_among([*firsts, last], METHODS) and _is_among(steps, {*PREPROCESS, "none"})):
        return None
    traits = getattr(resolve_name(METHODS[str(last["name"]).casefold()]), "traits", None)
    if not getattr(traits, "is_ordered", False):
        return None
    return {"chain": [*firsts, last], "preprocess": steps or []}


def _is_among(written: Any, names: Mapping[str, str] | set[str]) -> bool:
    if isinstance(written, list):
        return all(_is_among(each, names) for each in written)
    return written is None or str(_keys(written).get("name", "")).casefold() in names


def _keys(written: Any) -> dict[str, Any]:
    if not isinstance(written, dict):
        return {"name": written}
    return {folded(str(key)): value for key, value in written.items()}


def _listed(written: Any) -> list[Any]:
    return written if isinstance(written, list) else [written]


def _check_unchanged(run: Run, table: pd.DataFrame) -> None:
    def described(rows: pd.DataFrame) -> set[tuple[str, ...]]:
        # A copy goes by the digest of its group, which another release may draw differently.
        digests = rows["digest"].mask(rows["path"].isin(copies), "")
        return set(zip(rows["path"], digests, rows[run.label], strict=True))

    copies = {
        path
        for rows in (run.images, table)
        for path in rows["path"][rows["digest"].duplicated(keep=False)]
    }
    if changed := sorted({path for path, *_ in described(run.images) ^ described(table)}):
        raise InputError(
            f"These images or their labels have changed, come or gone since the run: "
            f"{listing(changed)}. Restore them, or repeat the run."
        )
