"""`chatbot evaluate`."""

import json
import os
import shlex
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from chatbot import limits
from chatbot.cli.options import Database, Workers, progress_bar
from chatbot.errors import ChatbotError

if TYPE_CHECKING:
    from chatbot.evaluation.results import Result

_LISTED = 20  # of each sort of failure on a file
_QUOTED = 200  # characters
_SHIPPED = Path("shipped")


def evaluate(
    file: Annotated[
        Path | None,
        typer.Argument(
            help="A benchmark file, transfer tasks, cases or held-out logs. By default the bot's own tests."
        ),
    ] = None,
    model: Annotated[
        list[Path] | None,
        typer.Option(metavar="DIR", help="A trained model, or `shipped` (the default). Give it twice to compare two."),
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
    workers: Workers = None,
) -> None:
    """Score a model on a benchmark file or transfer tasks, or a built bot on its tests, cases or held-out logs."""
    if model and index:
        raise ChatbotError("Give --model or --index, not both: a built bot has its own model.")
    if model and len(model) > 2:
        raise ChatbotError(f"--model was given {len(model)} times. Give it once, or twice to compare two models.")
    for output in filter(None, (scores, report)):
        _check_writable(output, file)
    result: Result
    if index:
        result, lines = _of_bot(file, index, database, workers)
        options: list[tuple[str, object]] = [("--index", index), ("--database", database and "URL")]  # has a password
    elif file:
        folders = [None if each == _SHIPPED and not each.exists() else each for each in model or []]
        result, lines = _of_models(file, folders or [None], recall_contexts, bool(scores))
        options = [("--model", each) for each in model or []]
        options += [("--recall-contexts", recall_contexts)] * (recall_contexts != limits.RECALL_CONTEXTS)
    else:
        raise ChatbotError("Name a file to score, or run a bot's own tests with --index DIR.")

    from chatbot.evaluation import json_output, results, summary

    result = replace(result, provenance=replace(result.provenance, command=_command(file, options)))
    print(json.dumps(json_output.as_json(result)) if as_json else "\n".join([summary.as_text(result), *lines]))
    if scores and not isinstance(result, results.TransferResult):
        rows = result.scores.reshape(len(result.scores), -1).tolist()
        _write(scores, "".join("\t".join(f"{score:.9g}" for score in row) + "\n" for row in rows))
    if report:
        from chatbot.evaluation.report import render

        _write(report, render(result))


def _of_bot(file: Path | None, index: Path, database: str | None, workers: int | None) -> tuple["Result", list[str]]:
    """The figures, and lines about each case that failed."""
    from chatbot.bot import Bot
    from chatbot.cli.tests import describe_failure, describe_fix
    from chatbot.evaluation.case_files import read_cases
    from chatbot.evaluation.suite import expected_entry

    cases = read_cases(file) if file else None
    with Bot.open(index, database, workers, batch=len(cases or ())) as bot, progress_bar() as progress:
        from chatbot.evaluation.cases import evaluate_bot  # which imports torch, so the workers start first

        result, lines = evaluate_bot(bot, file, progress), []
        most = len(result.failures) if file is None else _LISTED
        for title, failed in (("Wrong answers", result.wrong), ("Wrongly declined", result.declined)):
            lines += ["", f"{title}: {len(failed):,}"] * bool(failed)
            for each in failed[:most]:
                lines += [describe_failure(each), describe_fix(each, expected_entry(bot, each.case))]
        return result, lines


def _of_models(file: Path, models: list[Path | None], recall_contexts: int, scores: bool) -> tuple["Result", list[str]]:
    """The figures, and lines about the groups on which two models differ."""
    from chatbot.evaluation.case_files import is_cases
    from chatbot.sources.transfer import is_task_file

    with progress_bar() as progress:
        if file.is_dir() or is_task_file(file):
            if scores:
                raise ChatbotError("Transfer tasks have no candidates to score. Leave out --scores.")
            from chatbot.evaluation.transfer import evaluate_transfer

            return evaluate_transfer(file, models, progress), []
        if is_cases(file):
            raise ChatbotError(f"{file} holds cases for a built bot. Name the bot's folder with --index.")
        from chatbot.evaluation.comparison import compare_selection
        from chatbot.evaluation.selection import evaluate_selection

        if len(models) == 1:
            return evaluate_selection(file, models[0], recall_contexts, progress), []
        result, lines = compare_selection(file, models[0], models[1], progress), []
    for model, other in ("AB", "BA"):
        won = result.won_by(model)
        lines += ["", f"Only {model} is right: {len(won):,}"] * bool(won)
        for each in won[:_LISTED]:
            lines += [
                f"Group {each.group}, ranked {max(each.ranks)} by {other}: {_quoted(each.context[-1])}",
                f"  right: {_quoted(each.expected[0])}",
                f"  {other} put first: {_quoted(each.given)}",
            ]
    return result, lines


def _quoted(text: str) -> str:
    """On one line, and with nothing that a terminal would obey."""
    return repr(text if len(text) <= _QUOTED else text[:_QUOTED] + "…")


def _command(file: Path | None, options: list[tuple[str, object]]) -> str:
    """What gives the same figures again. Options that only choose the output are no part of it."""
    from chatbot.models import runtime

    words = [str(word) for name, value in options if value is not None for word in (name, value)]
    command = shlex.join(["chatbot", "evaluate", *([str(file)] if file else []), *words])
    return f"CHATBOT_EXACT=1 {command}" if runtime.exact() else command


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
