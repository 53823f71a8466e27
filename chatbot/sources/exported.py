"""The layout in which entries are exported, in both directions, so that an export imports to the same entries."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from chatbot import limits
from chatbot.errors import ChatbotError
from chatbot.records import KINDS, Entry
from chatbot.sources.columns import Row
from chatbot.sources.dialogues import Collector
from chatbot.sources.files import suffix_of, tidy
from chatbot.store.stored import StoredEntry

# `earlier_1` is the turn before the question, `earlier_2` the one before that.
EARLIER = tuple(f"earlier_{back}" for back in range(1, limits.CONTEXT_TURNS))
COLUMNS = (
    *("id", "question", "answer", "other_questions", "category", "other_answers", "format", "follows"),
    *("entry_kind", "held", "dialogue", "source", "version", *EARLIER),
)
CHAT_COLUMNS = ("conversation", "role", "exported_text")

_LINE_BREAK = "↵"  # within one of `other_questions`, which are one a line
_TIE = re.compile(r"after (e[0-9]+): ")
_OR = "\n[or]\n"  # between `other_answers`
_QUESTIONS_A_CELL = 20_000  # characters; Excel holds 32,767

# Text that already looks guarded is guarded again, so that removing one apostrophe is always right.
_FORMULA = re.compile(r"'*\s*[=+\-@＝＋－＠]")


def guard(text: str) -> str:
    """A cell that a spreadsheet shows as text, even if it looks like a formula."""
    return f"'{text}" if _FORMULA.match(text) else text


def unguard(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def rows_of(entry: StoredEntry, version: str) -> Iterator[list[str]]:
    """An entry's values under `COLUMNS`. Questions that overflow a cell go on in rows that have only the id."""
    first, *others = entry.questions
    cells = [""]
    for question in others:
        line = f"after e{question.follows}: " * bool(question.follows) + question.text.replace("\n", _LINE_BREAK)
        if cells[-1] and len(cells[-1]) + len(line) > _QUESTIONS_A_CELL:
            cells.append("")
        cells[-1] += "\n" * bool(cells[-1]) + line
    # Each number starts with a letter, or a spreadsheet would round it.
    name, follows = f"e{entry.id}", f"e{first.follows}" if first.follows else ""
    dialogue = f"d{entry.origins[0].dialogue:x}" if entry.origins[0].dialogue else ""
    yield [
        *(
            name,
            first.text,
            entry.reply,
            cells[0],
            entry.category,
            _OR.join(entry.wordings),
            "markdown" * entry.markdown,
        ),
        *(follows, entry.kind, entry.held, dialogue, entry.source, version, *entry.history[::-1]),
    ]
    yield from ([name, "", "", cell] for cell in cells[1:])


def _plain(names: Sequence[str]) -> list[str]:
    """Headers as exported, after someone has tidied them: `Other questions` is `other_questions`."""
    return ["_".join(name.casefold().split()) for name in names]


def is_export(names: Sequence[str]) -> bool:
    names = _plain(names)
    marked = "entry_kind" in names or {"id", "other_questions", "version"} <= set(names)
    return (marked and {"question", "answer"} <= set(names)) or tuple(names) == CHAT_COLUMNS


def add_exported_rows(collector: Collector, names: Sequence[str], rows: Iterable[Row]) -> str:
    path, names = collector.path, _plain(names)
    # JSON leaves out what is empty. In a table, a missing column would empty that part of every entry.
    lost = [name for name in COLUMNS[: COLUMNS.index("entry_kind")] if name not in names]
    if lost and "version" in names and not suffix_of(path).startswith(".json"):
        raise ChatbotError(f"{path} has lost the column {lost[0]}. Export again, and hide columns instead of deleting.")
    whole: list[tuple[Entry, list[tuple[str, int]]]] = []  # each entry, with its questions and what they follow
    overflow: dict[int, list[tuple[str, int]]] = {}
    for line, cells in rows:
        values = dict.fromkeys(COLUMNS, "")
        values |= {name: tidy(cell, path, line) for name, cell in zip(names, cells, strict=False)}
        place = f"{path}, line {line}"
        asked = [(values["question"], _id(values["follows"], place))] * bool(values["question"])
        for text in filter(None, map(str.strip, values["other_questions"].split("\n"))):
            tie = _TIE.match(text)
            asked.append((text[tie.end() if tie else 0 :].replace(_LINE_BREAK, "\n"), _id(tie[1], place) if tie else 0))
        if values["id"] and asked and not (values["question"] or values["answer"]):
            overflow.setdefault(_id(values["id"], place), []).extend(asked)
        elif asked and values["answer"]:
            whole.append((_entry(values, collector.name, line, place), asked))
        elif values["id"]:  # skipping it would delete the entry
            raise ChatbotError(
                f"{place}: the {'answer' if asked else 'question'} is empty. Fill it in, or delete the row."
            )
        else:
            collector.skip(line, "empty answer" if asked else "empty question")
    leading = {entry.id: (asked[0][0], entry.reply) for entry, asked in whole if entry.id}
    for entry, asked in whole:
        for text, follows in asked + overflow.pop(entry.id, []):
            before = leading.get(follows, ("", "")) if follows else entry.context
            collector.entries.append(replace(entry, context=(*before, text), follows=follows))
    return "exported entries"


def _entry(values: dict[str, str], source: str, line: int, place: str) -> Entry:
    """All but the question."""
    kind = next((kind for kind in KINDS if kind == (values["entry_kind"].lower() or "faq")), None)
    if kind is None:
        raise ChatbotError(f"{place}: unknown entry_kind. Write faq or log.")
    earlier = tuple(values[name] for name in reversed(EARLIER) if values[name])
    number = re.fullmatch("d([0-9a-f]{1,16})", values["dialogue"])
    return Entry(
        *(earlier, values["answer"], "log" if earlier else kind, source, line),
        *(int(number[1], 16) % 2**63 if number else 0, values["held"], _id(values["id"], place)),
        wordings=tuple(filter(None, map(str.strip, values["other_answers"].split(_OR)))),
        markdown=values["format"].lower() == "markdown",
        category=values["category"],
        group=f"line {line}" if values["id"] or values["other_questions"] else "",
        version=values["version"],
    )


def _id(cell: str, place: str) -> int:
    found = re.fullmatch("[eE]?([0-9]{1,19})", cell or "0")
    if not found or int(found[1]) >= 2**63:
        raise ChatbotError(
            f"{place}: {cell[:40]!r} is not an entry's id. Leave ids as exported, and empty for a new entry."
        )
    return int(found[1])
