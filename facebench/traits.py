"""What a run may assume of an estimator."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Traits:
    """All that decides how an estimator is run. `Component.traits` reads it once."""

    # Any estimator shows these by the members that docs/extending.md lists.
    transforms: bool = False
    takes_classifier: bool = False
    fuses: bool = False
    checks: bool = False
    default_classifier: str | None = None
    default_distance: str | None = None
    default_rule: str | None = None
    reads_landmarks: str = ""  # in each row of X: "alone", or "after_pixels"

    # The rest are promises, which only our own classes make, in `traits` or a tag.
    per_image: bool = False  # it learns nothing, so one pass serves all folds
    reads_pixels: bool = True
    is_network: bool = False  # it takes crops of its own, as its `network` says, whatever the size
    needs_classes: bool = False  # it can learn nothing from a label of numbers
    is_ordered: bool = False  # its first k features are the k-feature model's
    is_principal: bool = False  # a PCA: it takes `components`, and has a basis to draw
    takes_rows: bool = False  # as X, so that no copy is made for it
    uses_gram: bool = False  # its inner products are the same in every fold
    decides_prefixes: bool = False  # `predict_prefixes` answers for every count at once
