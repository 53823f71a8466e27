"""HTML to a page: its content, without the site around it."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from html import unescape
from itertools import islice
from typing import Any

from lxml import etree

from chatbot import limits
from chatbot.sources.files import read_text
from chatbot.sources.marks import unpublished
from chatbot.sources.pages.blocks import Page, Place
from chatbot.sources.pages.flattening import flatten, is_fold, text_of
from chatbot.sources.pages.links import Links
from chatbot.sources.pages.rendering import Element, drop_code, fragment_markdown, parse, prepare
from chatbot.sources.pages.templates import split_front_matter, without_tags
from chatbot.sources.questions import is_question

_FRAME_TAGS = ("nav", "footer", "dialog")
_FRAME_ROLES = ("navigation", "banner", "contentinfo", "search", "dialog", "complementary")
_FRAME_NAME = re.compile(
    r"((site|page|main|global|top|article|md|wy|sphinx|post|docs?)[-_]{0,2})?"
    r"(nav(bar|igation|header|footer)?|menu|breadcrumbs?|sidebar|footer|toc|table-?of-?contents|pagination|pager|votes"
    r"|feedback|share|comments|relatives|related(-\w+)?)([-_]{1,2}(wrapper|container|inner|links))?"
    r"|cookie-?(banner|notice|consent|bar)|sr-only|visually-hidden|screen-reader-text|skip-link|headerlink|hash-link"
    r"|(article|post|entry)-(author|meta|date|subscribe|more-questions|return-to-top)|byline|last-?updated|newsletter"
    r"|skip-navigation|material-(icons|symbols)[\w-]*|copyright|back-to-top",
    re.IGNORECASE,
)
_COPYRIGHT = re.compile(r"(copyright )?(©|\(c\)) ?\d{4}.{0,100}", re.IGNORECASE)
_WAY_BACK = re.compile(
    r"[¶#§🔗]|\W*(((back|return|go) to )?(the )?(top|toc|(table of )?contents)( of( the)? page)?"
    r"|(返回|回到)(顶部|目录))\W*",
    re.IGNORECASE,
)


def html_page(place: Place) -> Page:
    matter, text = split_front_matter(read_text(place.path, limits.PAGE_BYTES, place.collector.options.encoding), place)
    return tree_page(without_tags(text, matter, place), place, matter, whole_page=True)


def tree_page(source: str, place: Place, matter: dict[str, str], whole_page: bool) -> Page:
    """The page that some HTML holds. Only a `whole_page` has a site's frame around it."""
    root = parse(source, place.path)
    if root.xpath("head/meta[@http-equiv='refresh'][starts-with(@content, '0;')]"):
        return Page([])  # it only redirects
    stated = root.xpath("string((//base/@href | //link[@rel='canonical']/@href)[1])")
    links = Links(place, matter.get("permalink") or matter.get("slug", ""), str(stated))
    page = Page([], title=matter.get("title", ""), category=matter.get("category", ""), address=links.address)
    page.draft = any(
        unpublished(key, {value})
        for key, value in matter.items()
        if key in ("draft", "published", "status", "archived")
    )
    page.declared = [
        (" ".join(unescape(name).split()), fragment_markdown(place.collector, text, links))
        for name, text in _declared(root)
    ]
    named = re.split(r" [|–—·-] ", " ".join((root.findtext("head/title") or "").split()))[0]
    drop_code(root)
    if whole_page:
        root = _content(root)
        page.title = page.title or ("" if len(root.findall(".//h1")) == 1 else named)
    _drop_signposts(root)
    prepare(root, links, place.collector)
    page.blocks = flatten(root, place.collector, {name for name, _ in page.declared})
    return page


def _declared(root: Element) -> Iterator[tuple[str, str]]:
    """The questions and answers of schema.org's FAQPage, as JSON-LD."""
    found: list[tuple[str, str]] = []

    def noted(item: dict[str, Any]) -> dict[str, Any]:
        answer = item.get("acceptedAnswer")
        answer = answer[0] if isinstance(answer, list) and answer else answer
        if isinstance(answer, dict) and isinstance(item.get("name"), str) and isinstance(answer.get("text"), str):
            text = answer["text"]
            found.append((item["name"], unescape(text) if "<" not in text and "&lt;/" in text else text))
        return item

    for script in root.xpath("//script[@type='application/ld+json']"):
        with suppress(ValueError, RecursionError):  # browsers do not show it, so it is often broken
            json.loads(script.text or "", object_hook=noted, strict=False)
    return iter(found)


