"""The manual's examples run, and its links, names and limits are true.

A page's fenced blocks are followed in order, in one folder of generated faces. A block that opens
with a comment such as `# best.yaml` is saved under that name. `Reader` has a method for each
language and each program, and any other fails the test.
"""

import inspect
import re
import shlex
import shutil
import sys
import tomllib
from contextlib import contextmanager
from pathlib import Path
from pkgutil import resolve_name
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from marked import make_marked, write_points
from synthetic import make_faces, write_faces
from tiny_networks import save_onnx

import facebench
from facebench import limits
from facebench.classifiers import CLASSIFIERS, REGRESSORS
from facebench.datasets.eyes import read_eyes
from facebench.datasets.sets.orl import ORL
from facebench.methods import METHODS
from facebench.preprocess import CONDITIONS, STEPS

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
FENCED = re.compile(r"^```(.*)\n((?s:.*?))^```\n", re.MULTILINE)
# What the reference's examples may leave out. Those of the README and the guide are whole.
ANY_STUDY = {"dataset": "{path: photos, table: labels.xlsx}", "label": "gender"}
WHOLE = ("README.md", "guide.md")


def blocks(page):
    """The language, file name (or None) and text of each block."""
    text = page.read_text("utf-8")
    assert not re.search(r"```|~~~|\n\n {4}", FENCED.sub("", text)), "a block that would not run"
    named = re.compile(r"(?:# (\w+\.\w+)\n)?")
    return [(language, named.match(body)[1], body) for language, body in FENCED.findall(text)]


@pytest.fixture(scope="module")
def shared_home(tmp_path_factory):
    return tmp_path_factory.mktemp("home")


@pytest.fixture(autouse=True)
def home(shared_home, monkeypatch):
    """One cache for all pages."""
    monkeypatch.setenv("FACEBENCH_HOME", str(shared_home))


@pytest.fixture(scope="module")
def files(tmp_path_factory, shared_home):
    """Every file that an example takes for granted, and the run of the guide's best.yaml."""
    folder = tmp_path_factory.mktemp("manual")
    shutil.copytree(ROOT / "configs", folder / "configs")
    images, table = make_faces(people=20, shots=2)
    write_faces(folder / "photos", images, table).unlink()
    sheet = table.drop(columns="shot").assign(rating=images.mean(axis=(1, 2)).round(2))
    sheet.rename(columns={"path": "Photo", "subject": "Person"}).to_excel(
        folder / "labels.xlsx", index=False
    )
    for name, rows in {"train": table[:32], "val": table[32:]}.items():
        rows[["path", "subject"]].to_csv(folder / f"label_{name}.csv", index=False)
    table[["subject", "gender"]].drop_duplicates().to_csv(folder / "people.csv", index=False)
    features = pd.DataFrame(images[:, :, 0], table["path"]).add_prefix("f")
    features.to_csv(folder / "features.csv")
    save_onnx(folder / "network.onnx")
    points = make_marked(people=20, shape=images.shape[1:])[1]
    write_points(folder / "templates", table["path"], points)
    # A search that finds no face is slow, so `align` is left only two.
    eyes = pd.DataFrame({"path": "photos/" + table["path"][2:]})
    eyes.assign(left_x=6, left_y=9, right_x=13, right_y=9).to_csv(folder / "eyes.csv", index=False)

    images, table = make_faces(people=6, shots=2, seed=1)
    write_faces(folder / "theirs", images, table.replace({"female": "woman", "male": "man"}))
    images, table = make_faces(people=40, shots=2)
    table["path"] = [f"s{row // 2 + 1}/{row % 2 + 1}.pgm" for row in table.index]
    write_faces(folder / "att_faces", images, table).unlink()

    (best,) = (body for _, name, body in blocks(ROOT / "docs/guide.md") if name == "best.yaml")
    (folder / "best.yaml").write_text(best, "utf-8")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("FACEBENCH_HOME", str(shared_home))
        ORL.remember(folder / "att_faces", None)
        facebench.run(folder / "best.yaml", out=folder / "results", report=False)
    shutil.copy(folder / "results/best/metrics.csv", folder / "expected.csv")
    return folder


@contextmanager
def slurm_cluster(**_):
    """One worker in this process, in place of a queue."""
    from distributed import LocalCluster

    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "protocol": "tcp://"}
    with LocalCluster(n_workers=1, processes=False, local_directory=Path.cwd(), **local) as cluster:
        yield SimpleNamespace(scheduler_address=cluster.scheduler_address, scale=lambda jobs: None)


