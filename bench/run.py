"""Times facebench beside its peers, and prints one table. docs/performance.md explains it.

The rows need FEI, Yale B or London (`facebench datasets`), and are skipped without them.
"""

import argparse
import compileall
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import inputs
import pandas as pd
from crowd import gender_in_ten_folds
from timing import FACEBENCH, Timing, product_rate, side_by_side

from facebench.datasets import is_present, known_set

HERE = Path(__file__).resolve().parent
SCRIPT = [sys.executable, HERE / "plain_sklearn.py"]
CURVES = {"method": ["pca", "wpca"], "classifier": "nearest", "folds": {"column": "fold"}}
GALLERY = {"folds": {"train": {"condition": "train"}}, "report_by": "condition"}
TABLE = GALLERY | {
    "method": ["holistic", "local", {"name": "pca", "variance": 0.99, "classifier": "nearest"}],
    "classifier": ["loglc", "lbnc", "perc", "mlp", "fisher"],
    "fusion": "all",
}
RECOGNISERS = {
    "pca": ("eigen", {"components": 262}),
    "fisherfaces": ("fisher", {"classifier": {"name": "nearest", "distance": "cosine"}}),
    "lbp": ("lbph", {}),
}


@dataclass
class Row:
    work: str
    ours: Timing
    peer: Timing | None = None
    ratio: float | None = None  # the targets
    seconds: float | None = None
    mib: float | None = None
    check: tuple[str, bool] = ("", True)

    def __str__(self):
        ours, peer = self.ours, self.peer
        speedup = peer.seconds / ours.seconds if peer else 0
        targets = [
            (f"{self.ratio}x", speedup >= self.ratio) if self.ratio else None,
            (f"{self.seconds} s", ours.seconds < self.seconds) if self.seconds else None,
            (f"{self.mib} MiB", ours.mib < self.mib) if self.mib else None,
            self.check if self.check[0] else None,
        ]
        verdicts = [text + ("" if met else " **missed**") for text, met in filter(None, targets)]
        beside = (
            [f"{peer.seconds:.2f}", f"{peer.mib:,.0f}", f"{speedup:.1f}x"] if peer else [""] * 3
        )
        cells = [self.work, f"{ours.seconds:.2f}", f"{ours.mib:,.0f}", *beside, "; ".join(verdicts)]
        return f"| {' | '.join(cells)} |"


@dataclass
class Bench:
    folder: Path
    runs: int
    opencv_python: Path | None

    def time(self, *commands, runs=None, home=None):
        return side_by_side(commands, self.folder, runs or self.runs, home)

    def accuracy(self, name):
        return pd.read_csv(self.folder / "results" / name / "accuracy.csv")

    def start(self):
        commands = [FACEBENCH, "--help"], [sys.executable, "-c", "import facebench.pipeline"]
        bare, imports, sklearn = self.time(*commands, [sys.executable, "-c", "import sklearn"])
        yield Row("`--help`", bare, seconds=0.3)
        yield Row("The imports of a run, beside `import sklearn`", imports, sklearn)

    def curves(self):
        table = inputs.fei_gender(self.folder / "fei", "128x128")
        run = [FACEBENCH, "run", inputs.write_config(table, "curves", **CURVES)]
        peer, drawn, bare = self.time([*SCRIPT, "curve", table], run, [*run, "--no-report"])
        gaps = (
            self.accuracy("curves")["correct"] - peer.table["correct"].groupby(level=0).first()
        ).abs()
        check = f"{(gaps == 0).sum()} of {len(gaps)} accuracies equal", gaps.max() <= 1
        yield Row("FEI curves, `--no-report`", bare, peer, ratio=20, mib=500, check=check)
        yield Row("FEI curves, with figures", drawn, peer, ratio=10, mib=500)
        yield self.repeated("FEI curves", run)

    def table(self):
        table = inputs.yale_b(self.folder / "yaleb", "51x55")
        run = [FACEBENCH, "run", inputs.write_config(table, "table", **TABLE)]
        peer, bare = self.time([*SCRIPT, "table", table], [*run, "--no-report"])
        ours, theirs = (
            100 * (each["correct"] / each["n"]).mean()
            for each in (self.accuracy("table"), peer.table)
        )
        check = f"mean accuracy {ours:.1f} against {theirs:.1f}", ours > theirs - 1
        yield Row("Yale B table, `--no-report`", bare, peer, ratio=5, check=check)
        yield self.repeated("Yale B table", run)
        yield Row("`report` on it", *self.time([FACEBENCH, "report", "results/table"]), seconds=4)

    def repeated(self, work, run):
        self.time([*run, "--no-report"], runs=1, home=self.folder / "home")
        (again,) = self.time([*run, "--no-report"], home=self.folder / "home")
        return Row(f"{work} again, from the cache", again, seconds=2)

    def opencv(self):
        table = inputs.yale_b(self.folder / "yaleb84", "84x96")
        methods = [{"name": name, **keys} for name, (_, keys) in RECOGNISERS.items()]
        config = inputs.write_config(table, "three", method=methods, **GALLERY)
        peer, api, whole = self.time(
            [self.opencv_python, HERE / "opencv_peer.py", table],
            [sys.executable, HERE / "recognisers.py", table],
            [FACEBENCH, "run", config, "--no-report"],
        )

        def shortfall(ours, theirs):
            gap = (theirs - ours).max()
            return (
                ("as accurate on every subset", True) if gap <= 0 else (f"{gap:.0f} worse", False)
            )

        both = [each.table.groupby(["method", "condition"]).median() for each in (api, peer)]
        for name, _ in RECOGNISERS.values():
            ours, theirs = (each.loc[name] for each in both)
            times = (
                Timing(ours["seconds"].max(), api.mib, []),
                Timing(theirs["seconds"].max(), peer.mib, []),
            )
            check = shortfall(ours["correct"], theirs["correct"])
            yield Row(f"OpenCV's {name}, fit and predict from Python", *times, ratio=2, check=check)
        found = self.accuracy("three").replace(
            {name: peer for name, (peer, _) in RECOGNISERS.items()}
        )
        check = shortfall(found.set_index(["method", "condition"])["correct"], both[1]["correct"])
        yield Row("OpenCV's three, whole process", whole, peer, ratio=2, check=check)

    def compare(self):
        for count in (None, 4000):
            table = inputs.fei_gender(self.folder / f"compare{count}", "24x24", count)
            config = inputs.write_config(table, "one", components="1:359", **CURVES)
            self.time([FACEBENCH, "run", config, "--no-report"], runs=1)
            runs = [self.folder / f"copies{count}" / str(index) for index in range(10)]
            for copy in runs:
                shutil.copytree(self.folder / "results" / "one", copy)
            commands = [FACEBENCH, "compare", *runs, "--no-report"], [FACEBENCH, "report", runs[0]]
            compared, drawn = self.time(*commands)
            images = f"{count or 400:,} images"
            yield Row(f"`compare`, ten runs of 718 results, {images}", compared, seconds=3)
            yield Row(f"`report`, {images}", drawn, seconds=4)

    def loading(self):
        script = [sys.executable, HERE / "loading.py"]
        for count in (50, 500):
            photos = self.folder / f"photos{count}"
            subprocess.run([*script, "make", photos, "--count", str(count)], check=True)
            ours, peer = self.time([*script, "ours", photos], [*script, "plain", photos])
            targets = {"ratio": 3, "mib": 1024} if count == 500 else {}
            yield Row(f"Loading {count} 12-megapixel JPEGs", ours, peer, **targets)
            shutil.rmtree(photos)

    def large(self):
        table = gender_in_ten_folds(self.folder / "large", 4000, 128)
        config = inputs.write_config(table, "large", components="1:200", **CURVES)
        ours, peer = self.time(
            [FACEBENCH, "run", config, "--no-report"], [*SCRIPT, "curve", table, 200, "randomized"]
        )
        yield Row("4,000 images at 128x128, curves to 200", ours, peer, ratio=5, mib=2048)

    def huge(self):
        for count in (5000, 50_000):
            table = gender_in_ten_folds(self.folder / f"huge{count}", count, 64)
            config = inputs.write_config(table, "huge", components="1:200", **CURVES)
            (ours,) = self.time([FACEBENCH, "run", config, "--no-report"], runs=1)
            yield Row(f"{count:,} images at 64x64, curves to 200 (one run)", ours, mib=3072)

    def banca(self):
        for tests_each in (90, 900):
            table = inputs.banca_sized(self.folder / f"banca{tests_each}", tests_each)
            config = inputs.write_config(table, "banca", **TABLE)
            (ours,) = self.time([FACEBENCH, "run", config, "--no-report"], runs=1)
            work = f"BANCA's size, {52 * tests_each:,} test images (one run)"
            yield Row(work, ours, mib=2048)


