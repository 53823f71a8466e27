"""Excel workbooks: every visible sheet that has a known header."""

import io
import re
import warnings
import zipfile
from collections.abc import Iterator
from datetime import datetime, time
from pathlib import Path
from typing import IO, Any

from openpyxl import Workbook, load_workbook
from openpyxl.cell import WriteOnlyCell
from openpyxl.utils.cell import range_boundaries
from openpyxl.utils.escape import unescape

from chatbot import limits
from chatbot.errors import ChatbotError, LimitError
from chatbot.sources.columns import Row
from chatbot.sources.dialogues import Collector
from chatbot.sources.files import UnknownLayoutError, read_bytes, too_large
from chatbot.sources.tables import no_header, read_table

_NEEDS_ESCAPE = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4})")
_MERGED = re.compile(rb"<(?:\w+:)?mergeCell ref=\"([A-Z]+\d+:[A-Z]+\d+)\"")


def read_workbook(collector: Collector) -> str:
    layouts, refusals = [], []
    for title, rows in _sheets(collector.path).items():
        try:
            layouts.append(f"sheet {title!r}: {read_table(collector, iter(rows))}")
        except UnknownLayoutError as refusal:
            if rows:
                refusals.append(refusal)
                layouts.append(f"sheet {title!r}: not read, since it has no known header")
    if len(refusals) == len(layouts):
        raise refusals[0] if refusals else no_header(collector.path, [])
    return "; ".join(layouts)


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


def _sheets(path: Path) -> dict[str, list[Row]]:
    data = io.BytesIO(read_bytes(path, limits.WORKBOOK_BYTES))
    try:
        # `zipfile` never returns more than a member's declared size, so the declared sizes can be trusted.
        if sum(member.file_size for member in zipfile.ZipFile(data).infolist()) > limits.WORKBOOK_BYTES:
            raise too_large(path, limits.WORKBOOK_BYTES)
        with warnings.catch_warnings(action="ignore"):  # about styles and extensions, which are not read
            book = load_workbook(data, read_only=True, data_only=True, keep_links=False)
            budget = _Budget(path)
            visible = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
            return {sheet.title: _rows(sheet, budget) for sheet in visible}
    except ChatbotError:
        raise
    except Exception:  # openpyxl has no error type of its own: damage surfaces as a dozen built-in ones
        raise ChatbotError(f"{path} is not a readable workbook. Save it again as .xlsx, with no password.") from None


class _Budget:
    """Counts cells, empty ones too: a few bytes of XML can describe a billion."""

    def __init__(self, path: Path) -> None:
        self.path, self.left = path, limits.WORKBOOK_CELLS

    def spend(self, cells: int) -> None:
        self.left -= max(cells, 1)
        if self.left < 0:
            raise LimitError(f"{self.path} has more than the limit of {limits.WORKBOOK_CELLS:,} cells. Save it as CSV.")


def _rows(sheet: Any, budget: _Budget) -> list[Row]:
    sheet.reset_dimensions()  # some programs declare a wrong size
    grid: dict[int, list[str]] = {}
    for line, cells in enumerate(sheet.iter_rows(), 1):
        budget.spend(len(cells))
        texts = [_shown(cell) for cell in cells]
        if any(map(str.strip, texts)):
            grid[line] = texts
    width = max(map(len, grid.values()), default=0)
    for texts in grid.values():
        budget.spend(width - len(texts))
        texts += [""] * (width - len(texts))
    # An answer merged down beside several questions belongs to each of them.
    for column, top, _, bottom in _merged_ranges(sheet):
        if top in grid and column <= width:
            budget.spend(bottom - top)
            for line in range(top + 1, bottom + 1):
                if line in grid:
                    grid[line][column - 1] = grid[top][column - 1]
    return [Row(line, texts) for line, texts in grid.items()]


def _merged_ranges(sheet: Any) -> Iterator[tuple[int, int, int, int]]:
    """Read-only sheets do not list their merged cells, and the other mode makes an object of every merged cell."""
    with sheet._get_source() as xml:
        for reference in _MERGED.findall(xml.read()):
            yield range_boundaries(reference.decode())


def _shown(cell: Any) -> str:
    """A cell's value, close to how the spreadsheet shows it."""
    value = cell.value
    if value is None or cell.data_type == "e":
        return ""
    if isinstance(value, str):
        return str(unescape(value)).replace("\r\n", "\n")
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, datetime):
        return value.date().isoformat() if value.time() == time() else value.isoformat(" ")
    if isinstance(value, time):
        return value.isoformat("auto" if value.second else "minutes")
    if isinstance(value, int | float):
        return f"{value * 100:.12g}%" if "%" in cell.number_format else f"{value:.15g}"
    return str(value)
