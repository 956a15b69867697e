"""Who is who. Names only propose groupings of the images, and the faces decide among them."""

import re
from collections.abc import Iterator, Sequence
from functools import cache, cached_property

import numpy as np
import pandas as pd

from facebench.datasets.labelling.patterns import without_suffix
from facebench.datasets.people.fields import Field, fields_of, joined
from facebench.datasets.people.resemblance import Cohesion, ImageReader, Resemblance
from facebench.datasets.people.visits import shorter_names
from facebench.datasets.people.words import OCCASIONS, column_for

# The people of ORL, FEI, Yale B and London reach 0.8 to 1, and a sex, a smile or a group of
# six people 0.65 at most. People photographed in the wild can lie in between.
CLEAR, RIVAL, SOME = 0.75, 0.62, 0.55
CONCLUSIVE = 0.8  # a share of nearest neighbours that leaves too few for a rival
VISIT, MOST_VISITS = 0.65, 4  # two sittings are less alike than two shots of one
# The right people give a recurrence of 0.5 to 1.25, and each split in two mostly 1.4 to 2.
RECURRING = 1.35
MOST_COLUMNS, FEWEST_GROUPS = 6, 10
_LAST_NUMBERS = re.compile(r"[\W\d_]+\Z")


class PersonTest:
    """The groupings that a table's columns and its paths propose, and the evidence for each."""

    def __init__(self, table: pd.DataFrame, reader: ImageReader, first: Sequence[str] = ()) -> None:
        """`first` names the columns to prefer, as one headed `person`."""
        self.table, self.first = table, first
        self._resemblance = Resemblance(reader)
        self._evidence: dict[bytes, Cohesion] = {}
        self._columns: dict[str, Field] = {}
        self._shorter_names = cache(lambda person: list(shorter_names(person)))

    def column(self, name: str) -> Field:
        if name not in self._columns:
            self._columns[name] = Field(name, self.table[name].tolist())
        return self._columns[name]

    def evidence(self, field: Field) -> Cohesion:
        if (key := field.codes.tobytes()) not in self._evidence:
            self._evidence[key] = self._resemblance.within(field.codes)
        return self._evidence[key]

    @cached_property
    def candidates(self) -> list[Field]:
        """The likeliest first: people file photographs by person, and then by shot."""
        paths = self.table["path"].tolist()
        fields = fields_of(paths)
        first = [self.column(name) for name in self.first]
        single = [next(filter(field.equals, first), field) for field in fields]
        single = [field for field in single if not field.is_familiar]
        # People may be numbered afresh in each class, or have a first and a last name.
        runs = {(i, j) for j in range(2, len(fields) + 1) for i in (0, j - 2)}
        several = [
            joined(fields[i:j])
            for i, j in sorted(runs, key=lambda run: run[::-1])
            if not all(field.is_familiar for field in fields[i:j])
        ]
        stems = [_LAST_NUMBERS.sub("", without_suffix(path)) for path in paths]
        counts = self.table.drop(columns=["path", "digest"], errors="ignore").nunique()
        columns = map(self.column, counts[counts < len(paths)].nlargest(MOST_COLUMNS).index)
        proposed = [
            *(field for field in first if field not in single),
            *single,
            *(field for field in columns if column_for(field.values) in (None, *OCCASIONS)),
            *several,
            Field("the path less its number", stems),
            *(field for field in fields if field.name in OCCASIONS),
        ]
        familiar = [f for f in fields if f.is_familiar and f.name not in OCCASIONS]
        found: list[Field] = []
        for field in proposed:
            is_new = not any(map(field.equals, found if field in first else found + familiar))
            if is_new and 1 < field.count < len(paths) and (field.codes >= 0).mean() >= 0.9:
                found.append(field)
        return found

    def person(self) -> Field | None:
        """The grouping that the faces clearly show to be people, if any."""
        if (person := next(self._clear_winners(), None)) is None:
            return None
        for finer in self.candidates:
            is_finer = finer.count > person.count and finer.lies_within(person)
            if is_finer and self._is_clear(finer) and not self._joins(finer, person):
                person = finer
        return self.with_visits_joined(person, self.candidates)

    def bears_out(self, named: Field) -> bool:
        """Whether someone's word that these are people stands. One image each is untestable."""
        evidence = self.evidence(named)
        if not evidence.is_tested or evidence.exceeds(CLEAR, errors=1):
            return True
        # A few groups that are somewhat alike could as well be sexes or smiles.
        return evidence.exceeds(SOME if named.count >= FEWEST_GROUPS // 2 else VISIT)

    def objection(self, named: Field) -> str | None:
        """Why keeping these groups apart may not keep people apart, if the faces give a reason."""
        if not self.bears_out(named):
            return (
                f"The faces do not bear out that {named} says who is who: {self.evidence(named)}. "
                "One person may be on both sides of a split. If the images are not aligned, align "
                "them."
            )
        if self.faces_recur(named):
            return (
                f"The same faces seem to recur under several values of {named}, so one person may "
                "be on both sides of a split. Give each person one name."
            )
        return None

    def faces_recur(self, named: Field) -> bool:
        """Whether each name is one person, but a typical person seems to have several."""
        return self.bears_out(named) and self._resemblance.recurrence(named.codes) > RECURRING

    def likeliest(self, fewest: int = FEWEST_GROUPS) -> Field | None:
        """In want of a clear person, a grouping that may be people or copies, to be kept whole."""
        alike = [
            field
            for field in self.candidates
            if field.count >= fewest
            and (self.evidence(field).exceeds(SOME) or self.evidence(field).are_copies)
        ]
        best = max(alike, key=lambda field: self.evidence(field).auc, default=None)
        return best and min(filter(best.lies_within, alike), key=lambda field: field.count)

    def with_visits_joined(self, person: Field, others: Sequence[Field] = ()) -> Field:
        """With ann_1 and ann_2, or AF01 and BF01, as one, if the faces under such names agree."""
        # The smallest step first, lest true joins carry false ones with them.
        for coarser in sorted(
            [*self._shorter_names(person), *others], key=lambda field: -field.count
        ):
            is_coarser = 1 < coarser.count < person.count and person.lies_within(coarser)
            covers = (coarser.codes >= 0)[person.codes >= 0].all()
            if is_coarser and covers and (evidence := self._joins(person, coarser)):
                if evidence.impostors:  # namesakes keep their own names
                    stay = np.isin(coarser.codes, evidence.impostors)
                    names = np.where(stay, person.values, coarser.values).tolist()
                    return self.with_visits_joined(Field(coarser.name, names), others)
                return self.with_visits_joined(coarser, others)
        return person

    def _clear_winners(self) -> Iterator[Field]:
        for field in (each for each in self.candidates if self.evidence(each).exceeds(CLEAR)):
            winner = field
            for rival in self.candidates:
                if self.evidence(winner).hits < CONCLUSIVE and rival.crosses(winner):
                    winner = self._better(*sorted([winner, rival], key=self.candidates.index))
            if self._is_clear(winner) or winner is not field:
                yield winner

    def _is_clear(self, field: Field) -> bool:
        # Shots with one smile or light are alike too, but seldom each other's nearest neighbours.
        evidence, has_many = self.evidence(field), len(field.codes) >= 4 * field.count
        return evidence.exceeds(CLEAR) and evidence.hits > (0.35 if has_many else -0.25)

    def _better(self, earlier: Field, later: Field) -> Field:
        """Shots in one light or pose are alike too. But an image's nearest neighbour is more often
        its person, unless the lights are few and far apart.
        """
        one, other = self.evidence(earlier), self.evidence(later)
        if not (one.exceeds(RIVAL) and other.exceeds(CLEAR)):
            return earlier if one.exceeds(RIVAL) else later
        are_few = later.count < min(earlier.count, FEWEST_GROUPS // 2 + 1)
        return earlier if are_few or one.hits + 0.3 * one.exceeds(CLEAR) >= other.hits else later

    def _joins(self, finer: Field, coarser: Field) -> Cohesion | None:
        """The evidence that the finer groups within each coarser one are one person, if enough."""
        evidence = self._resemblance.within(coarser.codes, across=finer.codes)
        are_visits = finer.count <= MOST_VISITS * coarser.count
        # The names agree already, and joining cannot leak, so a few good matches will do.
        errors = 1.3 if evidence.hits >= 0.5 else 2.5
        is_enough = evidence.are_copies or evidence.exceeds(VISIT if are_visits else CLEAR, errors)
        return evidence if is_enough else None
