"""QnA Maker's and Azure question answering's exports: a table with one question a row, or JSON."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from chatbot.errors import ChatbotError
from chatbot.sources.bots.intents import Intent, add_intents
from chatbot.sources.columns import Header, Row
from chatbot.sources.dialogues import Collector
from chatbot.sources.faqs import note_ignored
from chatbot.sources.headers import header_key
from chatbot.sources.marks import unpublished, yes_or_no

_READ = ("question", "answer", "metadata", "iscontextonly", "prompts", "qnaid")
_LAYOUT = "QnA Maker knowledge base"


@dataclass
class _Pair:
    row: int
    answer: str
    context_only: bool
    metadata: dict[str, str]
    prompts: list[tuple[str, str]]  # the id of the pair that each leads to, and its text
    questions: list[str] = field(default_factory=list)


def is_qna_table(names: Sequence[str]) -> bool:
    keys = set(map(header_key, names))
    return {"question", "answer"} <= keys and bool(keys & {"qnaid", "iscontextonly"} or {"source", "metadata"} <= keys)


def add_qna_rows(collector: Collector, header: Header, rows: Sequence[Row]) -> str:
    places = {key: at for at, name in enumerate(header.names) if (key := header_key(name)) in _READ}
    pairs: dict[tuple[str, str], _Pair] = {}
    for line, cells in rows:
        values = dict.fromkeys(_READ, "") | {key: cells[at].strip() for key, at in places.items()}
        same = values["qnaid"].removesuffix(".0"), values["answer"]
        if same not in pairs:
            metadata = dict(re.findall(r"([^:|]{1,100}):([^|]*)", values["metadata"]))
            prompts = _prompts(collector, values["prompts"] or "[]", line)
            answer = re.sub(r"(\\r)?\\n", "\n", values["answer"])
            pairs[same] = _Pair(line, answer, bool(yes_or_no(values["iscontextonly"])), metadata, prompts)
        pairs[same].questions.append(values["question"])
    note_ignored(collector, header, set(places.values()), rows)
    _add_pairs(collector, [(number, pair) for (number, _), pair in pairs.items()])
    return _LAYOUT


def add_qna_documents(collector: Collector, documents: Any) -> str:
    pairs = []
    try:
        for row, document in enumerate(documents, 1):
            context = document.get("context") or {}
            metadata = {str(each["name"]): str(each["value"]) for each in document.get("metadata") or []}
            prompts = _prompts(collector, json.dumps(context.get("prompts") or []), row)
            pair = _Pair(row, document["answer"] + "", bool(context.get("isContextOnly")), metadata, prompts)
            pair.questions += map(str, document["questions"])
            pairs.append((str(document.get("id", "")), pair))
    except (KeyError, TypeError, AttributeError):
        raise ChatbotError(
            f"{collector.path}, line {len(pairs) + 1}: needs questions and an answer. Correct it."
        ) from None
    _add_pairs(collector, pairs)
    return _LAYOUT


def _prompts(collector: Collector, text: str, line: int) -> list[tuple[str, str]]:
    try:
        prompts = [{key.lower(): value for key, value in prompt.items()} for prompt in json.loads(text)]
        return [(str(prompt["qnaid"]), str(prompt["displaytext"])) for prompt in prompts]
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        raise ChatbotError(
            f"{collector.path}, line {line}: the prompts are not a JSON list with qnaId and displayText. "
            "Correct them, or export the knowledge base again."
        ) from None


def _add_pairs(collector: Collector, pairs: list[tuple[str, _Pair]]) -> None:
    offered: dict[str, list[tuple[str, str]]] = {}
    for _, pair in pairs:
        for number, text in pair.prompts:
            offered.setdefault(number, []).append((str(pair.row), text))
    intents = []
    for number, pair in pairs:
        if any(unpublished(name, {value}) for name, value in pair.metadata.items()):
            collector.leave_out(pair.row, "marked unpublished in the metadata")
            continue
        name = pair.questions[0] if pair.questions else f"line {pair.row}"
        intent = Intent(name, pair.questions, [pair.answer], pair.row, frozenset({str(pair.row)}), markdown=True)
        intent = replace(intent, category=pair.metadata.get("category", ""), group=collector.group(number or name))
        if not pair.context_only:
            intents.append(intent)
        # A prompt's text, such as "Yes", asks for the pair only after the answer that offered it.
        for parent, text in offered.get(number, [("nothing", "")] * pair.context_only):
            questions = [text, *pair.questions] if pair.context_only else [text]
            sets = intent.sets if pair.context_only else frozenset()
            intents.append(replace(intent, questions=questions, sets=sets, needs=frozenset({parent})))
    add_intents(collector, intents)
