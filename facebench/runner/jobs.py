"""A job: fit one method on one split's training images, then answer for its test images.

No fit is ever given a test image or its label. Every field of a job is part of its cache key.
"""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from operator import methodcaller
from typing import Any, cast

import numpy as np

from facebench.cache import Entry
from facebench.cores import in_parallel
from facebench.datasets.faces import Faces
from facebench.decisions import Comparison, Decision, Readout, Summary, Variant
from facebench.methods.pca import count_for_variance
from facebench.models.features import Training, fit_method, transform
from facebench.models.model import Fitted, Model
from facebench.rows import Rows
from facebench.runner.face_space import pictures
from facebench.runner.rendering import renderer
from facebench.runner.workspace import Representation, Workspace
from facebench.types import Array, Floats, Ints

BATCH_IMAGES = 2048
PICTURED_COMPONENTS = 40
# A curve's headline is the folds' mean 90% count, which no job knows. Each keeps the scores of
# the counts this near its own, where they are few, and the rest are made by a second fit.
NEARBY_COUNTS, FEW_SCORES = 2, 2**19


@dataclass(frozen=True)
class BaseJob:
    """All of the models have the same method, which is fitted once."""

    models: tuple[Model, ...]
    representation: Representation
    train: Ints
    training: Training
    shares_gram: bool

    def inputs(self, faces: Faces, workspace: Workspace) -> tuple[Rows, Array | None]:
        """The training images and the background, as the method is given them."""
        rows = workspace.matrix(faces, self.representation).rows(self.shares_gram)[self.train]
        if self.models[0].method.traits.per_image:
            return rows, None
        return rows, workspace.background(faces, self.representation)


@dataclass(frozen=True)
class Job(BaseJob):
    test: Ints
    conditions: tuple[Representation, ...]  # of the test images
    readout: Readout | Comparison
    keeps_scores: bool
    is_only_split: bool

    def __call__(self, faces: Faces, workspace: Workspace) -> list[Entry]:
        """For each model: `predicted` and `scores` (conditions, variants, m, ...); `record`."""
        first, method, choices = self.models[0], None, {}
        features: Array | Rows
        features, background = self.inputs(faces, workspace)
        if not (first.method.traits.per_image or first.decides_itself):
            method, features = fit_method(first.method, features, self.training, background)
            choices = dict(getattr(method, "choices_", {}))
        if first.method.traits.is_principal and method:
            count90 = count_for_variance(method.explained_variance_ratio_)
            choices |= {"count90": count90, "components": method.n_components_}
        nearby = self._counts_near(choices.get("count90"))
        fits = in_parallel(
            methodcaller("fit", features, self.training, background, nearby), self.models
        )
        del features

        wanted = [_scored_variants(fitted, nearby) * self.keeps_scores for fitted in fits]
        batches: list[list[list[Decision]]] = [[] for _ in self.models]
        for X in self._test_features(faces, workspace, method):
            for model, fitted, kept, found in zip(self.models, fits, wanted, batches, strict=True):
                decisions = model.decide(fitted, X, self.training.y, cast(Readout, self.readout))
                found.append([d if d.variant in kept else Decision(*d[:2]) for d in decisions])
        return [self._entry(found, fit, choices) for found, fit in zip(batches, fits, strict=True)]

    def _test_features(self, faces: Faces, workspace: Workspace, method: Any) -> Iterator[Array]:
        """Condition by condition, in the batches that the readout takes."""

        def batches(form: Representation) -> Iterator[Array]:
            shares_gram = self.shares_gram and form.key == self.representation.key
            rows = workspace.matrix(faces, form).rows(shares_gram)[self.test]
            for start in range(0, len(rows), BATCH_IMAGES):
                batch = rows[start : start + BATCH_IMAGES]
                if method is None:
                    yield np.asarray(batch)
                else:
                    yield transform(self.models[0].method, method, batch)

        if not isinstance(self.readout, Comparison):
            yield from (X for form in self.conditions for X in batches(form))
            return
        unchanged = np.concatenate([*batches(self.representation)])
        for form in self.conditions:
            yield np.concatenate([unchanged, *batches(form)]) if form.changes else unchanged

    def _counts_near(self, count: int | None) -> range:
        if not (count and self.keeps_scores):
            return range(0)
        are_few = len(self.test) * len(np.unique(self.training.y)) <= FEW_SCORES
        reach = NEARBY_COUNTS * (are_few and not self.is_only_split)
        return range(count - reach, count + reach + 1)

    def _entry(
        self, batches: list[list[Decision]], fitted: Fitted, choices: dict[str, Any]
    ) -> Entry:
        def gathered(parts: list[list[Any]]) -> Array:
            """From (batches, variants, images, ...), where batches run through the conditions."""
            whole = np.concatenate([np.array(part) for part in parts], axis=1)
            shape = len(whole), len(self.conditions), len(self.test), *whole.shape[2:]
            return whole.reshape(shape).swapaxes(0, 1)

        leading, estimator = [*fitted.items()][-1]
        record = {
            "variants": [each.variant for each in batches[0]],
            "scored": [each.variant for each in batches[0] if each.scores is not None],
            "leading": leading,
            "choices": choices | getattr(estimator, "choices_", {}),
        }
        entry = {
            "predicted": gathered([[each.predicted for each in batch] for batch in batches]),
            "record": np.frombuffer(json.dumps(record, default=str).encode(), np.uint8),
        }
        if self.keeps_scores:
            entry["scores"] = gathered(
                [[d.scores for d in b if d.scores is not None] for b in batches]
            )
        for condition, batch in enumerate(batches):  # only a Comparison has summaries
            for (kind, value), *_, summary in batch:
                for name, array in (summary or {}).items():
                    entry[f"summary {condition} {kind}:{value} {name}"] = array
        return entry


