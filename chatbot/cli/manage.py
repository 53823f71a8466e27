"""The owner's commands for a bot that is already built. They work while it serves."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from chatbot.cli import conversations, entries, sources, tests, waiting
from chatbot.cli.options import DEFAULT_INDEX, Database, Index
from chatbot.cli.settings import settings
from chatbot.cli.stored import Json, erase_from_cache, open_store, show

Replace = Annotated[bool, typer.Option("--replace", help="Erase a bot that is already at the destination.")]


def register(app: typer.Typer) -> None:
    app.add_typer(entries.app, name="entries")
    app.add_typer(sources.app, name="sources")
    app.add_typer(waiting.app, name="waiting")
    app.add_typer(conversations.app, name="conversations")
    app.add_typer(tests.app, name="tests")
    for command in (changes, undo, settings, backup, restore, move):
        app.command()(command)


def changes(as_json: Json = False, index: Index = DEFAULT_INDEX, database: Database = None) -> None:
    """List the imports and edits that can be undone, the latest first: number, time, verb and subject."""
    with open_store(index, database) as store:
        for change in store.entries.changes():
            entry = str(change.entry) if change.entry else None
            record = asdict(change) | {"time": change.time.isoformat(timespec="seconds"), "entry": entry}
            show(record, ("revision", "time", "verb", "subject"), as_json)


def undo(
    number: Annotated[int | None, typer.Argument(help="From `chatbot changes`. By default the latest.")] = None,
    index: Index = DEFAULT_INDEX,
    database: Database = None,
) -> None:
    """Undo an import or an edit."""
    with open_store(index, database) as store:
        undone = store.entries.undo(number)
    kept = f" Entries edited since, and left as they are: {undone.kept:,}." if undone.kept else ""
    typer.echo(f"Undid the {undone.change.verb} of {undone.change.subject or 'several entries'!r}.{kept}")


def backup(
    folder: Annotated[Path, typer.Argument(help="Where to put the copy. It is an index folder itself.")],
    replace: Replace = False,
    index: Index = DEFAULT_INDEX,
    database: Database = None,
) -> None:
    """Copy the bot, with its conversations, while it serves."""
    from chatbot.store.copying import copy_bot

    with open_store(index, database) as store:
        copy_bot(store, folder, replace=replace)
    typer.echo(f"Backed up to {folder}.")


def restore(
    folder: Annotated[Path, typer.Argument(help="A folder that `chatbot backup` wrote.")],
    replace: Replace = False,
    keep_conversations: Annotated[
        bool, typer.Option("--keep-conversations", help="Keep today's conversations instead of the backup's.")
    ] = False,
    index: Index = DEFAULT_INDEX,
    database: Database = None,
) -> None:
    """Bring a backup back. Running servers follow at their next reply."""
    from chatbot.store.copying import copy_bot

    with open_store(folder, None) as store:
        copy_bot(store, index, database, replace=replace, conversations=not keep_conversations)
    erase_from_cache(index, database)
    typer.echo(f"Restored from {folder}.")


def move(
    source: Annotated[str, typer.Argument(help="An index folder or a postgresql:// URL.")],
    destination: Annotated[str, typer.Argument(help="An index folder or a postgresql:// URL.")],
    replace: Replace = False,
) -> None:
    """Move a bot between SQLite and PostgreSQL. The source is left as it was."""
    from chatbot.store.copying import copy_bot

    with open_store(*_place(source)) as store:
        copy_bot(store, *_place(destination), replace=replace)
    typer.echo("The bot is at its destination. The source is unchanged: delete it once the new place serves.")


def _place(name: str) -> tuple[Path, str | None]:
    return (DEFAULT_INDEX, name) if "://" in name else (Path(name), None)
