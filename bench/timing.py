"""Whole processes: their wall time, peak memory and output."""

import io
import os
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

FACEBENCH = Path(sys.executable).with_name("facebench")

# A child's peak memory starts at its parent's size, so a small process launches each one.
LAUNCHER = """
import os, signal, sys, time
figures, limit, *command = sys.argv[1:]
start = time.perf_counter()
child = os.posix_spawn(command[0], command, os.environ)
signal.signal(signal.SIGALRM, lambda *_: os.kill(child, signal.SIGKILL))
signal.setitimer(signal.ITIMER_REAL, float(limit))
_, status, usage = os.wait4(child, 0)
signal.alarm(0)
with open(figures, "w") as file:
    print(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss, file=file)
sys.exit(os.waitstatus_to_exitcode(status))
"""


class Failed(Exception):
    """A command ended with an error; the message is what it said."""


@dataclass
class Timing:
    seconds: float
    mib: float
    outputs: list[str]
    processor: float = 0
    stopped: bool = False  # at its time limit, which `seconds` then is

    @property
    def table(self):
        return pd.concat(pd.read_csv(io.StringIO(output)) for output in self.outputs)


def once(command, folder, home=None, limit=0):
    """Run a command in the folder, with an empty cache unless `home` is given."""
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        figures = Path(scratch) / "figures"
        done = subprocess.run(
            [sys.executable, "-S", "-c", LAUNCHER, figures, str(limit), *map(str, command)],
            cwd=folder,
            env=os.environ | {"FACEBENCH_HOME": str(home or scratch)},
            capture_output=True,
            text=True,
        )
        seconds, processor, peak = map(float, figures.read_text().split())
    mib = peak / (2**20 if sys.platform == "darwin" else 2**10)
    if limit and seconds >= limit:
        return Timing(limit, mib, [""], processor, stopped=True)
    if done.returncode:
        raise Failed(done.stderr.strip() or f"exit status {done.returncode}")
    return Timing(seconds, mib, [done.stdout], processor)


def side_by_side(commands, folder, runs, home=None):
    """Each command's median time and highest peak. They take turns, so drift affects all alike."""
    rounds = [[once(command, folder, home) for command in commands] for _ in range(runs)]
    return [
        Timing(
            statistics.median(each.seconds for each in timings),
            max(each.mib for each in timings),
            [each.outputs[0] for each in timings],
        )
        for timings in zip(*rounds, strict=True)
    ]


def product_rate():
    """This machine's double-precision matrix products, in GFLOP/s on all cores."""
    import numpy as np

    a = np.random.default_rng(0).random((2000, 2000))
    times = []
    for _ in range(5):
        start = time.perf_counter()
        a @ a
        times.append(time.perf_counter() - start)
    return 2 * len(a) ** 3 / min(times) / 1e9
