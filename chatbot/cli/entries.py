"""`chatbot entries`."""

from collections.abc import Sequence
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
from chatbot.records import Kind
from chatbot.store.stored import Question, StoredEntry

app = typer.Typer(
    help="List, search, add, edit, merge, split, delete, release and export entries.", no_args_is_help=True
)

_FIELDS = ("question", "reply", "wordings", "markdown", "category", "history", "kind", "source", "row")

OfKind = Annotated[Kind | None, typer.Option(help="Only FAQ entries, or only those from logs.")]
Category = Annotated[str | None, typer.Option(metavar="NAME", help="The entry's category.")]
EntryId = Annotated[int, typer.Argument(metavar="ID")]
Follows = Annotated[int, typer.Option(metavar="ID", help="Answer the new questions only after this entry.")]
Wordings = Annotated[list[str] | None, typer.Option("--wording", help="Another wording of the reply. Repeat it.")]


@app.command("list")
def list_entries(
    kind: OfKind = None,
    category: Category = None,
    limit: Limit = 50,
    offset: Offset = 0,
    as_json: Json = False,
    index: Index = DEFAULT_INDEX,
    database: Database = None,
) -> None:
    """List entries: id, source and row, status, first question, reply, number of questions and category."""
    search("", kind, category, limit, offset, as_json, index, database)


@app.command()
def search(
    words: Annotated[str, typer.Argument(help="Words that must all occur in the entry's turns or reply.")],
    kind: OfKind = None,
    category: Category = None,
    limit: Limit = 50,
    offset: Offset = 0,
    as_json: Json = False,
    index: Index = DEFAULT_INDEX,
    database: Database = None,
) -> None:
    """List the entries that hold some words."""
    with open_store(index, database) as store:
        _show_page(store.entries.search(words, limit + 1, offset, kind=kind, category=category), limit, offset, as_json)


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


@app.command("show")
def show_entry(
    entry_id: EntryId, as_json: Json = False, index: Index = DEFAULT_INDEX, database: Database = None
) -> None:
    """Print an entry with all its questions, and its earlier wordings."""
    with open_store(index, database) as store:
        entry, versions = store.entries.get(entry_id), store.entries.versions(entry_id)
    earlier = [_record(each.entry) | {"until": each.until.isoformat(timespec="seconds")} for each in versions]
    if as_json:
        show(_record(entry) | {"versions": earlier}, (), as_json)
        return
    lines = [("id", entry.id), *(("earlier turn", turn) for turn in entry.history)]
    for question in entry.questions:
        label = "question" + f" after {question.follows}" * bool(question.follows)
        lines.append((label + " (not served)" * (question in entry.unserved), question.text))
    lines += [("reply", entry.reply), *(("other wording", text) for text in entry.wordings)]
    lines += [("category", entry.category), ("held", entry.held), *(("source", name) for name in entry.sources)]
    lines += [(f"until {each['until']}", f"{each['question']} → {each['reply']}") for each in earlier]
    for name, value in lines:
        if value:
            show({"name": name, "value": value}, ("name", "value"), as_json)


@app.command()
def add(
    question: str,
    reply: str,
    also: Annotated[list[str] | None, typer.Option(help="Another question with this answer. Repeat it.")] = None,
    follows: Follows = 0,
    wordings: Wordings = None,
    markdown: Annotated[bool, typer.Option("--markdown", help="The reply is Markdown, not plain text.")] = False,
    category: Category = None,
    after: Annotated[
        list[str] | None, typer.Option(help="A turn before the question, for a log entry. Repeat it, oldest first.")
    ] = None,
    as_json: Json = False,
    index: Index = DEFAULT_INDEX,
    database: Database = None,
) -> None:
    """Add an answer with its questions."""
    asked = [Question(text, follows) for text in (question, *(also or ()))]
    with open_store(index, database) as store:
        rivals = [] if after else store.entries.asking(*asked)
        entry = store.entries.add(
            asked[0],
            reply,
            after or (),
            questions=asked[1:],
            wordings=wordings or (),
            markdown=markdown,
            category=category or "",
        )
    _show_entry(entry, as_json)
    _report_rivals(entry, rivals)


