"""The covariance within classes, shrunk by as much as its few samples call for."""

from dataclasses import dataclass

import numpy as np

from facebench.classifiers.axes import SMALLEST_VARIANCE
from facebench.lazy import computed_once
from facebench.rows import Rows
from facebench.types import Floats, Ints

# With two samples a feature, a sample covariance keeps half of the true one's signal-to-noise
# ratio (Reed, Mallett and Brennan, 1974).
ENOUGH_FOR_A_FEATURE = 2
# Distinct photographs of one person hold more than this share of all images' variance, and near
# copies less than half of it.
DISTINCT_SHARE = 0.2
# So many samples count in full, since a few features may simply part their classes well.
NEVER_DISCOUNTED = 10
SPHERICAL = 0.9
# Along any direction, photographs keep over 1e-3 of the variance between people; mirrors, none.
LEAST_SHARE = 1e-4
# With fewer classes, a feature may simply name them. With fewer samples, chance leaves such gaps.
CLASSES_TO_TELL, SAMPLES_TO_TELL = 5, 1.5
# Where all images vary most, as with the light, one class's images tend to vary too.
TOTAL_IN_TARGET = 0.25


@dataclass(frozen=True)
class Scatter:
    """Samples (n, d), split into their mean, their classes' means about it, and what is left."""

    samples: Floats | Rows
    y: Ints  # (n,) from 0, with no gaps

    @computed_once
    def counts(self) -> Ints:
        return np.bincount(self.y)

    @computed_once
    def _class_means(self) -> Floats:
        return Rows.of(self.samples).class_means(self.y)

    @computed_once
    def mean(self) -> Floats:
        return np.asarray(self.counts @ self._class_means / len(self.y))

    @computed_once
    def means(self) -> Floats:
        return self._class_means - self.mean

    @computed_once
    def between(self) -> Floats:
        """B (classes, d), where B'B is the scatter between classes."""
        return np.asarray(self.means * np.sqrt(self.counts)[:, None])

    @computed_once
    def between_scatter(self) -> Floats:
        return Rows.of(self.between).scatter(np.zeros(self.between.shape[1]))

    @property
    def total_scatter(self) -> Floats:
        return self.within * self.freedom + self.between_scatter

    @computed_once
    def centred(self) -> Floats:
        return np.asarray(np.asarray(self.samples) - self.mean)

    @computed_once
    def residuals(self) -> Floats:
        return self.centred - self.means[self.y]

    @property
    def freedom(self) -> int:
        """The degrees of freedom within classes: the images past each class's first."""
        return len(self.y) - len(self.counts)

    @computed_once
    def total(self) -> float:
        """The trace of the covariance of all samples."""
        return Rows.of(self.samples).squared_distance(self.mean) / (len(self.y) - 1)

    @computed_once
    def distinctness(self) -> float:
        """From 0, where a class's images are near copies, to 1 for distinct photographs."""
        left = self.total * (len(self.y) - 1) - np.vdot(self.between, self.between)
        within = left / max(self.freedom, 1)
        return float(np.clip(2 * within / (self.total or 1) / DISTINCT_SHARE - 1, 0, 1))

    @computed_once
    def within(self) -> Floats:
        """The unbiased covariance within classes, (d, d)."""
        return Rows.of(self.samples).scatter(self._class_means, self.y) / max(self.freedom, 1)

    @computed_once
    def shrinkage(self) -> float:
        """From 1, when no class varies, to exactly 0 when there are enough samples.

        It is the oracle approximating shrinkage (Chen, Wiesel, Eldar and Hero, 2010, equation
        23), times the share of enough samples that is missing.
        """
        if np.trace(self.within) <= 1e-12 * self.total:
            return 1.0
        d, n, squares = len(self.within), self._independent_samples(), self._squares
        missing = max(1 - n / (ENOUGH_FOR_A_FEATURE * d), 0)
        error, distance = (1 - 2 / d) * squares + 1, (n + 1 - 2 / d) * (squares - 1 / d)
        return missing * (error / distance if distance > error > 0 else 1)

    def shrunk(self) -> Floats:
        """`within`, moved by `shrinkage` towards a blend of a sphere and the total covariance.

        The target has the scale of all samples, since that of a few near copies would be nil.
        """
        if not self.shrinkage:
            return self.within.copy()
        n, d = self.samples.shape
        target = self.total_scatter * (TOTAL_IN_TARGET / (n - 1))
        target[np.diag_indices(d)] += (1 - TOTAL_IN_TARGET) * self.total / d or 1
        return np.asarray((1 - self.shrinkage) * self.within + self.shrinkage * target)

    @computed_once
    def _squares(self) -> float:
        """tr(S^2) / tr(S)^2: 1 when classes vary along one direction, and 1 / d for a sphere."""
        return float(np.vdot(self.within, self.within) / np.trace(self.within) ** 2)

    def _independent_samples(self) -> float:
        """`freedom`, less near copies, which tell little of how a new photograph will differ."""
        if SPHERICAL * len(self.within) * self._squares <= 1:
            return self.freedom  # a sphere favours no direction, so it cannot mislead
        distinct = 0 if self._has_blind_spot() else self.distinctness
        return max(distinct * self.freedom, min(self.freedom, NEVER_DISCOUNTED))

    def _has_blind_spot(self) -> bool:
        """Whether classes differ in a direction in which none varies, as with mirrored copies."""
        c, d = self.means.shape
        if c < CLASSES_TO_TELL or self.freedom < SAMPLES_TO_TELL * d:
            return False
        margin = self.within - Rows.of(self.means).scatter(np.zeros(d)) * (LEAST_SHARE / c)
        margin[np.diag_indices(d)] += SMALLEST_VARIANCE * self.total  # features may repeat others
        try:
            np.linalg.cholesky(margin)
        except np.linalg.LinAlgError:
            return True
        return False
