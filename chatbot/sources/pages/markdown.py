"""Markdown, with the extensions that help centres use, to a page."""

import re
from functools import cache
from typing import Any

from markdown_it import MarkdownIt
from mdit_py_plugins.admon import admon_plugin
from mdit_py_plugins.deflist import deflist_plugin

from chatbot import limits
from chatbot.sources.files import read_text
from chatbot.sources.markup import closed_tags, escape_stray_tags
from chatbot.sources.pages.blocks import Page, Place
from chatbot.sources.pages.templates import CODE, split_front_matter, without_tags
from chatbot.sources.pages.webpages import tree_page

_EXTENSIONS = re.compile(
    rf"(?P<code>{CODE})"
    r"|^(import [^\n]{1,300} from ['\"][^\n]*|export (const|default) [^\n]*|\[\[?(?i:_?toc_?)\]\]?)$"  # MDX; contents
    r"|^ {0,8}:{3,} ?(?P<kind>\w*)[ \[]*(?P<title>[^\n]*?)\]?$"  # Docusaurus and VuePress
    r"|^=== \"(?P<tab>[^\"\n]*)\"$"  # MkDocs
    r"|^(?P<marker>#{2,6}(?=[^\s#])|(#{1,6}|[-*]|\d{1,3}\.)[\xa0\u3000])"  # with no space, or the wrong kind
    r"|(?<=> )\[!(?P<alert>[A-Z]+)\]"
    r"|\*\*(?=\S)(?P<bold>[^*\n]{1,300}[：。？！）」”])\*\*(?=\w)",  # which CommonMark would leave as asterisks
    re.DOTALL | re.MULTILINE,
)


@cache
def _parser() -> MarkdownIt:
    parser = MarkdownIt("commonmark", {"maxNesting": limits.PAGE_NESTING + 2}).enable(["table", "strikethrough"])
    return parser.use(deflist_plugin).use(admon_plugin)


def markdown_page(place: Place) -> Page:
    matter, text = split_front_matter(read_text(place.path, limits.PAGE_BYTES, place.collector.options.encoding), place)
    text = _EXTENSIONS.sub(_standard, without_tags(text, matter, place))
    tokens = _parser().parse(text)
    raw = [part for token in tokens for part in token.children or [token] if part.type.startswith("html_")]
    closed = closed_tags("".join(part.content for part in raw))
    for part in raw:
        part.content = _unfolded(escape_stray_tags(part.content, closed))
    for token in tokens:
        if token.map and token.nesting == 1:
            token.attrSet("data-line", token.map[0] + 1)
    return tree_page(_parser().renderer.render(tokens, _parser().options, {}), place, matter, whole_page=False)


def plain_text(markdown: str) -> str:
    """A line of Markdown without its markup."""
    tokens: Any = _parser().parseInline(markdown)[0].children or []
    kept = ("text", "code_inline", "html_inline")
    return " ".join(
        "".join(token.content if token.type in kept else " " * ("break" in token.type) for token in tokens).split()
    )


def _standard(found: re.Match[str]) -> str:
    if found["code"]:
        return found[0]
    if found["marker"]:
        return found["marker"].strip() + " "
    if found["bold"]:
        return f"<strong>{found['bold']}</strong>"
    if found["tab"]:
        return f'!!! tab "{found["tab"]}"'
    if found["alert"]:
        return f"**{found['alert'].capitalize()}:**"
    return f"*{found['title'].strip()}*\n" if found["title"] and "{" not in found["title"] else ""


def _unfolded(source: str) -> str:
    """MDX's `<Accordion title="…">` as `details`."""
    source = re.sub(r'<Accordion(?:Item)?\s+title="([^"<>]*)"[^<>]{0,500}>', r"<details><summary>\1</summary>", source)
    return re.sub(r"</Accordion(Item)?>", "</details>", source)
