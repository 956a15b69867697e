"""How figures, titles and caveats are worded, so that tables, plots and pages agree."""

import re
from collections.abc import Collection, Iterable, Sequence
from functools import lru_cache

from facebench.analysis.differences import Difference
from facebench.analysis.performance import COMPONENTS, Performance, Point, sole_classifier
from facebench.objectives.base import Measure
from facebench.results.model import Run

DASH = "\N{EN DASH}"  # in a range, and for a cell that does not apply
ALL_IMAGES = "all test images"
SIMULATION = "Simulated conditions are changes that facebench made to the test images."
OPTIMISTIC = "The best of a curve is optimistic: it was picked by looking at the test images."
HEADLINE_COUNT = "A curve is taken at its 90% count or else its last, never at its best."
BOLD = "Bold marks the best {} on these test images; its lead need not be a clear one."


def percent(share: float) -> str:
    """A fraction as points, to one decimal. Only a perfect score reads 100.0."""
    if share != share:
        return DASH
    return f"{min(100 * share, 99.9) if share < 1 - 1e-12 else 100 * share:z.1f}"


def percent_range(value: float, low: float, high: float) -> str:
    """A rate and its interval, as `estimate` gives a point's."""
    return DASH if value != value else f"{percent(value)} ({percent(low)}{DASH}{percent(high)})"


def figure(measure: Measure, value: float) -> str:
    return percent(value) if measure.is_rate or value != value else f"{value:.3g}"


def quantity(measure: Measure, value: float) -> str:
    """A figure with its unit, for a sentence."""
    return figure(measure, value) + "%" * measure.is_rate


def axis_name(measure: Measure) -> str:
    return measure.title + " (%)" * measure.is_rate


def interval(point: Point) -> str:
    link = DASH if point.low >= 0 else " to "
    return link.join(figure(point.measure, end) for end in (point.low, point.high))


def estimate(point: Point | None) -> str:
    return DASH if point is None else f"{figure(point.measure, point.value)} ({interval(point)})"


def gap(measure: Measure, difference: float) -> str:
    """A signed difference; of rates, in points."""
    if not measure.is_rate:
        return f"{difference:+.3g}"
    return f"{100 * difference:+.1f}" if round(1000 * difference) else "0.0"


def gap_range(measure: Measure, test: Difference) -> str:
    """An end that only just misses zero keeps a digit, so as not to contradict the verdict."""
    ends = (
        f"{100 * end:+.1g}"
        if test.low * test.high > 0 and gap(measure, end) == "0.0"
        else gap(measure, end)
        for end in (test.low, test.high)
    )
    return f"({' to '.join(ends)})"


def counted(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def joined(words: Iterable[str]) -> str:
    """ "a, b and c"."""
    *rest, last = words
    return f"{', '.join(rest)} and {last}" if rest else last


def title(run: Run, what: str, folds: str) -> str:
    """A table's title, which names the classifier when the rows have no need to."""
    shared = f"; classifier {classifier}" if (classifier := sole_classifier(run.series)) else ""
    return f"{run.label}: {what} ({design_name(run, folds)}{shared})"


def design_name(run: Run, folds: str) -> str:
    is_apart = run.people_in_training(folds) == 0 and not run.about.people_doubted
    people = "inferred people" if run.about.people_inferred else "people"
    return f"{folds}, {people} apart" if is_apart else folds


def along(stem: str, axis: str) -> str:
    """The stem of the files of curves along an axis."""
    return stem if axis == COMPONENTS else "-".join([stem, *re.findall(r"[a-z0-9]+", axis.lower())])


def file_stem(run: Run, stem: str, folds: str) -> str:
    """The stem, followed by the design when the run has several."""
    if len(run.splits) == 1:
        return stem
    return f"{stem}-{_slugs(tuple(run.splits))[folds]}"


@lru_cache(maxsize=1)
def _slugs(designs: tuple[str, ...]) -> dict[str, str]:
    slugs = ["-".join(re.findall(r"[a-z0-9]+", name.lower()))[:40] for name in designs]
    distinct = len(set(slugs)) == len(slugs)
    return {name: slugs[i] if distinct else str(i + 1) for i, name in enumerate(designs)}


def interval_note(run: Run) -> str:
    unit = "people, not images" if "subject" in run.images else "photographs, as nobody is named"
    unit = "values of subject" if run.about.people_doubted else unit
    unit = "inferred people, not images" if run.about.people_inferred else unit
    return f"Ranges are 95% intervals. They count {unit}."


def leak_note(run: Run, folds: str) -> str | None:
    """What share of the test images showed someone who also trained, if any did."""
    if not (share := run.people_in_training(folds)):
        return None
    return (
        f"{percent(share)}% of these test images had their person in training, so the figures "
        "do not say how well new people are classified."
    )


def no_face_note(run: Run) -> str:
    return f"Left out, as no face was found: {counted(len(run.no_face), 'image')}."


def bold_key(best: Collection[object], what: str) -> list[str]:
    """What bold means in a table, if it has any."""
    return [BOLD.format(what)] if best else []


def caveats(run: Run, results: Sequence[Performance]) -> list[str]:
    """What must be said under any table or figure of these results, which share a design."""
    notes = [leak_note(run, results[0].series.folds)]
    if any(result.series.condition.is_simulated for result in results):
        notes.append(SIMULATION)
    if any(result.group in run.development for result in results):
        notes.append("Settings were chosen on the development images, so those are optimistic.")
    if run.no_face:
        notes.append(no_face_note(run))
    return [note for note in notes if note]
