"""What became of each file of a set, and the refusal of a set in which some went wrong."""

from collections import Counter
from typing import NamedTuple

from facebench.datasets.pixels.images import LFS_REASON, LFS_REMEDY
from facebench.errors import InputError, listing
from facebench.types import Shape

MOST_FILES_LISTED = 1000


class Outcome(NamedTuple):
    content: str = ""  # a hash of its bytes
    key: str = ""  # a hash of all that its image depends on; "" when it has no face
    digest: str = ""
    shape: Shape = (0, 0)
    error: str = ""


def check_outcomes(outcomes: list[Outcome], paths: list[str]) -> None:
    if {outcome.shape for outcome in outcomes} == {outcomes[0].shape} and not outcomes[0].error:
        return
    by_path = list(zip(paths, outcomes, strict=True))
    if pointers := [path for path, outcome in by_path if outcome.error.endswith(LFS_REASON)]:
        raise InputError(
            f"{len(pointers):,} of {len(paths):,} images are Git LFS pointers: "
            f"{listing(pointers, 5)}. {LFS_REMEDY}."
        )
    if errors := [outcome.error for outcome in outcomes if outcome.error]:
        lines = "".join(f"\n  {error}" for error in errors[:MOST_FILES_LISTED])
        if len(errors) > MOST_FILES_LISTED:
            lines += f"\n  and {len(errors) - MOST_FILES_LISTED:,} more"
        hint = "Mend or remove them."
        if all(error.endswith("no such file") for error in errors):
            hint = "A table's paths start at its own folder; dataset.path looks in another."
        raise InputError(f"{len(errors):,} of {len(paths):,} images cannot be read:{lines}\n{hint}")
    shapes = Counter(outcome.shape for outcome in outcomes)
    if len(shapes) > 1:
        (height, width), count = shapes.most_common(1)[0]
        odd = [
            f"{path} ({outcome.shape[1]}x{outcome.shape[0]})"
            for path, outcome in by_path
            if outcome.shape != (height, width)
        ]
        raise InputError(
            f"The images differ in size: {count:,} are {width}x{height}, but not "
            f"{listing(odd, 20)}. Set dataset.size, say to {width}x{height}, to resize them all."
        )
