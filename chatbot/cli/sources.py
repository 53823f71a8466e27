"""`chatbot sources`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from chatbot.cli.options import DEFAULT_INDEX, Database, Index
from chatbot.cli.stored import Json, erase_from_cache, open_store, show

app = typer.Typer(help="List, trust and remove imported files.", no_args_is_help=True)


@app.command("list")
def list_sources(as_json: Json = False, index: Index = DEFAULT_INDEX, database: Database = None) -> None:
    """List the imported files: name, entries, time of import, layout and trust."""
    with open_store(index, database) as store:
        for source in store.entries.sources():
            record = asdict(source) | {"imported": source.imported.isoformat(timespec="seconds")}
            shown = record if as_json else record | {"trusted": "trusted" * source.trusted}
            show(shown, ("name", "entries", "imported", "layout", "trusted"), as_json)


@app.command()
def trust(
    names: Annotated[list[Path], typer.Argument(metavar="NAME...", help="From `chatbot sources list`, or a path.")],
    undo: Annotated[bool, typer.Option("--undo", help="Serve only its routine and approved replies again.")] = False,
    index: Index = DEFAULT_INDEX,
    database: Database = None,
) -> None:
    """Serve all of a log's replies. For examples and public data, not for real customers' chats."""
    with open_store(index, database) as store:
        for name in names:
            store.entries.trust(name, not undo)
            typer.echo(f"{name} is {'no longer ' * undo}trusted.")
        counts = store.entries.counts()
    typer.echo(f"Replies from logs: {counts.log:,} served, {counts.held:,} waiting.")


@app.command()
def remove(
    file: Annotated[Path, typer.Argument(help="The file's path. The file need not exist any more.")],
    index: Index = DEFAULT_INDEX,
    database: Database = None,
) -> None:
    """Erase the entries that came from a file, edited ones included. The file itself stays."""
    with open_store(index, database) as store:
        typer.echo(f"Removed {file}. Entries deleted: {store.entries.remove_source(file):,}.")
    erase_from_cache(index, database)
