"""A PDF's lines of text, in the order in which they are drawn, with their type and links."""

import io
import logging
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby, islice
from pathlib import Path
from typing import Any, NamedTuple

from pdfminer.converter import PDFPageAggregator
from pdfminer.layout import LTChar, LTCurve, LTFigure
from pdfminer.pdfinterp import PDFPageInterpreter, PDFResourceManager
from pdfminer.pdfpage import PDFPage
from pdfminer.pdftypes import resolve1
from pypdf import PdfReader
from pypdf.errors import LimitReachedError
from pypdf.generic import IndirectObject, StreamObject

from chatbot import limits
from chatbot.errors import LimitError
from chatbot.sources.files import parsing, read_bytes, too_large
from chatbot.sources.pages.links import Links
from chatbot.sources.pages.rendering import escaped

_BOLD_FONT = re.compile(r"bold|black|heavy|demi|-medi|CMBX", re.IGNORECASE)
_CODE_FONT = re.compile(r"mono(?!type)|courier|consolas|menlo|CMTT", re.IGNORECASE)
_WORD_GAP = 0.15  # of the type's size: wider than kerning, and narrower than a space in a tight line
_MARKS_A_PAGE = 200  # links, or bullets
# Ligatures, and the radicals that fonts give for whole characters. Unicode has no normal form for the simplified ones.
_GLYPHS = re.compile("[\u2f00-\u2fdf\ufb00-\ufb06]")
_RADICALS = str.maketrans(
    "⺠⻄⻅⻆⻉⻋⻓⻔⻘⻙⻚⻛⻜⻝⻢⻣⻤⻥⻦⻧⻨⻩⻬⻮⻰⻳", "民西见角贝车长门青韦页风飞食马骨鬼鱼鸟卤麦黄齐齿龙龟"
)


@dataclass(frozen=True, slots=True)
class Line:
    page: int
    y: float  # upwards from the page's foot
    right: float
    text: str
    markdown: str
    size: float
    bold: bool
    code: bool


class _Link(NamedTuple):
    left: float
    bottom: float
    right: float
    top: float
    address: str


def pdf_lines(path: Path) -> list[list[Line]]:
    """Each page's lines. pdfminer places every character, whereas pypdf's own text loses or invents spaces."""
    for library in ("pypdf", "pdfminer"):  # they log every flaw that they work around
        logging.getLogger(library).setLevel(logging.ERROR)
    with parsing(path, "PDF", "Save or print it again as a PDF, with no password."):
        data = read_bytes(path, limits.ARCHIVE_BYTES)
        _check_limits(data, path)
        resources = PDFResourceManager()
        device = PDFPageAggregator(resources)
        interpreter = PDFPageInterpreter(resources, device)
        pages = []
        for number, page in enumerate(PDFPage.get_pages(io.BytesIO(data), maxpages=limits.PDF_PAGES), 1):
            interpreter.process_page(page)
            layout, links = device.get_result(), list(_links(page))
            dots = list(islice(filter(_is_dot, layout), _MARKS_A_PAGE))
            lines = (_line(row, number, links, dots) for row in _rows(layout))
            pages.append([line for line in lines if line.text])
        return pages


def _check_limits(data: bytes, path: Path) -> None:
    """pypdf bounds what it decompresses, and pdfminer does not."""
    reader = PdfReader(io.BytesIO(data))
    if len(reader.pages) > limits.PDF_PAGES:
        raise LimitError(f"{path} has more than the limit of {limits.PDF_PAGES:,} pages. Split it into smaller files.")
    size = 0
    for generation, numbers in list(reader.xref.items()):
        for number in list(numbers):
            item = reader.get_object(IndirectObject(number, generation, reader))
            if isinstance(item, StreamObject) and item.get("/Subtype") != "/Image":
                try:
                    size += len(item.get_data())
                except LimitReachedError:
                    size += limits.PDF_CONTENT_BYTES + 1
                if size > limits.PDF_CONTENT_BYTES:
                    raise too_large(path, limits.PDF_CONTENT_BYTES)


def _links(page: Any) -> Iterator[_Link]:
    for annotation in map(resolve1, (resolve1(page.annots) or [])[:_MARKS_A_PAGE]):
        action = resolve1(annotation.get("A")) if isinstance(annotation, dict) else None
        target = resolve1(action.get("URI")) if isinstance(action, dict) else None
        if isinstance(target, bytes) and (address := Links().absolute(target.decode(errors="ignore"))):
            x, y, other_x, other_y = map(resolve1, resolve1(annotation["Rect"]))
            yield _Link(min(x, other_x), min(y, other_y), max(x, other_x), max(y, other_y), address)


def _is_dot(item: Any) -> bool:
    """Browsers draw a list's bullets as shapes."""
    return isinstance(item, LTCurve) and 2 <= item.width <= 6 and abs(item.width - item.height) < 0.5


def _characters(container: Any) -> Iterator[LTChar]:
    for item in container:
        if isinstance(item, LTFigure):
            yield from _characters(item)
        elif isinstance(item, LTChar) and item.upright and not item.get_text().startswith("(cid:"):
            yield item  # a watermark is slanted, and a glyph with no Unicode value is no text


def _rows(layout: Any) -> Iterator[list[LTChar]]:
    row: list[LTChar] = []
    for character in _characters(layout):
        if row and abs(character.matrix[5] - row[0].matrix[5]) > 0.6 * max(character.size, row[0].size):
            yield row
            row = []
        row.append(character)
    if row:
        yield row


def _line(row: list[LTChar], page: int, links: list[_Link], dots: list[Any]) -> Line:
    x, y, height = row[0].x0, row[0].matrix[5], row[0].size
    bullet = "• " * any(0 < x - dot.x1 < 1.5 * height and 0 < dot.y0 - y + 1 < height / 2 for dot in dots)
    near = [link for link in links if link.bottom <= y + height / 3 <= link.top]
    pieces = []
    for previous, character in zip([row[0], *row], row, strict=False):
        text = character.get_text()
        ideographs = min(text[:1], previous.get_text()[-1:]) >= "\u2e80"
        gap = character.x0 - previous.x1 > (0.9 if ideographs else _WORD_GAP) * character.size
        middle = (character.x0 + character.x1) / 2
        pieces.append(
            (next((link.address for link in near if link.left <= middle <= link.right), ""), " " * gap + text)
        )
    texts, marked = [], []
    for address, run in groupby(pieces, key=lambda piece: piece[0]):
        text = _GLYPHS.sub(lambda glyph: unicodedata.normalize("NFKC", glyph[0]), "".join(piece for _, piece in run))
        texts.append(text := text.translate(_RADICALS))
        label = re.sub(r"[\[\]]", "", escaped(text.strip()))
        marked.append(text.replace(text.strip(), f"[{label}]({address})") if address and label else escaped(text))
    inked = [character for character in row if character.get_text().strip()] or row
    fonts = Counter(str(character.fontname) for character in inked)

    def mostly(kind: re.Pattern[str]) -> bool:
        return sum(count for font, count in fonts.items() if kind.search(font)) > 0.8 * len(inked)

    size = Counter(round(character.size * 2) / 2 for character in inked).most_common(1)[0][0]
    plain, markdown = (bullet + " ".join("".join(parts).split()) for parts in (texts, marked))
    return Line(page, y, inked[-1].x1, plain, markdown, size, mostly(_BOLD_FONT), mostly(_CODE_FONT))
