"""The Face Research Lab London Set: 001_03.jpg (neutral) and 001_08.jpg (smiling)."""

from dataclasses import replace

from facebench.datasets.catalogue import Catalogue, Row
from facebench.datasets.eyes import eye_pair, read_eyes
from facebench.datasets.faces import About
from facebench.datasets.labelling.measurements import columns_of
from facebench.datasets.labelling.raters import averaged
from facebench.datasets.labelling.tables import read_parts, read_table
from facebench.datasets.labelling.values import find_column
from facebench.datasets.sets.known import (
    KnownSet,
    Release,
    by_stem,
    images_named,
    one_copy,
    text_of,
)
from facebench.datasets.sets.tracking import follow_eyes
from facebench.datasets.stores import File
from facebench.types import Floats

ABOUT = About(
    "london",
    "Face Research Lab London Set",
    "CC BY 4.0.",
    "L. DeBruine and B. Jones, Face Research Lab London Set, 2017, "
    "doi:10.6084/m9.figshare.5047666.",
)
LABELS = "london_faces_info.csv"
RATINGS, RATED = "london_faces_ratings.csv", "attractiveness"
RELEASE = Release(
    {
        "neutral_front.zip": "https://ndownloader.figshare.com/files/8541961",
        "smiling_front.zip": "https://ndownloader.figshare.com/files/8541964",
        LABELS: "https://ndownloader.figshare.com/files/27397184",
        RATINGS: "https://ndownloader.figshare.com/files/8542045",
    },
    (1350, 1350),
    (-4.73, 5.58, 2.12, -9.71, 0.96, 17.11, -7.22, 5.97),
    md5={"neutral_front.zip": "236c1c94defbb34a79074b195841cfd6"},
)
EXPRESSIONS = {"03": "neutral", "08": "smiling"}
COLUMNS = {
    "face_sex": "gender",
    "face_gender": "gender",
    "face_age": "age",
    "face_eth": "ethnicity",
}
GENDER_HELP = f"The set's labels are in {LABELS}; put it beside the images: {RELEASE.urls[LABELS]}"
LANDMARKS_HELP = (
    "Only the neutral portraits come with landmarks: add where: {expression: neutral} to dataset."
)
RATINGS_HELP = f"It is in {RATINGS}; put that beside the images: {RELEASE.urls[RATINGS]}"
ONE_RATING = f"Each person has one rating of {RATED}, which both of their portraits carry."
FOLLOWED = (
    "Only the neutral portraits come with pupils. In each smiling portrait, the eyes were found "
    "by matching those of the person's neutral one."
)


def read(files: list[File], variant: str | None) -> Catalogue:
    people, ratings = _people(files), _ratings(files)
    entries = []
    for file, match in one_copy(images_named(files, r"(\d{3})_(03|08)", "001_03.jpg")):
        subject, expression = match[1], EXPRESSIONS[match[2]]
        row = {"path": _path(subject, match[2]), "subject": subject, "expression": expression}
        row |= ratings.get(subject, {})
        entries.append((file, row | people.get(subject, {"gender": ""})))
    faces = Catalogue.of(entries, ABOUT)
    templates = by_stem(files, ".tem")
    table = by_stem(files, ".csv").get("true_eyes")
    listed = {_stem(path): eyes for path, eyes in read_eyes(table)} if table else {}

    def marked(stem: str) -> Floats | None:
        if stem in templates:  # the number of points, then the pupils
            return eye_pair(text_of(templates[stem]).split()[1:5], templates[stem].name)
        return listed.get(stem)

    def eyes(path: str) -> Floats | None:
        stem = _stem(path)
        if (points := marked(stem)) is not None:
            return points
        neutral, points = faces.files.get(_path(stem[:3], "03")), marked(f"{stem[:3]}_03")
        if neutral is None or points is None:
            return None
        return follow_eyes(neutral, points, faces.files[path])

    return replace(
        faces,
        eyes=eyes,
        caveats={"eyes": FOLLOWED, RATED: ONE_RATING * bool(ratings)},
        concerns={
            "eyes": lambda kept: not {*map(_stem, kept["path"])} <= {*templates, *listed},
            RATED: lambda kept: not kept["subject"].is_unique,
        },
    )


def _path(subject: str, pose: str) -> str:
    return f"{EXPRESSIONS[pose]}_front/{subject}_{pose}.jpg"


def _stem(path: str) -> str:
    return path.replace("\\", "/").rpartition("/")[2].partition(".")[0]


def _people(files: list[File]) -> dict[str, Row]:
    """The labels that the set's authors give, by person."""
    for stem, file in by_stem(files, ".csv").items():
        if "info" not in stem or "face_id" not in (table := read_table(file)):
            continue
        columns = {old: new for old, new in COLUMNS.items() if old in table}
        if "gender" in columns.values():
            return {
                row["face_id"].zfill(3): {new: row[old] for old, new in columns.items()}
                for row in table.to_dict("records")
            }
    return {}


def _ratings(files: list[File]) -> dict[str, Row]:
    """Each person's mean attractiveness, from the authors' row for each rater or from the means."""
    for stem, file in by_stem(files, ".csv").items():
        if "ratings" in stem:
            table = averaged(read_parts(file), RATED)[0].table
            if RATED in table and (key := find_column(table, "face_id", "id")):
                rows = table.set_index(key)[columns_of(table, RATED)].iterrows()
                return {str(name).zfill(3): dict(row) for name, row in rows}
    return {}


LONDON = KnownSet(
    ABOUT,
    read,
    204,
    {"": RELEASE},
    label_help={"landmarks": LANDMARKS_HELP, "gender": GENDER_HELP, RATED: RATINGS_HELP},
)
