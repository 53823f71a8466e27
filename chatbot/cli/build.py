"""`chatbot build`."""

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
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show how the files would be read, and stop.")] = False,
    question_column: Column = None,
    answer_column: Column = None,
    conversation_column: Column = None,
    speaker_column: Column = None,
    text_column: Column = None,
    time_column: Column = None,
    assistant: Annotated[
        str | None, typer.Option(metavar="NAMES", help="The speakers who answer, with commas.")
    ] = None,
) -> None:
    """Add FAQ files or chat logs to a bot, or start one."""
    options = ReadOptions(
        question_column, answer_column, conversation_column, speaker_column, text_column, time_column, assistant
    )
    if dry_run:
        from chatbot.privacy import hold_private
        from chatbot.reporting import describe
        from chatbot.sources.reading import read_sources

        for source in hold_private(read_sources(sources, options)):
            typer.echo("\n".join(describe(source)))
        return
    with progress_bar() as progress:
        bot = Bot.build(
            sources, index, model=model, minutes=minutes, database=database, options=options, progress=progress
        )
    with bot:
        typer.echo("\n".join(bot.report.lines() if bot.report else []))
