"""CSV and TSV files: finds the delimiter and splits the rows."""

import csv
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Literal

from chatbot.errors import ChatbotError
from chatbot.sources.columns import HEADER_SEARCH_ROWS, Header, Row, find_header, find_pairs
from chatbot.sources.dialogues import Collector
from chatbot.sources.files import split_lines, suffix_of, too_long
from chatbot.sources.questions import QUESTION_LABEL
from chatbot.sources.tables import add_rows, no_header, pairs_allowed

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
    """Reads a table, and says how. The delimiter is the one under which a header appears, or else two columns."""
    path, text = collector.path, collector.text()
    prose = suffix_of(path) in (".txt", "")  # in which a comma may be only a comma
    labelled = prose and any(QUESTION_LABEL.match(line) for line in islice(split_lines(text), 200))
    openings = {}
    for delimiter in "\t" if labelled else DELIMITERS:
        openings[delimiter] = _opening(text, path, delimiter)
        if header := find_header(openings[delimiter], collector.options):
            return _add(collector, text, delimiter, header)
    if pairs_allowed(collector.options) and not labelled:
        tabbed = prose or suffix_of(path) == ".tsv" or "\t" in text[:500]
        paired = {each: sum(map(_is_pair, openings[each])) for each in ("\t" if tabbed else "|,;，")}
        for delimiter in sorted(paired, key=lambda each: -paired[each]):
            if header := find_pairs(openings[delimiter], sure=prose):
                return _add(collector, text, delimiter, header)
    raise no_header(path, max(openings.values(), key=lambda rows: len(rows[0].cells) if rows else 0))


def _is_pair(row: Row) -> bool:
    return sum(bool(cell.strip()) for cell in row.cells) == 2


def _opening(text: str, path: Path, delimiter: str) -> list[Row]:
    rows: list[Row] = []
    with suppress(ChatbotError):  # a wrong delimiter upsets the quoting; a real fault comes up again later
        rows.extend(islice(csv_rows(split_lines(text), path, delimiter), HEADER_SEARCH_ROWS))
    return rows


def _add(collector: Collector, text: str, delimiter: str, header: Header) -> str:
    quoted = delimiter != "\t" or _quotes_balance(text, collector.path)
    rows = csv_rows(split_lines(text), collector.path, delimiter, quoted)
    return f"{add_rows(collector, header, rows)}, separated by {DELIMITERS[delimiter]}"


def _quotes_balance(text: str, path: Path) -> bool:
    """Spreadsheets quote tab-separated cells, while scripts write quotation marks as they are."""
    try:
        deque(csv_rows(split_lines(text), path, "\t"), maxlen=0)
    except ChatbotError:
        return False
    return True
