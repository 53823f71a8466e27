"""Any table's rows to entries: sends them to the reader that their header calls for."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path

from chatbot import limits
from chatbot.sources.bots.qnamaker import add_qna_rows, is_qna_table
from chatbot.sources.chats import add_chat_rows
from chatbot.sources.columns import HEADER_SEARCH_ROWS, ChatColumns, Header, Row, find_header, find_pairs
from chatbot.sources.dialogues import Collector
from chatbot.sources.exported import add_exported_rows, is_export, unguard
from chatbot.sources.faqs import add_faq_rows
from chatbot.sources.files import UnknownLayoutError, suffix_of, too_wide
from chatbot.sources.options import ReadOptions


def table_header(collector: Collector, rows: Sequence[Row], hidden: Collection[int], sure: bool) -> Header | None:
    """The header of rows that are already split into cells. `sure` is as in `find_pairs`."""
    opening = rows[:HEADER_SEARCH_ROWS]
    header = find_header(opening, collector.options, hidden)
    return header or (find_pairs(opening, hidden, sure) if pairs_allowed(collector.options) else None)


def pairs_allowed(options: ReadOptions) -> bool:
    """A column that the user named and that is not there is a mistake to report."""
    return not (options.question_column or options.answer_column or options.speaker_column or options.text_column)


def add_rows(collector: Collector, header: Header, rows: Iterable[Row]) -> str:
    """Adds the rows below the header, and says how they were read."""
    data = _fitted(collector, header, islice(rows, header.rows_above_data, None))
    exported = is_export(header.names)
    if exported and suffix_of(collector.path) in (".csv", ".tsv"):  # the other formats mark text as text
        data = (Row(line, [unguard(cell) for cell in cells]) for line, cells in data)
    if isinstance(header.columns, ChatColumns):
        return add_chat_rows(collector, header, header.columns, list(data), verbatim=exported)
    if exported:
        return add_exported_rows(collector, header.names, data)
    if is_qna_table(header.names):
        return add_qna_rows(collector, header, list(data))
    if not header.rows_above_data and pairs_allowed(collector.options):
        collector.note("There is no header, so the two columns were taken for question and answer.")
    return add_faq_rows(collector, header, header.columns, list(data))


def no_header(path: Path, opening: Sequence[Row]) -> UnknownLayoutError:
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
