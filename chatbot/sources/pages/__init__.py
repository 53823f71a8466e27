"""Documents. Each format becomes a `blocks.Page`, in which `outline` finds the questions and sections."""

import re
from pathlib import Path

# Each format's converter takes a `blocks.Place`, and is imported when a file needs it.
PAGE_FORMATS = {
    **dict.fromkeys((".md", ".markdown", ".mdx"), "markdown:markdown_page"),
    **dict.fromkeys((".html", ".htm"), "webpages:html_page"),
    ".docx": "word:word_page",
    ".pdf": "pdf:pdf_page",
}

_NOT_AN_ARTICLE = re.compile(
    r"LICEN[CS]E|COPYING|NOTICE|CHANGELOG|CONTRIBUTING|CODE_OF_CONDUCT|SUMMARY|_sidebar|_navbar|_coverpage|404|genindex"
)
_NOT_PUBLISHED = frozenset({"_layouts", "_includes", "_drafts", "_site"})


def is_repository_file(path: Path) -> bool:
    """Whether a document, named from the top of a folder, is about the folder or is part of a site's frame."""
    if len(path.parts) == 1 and path.stem.lower() == "readme":  # deeper down, it is a section's first page
        return True
    return bool(_NOT_AN_ARTICLE.fullmatch(path.stem) or _NOT_PUBLISHED.intersection(path.parts))
