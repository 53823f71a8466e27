"""JSON and JSON lines: conversations in the common shapes, or flat records that form a table."""

import json
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any

from chatbot import limits
from chatbot.errors import ChatbotError
from chatbot.sources import marks
from chatbot.sources.bots.qnamaker import add_qna_documents
from chatbot.sources.columns import Cell, Header, Row, find_columns
from chatbot.sources.dialogues import Collector
from chatbot.sources.files import UnknownLayoutError, read_text, suffix_of, too_deep, too_wide
from chatbot.sources.headers import CUSTOMER, REPLY_TO, header_key
from chatbot.sources.speakers import Message, without_handles
from chatbot.sources.tables import add_rows

CONVERSATION_KEYS = ("messages", "turns", "conversations", "conversation", "dialogue", "dialog", "utterances")
SPEAKER_KEYS = ("role", "from", "speaker", "sender", "author")
TEXT_KEYS = ("content", "value", "text", "utterance", "message", "body")

_BETWEEN_EQUALS = "conversations between equals"
_NOT_BLANK = re.compile(r"\S")


def json_values(path: Path, encoding: str | None = None) -> Iterator[tuple[int, Any]]:
    """Each top-level value with its first line, so one document and JSON lines read alike. Numbers stay text."""
    text = read_text(path, encoding=encoding)
    one_document = suffix_of(path) == ".json"
    decoder = json.JSONDecoder(parse_int=str, parse_float=str)
    line, counted, end = 1, 0, 0
    while found := _NOT_BLANK.search(text, end):
        start = found.start()
        line += text.count("\n", counted, start)
        counted = start
        try:
            value, end = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            at = error.lineno if one_document else line  # a line that is cut short is only noticed on a later one
            problem = error.msg.removesuffix(" at").removesuffix(" starting").lower()
            raise ChatbotError(f"{path}, line {at}: not valid JSON ({problem}). Correct or remove it.") from None
        except RecursionError:
            raise too_deep(path, line) from None
        if text.count("[", start, end) + text.count("{", start, end) > limits.NESTING and _too_deep(value):
            raise too_deep(path, line)
        yield line, value


def read_json(collector: Collector) -> str:
    return add_records(collector, json_values(collector.path, collector.options.encoding))


def add_records(collector: Collector, values: Iterable[tuple[int, Any]]) -> str:
    """Adds every conversation, and reads the remaining records as the rows of one table."""
    values = iter(values)
    opening = list(islice(values, 2))
    if len(opening) == 1 and (layout := _add_export(collector, opening[0][1])):
        return layout
    layouts: dict[str, None] = {}
    flat: list[tuple[int, dict[str, Any]]] = []
    for row, record in _records(chain(opening, values)):
        items = _conversation(record)
        if items is None and isinstance(record, dict):
            flat.append((row, record))
        elif items is None:
            raise _unknown_shape(collector.path, row)
        elif all(isinstance(item, str) for item in items):
            collector.add_turns(items, row)
            layouts[_BETWEEN_EQUALS] = None
        else:
            messages = [_message(item, collector.path, row) for item in items]
            if customer := _customer(record):
                messages = [message._replace(customer=customer) for message in messages]
            collector.add_messages(messages, row)
            layouts["conversations with roles"] = None
    if flat:
        layouts[_add_flat(collector, flat)] = None
    collector.small_talk = list(layouts) == [_BETWEEN_EQUALS]
    return " and ".join(layouts) or "JSON"


def _add_export(collector: Collector, document: Any) -> str | None:
    """Adds the document if it is another bot's export."""
    if isinstance(document, list) and document and isinstance(document[0], dict) and "tag" in document[0]:
        document = {"intents": document} if "patterns" in document[0] else None
    if not isinstance(document, dict):
        return None
    if key := next((key for key in ("qnaDocuments", "qnaList") if key in document), None):
        return add_qna_documents(collector, document[key])
    intents = document.get("intents")
    if isinstance(intents, list) and intents and isinstance(intents[0], dict) and "question" not in intents[0]:
        from chatbot.sources.bots.tutorial import add_intents_file

        return add_intents_file(collector, document)
    return None


def _records(values: Iterable[tuple[int, Any]]) -> Iterator[tuple[int, Any]]:
    """The records of a file. Those of a list, bare or under a key such as "data", are numbered by their place."""
    for line, value in values:
        if _conversation(value) is None and (listed := _listed(value)) is not None:
            yield from enumerate(listed, 1)
        else:
            yield line, value


