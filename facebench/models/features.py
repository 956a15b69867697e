"""Calling a method. Other people's get arrays of their own, and what they return is checked."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from facebench.errors import InputError
from facebench.models.chain import MethodChain
from facebench.models.component import Component, accepted
from facebench.rows import Rows
from facebench.types import Array, Ints


@dataclass(frozen=True)
class Training:
    """All that a fit may know, beside its images."""

    y: Array
    prior_y: Array  # the labels that the method sees; `y`, unless it names a `prior_label`
    groups: Ints | None  # what an inner validation split keeps whole
    shape: tuple[int, ...]  # of an image
    seed: int

    def extras(self, estimator: Any, background: Array | None) -> dict[str, Array]:
        """The further arguments that the estimator's `fit` names."""
        offered = accepted(estimator.fit, groups=self.groups, background=background)
        return {name: array.copy() for name, array in offered.items()}


@dataclass(frozen=True)
class FittedChain:
    """The fitted methods of a chain's learnt links. Its spectrum is the last one's."""

    methods: list[Any]
    choices_: dict[str, Any]

    @property
    def explained_variance_ratio_(self) -> Any:
        return self.methods[-1].explained_variance_ratio_

    @property
    def n_components_(self) -> Any:
        return self.methods[-1].n_components_


def fit_method(
    component: Component, X: Array | Rows, training: Training, background: Array | None
) -> tuple[Any, Array]:
    """The fitted method, and the features of its training images."""
    if isinstance(component, MethodChain):
        return _fit_chain(component, X, training, background)
    method = component.build(image_shape=training.shape, random_state=training.seed)
    extras, y = training.extras(method, background), training.prior_y.copy()
    with component.blamed():
        # Another's fit_transform need not take what its fit does.
        if hasattr(method, "fit_transform") and (component.is_builtin or not extras):
            return method, _checked(method.fit_transform(_input(component, X), y, **extras), len(X))
        method.fit(_input(component, X), y, **extras)
    return method, transform(component, method, X)


def transform(component: Component, method: Any, X: Array | Rows) -> Array:
    if isinstance(component, MethodChain):
        for link, fitted in zip(component.learnt, method.methods, strict=True):
            X = transform(link, fitted, X)
        return np.asarray(X)
    with component.blamed():
        return _checked(method.transform(_input(component, X)), len(X))


def _fit_chain(
    chain: MethodChain, X: Array | Rows, training: Training, background: Array | None
) -> tuple[FittedChain, Array]:
    fitted = FittedChain([], {})
    for link in chain.learnt:
        is_image = X.shape[1] == math.prod(training.shape) or link.traits.reads_landmarks
        own = replace(
            training,
            prior_y=training.prior_y if link.params.get("prior_label") else training.y,
            shape=training.shape if is_image else (1, X.shape[1]),
        )
        method, X = fit_method(link, X, own, background)
        if background is not None and link is not chain.links[-1]:
            background = transform(link, method, background.copy())
        fitted.methods.append(method)
        fitted.choices_.update(getattr(method, "choices_", {}))
    return fitted, np.asarray(X)


def _input(component: Component, X: Array | Rows) -> Array | Rows:
    return X if component.traits.takes_rows else np.asarray(X)


def _checked(output: Any, n_images: int) -> Array:
    X = np.asarray(output.toarray() if hasattr(output, "toarray") else output)
    if X.ndim != 2 or len(X) != n_images or not X.size or X.dtype.kind not in "buif":
        raise InputError(
            f"transform must give a row of numbers for each of {n_images} images, but it gave "
            f"{X.dtype} of shape {X.shape}."
        )
    if not np.isfinite([X.min(), X.max()]).all():
        raise InputError("transform gave NaN or infinity, from which nothing can be told.")
    return X
