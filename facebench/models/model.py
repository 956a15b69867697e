"""A model is fitted once in each split, and then decides in one or more variants."""

import math
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from facebench.cores import in_parallel
from facebench.datasets.network_spec import NetworkSpec
from facebench.decisions import Decision, Readout, Variant
from facebench.fusion import VALIDATION
from facebench.methods.pca import PCA
from facebench.models.component import Chain, Component
from facebench.models.features import Training
from facebench.place import Place
from facebench.rows import Rows
from facebench.types import Array, Factors

LEADING_RULE = "trimmed_borda"
PLAIN = Variant()

# For each variant, the leading one last, its estimator; or None where the leading one's serves.
Fitted = dict[Variant, Any]


@dataclass(frozen=True)
class Model:
    """One combination of size, preprocessing, method and classifier, with a single variant."""

    size: str | None  # names its faces: the size, or the key of its network
    preprocess: Chain
    method: Component
    classifier: Component | None  # None when the method decides by itself
    # These only name it, so they are no part of a cache key.
    factors: Factors = field(default=(), compare=False)
    title: str = field(default="", compare=False)

    @property
    def classifier_name(self) -> str:
        return self.classifier.name if self.classifier else ""

    @property
    def decides_itself(self) -> bool:
        """Whether the method takes pixels and gives answers, perhaps with a classifier inside."""
        return self.classifier is None or self.method.traits.takes_classifier

    @property
    def decider(self) -> Component:
        """The component whose estimator gives the answers."""
        return self.method if self.decides_itself or not self.classifier else self.classifier

    @property
    def parts(self) -> Chain:
        """Every step, method and classifier."""
        return (*self.preprocess, *self.method.links, *filter(None, [self.classifier]))

    @property
    def has_eigenfaces(self) -> bool:
        """Whether it learns principal components that are pictures."""
        return self.method.traits.is_principal and len(self.method.links) == 1

    @property
    def network(self) -> NetworkSpec | None:
        """The pretrained network that its images go to, if any."""
        first = self.method.links[0]
        return first.build().network if first.traits.is_network else None

    @property
    def prior_label(self) -> str | None:
        """The column that the method learns from, when it is not the label."""
        names = (link.params.get("prior_label") for link in self.method.links if link.is_builtin)
        return next(filter(None, names), None)

    @property
    def prior_picture(self) -> Path | None:
        """The file that the method's weights come from, when it does not learn them."""
        return self.method.params.get("picture") if self.method.is_builtin else None

    def sized(self, n_images: int, shape: tuple[int, ...], where: str = "") -> Self:
        """As it fits so many training images of this shape. Refuses what cannot work."""
        for link in self.method.links[:-1]:
            if link.traits.is_principal and (link.params.get("components") or 0) >= n_images:
                raise link.place.error(
                    f"{link.params['components']} components is too many: {n_images} training "
                    f"images{where} have at most {n_images - 1}. Use {n_images - 1} or fewer."
                )
        for part in filter(None, (*self.method.links, self.classifier)):
            with part.blamed():
                build = self._build if part is self.decider else part.build
                estimator = build(image_shape=shape, random_state=0)
                if part.traits.checks:
                    estimator.check(n_images)
                elif type(estimator).__module__.startswith("sklearn.") and hasattr(
                    estimator, "_parameter_constraints"
                ):
                    estimator._validate_params()  # as scikit-learn would in fit
        return self

    def thinned(self, counts: Collection[int]) -> "Model":
        """With any curve that the config did not ask for cut down to these counts and its last."""
        return self

    def only(self, variant: Variant) -> "Model":
        """The model that decides in just this way."""
        return self

    def fit(
        self, X: Array | Rows, training: Training, background: Array | None, scored: Collection[int]
    ) -> Fitted:
        """X is the method's features, or pixels if it `decides_itself`.

        `scored` are counts of components whose scores will be wanted.
        """
        return {PLAIN: self._fit(X, training, background)}

    def decide(self, fitted: Fitted, X: Array, y: Array, readout: Readout) -> Iterator[Decision]:
        """Each variant's decision on X. `y` is what the estimators were fitted to."""
        with self.decider.blamed():
            for variant, estimator in fitted.items():
                features = X[:, : int(variant.value)] if variant.value else X
                answers = readout.answers(estimator, features, y, self.decider.is_builtin)
                yield Decision(variant, *answers)

    def _build(self, **supplied: Any) -> Any:
        if self.decides_itself and self.classifier:
            seed, is_ours = supplied["random_state"], self.decider.is_builtin
            supplied["classifier"] = self.classifier.build(is_ours, random_state=seed)
        return self.decider.build(**supplied)

    def _fit(self, X: Array | Rows, training: Training, background: Array | None) -> Any:
        estimator = self._build(image_shape=training.shape, random_state=training.seed)
        extras = training.extras(estimator, background if self.decides_itself else None)
        # Other classifiers read the same features, and another's may change them in place.
        own = X if self.decider.is_builtin or isinstance(X, Rows) else X.copy()
        own = own if self.decider.traits.takes_rows else np.asarray(own)
        with self.decider.blamed():
            estimator.fit(own, training.y.copy(), **extras)
        return estimator


