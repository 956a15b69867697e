"""Comparing the results of one run or several, with paired tests in stated families."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from facebench.analysis.baselines import is_baseline, names, words
from facebench.analysis.contrasts import (
    AT_COUNT,
    HEADLINE,
    OVER_RANGE,
    PLANNED,
    WHOLE_CURVE,
    Contrasts,
)
from facebench.analysis.counts import Counts, at, check_counts, covers, read_counts
from facebench.analysis.metrics import REPORT_BY, By
from facebench.analysis.pairing import Section, own_sections, sections
from facebench.analysis.performance import COMPONENTS, Performance
from facebench.analysis.plans import planned_pairs, plans_of
from facebench.analysis.ranking import BASELINE, Standing, rank
from facebench.datasets.labelling.values import column_named
from facebench.errors import InputError, suggest
from facebench.results.model import Run

Standings = dict[Section, list[Standing]]


@dataclass(frozen=True)
class Comparison:
    runs: list[Run]
    standings: Standings
    planned: Standings  # a row for each planned contrast, as its own run alone would give it
    comparisons: int  # in all families together

    @property
    def results(self) -> pd.DataFrame:
        """docs/statistics.md describes the columns."""
        found = [*self.standings.items(), *self.planned.items()]
        table = pd.DataFrame([_row(section, row) for section, rows in found for row in rows])
        return table.astype({"components": "Int64", "comparisons": "Int64"})

    def of(self, section: Section, *scopes: str) -> list[Standing]:
        return [row for scope in scopes for row in self.standings[section] if row.scope == scope]


def compare(
    runs: Iterable[Run],
    baseline: str | None = None,
    counts: Counts | None = None,
    by: By = REPORT_BY,
    every_rule: bool = True,
) -> Comparison:
    """Rank the runs' results, and test each against the best or a baseline.

    Parameters
    ----------
    baseline : a run, method, classifier, fusion rule or setting, or several, as "local + perc".
    counts : the numbers of components at which curves meet, and ranges such as "1:10" to average
        them over; by default a few round numbers.
    by : a column whose values are compared apart, None to pool, or each run's own `report_by`.
    every_rule : whether each fusion rule is a result, or only the leading one.
    """
    runs = _with_distinct_names(runs)
    if not runs:
        raise InputError("There is nothing to compare. Give at least one run.")
    if isinstance(by, str):
        column_named(dict.fromkeys(name for run in runs for name in run.images), by, "by")
    spans, found = None if counts is None else read_counts(counts), list(sections(runs, by))
    check_counts([result for section in found for result in section.results], spans or ())
    tests: dict[Section, Contrasts] = {}
    # First, so that a planned contrast keeps its own interval wherever else it turns up.
    planned = _planned(runs, found, by, baseline, tests)
    standings: Standings = {section: [] for section in found}
    for section, rows in standings.items():
        own = tests.setdefault(section, Contrasts(section.trials, baseline))
        for scope, lineups in _lineups(section, spans, every_rule):
            rows += rank(own, scope, lineups)
    comparison = Comparison(runs, standings, planned, sum(t.comparisons for t in tests.values()))
    if baseline is not None:
        _check_baseline(comparison, baseline)
    return comparison


def planned_contrasts(run: Run) -> Standings:
    """`compare([run]).planned`, without the cost of ranking."""
    if not plans_of(run):
        return {}
    return _planned([run], list(sections([run], REPORT_BY)), REPORT_BY, None, {})


def _planned(
    runs: Sequence[Run],
    found: Sequence[Section],
    by: By,
    baseline: str | None,
    tests: dict[Section, Contrasts],
) -> Standings:
    planned: Standings = defaultdict(list)
    for run in filter(plans_of, runs):
        for section in own_sections(run, by, [*found, *planned]):
            own = tests.setdefault(section, Contrasts(section.trials, baseline))
            results = [result for result in section.results if result.run.name == run.name]
            for plan in plans_of(run):
                rows = rank(own, PLANNED, list(planned_pairs(plan, results)))
                planned[section] += [row for row in rows if row.contrast]
    return {section: rows for section, rows in planned.items() if rows}


def _lineups(
    section: Section, spans: Sequence[range] | None, every_rule: bool
) -> Iterator[tuple[str, list[list[Performance]]]]:
    """Every result at its headline; then curves over all the counts they share, and at `spans`."""
    everyone = [
        replace(result, points=(point,))
        for result in section.results
        for point in (every_rule and result.by_value("fusion").values()) or [result.headline]
    ]
    yield HEADLINE, [everyone]
    curves = [result for result in section.results if result.axis == COMPONENTS and result.curve]
    shared = sorted(set.intersection(*(set(c.curve) for c in curves))) if curves[1:] else []
    # A lone range that is the whole curve would give every test twice.
    if shared[1:] and [list(span) for span in spans or () if span[1:]] != [shared]:
        yield WHOLE_CURVE, [[at(curve, shared) for curve in curves]]
    stated = [[count] for count in sorted({count for curve in curves for count in curve.stated})]
    lineups: dict[str, list[list[Performance]]] = {OVER_RANGE: [], AT_COUNT: []}
    for span in stated if spans is None else spans:
        present = [at(result, span) for result in section.results if covers(result, span)]
        if len(present) > (spans is None):
            lineups[OVER_RANGE if span[1:] else AT_COUNT].append(present)
    yield from lineups.items()


def _row(section: Section, standing: Standing) -> dict[str, Any]:
    result, point, first = standing.result, standing.point, section.results[0]
    is_accuracy, contrast = point.measure.name == "accuracy", standing.contrast
    effect, low, high, p, p_adjusted, detectable = contrast.test if contrast else [np.nan] * 6
    own = (0 - effect, 0 - high, 0 - low) if standing.is_subtracted else (effect, low, high)
    return {
        "section": section.number,
        "label": section.run.label,
        "folds": first.series.folds,
        "condition": first.condition,
        "scope": standing.scope,
        "rank": standing.rank,
        "result": standing.name,
        **words(result),
        "components": point.x if result.axis == COMPONENTS else None,
        "n": result.n,
        "accuracy": point.value if is_accuracy else np.nan,
        "ci_low": point.low,
        "ci_high": point.high,
        "majority": result.baseline if is_accuracy else np.nan,
        "against": standing.against,
        **dict(zip(("difference", "difference_low", "difference_high"), own, strict=True)),
        "p": p,
        "p_adjusted": p_adjusted,
        "verdict": standing.verdict,
        "unpaired": section.reason,
        "measure": point.measure.name,
        "value": point.value,
        "baseline": result.baseline,
        "mean_over": f"{result.points[0].x} to {result.points[-1].x}" if result.points[1:] else "",
        "contrast": contrast.name if contrast else "",
        "effect": effect,
        "effect_low": low,
        "effect_high": high,
        "detectable": detectable,
        "family": contrast.family.scope if contrast else "",
        "comparisons": contrast.family.comparisons if contrast else None,
    }


def _with_distinct_names(runs: Iterable[Run]) -> list[Run]:
    named: dict[str, Run] = {}
    for run in runs:
        name, copy = run.name, 1
        while name in named:
            name = f"{run.name} ({(copy := copy + 1)})"
        named[name] = run if name == run.name else replace(run, name=name)
    return list(named.values())


def _check_baseline(comparison: Comparison, baseline: str) -> None:
    rows = [(s, row) for s in comparison.standings for row in comparison.of(s, HEADLINE)]
    if any(row.verdict == BASELINE for _, row in rows):
        return
    if not (named := [section for section, row in rows if is_baseline(row.result, baseline)]):
        known = sorted({name for _, row in rows for name in names(row.result)})
        raise InputError(f"No result is called '{baseline}'. {suggest(baseline, known)}")
    reason = named[0].reason
    raise InputError(
        f"Nothing can be tested against '{baseline}': "
        f"{f'the other results have {reason}' if reason else 'it names every result'}. "
        "Choose another baseline, or none to see the results side by side."
    )
