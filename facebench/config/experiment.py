"""A whole config, validated without reading any image."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any

import pandas as pd
from annotated_types import Ge, Lt

from facebench.config.components import check_count
from facebench.config.models import SHARED_KEYS, check_answers, read_models
from facebench.config.node import Node
from facebench.config.protocol import read_conditions, read_folds, read_select, text_values
from facebench.config.sets import (
    BySize,
    is_only_colour,
    read_colour,
    read_datasets,
    read_tests,
    split_between,
)
from facebench.config.source import from_file, from_object, override
from facebench.datasets.labelling.measurements import task_for
from facebench.datasets.labelling.values import column_name
from facebench.datasets.network_spec import NetworkSpec
from facebench.folds import FoldSpec
from facebench.limits import MAX_CONDITIONS
from facebench.models.component import Chain
from facebench.models.model import Model
from facebench.objectives import DEFAULT_TASK, OBJECTIVES, objective_class
from facebench.place import Place
from facebench.series import Condition

TASK_KEYS = ("far", "scores", "strangers")  # each objective says which it takes
KEYS = (
    *("dataset", "test", "label", "task", "method", *SHARED_KEYS),
    *("folds", "conditions", "select", "report_by", "development", "seed"),
    *TASK_KEYS,
)
DEFAULTS = {"method": "pca", "folds": {"k": 10}, "seed": 0}
Seed = Annotated[int, Ge(0), Lt(2**32)]


@dataclass(frozen=True)
class Experiment:
    name: str
    datasets: BySize  # by size; empty when the images come as arrays
    colour: bool
    tests: BySize  # the second set, by the first's sizes; or empty
    label: str
    task: str  # a key of OBJECTIVES
    models: list[Model]
    folds: list[FoldSpec]
    conditions: dict[Condition, Chain]  # with the changes that make each
    inner_folds: int | None  # set when `select` chooses among the models
    report_by: tuple[str, ...]
    development: tuple[str, ...]
    resolved: dict[str, Any]  # typed values, defaults and absolute paths: it runs as it stands
    # Of top-level, dataset.* and test.* keys, for errors that only the data reveals.
    places: dict[str, Place]
    nodes: dict[str, Node]  # what it was read from

    @property
    def stated_task(self) -> str | None:
        """None where the label's values are to decide."""
        is_stated = "task" in self.nodes or any(spec.per_class for spec in self.folds)
        return self.task if is_stated else None

    def settled(self, table: pd.DataFrame) -> "Experiment":
        """With the task that these labels call for, if it states none."""
        with self.places["label"].blamed(self.places):
            task = self.stated_task or task_for(table, column_name(self.label))
        if task == self.task:
            check_answers(self.models, task)
            return self
        nodes = self.nodes | {"task": from_object(task, self.places["label"])}
        return _experiment(self.name, nodes, bool(self.datasets))

    @property
    def columns(self) -> list[str]:
        """The columns that it names, beside the label."""
        names = [*self.report_by, *(model.prior_label for model in self.models)]
        for spec in self.folds:
            names += [spec.column, spec.group, *(spec.train or ())]
        if isinstance(strangers := self.resolved.get("strangers"), dict):
            names += strangers
        return [name for name in names if name]

    @property
    def networks(self) -> dict[NetworkSpec, Place]:
        """Every pretrained network that it names, and where."""
        found = {model.network: model.method.place for model in self.models if model.network}
        for key, specs in (("dataset", self.datasets), ("test", self.tests)):
            found |= {s.people: self.places[f"{key}.subject"] for s in specs.values() if s.people}
        return found

    def check_jobs(self, splits: int) -> None:
        """Refuse a run with so many outer splits, if that is past the limit."""
        fits = len(self.models) * self.inner_folds + 1 if self.inner_folds else len(self.models)
        check_count(splits * fits, self.places["folds"])
        if len(self.conditions) > MAX_CONDITIONS:
            raise self.places["conditions"].error(
                f"this makes {len(self.conditions):,} conditions, past the limit of "
                f"{MAX_CONDITIONS}. A flat list is one chain, whose sweeps multiply; to test each "
                "change on its own, write a list of lists."
            )


