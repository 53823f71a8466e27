"""FAQ tables: one answer a row, with one or more questions."""

import re
from collections.abc import Collection, Sequence

from chatbot.errors import ChatbotError
from chatbot.sources import headers, marks
from chatbot.sources.columns import Cell, FaqColumns, Header, Row
from chatbot.sources.dialogues import Collector
from chatbot.sources.files import tidy
from chatbot.sources.headers import header_key, header_words
from chatbot.sources.markup import ColumnText
from chatbot.sources.questions import is_question

_BETWEEN_PHRASINGS = re.compile(r"[\n|｜;；]|##")
_WORD = re.compile(r"[a-z]{4,}|(?=([\u3400-\u9fff]{2}))")
_SAMPLE = 200


def add_faq_rows(collector: Collector, header: Header, columns: FaqColumns, rows: Sequence[Row]) -> str:
    answer = answer_column(collector, header, columns, rows)
    used = {*columns.questions, *columns.phrasings, answer, *([] if columns.category is None else [columns.category])}
    spare = [at for at in range(len(header.names)) if at not in used and at not in columns.answers]
    found = [at for at in spare if at not in header.hidden and _holds_phrasings(header, columns, at, rows)]
    if found:
        collector.note(f"Taken for other phrasings of the question, by their content: {header.listed(found)}.")
    phrasings = (*columns.phrasings, *found)
    statuses = _statuses(collector, header, [at for at in spare if at not in found], rows)
    note_ignored(collector, header, {*used, *found, *statuses}, rows)

    path, replies = collector.path, ColumnText(collector, (cells[answer] for _, cells in rows))
    alternatives = header_key(header.names[answer]) in ("answers", "responses", "replies")
    for line, cells in rows:
        if (mark := next((at for at, values in statuses.items() if cells[at] in values), None)) is not None:
            collector.leave_out(line, f"marked {cells[mark].strip()[:30]!r} under {header.name(mark)}")
            continue
        texts = [cells[column] for column in columns.questions]
        for column in phrasings:
            texts += _phrasings(cells[column], tidy(cells[column], path, line))
        cell = cells[answer]
        if marks.is_draft_text(cell) or (texts and marks.is_draft_text(texts[0])):
            collector.leave_out(line, "marked as a draft in the text")
            continue
        if alternatives and isinstance(cell, Cell) and cell.parts:
            wordings, markdown = cell.parts, False
        else:
            reply, markdown = replies.read(cell, line)
            wordings = (reply,)
        category = "" if columns.category is None else cells[columns.category]
        collector.add_answer([replies.plain(text, line) for text in texts], wordings, line, markdown, category)
    return f"FAQ with questions in {header.listed(columns.questions + phrasings)} and answers in {header.name(answer)}"


def note_ignored(collector: Collector, header: Header, used: Collection[int], rows: Sequence[Row]) -> None:
    ignored = [at for at in range(len(header.names)) if at not in used and any(cells[at].strip() for _, cells in rows)]
    if shown := [at for at in ignored if at not in header.hidden]:
        collector.note(f"Ignored columns: {header.listed(shown)}.")
    if hidden := [at for at in ignored if at in header.hidden]:
        collector.note(f"Ignored hidden columns: {header.listed(hidden)}.")


def answer_column(collector: Collector, header: Header, columns: FaqColumns, rows: Sequence[Row]) -> int:
    """The one column that the headers show to be for visitors."""
    if columns.chosen:
        return columns.answers[0]
    words = {at: header_words(header.names[at]) for at in columns.answers}
    public = [at for at in words if not headers.PRIVATE.search(words[at])]
    if not public:
        raise ChatbotError(
            f"{collector.path}: the only answers are under {header.listed(words)}, which may not be meant for "
            "visitors. To serve them, name the column with --answer-column."
        )
    question = _qualifier(header.names[(columns.questions + columns.phrasings)[0]])
    translations = {_qualifier(name) for name in header.names if headers.ASKS.search(header_words(name))} - {question}
    for fits in (
        lambda at: headers.PUBLIC.search(words[at]),
        lambda at: any(cells[at].strip() and marks.yes_or_no(cells[at]) is None for _, cells in rows),
        lambda at: not headers.FORMAT.search(words[at]),
        lambda at: _qualifier(header.names[at]) not in translations,
    ):
        if len(public) > 1:
            public = list(filter(fits, public)) or public
    for_customers = [at for at in public if not headers.FOR_AGENTS.search(words[at])]
    if len(for_customers) == 1 and headers.FOR_CUSTOMERS.search(words[for_customers[0]]):
        return for_customers[0]
    if len(public) > 1:
        raise ChatbotError(
            f"{collector.path}: the answer could be in any of {header.listed(public)}. "
            "Name the one that visitors may see with --answer-column."
        )
    return public[0]


def _qualifier(name: str) -> str:
    """What a header adds to "question" or "answer", such as a language."""
    return headers.ANSWERS.sub("", headers.ASKS.sub("", header_words(name))).strip()


def _phrasings(cell: str, text: str) -> Sequence[str]:
    return cell.parts if isinstance(cell, Cell) and cell.parts else _BETWEEN_PHRASINGS.split(text)


def _holds_phrasings(header: Header, columns: FaqColumns, column: int, rows: Sequence[Row]) -> bool:
    """Whether a column of unknown header has short texts, its own for each row, that ask what the row asks."""
    words, question = header_words(header.names[column]), (columns.questions + columns.phrasings)[0]
    if any(pattern.search(words) for pattern in (headers.PRIVATE, headers.OTHER_ENTRIES)):
        return False
    hinted = bool(headers.HINTS_AT_PHRASINGS.search(words))
    translated = _qualifier(header.names[column]) in {_qualifier(header.names[at]) for at in columns.answers} - {""}
    if translated or (headers.METADATA.search(re.sub(r"\bto\b", "", words))):
        return False
    sample = [(cells[question], cells[column].strip()) for _, cells in rows[:_SAMPLE] if cells[column].strip()]
    texts = [
        (asked, [text.strip() for text in _BETWEEN_PHRASINGS.split(cell) if text.strip()]) for asked, cell in sample
    ]
    flat = [text for _, parts in texts for text in parts]
    worded = [text for text in flat if len(text) < 200 and any(map(str.isalpha, text)) and "://" not in text]
    own = set(worded) - {cells[question].strip() for _, cells in rows[:_SAMPLE]}
    if len(own) <= len(flat) * 0.6:
        return False
    asking = [any(map(is_question, parts)) for _, parts in texts]
    echoing = [bool(_content_words(asked) & _content_words(" ".join(parts))) for asked, parts in texts]
    listing = sum(len(parts) > 1 for _, parts in texts)
    half = len(texts) / 2
    return (
        hinted
        or (sum(asking) >= half and (any(echoing) or listing > 0 or all(asking)))
        or min(sum(echoing), listing) > half
    )


def _content_words(text: str) -> set[str]:
    return {found[1] or found[0][:5] for found in _WORD.finditer(text[:500].casefold())}


def _statuses(collector: Collector, header: Header, spare: Sequence[int], rows: Sequence[Row]) -> dict[int, set[str]]:
    """The columns that say whether a row is published, each with the values that say that it is not."""
    statuses = {}
    for column in spare:
        name, values = header.names[column], {cells[column] for _, cells in rows}
        withheld = marks.unpublished(name, values)
        if withheld or marks.is_status(name):
            statuses[column] = withheld
            if served := sorted({value.strip()[:30] for value in values - withheld} - {""}):
                collector.note(f"Kept the rows whose {header.name(column)} is {collector.some(served)}.")
    return statuses
