"""`chatbot ask`."""

import json
import re
import sys
from contextlib import nullcontext
from pathlib import Path
from typing import IO, Annotated

import typer

from chatbot import limits
from chatbot.bot import Bot, check_history
from chatbot.cli.options import DEFAULT_INDEX, Database, Index, Workers
from chatbot.errors import ChatbotError, LimitError
from chatbot.records import Reply

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f]")  # all but tab and newline


def ask(
    text: Annotated[str | None, typer.Argument(metavar="[TEXT]", help="The message.")] = None,
    index: Index = DEFAULT_INDEX,
    conversation: Annotated[
        str | None, typer.Option(metavar="ID", help="Continue and store this conversation.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the confidence and the candidates too.")] = False,
    batch: Annotated[
        Path | None, typer.Option(metavar="FILE", allow_dash=True, help='JSON lines of {"history": […]}; - is stdin.')
    ] = None,
    database: Database = None,
    workers: Workers = None,
) -> None:
    """Answer one message, or a file of histories."""
    if batch and text is None and conversation is None:
        with nullcontext(sys.stdin.buffer) if str(batch) == "-" else batch.open("rb") as lines:
            histories = _read_histories(lines, "stdin" if str(batch) == "-" else str(batch))
        with Bot.open(index, database, workers, batch=len(histories)) as bot:
            for reply in bot.answer_all(histories):
                typer.echo(_as_json(reply))
    elif text is not None and not batch:
        check_history([text])
        with Bot.open(index, database) as bot:
            reply = bot.reply(text, conversation)
        typer.echo(_as_json(reply) if as_json else _for_terminal(reply.message))
    else:
        raise ChatbotError(
            "Give either a message or --batch FILE. A batch stores nothing, so it takes no --conversation."
        )


def _read_histories(file: IO[bytes], name: str) -> list[list[str]]:
    """All of them before any is answered, so that a bad line fails at once."""
    histories = []
    for number, line in enumerate(iter(lambda: file.readline(limits.REQUEST_BYTES + 1), b""), 1):
        try:
            if len(line) > limits.REQUEST_BYTES:
                raise LimitError(f"The line is longer than the limit of {limits.REQUEST_BYTES:,} bytes.")
            if line.strip():
                histories.append(check_history(json.loads(line)["history"]))
        except ChatbotError as error:
            raise type(error)(f"{name}, line {number}: {error}") from None
        except (ValueError, KeyError, TypeError, RecursionError):
            raise ChatbotError(f'{name}, line {number}: write one {{"history": ["…"]}} a line, in UTF-8.') from None
    if not histories:
        raise ChatbotError(f'{name} is empty. Write one {{"history": ["…"]}} a line.')
    return histories


def _for_terminal(text: str) -> str:
    """With its control characters spelt out as in JSON, so that a stored reply cannot command the terminal."""
    return _CONTROL.sub(lambda found: f"\\u{ord(found[0]):04x}", text.replace("\r\n", "\n"))


def _as_json(reply: Reply) -> bytes:
    candidates = [
        {
            "text": each.text,
            "confidence": round(each.confidence, 4),
            "source": each.entry.source,
            "row": each.entry.row,
            "waiting": each.entry.held or None,
        }
        for each in reply.candidates
    ]
    fields = {name: getattr(reply, name) for name in ("action", "text", "message", "matched", "suggestions")}
    fields |= {"confidence": round(reply.confidence, 4), "candidates": candidates}
    return _for_terminal(json.dumps(fields, ensure_ascii=False)).encode()
