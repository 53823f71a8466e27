"""Finds a table's header row, and what each column holds."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from chatbot import limits
from chatbot.sources import headers
from chatbot.sources.headers import header_key, header_words, letters
from chatbot.sources.options import ReadOptions
from chatbot.sources.questions import is_question
from chatbot.sources.speakers import role_of

HEADER_SEARCH_ROWS = 30


class Cell(str):
    """A cell that holds more than the text that it shows."""

    link = ""
    moment = ""  # a date or time in full, whichever part of it is shown
    parts: tuple[str, ...] = ()  # the items of a list, which the text has on separate lines


class Row(NamedTuple):
    line: int
    cells: list[str]


@dataclass(frozen=True)
class FaqColumns:
    questions: tuple[int, ...]  # one question a cell
    phrasings: tuple[int, ...]  # any number of questions a cell
    answers: tuple[int, ...]  # every column that could be the answer
    category: int | None = None
    chosen: bool = False  # the user named the answer's column


@dataclass(frozen=True)
class ChatColumns:
    conversation: int | None
    link: tuple[int, int] | None  # a message's id, and the id of the one that it replies to
    speakers: tuple[int, ...]  # in order of preference
    text: int
    times: tuple[int, ...]  # a time, or a date and a time


@dataclass(frozen=True)
class Header:
    names: list[str]
    columns: FaqColumns | ChatColumns
    rows_above_data: int
    hidden: Collection[int] = ()  # such a column may mark a row as a draft, but its text is never used

    def name(self, column: int) -> str:
        name = self.names[column].strip() if self.rows_above_data else ""
        return repr(name[:60]) if name else f"column {column + 1}"

    def listed(self, columns: Collection[int]) -> str:
        return ", ".join(map(self.name, sorted(columns)))


def find_header(rows: Sequence[Row], options: ReadOptions, hidden: Collection[int] = ()) -> Header | None:
    """The first of a table's opening rows that names the needed columns; rows above it are titles."""
    for place, row in enumerate(rows[:HEADER_SEARCH_ROWS]):
        names = row.cells[: limits.TABLE_COLUMNS]  # spreadsheets may pad a row with thousands of empty cells
        if columns := find_columns(["" if at in hidden else name for at, name in enumerate(names)], options):
            return Header(names, columns, place + 1, hidden)
    numbers = _numbers(rows)
    columns = find_columns(numbers, options)
    return Header(numbers, columns, 0, hidden) if columns else None


def find_pairs(rows: Sequence[Row], hidden: Collection[int] = (), sure: bool = False) -> Header | None:
    """Two columns of text with no header, as question and answer. To be `sure`, most must read as questions."""
    filled = [[at for at, cell in enumerate(row.cells) if cell.strip() and at not in hidden] for row in rows]
    places = [place for place, columns in enumerate(filled) if len(columns) == 2]
    if not places or any(len(columns) > 2 for columns in filled[: places[0]]):
        return None
    left, right = filled[places[0]]
    pairs = [
        (rows[at].cells[left].strip(), rows[at].cells[right].strip()) for at in places if filled[at] == [left, right]
    ]
    questions, answers = zip(*pairs, strict=True)
    asked, asked_back = sum(map(is_question, questions)), sum(map(is_question, answers))
    if re.search(r"[?？][\t|;,，]", questions[0]):  # the row was split at the wrong delimiter
        return None
    if len(pairs) * 2 < len(rows) or asked_back > max(asked, len(pairs) / 2):
        return None
    if asked * 2 < len(pairs) and (sure or not _is_prose(questions, answers)):
        return None
    if not is_question(questions[0]) and all(re.fullmatch(r"[^\d.!?。！？]{1,20}", cell) for cell in pairs[0]):
        return None  # probably a header, in words that are not known
    numbers = [str(number + 1) for number in range(max([right, *hidden]) + 1)][: limits.TABLE_COLUMNS]
    return Header(numbers, FaqColumns((left,), (), (right,), chosen=True), 0, hidden) if right < len(numbers) else None


def find_columns(names: Sequence[str], options: ReadOptions) -> FaqColumns | ChatColumns | None:
    faq, chat = _faq_columns(names, options), _chat_columns(names, options)
    # Only the usual headers make a chat export an FAQ: "question type" and "first response" are no reason.
    plainly_faq = faq and any(header_key(names[at]) in (*headers.ANSWER, *headers.SHORT_ANSWER) for at in faq.answers)
    if options.speaker_column or options.text_column or not (plainly_faq or options.answer_column):
        return chat or faq
    return faq or chat


def _numbers(rows: Sequence[Row]) -> list[str]:
    width = min(max((len(row.cells) for row in rows), default=0), limits.TABLE_COLUMNS)
    return [str(number + 1) for number in range(width)]


