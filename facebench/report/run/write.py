"""The part of a run's folder that is made from its stored results, for people."""

from pathlib import Path
from pkgutil import resolve_name

import pandas as pd

from facebench.analysis.accuracy import ACCURACY_COLUMNS, accuracy_rows
from facebench.analysis.metrics import CSV_COLUMNS, metrics_table
from facebench.report.render.markup import write_tables
from facebench.report.run.summary import as_reported, detail_tables, main_tables
from facebench.results.csv_files import write_csv
from facebench.results.model import Run


def write_report(run: Run, folder: Path, draw: bool, jobs: int) -> pd.DataFrame:
    """Write the CSV files, tables/ and, with `draw`, answers.csv, figures/ and report.html.

    Returns the long table.
    """
    metrics = metrics_table(run)
    write_csv(metrics[CSV_COLUMNS], folder / "metrics.csv")
    if len(accuracy := accuracy_rows(metrics)):
        write_csv(accuracy[ACCURACY_COLUMNS], folder / "accuracy.csv")
    run, results = as_reported(run, metrics)
    tables, details = main_tables(run, results), detail_tables(run, results)
    write_tables([*tables, *details], folder / "tables", run.name)
    if run.objective.export:
        resolve_name(run.objective.export)(run, folder)
    if draw:
        # Imported here, since matplotlib alone would take a fifth of a short run.
        from facebench.report.run.page import draw_report

        draw_report(run, results, tables, details, folder, jobs)
    return metrics