class Reader:
    """Does as a page says. Only `facebench report` draws, which is most of a small run's time."""

    def __init__(self, command, whole_configs):
        self.command, self.whole_configs, self.names = command, whole_configs, {}

    def follow(self, page):
        for language, name, body in blocks(page):
            if name:
                Path(name).write_text(body, "utf-8")
            getattr(self, f"read_{language}")(body)

    def read_yaml(self, body):
        for key, value in {} if self.whole_configs else ANY_STUDY.items():
            body += "" if re.search(rf"^{key}:", body, re.MULTILINE) else f"{key}: {value}\n"
        Path("example.yaml").write_text(body, "utf-8")
        self.run_facebench("run", "example.yaml")
        assert np.isfinite(pd.read_csv("results/example/metrics.csv")["value"]).all()

    def read_python(self, body):
        exec(body, self.names)

    def read_sh(self, body):
        for line in body.splitlines():
            program, *arguments = shlex.split(line, comments=True)
            getattr(self, f"run_{program}")(*arguments)

    def read_csv(self, body):
        Path("example.csv").write_text(body, "utf-8")
        assert read_eyes(Path("example.csv"))

    def read_text(self, body):
        """Output or a formula, and so no command, config or code."""
        assert not re.search(r"^(\$ |facebench |import |from |\w+: )", body, re.MULTILINE)

    def run_facebench(self, action, *arguments):
        undrawn = ["--no-report"] * (action in ("run", "compare"))
        done = self.command(action, *arguments, *undrawn)
        assert done.status == 0, done.err

    # These two need a package index, so .ci/run runs them. Here, what they name must exist.
    def run_make(self, target, *variables):
        assert f"\n{target}:" in (ROOT / "Makefile").read_text("utf-8")

    def run_pip(self, action, requirement):
        project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
        assert action == "install"
        assert requirement in [f".[{extra}]" for extra in project["optional-dependencies"]]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples_run(page, files, command, monkeypatch):
    if blocks(page):
        shutil.copytree(files, Path.cwd(), dirs_exist_ok=True)
    monkeypatch.setitem(sys.modules, "dask_jobqueue", SimpleNamespace(SLURMCluster=slurm_cluster))
    Reader(command, page.name in WHOLE).follow(page)
    sys.modules.pop("profiles", None)


@pytest.mark.parametrize(
    "text",
    [
        "```console\n$ facebench --version\n```\n",
        "```text\nfacebench --version\n```\n",
        "```sh\nls\n```\n",
        "```sh\nfacebench run missing.yaml\n```\n",
        "```yaml\nmethod: pca\n```\n",
        "- A list\n  ```sh\n  facebench --version\n  ```\n",
        "Indented:\n\n    facebench --version\n",
    ],
)
def test_a_block_that_cannot_be_run_is_a_failure(command, text):
    Path("page.md").write_text(text)
    with pytest.raises((AssertionError, AttributeError)):
        Reader(command, whole_configs=True).follow(Path("page.md"))


def test_a_method_is_added_in_under_30_lines():
    code, config, *_ = (body for _, _, body in blocks(ROOT / "docs/extending.md"))
    assert len((code + config).splitlines()) < 30


def prose(page):
    return FENCED.sub("", page.read_text("utf-8"))


def leads_somewhere(target, anchor):
    if not (anchor and target.exists()):
        return target.exists()
    headings = re.findall(r"^#+ (.*)", prose(target), re.MULTILINE)
    return anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_names_lead_somewhere(page):
    text = prose(page)
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
        assert leads_somewhere(page.parent / file if file else page, anchor), (file, anchor)
    for path in re.findall(r"[` ]((?:bench|configs|facebench|tests)/[\w/.*]*)", text):
        root = Path(facebench.__file__).parents[1] if path.startswith("facebench/") else ROOT
        assert any(root.glob(path)), path
    for name in re.findall(r"`(facebench\.[\w.]+)", text):
        resolve_name(name)


def test_every_page_is_listed_and_every_mention_of_one_leads_there():
    assert all(f"(docs/{page.name}" in prose(PAGES[0]) for page in PAGES[1:])
    folders = ("facebench", "configs", "bench", "results/reproduction")
    sources = [path for folder in folders for path in (ROOT / folder).rglob("*.*")]
    for source in (ROOT / "CHANGELOG.md", *sources):
        if source.suffix in (".py", ".md", ".yaml", ".html"):
            for file, anchor in re.findall(
                r"(docs/[\w-]+\.md)#?([\w-]*)", source.read_text("utf-8")
            ):
                assert leads_somewhere(ROOT / file, anchor), (source, file, anchor)


def test_every_built_in_and_parameter_is_named():
    named = set(re.findall(r"`(\w+)", "".join(page.read_text("utf-8") for page in PAGES)))
    for registry in (METHODS, CLASSIFIERS, REGRESSORS, STEPS, CONDITIONS):
        for name, path in registry.items():
            parameters = inspect.signature(resolve_name(path)).parameters.values()
            assert {name, *(p.name for p in parameters if p.default is not p.empty)} <= named, name


def test_every_limit_is_stated():
    stated = (ROOT / "docs/limits.md").read_text("utf-8")
    for name, value in vars(limits).items():
        if name.startswith("MAX_"):
            units = {"million": 10**6, "MiB": 2**20, "GiB": 2**30}
            forms = [f"{value:,}", *(f"{value / size:g} {unit}" for unit, size in units.items())]
            assert any(f" {form} " in stated for form in forms), name