def read_config(
    config: Path | Mapping[str, Any],
    overrides: Iterable[str] = (),
    name: str | None = None,
    needs_dataset: bool = True,
) -> list[Experiment]:
    """The config's experiment; or one for each data set and label, where those are swept."""
    root = from_file(config) if isinstance(config, Path) else from_object(config, Place("config"))
    if name is None:
        name = config.stem if isinstance(config, Path) else "run"
    root.fields(KEYS, example="label: gender")
    for assignment in overrides:
        override(root, assignment)
    top = {key: node for key, node in root.fields(KEYS).items() if node.value is not None}
    for key, example in (("dataset", "{path: photos}"), ("label", "gender")):
        if key not in top and (needs_dataset or key == "label"):
            raise root.error(f"'{key}' is missing. Add a line such as {key}: {example}")
    if "dataset" in top and not needs_dataset and not is_only_colour(top["dataset"]):
        raise top["dataset"].error(
            "the images are given as arrays. Remove 'dataset', or keep only its 'colour'."
        )
    if "test" in top and not needs_dataset:
        raise top["test"].error("this needs 'dataset'. With arrays, use folds: {train: ...}.")
    if "test" in top and "folds" in top:
        raise top["folds"].error("all of dataset trains and all of test is tested. Remove folds.")
    for key, value in {**DEFAULTS, **objective_class(_task(top)).defaults}.items():
        if key != "folds" or "test" not in top:
            top.setdefault(key, from_object(value, root.place.child(key)))

    variants = {name: top}
    for key in ("dataset", "test", "label"):
        entries = top[key].entries() if key in top else []
        check_count(len(entries) * len(variants), root.place)
        if entries:
            variants = {
                f"{stem}-{_suffix(entries, index)}" if len(entries) > 1 else stem: (
                    keys | {key: entry}
                )
                for stem, keys in variants.items()
                for index, entry in enumerate(entries)
            }
    return [_experiment(stem, keys, needs_dataset) for stem, keys in variants.items()]


def _task(top: dict[str, Node]) -> str:
    return top["task"].name(OBJECTIVES, "task") if "task" in top else DEFAULT_TASK


def _suffix(entries: list[Node], index: int) -> str:
    names = [
        e.value.get("name", e).value if isinstance(e.value, dict) else e.value for e in entries
    ]
    distinct = all(isinstance(name, str) for name in names) and len(set(names)) == len(names)
    return str(names[index] if distinct else index + 1)


def _experiment(name: str, top: dict[str, Node], has_files: bool) -> Experiment:
    datasets = read_datasets(top["dataset"]) if has_files else {}
    colour = read_colour(top)
    seeds = list(dict.fromkeys(entry.read(Seed) for entry in top["seed"].entries()))
    if "development" in top and "report_by" not in top:
        raise top["development"].error("this marks values of report_by, which is not set.")
    report_by = top["report_by"].entries() if "report_by" in top else []
    tests = read_tests(top["test"], datasets) if "test" in top else {}
    if tests:
        between = split_between(top["test"].place, datasets, tests)
        folds = [replace(between, seed=seed) for seed in seeds]
    else:
        folds = read_folds(top["folds"], seeds)
    task = _task(top)
    for key in top.keys() & TASK_KEYS:
        if key not in (types := objective_class(task).option_types):
            raise top[key].error(f"task: {task} has no use for {key}. Remove it, or set task.")
        top[key].value = from_object(top[key].read(types[key]), top[key].place).value
    experiment = Experiment(
        name=name,
        datasets=datasets,
        colour=colour,
        tests=tests,
        label=top["label"].read(str),
        task=task,
        models=read_models(top, list(datasets) or [None], task),
        folds=folds,
        conditions=read_conditions(top.get("conditions")),
        inner_folds=read_select(top.get("select")),
        report_by=tuple(entry.read(str) for entry in report_by),
        development=text_values(top["development"]) if "development" in top else (),
        resolved={key: top[key].stored() for key in KEYS if key in top},
        places=_places(top),
        nodes=top,
    )
    if experiment.stated_task:
        check_answers(experiment.models, task)
    experiment.check_jobs(sum((spec.k or 1) * spec.repeats for spec in experiment.folds))
    return experiment


def _places(top: dict[str, Node]) -> dict[str, Place]:
    places = {key: node.place for key, node in top.items()}
    for name in top.keys() & {"dataset", "test"}:
        keys = top[name].value.items()
        places |= {f"{name}.{key}": node.place for key, node in keys if node.value is not None}
    return places if "folds" in places else places | {"folds": places["test"]}
