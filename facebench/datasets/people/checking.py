"""A loaded data set's `subject` column, held against its faces."""

from dataclasses import replace

import numpy as np

from facebench.datasets.copies.linking import merged
from facebench.datasets.faces import Faces
from facebench.datasets.labelling.measurements import banded, columns_of
from facebench.datasets.people.fields import Field
from facebench.datasets.people.person_test import PersonTest
from facebench.datasets.people.words import column_for
from facebench.errors import InputError
from facebench.types import Grey, Ints

LARGEST_SHARE = 0.25  # of the images; lookalikes who hold more are a chain of many people


def with_people_checked(
    faces: Faces, label: str, folds_rely_on_it: bool, is_measured: bool = False
) -> Faces:
    """With people named where the faces clearly show who is who, and joined where one has two
    names. Names that the faces do not bear out stay, but are marked as doubted.
    """
    table, images = faces.table, faces.grey_images
    if is_measured:  # a number for each person is not their name
        coarse = replace(faces, table=banded(table, label))
        checked = with_people_checked(coarse, label, folds_rely_on_it)
        numbers = {name: table[name] for name in columns_of(table, label)}
        return replace(checked, table=checked.table.assign(**numbers))

    def reader(rows: Ints) -> tuple[Grey, list[str]]:
        return images[rows], table["digest"].iloc[rows].tolist()

    if "subject" not in table:
        test = PersonTest(table, reader, [] if column_for(table[label]) else [label])
        found = test.person()
        if found is None or test.column(label).lies_within(found):
            return faces
        note = (
            f"The config names nobody, but the faces show that {found} says who is who, so it is "
            "the subject."
        )
        return _doubted(_renamed(faces, found, ["subject"], note), test.objection(found))

    test = PersonTest(table, reader, ["subject"])
    named, found = test.column("subject"), test.person()
    columns = ["subject", *[label] * named.equals(test.column(label))]
    is_identity = len(columns) > 1
    if found and found.crosses(named):
        conflict = (
            f"{named} does not say who is who. The faces show that {found} does: "
            f"{test.evidence(found)}."
        )
        if folds_rely_on_it and not is_identity:
            raise InputError(
                f"{conflict} Folds would have one person on both sides. Set dataset.subject: auto "
                "to follow the faces; or dataset.trust_names: true to follow the names."
            )
        return _doubted(faces, conflict)
    # Where people are the classes, only their own names may join them.
    joined = found if found and not is_identity else test.with_visits_joined(named)
    joined = joined if joined.count < named.count else named
    objection = test.objection(joined)
    if objection and folds_rely_on_it and not is_identity and test.faces_recur(joined):
        joined = _with_lookalikes_joined(joined, images)  # some will be missed, so doubt remains
    if joined.count >= named.count:
        return _doubted(faces, objection)
    names = table["subject"].groupby(joined.codes)
    first, second, *_ = names.get_group(names.nunique().idxmax()).unique()
    note = (
        f"{named.count:,} values of subject are {joined.count:,} people, going by the faces: "
        f"{first} and {second} are one, for instance."
    )
    return _doubted(_renamed(faces, joined, columns, note), objection)


def _with_lookalikes_joined(named: Field, images: Grey) -> Field:
    """A person who is split leaks, while two who are joined only widen an interval."""
    from facebench.datasets.people.two_sets import Likeness

    rows = np.flatnonzero(named.codes >= 0)
    codes = named.codes[rows]
    group = merged(np.arange(named.count), Likeness((images[rows], codes)).recurring())
    if np.bincount(group[codes]).max() > LARGEST_SHARE * len(rows):
        return named
    names = np.array(named.values, object)
    names[rows] = names[rows[np.unique(codes, return_index=True)[1]]][group[codes]]
    return Field(named.name, names.tolist())


def _renamed(faces: Faces, people: Field, columns: list[str], note: str) -> Faces:
    names = [name or path for name, path in zip(people.values, faces.table["path"], strict=True)]
    note += " dataset.trust_names: true turns this off."
    about = replace(faces.about, notes=(*faces.about.notes, note))
    return replace(faces, table=faces.table.assign(**dict.fromkeys(columns, names)), about=about)


def _doubted(faces: Faces, note: str | None) -> Faces:
    if note is None:
        return faces
    about = replace(faces.about, notes=(*faces.about.notes, note), people_doubted=True)
    return replace(faces, about=about)
