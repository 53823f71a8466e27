"""Cases from a file: a sheet headed `Question, Expected answer`, or JSON lines with `history` and `accept`."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any, TypeGuard

from chatbot.bot import check_history
from chatbot.errors import ChatbotError
from chatbot.sources.columns import HEADER_SEARCH_ROWS, Row
from chatbot.sources.delimited import DELIMITERS, csv_rows
from chatbot.sources.documents import json_values
from chatbot.sources.files import read_text, split_lines, suffix_of, tidy
from chatbot.sources.headers import header_key
from chatbot.sources.reading import JSON
from chatbot.store.cases import Case

_QUESTION = ("question", "questions", "message", "问题", "問題")
_EXPECTED = ("expectedanswer", "expectedanswers", "expectedreply", "expected", "预期答案", "期望答案", "預期答案")


def is_cases(path: Path) -> bool:
    if suffix_of(path) not in JSON:
        return False
    _, first = next(json_values(path))
    return isinstance(first, dict) and ("history" in first or "accept" in first)


def read_cases(path: Path) -> list[Case] | None:
    """None if the file has neither layout."""
    if is_cases(path):
        return [_case(record, path, line) for line, record in json_values(path)]
    for rows in _tables(path):
        try:
            header = next((found for row in islice(rows, HEADER_SEARCH_ROWS) if (found := _header(row))), None)
        except ChatbotError:  # a wrong delimiter upsets the quoting
            continue
        if header:
            cases = [case for row in rows if (case := _sheet_case(row, *header, path))]
            if not cases:
                raise ChatbotError(f"{path} has no question under its headers. Add some.")
            return cases
    return None


def require_cases(path: Path) -> list[Case]:
    if (cases := read_cases(path)) is None:
        raise ChatbotError(
            f"{path} holds no tests. Give a CSV or Excel sheet the headers Question and Expected answer."
        )
    return cases


def _tables(path: Path) -> Iterator[Iterator[Row]]:
    """Each way to read the file as rows."""
    if suffix_of(path) in (".xlsx", ".xlsm"):
        from chatbot.sources.workbooks import sheet_rows

        yield from map(iter, sheet_rows(path))
    elif suffix_of(path) in (".csv", ".tsv"):
        text = read_text(path)
        yield from (csv_rows(split_lines(text), path, delimiter) for delimiter in DELIMITERS)


def _header(row: Row) -> tuple[int, int, int] | None:
    """The two columns, and the table's width."""
    keys = list(map(header_key, row.cells))
    question, expected = ([at for at, key in enumerate(keys) if key in names] for names in (_QUESTION, _EXPECTED))
    return (question[0], expected[0], len(keys)) if question and expected else None


def _sheet_case(row: Row, question: int, expected: int, width: int, path: Path) -> Case | None:
    if any(map(str.strip, row.cells[width:])):
        raise ChatbotError(f"{path}, line {row.line}: more cells than headers. Put text with a delimiter in quotes.")
    asked, answer = (tidy(row.cells[at], path, row.line) if at < len(row.cells) else "" for at in (question, expected))
    if not asked and not answer:
        return None
    return _checked(Case((asked,), (answer,) if answer else (), partial=True, line=row.line), path)


def _checked(case: Case, path: Path) -> Case:
    try:
        check_history(case.history)
    except ChatbotError as error:
        raise type(error)(f"{path}, line {case.line}: {error}") from None
    return case


def _case(record: Any, path: Path, line: int) -> Case:
    history, accept = (record.get("history"), record.get("accept")) if isinstance(record, dict) else (None, None)
    if not (_is_texts(history) and _is_texts(accept)):
        raise ChatbotError(
            f'{path}, line {line}: not a case. Write {{"history": ["user", "bot", "user"], "accept": ["reply"]}}, '
            "with an empty accept where the bot should decline."
        )
    return _checked(Case(tuple(history), tuple(accept), line=line), path)


def _is_texts(value: Any) -> TypeGuard[list[str]]:
    return isinstance(value, list) and all(isinstance(text, str) for text in value)
