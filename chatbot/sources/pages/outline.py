"""Finds a page's answers: the text under each question, or under each heading of an article."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from chatbot.sources.dialogues import Collector
from chatbot.sources.headers import letters
from chatbot.sources.pages.blocks import BODY, ITEM, Block, Page
from chatbot.sources.pages.titles import NUMBERING, is_answer, with_titles, without_label
from chatbot.sources.questions import ANSWER_LABEL, QUESTION_LABEL, is_question

_BELOW_HEADINGS = 8  # the rank of a title that is no heading
_LONGEST_MERGED = 2_000  # characters of an answer, past which its subheadings start entries of their own
_STEP = re.compile(r"step \d|步骤|第[一二三四五六七八九十\d]+步", re.IGNORECASE)
_SIGNPOST = re.compile(
    r"(table of )?contents|in this (article|section)|on this page|related( articles| topics| links)?|see also"
    r"|further reading|comments|(was|is|did you find) this (article |page |answer )?(helpful|useful)\??"
    r"|目录|相关(文章|链接|问题)|.{0,8}是否.{0,6}帮助[?？]?",
    re.IGNORECASE,
)


@dataclass
class Section:
    title: str
    line: int
    rank: int = 0
    asks: bool = False  # its title is a question
    parent: "Section | None" = None
    anchor: str = ""
    left_out: bool = False
    divided: bool = False  # it has sections of its own
    synonyms: list[str] = field(default_factory=list)
    body: list[str] = field(default_factory=list)
    size: int = 0

    @property
    def answer(self) -> str:
        return "\n\n".join(self.body).strip()

    def ancestors(self) -> Iterator["Section"]:
        """Innermost first."""
        section = self.parent
        while section:
            yield section
            section = section.parent

    def add(self, text: str) -> None:
        if text.strip():
            self.body.append(text)
            self.size += len(text)


def sections_of(page: Page, collector: Collector) -> list[Section]:
    """The page's sections in order. The first is the page itself, with its title and any text before a heading."""
    blocks = with_titles(page)
    headline = _headline(blocks, page.title)
    top = Section(page.title or _title(headline), headline.line) if headline else Section(page.title, 1)
    top.asks = is_question(top.title)
    blocks = [block for block in blocks if block is not headline]
    containers: dict[int, Section] = {}  # the section that each open list or fold interrupted
    sections, current = [top], top
    for block in blocks:
        if block.style == "end":
            current = (current.parent or top) if block.level == ITEM else containers.pop(block.level, current)
        elif block.style in ("text", "fixed"):
            _add_text(current, block, collector)
        elif _continues(current, block, top):
            current.add(block.stored if page.markdown else block.text)
        elif (
            block.style == "term" and current.rank == _BELOW_HEADINGS and not current.body and block.level in containers
        ):
            current.synonyms.append(_title(block))  # several terms share one definition
        else:
            section = _opened(block, current)
            if block.style == "heading":
                containers.clear()
            elif block.level and section.parent:
                containers.setdefault(block.level, current if current.rank < _BELOW_HEADINGS else section.parent)
            if block.struck:
                collector.leave_out(block.line, "struck through")
            sections.append(current := section)
    return _with_declared([section for section in _without_contents(sections) if not section.left_out], page)


def _headline(blocks: list[Block], title: str) -> Block | None:
    """The heading that names the whole page: its one largest, or a first that outranks every other."""
    titles = [block for block in blocks if block.style not in BODY]
    largest = [block for block in titles if block.style == "heading" and block.level == 1]
    if len(largest) == 1 and largest[0] in titles[:3]:
        return largest[0]
    if not titles or (first := titles[0]).style != "heading":
        return None
    if first.text == title:
        return first
    if any(other.style == "heading" and other.level <= first.level for other in titles[1:]):
        return None
    return None if title or is_question(first.text) else first


def _title(block: Block) -> str:
    text = without_label(QUESTION_LABEL, block.text).strip()
    numbering = NUMBERING.match(text)
    return text[numbering.end() :] if numbering and numbering.end() < len(text) else text


def _add_text(section: Section, block: Block, collector: Collector) -> None:
    if block.struck:
        collector.count("Struck-through paragraphs left out", not section.left_out)
    else:
        labelled = is_answer(block.stored, not section.body and not re.search(r"\nB\.", block.stored))
        section.add(without_label(ANSWER_LABEL, block.stored) if labelled else block.stored)


def _continues(current: Section, block: Block, top: Section) -> bool:
    """Whether a heading only divides an answer: a step, or a part of a short answer to a question."""
    if block.style != "heading" or block.level <= current.rank or block.struck or is_question(block.text):
        return False
    if _STEP.match(block.text):
        return current.size < 3 * _LONGEST_MERGED
    short_answer = current.asks and current is not top and current.size < _LONGEST_MERGED
    return short_answer and block.level < 7 and not _SIGNPOST.fullmatch(block.text)


def _opened(block: Block, current: Section) -> Section:
    rank, parent = block.level if block.style == "heading" else _BELOW_HEADINGS, current
    while parent.parent and parent.rank >= rank:
        parent = parent.parent
    parent.divided = True
    title = _title(block)
    asks = block.style == "label" or is_question(title) or bool(QUESTION_LABEL.match(block.text))
    left_out = (
        block.struck or (parent.left_out and not (asks and rank == _BELOW_HEADINGS)) or bool(_SIGNPOST.fullmatch(title))
    )
    return Section(title, block.line, rank, asks, parent, block.anchor, left_out)


def _without_contents(sections: list[Section]) -> list[Section]:
    """A table of contents in plain text is a run of titles that come again; its last one gets the text after it."""
    last = {letters(section.title): section for section in sections}
    kept, listing = sections[:1], False
    for section in sections[1:]:
        listing = last[letters(section.title)] is not section and (listing or not (section.body or section.divided))
        if not listing:
            kept.append(section)
        listing = listing and not section.body
    return kept


def _with_declared(sections: list[Section], page: Page) -> list[Section]:
    """Adds what only the metadata has."""
    titles = {letters(section.title) for section in sections if section.body}
    answers = {letters(section.answer) for section in sections if section.size > 30}
    declared = {letters(question) for question, _ in page.declared}
    for section in sections:
        section.asks |= letters(section.title) in declared
    for question, answer in dict(page.declared).items():
        if letters(question) not in titles and letters(answer) not in answers:
            sections.append(Section(question, 1, _BELOW_HEADINGS, True, sections[0], body=[answer], size=len(answer)))
    return sections
