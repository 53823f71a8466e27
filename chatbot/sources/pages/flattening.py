"""An HTML tree to a flat list of blocks."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace

from lxml import etree, html

from chatbot.sources import marks
from chatbot.sources.columns import FaqColumns, Header, Row, find_columns
from chatbot.sources.dialogues import Collector
from chatbot.sources.faqs import answer_column
from chatbot.sources.headers import word_set
from chatbot.sources.pages.blocks import BODY, ITEM, Block, Style
from chatbot.sources.pages.rendering import Element, escaped, to_markdown
from chatbot.sources.questions import QUESTION_LABEL, ends_in_question_mark, is_question

_HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
_INLINE = word_set(
    "a abbr b bdi big br cite code del dfn dropped em font i img ins kbd label mark q s samp small "
    "span strike strong sub sup time tt u var wbr"
)
_BLOCKS = (*_HEADINGS, "p", "div", "ul", "ol", "dl", "table", "pre", "details", "blockquote")
_FOLD_CLASS = re.compile(
    r"(^|[-_])question([-_]{1,2}(title|text))?$"
    r"|(accordion|faq|toggle|collapsible|admonition)[\w-]{0,12}?[-_](title|button|trigger|toggle|header|heading|q)$",
    re.IGNORECASE,
)
_EXPLICIT_ID = re.compile(r"\s*\{ ?#([\w-]+) ?\}$")


def text_of(element: Element) -> str:
    return " ".join(element.text_content().replace("\u200b", "").split())


def is_fold(element: Element) -> bool:
    """Whether it is the part of an accordion that is clicked."""
    toggles = "collapse" in (element.get("data-toggle"), element.get("data-bs-toggle"))
    controls = element.tag == "button" and element.get("aria-expanded") is not None
    named = any(map(_FOLD_CLASS.search, (element.get("class") or "")[:300].split()))
    return element.tag == "summary" or toggles or controls or named


def flatten(root: Element, collector: Collector, declared: Collection[str]) -> list[Block]:
    """`declared` are texts that the page's metadata says are questions."""
    headed = sum(is_question(text_of(heading)) for heading in root.iter(*_HEADINGS)) > 1
    blocks = _Flattener(collector, declared, headed).inside(root, 0)
    return [block for block in blocks if block.stored or block.style == "end"]


