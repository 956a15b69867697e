"""What a classification adds to the page: the measures that need scores, class by class."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from math import nan

import numpy as np

from facebench.analysis.performance import Performance
from facebench.objectives.class_measures import Measures
from facebench.report import wording
from facebench.report.plots.canvas import Plot
from facebench.report.plots.measures import MOST_NAMED_CLASSES
from facebench.report.render.table import Cell, Table, header, highest
from facebench.report.results import by_design, by_where
from facebench.report.run.class_figures import class_plots
from facebench.report.run.leaders import (
    Leaders,
    is_closed_set,
    score_caveats,
    scored_name,
    scores_note,
)
from facebench.report.wording import DASH, percent
from facebench.results.model import Run

RANKS = (2, 5, 10)
MOST_CONFUSIONS = 20


def class_details(run: Run, results: Sequence[Performance]) -> tuple[list[Plot], Iterator[Table]]:
    leaders = Leaders.of(run, results)
    return list(class_plots(run, leaders)), _tables(run, results, leaders)


def _tables(run: Run, results: Sequence[Performance], leaders: Leaders) -> Iterator[Table]:
    for alike in by_design(results).values():
        yield _measure_table(run, alike, leaders)
    notes = [leaders.scope, *wording.caveats(run, leaders.results)]
    yield _class_table(run, leaders.headline, notes)
    yield _confusion_table(run, leaders.best, leaders.headline[leaders.best], notes)


def _measure_table(run: Run, results: Sequence[Performance], leaders: Leaders) -> Table:
    folds = results[0].series.folds
    trials = run.trials_by(folds, run.report_by)
    ranks = [rank for rank in RANKS if rank < len(run.classes)]
    skip = 0 if any(result.where for result in results) else 1
    rows: list[list[str]] = []
    breaks = []
    rivals: dict[tuple[str, int], dict[Cell, float]] = defaultdict(dict)
    for where, alike in by_where(results).items():
        breaks.append(len(rows))
        for result in alike:
            drawn = None if result.group else leaders.by_series.get(result.series)
            one = drawn or Measures.of(run, result.series, trials[result.group])
            shares = [one.accuracy, one.balanced_accuracy, *map(one.rank, ranks)]
            area, error = (one.roc.area, one.roc.equal_error_rate) if one.roc else (nan, nan)
            for column, value in enumerate([*shares, area, -error], 2 - skip):
                rivals[where, column][len(rows), column] = value
            rates = [f"{area:.3f}" if one.roc else DASH, percent(error)]
            rows.append([where, scored_name(result), *map(percent, shares), *rates])
        baseline = [run.objective.baseline_name, percent(alike[0].baseline)]
        rows.append([where, *baseline, *[DASH] * (len(ranks) + 3)])
    kind = "closed-set " * is_closed_set(run)
    columns = ["test images", "method", "accuracy", "balanced accuracy"]
    columns += [*(f"rank {rank}" for rank in ranks), f"{kind}ROC area", f"{kind}equal error rate"]
    notes = ["Balanced accuracy is the mean of the classes' recalls.", scores_note(run)]
    best = highest(rivals.values())
    return Table(
        wording.file_stem(run, "measures", folds),
        wording.title(run, "further measures, in % apart from the ROC area", folds),
        header(*columns[skip:]),
        [row[skip:] for row in rows],
        [*notes, *score_caveats(results), *wording.caveats(run, results)],
        labels=2 - skip,
        breaks=breaks[1:],
        best=best,
        key=wording.bold_key(best, "method"),
    )


def _class_table(run: Run, measures: Mapping[str, Measures], notes: Sequence[str]) -> Table:
    rates = ("recall", "precision")
    tested = next(iter(measures.values())).per_class["n"]
    columns = [map(percent, one.per_class[rate]) for one in measures.values() for rate in rates]
    return Table(
        "classes",
        f"{run.label}: recall and precision (%) of each class",
        header("class", "tests", *((name, rate) for name in measures for rate in rates)),
        list(zip(run.classes, map(str, tested), *columns, strict=True)),
        notes,
    )


def _confusion_table(run: Run, name: str, measures: Measures, notes: Sequence[str]) -> Table:
    classes = run.classes
    if len(classes) <= MOST_NAMED_CLASSES:
        headings = header("true class", *(("answer", answer) for answer in classes))
        rows = [[c, *map(str, row)] for c, row in zip(classes, measures.confusion, strict=True)]
        return Table("confusion", f"{run.label}: confusion matrix of {name}", headings, rows, notes)
    true, answer, counts = measures.cells
    wrong = np.flatnonzero(true != answer)
    commonest = wrong[np.argsort(-counts[wrong], kind="stable")][:MOST_CONFUSIONS]
    return Table(
        "confusion",
        f"{run.label}: the commonest confusions of {name}",
        header("true class", "answer", "times"),
        [[classes[true[i]], classes[answer[i]], str(counts[i])] for i in commonest],
        [f"{len(commonest)} of the {len(wrong):,} confusions that occur.", *notes],
        labels=2,
    )