NEEDS = {
    "start": None,
    "curves": "fei",
    "table": "yaleb",
    "opencv": "yaleb",
    "compare": "fei",
    "loading": None,
    "large": "fei",
    "huge": "fei",
    "banca": "fei",
    "wide": "fei",
    "memory": "fei",
    "eyes": "london",
    "coverage": None,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="*", metavar="ROW", help=f"any of {', '.join(NEEDS)}")
    parser.add_argument("--runs", type=int, default=3, help="how many to take the median of")
    parser.add_argument("--opencv-python", type=Path, help="has opencv-contrib-python-headless")
    parser.add_argument("--sets", type=Path, help="keeps the faces of wide and memory between runs")
    options = parser.parse_args()
    if unknown := set(options.only) - set(NEEDS):
        parser.error(f"no such row: {', '.join(unknown)}")
    names = options.only or list(NEEDS)
    skipped = {name: NEEDS[name] for name in names if NEEDS[name] and not is_present(NEEDS[name])}
    if "opencv" in names and not options.opencv_python:
        skipped["opencv"] = "--opencv-python"
    names = [name for name in names if name not in skipped]

    # As pip does on installing it, and did for the peers' libraries.
    compileall.compile_dir(HERE.parent / "facebench", quiet=1)
    print(f"Matrix products run at {product_rate():.0f} GFLOP/s here.\n")
    if in_table := [name for name in names if hasattr(Bench, name)]:
        print("| Work | Seconds | MiB | Peer's seconds | Peer's MiB | Speed-up | Targets |")
        print("|---|--:|--:|--:|--:|--:|---|")
    for name in in_table:
        with tempfile.TemporaryDirectory() as folder:
            python = options.opencv_python and options.opencv_python.absolute()
            for row in getattr(Bench(Path(folder), options.runs, python), name)():
                print(row, flush=True)
    print(flush=True)
    with tempfile.TemporaryDirectory() as folder:
        for name in (name for name in names if name not in in_table):
            data = ["--sets", options.sets or folder] if name in ("wide", "memory") else []
            data += [known_set("london").location()] if name == "eyes" else []
            subprocess.run([sys.executable, HERE / f"{name}.py", *data], check=True)
            print(flush=True)
    for name, need in skipped.items():
        print(f"Skipped {name}, which needs {need}. `facebench datasets` shows what is here.")


if __name__ == "__main__":
    main()
