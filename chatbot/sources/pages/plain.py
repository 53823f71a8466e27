"""Plain text to a page. Its answers stay plain text."""

import re
import textwrap
from dataclasses import replace

from chatbot import limits
from chatbot.sources.files import read_text
from chatbot.sources.pages.blocks import Block, Page, Place
from chatbot.sources.pages.links import Links
from chatbot.sources.pages.titles import NUMBERING
from chatbot.sources.questions import QUESTION_LABEL, ends_in_question_mark

_RULE = re.compile(r"\s*([-=~*_#^—])\1{2,}\s*")


def plain_page(place: Place) -> Page:
    text = read_text(place.path, limits.PAGE_BYTES, place.collector.options.encoding)
    lines = text.replace("\xa0", " ").split("\n")
    labelled = any(map(QUESTION_LABEL.match, lines))
    blocks: list[Block] = []
    levels: dict[str, int] = {}  # of each character that underlines a heading
    paragraph: list[str] = []
    for number, line in enumerate([*lines, ""], 1):
        rule = _RULE.fullmatch(line)
        if paragraph and (rule or not line.strip() or (not labelled and _starts_question(line, paragraph[-1]))):
            start = number - len(paragraph)
            block = _paragraph(paragraph, start)
            overlined = start > 1 and lines[start - 2] == line and len(paragraph) == 1 and len(block.text) < 80
            fitted = (
                len(paragraph) < 3 and abs(len(line) - max(map(len, paragraph))) < 8 and not block.text.endswith(".")
            )
            if rule and (overlined or fitted):
                block = replace(block, style="heading", level=min(levels.setdefault(rule[1], len(levels) + 1), 6))
            blocks.append(block)
            paragraph = []
        if line.strip() and not rule:
            paragraph.append(line.rstrip())
    return Page(blocks, markdown=False, address=Links(place).address)


def _starts_question(line: str, previous: str) -> bool:
    """Questions and answers may alternate with no blank line between them."""
    if not ends_in_question_mark(line):
        return False
    return bool(NUMBERING.match(line.strip())) or (previous.endswith((*".!。！",)) and not line[0].isspace())


def _paragraph(lines: list[str], number: int) -> Block:
    first, rest = lines[0].strip(), textwrap.dedent("\n".join(lines[1:]))
    indented = len(lines[0].expandtabs()) - len(first) > 2
    return Block("text", f"{first}\n{rest}".strip(), number, " ".join(f"{first} {rest}".split()), level=indented)