@app.command()
def edit(
    entry_id: EntryId,
    question: Annotated[str | None, typer.Option(help="Reword the first question.")] = None,
    reply: Annotated[str | None, typer.Option(help="The new reply, for all the entry's questions.")] = None,
    add_question: Annotated[list[str] | None, typer.Option(help="Attach a question. Repeat it.")] = None,
    remove_question: Annotated[list[str] | None, typer.Option(help="Take a question out. Repeat it.")] = None,
    follows: Follows = 0,
    wordings: Wordings = None,
    markdown: Annotated[bool | None, typer.Option("--markdown/--plain", help="How the reply is written.")] = None,
    category: Category = None,
    everywhere: Annotated[bool, typer.Option("--everywhere", help="Also for other entries with this reply.")] = False,
    as_json: Json = False,
    index: Index = DEFAULT_INDEX,
    database: Database = None,
) -> None:
    """Change an entry. The edit wins over later imports."""
    if all(each is None for each in (question, reply, add_question, remove_question, wordings, markdown, category)):
        raise ChatbotError("There is nothing to change. Give --reply, --question or another option of --help.")
    more = [Question(text, follows) for text in add_question or ()]
    with open_store(index, database) as store:
        old = store.entries.get(entry_id)
        if unknown := set(remove_question or ()) - {each.text for each in old.questions}:
            raise ChatbotError(f"The entry has no question {min(unknown)!r}. `chatbot entries show` lists them.")
        rivals = store.entries.asking(*more, *([Question(question, old.questions[0].follows)] if question else []))
        asked = [each for each in old.questions if each.text not in (remove_question or ())] + more
        entry = store.entries.edit(
            *(entry_id, question, reply),
            questions=asked,
            wordings=wordings,
            markdown=markdown,
            category=category,
            everywhere=everywhere,
            revision=old.revision,
        )
        if idle := [each for each in more if each in entry.unserved]:
            entry = store.entries.attach(entry_id, *idle)
    _show_entry(entry, as_json)
    _report_rivals(entry, rivals)
    if old.held or old.released:
        erase_from_cache(index, database)


@app.command()
def merge(
    entry_id: Annotated[int, typer.Argument(metavar="ID", help="The entry whose reply is kept.")],
    others: Annotated[list[int], typer.Argument(metavar="OTHER...", help="The entries that join it.")],
    as_json: Json = False,
    index: Index = DEFAULT_INDEX,
    database: Database = None,
) -> None:
    """Make several entries one, with all their questions."""
    with open_store(index, database) as store:
        _show_entry(store.entries.merge(entry_id, *others), as_json)


@app.command()
def split(
    entry_id: EntryId,
    questions: Annotated[list[str], typer.Argument(metavar="QUESTION...", help="Those that leave the entry.")],
    reply: Annotated[str | None, typer.Option(help="Their reply. By default it stays the same.")] = None,
    as_json: Json = False,
    index: Index = DEFAULT_INDEX,
    database: Database = None,
) -> None:
    """Move some of an entry's questions to a new entry."""
    with open_store(index, database) as store:
        _show_entry(store.entries.split(entry_id, questions, reply), as_json)


@app.command()
def delete(ids: list[int], index: Index = DEFAULT_INDEX, database: Database = None) -> None:
    """Erase entries, with all their questions and history. Neither an import nor undo brings them back."""
    with open_store(index, database) as store:
        typer.echo(f"Deleted {store.entries.delete(*ids):,}.")
    erase_from_cache(index, database)


@app.command()
def export(file: ExportFile, index: Index = DEFAULT_INDEX, database: Database = None) -> None:
    """Write every entry to a file that `chatbot build` reads."""
    from chatbot.exporting import export_entries

    with open_store(index, database) as store:
        typer.echo(f"Exported {export_entries(store.entries.all(), file):,} to {file}.")


def _show_page(found: Sequence[StoredEntry], limit: int, offset: int, as_json: bool) -> None:
    for entry in found[:limit]:
        _show_entry(entry, as_json)
    report_page(len(found), limit, offset)


def _show_entry(entry: StoredEntry, as_json: bool) -> None:
    record = _record(entry)
    columns = ("id", "origin", "status", "question", "reply", "count", "category")
    show(record if as_json else record | {"count": len(entry.questions)}, columns, as_json)


def _record(entry: StoredEntry) -> dict[str, object]:
    idle = len(entry.unserved) == len(entry.questions)
    status = f"held: {entry.held}" if entry.held else "not served" if idle else "edited" if entry.edited else "served"
    return {
        "id": str(entry.id),  # many JSON readers round a 19-digit number
        "origin": f"{Path(entry.source).name}:{entry.row}" if entry.source else "owner",
        "status": status,
        "questions": [{"text": q.text, "follows": str(q.follows) if q.follows else None} for q in entry.questions],
    } | {name: getattr(entry, name) for name in _FIELDS}


def _report_rivals(entry: StoredEntry, rivals: Sequence[StoredEntry]) -> None:
    for rival in rivals:
        if rival.id != entry.id:
            typer.echo(
                f"Entry {rival.id} had one of these questions. Entry {entry.id} answers it from now on.", err=True
            )
