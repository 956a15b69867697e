"""Telling a run's models apart, by the values in which they differ."""

from collections import Counter, defaultdict
from dataclasses import replace
from typing import Any

from facebench.models.component import parameters_of
from facebench.models.model import Model, NestedModel
from facebench.series import settings_text, shown


def with_factors(models: list[Model]) -> list[Model]:
    """Give each model the values in which it differs from its like, and drop repeats."""
    models = _with_varying(models)
    titles = defaultdict(set)
    for model in models:
        titles[_name(model)].add(model.title)

    named: dict[str, Model] = {}
    method_titled: dict[str, str] = {}
    for model in models:
        if isinstance(model, NestedModel) and len(titles[_name(model)]) > 1:
            # Curves that differ only in their counts would be one, but their titles part them.
            model = replace(model, factors=(*model.factors, ("counts", _span(model.counts))))
        twin = named.setdefault(name := _name(model), model)
        if twin is not model and _essence(twin) != _essence(model):
            raise model.method.place.error(
                f"two entries would both be called {name}. Merge them, as in components: "
                "[10, 20], or give their files or classes different names."
            )
        owner = method_titled.setdefault(model.title, model.method.name)
        if twin.title != model.title or (model.title and owner != model.method.name):
            raise model.method.place.error("give each method one title, and a title of its own.")
    return list(named.values())


def _name(model: Model) -> str:
    return f"{model.method.name} {model.classifier_name} {settings_text(model.factors)}".strip()


def _span(counts: tuple[int, ...]) -> str:
    is_range = len(counts) > 2 and counts[-1] - counts[0] == len(counts) - 1
    return f"{counts[0]}:{counts[-1]}" if is_range else shown(counts or "all")


def _with_varying(models: list[Model]) -> list[Model]:
    described = [_described(model) for model in models]
    seen: dict[tuple[str, str], list[str]] = defaultdict(list)
    members = Counter(owner for values in described for owner in {owner for owner, _ in values})
    for values in described:
        for key, value in values.items():
            seen[key].append(repr(value))
    varies = {k for k, found in seen.items() if len({*found}) > 1 or len(found) < members[k[0]]}
    factors = (
        tuple(
            (key[1], value if type(value) in (int, float) else shown(value))
            for key, value in values.items()
            if key in varies
        )
        for values in described
    )
    return [replace(model, factors=own) for model, own in zip(models, factors, strict=True)]


def _described(model: Model) -> dict[tuple[str, str], Any]:
    """Every value of the model, under (what owns it, its key)."""
    values: dict[tuple[str, str], Any] = {
        ("images", "size"): model.size,
        ("images", "preprocess"): tuple(map(str, model.preprocess)),
    }
    if model.network:  # it has crops of its own
        values = {("crops", "preprocess"): values["images", "preprocess"]}
    for part in filter(None, (model.method, model.classifier)):
        values[part.name, "name"] = part.name
        names = [link.name for link in part.links[:-1]]
        # An earlier link's keys go by its name, as in pca.components.
        prefixes = [f"{n}{i + 1}." if names.count(n) > 1 else f"{n}." for i, n in enumerate(names)]
        for prefix, link in zip([*prefixes, ""], part.links, strict=True):
            params = parameters_of(link.target) if link.is_instance else link.params
            values |= {(part.name, prefix + key): value for key, value in params.items()}
    return values


def _essence(model: Model) -> object:
    targets = [part.target for part in model.parts]
    return targets, repr(_described(model)), vars(model).get("counts"), vars(model).get("rules")
