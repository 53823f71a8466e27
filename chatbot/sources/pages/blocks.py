"""The one form that every document is converted to."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from chatbot.sources.dialogues import Collector

# "text" may turn out to hold a title, and "fixed" (a list, a table, code) never does. "end" closes a container.
# The others may be titles: a "term" is defined in a list, a "fold" is clicked open, and a "label" starts with "Q:".
Style = Literal["text", "fixed", "end", "heading", "term", "fold", "bold", "label", "plain"]
BODY: tuple[Style, ...] = ("text", "fixed", "end")
ITEM = -1  # the level of the end of one question's own container


@dataclass(frozen=True, slots=True)
class Block:
    style: Style
    stored: str  # as an answer holds it
    line: int
    text: str = ""  # without markup
    level: int = 0  # a heading's; the depth of a term, a fold and their end; 1 for indented plain text
    anchor: str = ""
    struck: bool = False


@dataclass
class Page:
    blocks: list[Block]
    markdown: bool = True
    title: str = ""  # from the file's metadata
    category: str = ""
    address: str = ""  # where it is published, if the user said
    draft: bool = False
    declared: list[tuple[str, str]] = field(default_factory=list)  # schema.org's questions and answers


@dataclass(frozen=True)
class Place:
    """A document, the folder that it was found in, and the collector for what is to be said about it."""

    path: Path
    folder: Path
    collector: Collector
