"""Cells and messages that hold HTML or a link. Anything else in them is plain text, `<Enter>` included."""

import html
import re
from collections.abc import Iterable

from chatbot.sources.columns import Cell
from chatbot.sources.dialogues import Collector
from chatbot.sources.files import tidy
from chatbot.sources.headers import word_set

_TAG = re.compile(r"<(/?)([A-Za-z][\w:.-]{0,40})((?:\s[^<>]{0,2000})?/?)>")
_BLOCKS = word_set("p div ul ol li table h1 h2 h3 h4 h5 h6 blockquote pre a")
_INLINE = word_set("b i u s em strong span code font sub sup kbd")
_NEED_NO_END = word_set("br hr p li dt dd tr td th html head body")
_ENTITY = re.compile(r"&(#\d{1,7}|#x[\da-fA-F]{1,6}|[a-zA-Z]{2,8});")


def is_html(text: str) -> bool:
    """It has a line break or a closed block or link, or else closed formatting and no other tag."""
    if "<" not in text:
        return False
    tags = [(bool(end), name.lower()) for end, name, _ in _TAG.findall(text)]
    closed = {name for end, name in tags if end} & {name for end, name in tags if not end}
    names = {name for _, name in tags}
    if "br" in names and not re.search(r"(?i)<br ?/?>\s*(tag|element|标签)", text):
        return True
    return bool(closed & _BLOCKS) or (bool(names) and names <= closed & _INLINE)


def closed_tags(text: str) -> set[str]:
    return {name.lower() for end, name, _ in _TAG.findall(text) if end}


def escape_stray_tags(text: str, closed: set[str]) -> str:
    """Keeps `<Enter>`, `<your name>` and `<help@example.com>` as text, where an HTML parser would drop them."""

    def is_markup(name: str, attributes: str) -> bool:
        return name in closed or name in _NEED_NO_END or "=" in attributes or attributes.endswith("/")

    def kept(found: re.Match[str]) -> str:
        tag = _TAG.match(text, found.start())
        return "<" if tag and is_markup(tag[2].lower(), tag[3]) else "&lt;"

    return re.sub(r"<(?=[A-Za-z])", kept, text)


class ColumnText:
    """Reads the texts of one column. If some are HTML, `&amp;` in the others is an entity too."""

    def __init__(self, collector: Collector, cells: Iterable[str]) -> None:
        self.collector = collector
        if count := sum(map(is_html, cells)):
            collector.note(f"Cells whose HTML became Markdown: {count:,}.")
        self.has_html = count > 0

    def read(self, cell: str, line: int) -> tuple[str, bool]:
        """The text to store, and whether it is Markdown."""
        link = cell.link if isinstance(cell, Cell) else ""
        if self.has_html and is_html(cell):
            from chatbot.sources.pages.rendering import fragment_markdown

            source = escape_stray_tags(tidy(cell, self.collector.path, line), closed_tags(cell))
            return fragment_markdown(self.collector, source), True
        if link and cell.strip() and link.removeprefix("mailto:").rstrip("/") not in cell:
            from chatbot.sources.pages.rendering import linked_markdown

            return linked_markdown(cell.strip(), link), True
        return self._unescaped(cell), False

    def plain(self, cell: str, line: int) -> str:
        """The text without its markup, for a question."""
        if not is_html(cell):
            return self._unescaped(cell)
        source = escape_stray_tags(tidy(cell, self.collector.path, line), closed_tags(cell))
        spaced = _TAG.sub(lambda tag: "" if tag[2].lower() in _INLINE else " ", source)
        return " ".join(html.unescape(spaced).split())

    def _unescaped(self, cell: str) -> str:
        return _ENTITY.sub(lambda entity: html.unescape(entity[0]), cell) if self.has_html else cell
