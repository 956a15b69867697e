"""The keys that say where the faces are: `dataset` and `test`."""

from copy import deepcopy
from pathlib import Path
from typing import Any, get_type_hints

from pydantic import ValidationError

from facebench.config.node import Node, folded
from facebench.datasets.faces import SIDE, TRAIN
from facebench.datasets.network_spec import NetworkSpec
from facebench.datasets.spec import WORDS, DatasetSpec
from facebench.folds import FoldSpec
from facebench.place import Place

BySize = dict[str | None, DatasetSpec]


def is_only_colour(node: Node) -> bool:
    return isinstance(node.value, dict) and [*map(folded, node.value)] == ["colour"]


def read_colour(top: dict[str, Node]) -> bool:
    """`dataset.colour`, which a second set follows."""

    def stated(name: str) -> bool | None:
        if name not in top or not isinstance(top[name].value, dict):
            return None
        node = top[name].fields(DatasetSpec.model_fields).get("colour")
        return None if node is None or node.value is None else bool(node.read(bool))

    colour = bool(stated("dataset"))
    if stated("test") not in (None, colour):
        raise top["test"].error(
            "both sets are read in grey or in colour. Give only dataset.colour."
        )
    return colour


def read_tests(node: Node, datasets: BySize) -> BySize:
    first = next(iter(datasets.values()))
    tests = {size: spec.tested_beside(first) for size, spec in read_datasets(node).items()}
    if next(iter(tests.values())).colour > first.colour:
        raise node.error("both sets are read alike. Give colour in dataset.")
    if list(tests) == [None]:
        return dict.fromkeys(datasets, tests[None])
    if tests.keys() != datasets.keys():
        raise node.value["size"].error("both sets are read at one size. Give only dataset.size.")
    return tests


def split_between(place: Place, *sets: BySize) -> FoldSpec:
    """The one split of two data sets."""
    first, second = (next(iter(specs.values())).short_name for specs in sets)
    names = (first, second) if first != second else ("dataset", "test")
    return FoldSpec(place, train={SIDE: (TRAIN,)}, sets=names)


def read_datasets(node: Node) -> BySize:
    if not isinstance(node.value, dict):
        node.value = {"name": deepcopy(node)}
    keys = node.fields(key for key in DatasetSpec.model_fields if key != "people")
    people = _read_people(keys.get("subject"))
    for key, child in keys.items():
        if child.value is not None and DatasetSpec.model_fields[key].annotation == Path | None:
            child.path()
        elif key in WORDS and isinstance(child.value, str | Path):
            word = str(child.value).strip().casefold()
            child.value = word if word in WORDS[key] else child.path()
    if "table" in keys and keys["table"].value is not None:
        for entry in keys["table"].entries():  # read together: this list is no sweep
            entry.path()
    sizes = keys["size"].entries() if "size" in keys else [Node(None, node.place)]
    if len(sizes) == 2 and all(str(size.value).isdecimal() for size in sizes):
        a, b = (size.value for size in sizes)
        raise keys["size"].error(f"write {a}x{b} for one size, or [{a}x{a}, {b}x{b}] for two.")

    specs = {}
    for size in sizes:
        try:
            spec = DatasetSpec.model_validate(node.plain() | people | {"size": size.plain()})
        except ValidationError as error:
            first = error.errors()[0]
            culprit = keys.get(str(first["loc"][0]), node) if first["loc"] else node
            message = first["msg"].removeprefix("Value error, ")
            raise culprit.error(message if message[-1] in ".?" else f"{message}.") from None
        specs[spec.size] = spec
    return specs


def _read_people(node: Node | None) -> dict[str, Any]:
    """The fields that `subject: {model: ...}` stands for; none, where it is a column's name."""
    if node is None or not isinstance(node.value, dict):
        return {}
    keys = node.fields([*NetworkSpec.model_fields, "column"])
    if "model" not in keys:
        raise node.error("name a face network, as in {model: sface}.")
    column = keys.pop("column").read(str) if "column" in keys else None
    kinds = get_type_hints(NetworkSpec, include_extras=True)
    values = {key: child.read(kinds[key]) for key, child in keys.items()}
    return {"subject": column, "people": NetworkSpec(**values)}
