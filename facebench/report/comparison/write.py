"""A comparison as text in one format, and as a folder for people."""

import json
from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from facebench.analysis.compare import Comparison
from facebench.report.comparison.overview import overview
from facebench.report.comparison.phrases import UNCLEAR_KEY, method_notes
from facebench.report.comparison.tables import (
    EXPLANATIONS,
    MOST_ROOMY_SECTIONS,
    brief_tables,
    full_tables,
)
from facebench.report.render.latex import to_latex
from facebench.report.render.latex_text import latex_text
from facebench.report.render.markup import markdown_text, to_markdown, write_tables
from facebench.report.render.table import Table, said_once
from facebench.results.csv_files import write_csv
from facebench.system import command_line

RESULTS_FILE = "comparison.csv"
OVERVIEW_KEY = "Ranges are 95% intervals. The best of many results is somewhat optimistic."


def write_comparison(
    comparison: Comparison, folder: Path, draw: bool, command: str = "", scope: str = ""
) -> None:
    """Write comparison.csv, tables/ and, with `draw`, figures/ and report.html.

    `scope` goes in the LaTeX labels.
    """
    write_csv(comparison.results, folder / RESULTS_FILE)
    write_tables(full_tables(comparison), folder / "tables", scope)
    if draw:
        # Imported here, since matplotlib takes longer than the whole comparison.
        from facebench.report.comparison.page import draw_comparison

        draw_comparison(comparison, folder, command)


def for_terminal(
    comparison: Comparison, at_counts: bool, is_browsing: bool
) -> tuple[Iterable[Table], list[str]]:
    """Tables, and the notes to follow them. Someone who named no run gets an overview of many."""
    if is_browsing and comparison.runs[1:] and len(comparison.standings) > MOST_ROOMY_SECTIONS:
        example = command_line("facebench", "compare", comparison.runs[-1].name)
        return overview(comparison), [
            f"{OVERVIEW_KEY} {UNCLEAR_KEY}",
            f"For one run's full ranking: {example}",
        ]
    tables = said_once(brief_tables(comparison, at_counts), EXPLANATIONS.__contains__)
    return tables, [" ".join(method_notes(comparison))]


def as_text(
    form: str,
    rows: pd.DataFrame,
    tables: Iterable[Table],
    notes: Iterable[str],
    scope: str = "",
    **summary: object,
) -> str:
    """As csv or json, from the rows; or as markdown or latex, from the tables and notes."""
    if form == "csv":
        return write_csv(rows, None)
    if form == "json":  # strict, so a figure that does not apply is null
        records = rows.astype(object).where(rows.notna(), None).to_dict("records")
        return json.dumps({**summary, "results": records}, indent=1, allow_nan=False) + "\n"
    is_latex = form == "latex"
    blocks = [to_latex(table, scope) if is_latex else to_markdown(table) for table in tables]
    text = latex_text if is_latex else markdown_text
    return "\n".join([*blocks, *(f"{text(note)}\n" for note in notes)])