@dataclass
class _Flattener:
    collector: Collector
    declared: Collection[str]
    headed: bool  # the page's questions are headings
    answering: bool = False  # under one of them, where a list of questions is a checklist
    line: int = 1
    rendered: bool = False  # from Markdown

    def inside(self, parent: Element, depth: int) -> Iterator[Block]:
        run = html.Element("p")  # the loose text between blocks
        run.text = parent.text
        closes = False
        for child in list(parent):
            if child.tag in _INLINE and not self._is_title(child) and next(child.iter(*_BLOCKS), None) is None:
                run.append(child)
                continue
            yield from self._paragraph(run)
            run = html.Element("p")
            run.text, titled = child.tail, child.tag == "summary"
            yield from self._block(child, depth)
            closes |= titled
        yield from self._paragraph(run)
        if closes or parent.tag == "dl" or "admonition" in (parent.get("class") or ""):
            yield Block("end", "", self.line, level=depth)

    def _block(self, element: Element, depth: int) -> Iterator[Block]:
        self._locate(element)
        tag = element.tag
        if tag in _HEADINGS:
            self.answering = self.headed and is_question(text_of(element))
            yield self._title("heading", element, int(tag[1]))
        elif tag == "dt":
            yield self._title("term", element, depth)
        elif self._is_title(element):
            yield self._title("fold", element, depth)
        elif tag == "p":
            yield from self._paragraph(element)
        elif tag == "table":
            yield from self._table(element, depth)
        elif tag in ("ul", "ol") and self._holds_questions(element):
            for item in element:
                yield from self.inside(item, depth + 1)
        elif tag in ("ul", "ol", "pre") or (tag == "blockquote" and not self._starts_with_question(element)):
            yield Block("fixed", to_markdown(element), self.line)
        elif tag != "hr":
            yield from self._container(element, depth + 1)

    def _container(self, element: Element, depth: int) -> Iterator[Block]:
        """The last of several like containers of a question and its answer ends that answer."""
        before, after = element.getprevious(), element.getnext()
        last = bool(element.get("class")) and _alike(element, before) and not _alike(element, after)
        blocks = list(self.inside(element, depth))
        yield from blocks
        if last and len(blocks) > 1 and blocks[0].style not in BODY and is_question(blocks[0].text):
            yield Block("end", "", self.line, level=ITEM)

    def _is_title(self, element: Element) -> bool:
        """Whether it is a fold, or the page's metadata says that it is a question."""
        if element.tag == "summary":
            return True
        marked = is_fold(element) or element.tag == "button"
        named = element.get("itemprop") == "name"
        if not (marked or named or (self.declared and element.tag not in _INLINE)):
            return False
        parts = [part for part in element.iterdescendants(*_BLOCKS) if part.text_content().strip()]
        if len(parts) > 1 or any(part.tag in _HEADINGS or is_fold(part) for part in parts):
            return False  # it wraps the title, and perhaps the answer
        text = text_of(element)
        return 0 < len(text) < 300 and (marked or text in self.declared or (named and is_question(text)))

    def _title(self, style: Style, element: Element, level: int) -> Block:
        for gap in element.iter("br"):
            gap.text = " "
        text = text_of(element)
        explicit = _EXPLICIT_ID.search(text[-200:])
        text = (text[: -len(explicit[0])] if explicit else text).strip(" +−▼▾›»⌄")
        parent = element.getparent()
        anchor = explicit[1] if explicit else element.get("id") or element.xpath("string(.//a/@id | .//a/@name)")
        if not anchor and element.get("data-line") and style == "heading":  # as GitHub and most generators make it
            anchor = re.sub(r"[^\w\- ]", "", text.lower()).replace(" ", "-")
        elif not anchor and parent is not None and parent.tag in ("section", "details"):
            anchor = parent.get("id") or ""
        return Block(style, text and f"**{escaped(text)}**", self.line, text, level, str(anchor), _is_struck(element))

    def _paragraph(self, element: Element) -> Iterator[Block]:
        if len(element) and _is_all(element, "b", "strong"):  # so that its Markdown is one bold span
            etree.strip_tags(element, "i", "em")
        if len(element) or (element.text or "").strip():
            yield Block("text", to_markdown(element), self.line, text_of(element), struck=_is_struck(element))

    def _holds_questions(self, listing: Element) -> bool:
        items = list(listing.iterchildren("li"))
        if any(QUESTION_LABEL.match(text_of(item)) for item in items):
            return True
        if self.answering and next(listing.iter(*_HEADINGS), None) is None:
            return False
        asking = [item for item in items if self._starts_with_question(item)]
        # Word makes a list of one item for each numbered question, with the answer after it.
        answered = [item for item in asking if not ends_in_question_mark(text_of(item)) or len(items) == 1]
        trailing = len(asking) == 1 and asking[0] is items[-1] and listing.find("li/strong") is not None
        return len(answered) * 2 >= len(items) > 0 or trailing

    def _starts_with_question(self, item: Element) -> bool:
        if next(item.iter(*_HEADINGS, "summary", "button"), None) is not None or QUESTION_LABEL.match(text_of(item)):
            return True
        first = _opening(item)
        if first is not None and first.tag == "p" and (inner := _opening(first)) is not None:
            first = inner
        if first is not None:
            return ends_in_question_mark(text_of(first))
        # A bare question has its answer in a list below it, or in the paragraphs after its list.
        answered = len(item) > 0 or (item.getnext() is None and item.getprevious() is None)
        return item.tag == "li" and answered and ends_in_question_mark(item.text or "")

    def _table(self, table: Element, depth: int) -> Iterator[Block]:
        rows = [cells for row in table.iterchildren("tr") if (cells := list(row.iterchildren("td", "th")))]
        names = [text_of(cell) for cell in rows[0]] if rows else []
        columns = find_columns(names[:50], self.collector.options)
        asking = sum(len(cells) == 2 and ends_in_question_mark(text_of(cells[0])) for cells in rows)
        if isinstance(columns, FaqColumns):
            texts = [Row(0, [text_of(cell) for cell in cells]) for cells in rows[1:] if len(cells) == len(names)]
            answer = answer_column(self.collector, Header(names, columns, 1), columns, texts)
            yield from self._rows(rows[1:], names, (columns.questions + columns.phrasings)[0], answer, depth)
        elif asking >= max(len(rows) / 2, min(len(rows), 2), 1) and not any(map(_is_labelled, rows)):
            headed = not is_question(names[0]) and rows[0][0].tag == "th"
            yield from self._rows(rows[headed:], ["", ""], 0, 1, depth)
        elif _lays_out(table, rows):
            for cells in rows:
                yield from self._laid_out(cells, depth)
        else:
            yield Block("fixed", to_markdown(table), self.line)

    def _laid_out(self, cells: list[Element], depth: int) -> Iterator[Block]:
        if _is_labelled(cells):
            yield self._title("label", cells[1], depth)
            return
        for cell in cells:
            yield from self.inside(cell, depth + 1)

    def _rows(
        self, rows: list[list[Element]], names: list[str], question: int, answer: int, depth: int
    ) -> Iterator[Block]:
        others = [at for at in range(len(names)) if at not in (question, answer)]
        for at in others:
            self.collector.mention("Ignored columns", names[at] or f"column {at + 1}")
        for cells in rows:
            self._locate(cells[0].getparent())
            if len(cells) != len(names):  # a row that spans the table names the rows below it
                yield self._title("heading", cells[0], 6)
            elif any(marks.unpublished(names[at], {text_of(cells[at])}) for at in others):
                self.collector.leave_out(self.line, "marked unpublished")
            else:
                yield self._title("label", cells[question], depth)
                yield from (
                    replace(block, style="fixed") for block in self.inside(cells[answer], depth + 1) if block.stored
                )
        yield Block("end", "", self.line, level=depth)

    def _locate(self, element: Element) -> None:
        """Markdown's own line numbers are in `data-line`."""
        given = element.get("data-line") or ""
        if re.fullmatch("[0-9]{1,9}", given):
            self.line, self.rendered = int(given), True
        elif not self.rendered:
            self.line = element.sourceline or self.line


