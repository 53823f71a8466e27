"""Excel workbooks, as their owner sees them: every visible sheet that has a known header."""

import re
from dataclasses import dataclass, field
from datetime import datetime, time, timedelta
from functools import cache
from pathlib import Path
from typing import IO, Any

from openpyxl import Workbook, load_workbook
from openpyxl.cell import WriteOnlyCell
from openpyxl.cell.read_only import ReadOnlyCell
from openpyxl.cell.rich_text import CellRichText
from openpyxl.packaging.relationship import get_dependents, get_rels_path
from openpyxl.utils.cell import range_boundaries
from openpyxl.utils.datetime import from_excel
from openpyxl.utils.escape import unescape
from openpyxl.worksheet._reader import FORMULA_TAG, WorkSheetParser

from chatbot import limits
from chatbot.errors import LimitError
from chatbot.sources.columns import Cell, ChatColumns, Header, Row
from chatbot.sources.dialogues import Collector
from chatbot.sources.exported import is_export
from chatbot.sources.files import parsing, read_archive
from chatbot.sources.options import ReadOptions
from chatbot.sources.tables import add_rows, no_header, table_header

_NEEDS_ESCAPE = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4})")
_LINK_FORMULA = re.compile(r'HYPERLINK\(\s*"([^"]+)"\s*[,)]', re.IGNORECASE)
_ADDRESS = re.compile(r"(https?|mailto|tel):", re.IGNORECASE)
# Built-in formats whose look depends on the computer's region (ECMA-376, 18.8.30), so they are written as in ISO 8601.
_REGIONAL_DATES = frozenset({14, 22, *range(27, 37), *range(50, 59)})
_TRUE = ("1", "true")


@dataclass
class _Sheet:
    title: str
    grid: dict[int, list[str]] = field(default_factory=dict)
    hidden_rows: set[int] = field(default_factory=set)
    hidden_columns: set[int] = field(default_factory=set)
    struck: dict[int, set[int]] = field(default_factory=dict)  # each line's struck-through columns

    def rows(self) -> list[Row]:
        return [Row(line, cells) for line, cells in self.grid.items()]


def read_workbook(collector: Collector) -> str:
    sheets = [(sheet, sheet.rows()) for sheet in _sheets(collector) if sheet.grid]
    headers = [table_header(collector, rows, sheet.hidden_columns, sure=len(sheets) > 1) for sheet, rows in sheets]
    if not any(headers):
        sheet, rows = sheets[0] if sheets else (_Sheet(""), [])
        raise no_header(collector.path, [_without(sheet.hidden_columns, row) for row in rows[:30]])
    # Beside sheets that have a header, two bare columns are more likely notes than answers.
    headed = any(header and header.rows_above_data for header in headers)
    layouts = []
    for (sheet, rows), header in zip(sheets, headers, strict=True):
        if header and (header.rows_above_data or not headed):
            layouts.append(
                f"sheet {sheet.title!r}: {add_rows(collector, header, _seen(collector, sheet, header, rows))}"
            )
        else:
            layouts.append(f"sheet {sheet.title!r}: not read, since it has no known header")
    return "; ".join(layouts)


def sheet_rows(path: Path) -> list[list[Row]]:
    """The rows of each visible sheet, hidden ones included."""
    return [sheet.rows() for sheet in _sheets(Collector(path, ReadOptions()))]


def write_workbook(table: list[list[str]], file: IO[bytes]) -> None:
    book = Workbook(write_only=True)
    sheet = book.create_sheet("export")
    for row in table:
        cells = [WriteOnlyCell(sheet, text or None) for text in row]
        for cell in cells:
            cell.data_type = "s"  # or openpyxl would store "=1+1" as a formula
        sheet.append(cells)
    book.save(file)


def escape_cell(text: str) -> str:
    """XML cannot hold control characters, so Excel writes them as `_x001B_`."""
    return _NEEDS_ESCAPE.sub(lambda found: f"_x{ord(found.group()):04X}_", text)


def _without(columns: set[int], row: Row) -> Row:
    return Row(row.line, ["" if at in columns else cell for at, cell in enumerate(row.cells)]) if columns else row


def _seen(collector: Collector, sheet: _Sheet, header: Header, rows: list[Row]) -> list[Row]:
    """The rows that are neither hidden nor struck through. Striking one of several phrasings removes only that."""
    if is_export(header.names):  # an owner who filters the bot's own export has not deleted the other rows
        return rows
    columns = header.columns
    needed = {columns.text} if isinstance(columns, ChatColumns) else {(columns.questions + columns.phrasings)[0]}
    answers = set() if isinstance(columns, ChatColumns) else set(columns.answers)
    kept = rows[: header.rows_above_data]
    for row in rows[header.rows_above_data :]:
        struck = sheet.struck.get(row.line, set())
        if row.line in sheet.hidden_rows:
            collector.leave_out(row.line, "hidden")
        elif struck & needed or (answers and answers <= struck):
            collector.leave_out(row.line, "struck through")
        else:
            kept.append(_without(struck, row))
    return kept


def _sheets(collector: Collector) -> list[_Sheet]:
    with parsing(collector.path, "workbook", "Save it again as .xlsx, with no password."):
        book = load_workbook(read_archive(collector.path), read_only=True, keep_links=False, rich_text=True)
        budget, sheets = _Budget(collector.path), []
        for sheet in book.worksheets:
            if sheet.sheet_state == "visible":
                sheets.append(_read_sheet(sheet, budget))
            else:
                collector.mention("Hidden sheets left out", sheet.title)
        return sheets


