"""scikit-learn's input checks and protocol, added to any of our estimators."""

from functools import cache
from typing import Any

from sklearn.base import (
    BaseEstimator,
    ClassifierMixin,
    ClassNamePrefixFeaturesOutMixin,
    RegressorMixin,
    TransformerMixin,
)
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from facebench.estimators.base import Estimator

MIXINS: dict[str, tuple[type, ...]] = {
    "transformer": (ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator),
    "classifier": (ClassifierMixin, BaseEstimator),
    "regressor": (RegressorMixin, BaseEstimator),
}


class Checked(Estimator):
    """Comes just before `Estimator`, to take the place of its hooks and of nothing else."""

    def _fit_input(self: Any, X: Any, y: Any, precisions: Any = None, kept: bool = False) -> Any:
        options = {"dtype": precisions or "numeric", "copy": kept}
        if not self.__sklearn_tags__().target_tags.required:
            return validate_data(self, X, **options), y
        X, y = validate_data(self, X, y, y_numeric=self.kind == "regressor", **options)
        # Integers are always classes; the check would warn about a gallery of one image each.
        if self.kind == "classifier" and y.dtype.kind not in "iu":
            check_classification_targets(y)
        if self.kind == "transformer" and y.dtype.kind == "f" and not (y % 1).any():
            y = y.astype(int)  # classes, as scikit-learn has it
        return X, y

    def _input(self, X: Any, precisions: Any = None) -> Any:
        check_is_fitted(self)
        return validate_data(self, X, dtype=precisions or "numeric", reset=False)

    def _inverse_input(self, X: Any) -> Any:
        check_is_fitted(self)
        return check_array(X)

    def __sklearn_tags__(self: Any) -> Tags:
        tags = super().__sklearn_tags__()  # type: ignore[misc]
        tags.target_tags.required |= self.traits.needs_classes
        if self.traits.per_image:
            tags.requires_fit = False
            tags.transformer_tags.preserves_dtype = ["float32"]
        self._tag(tags)
        return tags

    def __reduce__(self: Any) -> Any:
        # A class that was made here cannot be found by its name, but its original can.
        made_from = vars(type(self)).get("_made_from", type(self))
        return blank, (made_from,), self.__getstate__()


def blank(cls: Any) -> Any:
    """An instance with the protocol, as yet without parameters."""
    return object.__new__(_with_protocol(cls))


@cache
def _with_protocol(cls: Any) -> Any:
    """A subclass of the same name that is a scikit-learn estimator."""
    if issubclass(cls, Checked):
        return cls
    # `set_output` wraps only the methods that a class defines itself.
    names = ("__module__", "__qualname__", "__doc__", "transform", "fit_transform")
    members = {name: getattr(cls, name) for name in names if hasattr(cls, name)}
    return type(cls.__name__, (cls, Checked, *MIXINS[cls.kind]), members | {"_made_from": cls})
