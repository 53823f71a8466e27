"""Writes entries and conversations to files that import again."""

import csv
import gzip
import io
import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from itertools import count, zip_longest
from pathlib import Path
from typing import IO, TextIO

from chatbot.errors import ChatbotError
from chatbot.files import replacing
from chatbot.sources.exported import CHAT_COLUMNS, COLUMNS, guard, rows_of
from chatbot.sources.files import suffix_of
from chatbot.store.round_trip import version_of
from chatbot.store.state import now
from chatbot.store.stored import StoredEntry

SUFFIXES = (".csv", ".tsv", ".xlsx", ".jsonl", ".json")
EXCEL_CELL_CHARACTERS = 32_767
EXCEL_ROWS = 1_048_576


def export_entries(entries: Iterable[StoredEntry], path: Path) -> int:
    """Writes the format that the suffix names, one row an entry, and returns how many entries there were."""
    time, numbers = now(), count()
    rows = (row for entry, _ in zip(entries, numbers, strict=False) for row in rows_of(entry, version_of(entry, time)))
    if suffix_of(path) in (".jsonl", ".json"):
        named = (zip(COLUMNS, row, strict=False) for row in rows)
        _write_json(({name: cell for name, cell in row if cell} for row in named), path)
    else:
        _write_table(COLUMNS, rows, path)
    return next(numbers)


def export_conversations(conversations: Iterable[Sequence[str]], path: Path) -> int:
    """Writes lists of alternating user and bot turns, and returns how many lists there were."""
    if suffix_of(path) in (".jsonl", ".json"):
        records = ([{"role": role, "content": text} for role, text in _with_roles(turns)] for turns in conversations)
        return _write_json(({"messages": messages} for messages in records), path)
    numbers = count(1)
    numbered = zip(conversations, numbers, strict=False)
    rows = ([str(number), role, text] for turns, number in numbered for role, text in _with_roles(turns))
    _write_table(CHAT_COLUMNS, rows, path)
    return next(numbers) - 1


def _with_roles(turns: Sequence[str]) -> list[tuple[str, str]]:
    return [("assistant" if place % 2 else "user", text) for place, text in enumerate(turns) if text]


def _write_json(records: Iterable[object], path: Path) -> int:
    as_list = suffix_of(path) == ".json"
    written = 0
    with _text_file(path, "utf-8") as file:
        file.write("[" * as_list)
        for record in records:
            file.write("," * (as_list and written > 0) + json.dumps(record, ensure_ascii=False) + "\n")
            written += 1
        file.write("]\n" * as_list)
    return written


def _write_table(header: Sequence[str], rows: Iterable[list[str]], path: Path) -> int:
    if path.suffix.lower() == ".xlsx":
        return _write_workbook(header, rows, path)
    if suffix_of(path) not in (".csv", ".tsv"):
        raise ChatbotError(f"Cannot export to {path}. End its name in one of {', '.join(SUFFIXES)}.")
    written = 0
    with _text_file(path, "utf-8-sig") as file:  # Excel takes a file with no BOM for the local code page
        # Quoting every cell keeps it whole in a spreadsheet that also splits at semicolons.
        writer = csv.writer(file, delimiter="\t" if suffix_of(path) == ".tsv" else ",", quoting=csv.QUOTE_ALL)
        writer.writerow(header)
        for row in rows:
            writer.writerow(guard(cell) for _, cell in zip_longest(header, row, fillvalue=""))
            written += 1
    return written


def _write_workbook(header: Sequence[str], rows: Iterable[list[str]], path: Path) -> int:
    from chatbot.sources.workbooks import escape_cell, write_workbook

    table = [list(header)]
    for row in rows:
        table.append([escape_cell(cell) for cell in row])
        if len(table) > EXCEL_ROWS or max(map(len, table[-1])) > EXCEL_CELL_CHARACTERS:
            raise ChatbotError(f"{path}, row {len(table)}: more rows or text than Excel holds. Export to .csv instead.")
    with _writing(path) as file:
        write_workbook(table, file)
    return len(table) - 1


@contextmanager
def _text_file(path: Path, encoding: str) -> Iterator[TextIO]:
    with _writing(path) as file, ExitStack() as stack:
        binary = stack.enter_context(gzip.GzipFile("", "wb", fileobj=file)) if path.suffix.lower() == ".gz" else file
        text = io.TextIOWrapper(binary, encoding, newline="")
        stack.callback(text.detach)  # flushes it, and leaves the file open
        yield text


@contextmanager
def _writing(path: Path) -> Iterator[IO[bytes]]:
    try:
        path.parent.stat()  # a mistyped folder is an error, and is not created
        with replacing(path) as file:
            yield file
    except OSError as error:
        raise ChatbotError(f"Cannot write {path} ({error.strerror}). Choose a file in a writable folder.") from None
