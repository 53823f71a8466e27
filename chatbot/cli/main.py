"""The `chatbot` command."""

import atexit
import gc
import logging
import os
import sys

import typer

from chatbot.cli import manage
from chatbot.cli.ask import ask
from chatbot.cli.build import build
from chatbot.cli.evaluate import evaluate
from chatbot.cli.serve import serve
from chatbot.cli.train import train
from chatbot.errors import ChatbotError

app = typer.Typer(
    help="A chatbot that answers only with replies a person wrote.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (build, ask, serve, train, evaluate):
    app.command()(command)
manage.register(app)


def main(arguments: list[str] | None = None) -> None:
    # Idle OpenMP threads spin for milliseconds by default, which makes a busy machine many times slower.
    os.environ.setdefault("GOMP_SPINCOUNT", "10000")
    # Imports and builds make millions of lasting objects, and by default a third of their time goes on scanning them.
    gc.set_threshold(20_000)
    atexit.register(gc.freeze)  # or Python scans them all again, several times, as it exits
    log = logging.getLogger("chatbot")
    log.handlers = [logging.StreamHandler()]
    log.setLevel(logging.INFO)
    log.propagate = False
    try:
        app(arguments, prog_name="chatbot")
    except ChatbotError as error:
        sys.exit(f"Error: {error}")
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        sys.exit(f"Error: {place}{error.strerror or error}. Check the path, its rights and the free disk space.")
