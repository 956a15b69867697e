"""Local experts: a classifier for each zone of the face, and a vote for each patch."""

from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

import numpy as np
from annotated_types import Ge, Lt

from facebench.classifiers.fisher import FisherClassifier
from facebench.classifiers.tuning import fit_with_groups, validation_third, whole_units
from facebench.cores import in_parallel
from facebench.decisions import Decision, Variant
from facebench.estimators.base import Estimator
from facebench.estimators.footprint import Footprint, Problem, footprint_of
from facebench.fusion import ALL_RULES, BY_EXPERT, VALIDATION, Ballots, fuse
from facebench.methods.features import Feature, Patches, check_features
from facebench.methods.fusing import Fusing, opinions
from facebench.methods.patches import Layout
from facebench.methods.priors import between_class
from facebench.methods.stack import as_stack
from facebench.types import Array, Count, Floats, Ints, Mask, Shape

if TYPE_CHECKING:
    from sklearn.utils import Tags

Overlap = Annotated[float, Ge(0), Lt(1)]
Weights = Literal["equal", "validation", "prior"]

CURVE_POINTS = 6
LEAST_WEIGHT = 1e-3  # of the heaviest voter's


class LocalExperts(Fusing):
    """The feature-based architecture of Bicego et al.

    Overlapping patches go to the nearest expert on a grid. Each expert is a copy of `classifier`,
    trained on its patches as separate samples. Every patch of a test image votes.

    Parameters
    ----------
    classifier : any scikit-learn classifier; None is `FisherClassifier`.
    features : what describes a patch.
    patch : its side in pixels. None is 11 on 51x55 images, and in proportion on others.
    overlap : the share of a patch that its neighbour covers; the stride is rounded down.
    grid : experts along each side.
    fusion : the rule that `predict` uses, one of `facebench.fusion.RULES`.
    weights : a patch's say: equal, its expert's accuracy above chance on the validation third, or
        its share of the between-class prior.
    validate : find the best expert and rule on the validation third, by training experts twice.

    Attributes
    ----------
    experts_ : the fitted classifiers, in row-major order.
    voter_weights_ : (patches,) expert by expert.
    best_expert_ : an index into `experts_`, or None without validation.
    """

    def __init__(
        self,
        classifier: Any = None,
        features: tuple[Feature, ...] = ("grey", "dct"),
        patch: Count | None = None,
        overlap: Overlap = 0.5,
        grid: Count = 4,
        fusion: str = "trimmed_borda",
        weights: Weights = "equal",
        validate: bool = False,
        image_shape: Shape | None = None,
        random_state: int | None = 0,
    ) -> None:
        self.classifier = classifier
        self.features = features
        self.patch = patch
        self.overlap = overlap
        self.grid = grid
        self.fusion = fusion
        self.weights = weights
        self.validate = validate
        self.image_shape = image_shape
        self.random_state = random_state

    def check(self, n_images: int) -> None:
        """Refuse settings that cannot work on `image_shape`, before any fitting."""
        check_features(self.features)
        if self.image_shape is not None:
            Layout.of(self.image_shape[:2], self.patch, self.overlap, self.grid)

    def footprint(self, problem: Problem) -> Footprint:
        height, across = problem.shape[:2]
        layout = Layout.of((height, across), self.patch, self.overlap, self.grid)
        blank = Patches(np.zeros((1, height, across), np.float32), layout, self.features)
        width, voters = blank.samples(layout.zones[0]).shape[1], sum(layout.counts)
        zone = replace(problem, samples=problem.samples * max(layout.counts), features=width)
        expert = 8 * zone.values + footprint_of(copy_of(self.classifier), zone).bytes
        pooled = 200 * problem.samples * voters * len(set(self.features) - {"grey", "dct"})
        return Footprint(
            pooled + expert + 4 * problem.classes * (width * self.grid**2 + 15 * voters)
        )

    def fit(self, X: Array, y: Array, groups: Array | None = None) -> Self:
        """Train on images (n, pixels) and labels (n,); validation keeps `groups` (n,) whole."""
        X, y = self._training_set(X, y)
        self.check(len(X))
        images = as_stack(X, self.image_shape)
        self.layout_ = Layout.of(images.shape[1:], self.patch, self.overlap, self.grid)
        self.n_voters_ = sum(self.layout_.counts)
        self._seed = int(np.random.default_rng(self.random_state).integers(2**63))
        groups = np.arange(len(X)) if groups is None else np.asarray(groups)

        patches = Patches(images, self.layout_, self.features)
        self.experts_ = self._train(patches, y, groups, np.ones(len(X), dtype=bool))
        self.choices_ = {
            "grid": list(self.layout_.grid),
            "patch": self.layout_.size,
            "experts": [getattr(expert, "choices_", {}) for expert in self.experts_],
        }
        self.voter_weights_ = np.ones(self.n_voters_)
        # A patch that is the same in every training image, as under a mask, would cast the same
        # arbitrary vote for every face.
        self._weigh(np.sign(self.layout_.means(np.ptp(images, axis=0))))
        if self.weights == "prior":
            prior = between_class(images.reshape(len(X), -1), y)
            self._weigh(self.layout_.means(np.abs(prior).reshape(images.shape[1:])))
        self.best_expert_: int | None = None
        self.best_rules_ = {}
        if self.validate or self.weights == VALIDATION or self.fusion.endswith(VALIDATION):
            self._validate(patches, y, groups)
        return self

    @property
    def expert_weights(self) -> Floats:
        """Each expert's share of the say when it votes once: in proportion to its mean patch's."""
        zones = np.split(self.voter_weights_, np.cumsum(self.layout_.counts)[:-1])
        means = np.array([zone.mean() for zone in zones])
        return np.asarray(means / means.sum())

    def by_expert(self, ballots: Ballots) -> Ballots:
        return ballots.pooled(self.layout_.counts, self.expert_weights)

    def ballots(self, X: Floats) -> Ballots:
        patches = Patches(as_stack(X, self.image_shape), self.layout_, self.features)
        said = [
            opinions(expert, patches.samples(zone), len(X))
            for expert, zone in zip(self.experts_, self.layout_.zones, strict=True)
        ]
        return self._collect(said)

    def _collect(self, said: list[tuple[Floats, Floats]]) -> Ballots:
        scores, logs = (np.hstack(part) for part in zip(*said, strict=True))
        return Ballots(scores, logs, self.voter_weights_)

    def _train(self, patches: Patches, y: Ints, groups: Array, images: Mask) -> list[Any]:
        """An expert for each zone, trained on the patches of the marked images."""
        # Named as units, the images keep their patches on one side of an expert's own tuning.
        labels, units = y[images], whole_units(groups[images], int(images.sum()))

        def train(index: int) -> Any:
            samples, count = patches.samples(self.layout_.zones[index], images), counts[index]
            expert = copy_of(self.classifier)
            return fit_with_groups(expert, samples, labels.repeat(count), units.repeat(count))

        counts = self.layout_.counts
        return in_parallel(train, range(len(counts)))

    def _validate(self, patches: Patches, y: Ints, groups: Array) -> None:
        held = validation_third(y, groups, self.random_state)
        if held is None:
            self.choices_["validation_accuracy"] = None
            self.best_rules_ = {v + VALIDATION: v + ALL_RULES[0] for v in ("", BY_EXPERT)}
            return

        def right(scores: Floats) -> float:
            return float(np.mean(scores.argmax(axis=1) == y[held]))

        experts = self._train(patches, y, groups, ~held)
        said = [
            opinions(expert, patches.samples(zone, held), int(held.sum()))
            for expert, zone in zip(experts, self.layout_.zones, strict=True)
        ]
        accuracy = [right(Ballots(*opinion).mean_posterior) for opinion in said]
        self.best_expert_ = int(np.argmax(accuracy))
        self.choices_ |= {"validation_accuracy": accuracy, "best_expert": self.best_expert_}
        if self.weights == "validation":
            chance = np.bincount(y[held]).max() / held.sum()
            self._weigh(np.repeat(accuracy, self.layout_.counts) - chance)
        ballots = self._collect(said)
        for voters in ("", BY_EXPERT):
            fused = self.fused(ballots, [voters + rule for rule in ALL_RULES])
            best = max(fused, key=lambda rule: right(fused[rule]))  # of equals, the first
            self.best_rules_[voters + VALIDATION] = self.choices_[f"best_{voters}rule"] = best

    def _weigh(self, merits: Floats) -> None:
        if merits.max() > 0:
            self.voter_weights_ *= np.maximum(merits / merits.max(), LEAST_WEIGHT)

    def _diagnose(self, X: Floats, ballots: Ballots, predicted: Ints) -> Iterator[Decision]:
        zones = np.split(ballots.posteriors, np.cumsum(self.layout_.counts)[:-1], axis=1)
        alone = [np.einsum("ivc->ic", zone).argmax(axis=1) for zone in zones]
        for index, verdict in enumerate(alone):
            yield Decision(Variant("expert", index), verdict)

        rule = self.best_rules_.get(self.fusion, self.fusion)
        ballots = self.by_expert(ballots) if rule.startswith(BY_EXPERT) else ballots
        voters = ballots.scores.shape[1]
        queue = _shuffled_voters(X, voters, self._seed)
        counts = np.unique(np.geomspace(1, voters, CURVE_POINTS).round().astype(int))
        for count in counts[:-1].tolist():
            fused = fuse(ballots.among(queue[:, :count]), rule.removeprefix(BY_EXPERT))
            yield Decision(Variant("voters", count), fused.argmax(axis=1))
        yield Decision(Variant("voters", voters), predicted)

        if self.best_expert_ is not None:
            yield Decision(Variant("best_expert"), alone[self.best_expert_])

    def _tag(self, tags: "Tags") -> None:
        # scikit-learn's test problem has two features, which make two one-pixel patches.
        tags.classifier_tags.poor_score = True


def copy_of(classifier: Any) -> Any:
    """An unfitted copy of a method's `classifier` parameter."""
    if classifier is None:
        return FisherClassifier.plain()
    if isinstance(classifier, Estimator) and not hasattr(classifier, "get_params"):
        return classifier.plain(**classifier.settings)
    from sklearn.base import clone

    return clone(classifier, safe=False)


def _shuffled_voters(X: Floats, voters: int, seed: int) -> Ints:
    """An order of the voters (n, voters) that depends on the seed and on each image alone."""
    rng = np.random.default_rng(seed)
    # Integer sums wrap exactly, so the batch that an image comes in cannot change its hash.
    salt = rng.integers(2**32, size=X.shape[1], dtype=np.uint32) | 1
    bits = np.ascontiguousarray(X, np.float32).view(np.uint32)
    hashes = np.einsum("ij,j->i", bits, salt).astype(np.uint64)
    keys = hashes[:, None] + rng.integers(2**64, size=voters, dtype=np.uint64)
    for multiplier in (0xBF58476D1CE4E5B9, 0x94D049BB133111EB):  # SplitMix64's mixer
        keys = (keys ^ (keys >> 30)) * np.uint64(multiplier)
    return np.argsort(keys, axis=1)
