"""A data set before any image is decoded: its table, and a way to read each file."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Self

import pandas as pd

from facebench.datasets.faces import About
from facebench.datasets.pixels.images import Picture
from facebench.datasets.stores import File
from facebench.preprocess.geometry import Placement
from facebench.types import Floats, Shape

Row = dict[str, str]
# From a `path` to its eyes, (2, 2) of x, y in the upright image; None where no face was found.
EyeSource = Callable[[str], Floats | None]


@dataclass(frozen=True)
class Catalogue:
    """`table` is as in Faces, less `digest`. `files` and `eyes` go by its `path` column."""

    table: pd.DataFrame
    files: Mapping[str, File]
    about: About
    background: tuple[str, ...] = ()  # paths that are in `files` but not in `table`
    eyes: EyeSource | None = None
    five_points: Mapping[str, Floats] = field(default_factory=dict)  # where a detector marked them
    # Where finding eyes decodes: from a path, its bytes and the largest scale, to its grey picture.
    picture: Callable[[str, bytes, float], Picture] | None = None
    placement: Placement | None = None
    shape: Shape | None = None  # the set's own default size
    # Notes that hold only until a table replaces their column, or their "eyes".
    caveats: Mapping[str, str] = field(default_factory=dict)
    # For some of those, whether it concerns the rows that a run keeps.
    concerns: Mapping[str, Callable[[pd.DataFrame], bool]] = field(default_factory=dict)

    @classmethod
    def of(cls, entries: Iterable[tuple[File, Row]], about: About) -> Self:
        """From each file and its columns. Unless those give a `path`, it is the file's name."""
        rows, files = [], {}
        for file, columns in entries:
            rows.append(row := {"path": file.name, **columns})
            files[row["path"]] = file
        return cls(pd.DataFrame(rows).fillna(""), files, about)

    def noting(self, *notes: str) -> Self:
        return replace(self, about=replace(self.about, notes=(*self.about.notes, *notes)))
