import csv
import io
import re
import shutil
import subprocess
from contextlib import redirect_stdout
from dataclasses import replace
from xml.etree import ElementTree

import pytest
from made_up import HOSTILE
from rich.cells import cell_len

from facebench.cli import show
from facebench.report.render.latex import to_latex
from facebench.report.render.latex_text import latex_text
from facebench.report.render.markup import to_csv, to_html, to_markdown
from facebench.report.render.table import Heading, Table, header, highest, one_line
from facebench.text import from_spreadsheet_text

NAMES = (*HOSTILE, "*a", "!`", '"q"--', "Ąžệß", "\N{GRINNING FACE}\u202e", "x" * 300)
SHOWN = [one_line(name) for name in NAMES]


def hostile_table():
    headings = header("name", *((name, name) for name in NAMES))
    return Table(
        "t", " ".join(NAMES), headings, [[name] * (len(NAMES) + 1) for name in NAMES], NAMES
    )


def numbered_table(rows, spans):
    headings = header("row", *((f"span {s}", part) for s in range(spans) for part in "ab"))
    cells = [[f"r{r}", *(f"{r}.{c}%" for c in range(2 * spans))] for r in range(rows)]
    return Table("t", "title", headings, cells, ["note"], breaks=[1])


def in_terminal(table, monkeypatch, width=80):
    monkeypatch.setenv("COLUMNS", str(width))
    with redirect_stdout(io.StringIO()) as printed:
        show.show_table(table)
    return printed.getvalue()


def test_headings_span_only_under_the_same_parent():
    rows = header("x", ("a", "p", "1"), ("a", "p", "2"), ("b", "p", "1"))
    assert rows[0] == [Heading(""), Heading("a", 2), Heading("b")]
    assert rows[1] == [Heading(""), Heading("p", 2), Heading("p")]
    assert header("x", ("", "y")) == [[Heading("x"), Heading("y")]]


def test_a_split_keeps_spans_whole_and_repeats_labels():
    parts = numbered_table(2, 3).split(lambda part: len(part.columns) <= 4)
    assert [part.rows[1] for part in parts] == [["r1", f"1.{c}%", f"1.{c + 1}%"] for c in (0, 2, 4)]


def test_csv_holds_no_formula_and_reads_back():
    _, *rows = csv.reader(io.StringIO(to_csv(hostile_table())))
    assert not any(cell.startswith("=") for row in rows for cell in row)
    assert [from_spreadsheet_text(row[1]) for row in rows] == SHOWN


def test_html_keeps_text_as_text():
    tree = ElementTree.fromstring(to_html(hostile_table()))
    assert [row[1].text for row in tree.find(".//tbody")] == SHOWN


def test_markdown_keeps_text_as_text():
    from markdown_it import MarkdownIt

    page = MarkdownIt().enable("table").render(to_markdown(hostile_table()))
    tree = ElementTree.fromstring(f"<div>{page}</div>")
    assert [row[1].text for row in tree.find(".//tbody")] == SHOWN
    assert not list(tree.find(".//tbody").iterfind(".//td/*"))


def test_latex_spells_accents_and_names_what_it_cannot():
    assert latex_text("Jose\u0301_김 50%") == r"Jos\'{e}\_{[U+AE40]} 50\%"


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_latex_compiles_whatever_the_names_and_size(tmp_path):
    tables = [hostile_table(), numbered_table(2600, 1), numbered_table(3, 20), numbered_table(0, 1)]
    body = "\\clearpage".join(map(to_latex, tables))
    source = rf"\documentclass{{article}}\usepackage{{booktabs}}\begin{{document}}{body}"
    (tmp_path / "t.tex").write_text(source + r"\end{document}", "ascii")
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "-draftmode", "t.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-1500:]
    assert "Float too large" not in done.stdout


