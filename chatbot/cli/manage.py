"""The owner's commands for a bot that is already built. They work while it serves."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from chatbot.cli import conversations, entries, tests, waiting
from chatbot.cli.options import DEFAULT_INDEX, Database, Index
from chatbot.cli.stored import Json, erase_from_cache, open_store, show
from chatbot.store.state import SETTINGS

Replace = Annotated[bool, typer.Option("--replace", help="Erase a bot that is already at the destination.")]


def register(app: typer.Typer) -> None:
    app.add_typer(entries.app, name="entries")
    app.add_typer(entries.sources, name="sources")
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


def _wording(occasion: str) -> Any:
    return typer.Option(metavar="TEXT", help=f"What to say {occasion}.")


def settings(
    context: typer.Context,
    threshold: Annotated[float | None, typer.Option(help="Decline below this confidence, from 0 to 1.")] = None,
    style: Annotated[
        Literal["support", "open"] | None,
        typer.Option(help="A support bot declines when unsure. An open one makes small talk, and always replies."),
    ] = None,
    decline_en: Annotated[str | None, _wording("when declining in English")] = None,
    decline_zh: Annotated[str | None, _wording("when declining in Chinese")] = None,
    greeting_en: Annotated[str | None, _wording("to a greeting in English")] = None,
    greeting_zh: Annotated[str | None, _wording("to a greeting in Chinese")] = None,
    thanks_en: Annotated[str | None, _wording("to thanks in English")] = None,
    thanks_zh: Annotated[str | None, _wording("to thanks in Chinese")] = None,
    acknowledgement_en: Annotated[str | None, _wording('to an "ok" in English')] = None,
    acknowledgement_zh: Annotated[str | None, _wording('to an "ok" in Chinese')] = None,
    goodbye_en: Annotated[str | None, _wording("to a goodbye in English")] = None,
    goodbye_zh: Annotated[str | None, _wording("to a goodbye in Chinese")] = None,
    contact_en: Annotated[str | None, _wording("in English when a visitor needs a person")] = None,
    contact_zh: Annotated[str | None, _wording("in Chinese when a visitor needs a person")] = None,
    reset: Annotated[bool, typer.Option("--reset", help="Return the settings not given to their defaults.")] = False,
    as_json: Json = False,
    index: Index = DEFAULT_INDEX,
    database: Database = None,
) -> None:
    """Show or change when the bot declines, and what it says in its own words."""
    given = {name: context.params[name] for name in SETTINGS}
    with open_store(index, database) as store:
        values = asdict(store.configure(**{name: value for name, value in given.items() if reset or value is not None}))
    if as_json:
        show(values, (), as_json)
        return
    for name, value in values.items():
        show({"name": name, "value": "(default)" if value in (None, "") else value}, ("name", "value"), as_json)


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
