"""The peak memory of the wide table's hungriest runs, beside facebench's own estimate of it."""

import argparse
import tempfile
from pathlib import Path

from crowd import kept_crowd
from timing import FACEBENCH, Failed, once
from wide_rows import ROWS, SIZES

from facebench.cache import Cache
from facebench.config.experiment import read_config
from facebench.errors import InputError
from facebench.pipeline import Session, load_faces
from facebench.runner.memory import bytes_needed, jobs_that_fit
from facebench.runner.plan import make_plan

HUNGRY = ["pca", "gabor", "combined", "local", "svm", "fisherfaces", "holistic"]
FACTOR = 2  # the estimate's target


def estimate(config):
    (experiment,), session = read_config(config), Session(cache=Cache())
    plan = make_plan(experiment, load_faces(experiment, session))
    return bytes_needed(plan, jobs_that_fit(plan, session.jobs)) / 2**20


def cell(config):
    try:
        expected = estimate(config)
        peak = once([FACEBENCH, "run", config, "--no-report"], config.parent).mib
    except (Failed, InputError) as error:
        return f"**failed**: {str(error).splitlines()[-1]}"
    missed = " **missed**" * (not 1 / FACTOR <= expected / peak <= FACTOR)
    return f"{peak:,.0f} / {expected:,.0f}{missed}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", default=HUNGRY, metavar="ROW", help="runs of wide.py")
    parser.add_argument("--sizes", nargs="+", type=int, choices=SIZES, default=SIZES[:3])
    parser.add_argument("--sets", type=Path, help="a folder that keeps the faces between runs")
    options = parser.parse_args()
    heads = " | ".join(f"{size:,} images" for size in options.sizes)
    print(f"| Peak / estimate, MiB | {heads} |\n|---|{'--:|' * len(options.sizes)}")
    with tempfile.TemporaryDirectory() as scratch:
        tables = {size: kept_crowd(options.sets or Path(scratch), size) for size in options.sizes}
        for row in (ROWS[name] for name in options.rows):
            cells = [cell(row.write_config(table, size, scratch)) for size, table in tables.items()]
            print(f"| {row.title} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
