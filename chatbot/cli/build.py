"""`chatbot build`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from chatbot.bot import Bot
from chatbot.cli.options import DEFAULT_INDEX, Database, Index, progress_bar
from chatbot.sources.options import ReadOptions

Column = Annotated[str | None, typer.Option(metavar="NAME", help="Its header, or its number from 1.")]


def build(
    sources: Annotated[list[Path], typer.Argument(metavar="SOURCE...", help="FAQ tables, chat logs, or folders.")],
    index: Index = DEFAULT_INDEX,
    model: Annotated[Path | None, typer.Option(metavar="DIR", help="Start from this trained model.")] = None,
    minutes: Annotated[float | None, typer.Option(min=0, help="The most to spend on training; 0 skips it.")] = None,
    database: Database = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show what would change, and stop.")] = False,
    replaces: Annotated[
        bool | None,
        typer.Option(
            "--replace/--no-replace",
            help="Whether a renamed file replaces the one that it resembles, and an export the entries that it lacks.",
        ),
    ] = None,
    trusted: Annotated[
        bool | None,
        typer.Option(
            "--trusted/--no-trusted",
            help="Serve every logged reply, routine or not. For examples and public data, not real customers.",
        ),
    ] = None,
    question_column: Column = None,
    answer_column: Column = None,
    conversation_column: Column = None,
    speaker_column: Column = None,
    text_column: Column = None,
    time_column: Column = None,
    assistant: Annotated[
        str | None, typer.Option(metavar="NAMES", help="The speakers who answer, with commas.")
    ] = None,
    encoding: Annotated[str | None, typer.Option(metavar="NAME", help="Of text files, if it is misread.")] = None,
    base_url: Annotated[str | None, typer.Option(metavar="URL", help="Where the articles are published.")] = None,
) -> None:
    """Add FAQ files or chat logs to a bot, or start one."""
    options = ReadOptions(
        *(question_column, answer_column, conversation_column, speaker_column, text_column, time_column, assistant),
        encoding=encoding,
        base_url=base_url,
    )
    if dry_run:
        _preview(sources, options, index, database, replaces, trusted)
        return
    with progress_bar() as progress:
        bot = Bot.build(
            sources,
            index,
            model=model,
            minutes=minutes,
            database=database,
            options=options,
            replaces=replaces,
            trusted=trusted,
            progress=progress,
        )
    with bot:
        if bot.report and any(edit.before.held or edit.before.released for edit in bot.report.changes.edits):
            bot.refresh()  # takes a rewritten reply's old text out of the cache
        typer.echo("\n".join(bot.report.lines() if bot.report else []))


def _preview(
    paths: list[Path],
    options: ReadOptions,
    index: Path,
    database: str | None,
    replaces: bool | None,
    trusted: bool | None,
) -> None:
    from chatbot.cli.tests import describe_failure
    from chatbot.previewing import preview_at
    from chatbot.reporting import describe, describe_changes, describe_logs
    from chatbot.sources.reading import read_sources
    from chatbot.store.importing import Scope

    sources = [replace(source, trusted=trusted) for source in read_sources(paths, options)]
    preview = preview_at(sources, index, database, Scope.of(paths, sources, replaces))
    lines = [line for source in sources for line in describe(source)] + describe_changes(preview.changes, in_full=True)
    if preview.tried:
        lines.append(f"Tests that would break: {len(preview.broken):,} of {preview.tried:,}.")
        lines += map(describe_failure, preview.broken)
    if preview.untried:
        lines.append(
            f"Tests not tried, because of the size: {preview.untried:,}. Run `chatbot evaluate --index` afterwards."
        )
    typer.echo("\n".join(lines + describe_logs(preview.changes, None)))
