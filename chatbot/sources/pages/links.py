"""Where a document is published, and where its links lead from there."""

import os
import re
from urllib.parse import quote, unquote, urljoin, urlsplit

from chatbot.errors import ChatbotError
from chatbot.sources.pages.blocks import Place

_ABSOLUTE = re.compile(r"(https?://|ftp://|mailto:|tel:)\S", re.IGNORECASE)
_MARKDOWN_FILE = re.compile(r"((?<=/)(_?index|readme))?\.(md|markdown|mdx)(?=$|[#?])", re.IGNORECASE)


class Links:
    """Makes links absolute, or gives "" for those that would lead nowhere."""

    def __init__(self, place: Place | None = None, slug: str = "", own_address: str = "") -> None:
        """`slug` is the address that the front matter asks for, and `own_address` the one that a web page states."""
        self.place, self.address, self.base = place, "", own_address if _ABSOLUTE.match(own_address) else ""
        if not place or not (site := place.collector.options.base_url):
            return
        if not re.fullmatch(r"https?://[^\s/\[\]]+(/\S*)?", site):
            raise ChatbotError(f"--base-url is {site!r}. Give a full address, such as https://example.com/help.")
        if place.collector.path == place.path and site.rstrip("/").rpartition("/")[2] in (
            place.path.name,
            place.path.stem,
        ):
            self.address = self.base = site  # the address of the page itself
            return
        site = site.rstrip("/") + "/"
        self.base = site + quote(place.path.relative_to(place.folder).as_posix())
        self.address = _MARKDOWN_FILE.sub("", self.base)
        if slug := quote(slug, safe="/:%"):
            self.address = urljoin(site, slug[1:]) if slug.startswith("/") else urljoin(self.base, slug)

    def absolute(self, link: str) -> str:
        link = link.strip()
        if link.startswith("//"):
            link = f"https:{link}"
        try:
            parts = urlsplit(link)
        except ValueError:
            return ""
        if re.search(r"…|%E2%80%A6|\{\{|%7B%7B", link):  # a template was to fill it in
            return ""
        if not _ABSOLUTE.match(link):
            if parts.scheme or not self.base or not link or self._is_missing(unquote(parts.path)):
                return ""
            link = (
                urljoin(self.address or self.base, link)
                if not parts.path
                else _MARKDOWN_FILE.sub("", urljoin(self.base, link))
            )
        return re.sub(r"[\s()<>]", lambda found: quote(found[0]), link)

    def _is_missing(self, target: str) -> bool:
        """In a folder, a link to an article that is not there is dead."""
        place = self.place
        if (
            not place
            or place.collector.path == place.path
            or target.startswith("/")
            or not _MARKDOWN_FILE.search(target)
        ):
            return False
        return not any(os.path.isfile(start / target) for start in (place.path.parent, place.folder))  # noqa: PTH113
