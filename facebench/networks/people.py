"""Who is who, in the eyes of a face network."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from facebench.datasets.faces import Faces
from facebench.networks import grouping
from facebench.types import Floats, Ints

AS_NAMED = "subject_as_named"  # the column that keeps any names that groups replace
MOST_ASTRAY = 0.1
ALIKE = 0.5  # a face network's cosine: strangers are near 0.1, and one person near 0.75


def with_people_inferred(
    sets: Sequence[Faces], features: Floats, network: str, share_names: bool
) -> list[Faces]:
    """The sets with one `subject` for each group, across them all. `features` has all their rows.

    Copies stay together, and so do the images of one name: in any set, if they `share_names`.
    """
    tables = [faces.table for faces in sets]
    table = pd.concat(tables, ignore_index=True).fillna("")
    which = np.repeat(np.arange(len(sets)), list(map(len, tables)))
    rows = np.arange(len(table))
    names = table["subject"] if "subject" in table else pd.Series("", rows)
    namesake = pd.Series(rows).groupby([names, which * (not share_names)]).transform("first")
    copy = pd.Series(rows).groupby(table["digest"]).transform("first")
    ends = np.concatenate([np.where(names != "", namesake, rows), copy])
    groups = grouping.group_faces(features, grouping.linked(len(rows), np.tile(rows, 2), ends))

    sizes = np.bincount(groups)
    notes = [
        f"Who is who is inferred, by the network {network}: {len(rows):,} faces make "
        f"{len(sizes):,} groups, the largest of {sizes.max():,}. Look-alikes may share a group, "
        "and a person whom it fails to recognise may be in two. facebench check shows the groups."
    ]
    notes += (doubts := list(_doubts(features, groups, network)))

    def inferred(faces: Faces, own: Ints) -> Faces:
        people = [f"inferred {group + 1}" for group in own]
        about = replace(
            faces.about,
            notes=(*faces.about.notes, *notes),
            people_doubted=bool(doubts),
            people_inferred=True,
        )
        table = faces.table.rename(columns={"subject": AS_NAMED}).assign(subject=people)
        return replace(faces, table=table, about=about)

    return [inferred(faces, groups[which == index]) for index, faces in enumerate(sets)]


def _doubts(features: Floats, groups: Ints, network: str) -> Iterator[str]:
    risk = "so people may be on both sides of a split. Name them, or try another."
    if (astray := grouping.share_astray(features, groups)) > MOST_ASTRAY:
        yield (
            f"{network} does not tell these faces apart well: {astray:.0%} are very like one in "
            f"another group, {risk}"
        )
    # The bar is set by the set's own strangers, so a set with none is divided all the same.
    elif grouping.calibrated(grouping.unit(features)).centre > ALIKE:
        yield f"To {network}, all these faces are as alike as one person's, {risk}"


def under_two_names(features: Floats, names: "pd.Series[str]") -> list[tuple[str, str]]:
    """Pairs of names whose faces are too alike for chance among so many, the likest first."""
    is_named = (names != "").to_numpy()
    people, spelt = pd.factorize(names[is_named])
    if len(spelt) < 2:
        return []
    vectors = grouping.unit(features[is_named])
    deviations = max(grouping.SURE, math.sqrt(4 * math.log(len(spelt))))
    others, cosines = grouping.nearest(grouping.means(vectors, people))
    order = np.argsort(-cosines, kind="stable")
    order = order[cosines[order] >= grouping.calibrated(vectors).bar(deviations)]
    pairs = dict.fromkeys((min(one, others[one]), max(one, others[one])) for one in order)
    return [(spelt[one], spelt[other]) for one, other in pairs]
