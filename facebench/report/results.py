"""Picking among a run's results, for its tables and figures."""

from collections.abc import Iterable, Sequence

from facebench.analysis.learning import size_of
from facebench.analysis.performance import Performance, grouped
from facebench.analysis.performance import results_of as results_of  # part of the manual
from facebench.results.model import Run


def by_design(results: Iterable[Performance]) -> dict[str, list[Performance]]:
    return grouped(results, lambda result: result.series.folds)


def by_name(results: Iterable[Performance]) -> dict[str, list[Performance]]:
    return grouped(results, lambda result: result.name)


def by_where(results: Iterable[Performance]) -> dict[str, list[Performance]]:
    return grouped(results, lambda result: result.where)


def leading_designs(run: Run) -> list[str]:
    """The run's ways of splitting, with those that keep people apart first, then the largest."""
    designs = sorted(run.splits, key=lambda folds: -size_of(run.splits[folds]))
    return sorted(designs, key=lambda folds: bool(run.people_in_training(folds)))


def unchanged(run: Run, results: Iterable[Performance]) -> list[Performance]:
    """The results of the leading splits on test images that no condition changed."""
    leading = by_design(results)[leading_designs(run)[0]]
    return [result for result in leading if not result.series.condition.is_simulated]


def best_methods(results: Iterable[Performance], most: int) -> dict[str, Performance]:
    """By name, the first result of each of the best few over all groups, in the run's order."""
    methods = by_name(results)

    def merit(name: str) -> float:
        return sum(r.headline.measure.sign * r.headline.value * r.n for r in methods[name])

    kept = sorted(methods, key=merit, reverse=True)[:most]
    return {name: alike[0] for name, alike in methods.items() if name in kept}


def representative(results: Sequence[Performance]) -> list[Performance]:
    """The results with each sweep of a condition's strength cut down to its middle step."""
    conditions = {result.series.condition: None for result in results}
    families = grouped(conditions, lambda condition: condition.family or condition.name)
    ordered = (sorted(steps, key=lambda step: step.strength or 0) for steps in families.values())
    # Two strengths are more likely named conditions, such as degraded and adverse, than a sweep.
    kept = {c for steps in ordered for c in (steps if len(steps) < 3 else [steps[len(steps) // 2]])}
    return [result for result in results if result.series.condition in kept]
