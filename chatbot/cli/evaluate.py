"""`chatbot evaluate`."""

import json
import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from chatbot import limits
from chatbot.cli.options import Database, progress_bar
from chatbot.errors import ChatbotError

if TYPE_CHECKING:
    from chatbot.evaluation.results import Result

_LISTED = 20  # of each sort of failure on a file


def evaluate(
    file: Annotated[
        Path | None, typer.Argument(help="A benchmark file, cases or held-out logs. By default the bot's own tests.")
    ] = None,
    model: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Score this trained model, not the shipped weights.")
    ] = None,
    index: Annotated[Path | None, typer.Option(metavar="DIR", help="Score the bot built here.")] = None,
    database: Database = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the figures as JSON.")] = False,
    scores: Annotated[
        Path | None, typer.Option(metavar="OUT", help="Write each candidate's score, or each case's confidence.")
    ] = None,
    report: Annotated[
        Path | None, typer.Option(metavar="OUT.html", help="Write a report with plots and the worst mistakes.")
    ] = None,
    recall_contexts: Annotated[
        int, typer.Option(min=0, help="How many contexts search the whole index; 0 skips that.")
    ] = limits.RECALL_CONTEXTS,
) -> None:
    """Score a model on a benchmark file, or a built bot on its tests, on cases or on held-out logs."""
    if model and index:
        raise ChatbotError("Give --model or --index, not both: a built bot has its own model.")
    for output in filter(None, (scores, report)):
        _check_writable(output, file)
    failures: list[str] = []
    result: Result
    if index:
        result, failures = _of_bot(file, index, database)
    elif file:
        result = _of_model(file, model, recall_contexts)
    else:
        raise ChatbotError("Name a file to score, or run a bot's own tests with --index DIR.")

    from chatbot.evaluation import summary

    print(json.dumps(summary.as_json(result)) if as_json else "\n".join([summary.as_text(result), *failures]))
    if scores:
        _write(scores, "".join(f"{score:.9g}\n" for score in result.scores.tolist()))
    if report:
        from chatbot.evaluation.report import render

        _write(report, render(result))


def _of_bot(file: Path | None, index: Path, database: str | None) -> tuple["Result", list[str]]:
    """The figures, and lines about each case that failed."""
    from chatbot.bot import Bot
    from chatbot.cli.tests import describe_failure, describe_fix
    from chatbot.evaluation.cases import evaluate_bot
    from chatbot.evaluation.suite import expected_entry

    with Bot.open(index, database) as bot, progress_bar() as progress:
        result, lines = evaluate_bot(bot, file, progress), []
        most = len(result.failures) if file is None else _LISTED
        for title, failed in (("Wrong answers", result.wrong), ("Wrongly declined", result.declined)):
            lines += ["", f"{title}: {len(failed):,}"] * bool(failed)
            for each in failed[:most]:
                lines += [describe_failure(each), describe_fix(each, expected_entry(bot, each.case))]
        return result, lines


def _of_model(file: Path, model: Path | None, recall_contexts: int) -> "Result":
    from chatbot.evaluation.case_files import is_cases
    from chatbot.evaluation.selection import evaluate_selection

    if is_cases(file):
        raise ChatbotError(f"{file} holds cases for a built bot. Name the bot's folder with --index.")
    with progress_bar() as progress:
        return evaluate_selection(file, model, recall_contexts, progress)


def _check_writable(output: Path, file: Path | None) -> None:
    """Fails before the scoring, which may take an hour."""
    if file and output.resolve() == file.resolve():
        raise ChatbotError(f"{output} is the file being evaluated. Choose another name for the output.")
    if output.is_dir() or not os.access(output if output.exists() else output.parent, os.W_OK):
        raise ChatbotError(f"Cannot write {output}. Choose a file in a folder that exists and is writable.")


def _write(output: Path, text: str) -> None:
    try:
        output.write_text(text, encoding="utf-8", errors="replace")
    except OSError as error:
        raise ChatbotError(f"Cannot write {output} ({error.strerror}). Choose another place.") from None
