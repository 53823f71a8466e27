"""A PDF to a page. A PDF has only lines, so paragraphs and headings are told by their spacing and type."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise

from chatbot.sources.files import NoEntriesError
from chatbot.sources.pages.blocks import Block, Page, Place
from chatbot.sources.pages.links import Links
from chatbot.sources.pages.pdf_lines import Line, pdf_lines
from chatbot.sources.pages.titles import NUMBERING
from chatbot.sources.questions import ANSWER_LABEL, QUESTION_LABEL, ends_in_question_mark

_BULLET = re.compile(r"[•●▪◦■\uf0a7\uf0b7]\s*|([-–]|\\\*) ")
_PAGE_NUMBER = re.compile(r"(page|第)? ?[-– ]*(#|[ivx]+)[-– ]*((of|/) ?#)? ?页?", re.IGNORECASE)
_CONTENTS_LINE = re.compile(r"(\. ?){5}\s*\d+$")
_FULL_STOPS = (".", "!", "。", "！")


def pdf_page(place: Place) -> Page:
    pages = pdf_lines(place.path)
    lines = [line for line in _without_margins(pages) if not _CONTENTS_LINE.search(line.text[-40:])]
    if not lines:
        raise NoEntriesError(
            f"{place.path} has no text, so it is probably scanned. Run OCR on it, or import its source."
        )
    place.collector.count("PDF pages with no text, which may be scanned", sum(not page for page in pages))
    return Page(list(_Layout(lines).blocks()), address=Links(place).address)


def _without_margins(pages: list[list[Line]]) -> Iterator[Line]:
    """Leaves out page numbers, and the headers and footers that several pages repeat."""

    def key(line: Line) -> tuple[str, int]:
        return re.sub(r"\d+", "#", line.text), round(line.y / 4)

    by_height = [sorted(lines, key=lambda line: line.y) for lines in pages]
    seen = Counter(each for lines in by_height for each in set(map(key, lines[:2] + lines[-2:])))
    for lines, ordered in zip(pages, by_height, strict=True):
        for line in lines:
            repeated = line in ordered[:2] + ordered[-2:] and seen[key(line)] >= max(2, min(len(pages) / 2, 3))
            running = repeated and not ends_in_question_mark(line.text) and not ANSWER_LABEL.match(line.text)
            numbered = line in (ordered[0], ordered[-1]) and _PAGE_NUMBER.fullmatch(key(line)[0])
            if not running and not numbered:
                yield line


class _Layout:
    """What is usual in a document: the size of its text, the distance between lines, and where they end."""

    def __init__(self, lines: list[Line]) -> None:
        self.lines = lines
        characters: Counter[float] = Counter()
        for line in lines:
            characters[line.size] += 0 if line.bold or ends_in_question_mark(line.text) else len(line.text)
        self.size = characters.most_common(1)[0][0] or 1
        self.headings = sorted((size for size in characters if size > 1.07 * self.size), reverse=True)[:6]
        steps = (one.y - other.y for one, other in pairwise(lines) if one.page == other.page and not other.code)
        gaps = sorted(step for step in steps if step > self.size / 2)
        self.spacing = min(gaps[len(gaps) // 10], 2.1 * self.size) if gaps else 1.2 * self.size
        self.margin = max(sorted(line.right for line in lines)[len(lines) * 19 // 20], 45 * self.size * 0.8)
        self.typewritten = sum(line.code for line in lines) * 2 > len(lines)
        self.words = {word for line in lines for word in re.findall(r"\w+", line.text.lower())}

    def blocks(self) -> Iterator[Block]:
        paragraphs = [[self.lines[0]]]
        for previous, line in pairwise(self.lines):
            if self._breaks(previous, line):
                paragraphs.append([])
            paragraphs[-1].append(line)
        for lines in paragraphs:
            first, stored = lines[0], self._joined(lines, [line.markdown for line in lines])
            text = " ".join(self._joined(lines, [line.text for line in lines]).split())
            if first.size in self.headings and len(text) < 300:
                yield Block("heading", stored, first.page, text, self.headings.index(first.size) + 1)
            elif first.code and not self.typewritten:
                yield Block("fixed", "\n".join(["```", *(line.text for line in lines), "```"]), first.page)
            elif first.bold and len(text) < 400 and not (ANSWER_LABEL.match(text) or QUESTION_LABEL.match(text)):
                yield Block("bold", f"**{stored}**", first.page, text)
            else:
                yield Block("text", stored, first.page, text)

    def _is_short(self, line: Line, following: Line) -> bool:
        """Whether the next line's first word would have fitted."""
        word = following.text.split()[0] if following.text[0] < "\u2e80" else "字字"
        return line.right + (len(word) + 6) * 0.55 * line.size < self.margin

    def _breaks(self, previous: Line, line: Line) -> bool:
        short, finished = self._is_short(previous, line), previous.text.endswith(_FULL_STOPS)
        if previous.code != line.code and (short or previous.code):
            return True
        if line.bold != previous.bold or (abs(line.size - previous.size) > 1 and not (line.code or previous.code)):
            return True
        if line.page != previous.page:
            return finished or short
        if previous.y - line.y > 1.25 * self.spacing * max(line.size / self.size, 1):
            return True
        starts_question = ends_in_question_mark(line.text) and bool(finished or NUMBERING.match(line.text))
        return not line.code and (starts_question or (finished and short))

    def _joined(self, lines: list[Line], texts: list[str]) -> str:
        """A line that fills the page's width runs on into the next."""
        texts = [f"- {text[listed.end() :]}" if (listed := _BULLET.match(text)) else text for text in texts]
        parts = texts[:1]
        for (previous, line), text in zip(pairwise(lines), texts[1:], strict=True):
            broken = re.search(r"(\w+)-\n(\w+)", f"{previous.text[-30:]}\n{line.text[:30]}".lower())
            starts = any(start.match(line.text) for start in (_BULLET, NUMBERING, QUESTION_LABEL, ANSWER_LABEL))
            if broken:  # a word that is whole elsewhere has no hyphen of its own
                parts[-1] = parts[-1].removesuffix("-") if broken[1] + broken[2] in self.words else parts[-1]
            elif starts or ends_in_question_mark(previous.text) or (self._is_short(previous, line) and not line.bold):
                parts.append("  \n")
            elif min(previous.text[-1], line.text[0]) < "\u2e80":
                parts.append(" ")
            parts.append(text)
        return "".join(parts)
