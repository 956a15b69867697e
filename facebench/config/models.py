"""An experiment's models: every combination of size, preprocessing, method and classifier."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from facebench.classifiers import CLASSIFIERS, REGRESSORS
from facebench.classifiers.nearest import Nearest
from facebench.classifiers.nearest_value import NearestRegressor
from facebench.config.components import (
    chains,
    check_count,
    combinations,
    components,
    expand,
)
from facebench.config.method_chains import method_entries
from facebench.config.naming import with_factors
from facebench.config.node import Node
from facebench.config.protocol import read_select
from facebench.config.source import from_object
from facebench.datasets.labelling.measurements import REGRESSION
from facebench.fusion import ALL_RULES, RULES
from facebench.limits import MAX_COMPONENTS
from facebench.methods.pca import PCA, STATED_VARIANCE
from facebench.models.component import Component
from facebench.models.model import LEADING_RULE, FusedModel, Model, NestedModel
from facebench.preprocess import PREPROCESS
from facebench.series import COUNTS_FEATURES
from facebench.types import Count

# Keys that a method's entry may set for itself, and the top level for all methods they concern.
SHARED_KEYS = ("preprocess", "classifier", "fusion", "features", "components", "variance")


def read_models(top: Mapping[str, Node], sizes: Sequence[str | None], task: str) -> list[Model]:
    entries = []
    for node in top["method"].entries():
        entries += method_entries(node, [*SHARED_KEYS, "title"])
        check_count(len(entries), node.place)
    direct, inheriting = _reached_by_components(entries, top.get("components"))
    if read_select(top.get("select")):
        inheriting = []  # a curve is for a figure, and would only add candidates
    models: list[Model] = []
    used: set[int] = set()
    for index, (method, own) in enumerate(entries):
        applies = [key for key in SHARED_KEYS if _concerns(key, method)]
        if stray := [key for key in own if key in SHARED_KEYS and key not in applies]:
            raise own[stray[0]].error(f"{method.name} has no use for {stray[0]}. Remove it.")
        left = {"components", "variance"} if own.keys() & {"components", "variance"} else set()
        left |= {"components"} if index not in direct + inheriting else set()
        if _takes_network(method, own) and not all(_takes_network(*each) for each in entries):
            left.add("preprocess")  # that is for the others
        keys = {key: top[key] for key in applies if key in top and key not in left} | own
        used |= set(map(id, keys.values()))
        models += _models_of(method, keys, sizes, index in inheriting, task)
        check_count(len(models), method.place)
    _check_unused(top, used)
    return with_factors(models)


def check_answers(models: Sequence[Model], task: str) -> None:
    """Refuse a part of ours that needs classes where the label is a number, or the reverse."""
    for model in models:
        own = model.classifier and model.classifier.is_builtin and model.classifier
        gives_numbers = own and f"{own.module}:{own.target.__name__}" in REGRESSORS.values()
        if own and gives_numbers and task != REGRESSION:
            raise own.place.error(
                f"{own.name} predicts a number, and the task is {task}. Write task: regression; "
                "or for least squares on classes, classifier: fisher."
            )
        for link in model.method.links if task == REGRESSION else ():
            if link.traits.fuses or link.traits.needs_classes:
                raise link.place.error(
                    f"{link.name} learns from classes, and the task is regression. Use a method "
                    "such as pca, wpca or hog; or write task: classification."
                )
        if own and not gives_numbers and task == REGRESSION:
            raise own.place.error(
                f"{own.name} tells classes apart, and the task is regression. Use "
                f"{', '.join(REGRESSORS)} or a scikit-learn regressor; or write "
                "task: classification."
            )


def _takes_network(method: Component, own: Mapping[str, Node]) -> bool:
    first = method.links[0]
    return first.traits.is_network or (first.is_builtin and "model" in own)


def _concerns(key: str, method: Component) -> bool:
    traits = method.traits
    if key == "classifier":
        return traits.takes_classifier or traits.transforms
    has_features = key == "components" and traits.transforms and not traits.takes_classifier
    return key == "preprocess" or key in method.parameters or has_features


def _reached_by_components(
    entries: list[tuple[Component, dict[str, Node]]], node: Node | None
) -> tuple[list[int], list[int]]:
    """The entries that the top level's `components` is meant for, and those that inherit it.

    Beside a PCA's curve, other ordered features get a curve too, as far as they go.
    """
    free = {
        index: method
        for index, (method, own) in enumerate(entries)
        if _concerns("components", method) and not own.keys() & {*COUNTS_FEATURES, "variance"}
    }
    named = [index for index, method in free.items() if "components" in method.parameters]
    ordered = [i for i, method in free.items() if method.traits.is_ordered or not method.is_builtin]
    if not named:
        return ordered or list(free), []
    is_curve = node and any(free[i].traits.is_principal for i in named) and len(_counts(node)) != 1
    return named, [index for index in ordered if is_curve and index not in named]


def _check_unused(top: Mapping[str, Node], used: set[int]) -> None:
    """A top-level key that reached no method must still be right, or must not be there."""
    for key in SHARED_KEYS:
        if key not in top or id(top[key]) in used:
            continue
        if key == "fusion":
            _rules(top[key])
        elif key == "classifier":
            components(top[key], key, REGRESSORS | CLASSIFIERS)
        else:
            raise top[key].error(f"no method here takes its {key} from the top level. Remove it.")


def _models_of(
    method: Component,
    keys: dict[str, Node],
    sizes: Sequence[str | None],
    is_inherited: bool,
    task: str,
) -> list[Model]:
    traits, base = method.traits, Model(None, (), method, None)
    steps = chains(keys.pop("preprocess"), "step", PREPROCESS) if "preprocess" in keys else [()]
    classifiers = _classifiers(method, keys.pop("classifier", None), task)
    has_title = "title" in keys and "title" not in method.parameters
    title = str(keys.pop("title").read(str)) if has_title else ""
    is_pca = isinstance(method.target, type) and issubclass(method.target, PCA)
    if traits.fuses:
        default = Node(traits.default_rule or LEADING_RULE, method.place)
        base = FusedModel(None, (), method, None, rules=_rules(keys.pop("fusion", default)))
    elif "components" in keys and (
        is_pca or traits.is_principal or traits.is_ordered or "components" not in method.parameters
    ):
        node = keys.pop("components")
        if "variance" in keys and traits.is_principal:
            raise node.error("give components or variance, not both.")
        counts = _counts(node)
        base = NestedModel(None, (), method, None, (), "", counts, is_inherited, node.place)
        unset = {"components", "n_components"} & method.parameters.keys() - keys.keys()
        if counts and not (is_inherited or traits.is_principal):
            method = method.with_params(**dict.fromkeys(unset, counts[-1]))
    elif "components" in keys and keys["components"].value == "all":
        raise keys["components"].error(f"give {method.name} a number or a range, such as 1:40.")

    models = []
    choices = [sizes, steps, expand(method, keys), classifiers]
    for size, chain, variant, classifier in combinations(choices, method.place):
        model = base
        if traits.is_principal and type(base) is Model and "variance" not in keys:
            # Only a classifier that decides at every count at once gets a whole curve unasked.
            if classifier.traits.decides_prefixes:
                model = NestedModel(None, (), method, None)
            else:
                variant = variant.with_params(variance=STATED_VARIANCE)
        parts = {"preprocess": chain, "method": variant, "classifier": classifier}
        model = replace(model, size=size, title=title, **parts)
        models.append(replace(model, size=model.network.key) if model.network else model)
    return models


def _classifiers(method: Component, node: Node | None, task: str) -> Sequence[Component | None]:
    if not _concerns("classifier", method):
        return [None]
    registry, default = REGRESSORS | CLASSIFIERS, method.traits.default_classifier or "nearest"
    if task == REGRESSION:
        registry, default = CLASSIFIERS | REGRESSORS, "ridge"
    distance = method.traits.default_distance
    return [
        each.with_params(distance=each.params.get("distance") or distance)
        if distance and each.target in (Nearest, NearestRegressor)
        else each
        for each in components(node or from_object(default, method.place), "classifier", registry)
    ]


def _rules(node: Node) -> tuple[str, ...]:
    names = [entry.name(["all", *RULES], "fusion rule") for entry in node.entries()]
    rules = (rule for name in names for rule in (ALL_RULES if name == "all" else [name]))
    return tuple(dict.fromkeys(rules))


def _counts(node: Node) -> tuple[int, ...]:
    """`40`, `[1, 5, 10]`, `1:40` or `all`, which is ()."""
    if node.value == "all":
        return ()
    for entry in node.entries():
        if re.fullmatch(r"\d+\s*-\s*\d+", str(entry.value)):
            entry.value = entry.value.replace("-", ":")
    counts = {each.read(Count) for entry in node.entries() for each in entry.spelt_out()}
    if max(counts) > MAX_COMPONENTS:
        raise node.error(f"{max(counts)} is past the limit of {MAX_COMPONENTS:,} components.")
    return tuple(sorted(counts))
