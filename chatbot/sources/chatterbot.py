"""YAML: ChatterBot's corpus files, or any shape that JSON may have."""

from pathlib import Path

import yaml

from chatbot import limits
from chatbot.errors import ChatbotError, LimitError
from chatbot.sources.dialogues import Collector
from chatbot.sources.documents import add_records
from chatbot.sources.files import read_text, tidy, too_deep

# The base loaders keep every value as written: `No` and `12:30` are replies, not a boolean and a number.
_Loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)


def read_yaml(collector: Collector) -> str:
    path = collector.path
    text = read_text(path, limits.YAML_BYTES)
    try:
        _check_limits(text, path)
        root = yaml.compose(text, _Loader)
        conversations = _conversations(root)
        if conversations is None:
            return add_records(collector, [(1, yaml.load(text, _Loader))])
    except yaml.YAMLError as error:
        mark, problem = getattr(error, "problem_mark", None), getattr(error, "problem", "a control character")
        where = f"{path}, line {mark.line + 1}" if mark else path
        raise ChatbotError(f"{where}: not valid YAML ({problem}). Correct it, or put the text in quotes.") from None
    for conversation in conversations:
        line = conversation.start_mark.line + 1
        nodes = conversation.value if isinstance(conversation, yaml.SequenceNode) else [conversation]
        turns = [tidy(_statement(node), path, line) for node in nodes]
        if len(turns) == 2 and all(turns):
            collector.add_question(turns[0], turns[1], line)
        else:
            collector.add_turns(turns, line)
    return "ChatterBot corpus; pairs are FAQ entries, and longer conversations are between equals"


def _check_limits(text: str, path: Path) -> None:
    """Runs on the flat stream of events, before anything recursive sees the file."""
    depth = 0
    for event in yaml.parse(text, _Loader):
        depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
        if depth > limits.NESTING:
            raise too_deep(path, event.start_mark.line + 1)
        if isinstance(event, yaml.AliasEvent):
            raise LimitError(
                f"{path}, line {event.start_mark.line + 1}: YAML aliases are not read, since a few can expand "
                "without bound. Write the text out, in quotes if it starts with *."
            )


def _conversations(root: yaml.Node | None) -> list[yaml.Node] | None:
    if isinstance(root, yaml.MappingNode):
        for key, node in root.value:
            if key.value == "conversations" and any(isinstance(item, yaml.SequenceNode) for item in node.value):
                return list(node.value)
    return None


def _statement(node: yaml.Node) -> str:
    """An unquoted `Tip: press Enter` parses as a mapping, but is meant as text."""
    if isinstance(node, yaml.ScalarNode):
        return str(node.value)
    if isinstance(node, yaml.MappingNode):
        return " ".join(f"{_statement(key)}: {_statement(value)}" for key, value in node.value)
    return "\n".join(_statement(item) for item in node.value)