@pytest.mark.parametrize("width", [40, 80, 200])
def test_the_terminal_shows_every_cell_within_its_width(monkeypatch, width):
    table = numbered_table(3, 20)
    text = in_terminal(table, monkeypatch, width)
    assert {cell for row in table.rows for cell in row} <= set(text.split())
    assert max(map(cell_len, text.splitlines())) <= width


def test_the_terminal_wraps_long_names_and_obeys_nothing(monkeypatch):
    table = Table("t", "title", header("name", "n"), [[name, "1"] for name in NAMES])
    text = in_terminal(table, monkeypatch)
    assert "[red]" in text
    assert "\x1b" not in text
    assert text.count("x") >= 300
    assert max(map(cell_len, text.splitlines())) <= 80


def test_latex_counts_long_spanning_headings_when_it_chooses_a_float():
    columns = [(f"method {n}, reciprocal_borda", "recall") for n in range(4)]
    table = Table("t", "title", header("class", *columns), [["a", *"1234"]])
    assert "{table*}" in to_latex(table)
    assert "{table*}" not in to_latex(numbered_table(2, 1))


SIGNS = "45° ≥40 ≤ ≠ ≈ ± → ✓ µm λ Ω Δ x² CO₂ ½ ℃ … “a” £ §"


def test_latex_spells_signs_as_themselves():
    assert latex_text("45° ≥40 λ x² a-b--c") == (
        r"45$^\circ$ $\geq$40 $\lambda$ x\textsuperscript{2} a-b-{}-c"
    )
    assert "U+" not in latex_text(SIGNS)


def test_advice_stays_out_of_latex_and_the_best_is_bold_wherever_it_can_be(monkeypatch):
    table = replace(numbered_table(2, 30), advice=["try this"], best={(1, 59)}, key=["the key"])
    latex, markdown, html = to_latex(table, "my run%"), to_markdown(table), to_html(table)
    terminal = in_terminal(table, monkeypatch)
    media = latex, markdown, html, terminal
    assert ["try this" in text for text in media] == [False, True, True, True]
    assert ["the key" in text for text in media] == [True, True, True, False]
    assert re.findall(r"textbf{(.*?)}", latex) == [r"1.58\%"]  # though the table was split
    assert re.findall(r"\\label{(.*?)}", latex) == ["tab:my-run-:t"]
    assert "**1.58%**" in markdown
    assert '<td class="best">1.58%' in html


def test_ties_are_all_best_unless_nothing_is_worse():
    nan = float("nan")
    rivals = [{(0, 1): nan, (1, 1): 2, (2, 1): 2, (3, 1): 1}, {(0, 2): 5, (1, 2): 5}, {}]
    assert highest(rivals) == {(1, 1), (2, 1)}


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_no_table_overflows_a_two_column_article(tmp_path):
    greek = "".join(chr(code) for code in range(0x391, 0x3CA) if code != 0x3A2)
    letters = [*map(chr, range(33, 127)), *SIGNS.split(), "김", "é"]
    tables = [numbered_table(60, spans) for spans in (1, 3, 4, 7, 20)]
    tables.append(Table("t", "title", header("a", "b"), [[greek, "W" * 99], [SIGNS, "김" * 40]]))
    # As many of each character as a column is thought to hold, plain and in bold.
    for text in letters:
        for best in ((), {(0, 1)}):
            wider = (
                Table("t", "title", header("", "", ""), [["", *[text * n] * 2]], best=best)
                for n in range(34 // len(text), 0, -1)
            )
            tables.append(next(table for table in wider if "{table*}" not in to_latex(table)))
    # The box would hide an overflow from TeX.
    body = "\\clearpage".join(map(to_latex, tables)).replace(r"\makebox[\linewidth]", r"\mbox")
    source = r"\documentclass[twocolumn,a4paper]{article}\usepackage{booktabs}\begin{document}"
    (tmp_path / "t.tex").write_text(source + body + r"\end{document}", "ascii")
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "-draftmode", "t.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout[-1500:]
    assert not re.findall("(?:Overfull|Float too large).*", done.stdout)
