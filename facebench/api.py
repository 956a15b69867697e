"""facebench from Python: run an experiment, load a stored run, compare runs."""

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from threadpoolctl import threadpool_limits

from facebench import pipeline
from facebench.analysis import compare as comparing
from facebench.analysis.accuracy import ACCURACY_COLUMNS, accuracy_rows, accuracy_table
from facebench.analysis.counts import Counts
from facebench.analysis.groups import gap_table
from facebench.analysis.metrics import CSV_COLUMNS, KEY_COLUMNS, REPORT_BY, By, metrics_table
from facebench.config.experiment import read_config
from facebench.datasets.arrays import from_arrays
from facebench.errors import InputError, listing, suggest
from facebench.garbage import rare_collections
from facebench.objectives.class_measures import Measures
from facebench.objectives.trials import Trials
from facebench.report.run.summary import printed_notes
from facebench.results.csv_files import fold_table
from facebench.results.format import read_run
from facebench.results.model import Run
from facebench.results.staging import check_replaceable, named_folder
from facebench.runner.executors import default_jobs
from facebench.series import Series

PathLike = str | os.PathLike[str]


@contextmanager
def _as_the_command() -> Iterator[None]:
    """With no BLAS threads left spinning beside the jobs, and few passes of the collector."""
    with rare_collections(), threadpool_limits(1):
        yield


@dataclass(frozen=True, repr=False)
class Result:
    """A run as pandas tables. `run` holds the arrays behind them."""

    run: Run

    @property
    def metrics(self) -> pd.DataFrame:
        """metrics.csv: a row for each measure of each result."""
        return self._metrics[CSV_COLUMNS]

    @property
    def accuracy(self) -> pd.DataFrame:
        """accuracy.csv: a row for each result."""
        return accuracy_rows(self._metrics)[ACCURACY_COLUMNS]

    def accuracy_by(self, column: str | None) -> pd.DataFrame:
        """The same for each value of any column of `images`, or with None for all together."""
        return accuracy_table(self.run, column)[ACCURACY_COLUMNS]

    @property
    def gaps(self) -> pd.DataFrame:
        """A row for each method and two groups of `report_by`: their gap, with its interval."""
        return gap_table(self.run)

    @property
    def images(self) -> pd.DataFrame:
        """A row for each image: its path and labels."""
        return self.run.images.copy()

    @property
    def folds(self) -> pd.DataFrame:
        """folds.csv: the fold in which each image was tested."""
        return fold_table(self.run)

    @property
    def notes(self) -> tuple[str, ...]:
        """What the command prints under its tables, such as that people could not be kept apart."""
        return printed_notes(self.run, self._metrics)

    def predictions(self, **where: object) -> pd.DataFrame:
        """A row for each test of an image, in the one result that `where` picks from `accuracy`."""
        series, variant, trials = self._one(self._results, where)
        index = np.sort(trials.index)
        table = self.images.iloc[series.splits.trial_image[index]].reset_index(drop=True)
        answers = self.run.objective.answers(series, variant)
        columns = {name: column[index] for name, column in answers.items()}
        return table.assign(split=series.splits.trial_split[index] + 1, **columns)

    def measures(self, **where: object) -> Measures:
        """Confusion, per-class results, CMC and ROC, at a method's headline count or rule."""
        if self.run.task == "regression":
            raise InputError("Regression has no classes. Use `metrics`, or `predictions()`.")
        if self.run.task == "verification":
            raise InputError("Verification has no classes. Use `metrics`, or `scores()`.")
        series, _, trials = self._one(self._scored, where)
        return Measures.of(self.run, series, trials)

    def scores(self, **where: object) -> pd.DataFrame:
        """Of verification, a row for each pair with its score, at a method's headline count."""
        from facebench.report.run.pair_scores import score_table

        table = self._scored
        names = table["series"].map(lambda index: str(self.run.series[index].condition))
        series, *_ = self._one(table.assign(condition=names).drop_duplicates("series"), where)
        return score_table(self.run, series)

    def component_scores(
        self, method: str | None = None, components: int | None = None
    ) -> pd.DataFrame:
        """What `report --scores` writes. It reads the images again, and fits to all of them."""
        from facebench.export import refit, scores

        if components is not None and components < 1:
            raise InputError("components must be 1 or more.")
        fit = refit.refit(self.run, method, components, pipeline.Session())
        return scores.score_table(self.run, fit)

    @_as_the_command()
    def save(self, folder: PathLike, report: bool = True, jobs: int | None = None) -> Path:
        """Write the run's folder, with figures and report.html unless `report` is false."""
        pipeline.save(self.run, Path(folder), report, jobs or default_jobs())
        return Path(folder)

    def __repr__(self) -> str:
        run = self.run
        size = f"{len(self._results):,} results on {len(run.images):,} images"
        return "\n".join([f"<Result {run.name!r}: {run.label}, {size}>", *self.notes])

    @cached_property
    def _metrics(self) -> pd.DataFrame:
        return metrics_table(self.run)

    @property
    def _results(self) -> pd.DataFrame:
        table = self._metrics
        return table[(table["measure"] == self.run.measure.name) & ~table["is_total"]]

    @property
    def _scored(self) -> pd.DataFrame:
        table = self._results
        scored = np.array([series.scored for series in self.run.series])[table["series"]]
        return table.loc[table["variant"] == scored]

    def _one(self, table: pd.DataFrame, where: Mapping[str, object]) -> tuple[Series, int, Trials]:
        """The series, variant and trials of the one row that `where` picks."""
        chosen = np.ones(len(table), bool)
        for column, value in where.items():
            if column not in KEY_COLUMNS:
                raise InputError(f"'{column}' is not a column. {suggest(column, KEY_COLUMNS)}")
            values = table[column].astype(str).fillna("")
            if not (values == str(value)).any():
                raise InputError(f"No result has {column}={value!r}. {suggest(str(value), values)}")
            chosen &= (values == str(value)).to_numpy()
        table = table[chosen]
        if table.empty:
            raise InputError(f"No result has these values of {listing(where)} together.")
        if len(table) > 1:
            differing = [key for key in KEY_COLUMNS if table[key].nunique(dropna=False) > 1]
            raise InputError(f"{len(table)} results match. Choose one by {listing(differing)}.")
        series, row = self.run.series[table["series"].iloc[0]], table.iloc[0]
        groups = (g for alike in self.run.groupings(series.folds).values() for g in alike)
        own = (group.trials for group in groups if group.name == row["group"])
        trials = next(own, self.run.objective.trials(series.splits))
        return series, row["variant"], trials