@dataclass(frozen=True)
class BasisJob(BaseJob):
    """Fit a method with principal components to all images, for the figures."""

    def __call__(self, faces: Faces, workspace: Workspace) -> list[Entry]:
        rows, background = self.inputs(faces, workspace)
        method, scores = fit_method(self.models[0].method, rows, self.training, background)
        scores = scores[:, :PICTURED_COMPONENTS]
        entry = {"variance": method.explained_variance_ratio_, "scores": scores}
        if self.representation.landmarks:
            warped = renderer(method, self.training.shape, faces.landmarks)
            return [entry | pictures(warped, scores, self.training.y)]
        components = method.leading_components(PICTURED_COMPONENTS)
        entry["components"] = components.reshape(-1, *self.training.shape).astype(np.float32)
        if hasattr(method, "weights_"):
            entry["weights"] = method.weights_.reshape(self.training.shape)

        def render(points: Floats) -> Floats:  # spares inverse_transform's pass over the images
            images = method.mean_ + method.unweighted(points @ components)
            return np.asarray(images.reshape(-1, *self.training.shape), np.float32)

        return [entry | pictures(render, scores, self.training.y)]


@dataclass(frozen=True)
class Outcome:
    """A job's entry for one model, read back."""

    entry: Entry
    variants: list[Variant]
    scored: list[Variant]  # those that have scores
    leading: Variant
    choices: dict[str, Any]

    @classmethod
    def of(cls, entry: Entry) -> "Outcome":
        record = json.loads(entry["record"].tobytes())
        variants, scored = ([Variant(*v) for v in record[key]] for key in ("variants", "scored"))
        return cls(entry, variants, scored, Variant(*record["leading"]), record["choices"])

    def summary(self, condition: int, variant: Variant) -> Summary:
        start = f"summary {condition} {variant.kind}:{variant.value} "
        return {k.removeprefix(start): v for k, v in self.entry.items() if k.startswith(start)}


def _scored_variants(fitted: Fitted, nearby: range) -> list[Variant]:
    *others, leading = fitted
    return [*(variant for variant in others if variant.value in nearby), leading]
