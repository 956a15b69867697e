"""95% intervals whose unit is the person. docs/statistics.md explains them."""

import numpy as np
from scipy.special import stdtrit

from facebench.folds import effective_count
from facebench.objectives.likelihood import least_mean, least_rate
from facebench.objectives.trials import Trials
from facebench.types import Floats

Z = 1.959963984540054  # the normal distribution's 97.5% point

# bench/coverage.py measures what these constants achieve. Run it after changing one.
CROSS_VALIDATION = 2.0
IDENTITY = 1.3
PER_TRAINING_PERSON = 0.4
GIVEN_PAIRS = 1.4  # for verification of a list, or with no folds; see bench/pairs.py


def rate_interval(
    trials: Trials, totals: Floats, weights: Floats | None = None
) -> tuple[Floats, Floats]:
    """The empirical likelihood interval for a rate, from each person's sums (..., people).

    Neither end falls when a sum rises. Sums may include influences that take them past 0 or 1.
    `weights` (trials,) says how much each trial counts, where they count unequally.
    """
    people, images = trials.n_people, trials.n_images
    if weights is not None:
        people = effective_count(trials.totals(weights))
        images = effective_count(weights) / trials.splits.repeats
    freedom = max(people - 1, 1)
    # How far the log-likelihood may fall: half of chi-square's 95% point, widened.
    fall = inflation(trials) * stdtrit(freedom, 0.975) ** 2 / 2 * (freedom + 1) / freedom
    # The likelihood is too sure of a perfect score, so none passes Clopper and Pearson's bound.
    perfect = 0.025 ** (1 / people)

    def lower_end(sums: Floats) -> Floats:
        rate = (sums.sum(axis=-1) / len(trials.index)).clip(0, 1)
        by_person = least_rate(sums, trials.sizes, fall)
        # However many folds or repeats tested it, an image is worth at most one independent trial.
        by_image, _ = least_mean(np.array([0.0, 1]), np.stack([1 - rate, rate], -1), fall / images)
        return np.asarray(np.minimum(by_person, by_image).clip(0, np.minimum(perfect, rate)))

    rate = (totals.sum(axis=-1) / len(trials.index)).clip(0, 1)
    return lower_end(totals), np.maximum(1 - lower_end(trials.sizes - totals), rate)


def mean_and_variance(trials: Trials, totals: Floats) -> tuple[Floats, Floats]:
    """The mean over trials, and its variance were people independent, from sums (..., people)."""
    n, people = len(trials.index), trials.n_people
    mean = totals.sum(axis=-1) / n
    squares = np.square(totals - mean[..., None] * trials.sizes).sum(axis=-1)
    return mean, squares / n**2 * (people / (people - 1) if people > 1 else 1)


def inflation(trials: Trials) -> float:
    """How much more a result varies than its people suggest, since they share trained models.

    In cross-validation each person also trains the others' models, which can double the
    variance. A fixed split, or a few small draws, gets Nadeau and Bengio's term for its training
    set. When the label is identity, a person's training images are their own, and mostly counted.
    """
    if trials.is_identity:
        return IDENTITY
    splits = trials.splits
    if splits.kind in ("pairs", "none"):
        return GIVEN_PAIRS
    trained = np.count_nonzero(np.bincount(trials.people[splits.train[0]])) * splits.repeats
    of_training = 1 + PER_TRAINING_PERSON * trials.n_people / trained if trained else 1
    return float(of_training if splits.kind == "train" else max(of_training, CROSS_VALIDATION))


def wilson(share: Floats, size: Floats) -> tuple[Floats, Floats]:
    """Wilson's 95% interval for a share of `size` independent trials."""
    pull = Z**2 / size
    centre = (share + pull / 2) / (1 + pull)
    half = np.sqrt(pull * share * (1 - share) + pull**2 / 4) / (1 + pull)
    return np.clip(centre - half, 0, share), np.clip(centre + half, share, 1)
