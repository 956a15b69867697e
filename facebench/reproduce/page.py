"""The reproduction's folder: README.md, evidence.md, figures/, tables/ and CSV files."""

from dataclasses import replace
from pathlib import Path

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

from facebench.analysis.accuracy import ACCURACY_COLUMNS, accuracy_table
from facebench.analysis.performance import ROUND_COUNTS, grouped, results_of
from facebench.report.plots.canvas import save_plots
from facebench.report.render.markup import markdown_text, to_markdown, write_tables
from facebench.report.run.summary import main_tables
from facebench.reproduce import claim_tables, claims, conclusions, method_tables, perception
from facebench.reproduce.evidence import BICEGO_SETS, DATASETS, EXPERIMENTS, PERCEPTION, Evidence
from facebench.reproduce.figures import plots
from facebench.results.csv_files import write_csv

RAN = "experiments.csv"  # the configs that a page was made from
PAGES = {"README.md": "page.md", "evidence.md": "evidence.md"}  # with their templates


def write_reproduction(evidence: Evidence, folder: Path, jobs: int = 1) -> None:
    runs = evidence.runs
    accuracy = {name: accuracy_table(run) for name, run in runs.items()}
    results = {name: results_of(run, accuracy[name]) for name, run in runs.items()}
    identity = {data: name for data in BICEGO_SETS if (name := f"identity_{data}") in runs}
    joined = method_tables.gains(evidence.group("joined"))

    made = [claim_tables.summary_table(evidence)]
    made += [claim_tables.table_one(data, results[name]) for data, name in identity.items()][:1]
    made += [
        claim_tables.choices_table(data, evidence) for data in evidence.datasets(claims.BICEGO)
    ]
    for data, name in identity.items():
        made += [
            replace(t, name=f"{t.name}-{data}") for t in main_tables(runs[name], results[name])
        ]
    if joined:
        made += [method_tables.methods_table(evidence), method_tables.gains_table(joined)]
    write_tables(made, folder / "tables", "reproduction")
    write_csv(claim_tables.tests_frame(evidence.tests), folder / "claims.csv")
    write_csv(_accuracy_frame(accuracy), folder / "accuracy.csv")
    write_csv(pd.DataFrame({"experiment": list(runs)}), folder / RAN)
    figures = list(plots(evidence))
    save_plots(figures, folder / "figures", jobs)

    environment = Environment(
        loader=PackageLoader("facebench.reproduce", "."),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"table": to_markdown, "text": markdown_text}
    environment.globals |= {
        "evidence": evidence,
        "claims": claims,
        "conclusions": conclusions,
        "claim_tables": claim_tables,
        "names": DATASETS,
        "identity": list(identity),
        "tables": {table.name: table for table in made},
        "figures": {figure.name: figure.caption for figure in figures},
        "gains": method_tables.gain_sentences(joined),
        "perception": perception.finding(results[PERCEPTION]) if PERCEPTION in runs else [],
        "present": grouped(runs, EXPERIMENTS.__getitem__),
        "missing": grouped(evidence.missing, lambda n: (EXPERIMENTS[n], evidence.missing[n])),
    }
    for name, template in PAGES.items():
        (folder / name).write_text(environment.get_template(template).render(), "utf-8", newline="")


def _accuracy_frame(accuracy: dict[str, pd.DataFrame]) -> pd.DataFrame:
    """Every result, but a curve only at the round counts."""

    def kept(table: pd.DataFrame) -> pd.DataFrame:
        is_curve = table.groupby("series")["components"].transform("nunique") > 1
        return table.loc[~is_curve | table["components"].isin(ROUND_COUNTS), ACCURACY_COLUMNS]

    parts = {name: kept(table) for name, table in accuracy.items()}
    return pd.concat(parts, names=["experiment"]).reset_index("experiment").round(4)