class _Budget:
    """Counts cells, empty ones too: a few bytes of XML can describe a billion."""

    def __init__(self, path: Path) -> None:
        self.path, self.left = path, limits.WORKBOOK_CELLS

    def spend(self, cells: int) -> None:
        self.left -= max(cells, 1)
        if self.left < 0:
            raise LimitError(f"{self.path} has more than the limit of {limits.WORKBOOK_CELLS:,} cells. Save it as CSV.")


class _Parser(WorkSheetParser):
    """The parser behind both of openpyxl's modes. One hides what it finds, and the other expands it without bound."""

    def parse_cell(self, element: Any) -> dict[str, Any]:
        link = _LINK_FORMULA.match(element.findtext(FORMULA_TAG) or "")
        self.rich_text = any(part.tag.endswith("}strike") for part in element.iter())  # it mangles escapes
        return {**super().parse_cell(element), "link": link[1] if link else ""}


def _read_sheet(source: Any, budget: _Budget) -> _Sheet:
    book, sheet = source.parent, _Sheet(source.title)
    with source._get_source() as xml:
        parser = _Parser(xml, source._shared_strings, True, book.epoch, book._date_formats, book._timedelta_formats)
        for line, cells in parser.parse():
            texts = [""] * max((cell["column"] for cell in cells), default=0)
            budget.spend(len(texts))
            for found in cells:
                link, cell = found.pop("link"), ReadOnlyCell(source, **found)
                if cell.value is not None and cell.data_type != "e":
                    text, struck = _shown(cell)
                    texts[cell.column - 1] = _linked(text, link)
                    if struck:
                        sheet.struck.setdefault(line, set()).add(cell.column - 1)
            if any(map(str.strip, texts)):
                sheet.grid[line] = texts
    width = max(map(len, sheet.grid.values()), default=0)
    for texts in sheet.grid.values():
        budget.spend(width - len(texts))
        texts += [""] * (width - len(texts))
    sheet.hidden_rows = {int(line) for line, row in parser.row_dimensions.items() if _is_hidden(row, "ht")}
    for column in parser.column_dimensions.values():
        if _is_hidden(column, "width"):
            sheet.hidden_columns.update(range(int(column["min"]) - 1, min(int(column["max"]), width)))
    _add_links(sheet, source, parser.hyperlinks.hyperlink, budget)
    _fill_merged(sheet, parser.merged_cells.mergeCell if parser.merged_cells else [], budget)
    return sheet


def _is_hidden(dimension: dict[str, str], size: str) -> bool:
    return dimension.get("hidden") in _TRUE or dimension.get(size) == "0"


def _add_links(sheet: _Sheet, source: Any, links: list[Any], budget: _Budget) -> None:
    if not (links := [link for link in links if link.id]):  # the others lead to a place in the workbook
        return
    targets = {
        each.Id: each.Target for each in get_dependents(source.parent._archive, get_rels_path(source._worksheet_path))
    }
    for link in links:
        left, top, right, bottom = range_boundaries(link.ref)
        budget.spend((right - left + 1) * (bottom - top + 1))
        address = targets.get(link.id, "") + (f"#{link.location}" if link.location else "")
        for line in range(top, bottom + 1):
            if texts := sheet.grid.get(line):
                texts[left - 1 : right] = [_linked(text, address) for text in texts[left - 1 : right]]


def _fill_merged(sheet: _Sheet, merged: list[Any], budget: _Budget) -> None:
    """An answer merged down beside several questions belongs to each of them."""
    for cells in merged:
        column, top, _, bottom = range_boundaries(cells.ref)
        if column <= len(sheet.grid.get(top, ())):
            budget.spend(bottom - top)
            for line in range(top + 1, bottom + 1):
                if line in sheet.grid:
                    sheet.grid[line][column - 1] = sheet.grid[top][column - 1]
                    if column - 1 in sheet.struck.get(top, ()):
                        sheet.struck.setdefault(line, set()).add(column - 1)


def _linked(text: str, address: str) -> str:
    if not _ADDRESS.match(address):
        return text
    cell = Cell(text)
    cell.link = address
    return cell


def _shown(cell: Any) -> tuple[str, bool]:
    """A cell's text without the words that are struck through, and whether all of them are."""
    value, struck = cell.value, bool(cell.font.strike)
    if isinstance(value, CellRichText):  # a run with a font of its own does not take the cell's
        kept = "".join(str(run) for run in value if not (struck if isinstance(run, str) else run.font.strike))
        value, struck = (kept, False) if kept.strip() else (str(value), bool(str(value).strip()))
    if isinstance(value, str):
        return str(unescape(value)).replace("\r\n", "\n"), struck
    if isinstance(value, bool):
        return str(value).upper(), struck
    regional = cell.style_array.numFmtId in _REGIONAL_DATES
    if regional and isinstance(value, int | float):
        value = from_excel(value, cell.parent.parent.epoch)
    if not isinstance(value, datetime | time):
        return _formatted(value, cell.number_format), struck
    if isinstance(value, datetime):
        moment = value.date().isoformat() if value.time() == time() else value.isoformat(" ")
    else:
        moment = value.isoformat("auto" if value.second else "minutes")
    shown = Cell(moment if regional else _formatted(value, cell.number_format))
    shown.moment = moment
    return shown, struck


def _formatted(value: float | datetime | time | timedelta, number_format: str) -> str:
    if number_format in ("General", "@") and isinstance(value, int):
        return str(value)  # Excel shortens a long id to 1.23E+14, which nobody means
    try:
        return " ".join(_formatter().format(number_format, value).split())
    except Exception:  # a format that Excel would not accept either
        return str(value)


@cache
def _formatter() -> Any:
    from ssf import SSF

    return SSF(errors="raise", locale_support=False)  # its locales need a Babel older than 2.14
