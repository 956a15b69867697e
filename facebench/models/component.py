"""A method, classifier, step or condition, with its parameters."""

import inspect
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache, partial
from typing import Any

from facebench.errors import InputError
from facebench.estimators.base import Estimator
from facebench.place import Place
from facebench.series import shown
from facebench.traits import Traits


@dataclass(frozen=True)
class Component:
    """A class or function with one value for each parameter that the config sets."""

    name: str
    target: Any  # from Python, this may be an estimator to clone
    place: Place
    params: dict[str, Any] = field(default_factory=dict)
    just_imported: bool = False  # so its source files hold the code that will run

    @property
    def is_builtin(self) -> bool:
        return self.module.startswith("facebench.") and not self.is_instance

    @property
    def module(self) -> str:
        """Where it is defined; empty for compiled functions that do not say."""
        return getattr(self.target, "__module__", None) or ""

    @property
    def links(self) -> "Chain":
        """The methods of a chain; otherwise itself alone."""
        return (self,)

    @property
    def is_instance(self) -> bool:
        return hasattr(self.target, "fit") and not inspect.isclass(self.target)

    @property
    def parameters(self) -> Mapping[str, inspect.Parameter]:
        """Those that a config can set."""
        if self.is_instance:
            return {}
        is_own_step = not (self.is_builtin or inspect.isclass(self.target))
        return dict([*_parameters(self.target).items()][is_own_step:])  # the first is the image

    @property
    def takes_stack(self) -> bool:
        """Whether a step is written as ours are, for `images` (n, h, w), and not for one."""
        return next(iter(_parameters(self.target)), "") == "images"

    @cached_property
    def traits(self) -> Traits:
        target = self.target
        # A subclass may have changed anything, so only our own classes are taken at their word.
        ours: Any = self.build() if self.is_builtin else None
        return replace(
            getattr(ours, "traits", Traits()),
            transforms=hasattr(target, "transform"),
            takes_classifier="classifier" in self.parameters,
            fuses=hasattr(target, "staged_decisions"),
            checks=_takes_a_count(getattr(target, "check", None), self.is_instance),
            default_classifier=getattr(target, "default_classifier", None),
            default_distance=getattr(target, "default_distance", None),
            default_rule=getattr(target, "fusion", None),
            reads_landmarks=getattr(target, "reads_landmarks", ""),
        )

    def with_params(self, **params: Any) -> "Component":
        return replace(self, params=self.params | params)

    def without(self, *names: str) -> "Component":
        return replace(self, params={k: v for k, v in self.params.items() if k not in names})

    def build(self, plain: bool = True, /, **supplied: Any) -> Any:
        """A fresh estimator, given those of `supplied` that it takes; or the bound function.

        Ours are `plain`, unless they are to be handed to other people's code.
        """
        if self.is_instance:
            return _filled_copy(self.target, supplied)
        if not inspect.isclass(self.target):
            return partial(self.target, **self.params)
        taken = {key: value for key, value in supplied.items() if key in self.parameters}
        if plain and self.is_builtin and issubclass(self.target, Estimator):
            return self.target.plain(**taken | self.params)
        return self.target(**taken | self.params)

    @contextmanager
    def blamed(self) -> Iterator[None]:
        """Report the block's input errors at this component's place in the config.

        Other people's estimators refuse their settings with a plain ValueError.
        """
        refusal = InputError if self.is_builtin else ValueError
        try:
            yield
        except refusal as error:
            raise self.place.error(f"{self.name}: {error}") from error

    def __str__(self) -> str:
        settings = ", ".join(f"{key}={shown(value)}" for key, value in self.params.items())
        return f"{self.name}({settings})" if settings else self.name


Chain = tuple[Component, ...]


def parameters_of(instance: Any, deep: bool = False) -> dict[str, Any]:
    return dict(instance.get_params(deep) if hasattr(instance, "get_params") else vars(instance))


def accepted(function: Any, **offered: Any) -> dict[str, Any]:
    """Those of the offered arguments that the function names and that are not None."""
    names = inspect.signature(function).parameters
    return {name: value for name, value in offered.items() if name in names and value is not None}


@lru_cache
def _parameters(target: Any) -> Mapping[str, inspect.Parameter]:
    try:
        return inspect.signature(target).parameters
    except ValueError:  # compiled, so it may take anything
        return inspect.signature(lambda image, /, **keys: None).parameters


def _takes_a_count(check: Any, is_bound: bool) -> bool:
    """Whether this can be `check(n_images)`, and is not some other method of that name."""
    with suppress(TypeError, ValueError):
        *_, name = inspect.signature(check).bind(*[0] * (2 - is_bound)).arguments
        return name.lower() not in ("x", "y", "data", "features")
    return False


def _filled_copy(instance: Any, supplied: Mapping[str, Any]) -> Any:
    """An unfitted copy, with any shape or seed that it or its parts leave as None filled in."""
    from sklearn.base import clone

    copy = clone(instance, safe=False)
    if hasattr(copy, "set_params"):
        for key, value in parameters_of(copy, deep=True).items():
            if value is None and (name := key.rpartition("__")[2]) in supplied:
                copy.set_params(**{key: supplied[name]})
    return copy
