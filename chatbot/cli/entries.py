"""`chatbot entries` and `chatbot sources`."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from chatbot.cli.options import DEFAULT_INDEX, Database, Index
from chatbot.cli.stored import (
    ExportFile,
    Json,
    Limit,
    Offset,
    erase_from_cache,
    open_store,
    report_page,
    show,
)
from chatbot.errors import ChatbotError
from chatbot.records import Entry, Kind

app = typer.Typer(help="List, search, add, edit, delete, release and export entries.", no_args_is_help=True)
sources = typer.Typer(help="List and remove imported files.", no_args_is_help=True)

OfKind = Annotated[Kind | None, typer.Option(help="Only FAQ entries, or only those from logs.")]


@app.command("list")
def list_entries(
    kind: OfKind = None,
    limit: Limit = 50,
    offset: Offset = 0,
    as_json: Json = False,
    index: Index = DEFAULT_INDEX,
    database: Database = None,
) -> None:
    """List entries: id, source and row, status, question and reply."""
    search("", kind, limit, offset, as_json, index, database)


@app.command()
def search(
    words: Annotated[str, typer.Argument(help="Words that must all occur in the entry's turns or reply.")],
    kind: OfKind = None,
    limit: Limit = 50,
    offset: Offset = 0,
    as_json: Json = False,
    index: Index = DEFAULT_INDEX,
    database: Database = None,
) -> None:
    """List the entries that hold some words."""
    with open_store(index, database) as store:
        _show_page(store.entries.search(words, limit + 1, offset, kind=kind), limit, offset, as_json)


@app.command()
def held(
    limit: Limit = 50,
    offset: Offset = 0,
    as_json: Json = False,
    index: Index = DEFAULT_INDEX,
    database: Database = None,
) -> None:
    """List the replies that are held for review, and why."""
    with open_store(index, database) as store:
        _show_page(store.entries.held(limit + 1, offset), limit, offset, as_json)


@app.command()
def release(
    ids: Annotated[list[int] | None, typer.Argument(help="Ids from `chatbot entries held`.")] = None,
    everything: Annotated[bool, typer.Option("--all", help="Release every held reply.")] = False,
    index: Index = DEFAULT_INDEX,
    database: Database = None,
) -> None:
    """Serve held replies from now on."""
    if bool(ids) == everything:
        raise ChatbotError("Give either the ids to release or --all.")
    with open_store(index, database) as store:
        typer.echo(f"Released {store.entries.release(None if everything else ids):,}.")


@app.command()
def add(
    question: str,
    reply: str,
    after: Annotated[
        list[str] | None, typer.Option(help="A turn before the question. Repeat it, oldest first.")
    ] = None,
    as_json: Json = False,
    index: Index = DEFAULT_INDEX,
    database: Database = None,
) -> None:
    """Add a question and its reply."""
    with open_store(index, database) as store:
        _show_entry(store.entries.add(question, reply, after or ()), as_json)


@app.command()
def edit(
    entry_id: Annotated[int, typer.Argument(metavar="ID")],
    question: Annotated[str | None, typer.Option(help="The new question.")] = None,
    reply: Annotated[str | None, typer.Option(help="The new reply.")] = None,
    everywhere: Annotated[bool, typer.Option("--everywhere", help="Also for other questions with this reply.")] = False,
    as_json: Json = False,
    index: Index = DEFAULT_INDEX,
    database: Database = None,
) -> None:
    """Change an entry. The edit wins over later imports."""
    if question is None and reply is None:
        raise ChatbotError("There is nothing to change. Give --question, --reply or both.")
    with open_store(index, database) as store:
        _show_entry(store.entries.edit(entry_id, question, reply, everywhere=everywhere), as_json)


@app.command()
def delete(ids: list[int], index: Index = DEFAULT_INDEX, database: Database = None) -> None:
    """Erase entries. Later imports do not bring them back."""
    with open_store(index, database) as store:
        typer.echo(f"Deleted {store.entries.delete(*ids):,}.")
    erase_from_cache(index, database)


@app.command()
def export(file: ExportFile, index: Index = DEFAULT_INDEX, database: Database = None) -> None:
    """Write every entry to a file that `chatbot build` reads."""
    from chatbot.exporting import export_entries

    with open_store(index, database) as store:
        typer.echo(f"Exported {export_entries(store.entries.all(), file):,} to {file}.")


@sources.command("list")
def list_sources(as_json: Json = False, index: Index = DEFAULT_INDEX, database: Database = None) -> None:
    """List the imported files: name, entries, time of import and layout."""
    with open_store(index, database) as store:
        for source in store.entries.sources():
            record = asdict(source) | {"imported": source.imported.isoformat(timespec="seconds")}
            show(record, ("name", "entries", "imported", "layout"), as_json)


@sources.command()
def remove(
    file: Annotated[Path, typer.Argument(help="The file's path. The file need not exist any more.")],
    index: Index = DEFAULT_INDEX,
    database: Database = None,
) -> None:
    """Erase the entries that came from a file, edited ones included. The file itself stays."""
    with open_store(index, database) as store:
        typer.echo(f"Removed {file}. Entries deleted: {store.entries.remove_source(file):,}.")
    erase_from_cache(index, database)


def _show_page(found: Sequence[Entry], limit: int, offset: int, as_json: bool) -> None:
    for entry in found[:limit]:
        _show_entry(entry, as_json)
    report_page(len(found), limit, offset)


def _show_entry(entry: Entry, as_json: bool) -> None:
    record = {
        "id": str(entry.id),  # many JSON readers round a 19-digit number
        "origin": f"{Path(entry.source).name}:{entry.row}" if entry.source else "owner",
        "status": f"held: {entry.held}" if entry.held else "edited" if entry.edited else "served",
        "question": entry.question,
        "reply": entry.reply,
    }
    details = {"history": entry.context[:-1], "kind": entry.kind, "source": entry.source, "row": entry.row}
    show(record | details, list(record), as_json)