def _opening(element: Element) -> Element | None:
    """The child with which an element's text starts."""
    return element[0] if len(element) and not (element.text or "").strip() else None


def _alike(element: Element, other: Element | None) -> bool:
    return other is not None and (other.get("class") or "").split()[:1] == element.get("class").split()[:1]


def _lays_out(table: Element, rows: list[list[Element]]) -> bool:
    """Whether a table arranges a page, and holds no data."""
    if next(table.iterdescendants(*_HEADINGS, "table", "pre"), None) is not None:
        return True
    return all(len(cells) == 1 for cells in rows) or any(map(_is_labelled, rows))


def _is_labelled(cells: list[Element]) -> bool:
    """A row with "Q:" or a number, and then a question."""
    labelled = len(cells) == 2 and re.fullmatch(r"(?i)[q问\d][\d\W]*", text_of(cells[0]))
    return bool(labelled) and (ends_in_question_mark(text_of(cells[1])) or is_fold(cells[1].getparent()))


def _is_struck(element: Element) -> bool:
    return _is_all(element, "s", "del", "strike")


def _is_all(element: Element, *tags: str) -> bool:
    """Whether all of its text is inside such tags."""
    marked = "".join(part.text_content() for part in element.iter(*tags))
    return bool(marked.strip()) and len("".join(marked.split())) >= len("".join(element.text_content().split()))
