"""A Dialogflow ES agent, as its console exports it: `agent.json` beside a folder of intents."""

import re
from pathlib import Path
from typing import Any

from chatbot.errors import ChatbotError
from chatbot.sources.bots.intents import Intent, add_intents, cannot_carry, in_sequence
from chatbot.sources.bots.schema import Shape, Texts, checked
from chatbot.sources.dialogues import Collector
from chatbot.sources.documents import json_values

_PHRASES_FILE = re.compile(r"(.*)_usersays_([\w-]+)")
_REFERENCE = re.compile(r"\$([A-Za-z_][\w-]*)|(?<![\w/])#[A-Za-z_][\w-]*\.[A-Za-z_]")
_ESCAPE = re.compile(r"([$#])\{([^{}]*)\}|(\{)\{|(\})\}")  # ${100} is $100, and {{ is {


class _Part(Shape):
    text: str = ""


class _Phrase(Shape):
    data: list[_Part] = []
    isTemplate: bool = False


class _Phrases(Shape):
    phrases: list[_Phrase]


class _Message(Shape):
    type: str = "0"
    lang: str = ""
    platform: str = ""
    speech: Texts = []
    condition: str = ""


class _Context(Shape):
    name: str = ""
    lifespan: int = 5


class _Parameter(Shape):
    name: str = ""
    required: bool = False


class _Response(Shape):
    messages: list[_Message] = []
    affectedContexts: list[_Context | str] = []
    parameters: list[_Parameter] = []


class _Intent(Shape):
    name: str = ""
    contexts: list[str] = []
    responses: list[_Response] = []
    userSays: list[_Phrase] = []  # where early exports keep the phrases
    priority: int = 0
    webhookUsed: bool = False
    fallbackIntent: bool = False


def read_dialogflow(collector: Collector) -> str:
    files = sorted(path for path in (collector.path / "intents").glob("*.json") if not path.name.startswith("."))
    if not files:
        raise ChatbotError(f"{collector.path} has no intents of Dialogflow ES. Agents of Dialogflow CX are not read.")
    phrases: dict[str, dict[str, list[_Phrase]]] = {}
    for path in files:
        if named := _PHRASES_FILE.fullmatch(path.stem):
            found = checked(_Phrases, {"phrases": _load(collector, path)}, path, "a list of training phrases")
            phrases.setdefault(named[1], {})[named[2].lower()] = found.phrases
    intents = []
    for row, path in enumerate((path for path in files if not _PHRASES_FILE.fullmatch(path.stem)), 1):
        record = checked(_Intent, _load(collector, path), path, "a Dialogflow intent")
        record.name = record.name or path.stem
        if obstacle := _obstacle(record):
            cannot_carry(collector, obstacle, record.name)
            continue
        for language, examples in phrases.get(path.stem, {"": record.userSays}).items():
            intents.append(_intent(collector, record, language, examples, row))
    add_intents(collector, intents)
    return "Dialogflow ES agent"


def _load(collector: Collector, path: Path) -> Any:
    return next(json_values(path, collector.options.encoding))[1]


def _obstacle(record: _Intent) -> str:
    if record.fallbackIntent:
        return "a fallback; the bot declines in its own words"
    if record.webhookUsed:  # its text is only what is said when the webhook fails
        return "answered by a webhook"
    if record.priority < 0:
        return "set to be ignored"
    required = any(parameter.required for response in record.responses for parameter in response.parameters)
    return "asks for required parameters" if required else ""


def _intent(collector: Collector, record: _Intent, language: str, phrases: list[_Phrase], row: int) -> Intent:
    response = record.responses[0] if record.responses else _Response()
    parameters = {parameter.name.lower() for parameter in response.parameters}
    own = [message for message in response.messages if not language or message.lang.lower() in (language, "")]
    spoken = [message for message in own if any(message.speech) and not message.condition]
    if any(message.type not in ("0", "message") or message.condition for message in own):
        cannot_carry(collector, "cards, buttons and other rich messages", record.name)
    platform = min((message.platform for message in spoken), default="")  # the default one, if it has text
    messages = []
    for message in spoken:
        if message.platform == platform:
            fixed = [text for text in message.speech if text.strip() and not _refers(text, parameters)]
            messages.append([_ESCAPE.sub(r"\1\2\3\4", text) for text in fixed])
            if any(_refers(text, parameters) for text in message.speech):
                cannot_carry(collector, "responses with a parameter", record.name)
    affected = [_Context(name=each) if isinstance(each, str) else each for each in response.affectedContexts]
    live = [context.name for context in affected if context.lifespan > 0]
    return Intent(
        record.name,
        ["".join(part.text for part in phrase.data) for phrase in phrases if not phrase.isTemplate],
        in_sequence(messages) if all(messages) else [],
        row,
        sets=frozenset(_key(language, each) for name in live for each in ([name], live, [name, *record.contexts])),
        needs=frozenset({_key(language, record.contexts)} if record.contexts else ()),
        group=collector.group(f"{record.name} {language}".strip()),
    )


def _key(language: str, contexts: list[str]) -> str:
    """One name for contexts that must all hold."""
    return " ".join([language, *sorted({context.lower() for context in contexts})])


def _refers(text: str, parameters: set[str]) -> bool:
    """`$date` and `#booking.date` are filled in by Dialogflow, while `$5` and `$HOME` are text."""
    return any(
        not found[1] or found[1].lower() in parameters or found[1].islower() for found in _REFERENCE.finditer(text)
    )
