"""Whole journeys, through the commands."""

import itertools
import unicodedata
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from synthetic import make_faces, write_faces
from typer.testing import CliRunner

from facebench.cli import app
from facebench.config.experiment import read_config
from facebench.datasets.loading import load
from facebench.datasets.spec import DatasetSpec

TURN = Image.Transpose
# What to do to an upright picture so that this EXIF orientation restores it.
STORED = {3: TURN.ROTATE_180, 6: TURN.ROTATE_90, 8: TURN.ROTATE_270, 2: TURN.FLIP_LEFT_RIGHT}


@pytest.fixture(autouse=True)
def in_tmp_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def facebench(*arguments):
    result = CliRunner().invoke(app, arguments, catch_exceptions=False)
    assert result.exit_code == 0
    return result.stdout


def accuracy(run):
    return pd.read_csv(f"results/{run}/accuracy.csv")


def save(picture, path, orientation=None, **options):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    if orientation:
        options["exif"] = Image.Exif()
        options["exif"][274] = orientation
        picture = picture.transpose(STORED[orientation])
    picture.save(path, **options)


def test_phone_photographs_and_a_workbook():
    orl = load(DatasetSpec(name="orl", where={"subject": [1, 2, 5, 6], "shot": [1, 3]}), "subject")
    names = [f"IMG_{412 + n:04}" for n in range(8)]
    for name, image, orientation in zip(names, orl.images, itertools.cycle(STORED)):
        save(Image.fromarray(image).resize((368, 448)), f"photos/{name}.JPG", orientation)
    sheet = {"Photo": names, "Person": orl.table["subject"], "Glasses ": orl.table["glasses"]}
    pd.DataFrame(sheet).to_excel("Labels.xlsx", index=False, startrow=2)

    assert "facebench align photos --out eyes.csv" in facebench("init", "photos")
    assert "aligned by their eyes" in facebench("check", "photos.yaml")
    assert "not aligned" in facebench("check", "photos.yaml", "--set", "dataset.eyes=none")
    assert "change eyes: auto to eyes: eyes.csv" in facebench("align", "photos")
    config = Path("photos.yaml")
    config.write_text(config.read_text().replace("eyes: auto", "eyes: eyes.csv"))
    assert "not aligned" not in facebench("check", "photos.yaml")
    assert "people apart" in facebench("run", "photos.yaml", "--no-report")
    assert set(accuracy("photos")["method"]) == {"pca", "wpca", "hog"}
    facebench("init", "photos", "--out", "again.yaml")
    assert read_config(Path("again.yaml"))[0].datasets == read_config(config)[0].datasets


def test_a_messy_copy_gives_the_clean_copys_accuracies():
    images, table = make_faces(people=12, shots=4, noise=45)
    table = table.drop(columns="expression")
    write_faces(Path("clean"), images, table)
    savers = [
        lambda image, stem: save(Image.fromarray(image.astype(np.uint16) * 257), f"{stem}.PNG"),
        lambda image, stem: save(Image.fromarray(image).convert("RGBA"), f"{stem}.png", 6),
        lambda image, stem: save(Image.fromarray(image), f"{stem}.tif", 3),
        lambda image, stem: save(Image.fromarray(image).convert("P"), f"{stem}.gif"),
        lambda image, stem: save(Image.fromarray(image).convert("RGB"), f"{stem}.BMP"),
        lambda image, stem: save(Image.fromarray(image), f"{stem}.webp", 8, lossless=True),
        lambda image, stem: save(Image.fromarray(image), f"{stem}.pgm"),
    ]
    rows = []
    for n, (image, row) in enumerate(zip(images, table.itertuples(), strict=True)):
        name = f"{row.subject} José/{row.shot}"
        savers[n % len(savers)](image, unicodedata.normalize("NFD", f"messy/{name}"))
        gender = f"{row.gender.title()} " if n % 5 == 0 else row.gender
        rows.insert(0, ";".join([name.replace("/", "\\"), row.subject, gender]))
    Path("messy/.DS_Store").write_bytes(b"litter")
    text = "\r\n".join(["My study;;", "File;Person;Gender ", *rows, ";;"])
    Path("messy/labels.csv").write_bytes(text.encode("cp1252"))

    for name in ("clean", "messy"):
        facebench("init", name)
        facebench("run", f"{name}.yaml", "--no-report")
    assert accuracy("clean")["accuracy"].nunique() > 5
    pd.testing.assert_frame_equal(accuracy("clean"), accuracy("messy"))


def test_the_shipped_configs_are_written_once_and_are_valid():
    Path("configs").mkdir()
    Path("configs/smile_fei.yaml").write_text("mine")
    assert "Kept as they were: smile_fei.yaml" in facebench("init")
    assert Path("configs/smile_fei.yaml").read_text() == "mine"
    Path("configs/smile_fei.yaml").unlink()
    names = {each.name for path in Path("configs").iterdir() for each in read_config(path)}
    assert {"demo_glasses", "gender_london", "smile_london", "identity_banca"} <= names


def test_the_feret_configs_on_a_generated_tree():
    images, table = make_faces(people=10, shots=3, shape=(48, 32))
    eyes = []
    for image, row in zip(images, table.itertuples(), strict=True):
        stem = f"00{row.subject[1:]}{('ba', 'bj', 'fa')[int(row.shot) - 1]}010_960521"
        save(Image.fromarray(image), f"feret/data/images/{stem}.tif")
        eyes.append(f"{stem} 9 18 23 18")
    Path("feret/coords.3368").write_text("\n".join(eyes))
    people = table.assign(subject=table["subject"].str[1:])[["subject", "gender"]]
    people.drop_duplicates().to_csv("gender.csv", index=False)
    facebench("init")
    facebench("datasets", "register", "feret", "feret")

    assert "20 faces of 128x128" in facebench("check", "configs/smile_feret.yaml")
    facebench("run", "configs/smile_feret.yaml", "--no-report")
    assert accuracy("smile_feret")["folds"].nunique() == 2
    with pytest.raises(ValueError, match="no gender labels"):
        facebench("run", "configs/gender_feret.yaml")
    table = "dataset.table=gender.csv"
    said = facebench("run", "configs/gender_feret.yaml", "--set", table, "--no-report")
    assert "5 men and 5 women" in said


def test_the_banca_config_on_a_generated_tree():
    images, _ = make_faces(people=4, shots=12, shape=(55, 51))
    for image, (person, session) in zip(images, np.ndindex(4, 12), strict=True):
        who, group = (9001, "wm") if person == 3 else (1001 + person, "g1")
        save(Image.fromarray(image), f"banca/{who}_f_{group}_s{session + 1:02}_{who}_en_1.pgm")
    facebench("init")
    facebench("datasets", "register", "banca", "banca")
    assert "conditions.png" in facebench("check", "configs/identity_banca.yaml")
    facebench("run", "configs/identity_banca.yaml", "--no-report")
    results = accuracy("identity_banca")
    assert set(results["method"]) == {"holistic", "local", "pca"}
    assert {"controlled", "degraded", "adverse"} <= set(results.to_numpy().ravel())


def test_figures_are_not_taken_for_photographs(command, study):
    command("check", study(dataset={"table": "faces/labels.csv", "size": 16}))
    assert "holds results" in command("init", "results/study-check").err
