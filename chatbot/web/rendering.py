"""Replies as HTML that is safe to insert in any page."""

import html
import re
import threading
from collections.abc import Iterable, Iterator
from functools import cache

import nh3
from linkify_it import LinkifyIt
from markdown_it import MarkdownIt
from markdown_it.token import Token

from chatbot.store.exchanges import Part

# Chinese runs on after an address with no space between, so an address ends where Chinese begins.
_CHINESE = re.compile("([\u2018-\u201d\u2026\u3000-\u9fff\uff00-\uffef]+)")
_BARE_WWW = re.compile(r"(?<![\w./@-])www\.(?=\w[\w-]*\.\w)")
_BREAK = re.compile(r"<br ?/?>", re.IGNORECASE)
_TAGS = "a p br hr em strong s code pre blockquote ul ol li h1 h2 h3 h4 h5 h6 table thead tbody tr th td"
_finding = threading.Lock()  # the finder keeps its last search


def as_html(parts: Iterable[Part]) -> str:
    """Markdown is rendered, and plain text stays as written. Addresses become links in both."""
    rendered = (
        _markdown(part.text) if part.markdown else f'<p class="plain">{_plain(part.text)}</p>' for part in parts
    )
    return _cleaner().clean("".join(rendered)).strip()


@cache
def _cleaner() -> nh3.Cleaner:
    return nh3.Cleaner(
        tags=set(_TAGS.split()),
        attributes={"a": {"href"}, "ol": {"start"}},
        allowed_classes={"p": {"plain"}},
        set_tag_attribute_values={"a": {"target": "_blank"}},
        url_schemes={"http", "https", "mailto", "tel"},
        url_relative="deny",  # it would lead to the bot's host, and not to the owner's site
    )


def _plain(text: str) -> str:
    return re.sub(r"\r?\n", "<br>", _linked(text))


def _linked(text: str) -> str:
    return "".join(piece for run in _CHINESE.split(text) for piece in _link_run(run))


def _link_run(run: str) -> Iterator[str]:
    # A name with neither a scheme nor "www." is no link: "setup.py" and "notes.md" would be taken for hosts.
    with _finding:
        matches = _finder().match(run) if "." in run else None
    end = 0
    for found in matches or ():
        if found.schema or _BARE_WWW.match(found.raw):
            url = found.url if found.schema else f"https://{found.raw}"
            yield f'{html.escape(run[end : found.index])}<a href="{html.escape(url)}">{html.escape(found.raw)}</a>'
            end = found.last_index
    yield html.escape(run[end:])


@cache
def _finder() -> LinkifyIt:
    return LinkifyIt({"fuzzy_link": True, "fuzzy_email": True}).add("//", None).add("ftp:", None)


def _markdown(text: str) -> str:
    parser = MarkdownIt("commonmark", {"html": False, "breaks": True}).enable(["table", "strikethrough"])
    tokens = parser.parse(text)
    in_cell = False
    for token in tokens:
        in_cell = token.tag in ("td", "th") and token.nesting > 0 if token.type != "inline" else in_cell
        if token.children:
            token.children = list(_inline(token.children, in_cell))
    return str(parser.renderer.render(tokens, parser.options, {}))


def _inline(tokens: list[Token], in_cell: bool) -> Iterator[Token]:
    """A picture becomes a link to it, so that reading a reply calls no other host. A table's cell may hold <br>."""
    in_link = False
    for token in tokens:
        in_link = token.type == "link_open" or (in_link and token.type != "link_close")
        if token.type == "image":
            source = html.escape(str(token.attrs["src"]))
            name = html.escape(token.content) or source
            yield Token("html_inline", "", 0, content=name if in_link else f'<a href="{source}">{name}</a>')
        elif token.type == "text" and not in_link:
            lines = _BREAK.split(token.content) if in_cell else [token.content]
            yield Token("html_inline", "", 0, content="<br>".join(map(_linked, lines)))
        else:
            yield token
