"""What the owner's commands share: opening the store without the models, and printing records."""

import json
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from chatbot.store.store import Store

Json = Annotated[bool, typer.Option("--json", help="Write JSON lines with every field.")]
Limit = Annotated[int, typer.Option(min=1, help="How many to list.")]
Offset = Annotated[int, typer.Option(min=0, help="How many to skip.")]
ExportFile = Annotated[Path, typer.Argument(help="Its suffix sets the format: .csv, .tsv, .xlsx, .json or .jsonl.")]

# Visitors' text could otherwise break a row or send commands to the owner's terminal.
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029]")


def open_store(index: Path, database: str | None) -> "Store":
    from chatbot.store.store import Store

    return Store.open(index, database)


def erase_from_cache(index: Path, database: str | None) -> None:
    """Deleted entries live on in the cache until a bot catches up with the store."""
    if (index / "cache").is_dir():
        from chatbot.bot import Bot

        with Bot.open(index, database) as bot:
            bot.refresh()


def show(record: Mapping[str, object], columns: Sequence[str], as_json: bool) -> None:
    """Print one line: every field as JSON, or the columns with tabs between."""
    if as_json:
        typer.echo(_escaped(json.dumps(record, ensure_ascii=False, default=str)))
    else:
        typer.echo("\t".join(_escaped(str(record[column])) for column in columns))


def report_page(found: int, limit: int, offset: int) -> None:
    """`found` counts one more than the limit when there is another page."""
    if not found:
        typer.echo("Nothing found.", err=True)
    elif found > limit:
        typer.echo(f"There are more. Pass --offset {offset + limit} or a larger --limit.", err=True)


def _escaped(text: str) -> str:
    return _CONTROL.sub(lambda found: {"\n": "\\n", "\t": "\\t"}.get(found[0], f"\\u{ord(found[0]):04x}"), text)
