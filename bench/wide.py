"""Every method, classifier, task and command at four sizes, beside the fastest plain script.

Each time is a whole process with an empty cache. The faces are crowd.py's, which needs FEI.
"""

import argparse
import compileall
import csv
import os
import sys
import tempfile
from dataclasses import astuple, fields
from pathlib import Path

import pandas as pd
from crowd import kept_crowd
from wide_cells import HERE, Cell, Figures
from wide_rows import ROWS, SIZES
from wide_table import INTERFACES, markdown


def read_options():
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("rows", nargs="*", metavar="ROW", help=f"any of {', '.join(ROWS)}")
    add("--sizes", nargs="+", type=int, choices=SIZES, default=SIZES)
    add("--interfaces", nargs="+", choices=list(INTERFACES), default=list(INTERFACES))
    add("--runs", type=int, default=1, help="how many to take the median of")
    add("--limit", type=float, default=60, help="the seconds at which a script is stopped")
    add("--sets", type=Path, help="a folder that keeps the faces between runs")
    add("--csv", type=Path, default=Path(os.devnull), help="gets every process's figures")
    add("--network", type=Path, help="an ONNX face network of 112x112, for the row `network`")
    options = parser.parse_args()
    if unknown := set(options.rows) - set(ROWS):
        parser.error(f"no such row: {', '.join(unknown)}")
    if "network" in options.rows and not options.network:
        parser.error("the row `network` needs --network")
    options.rows = options.rows or [name for name in ROWS if name != "network" or options.network]
    return options


def measure(options, scratch):
    for size in options.sizes:
        table, folder = kept_crowd(options.sets or scratch / "sets", size), scratch / str(size)
        folder.mkdir()
        if options.network:
            (folder / "network.onnx").symlink_to(options.network.absolute())
        for name in (name for name in options.rows if size in ROWS[name].sizes):
            cell = Cell(name, size, table, folder, options.limit)
            if ours := [side for side in options.interfaces if side in cell.commands()]:
                yield from map(cell.time, [*ours, "script"] * options.runs)


def main():
    options, found = read_options(), []
    # As pip does on installing it, and did for the scripts' libraries.
    for code in (HERE.parent / "facebench", HERE):
        compileall.compile_dir(code, quiet=1)
    with tempfile.TemporaryDirectory() as scratch, options.csv.open("w", 1, newline="") as file:
        lines = csv.writer(file)
        lines.writerow(field.name for field in fields(Figures))
        for each in measure(options, Path(scratch)):
            found.append(each)
            lines.writerow(astuple(each))
            outcome = each.failure or f"{each.seconds:.1f} s"
            print(f"{each.row}, {each.size:,}, {each.side}: {outcome}", file=sys.stderr)
    if not found:
        sys.exit("None of these rows has those sizes and interfaces.")
    print(markdown(pd.DataFrame(found)))


if __name__ == "__main__":
    main()