@_as_the_command()
def run(
    config: PathLike | Mapping[str, Any],
    images: ArrayLike | None = None,
    labels: pd.DataFrame | Mapping[str, ArrayLike] | ArrayLike | None = None,
    *,
    landmarks: ArrayLike | None = None,
    overrides: Iterable[str] = (),
    name: str | None = None,
    out: PathLike | None = None,
    report: bool = True,
    jobs: int | None = None,
    scheduler: str | None = None,
) -> Result:
    """Run a config file or dict. Bad input raises `InputError`.

    Parameters
    ----------
    images, labels : take the place of `dataset`. Images are (n, height, width), grey or with a
        last axis of colour. Labels are a table, whose `subject` column keeps people apart, or
        the label's column alone. They are made grey, unless `dataset` is {"colour": True}.
    landmarks : (n, points, 2) of x, y in `images`, for shape, texture and appearance.
    overrides : as `--set` takes them, such as "dataset.size=64x64".
    out : write the run's folder, `out/name`. By default nothing is written but the cache.
    """
    if (images is None) != (labels is None):
        raise InputError("Give images and labels together.")
    if images is None and landmarks is not None:
        raise InputError("Give landmarks with images, or name their files in dataset.landmarks.")
    if jobs is not None and jobs < 1:
        raise InputError("jobs must be 1 or more.")
    source = config if isinstance(config, Mapping) else Path(config)
    if isinstance(source, Mapping) and images is not None:
        source = {"label": "label", **source}
    overrides = [overrides] if isinstance(overrides, str) else overrides
    experiment, *others = read_config(source, overrides, name, needs_dataset=images is None)
    if others:
        raise InputError("This config lists several data sets or labels. Run each on its own.")
    folder = None if out is None else named_folder(Path(out), experiment.name)
    if folder:
        check_replaceable(folder)

    faces, session = None, pipeline.Session(jobs or default_jobs(), scheduler)
    if images is not None and labels is not None:
        faces = from_arrays(
            images,
            labels,
            experiment.label,
            task=experiment.stated_task,
            colour=experiment.colour,
            landmarks=landmarks,
            jobs=session.jobs,
            cache=session.cache,
        )
    command = "" if faces else "facebench run config.yaml"
    result = Result(pipeline.evaluate(experiment, session, command, faces))
    if folder:
        result.save(folder, report, jobs)
    return result


def load(folder: PathLike) -> Result:
    """Open a run's folder. This needs no images and runs none of the code that its config names."""
    return Result(read_run(Path(folder)))


@_as_the_command()
def compare(
    *runs: Result | PathLike,
    baseline: str | None = None,
    counts: Counts | None = None,
    by: By = REPORT_BY,
    every_rule: bool = True,
) -> pd.DataFrame:
    """The table of `facebench compare`, for results or their folders.

    `counts` is as `--at`: "1:10,40", or [range(1, 11), 40].
    """
    opened = [(each if isinstance(each, Result) else load(each)).run for each in runs]
    return comparing.compare(opened, baseline, counts, by, every_rule).results
