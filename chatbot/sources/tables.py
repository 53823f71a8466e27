"""Delimited text to rows, and any table's rows to entries."""

import csv
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path
from typing import Literal

from chatbot import limits
from chatbot.errors import ChatbotError
from chatbot.sources.chats import add_chat_rows
from chatbot.sources.columns import HEADER_SEARCH_ROWS, ChatColumns, Header, Row, find_header
from chatbot.sources.dialogues import Collector
from chatbot.sources.exported import add_exported_rows, is_export, unguard
from chatbot.sources.faqs import add_faq_rows
from chatbot.sources.files import UnknownLayoutError, read_text, split_lines, suffix_of, too_long, too_wide

DELIMITERS = {",": "commas", "\t": "tabs", ";": "semicolons", "|": "bars", "，": "full-width commas"}


def csv_rows(lines: Iterable[str], path: Path, delimiter: str = ",", quoted: bool = True) -> Iterator[Row]:
    """The rows that hold something, each with the line that it starts on."""
    quoting: Literal[0, 3] = csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE
    reader = csv.reader(lines, delimiter=delimiter, quoting=quoting, strict=True, skipinitialspace=True)
    line = 1
    try:
        for cells in reader:
            if any(map(str.strip, cells)):
                yield Row(line, cells)
            line = reader.line_num + 1
    except csv.Error as error:
        if "field limit" in str(error):
            raise too_long(path, line) from None
        raise ChatbotError(
            f'{path}, line {line}: unbalanced quotation marks. Enclose the cell in " and write each " in it as "".'
        ) from None


def read_delimited(collector: Collector) -> str:
    """Reads a CSV or TSV file, and says how. The delimiter is the one under which a header appears."""
    path, text = collector.path, read_text(collector.path)
    widest: list[Row] = []
    for delimiter, name in DELIMITERS.items():
        opening: list[Row] = []
        with suppress(ChatbotError):  # a wrong delimiter upsets the quoting; a real fault comes up again below
            opening.extend(islice(csv_rows(split_lines(text), path, delimiter), HEADER_SEARCH_ROWS))
        if header := find_header(opening, collector.options):
            quoted = delimiter != "\t" or _quotes_balance(text, path)
            rows = csv_rows(split_lines(text), path, delimiter, quoted)
            return f"{add_rows(collector, header, rows)}, separated by {name}"
        widest = max(widest, opening, key=lambda rows: len(rows[0].cells) if rows else 0)
    raise no_header(path, widest)


def read_table(collector: Collector, rows: Iterator[Row]) -> str:
    """Reads rows that are already split into cells, and says how."""
    opening = list(islice(rows, HEADER_SEARCH_ROWS))
    header = find_header(opening, collector.options)
    if header is None:
        raise no_header(collector.path, opening)
    return add_rows(collector, header, chain(opening, rows))


def add_rows(collector: Collector, header: Header, rows: Iterable[Row]) -> str:
    data = _fitted(collector, header, islice(rows, header.rows_above_data, None))
    exported = is_export(header.names)
    if exported and suffix_of(collector.path) in (".csv", ".tsv"):  # the other formats mark text as text
        data = (Row(line, [unguard(cell) for cell in cells]) for line, cells in data)
    if isinstance(header.columns, ChatColumns):
        return add_chat_rows(collector, header, header.columns, data)
    if exported:
        return add_exported_rows(collector, header.names, data)
    return add_faq_rows(collector, header, header.columns, data)


def no_header(path: Path, opening: list[Row]) -> UnknownLayoutError:
    line, cells = max(opening, key=lambda row: len(row.cells), default=Row(1, []))
    found = ", ".join(repr(cell[:30]) for cell in cells[:8]) or "nothing"
    return UnknownLayoutError(
        f"{path}, line {line}: expected the headers question and answer, or conversation, speaker and text, but found "
        f"{found}. Add them, or give your own headers or column numbers with --question-column and --answer-column "
        "(for chats: --conversation-column, --speaker-column and --text-column)."
    )


def _fitted(collector: Collector, header: Header, rows: Iterable[Row]) -> Iterator[Row]:
    """Rows as wide as the header. A wider one has a stray delimiter, and reading it would cut its text short."""
    width = len(header.names)
    for line, cells in rows:
        if any(map(str.strip, cells[limits.TABLE_COLUMNS :])):
            raise too_wide(collector.path, line)
        if any(map(str.strip, cells[width:])):
            collector.skip(line, f"{len(cells)} cells under {width} headers; put text with a delimiter in quotes")
        elif cells == header.names and header.rows_above_data:
            collector.skip(line, "the header again")
        else:
            yield Row(line, cells + [""] * (width - len(cells)))


def _quotes_balance(text: str, path: Path) -> bool:
    """Spreadsheets quote tab-separated cells, while scripts write quotation marks as they are."""
    try:
        deque(csv_rows(split_lines(text), path, "\t"), maxlen=0)
    except ChatbotError:
        return False
    return True
