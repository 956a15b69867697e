"""Contact sheets: many small pictures with captions, for checking by eye."""

import hashlib
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from importlib.util import find_spec
from itertools import count, islice, repeat, takewhile
from pathlib import Path
from typing import NamedTuple

from PIL import Image, ImageDraw, ImageFont, ImageOps

from facebench.cores import in_parallel, slices
from facebench.files import names_to_keep, replacing
from facebench.text import printable
from facebench.types import Grey

RED, AMBER = "#c81e1e", "#b86e00"
_INK, _GAP, _FRAME, _LINE, _TITLE = "#222222", 10, 4, 15, 32
_MOST_LINES, _NARROWEST, _PAGES_AT_ONCE = 3, 720, 8
_CHECKSUM_MARK = b"\n%facebench sheet "  # ends each page, where image readers pass over it


def contact_sheet(
    tiles: Iterable[Grey],
    captions: Sequence[str],
    path: Path,
    *,
    title: str = "",
    colours: Sequence[str] = (),
    side: int = 128,
    columns: int = 10,
    rows: int = 12,
) -> list[Path]:
    """Draw the tiles in a grid, and return the pages: `path`, then `<stem>-2<suffix>` and so on.

    A tile is (h, w) or (h, w, 3), of any size, and is fitted into a square of `side` pixels.
    Tiles are taken as needed, so a generator keeps only a few pages in memory. A caption may have
    three lines; one that is too long loses its start. Where `colours` is not "", that tile is
    framed and captioned in the colour. The suffix (.png, .jpg, .pdf) chooses the format.
    A file of the user's with a page's name is kept, as `<stem>.yours<suffix>`.
    """
    lines = min(_MOST_LINES, max((len(caption.splitlines()) for caption in captions), default=0))
    grid, size = _Grid(side, columns, lines), columns * rows
    pages = [_page(path, number + 1) for number in range(-(-len(captions) // size))]
    cells = (
        _Cell(_fitted_tile(tile, side), caption, colour)
        for caption, tile, colour in zip(captions, tiles, colours or repeat(""), strict=False)
    )

    def save(numbered: tuple[int, list[_Cell]]) -> None:
        number, shown = numbered
        heading = f"{title}   Page {number + 1} of {len(pages)}".strip() if pages[1:] else title
        with writing_page(pages[number]) as scratch:
            grid.drawn(shown, heading).save(scratch, compress_level=1, quality=90)

    for some in slices(len(pages), _PAGES_AT_ONCE):
        in_parallel(save, [(n, list(islice(cells, size))) for n in range(len(pages))[some]])
    # Pages of an earlier, longer sheet would pass for part of this one.
    for stale in takewhile(_is_ours, (_page(path, n) for n in count(len(pages) + 1))):
        stale.unlink()
    return pages


class _Cell(NamedTuple):
    tile: Image.Image
    caption: str
    colour: str


class _Grid(NamedTuple):
    side: int
    columns: int
    lines: int  # of a caption

    def drawn(self, cells: list[_Cell], heading: str) -> Image.Image:
        side, columns, lines = self
        across, down = side + _GAP, side + _FRAME + lines * _LINE + _GAP
        top = _TITLE if heading else _GAP
        width = max(_GAP + across * min(columns, len(cells)), _NARROWEST if heading else 0)
        # A grey page takes half the time to save.
        mode = "RGB" if any(cell.colour or cell.tile.mode != "L" for cell in cells) else "L"
        sheet = Image.new(mode, (width, top + down * -(-len(cells) // columns)), "white")
        draw, font, large = ImageDraw.Draw(sheet), _font(11), _font(14)
        draw.text((_GAP, 7), _fitted(heading, large, width - 2 * _GAP), _INK, large)
        for place, (tile, caption, colour) in enumerate(cells):
            x, y = _GAP + across * (place % columns), top + down * (place // columns)
            if colour:
                far = side + _FRAME - 1
                draw.rectangle((x - _FRAME, y - _FRAME, x + far, y + far), colour)
            sheet.paste(tile, (x + (side - tile.width) // 2, y + (side - tile.height) // 2))
            for row, line in enumerate(caption.splitlines()[:lines]):
                at = (x, y + side + _FRAME + row * _LINE)
                draw.text(at, _fitted(line, font, side), colour or _INK, font)
        return sheet


def _fitted_tile(pixels: Grey, side: int) -> Image.Image:
    tile = Image.fromarray(pixels)
    # Pillow cannot scale a sliver to less than a pixel.
    tile = tile.resize((max(tile.width, tile.height // 20), max(tile.height, tile.width // 20)))
    return ImageOps.contain(tile, (side, side))


@contextmanager
def writing_page(page: Path) -> Iterator[Path]:
    """Yield where to save a picture, which then replaces one of ours but never the user's."""
    with replacing(page) as scratch:
        yield scratch
        scratch.write_bytes(_with_checksum(scratch.read_bytes()))
        if page.exists() and not _is_ours(page):
            page.rename(next(name for name in names_to_keep(page) if not name.exists()))


def _with_checksum(picture: bytes) -> bytes:
    return picture + _CHECKSUM_MARK + hashlib.sha256(picture).hexdigest().encode()


def _is_ours(page: Path) -> bool:
    """Whether this is a page that was drawn here, and not edited since."""
    content = page.read_bytes() if page.is_file() else b""
    return content == _with_checksum(content.rpartition(_CHECKSUM_MARK)[0])


def _page(path: Path, number: int) -> Path:
    return path if number == 1 else path.with_stem(f"{path.stem}-{number}")


def _font(size: int) -> ImageFont.FreeTypeFont:
    """Matplotlib's, without importing it: Pillow's own has no accents, Greek or Cyrillic."""
    spec = find_spec("matplotlib")
    assert spec is not None
    assert spec.origin is not None
    return ImageFont.truetype(Path(spec.origin).parent / "mpl-data/fonts/ttf/DejaVuSans.ttf", size)


def _fitted(text: str, font: ImageFont.FreeTypeFont, width: int) -> str:
    """As much of the text's end as fits: the end of a path is what tells files apart."""
    text = " ".join(printable(text).splitlines())
    if len(text) <= width and font.getlength(text) <= width:
        return text
    cuts = range(max(0, len(text) - width), len(text))
    cut = bisect_left(cuts, True, key=lambda at: font.getlength(f"…{text[at:]}") <= width)
    return f"…{text[cuts.start + cut :]}"
