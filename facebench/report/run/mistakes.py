"""A sheet of the faces that a method got wrong. A run holds none, so they are read again."""

from collections import Counter
from pathlib import Path

from facebench.analysis.accuracy import accuracy_table
from facebench.analysis.performance import results_of
from facebench.datasets.faces import TEST_PREFIX
from facebench.datasets.sets.download import OnFetch
from facebench.errors import InputError, listing, suggest
from facebench.objectives.classification import Classification
from facebench.report.render.table import one_line
from facebench.report.results import best_methods, by_name, unchanged
from facebench.results.model import Run
from facebench.results.outside import check_outside
from facebench.sheets import contact_sheet
from facebench.types import Grey, Progress

SHEET_SUFFIXES = (".png", ".jpg", ".jpeg", ".pdf")


def draw_mistakes(
    run: Run, name: str | None, path: Path, jobs: int, progress: Progress, on_fetch: OnFetch
) -> str:
    """Draw the errors behind a method's headline figure, by default the most accurate method's.

    Returns what to say of the sheet.
    """
    if run.measure.name != "accuracy" or not isinstance(objective := run.objective, Classification):
        raise InputError(
            f"--mistakes shows misclassified faces, and this run's task is {run.task}."
        )
    check_outside(path := path.expanduser(), "--mistakes", SHEET_SUFFIXES)
    plain = unchanged(run, results_of(run, accuracy_table(run)))
    methods, name = by_name(plain), name or next(iter(best_methods(plain, 1)))
    if name not in methods:
        raise InputError(f"This run has no method called '{name}'. {suggest(name, methods)}")
    series, position = (point := methods[name][0].headline).series, point.position
    tested, wrong = series.splits.trial_image, ~objective.hits(series, position)
    said: dict[int, Counter[str]] = {}
    for image, answer in zip(
        tested[wrong].tolist(), series.predicted[position, wrong], strict=True
    ):
        said.setdefault(image, Counter())[run.classes[answer]] += 1
    title = (
        f"{methods[name][0].headline_name} ({series.folds}): "
        f"{len(said):,} of {len(set(tested.tolist())):,} images misclassified"
    )
    if not said:
        return f"{title}, so there is no sheet."
    rows = sorted(said, key=lambda row: (objective.y[row], row))
    shown = run.images[["path", run.label]].iloc[rows].itertuples(name=None)
    lines = (
        (file, f"labelled {label}", f"taken for {said[row].most_common(1)[0][0]}")
        for row, file, label in shown
    )
    captions = ["\n".join(map(one_line, each)) for each in lines]
    pages = contact_sheet(_reload(run, rows, jobs, progress, on_fetch), captions, path, title=title)
    return f"{title}. These are photographs, so mind the data's terms: {listing(pages)}"


def _reload(run: Run, rows: list[int], jobs: int, progress: Progress, on_fetch: OnFetch) -> Grey:
    """Some of the run's images from where it read them, provided that they are still the same."""
    from pydantic import ValidationError

    from facebench.datasets.loading import load
    from facebench.datasets.spec import DatasetSpec

    if not (source := run.config.get("test") or run.config.get("dataset")):
        raise InputError("This run was given arrays, so --mistakes has no images to read again.")
    if isinstance(source, dict) and ("test" in run.config or isinstance(source.get("size"), list)):
        source = source | {"size": f"{run.shape[1]}x{run.shape[0]}"}  # the run's, not the set's own
    try:
        spec = DatasetSpec.model_validate(source).model_copy(update={"colour": run.colour})
        faces = load(spec, run.label, jobs=jobs, progress=progress, on_fetch=on_fetch)
    except ValidationError as error:
        problem = error.errors()[0]["msg"]
        raise InputError(f"The run's config.yaml has no valid dataset: {problem}.") from None
    except InputError as error:
        raise InputError(
            f"--mistakes needs the images. {error} If they have moved, mend dataset in the run's "
            "config.yaml."
        ) from None
    now, then = faces.table.set_index("path")["digest"], run.images.iloc[rows]
    then = then.assign(path=then["path"].str.removeprefix(TEST_PREFIX * ("test" in run.config)))
    # A copy goes by the digest of its group, which another release may draw differently.
    is_same = then["path"].map(now) == then["digest"]
    is_same |= then["path"].isin(now.index[now.duplicated(keep=False)])
    if changed := then["path"][~is_same].tolist():
        raise InputError(
            f"These images have changed or gone since the run: {listing(changed)}. "
            "Restore them, or repeat the run."
        )
    return faces.images[now.index.get_indexer(then.set_index("path").index)]