def _listed(value: Any) -> list[Any] | None:
    if isinstance(value, dict):
        lists = [item for item in value.values() if isinstance(item, list) and item and not isinstance(item[0], str)]
        return lists[0] if len(lists) == 1 else None
    return value if isinstance(value, list) else None


def _conversation(record: Any) -> list[Any] | None:
    """A record's turns or messages, if it is a conversation."""
    if isinstance(record, dict):
        items = next((record[key] for key in CONVERSATION_KEYS if isinstance(record.get(key), list)), None)
        if items is None or "answer" in record:
            return None
    elif isinstance(record, list):
        items = record
    else:
        return None
    first = items[0] if items else ""
    if isinstance(first, dict):
        is_message = not first.keys().isdisjoint(SPEAKER_KEYS) and first.keys().isdisjoint(CONVERSATION_KEYS[:3])
        # A list of messages that each name their conversation is a chat export, not one conversation.
        is_export = is_message and len(first) > 2 and any(_is_conversation_id(key) for key in first)
        is_export = is_export or (items is record and any(header_key(key) in REPLY_TO for key in first))
        return items if is_message and not is_export else None
    return items if isinstance(first, str) else None


def _is_conversation_id(key: str) -> bool:
    return bool(re.fullmatch(r"(?i)(conv(ersation)?|session|dialog(ue)?|chat|thread|ticket)[ _]?(id)?", key))


def _customer(record: Any) -> str:
    fields = (
        {header_key(key): value for key, value in record.items() if isinstance(key, str)}
        if isinstance(record, dict)
        else {}
    )
    return next((str(fields[key]) for key in CUSTOMER if isinstance(fields.get(key), str | int)), "")


def _message(item: Any, path: Path, row: int) -> Message:
    if isinstance(item, dict):
        speaker, text = item.get("role"), item.get("content")
        if type(speaker) is str and type(text) is str and len(item) == 2:
            return Message(speaker, text, row)
        speaker = next((item[key] for key in SPEAKER_KEYS if key in item), None)
        key = next((key for key in TEXT_KEYS if key in item), None)
        if isinstance(speaker, str) and (key or "tool_calls" in item or "function_call" in item):
            text = _text(item.get(key))
            fields = [
                (name, str(value)) for name, value in item.items() if name != key and isinstance(value, str | bool)
            ]
            if marks.is_note_text(text) or any(marks.marks_note(name, value) for name, value in fields):
                return Message(speaker, text, row, "ignored")
            return Message(speaker, without_handles(text), row, customer=_customer(item) or _text(item.get("name")))
    raise ChatbotError(f'{path}, line {row}: a message is not like {{"role": "user", "content": "…"}}. Correct it.')


def _text(content: Any) -> str:
    """The text of a value that may be a list of parts, some of them pictures."""
    if isinstance(content, list):
        return "\n".join(filter(None, map(_text, content)))
    if isinstance(content, dict):
        return _text(content.get("text"))
    return "" if content is None else str(content)


def _cell(value: Any) -> str:
    if not isinstance(value, list):
        return _text(value)
    cell = Cell(_text(value))
    cell.parts = tuple(map(_text, value))
    return cell


def _add_flat(collector: Collector, records: list[tuple[int, dict[str, Any]]]) -> str:
    names = list(dict.fromkeys(chain.from_iterable(record for _, record in records)))
    if len(names) > limits.TABLE_COLUMNS:
        raise too_wide(collector.path, records[0][0])
    columns = find_columns(names, collector.options)
    if columns is None:
        raise _unknown_shape(collector.path, records[0][0])
    rows = (Row(row, [_cell(record.get(name)) for name in names]) for row, record in records)
    return add_rows(collector, Header(names, columns, 1), chain([Row(0, names)], rows))


def _too_deep(value: Any) -> bool:
    level = [value]
    for _ in range(limits.NESTING):
        members = chain.from_iterable(item.values() if isinstance(item, dict) else item for item in level)
        level = [member for member in members if isinstance(member, dict | list)]
    return bool(level)


def _unknown_shape(path: Path, row: int) -> UnknownLayoutError:
    return UnknownLayoutError(
        f'{path}, line {row}: not a conversation or an FAQ record. Write {{"messages": [{{"role": "user", "content": '
        '"…"}, …]}, {"turns": ["…", "…"]} or {"question": "…", "answer": "…"}.'
    )
