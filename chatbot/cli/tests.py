"""`chatbot tests`. `chatbot evaluate --index DIR` runs them."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from chatbot.cli.options import DEFAULT_INDEX, Database, Index
from chatbot.cli.stored import Json, open_store, show

if TYPE_CHECKING:
    from chatbot.evaluation.suite import Outcome

app = typer.Typer(help="List, add and delete the bot's tests.", no_args_is_help=True)


@app.command("list")
def list_tests(as_json: Json = False, index: Index = DEFAULT_INDEX, database: Database = None) -> None:
    """List the tests: id, question and expected answer, which is blank where the bot should not answer."""
    with open_store(index, database) as store:
        for case in store.cases.all():
            record = {"id": str(case.id), "question": case.question, "expected": next(iter(case.accept), "")}
            details = {"history": case.history, "accept": case.accept, "entry": str(case.entry) if case.entry else None}
            show(record | details, list(record), as_json)


@app.command()
def add(
    file: Annotated[Path, typer.Argument(help="A sheet headed Question, Expected answer; or a cases file.")],
    index: Index = DEFAULT_INDEX,
    database: Database = None,
) -> None:
    """Keep a file's cases as tests. One replaces an earlier test of the same question."""
    from chatbot.evaluation.case_files import require_cases

    with open_store(index, database) as store:
        typer.echo(f"Added {store.cases.add(require_cases(file)):,}.")


@app.command()
def delete(ids: list[int], index: Index = DEFAULT_INDEX, database: Database = None) -> None:
    """Erase tests."""
    with open_store(index, database) as store:
        typer.echo(f"Deleted {store.cases.delete(*ids):,}.")


def describe_failure(outcome: "Outcome") -> str:
    from chatbot.reporting import brief

    case = outcome.case
    got = "no answer" if outcome.reply is None else f"{brief(outcome.reply)} (entry {outcome.entry})"
    expected = brief(case.accept[0]) if case.accept else "an entry that is gone" if case.entry else "no answer"
    return f"  {brief(case.question)}: got {got}, expected {expected}"


def describe_fix(outcome: "Outcome", target: int) -> str:
    """The command that would mend a failure. `target` is the entry with the expected answer, if there is one."""
    if target:
        follows = f" --follows {outcome.case.follows}" if outcome.case.follows else ""
        return f"    Fix: chatbot entries edit {target} --add-question QUESTION{follows}"
    if outcome.reply is None:
        return "    Fix: chatbot entries add QUESTION ANSWER"
    return f"    Fix: chatbot entries show {outcome.entry}, then edit it" + " or add the answer" * outcome.answerable
