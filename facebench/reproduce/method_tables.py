"""Beyond the papers: every method side by side, and what joining the two papers brings."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from facebench.analysis.accuracy import accuracy_table
from facebench.analysis.performance import grouped, results_of, with_settings
from facebench.objectives.classification import Classification
from facebench.report import wording
from facebench.report.render.table import Table, header
from facebench.report.wording import DASH
from facebench.reproduce.claims import Estimate, hits, paired
from facebench.reproduce.evidence import METHOD_GROUPS, Evidence
from facebench.reproduce.verdicts import effect
from facebench.results.model import Run
from facebench.series import Series

BENCHMARKS = {"gender_fei": "FEI gender", "smile_fei": "FEI smile", "yaleb": "Yale B subset"}
BEST = "best_*.yaml"
BASES = {"local": ("local",), "joint": ("local", "holistic")}


class Gain(NamedTuple):
    """What one change to a method did to its accuracy on one group of one run's test images."""

    run: str
    group: str
    changed: Series
    base: Series
    estimate: Estimate
    uncorrected: Estimate


def gains(runs: Mapping[str, Run]) -> list[Gain]:
    """Each variation of `local` against the plain one, and each `joint` against both its parts.

    Nobody foretold these, so those on one set of test images are corrected together.
    """
    found = []
    for name, run in runs.items():
        (folds,) = run.splits
        plain = {series.method: series for series in run.series if not series.settings}
        contests = [
            (series, plain[base])
            for series in run.series
            for base in BASES.get(series.method, ())
            if plain[base] is not series
        ]
        for group, trials in run.trials_by(folds, run.report_by).items():
            for series, base in contests:
                a, b = (hits(run, side) for side in (series, base))
                both = (paired(run, folds, a, b, trials.tested, n) for n in (len(contests), 1))
                found.append(Gain(name, group, series, base, *both))
    return found


def methods_table(evidence: Evidence) -> Table:
    """Accuracy and interval: a row for each method, and a column for each set of test images."""
    cells: dict[str, dict[str, str]] = {}
    majority: dict[str, str] = {}
    development: dict[str, None] = {}
    breaks = []
    for kind in METHOD_GROUPS:
        for benchmark, run in evidence.group(kind).items():
            for result in results_of(run, accuracy_table(run)):
                series, column = result.series, _column(benchmark, result.group)
                name = BEST if kind == "best" else _name(series, f" + {series.classifier}")
                cells.setdefault(name, {})[column] = wording.estimate(result.headline)
                majority[column] = wording.percent(result.baseline)
                if result.group in run.development:
                    development[result.group] = None
        breaks.append(len(cells))
    rows = [
        [name, *(row.get(column, DASH) for column in majority)]
        for name, row in (cells | {Classification.baseline_name: majority}).items()
    ]
    notes = ["Overlapping intervals can hide a clear paired difference; facebench compare tests."]
    if development:
        notes.append(
            f"Yale B's subsets {wording.joined(development)} helped to choose the baselines' "
            "defaults and best_yaleb.yaml, so they are no test of those."
        )
    title = "Accuracy (%), with 95% intervals that count people"
    return Table("methods", title, header("method", *majority), rows, notes, breaks=breaks)


def gains_table(gains: Sequence[Gain]) -> Table:
    """Each change's paired difference from the method that it changes."""
    columns = dict.fromkeys(_column(gain.run, gain.group) for gain in gains)
    rows = []
    for change, members in grouped(gains, _change).items():
        cells = {_column(gain.run, gain.group): effect(gain.estimate) for gain in members}
        rows.append([change, *(cells.get(column, DASH) for column in columns)])
    title = "Paired differences in points, with 95% intervals corrected for those in their column"
    return Table("joined", title, header("change", *columns), rows)


def gain_sentences(gains: Sequence[Gain]) -> list[str]:
    """For each change, where its interval lies above zero and where below."""
    sentences = []
    for change, members in grouped(gains, _change).items():
        clauses = [
            f"{outcome} on {wording.joined(_column(gain.run, gain.group) for gain in alike)}"
            for outcome, alike in grouped(members, _outcome).items()
            if outcome
        ]
        sentences.append(f"{change}: {'; '.join(clauses) or 'no clear difference anywhere'}.")
    return sentences


def _outcome(gain: Gain) -> str:
    for estimate, form in ((gain.estimate, "{}s"), (gain.uncorrected, "may {}")):
        if estimate.misses_zero:
            return form.format("help" if estimate.low > 0 else "hurt")
    return ""


def _column(benchmark: str, group: str) -> str:
    return f"{BENCHMARKS[benchmark]} {group}".strip()


def _change(gain: Gain) -> str:
    return f"{_name(gain.changed)} against {_name(gain.base)}"


def _name(series: Series, suffix: str = "") -> str:
    # Gender borrows the smile's prior and the smile gender's, and they share a row.
    factors = tuple((k, "the other label" if k == "prior_label" else v) for k, v in series.factors)
    return with_settings(series.method, factors) + suffix
