"""What an estimator says of its needs, before it is fitted, so that a run can plan its memory."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from facebench.types import ImageShape


@dataclass(frozen=True)
class Problem:
    """The size of a training set."""

    samples: int
    features: int
    classes: int
    shape: ImageShape  # of the images that it came from

    @property
    def values(self) -> int:
        return self.samples * self.features

    @property
    def side(self) -> int:
        """Of the smaller of its Gram and scatter matrices."""
        return min(self.samples, self.features)

    def bytes_of(self, matrices: int, planes: int = 0) -> int:
        """So many of those matrices, and sets of weights for every class, in double precision."""
        return 8 * (matrices * self.side**2 + planes * self.features * self.classes)


class Footprint(NamedTuple):
    bytes: int  # the most that it holds at once, beside its input
    features: int = 0  # that it gives


def footprint_of(estimator: Any, problem: Problem) -> Footprint:
    """Its `footprint`; or, if it has none, a copy of the input in double precision."""
    if hasattr(estimator, "footprint"):
        return Footprint(*map(int, estimator.footprint(problem)))
    return Footprint(8 * problem.values, problem.side)
