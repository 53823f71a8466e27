"""Word files to a page."""

import io
import zipfile
from typing import Any

import mammoth
from lxml import etree

from chatbot import limits
from chatbot.sources.files import parsing, read_archive, too_large
from chatbot.sources.pages.blocks import Page, Place
from chatbot.sources.pages.webpages import tree_page

_STYLES = "\n".join([
    "p[style-name='Title'] => h1:fresh",
    *(f"p[style-name='Heading {level}'] => h{level + 1}:fresh" for level in range(1, 6)),
    "p[style-name^='toc'] => !",
    *(f"p[style-name='{name}'] => pre:separator('\\n')" for name in ("Code", "Source Code", "HTML Preformatted")),
    *(f"r[style-name='{name}'] => code" for name in ("Verbatim Char", "HTML Code")),
    "p[style-name='List Bullet'] => ul > li:fresh",
    "p[style-name='List Number'] => ol > li:fresh",
])  # fmt: skip
_HIDDEN = "//*[local-name()='r'][*[local-name()='rPr']/*[local-name()='vanish'][not(@*='0' or @*='false')]]"


def word_page(place: Place) -> Page:
    with parsing(place.path, "Word file", "Save it again as .docx, with no password."):
        file = _visible(zipfile.ZipFile(read_archive(place.path)), place)
        source = mammoth.convert_to_html(
            file, style_map=_STYLES, convert_image=_picture, include_embedded_style_map=False
        ).value
    # A Word file has no lines, so paragraphs are counted.
    return tree_page(source.replace("</p>", "</p>\n"), place, {}, whole_page=False)


def _picture(image: Any) -> list[Any]:
    return [mammoth.html.element("img", {})]


def _visible(archive: zipfile.ZipFile, place: Place) -> io.BytesIO:
    """The file's XML without hidden text, which mammoth would show."""
    members = [member for member in archive.infolist() if member.filename.endswith((".xml", ".rels"))]
    if sum(member.file_size for member in members) > limits.PAGE_BYTES:
        raise too_large(place.path, limits.PAGE_BYTES)
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as copy:
        for member in members:
            data = archive.read(member)
            if b"vanish" in data:
                root = etree.fromstring(data, etree.XMLParser(resolve_entities=False))
                for run in root.xpath(_HIDDEN):
                    place.collector.count("Pieces of hidden text left out")
                    run.clear()
                data = etree.tostring(root)
            copy.writestr(member.filename, data)
    return file
