"""Accuracy with intervals, for the results of one design."""

from collections.abc import Sequence
from operator import attrgetter

from facebench.analysis.performance import Performance, Point, grouped
from facebench.report import wording
from facebench.report.render.table import Table, header, highest
from facebench.report.results import by_name, by_where
from facebench.report.wording import ALL_IMAGES, DASH, axis_name, estimate, figure, percent
from facebench.results.model import Run
from facebench.series import shown

MOST_CURVES_ABREAST = 6
SMALL_COUNT = 10  # the first paper's claims are about the first ten components


def curve_table(run: Run, curves: Sequence[Performance]) -> Table:
    """A few counts of each curve, its 90% count and its maximum."""
    folds = curves[0].series.folds
    notes = [wording.interval_note(run), wording.OPTIMISTIC, *wording.caveats(run, curves)]
    axis = curves[0].axis
    name = wording.file_stem(run, wording.along("curves", axis), folds)
    title = wording.title(run, f"{axis_name(run.measure)} by {axis}", folds)
    if len(curves) > MOST_CURVES_ABREAST:
        return _curves_in_rows(run, name, title, curves, notes)

    curves = [curve for alike in by_where(curves).values() for curve in alike]
    counts = sorted({count for curve in curves for count in curve.stated})
    rows = [[shown(count), *(estimate(c.curve.get(count)) for c in curves)] for count in counts]
    derived = [
        ["90% variance: count", *(str(curve.series.count90 or DASH) for curve in curves)],
        [
            f"90% variance: {run.measure.title}",
            *(estimate(curve.curve.get(curve.series.count90 or 0)) for curve in curves),
        ],
        [_extreme(run), *map(_maximum, curves)],
        [run.objective.baseline_name, *(figure(run.measure, curve.baseline) for curve in curves)],
    ]
    rows += [row for row in derived if set(row[1:]) != {DASH}]
    headings = header(axis, *((curve.where, curve.name) for curve in curves))
    compared = {row: [c.curve.get(count) for c in curves] for row, count in enumerate(counts)}
    compared[len(counts) + 1] = [c.curve.get(c.series.count90 or 0) for c in curves]
    best = highest(
        {
            (row, column): merit(point)
            for column, (curve, point) in enumerate(zip(curves, points, strict=True), 1)
            if point and curve.where == where
        }
        for row, points in compared.items()
        for where in by_where(curves)
    )
    key = wording.bold_key(best, "method")
    return Table(name, title, headings, rows, notes, breaks=[len(counts)], best=best, key=key)


def result_table(run: Run, results: Sequence[Performance]) -> Table:
    """Each result's headline figure, with the longer of methods and conditions down the side."""
    folds = results[0].series.folds
    places = by_where(results)
    methods = grouped(results, attrgetter("headline_name"))
    cell = {(name, r.where): estimate(r.headline) for name in methods for r in methods[name]}
    baselines = [figure(run.measure, alike[0].baseline) for alike in places.values()]
    grid = [
        ["method", *(where or run.measure.title for where in places)],
        *([name, *(cell.get((name, where), DASH) for where in places)] for name in methods),
        [run.objective.baseline_name, *baselines],
    ]
    rows = {r: row for row, alike in enumerate(methods.values()) for r in alike}
    best = highest(
        {(rows[result], column): merit(result.headline) for result in alike}
        for column, alike in enumerate(places.values(), 1)
    )
    if sideways := len(places) > len(methods):
        best = {(column - 1, row + 1) for row, column in best}
        grid[0] = ["test images", *(where or ALL_IMAGES for where in places)]
        grid = [list(row) for row in zip(*grid, strict=True)]
    notes = [wording.interval_note(run), *wording.caveats(run, results)]
    if any(result.curve for result in results):
        notes.insert(1, wording.HEADLINE_COUNT)
    return Table(
        wording.file_stem(run, "results", folds),
        wording.title(run, axis_name(run.measure), folds),
        header(*grid[0]),
        grid[1:],
        notes,
        breaks=[] if sideways else [len(methods)],
        best=best,
        key=wording.bold_key(best, "method"),
    )


def no_face_table(run: Run, results: Sequence[Performance]) -> Table:
    """Accuracy when every image in which no face was found counts as an error."""
    design = run.splits[results[0].series.folds]
    lost = len(run.no_face) * design.repeats
    rows = []
    for groups in grouped(results, lambda result: result.series).values():
        n = sum(result.n for result in groups)
        correct = sum(result.headline.value * result.n for result in groups)
        name = [groups[0].headline_name, str(groups[0].series.condition)]
        rows.append(
            [", ".join(filter(None, name)), percent(correct / n), percent(correct / (n + lost))]
        )
    notes = [wording.no_face_note(run)]
    if design.kind == "train":
        notes.append("All of them count as test images here, so the last column is a lower bound.")
    return Table(
        wording.file_stem(run, "no_face", design.name),
        wording.title(run, "accuracy (%) counting images without a face", design.name),
        header("method", "left out", "counted as errors"),
        rows,
        notes,
    )


def merit(point: Point) -> float:
    """Higher for a better result, whatever the measure."""
    return point.measure.sign * point.value


def _curves_in_rows(
    run: Run, name: str, title: str, curves: Sequence[Performance], notes: list[str]
) -> Table:
    places = by_where(curves)
    curves = [curve for alike in places.values() for curve in alike]
    labels = {"test images": [curve.where for curve in curves]} if any(places) else {}
    labels["method"] = [curve.name for curve in curves]
    counts: dict[str, list[float]] = {
        "few components": [_small_count(curve) for curve in curves],
        "90% variance": [curve.series.count90 or 0 for curve in curves],
        "last count": [max(curve.curve) for curve in curves],
    }
    columns: dict[str | tuple[str, str], list[str]] = {}
    for span, chosen in counts.items():
        columns[span, "count"] = [str(count or DASH) for count in chosen]
        columns[span, run.measure.title] = [
            estimate(curve.curve.get(count)) for curve, count in zip(curves, chosen, strict=True)
        ]
    columns[_extreme(run)] = [_maximum(curve) for curve in curves]
    columns[run.objective.baseline_name] = [figure(run.measure, curve.baseline) for curve in curves]
    columns = {heading: cells for heading, cells in columns.items() if set(cells) != {DASH}}
    rows = list(zip(*labels.values(), *columns.values(), strict=True))
    step = len(by_name(curves))
    breaks = range(step, len(rows), step) if step > 1 else ()
    best = highest(
        {
            (row, column): merit(curve.curve[count])
            for row, (curve, count) in enumerate(zip(curves, counts[heading[0]], strict=True))
            if curve.where == where and count in curve.curve
        }
        for column, heading in enumerate(columns, len(labels))
        if heading[1:] == (run.measure.title,)
        for where in places
    )
    headings, key = header(*labels, *columns), wording.bold_key(best, "method")
    return Table(name, title, headings, rows, notes, len(labels), breaks, best=best, key=key)


def _small_count(curve: Performance) -> float:
    return max((count for count in curve.curve if count <= SMALL_COUNT), default=min(curve.curve))


def _maximum(curve: Performance) -> str:
    best = max(curve.curve.values(), key=merit)
    return f"{figure(best.measure, best.value)} at {shown(best.x)}"


def _extreme(run: Run) -> str:
    return f"{'minimum' if run.measure.lower_is_better else 'maximum'} (optimistic)"
