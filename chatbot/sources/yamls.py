"""YAML to values, within the stated limits."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import yaml

from chatbot import limits
from chatbot.errors import ChatbotError, LimitError
from chatbot.sources.files import UnknownLayoutError, read_text, too_deep

# The base loaders keep every value as written: `No` and `12:30` are replies, not a boolean and a number.
Loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)


def load_yaml(path: Path, encoding: str | None) -> Any:
    """A file's value, or None if it is empty."""
    try:
        text = read_text(path, limits.YAML_BYTES, encoding)
    except UnknownLayoutError:
        return None
    with checked_yaml(text, path):
        return yaml.load(text, Loader)


@contextmanager
def checked_yaml(text: str, path: Path) -> Iterator[None]:
    """Checks the limits on the flat stream of events, before anything recursive sees the text."""
    try:
        _check_limits(text, path)
        yield
    except yaml.YAMLError as error:
        mark, problem = getattr(error, "problem_mark", None), getattr(error, "problem", "a control character")
        where = f"{path}, line {mark.line + 1}" if mark else path
        raise ChatbotError(f"{where}: not valid YAML ({problem}). Correct it, or put the text in quotes.") from None


def _check_limits(text: str, path: Path) -> None:
    depth = 0
    for event in yaml.parse(text, Loader):
        depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
        if depth > limits.NESTING:
            raise too_deep(path, event.start_mark.line + 1)
        if isinstance(event, yaml.AliasEvent):
            raise LimitError(
                f"{path}, line {event.start_mark.line + 1}: YAML aliases are not read, since a few can expand "
                "without bound. Write the text out, in quotes if it starts with *."
            )
