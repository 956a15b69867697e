"""The models that can verify: a method's features, and a distance between them."""

from dataclasses import replace
from typing import TYPE_CHECKING

from facebench.classifiers.nearest import Nearest
from facebench.folds import Splits
from facebench.objectives.pair_distances import Distance

if TYPE_CHECKING:
    from facebench.models.component import Component
    from facebench.models.model import Model

# Each count costs a pass over the pairs, so a curve that nobody asked for stops only at these.
ROUND_COUNTS = (1, 2, 3, 5, 10, 20, 40, 60, 100, 200, 400, 1000, 2000, 4000)


def check(model: "Model", splits: Splits) -> None:
    method = model.method
    if model.decides_itself:
        raise method.place.error(
            f"{method.name} answers with a class, and verification needs features to compare. "
            "Use a method such as pca, fisherfaces, lbp or embedding."
        )
    classifier = _classifier(model)
    if classifier.target is not Nearest or classifier.params.get("k", 1) != 1:
        raise classifier.place.error(
            f"verification scores a pair by its distance, so it has no use for {classifier}. "
            "Remove classifier, or choose the distance: {name: nearest, distance: cosine}."
        )
    if (learner := _learner(model)) and splits.train.sum(axis=1).min() < 2:
        remedy = "folds: {k: 5}" if splits.pairs is None else "folds in the list, or more people"
        raise method.place.error(
            f"{learner} learns from images, and with '{splits.name}' none are left to train. "
            f"Use {remedy}; or a method that learns nothing, such as lbp, gabor or embedding."
        )


def sized(model: "Model", n_images: int, shape: tuple[int, ...], where: str) -> "Model":
    """With a Distance in the place of `nearest`, and round counts unless others were asked for."""
    nearest = _classifier(model)
    distance = nearest.params.get("distance") or "euclidean"
    params = {"distance": distance, "has_learnt": bool(_learner(model))}
    model = replace(model, classifier=replace(nearest, target=Distance, params=params))
    return model.sized(n_images, shape, where).thinned(ROUND_COUNTS)


def _learner(model: "Model") -> str | None:
    """The name of what learns from training images, if anything does."""
    if not model.method.traits.per_image:
        return model.method.name
    return "mahalanobis" if _classifier(model).params.get("distance") == "mahalanobis" else None


def _classifier(model: "Model") -> "Component":
    """The one that the config names. Where it names none, `nearest`, whatever the method's is."""
    classifier, method = model.decider, model.method
    if classifier.target is Nearest or classifier.place != method.place:
        return classifier
    params = {"distance": method.traits.default_distance}
    return replace(classifier, name="nearest", target=Nearest, params=params)
