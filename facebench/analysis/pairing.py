"""Which results may be tested against each other: those on the same images, labels and folds."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from facebench.analysis.metrics import By, leading_metrics, metrics_table
from facebench.analysis.performance import (
    Performance,
    grouped,
    results_of,
    sole_classifier,
    stem_of,
)
from facebench.datasets.labelling.values import find_column
from facebench.objectives.trials import Trials
from facebench.results.model import Run

# These keys of a config's `dataset` change an image's pixels, but not which photograph it is.
_FRAMING = ("size", "eyes", "detector")
OBSTACLES = ("images", "labels", "tasks", "people", "folds")

Member = tuple[Run, str]  # a run, and the name of one of its ways of splitting


@dataclass(frozen=True, eq=False)
class Section:
    """Results of the very same trials, under one condition."""

    number: int
    results: list[Performance]
    trials: Trials
    obstacles: tuple[str, ...]  # what differs in the sections that it is not tested against

    @property
    def run(self) -> Run:
        """One of those that take part; all have its images and labels."""
        return self.results[0].run

    @property
    def reason(self) -> str:
        return f"different {' or '.join(self.obstacles)}" if self.obstacles else ""


def sections(runs: Sequence[Run], by: By) -> Iterator[Section]:
    cohorts, number = _cohorts(runs), 0
    for cohort in cohorts:
        differing = {obstacle(cohort[0], other[0]) for other in cohorts}
        # A run that lacks the column borrows it; if all do, they are pooled.
        owner, folds = next((member for member in cohort if _column(member[0], by)), cohort[0])
        column = _column(owner, by)
        groups = owner.trials_by(folds, column)
        results = [each for member in cohort for each in _results(*member, owner, column)]
        # By what was done to the test images, and not by its name alone.
        conditions = grouped(results, lambda r: r.series.condition.changes and r.series.condition)
        uses = grouped(conditions.values(), lambda alike: alike[0].series.condition.name)
        for alike in conditions.values():
            twice = {"images"} if uses[alike[0].series.condition.name][1:] else set()
            obstacles = tuple(kind for kind in OBSTACLES if kind in (differing - {""} or twice))
            for group, found in grouped(_named(alike), lambda result: result.group).items():
                yield Section(number := number + 1, found, groups[group], obstacles)


def own_sections(run: Run, by: By, found: Sequence[Section]) -> list[Section]:
    """The sections that hold the trials which the run would report alone.

    They are among those `found`, unless another run's `report_by` divided these differently.
    """
    columns = {s: r.run.report_by for s in found for r in s.results if r.run.name == run.name}
    if by is not True or set(columns.values()) == {_column(run, by)}:
        return list(columns)
    kept = [section for section, column in columns.items() if column == _column(run, by)]
    done = {r.series.folds for s in kept for r in s.results if r.run.name == run.name}
    alone = (s for s in sections([run], by) if s.results[0].series.folds not in done)
    start = 1 + max(section.number for section in found)
    return [*kept, *(replace(s, number=number) for number, s in enumerate(alone, start))]


def obstacle(first: Member, second: Member) -> str:
    """The first of OBSTACLES that differs, or ""."""
    (a, a_folds), (b, b_folds) = first, second
    if a is not b:
        if not same_images(a, b):
            return "images"
        if not same_labels(a, b):
            return "labels"
        if (a.task, a.measure) != (b.task, b.measure):
            return "tasks"
        if not np.array_equal(a.objective.people, b.objective.people):
            return "people"
    one, other = a.splits[a_folds], b.splits[b_folds]
    same = np.array_equal(one.test, other.test) and np.array_equal(one.train, other.train)
    return "" if same and np.array_equal(one.pairs, other.pairs) else "folds"  # type: ignore[arg-type]


def same_images(a: Run, b: Run) -> bool:
    """Whether the runs have the same photographs, though perhaps resized or aligned otherwise."""
    if _same_cells(a, "digest", b, "digest"):
        return True
    (a_source, a_framing), (b_source, b_framing) = _origin(a), _origin(b)
    return a_source == b_source and a_framing != b_framing and _same_cells(a, "path", b, "path")


def same_labels(a: Run, b: Run) -> bool:
    """Whether two runs of the same images give each the same label."""
    return _same_cells(a, a.label, b, b.label)


def _cohorts(runs: Sequence[Run]) -> list[list[Member]]:
    """Every way of splitting of every run, gathered with those that make the same trials."""
    found: list[list[Member]] = []
    for member in ((run, folds) for run in runs for folds in run.splits):
        # A run's own stay apart even if they coincide, as seeds do on a fixed split.
        open_to_it = (c for c in found if all(run is not member[0] for run, _ in c))
        if home := next((c for c in open_to_it if not obstacle(c[0], member)), None):
            home.append(member)
        else:
            found.append([member])
    return found


def _column(run: Run, by: By) -> str | None:
    name = run.report_by if by is True else by
    return None if name is None else find_column(run.images, name)


def _results(run: Run, folds: str, owner: Run, column: str | None) -> list[Performance]:
    if column == run.report_by and (run is owner or not column):
        table = leading_metrics(run)
        return results_of(run, table[table["folds"] == folds])
    part = replace(
        run,
        series=tuple(series for series in run.series if series.folds == folds),
        images=run.images.assign(**{column: owner.images[column]} if column else {}),
        report_by=column,
        development=owner.development if column == owner.report_by else (),
    )
    return results_of(part, metrics_table(part, column, [run.measure]))


def _named(results: Sequence[Performance]) -> Iterable[Performance]:
    """With the run and the classifier in their names, where these tell them apart."""
    has_classifiers = not sole_classifier(result.series for result in results)
    has_runs = len({result.run.name for result in results}) > 1
    for result in results:
        stem = stem_of(result.series, has_classifiers)
        yield replace(result, stem=f"{result.run.name}: {stem}" if has_runs else stem)


def _same_cells(a: Run, a_column: str, b: Run, b_column: str) -> bool:
    return np.array_equal(a.images[a_column].to_numpy(), b.images[b_column].to_numpy())


def _origin(run: Run) -> tuple[dict[str, Any], list[Any]]:
    source = dict(run.config.get("dataset") or {})
    source.pop("colour", None)  # digests ignore it, so it excuses no difference in them
    return source, [run.shape, *(source.pop(key, None) for key in _FRAMING)]
