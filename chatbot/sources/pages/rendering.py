"""HTML to a tree without scripts or dead links, and from there to Markdown."""

import re
from pathlib import Path
from typing import Any

from lxml import etree, html
from markdownify import MarkdownConverter

from chatbot import limits
from chatbot.sources.dialogues import Collector
from chatbot.sources.files import too_deep
from chatbot.sources.headers import word_set
from chatbot.sources.pages.links import Links

Element = Any  # lxml has no type stubs

_NEVER_TEXT = word_set("head script style noscript template svg iframe object canvas input select textarea video audio")
_CONTROL = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufeff\ufffe\uffff]")
# Only what Markdown would take for markup, so that the stored text stays readable.
_MARKUP = re.compile(r"[*`]|\\(?=[^\w\s])|(?<![^\W_])_|_(?![^\W_])|<(?=[A-Za-z/!?])|&(?=#?\w{1,30};)|\](?=[(:])|~(?=~)")
_BLOCK_MARKUP = re.compile(r"(?m)^(?=#{1,6} |>|[-=]+$)")


class _Converter(MarkdownConverter):
    def escape(self, text: str, parent_tags: set[str]) -> str:
        text = escaped(text)
        return text.replace("|", r"\|") if parent_tags & {"td", "th"} else text

    def convert_li(self, el: Any, text: str, parent_tags: set[str]) -> str:
        """The library counts an item's siblings to number it, which takes quadratic time."""
        bullet = f"{el['value']}. " if el.get("value") else "- "
        return bullet + re.sub(r"\n(?=.)", "\n" + " " * len(bullet), text.strip()) + "\n" if text.strip() else ""

    def convert_strong(self, el: Any, text: str, parent_tags: set[str]) -> str:
        """CommonMark does not close `**注意：**` before a letter."""
        bold = super().convert_b(el, text, parent_tags)  # type: ignore[misc]  # missing from the library's stubs
        return str(bold) + " " * text.endswith((*"：。？！）」”",))

    convert_b = convert_strong

    def convert_pre(self, el: Any, text: str, parent_tags: set[str]) -> str:
        fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`{3,}", text))])
        language = re.search(r"language-([\w+#-]+)", " ".join((el.code or el).get("class", [])))
        code = text.rstrip().lstrip("\n")
        return f"\n\n{fence}{language[1] if language else ''}\n{code}\n{fence}\n\n" if code else ""


_CONVERTER = _Converter(heading_style="atx", table_infer_header=True)


def escaped(text: str) -> str:
    """Plain text as Markdown that shows the same."""
    return _BLOCK_MARKUP.sub(r"\\", _MARKUP.sub(r"\\\g<0>", text))


def parse(source: str, path: Path) -> Element:
    parser = html.HTMLParser(encoding="utf-8", remove_comments=True, remove_pis=True, huge_tree=True)
    root = etree.fromstring(_CONTROL.sub("", source).encode() or b" ", parser)
    root = html.Element("html") if root is None else root
    depth = 0
    for event, element in etree.iterwalk(root, events=("start", "end")):
        depth += 1 if event == "start" else -1
        if depth > limits.PAGE_NESTING:
            raise too_deep(path, element.sourceline or 1, limits.PAGE_NESTING)
    return root


def drop_code(root: Element) -> None:
    etree.strip_elements(root, *_NEVER_TEXT, with_tail=False)


def prepare(root: Element, links: Links, collector: Collector) -> None:
    """Numbers the lists, and leaves only links and pictures that work anywhere."""
    etree.strip_tags(root, "thead", "tbody", "tfoot")  # markdownify searches them again for each row
    for link in root.iter("a"):
        given = link.get("href") or ""
        link.attrib.pop("title", None)
        link.set("href", address := _CONTROL.sub("", links.absolute(given)))
        if given and not address and not given.startswith(("#", "javascript:")):
            collector.count("Links left as text, since they lead nowhere from a chat (relative ones need --base-url)")
    for picture in root.iter("img"):
        if address := links.absolute(picture.get("src") or ""):
            picture.set("src", address)
        else:
            picture.tag = "dropped"
            collector.count("Pictures left out, since they have no full address")
    for listing in root.iter("ol"):
        start = listing.get("start") or ""
        for number, item in enumerate(
            listing.iterchildren("li"), int(start) if re.fullmatch("[0-9]{1,9}", start) else 1
        ):
            item.set("value", str(number))


def to_markdown(element: Element) -> str:
    if element.tag == "p" and not len(element):
        return escaped(re.sub(r"[ \t]*\n\s*", "\n", re.sub(r"[ \t]+", " ", element.text or "")).strip())
    return str(_CONVERTER.convert(html.tostring(element, encoding="unicode", with_tail=False))).strip()


def fragment_markdown(collector: Collector, source: str, links: Links | None = None) -> str:
    """A cell's or a field's HTML as Markdown."""
    if not re.search(r"(?i)<(p|br|div|li|tr|pre)\b", source):  # then its own line breaks are meant
        source = source.strip().replace("\n", "<br>")
    root = parse(f"<div>{source}</div>", collector.path)
    drop_code(root)
    prepare(root, links or Links(), collector)
    return to_markdown(root)


def linked_markdown(text: str, link: str) -> str:
    """A text that is a link as a whole. A long one is followed by its address."""
    address, shown = Links().absolute(link), escaped(text)
    if "\n" in text or len(text) > 100 or "[" in text or "]" in text:
        return shown.replace("\n", "  \n") + f"\n\n<{address}>" * bool(address)
    return f"[{shown}]({address})" if address else shown
