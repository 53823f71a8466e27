"""Documents to entries: one FAQ, one article, or a help centre's folder of them."""

import pkgutil
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

from chatbot import limits
from chatbot.errors import LimitError
from chatbot.sources.dialogues import Collector
from chatbot.sources.files import NoEntriesError, UnknownLayoutError, suffix_of
from chatbot.sources.pages import PAGE_FORMATS
from chatbot.sources.pages.blocks import Page, Place
from chatbot.sources.pages.outline import Section, sections_of
from chatbot.sources.pages.rendering import escaped

_LONG = 3_000  # characters: about 500 English words
_NAMES_AN_FAQ = re.compile(r"faq|questions|q ?& ?a|问题|問題|问答|help cent|帮助中心", re.IGNORECASE)
_ANY_FAQ = re.compile(
    r"faqs?|frequently asked questions?( \(faqs?\))?|help|questions|q ?& ?a|index|readme|常见问题(解答)?", re.I
)


@dataclass
class _Document:
    place: Place
    page: Page
    sections: list[Section]

    def __post_init__(self) -> None:
        answered = [section for section in self.sections[1:] if section.body]
        asking = sum(section.asks for section in answered)
        path = self.place.path
        stem = path.parent.name if path.stem.lower() in ("index", "_index", "readme") else path.name.partition(".")[0]
        self.title = self.sections[0].title or re.sub(r"^[\d\W_]+(?=\D)|[-_]+", " ", stem).strip() or stem
        called_faq = asking > 0 and bool(re.search(r"(?i)faq|frequently asked|常见问题", self.title))
        self.is_faq = (called_faq or asking * 2 >= len(answered) > 0) and not self.sections[0].asks
        self.name = path.relative_to(self.place.folder).as_posix()


def read_page(collector: Collector) -> str:
    document = _read(Place(collector.path, collector.path.parent, collector))
    asked = sum(section.asks and bool(section.body) for section in document.sections)
    if suffix_of(collector.path) not in PAGE_FORMATS and not document.is_faq and asked < 3:
        raise UnknownLayoutError(f"{collector.path} has no questions.")
    if document.page.draft:
        raise NoEntriesError(
            f"{collector.path} is marked as a draft in its front matter. Remove the mark to import it."
        )
    if not any(section.body for section in document.sections):
        raise NoEntriesError(
            f"{collector.path} has no text to answer with. If a script shows it, save the page from a browser."
        )
    _add(collector, [document])
    return "document with questions and answers" if document.is_faq else "article, with an entry for each section"


def read_articles(collector: Collector, paths: Sequence[Path]) -> str:
    documents = []
    for path in paths:
        try:
            document = _read(Place(path, collector.path, collector))
        except (UnknownLayoutError, NoEntriesError):
            document = None
        if document and document.page.draft:
            collector.mention("Drafts left out", document.name)
        elif document and any(section.body for section in document.sections):
            documents.append(document)
        else:
            collector.mention(
                "Files with no text (empty, scanned or only links)", path.relative_to(collector.path).as_posix()
            )
    _add(collector, documents)
    return f"{len(documents):,} article{'s' * (len(documents) != 1)}, with an entry for each section"


def _read(place: Place) -> _Document:
    converter = PAGE_FORMATS.get(suffix_of(place.path), "plain:plain_page")
    page = pkgutil.resolve_name(f"chatbot.sources.pages.{converter}")(place)
    sections = sections_of(page, place.collector)
    page.blocks = []
    return _Document(place, page, sections)


def _add(collector: Collector, documents: list[_Document]) -> None:
    titles = Counter(
        section.title.casefold() for document in documents for section in document.sections if section.body
    )
    for document in documents:
        top, *_ = sections = document.sections
        # An article that starts with a heading is asked for by its title there.
        opening = None if top.body or document.is_faq else next((section for section in sections if section.body), None)
        for section in sections:
            if not section.body or not (section.title or section is top):
                if section.asks and section.title and not section.divided and section is not top:
                    collector.mention("Questions with no answer", section.title)
            elif document.is_faq and section.divided and _introduces(section):
                collector.mention("Introductions left out, which answer no question", section.title or document.title)
            else:
                questions = _questions(document, section, titles[section.title.casefold()] > 1)
                _add_section(collector, document, section, questions + [document.title] * (section is opening))


def _introduces(section: Section) -> bool:
    """Text under "FAQ" or under no title only introduces the questions. Text under "Returns" is about returns."""
    names_faq = _NAMES_AN_FAQ.search(section.title) or _ANY_FAQ.fullmatch(section.title)
    return not section.title or (bool(names_faq) and not section.asks)


def _questions(document: _Document, section: Section, repeated: bool) -> list[str]:
    """A title stands alone only if it says what it is about: "Overview" and a second "How much is it?" do not."""
    if not section.parent:
        return [document.title]
    above = [each.title for each in section.ancestors() if each.parent][:1]
    named = [] if _ANY_FAQ.fullmatch(document.title) else [document.title]
    if (
        document.is_faq
        and not repeated
        and (section.asks or len(section.title.split()) > 2 or not section.title.isascii())
    ):
        return [section.title, *section.synonyms]
    if document.is_faq and document.place.path == document.place.collector.path:
        named = [] if above or not repeated else named
    in_full = ": ".join(dict.fromkeys([*named, *above, section.title]))
    return [in_full, *([section.title] if section.asks and not repeated else []), *section.synonyms]


def _add_section(collector: Collector, document: _Document, section: Section, questions: list[str]) -> None:
    page, answer = document.page, section.answer
    if len(answer) > limits.CELL_CHARACTERS:
        raise LimitError(
            f"{document.place.path}, line {section.line}: a section is longer than the limit of "
            f"{limits.CELL_CHARACTERS:,} characters. Divide it with headings."
        )
    if len(answer) > _LONG:
        collector.mention(f"Answers of over {_LONG:,} characters, which headings would divide", questions[0])
    if page.address:
        address = re.sub(r"[()]", lambda found: quote(found[0]), page.address) + f"#{quote(section.anchor)}" * bool(
            section.anchor
        )
        label = re.sub(r"[\[\]]", "", escaped(document.title))
        answer += f"\n\n[{label}]({address})" if page.markdown else f"\n\n{address}"
    above = [each.title for each in section.ancestors() if each.parent and not each.asks]
    folder = document.name.rpartition("/")[0]
    category = page.category or (above[0] if above and document.is_faq else folder)
    inside = document.name + " " if document.place.path != collector.path else ""
    collector.add_answer(
        questions, [answer], section.line, page.markdown, category, collector.group(inside + questions[0])
    )
