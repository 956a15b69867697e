"""Faces written into a table: one cell of numbers, or a column for each pixel."""

import math
import re
from collections import Counter
from collections.abc import Callable
from itertools import groupby
from pathlib import Path

import numpy as np
import pandas as pd

from facebench.datasets.catalogue import Catalogue
from facebench.datasets.faces import About
from facebench.datasets.labelling.headers import (
    FILE_COLUMNS,
    RATER_WORDS,
    Cells,
    is_number,
    names_a_file,
)
from facebench.datasets.labelling.values import find_column, natural_key
from facebench.errors import InputError
from facebench.types import Array, Shape

PIXELS = "pixels"
_FEWEST_PIXELS = 64
_FEWEST_UNNAMED = 256  # fewer numbers under other headings may be ratings or answers
_BLOCK_CHARACTERS = 4_000_000
_SAYS_PIXELS = re.compile(r"pix|px|im(age|g)s?\Z|\d+x\d+\Z")
_PUNCTUATION = str.maketrans("[](),;\n\t", " " * 8)


def pixel_columns(header: Cells, sample: list[Cells]) -> slice | None:
    """The columns that hold the faces, if any do.

    Beside a column of files, numbers are features or landmarks unless they are headed as pixels.
    """
    if not sample:
        return None
    first = sample[0][: len(header)]
    sizes = [(slice(at, at + 1), _count(cell)) for at, cell in enumerate(first) if cell[99:]]
    start = 0
    for _, group in groupby(zip(map(_series, header), map(is_number, first), strict=False)):
        run = slice(start, start := start + len(list(group)))
        if run.stop - run.start >= _FEWEST_PIXELS and is_number(first[run.start]):
            run = run if header[run.start] else _less_labels(run, sample)
            sizes.append((run, run.stop - run.start))
    headed = [r for r, size in sizes if size >= _FEWEST_PIXELS and _SAYS_PIXELS.match(header[r][0])]
    if headed or any(map(names_a_file, first)) or find_column(header, *FILE_COLUMNS):
        return next(iter(headed), None)
    if any(re.match(RATER_WORDS, name) for name in header):
        return None
    return next((run for run, size in sizes if size >= _FEWEST_UNNAMED), None)


def face_of(headings: Cells) -> Callable[[Cells], str]:
    """From a row's cells under these headings to one cell, with pixel2 before pixel10."""
    order = sorted(range(len(headings)), key=lambda at: natural_key(headings[at]))
    if order == sorted(order):
        return " ".join
    return lambda cells: " ".join([cells[at] for at in order if at < len(cells)])


def _series(name: str) -> str:
    """What pixel1 and pixel2 share."""
    return re.sub(r"\d+", "0", name)


def _count(cell: str) -> int:
    """How many numbers the cell holds, if that is what it holds."""
    words = cell.translate(_PUNCTUATION).split()
    return len(words) if all(map(is_number, words[:_FEWEST_PIXELS])) else 0


def _less_labels(run: slice, sample: list[Cells]) -> slice:
    """With no header, a label or two lie beside a square of pixels, at the less even end."""
    spare = (count := run.stop - run.start) - math.isqrt(count) ** 2
    if spare > 2:
        return run

    def step(one: int, other: int) -> float:
        pairs = [(cells[one], cells[other]) for cells in sample if len(cells) >= run.stop]
        return float(pd.DataFrame(pairs).apply(pd.to_numeric, errors="coerce").var(axis=1).sum())

    if step(run.start, run.start + spare) >= step(run.stop - 1, run.stop - 1 - spare):
        return slice(run.start + spare, run.stop)
    return slice(run.start, run.stop - spare)


def from_pixels(source: Path, table: pd.DataFrame, shape: Shape | None, colour: bool) -> Catalogue:
    """Rows are named 1, 2, ... `shape` is the faces' own if it has as many pixels as a row."""
    rows = _numbers(source, table[PIXELS])
    from facebench.datasets.pixels.array_files import files_of_stack, upright_faces

    files = files_of_stack(upright_faces(source, rows, shape, colour), source)
    table = table.drop(columns=PIXELS).reset_index(drop=True)
    table.insert(0, "path", [file.name for file in files])
    return Catalogue(table, {file.name: file for file in files}, About(source.stem))


def _numbers(source: Path, column: "pd.Series[str]") -> Array:
    """A row of numbers for each cell, in the smallest type that holds them all."""
    cells = column.tolist()
    counts = Counter(len(cell.translate(_PUNCTUATION).split()) for cell in cells[:9])
    count = max(counts, key=lambda n: (n > 0, counts[n]))
    step = max(1, _BLOCK_CHARACTERS // (4 * count or 1))
    blocks = []
    for start in range(0, len(cells), step):
        if (block := _parsed(cells[start : start + step], count)) is None:
            at = next(i for i in range(start, len(cells)) if _parsed([cells[i]], count) is None)
            raise InputError(
                f"{source}, line {column.index[at]}: the face is not {count:,} numbers, as the "
                "others are. Mend the row, or delete it. A spreadsheet cuts long cells short."
            )
        blocks.append(block)
    return np.concatenate(blocks)


def _parsed(cells: Cells, count: int) -> Array | None:
    lines = [cell.translate(_PUNCTUATION) for cell in cells]
    if not all(map(str.strip, lines)):
        return None
    whole = not any(mark in line for line in lines for mark in ".eEnN")
    try:
        block = np.loadtxt(lines, np.int64 if whole else np.float32, comments=None, ndmin=2)
    except ValueError:
        return None
    if block.shape != (len(cells), count) or not np.isfinite(block).all():
        return None
    if block.min() >= 0 and block.max() < 2**16 and (whole or not (block % 1).any()):
        return block.astype(np.min_scalar_type(int(block.max())))
    return block
