"""Everything that needs drawing: figures/, the measures' tables, answers.csv and report.html."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from pkgutil import resolve_name

import yaml

from facebench.analysis.learning import at_largest_size
from facebench.analysis.metrics import metrics_table
from facebench.analysis.performance import Performance, results_of
from facebench.report.plots.canvas import Plot, saving_plots
from facebench.report.protocol import citations, protocol
from facebench.report.render.markup import write_tables
from facebench.report.render.table import Table
from facebench.report.results import representative
from facebench.report.run.answers import write_answers
from facebench.report.run.figures import accuracy_plots, main_plot
from facebench.report.run.learning_figures import learning_plots
from facebench.report.run.model_figures import model_plots
from facebench.results.model import Run


def draw_report(
    run: Run,
    results: Sequence[Performance],
    tables: Sequence[Table],
    details: Sequence[Table],
    folder: Path,
    jobs: int,
) -> None:
    inner = representative(results_of(run, metrics_table(run, measures=[run.measure], inner=True)))
    learning = list(learning_plots(run, results))
    results, inner = at_largest_size(results), at_largest_size(inner)
    report = run.objective.report
    own_plots, own_tables = resolve_name(report)(run, results) if report else ([], [])
    plots = [*learning, *accuracy_plots(run, results, inner)]
    main = main_plot(learning or plots)
    plots = [*(plot for plot in plots if plot is not main), *model_plots(run, inner)]
    lead = [main]
    if main.in_column:
        lead.append(Plot(f"{main.name}-column", main.caption, main.in_column))
    with saving_plots([*lead, *own_plots, *plots], folder / "figures", jobs):
        # Imported here, so that jinja2 loads while other processes draw.
        from facebench.report.render.html import embedded, write_page
        from facebench.report.run.finding import findings

        found, remark = findings(run)
        write_tables(measures := list(own_tables), folder / "tables", run.name)
        answers = write_answers(run, folder)

    kept = ("fingerprint", "seed", "versions")
    write_page(
        folder / "report.html",
        "run.html",
        run=run,
        findings=found,
        remark=remark,
        tables=tables,
        details=details,
        answers=answers,
        lead=embedded(lead, folder),
        pictures=embedded(plots, folder),
        measure_pictures=embedded(own_plots, folder),
        measures=measures,
        protocol=protocol(run),
        citations=citations(run),
        config=_yaml(run.config),
        provenance=_yaml({key: run.provenance[key] for key in kept if key in run.provenance}),
    )


def _yaml(values: Mapping[str, object]) -> str:
    return yaml.safe_dump(values, sort_keys=False, allow_unicode=True, default_flow_style=None)
