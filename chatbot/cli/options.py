"""Options and output that several commands share."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from chatbot import limits
from chatbot.records import Progress

DEFAULT_INDEX = Path("index")

Index = Annotated[Path, typer.Option(metavar="DIR", help="The bot's folder.")]
Database = Annotated[
    str | None,
    typer.Option(
        metavar="URL", envvar="CHATBOT_DATABASE", help="Keep the bot at this postgresql:// URL, not in SQLite."
    ),
]
Workers = Annotated[
    int | None,
    typer.Option(
        metavar="N",
        min=1,
        max=limits.WORKERS,
        help=f"The most processes that compute replies. By default one a core, up to {limits.USUAL_WORKERS}.",
    ),
]


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """One bar on stderr, started again for each stage. In a log file it is redrawn only now and then."""
    from tqdm import tqdm

    bars: dict[str, tqdm] = {}

    def close() -> None:
        while bars:
            bars.popitem()[1].close()

    def show(stage: str, done: float, total: float) -> None:
        if stage not in bars:
            close()
            layout = "{desc}: {percentage:3.0f}%|{bar:30}| {elapsed}<{remaining}"
            bars[stage] = tqdm(
                desc=stage, total=total, bar_format=layout, mininterval=0.2 if sys.stderr.isatty() else 20
            )
        bars[stage].total = total
        bars[stage].update(min(done, total) - bars[stage].n)

    try:
        yield show
    finally:
        close()
