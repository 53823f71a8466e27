"""`intents.json`, the format of most chatbot tutorials: a tag, patterns and responses for each intent."""

import re
from typing import Any

from pydantic import AliasChoices, Field

from chatbot.sources.bots.intents import Intent, add_intents, cannot_carry
from chatbot.sources.bots.schema import Shape, Texts, checked
from chatbot.sources.dialogues import Collector
from chatbot.sources.markup import ColumnText

_VARIABLE = re.compile(r"<[A-Z_]{3,}>|%%\w+%%|\{\{?\s*\w+\s*\}")


class _Context(Shape):
    needs: Texts = Field(default=[], validation_alias="in")
    out: Texts = []


class _Intent(Shape):
    tag: str = Field("", validation_alias=AliasChoices("tag", "intent", "name"))
    patterns: Texts = Field(
        [], validation_alias=AliasChoices("patterns", "text", "examples", "utterances", "questions")
    )
    responses: Texts = Field([], validation_alias=AliasChoices("responses", "response", "answers", "answer"))
    context_set: Texts = []
    context_filter: Texts = []
    context: Texts | _Context = []  # as a list, what the intent sets
    extension: dict[str, Any] = {}


class _File(Shape):
    intents: list[_Intent]


def add_intents_file(collector: Collector, document: dict[str, Any]) -> str:
    records = checked(_File, document, collector.path, "a list of intents").intents
    texts = ColumnText(collector, (text for record in records for text in record.responses))
    intents = []
    for row, record in enumerate(records, 1):
        name = record.tag or next(iter(record.patterns), f"intent {row}")
        context = record.context if isinstance(record.context, _Context) else _Context(out=record.context)
        read = [texts.read(text, row) for text in record.responses if not _VARIABLE.search(text)]
        if len(read) < len(record.responses):
            cannot_carry(collector, "responses with a variable", name)
        if record.extension.get("function"):
            cannot_carry(collector, "calls a function", name)
            continue
        markdown = bool(read) and read[0][1]
        sets, needs = frozenset(record.context_set + context.out), frozenset(record.context_filter + context.needs)
        wordings = [text for text, formatted in read if formatted == markdown]
        intents.append(Intent(name, record.patterns, wordings, row, sets - {""}, needs - {""}, markdown))
    add_intents(collector, intents)
    return "intents with patterns and responses"
