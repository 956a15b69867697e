"""The wide table in Markdown, from the figures of its processes.

python bench/wide_table.py FIGURES.csv ...   # where files share a cell, the last one counts
"""

import sys
from statistics import geometric_mean

import pandas as pd
from crowd import PEOPLE
from wide_rows import EXPRESSION, MANY_PEOPLE, ROWS, SIZES

INTERFACES = {"command": "By command", "python": "From Python"}
A_POINT = 0.01 + 1e-9


def beside_scripts(figures):
    """A line for each row, size and interface, with the median of its runs and of the script's."""
    figures = figures.assign(failure=figures["failure"].astype(object).fillna(""))
    medians = figures.groupby(["row", "size", "side"], sort=False, as_index=False).agg(
        {"seconds": "median", "score": "median", "stopped": "max", "failure": "max"}
        | {"measure": "first"}
    )
    is_script = medians["side"] == "script"
    cells = medians[~is_script].merge(medians[is_script], on=["row", "size"], suffixes=("", "_s"))
    timed = cells["failure"].eq("") & cells["failure_s"].eq("")
    shortfall = (cells["score_s"] - cells["score"]) * cells["measure"].eq("eer").map(
        {True: -1, False: 1}
    )
    speedup = (cells["seconds_s"] / cells["seconds"]).where(timed)
    return cells.assign(speedup=speedup, worse=shortfall > A_POINT).sort_values(
        "side", kind="stable"
    )


def times(speedup, at_least=False):
    digits = 2 if speedup < 1 else 1 if speedup < 10 else 0
    return f"{'>' * bool(at_least)}{speedup:.{digits}f}x"


def cell_text(cells):
    if cells.empty:
        return ""
    if cells["failure"].any():
        return "**failed**"
    first = cells.iloc[0]
    if first.failure_s:
        return f"{first.seconds:.1f} s, script failed"
    stopped = f" (>{first.seconds_s:g})" * bool(first.stopped_s)
    speedup = times(first.speedup, first.stopped_s)
    return f"{first.seconds:.1f} s, {speedup}{stopped}{' †' * bool(cells['worse'].any())}"


def mean_text(cells):
    cells = cells.dropna(subset="speedup")
    return times(geometric_mean(cells["speedup"]), cells["stopped_s"].any()) if len(cells) else ""


def line(*texts):
    return f"| {' | '.join(texts)} |"


def table(cells):
    sizes = [size for size in SIZES if size in set(cells["size"])]
    heads = [
        f"{size:,} " + (f"of {PEOPLE[size]:,} people" if size == MANY_PEOPLE else "images")
        for size in sizes
    ]
    yield line("Work", *heads)
    yield "|---|" + "--:|" * len(sizes)
    for name, row in ROWS.items():
        if len(own := cells[cells["row"] == name]):
            title = row.title + " \\*" * (row.only is EXPRESSION)
            title += f" (to {max(row.sizes):,} images)" * (row.sizes != SIZES)
            yield line(title, *(cell_text(own[own["size"] == size]) for size in sizes))
    for side, own in cells.groupby("side"):
        title = f"**{INTERFACES[side]}: {mean_text(own)}**"
        means = (mean_text(own[own["size"] == size]) for size in sizes)
        yield line(title, *(mean and f"**{mean}**" for mean in means))
    yield (
        "\nA cell has the command's seconds (Python's, if only that was timed) and the speed-up "
        "over the script. (>60) is a script stopped at so many seconds, which count as its time. "
        "The last rows are geometric means, without any failed cell. Faces are classified by "
        f"expression, but the {PEOPLE[MANY_PEOPLE]:,} people by identity, except in rows marked "
        "\\*, which train a machine for each class. "
        "† scores over a point worse than the script."
    )


def listed(heading, cells, describe):
    """One entry for each row and size."""
    entries = [
        f"{ROWS[name].title} at {size:,} ({describe(own)})"
        for name in ROWS
        for size, own in cells[cells["row"] == name].groupby("size")
    ]
    return f"\n{heading}: {'; '.join(entries) or 'none'}."


def markdown(figures):
    cells = beside_scripts(figures)

    def speedups(own):
        return ", ".join(f"{times(c.speedup, c.stopped_s)} {c.side}" for c in own.itertuples())

    def scores(own):
        first = own.iloc[0]
        return f"{first.measure} {100 * first.score:.1f} against {100 * first.score_s:.1f}"

    def failures(own):
        return own["failure"].max() or f"the script: {own['failure_s'].max()}"

    lists = [
        listed("Under 1x", cells[cells["speedup"] < 1], speedups),
        listed("Over a point worse", cells[cells["worse"]], scores),
        listed("Failed", cells[cells["speedup"].isna()], failures),
    ]
    return "\n".join([*table(cells), *lists])


if __name__ == "__main__":
    files = pd.concat(pd.read_csv(path).assign(file=n) for n, path in enumerate(sys.argv[1:]))
    last = files.groupby(["row", "size", "side"])["file"].transform("max")
    print(markdown(files[files["file"] == last]))
