"""`chatbot conversations`."""

from dataclasses import asdict
from typing import Annotated

import typer

from chatbot.cli.options import DEFAULT_INDEX, Database, Index
from chatbot.cli.stored import ExportFile, Json, Limit, Offset, open_store, report_page, show

app = typer.Typer(help="List, read, delete, expire and export conversations.", no_args_is_help=True)

Name = Annotated[str, typer.Argument(metavar="ID", help="From `chatbot conversations list`.")]
Visitor = Annotated[str, typer.Option(help="Whose conversation it is. Leave it out for those of `chatbot ask`.")]


@app.command("list")
def list_conversations(
    visitor: Annotated[str | None, typer.Option(help="Only this visitor's.")] = None,
    limit: Limit = 50,
    offset: Offset = 0,
    as_json: Json = False,
    index: Index = DEFAULT_INDEX,
    database: Database = None,
) -> None:
    """List conversations, the latest first: id, visitor, last message's time, exchanges and opening words."""
    with open_store(index, database) as store:
        found = store.conversations.list(visitor, limit + 1, offset)
    for conversation in found[:limit]:
        record = asdict(conversation) | {"updated": conversation.updated.isoformat(timespec="seconds")}
        show(record, ("name", "visitor", "updated", "exchanges", "title"), as_json)
    report_page(len(found), limit, offset)


@app.command("show")
def show_conversation(
    name: Name, visitor: Visitor = "", as_json: Json = False, index: Index = DEFAULT_INDEX, database: Database = None
) -> None:
    """Print a conversation: each exchange's number, message and reply."""
    with open_store(index, database) as store:
        for exchange in store.conversations.read(name, visitor):
            record = asdict(exchange) | {
                "time": exchange.time.isoformat(timespec="seconds"),
                "entry": None if exchange.entry is None else str(exchange.entry),
            }
            show(record, ("number", "message", "shown"), as_json)


@app.command()
def delete(name: Name, visitor: Visitor = "", index: Index = DEFAULT_INDEX, database: Database = None) -> None:
    """Erase a conversation."""
    with open_store(index, database) as store:
        store.conversations.delete(name, visitor)
    typer.echo("Deleted 1.")


@app.command()
def expire(
    days: Annotated[float, typer.Option(help="Keep the conversations with a message in this many days.")],
    index: Index = DEFAULT_INDEX,
    database: Database = None,
) -> None:
    """Erase old conversations."""
    with open_store(index, database) as store:
        typer.echo(f"Deleted {store.conversations.expire(days):,}.")


@app.command()
def export(file: ExportFile, index: Index = DEFAULT_INDEX, database: Database = None) -> None:
    """Write the answered exchanges of every conversation to a file that `chatbot build` reads."""
    from chatbot.exporting import export_conversations

    with open_store(index, database) as store:
        typer.echo(f"Exported {export_conversations(store.conversations.transcripts(), file):,} to {file}.")
