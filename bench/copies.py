"""The copy finder's hit rate, false joins and cost, on real faces.

    python bench/copies.py [SOURCE...] [--sizes 48 64 0] [--people odd]

A source is a known set, as `fei` or `fei:variant`, or a folder with a folder for each person.
Size 0 is the photographs' own. The thresholds were set on the even-numbered people.
"""

import argparse
import io
import time
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image, ImageEnhance, ImageFilter, ImageOps

from facebench.datasets.loading import catalogue, from_arrays
from facebench.datasets.pixels.images import decode
from facebench.datasets.spec import DatasetSpec
from facebench.errors import InputError

COPIES = 2  # of each photograph, whose original is left out: the hardest case


def edited(pixels, rng):
    """A copy with every kind of edit, each at a random strength or left out."""
    height, width = pixels.shape
    fill, margin = rng.choice(["white", "black", "reflect"]), max(height, width) // 4
    if fill == "reflect":
        padded = np.pad(pixels, margin, "reflect")
    else:
        padded = np.pad(pixels, margin, constant_values=255 * (fill == "white"))
    image = Image.fromarray(padded).rotate(rng.uniform(-12, 12), Image.Resampling.BILINEAR)
    left, top, right, bottom = rng.uniform(0, 0.05, 4) * [width, height, width, height]
    box = margin + np.array([left, top, width - right, height - bottom])
    scale = rng.uniform(max(0.5, 48 / min(height, width)), 1) if rng.random() < 0.3 else 1
    image = image.resize((round(width * scale), round(height * scale)), box=tuple(box))
    if rng.random() < 0.5:
        image = ImageOps.mirror(image)
    if rng.random() < 0.5:
        image = ImageEnhance.Brightness(image).enhance(rng.uniform(0.75, 1.25))
    if rng.random() < 0.5:
        image = ImageEnhance.Contrast(image).enhance(rng.uniform(0.75, 1.25))
    if rng.random() < 0.5:
        gamma = 1.4 ** rng.uniform(-1, 1)
        image = image.point([round(255 * (level / 255) ** gamma) for level in range(256)])
    if rng.random() < 0.3:
        image = image.filter(ImageFilter.GaussianBlur(rng.uniform(0, min(image.size) / 64)))
    if rng.random() < 0.3:
        noisy = np.asarray(image) + rng.normal(0, rng.uniform(0, 6), image.size[::-1])
        image = Image.fromarray(noisy.clip(0, 255).round().astype(np.uint8))
    image.save(saved := io.BytesIO(), "JPEG", quality=int(rng.integers(70, 96)))
    return np.asarray(Image.open(saved).resize((width, height)))


def photographs(source, people):
    name, _, variant = source.partition(":")
    keys = {"path": source} if Path(source).is_dir() else {"name": name, "variant": variant or None}
    found = catalogue(DatasetSpec(**keys), "subject")
    number = found.table["subject"].str.extract(r"(\d+)", expand=False).fillna("1").astype(int)
    table = found.table[(number % 2 == (people == "odd")) | (people == "all")]
    images = [decode(found.files[path].read(), path).pixels for path in table["path"]]
    return images, table["subject"].to_numpy()


def grouped(images, person, photograph):
    """The groups; those that mix people; the photographs lost to others; ms an image."""
    start = time.process_time()
    group = from_arrays(images, person, task="classification").table["digest"]
    cost = 1000 * (time.process_time() - start) / len(images)
    rows = pd.DataFrame({"group": group, "person": person, "photograph": photograph})
    counts = rows.groupby("group").nunique()
    return group.to_numpy(), (counts["person"] > 1).sum(), (counts["photograph"] - 1).sum(), cost


def row(images, person, size):
    shape = (size, size) if size else images[0].shape[::-1]
    images = [np.asarray(Image.fromarray(image).resize(shape)) for image in images]
    _, mixed, lost, plain_cost = grouped(images, person, np.arange(len(images)))
    rng, source = np.random.default_rng(3), np.arange(len(images)).repeat(COPIES)
    copies = [edited(images[index], rng) for index in source]
    group, also_mixed, also_lost, cost = grouped(copies, person[source], source)
    hits = np.mean(group[::COPIES] == group[1::COPIES])
    return (
        f"{shape[0]}x{shape[1]} | {len(images):,} | {hits:.1%} | {mixed}, {also_mixed} | "
        f"{lost}, {also_lost} | {plain_cost:.2f}, {cost:.2f}"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sources", nargs="*", default=["orl", "fei", "yaleb", "london"])
    parser.add_argument("--sizes", nargs="+", type=int, default=[48, 64, 0])
    parser.add_argument("--people", choices=["odd", "even", "all"], default="odd")
    arguments = parser.parse_args()
    print("Each pair of figures is for the photographs as they are, and for their copies.\n")
    print("| Set | Size | Photographs | Joined | People mixed | Photographs merged | ms an image |")
    print("|---|---|--:|--:|--:|--:|--:|")
    for source in arguments.sources:
        try:
            images, person = photographs(source, arguments.people)
        except InputError as error:
            print(f"| {source} | skipped: {error} |")
            continue
        for size in arguments.sizes:
            print(f"| {Path(source).name} | {row(images, person, size)} |", flush=True)
