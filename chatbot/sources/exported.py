"""The layout in which entries are exported, in both directions, so that an export imports to the same entries."""

import re
from collections.abc import Iterable, Sequence

from chatbot import limits
from chatbot.errors import ChatbotError
from chatbot.records import KINDS, Entry
from chatbot.sources.columns import Row
from chatbot.sources.dialogues import Collector
from chatbot.sources.files import tidy

# `earlier_1` is the turn before the question, `earlier_2` the one before that.
EARLIER = tuple(f"earlier_{back}" for back in range(1, limits.CONTEXT_TURNS))
COLUMNS = ("question", "answer", "entry_kind", "held", "dialogue", "source", *EARLIER)
CHAT_COLUMNS = ("conversation", "role", "exported_text")

# Text that already looks guarded is guarded again, so that removing one apostrophe is always right.
_FORMULA = re.compile(r"'*\s*[=+\-@＝＋－＠]")


def guard(text: str) -> str:
    """A cell that a spreadsheet shows as text, even if it looks like a formula."""
    return f"'{text}" if _FORMULA.match(text) else text


def unguard(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def cells_of(entry: Entry) -> list[str]:
    """An entry's values under `COLUMNS`, without the empty ones at the end."""
    dialogue = f"d{entry.dialogue:x}" if entry.dialogue else ""  # a spreadsheet would round a 19-digit number
    return [entry.question, entry.reply, entry.kind, entry.held, dialogue, entry.source, *entry.context[-2::-1]]


def is_export(names: Sequence[str]) -> bool:
    return {"question", "answer", "entry_kind"} <= set(names) or tuple(names) == CHAT_COLUMNS


def add_exported_rows(collector: Collector, names: Sequence[str], rows: Iterable[Row]) -> str:
    for line, cells in rows:
        values = dict.fromkeys(COLUMNS, "")
        values |= {name: tidy(cell, collector.path, line) for name, cell in zip(names, cells, strict=False)}
        if not values["question"] or not values["answer"]:
            collector.skip(line, "empty answer" if values["question"] else "empty question")
            continue
        kind = next((kind for kind in KINDS if kind == (values["entry_kind"].lower() or "faq")), None)
        if kind is None:
            raise ChatbotError(f"{collector.path}, line {line}: unknown entry_kind. Write faq or log.")
        context = (*(values[name] for name in reversed(EARLIER) if values[name]), values["question"])
        number = re.fullmatch("d([0-9a-f]{1,16})", values["dialogue"])
        dialogue = int(number[1], 16) % 2**63 if number else 0
        held = values["held"]
        collector.entries.append(Entry(context, values["answer"], kind, collector.name, line, dialogue, held))
    return "exported entries"
