"""The few methods that a classification shows class by class, and what their scores mean."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from facebench.analysis.performance import Performance
from facebench.objectives.class_measures import Measures
from facebench.report.results import best_methods, by_name, unchanged
from facebench.report.run.figures import MOST_LINES
from facebench.results.model import Run
from facebench.series import Series


@dataclass(frozen=True)
class Leaders:
    """The most accurate methods in the run's order, each named with its count or rule."""

    headline: Mapping[str, Measures]  # the answers that the finding counts
    scored: Mapping[str, Measures]  # those that have scores: the same, except in format 1
    by_series: Mapping[Series, Measures]  # those again
    results: Sequence[Performance]
    scope: str  # a sentence on which images and methods these are

    @classmethod
    def of(cls, run: Run, results: Sequence[Performance]) -> "Leaders":
        """From the first design that keeps people apart, on all its unchanged test images."""
        plain = unchanged(run, results)
        methods, kept = by_name(plain), best_methods(plain, MOST_LINES)
        headline, scored, whole = {}, {}, {}
        for first in kept.values():
            series = first.series
            scored[scored_name(first)] = whole[series] = one = Measures.of(run, series)
            headline[first.headline_name] = replace(
                one, predicted=series.predicted[series.headline]
            )
        scope = f"Folds: {plain[0].series.folds}"
        if run.report_by:
            scope += f", with every {run.report_by} pooled"
        if any(result.series.condition.is_simulated for result in results):
            scope += ", on the unchanged images"
        if len(kept) < len(methods):
            scope += f", for the {len(kept)} most accurate of {len(methods)} methods"
        return cls(headline, scored, whole, plain, f"{scope}.")

    @property
    def best(self) -> str:
        return max(self.headline, key=lambda name: self.headline[name].accuracy)


def scored_name(result: Performance) -> str:
    scored = [point for point in result.points if point.position == point.series.scored]
    return result.display_name(scored[-1])


def score_caveats(results: Sequence[Performance]) -> Iterator[str]:
    """Why the curves of these results may not bear out their accuracies."""
    if any(result.series.scored != result.series.headline for result in results):
        yield "This run kept scores only at a curve's last count, not at its 90% count."
    if any(result.headline.rule == "trimmed_borda" for result in results):
        yield (
            "Trimmed Borda's totals grow with the classes left in each image's count, so one "
            "threshold for all images does it less justice than its ranks do."
        )


def is_closed_set(run: Run) -> bool:
    """Whether its ROC could be taken for one of verification."""
    return len(run.classes) > 2 or run.objective.is_identity


def scores_note(run: Run) -> str:
    """What the ROC curve and its rates count."""
    if len(run.classes) == 2:
        negative, positive = run.classes
        note = f"To accept is to answer “{positive}”, not “{negative}”."
    else:
        note = (
            "Closed-set rates set each image's score for its own class against those for the rest."
        )
    if run.objective.is_identity:
        note += " Everyone tested was also trained on, so these are not verification rates."
    return note
