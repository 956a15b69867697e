"""From text to rows of cells, whether commas, semicolons, tabs, bars or spaces divide them."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice

from facebench.datasets.labelling.headers import SAMPLE_ROWS, is_familiar, is_number, names_a_file
from facebench.datasets.labelling.patterns import SUFFIX
from facebench.errors import InputError
from facebench.limits import MAX_FILE_BYTES

Row = tuple[int, list[str]]  # the line number and the cells

# Beside the real separators: spaces after a file name that may hold some, and none at all.
_AFTER_NAME, _WHOLE_LINE = "name", "\0"
_NAME_END = re.compile(SUFFIX + r"(?!\S)", re.IGNORECASE)
_FENCE = re.compile(r"```\w*\s*")  # pasted from Markdown
_SEPARATOR_LINE = re.compile(r'"?sep=(.)"?\r?\n', re.IGNORECASE)


def lines_of(text: str) -> Iterator[str]:
    """Each line with its end. StringIO would copy the text, at four bytes a character."""
    if "\r" in text and text.count("\r") != text.count("\r\n"):
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    start = 0
    while start < len(text):
        end = text.find("\n", start) + 1 or len(text)
        yield text[start:end]
        start = end


def delimited_rows(text: str, name: str) -> Iterator[Row]:
    """The rows that are not empty, with their cells stripped."""
    csv.field_size_limit(MAX_FILE_BYTES)  # a cell may hold a whole face
    lines = lines_of(text)
    if "```" in text:
        lines = ("" if _FENCE.fullmatch(line) else line for line in lines)
    if declared := _SEPARATOR_LINE.match(text):
        return _rows(chain([""], islice(lines, 1, None)), declared[1], name)
    sample = list(islice(filter(str.strip, lines_of(text)), SAMPLE_ROWS))
    return _rows(lines, _separator(sample), name)


def _separator(sample: list[str]) -> str:
    spaces = _AFTER_NAME if _names_come_first(sample) else " "

    def merit(separator: str) -> tuple[bool, bool, bool, int]:
        """Splits out file names and a familiar header, and gives the most rows of one width."""
        rows = (_split(line, iter(()), separator)[0] for line in sample)
        split = [cells for cells in rows if len(cells) > 1]
        agreeing = max(Counter(map(len, split)).values(), default=0)
        has_files = 2 * sum(any(map(names_a_file, cells)) for cells in split) > len(sample)
        is_mark = agreeing > 1 and separator != spaces
        return has_files and agreeing > 1, is_mark, any(map(is_familiar, split)), agreeing

    # Spaces separate only as a last resort, and not under a lone header such as `File name`.
    best = max([*",;\t|", *([] if is_familiar(sample[:1]) else [spaces])], key=merit)
    if best == " ":  # lines of words have no usual width
        widths = Counter(len(line.split()) for line in sample)
        if not is_familiar(sample[0].split()) and 2 * max(widths.values()) < len(sample):
            return _WHOLE_LINE
    return best


def _names_come_first(sample: list[str]) -> bool:
    """Whether `Ann Lee.jpg 1` starts with one file name, and not with a cell and then the name."""
    before = [line[: end.end()].split()[:-1] for line in sample if (end := _NAME_END.search(line))]
    if len({len(words) for words in before}) != 1 or not before[0]:
        return bool(before)
    widths = {len(line.split()) for line in sample}
    is_headed = len(before) < len(sample) and len(widths) == 1
    return not (is_headed or all(map(is_number, chain.from_iterable(before))))


def _rows(lines: Iterable[str], separator: str, name: str) -> Iterator[Row]:
    lines, number = iter(lines), 1
    for line in lines:
        try:
            cells, taken = _split(line, lines, separator)
        except csv.Error as error:
            raise InputError(
                f"{name}, line {number}: a quote opens and never closes ({error})."
            ) from None
        if any(cells):
            yield number, cells
        number += taken


def _split(line: str, more: Iterator[str], separator: str) -> tuple[list[str], int]:
    """The cells of the row that starts with this line, and how many lines it takes."""
    if separator == _AFTER_NAME:
        if '"' not in line and (end := _NAME_END.search(line)):
            return [line[: end.end()].strip(), *line[end.end() :].split()], 1
        separator = " "
    if '"' not in line:  # several times faster than the csv module
        if separator == " ":
            return line.split(), 1
        cells = (bare := line.rstrip("\r\n")).split(separator)
        return cells if bare.split(None, 1) == [bare] else list(map(str.strip, cells)), 1
    taken = [line.strip() + "\n" if separator == " " else line]

    def recorded() -> Iterator[str]:
        yield taken[0]
        for following in more:
            taken.append(following)
            yield following
        taken.append("")

    cells = next(csv.reader(recorded(), delimiter=separator, skipinitialspace=True))
    if any(taken[1:]):  # a stray quote swallows the rows after it, and only strict parsing notices
        next(csv.reader(taken, delimiter=separator, skipinitialspace=True, strict=True))
    return [cell.strip().replace("\r\n", "\n") for cell in cells], len(taken)