def _is_prose(questions: Sequence[str], answers: Sequence[str]) -> bool:
    """Not a list of ids, word counts or speakers."""
    worded = sum(
        any(map(str.isalpha, one)) and any(map(str.isalpha, other))
        for one, other in zip(questions, answers, strict=True)
    )
    speakers = sum(len(text.split()) == 1 and bool(role_of(text, None)) for text in questions)
    return min(worded, len(questions) - speakers) * 2 > len(questions) and len(set(questions)) * 4 > len(questions) * 3


def _faq_columns(names: Sequence[str], options: ReadOptions) -> FaqColumns | None:
    keys, words = [header_key(name) for name in names], [header_words(name) for name in names]
    # "Question #" and "Answer (date)" have the keys of a question and an answer, and hold neither.
    texts = [at for at, name in enumerate(names) if name and not _is_metadata(name)]
    if options.question_column:
        asking = _named(names, options.question_column)
    else:
        asking = [at for at in _known(names, headers.QUESTION) if at in texts]
        asking = asking or [at for at in texts if _asks(words[at]) and not headers.PHRASINGS.fullmatch(keys[at])]
        asking = sorted(asking, key=lambda at: bool(headers.PRIVATE.search(words[at]))) or _known(names, headers.TITLE)
    if not asking:
        return None
    question = asking[0]
    if options.answer_column:
        answers = _named(names, options.answer_column)[:1]
    else:
        answers = [at for at in texts if keys[at] in headers.ANSWER or headers.ANSWERS.search(words[at])]
        answers = answers or _known(names, headers.SHORT_ANSWER)
        if not _known(names, headers.SPEAKER[:4]):
            answers = answers or _known(names, headers.BODY)
    if not (answers := [at for at in answers if at != question]):
        return None
    named = options.question_column or options.answer_column or any(_is_usual(names[at]) for at in (question, *answers))
    if not named and not _are_short(words[question], words[answers[0]]):
        return None
    others = [at for at in texts if at != question and at not in answers]
    # A repeated header is another phrasing only if the remark repeats too: "Question (fr)" has its own answer.
    repeated = [at for at in others if names[at] == names[question] or headers.NUMBERED_QUESTION.fullmatch(keys[at])]
    phrasings = [at for at in others if headers.PHRASINGS.fullmatch(keys[at])]
    if keys[question] in ("questions", "utterances", "patterns"):
        phrasings.insert(0, question)
    else:
        repeated.insert(0, question)
    category = next((at for at in _known(names, headers.CATEGORY) if at not in (question, *answers)), None)
    return FaqColumns(tuple(repeated), tuple(phrasings), tuple(answers), category, bool(options.answer_column))


def _is_usual(name: str) -> bool:
    return header_key(name) in (*headers.QUESTION, *headers.ANSWER, *headers.SHORT_ANSWER, *headers.TITLE)


def _are_short(*names: str) -> bool:
    """Headers, and not a row of text that happens to speak of a question and a reply."""
    return all(len(words.split()) <= 3 if words.isascii() else len(words) <= 4 for words in names)


def _is_metadata(name: str) -> bool:
    """A long remark is an instruction to whoever fills in the column: `Answer (no more than 500 characters)`."""
    words = header_words(name)
    instructed = header_key(name) != letters(name) and (len(words.split()) > 2 or len(words) > 16)
    return bool(headers.METADATA.search(words)) and not instructed and not headers.PUBLIC.search(words)


def _asks(words: str) -> bool:
    return bool(
        headers.ASKS.search(words) and not headers.ANSWERS.search(words) and not headers.OTHER_ENTRIES.search(words)
    )


def _chat_columns(names: Sequence[str], options: ReadOptions) -> ChatColumns | None:
    def found(option: str | None, known: Sequence[str]) -> list[int]:
        return _named(names, option) if option else _known(names, known)

    ids, parents = _known(names, headers.MESSAGE_ID), _known(names, headers.REPLY_TO)
    link = (ids[0], parents[0]) if ids and parents else None
    conversations = found(
        options.conversation_column, headers.CONVERSATION + (() if link or _known(names, headers.TITLE) else ("id",))
    )
    speakers = found(options.speaker_column, headers.SPEAKER + headers.FROM_CUSTOMER + headers.FROM_AGENT)
    texts, clocks = found(options.text_column, headers.TEXT), found(options.time_column, headers.TIME)
    if not (conversations or link) or not speakers or not texts or (options.time_column and not clocks):
        return None
    if options.conversation_column and not conversations:
        return None
    times = tuple(dict.fromkeys(_known(names, headers.DATE)[:1] + clocks[:1]))
    return ChatColumns(conversations[0] if conversations else None, link, tuple(speakers), texts[0], times)


def _known(names: Sequence[str], known: Sequence[str]) -> list[int]:
    """The columns with a known header, in order of preference."""
    keys = [header_key(name) for name in names]
    return sorted((at for at, key in enumerate(keys) if key in known), key=lambda at: known.index(keys[at]))


def _named(names: Sequence[str], option: str) -> list[int]:
    exact = [at for at, name in enumerate(names) if name.strip() == option.strip()]
    return exact or [at for at, name in enumerate(names) if name and letters(name) == letters(option)]