@dataclass(frozen=True)
class NestedModel(Model):
    """Decides from the first so many of the method's features, for each of several counts."""

    counts: tuple[int, ...] = ()  # () is all that there are
    # Where the counts were meant for another method, it takes those that it has, and leads with
    # all of its features.
    is_inherited: bool = False
    counts_place: Place | None = field(default=None, compare=False)
    stops: tuple[int, ...] = ()  # if any, the only counts before the last at which it decides

    def sized(self, n_images: int, shape: tuple[int, ...], where: str = "") -> Self:
        model = self
        if self.has_eigenfaces:
            rank = PCA.rank(n_images, n_values := math.prod(shape))
            counts = self._at_most(
                rank, f"{n_images} training images of {n_values:,} pixels{where}"
            )
            method = self.method.with_params(components=counts[-1])
            model = replace(self, counts=counts, method=method)
        elif self.method.traits.is_principal and self.counts:  # its input's width is not yet known
            counts = self._at_most(n_images - 1, f"{n_images} training images{where}")
            model = replace(self, method=self.method.with_params(components=counts[-1]))
        return Model.sized(model, n_images, shape, where)

    def thinned(self, counts: Collection[int]) -> Model:
        return self if self.counts_place else replace(self, stops=tuple(counts))

    def only(self, variant: Variant) -> Model:
        if variant == PLAIN:
            return Model(self.size, self.preprocess, self.method, self.classifier)
        count, method = int(variant.value), self.method
        method = method.with_params(components=count) if method.traits.is_principal else method
        return replace(self, counts=(count,), is_inherited=False, method=method)

    def fit(
        self, X: Array | Rows, training: Training, background: Array | None, scored: Collection[int]
    ) -> Fitted:
        features, width = np.asarray(X), X.shape[1]
        counts = self._at_most(width, f"the features of {self.method.name}")
        if self.stops:
            counts = (*(count for count in counts[:-1] if count in self.stops), counts[-1])
        widths = {Variant("components", count): count for count in counts}
        if self.is_inherited:
            widths = (widths if len(widths) > 1 else {}) | {PLAIN: width}
        leading, shares = [*widths][-1], self.decider.traits.decides_prefixes
        own = [v for v, count in widths.items() if v == leading or count in scored or not shares]
        fits = in_parallel(lambda v: self._fit(features[:, : widths[v]], training, background), own)
        return dict.fromkeys(widths) | dict(zip(own, fits, strict=True))

    def decide(self, fitted: Fitted, X: Array, y: Array, readout: Readout) -> Iterator[Decision]:
        own = {variant: estimator for variant, estimator in fitted.items() if estimator is not None}
        decisions = {each.variant: each for each in super().decide(own, X, y, readout)}
        if rest := [variant for variant in fitted if variant not in own]:
            with self.decider.blamed():
                found = readout.prefixes([*own.values()][-1], X, y, [int(v.value) for v in rest])
            decisions |= {v: Decision(v, answers) for v, answers in zip(rest, found, strict=True)}
        return (decisions[variant] for variant in fitted)

    def _at_most(self, most: int, what: str) -> tuple[int, ...]:
        counts = self.counts or tuple(range(1, most + 1))
        if counts[-1] > most and not self.is_inherited:
            raise (self.counts_place or self.method.place).error(
                f"{counts[-1]} components is too many: {what} have at most {most}. "
                f"Use {most} or fewer."
            )
        return tuple(count for count in counts if count <= most)


@dataclass(frozen=True)
class FusedModel(Model):
    """Trains its voters once, and decides under each fusion rule."""

    rules: tuple[str, ...] = (LEADING_RULE,)

    @property
    def leading_rule(self) -> str:
        return LEADING_RULE if LEADING_RULE in self.rules else self.rules[0]

    def only(self, variant: Variant) -> Model:
        return replace(self, rules=(str(variant.value),))

    def fit(
        self, X: Array | Rows, training: Training, background: Array | None, scored: Collection[int]
    ) -> Fitted:
        return {Variant("fusion", self.leading_rule): self._fit(X, training, background)}

    def decide(self, fitted: Fitted, X: Array, y: Array, readout: Readout) -> Iterator[Decision]:
        (estimator,) = fitted.values()
        with self.decider.blamed():
            yield from readout.fused(estimator, X, y, self.rules)

    def _build(self, **supplied: Any) -> Any:
        estimator = super()._build(**supplied, fusion=self.leading_rule)
        # The estimator is told only its leading rule, and another may need validating.
        if self.decider.is_builtin and any(rule.endswith(VALIDATION) for rule in self.rules):
            estimator.validate = True
        return estimator
