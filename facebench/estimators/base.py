"""The base of every built-in method, classifier and regressor.

Importing scikit-learn takes longer than most small runs. So `HOG()` is a scikit-learn estimator,
with its input checks and protocol, while facebench itself uses `HOG.plain()`, which has neither.
"""

import inspect
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self, cast

import numpy as np

from facebench.rows import Rows
from facebench.traits import Traits
from facebench.types import Floats

if TYPE_CHECKING:
    from sklearn.utils import Tags

# Single precision stays single; anything else becomes double.
PRECISIONS = (np.float64, np.float32)
Precisions = tuple[type, ...] | None  # those allowed; the first is what others become


class _InitSignature:
    """Config keys are read off a class's signature, and `inspect` might take that of `__new__`."""

    def __get__(self, instance: object, cls: Any) -> inspect.Signature:
        signature = inspect.signature(cls.__init__)
        return signature.replace(parameters=[*signature.parameters.values()][1:])


class Estimator:
    """A subclass passes its input through `_fit_input` and `_input`, which is all that it needs."""

    kind: ClassVar[Literal["transformer", "classifier", "regressor"]] = "transformer"
    traits = Traits()
    n_features_in_: int
    __signature__ = _InitSignature()

    def __new__(cls, *args: Any, **parameters: Any) -> Self:
        from facebench.estimators.protocol import blank

        estimator: Self = blank(cls)
        return estimator

    def __init__(self) -> None:
        """A subclass stores each parameter under its own name, and does nothing else here."""

    @classmethod
    def plain(cls, *args: Any, **parameters: Any) -> Self:
        """One that trusts its input."""
        estimator = object.__new__(cls)
        cls.__init__(estimator, *args, **parameters)
        return estimator

    @property
    def settings(self) -> dict[str, Any]:
        """The value of each parameter."""
        return {name: getattr(self, name) for name in self.__signature__.parameters}

    def _fit_input(self, X: Any, y: Any, precisions: Precisions = None, kept: bool = False) -> Any:
        """X (n, d) and y, for a fit. `kept` says that it will hold on to X."""
        return _in_precision(X, precisions), y

    def _input(self, X: Any, precisions: Precisions = None) -> Any:
        """X (m, d), for a fitted estimator."""
        return _in_precision(X, precisions)

    def _inverse_input(self, X: Any) -> Any:
        """Features (m, k), for `inverse_transform`."""
        return np.asarray(X)

    def _fit_transform(self, learn: Callable[..., Floats], X: Any, y: Any, **extras: Any) -> Floats:
        """The features of X, as `learn` gives them while it fits.

        It knows nothing of the `fit` or `transform` of a user's subclass, so there those are used.
        """
        if type(self).__module__.startswith("facebench."):
            return learn(X, y, **extras)
        given = {name: value for name, value in extras.items() if value is not None}
        return cast(Floats, cast(Any, self).fit(X, y, **given).transform(X))

    def _tag(self, tags: "Tags") -> None:
        """Tell scikit-learn what the traits do not."""


def _in_precision(X: Any, precisions: Precisions) -> Any:
    if precisions is None:
        return X
    X = X if isinstance(X, Rows) else np.asarray(X)
    return X if X.dtype in precisions else np.asarray(X, precisions[0])