def _content(root: Element) -> Element:
    """The main part of a page, without menus, banners and footers."""
    main = max(root.xpath("//main | //*[@role='main']"), key=lambda element: len(element.text_content()), default=root)
    main = main if main.text_content().strip() else root
    size = len(main.text_content())
    walk = etree.iterwalk(main, events=("start",))
    for _, element in walk:
        if element is main or not _is_frame(element, main is not root):
            continue
        # A wrapper may be named for the sidebar that it makes room for.
        if element.tag in _FRAME_TAGS or len(element.text_content()) < size * 0.7 or _is_links(element):
            element.tag = "frame-part"
            walk.skip_subtree()
    etree.strip_elements(main, "frame-part", with_tail=False)
    return main


def _is_frame(element: Element, in_main: bool) -> bool:
    if element.tag in _FRAME_TAGS or element.get("role") in _FRAME_ROLES:
        return True
    banner = element.tag == "div" and "header" in (element.get("id"), element.get("class")) and _has(element.iter("a"))
    if element.tag in ("header", "aside") or banner:
        inside = in_main or _has(element.iterancestors("article", "section", "details", "li"))
        headed = element.tag != "aside" and (_has(element.iter("h1", "h2", "h3")) or is_question(text_of(element)))
        leads_away = _is_links(element) and not _is_links(element, "#") and not is_question(text_of(element))
        if not (inside or headed) or leads_away:
            return True
    if element.tag in ("p", "small") and _COPYRIGHT.fullmatch(text_of(element)[:200]):
        return True
    if element.tag == "form":  # some sites wrap the whole page in one
        return not _has(element.iter("h2", "h3", "h4", "details", "dl"))
    if element.tag == "button":
        titles = is_fold(element) or _has(element.iterancestors("h2", "h3", "h4", "h5", "summary", "dt"))
        return not titles and not is_question(text_of(element))
    if not in_main and element.tag in ("ul", "table", "div") and _is_menu(element):
        return True
    names = (element.get("class") or "").split()
    if element.tag in ("div", "ul") and "section" not in names:  # a section's id is made from its heading
        names.append(element.get("id") or "")
    return element.tag not in ("html", "body") and any(map(_FRAME_NAME.fullmatch, names))


def _has(elements: Iterator[Element]) -> bool:
    return next(elements, None) is not None


def _is_menu(element: Element) -> bool:
    """Nothing but short links to the same site."""
    links = [link.get("href") or "" for link in islice(element.iter("a"), 50)]
    own = sum(bool(link) and "//" not in link and not link.startswith("#") for link in links)
    return own >= max(4, len(links) / 2) and not _has(element.iter("h1", "h2", "h3", "p")) and _is_links(element)


def _is_links(element: Element, start: str = "") -> bool:
    """Whether nearly all of its text is in links whose address has this start."""
    links = [link for link in element.iter("a") if link.get("href") and link.get("href").startswith(start)]
    linked = sum(len(text_of(link)) for link in links if not is_fold(link))
    return linked > 0 and linked >= 0.8 * len(re.sub(r"[\W\d]{2,}", "", text_of(element)))


def _drop_signposts(root: Element) -> None:
    """Removes tables of contents, "back to top" and the marks beside headings."""
    walk = etree.iterwalk(root, events=("start",))
    for _, element in walk:
        if element.tag == "a":
            signpost = "#" in (element.get("href") or "") and bool(_WAY_BACK.fullmatch(text_of(element)[:40]))
        else:
            listing = element.tag in ("ul", "ol", "dl") and not _has(element.iter("h2", "h3", "h4"))
            signpost = listing and _is_links(element, "#")
        if signpost:
            element.tag = "signpost"
            walk.skip_subtree()
    etree.strip_elements(root, "signpost", with_tail=False)
