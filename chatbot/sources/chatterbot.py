"""YAML: ChatterBot's corpus files, a Rasa project in one file, or any shape that JSON may have."""

import yaml

from chatbot import limits
from chatbot.sources.dialogues import Collector
from chatbot.sources.documents import add_records
from chatbot.sources.files import tidy
from chatbot.sources.yamls import Loader, checked_yaml


def read_yaml(collector: Collector) -> str:
    path, text = collector.path, collector.text(limits.YAML_BYTES)
    with checked_yaml(text, path):
        conversations = _conversations(yaml.compose(text, Loader))
        if conversations is None:
            return _add_document(collector, yaml.load(text, Loader))
    collector.public = collector.small_talk = True
    for conversation in conversations:
        line = conversation.start_mark.line + 1
        nodes = conversation.value if isinstance(conversation, yaml.SequenceNode) else [conversation]
        turns = [tidy(_statement(node), path, line) for node in nodes]
        if len(turns) == 2 and all(turns):
            collector.add_answer(turns[:1], turns[1:], line)
        else:
            collector.add_turns(turns, line)
    return "ChatterBot corpus; pairs are FAQ entries, and longer conversations are between equals"


def _add_document(collector: Collector, document: object) -> str:
    if isinstance(document, dict) and (
        document.keys() & {"nlu", "stories", "rules"} or isinstance(document.get("responses"), dict)
    ):
        from chatbot.sources.bots.rasa import add_rasa

        return add_rasa(collector, [(collector.path, document)])
    return add_records(collector, [(1, document)])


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
