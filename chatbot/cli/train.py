"""`chatbot train`."""

import os
from pathlib import Path
from typing import Annotated, Literal

import typer

from chatbot.cli.options import progress_bar
from chatbot.models.config import EncoderName


def train(
    data: Annotated[list[Path], typer.Argument(metavar="DATA...", help="Logs, benchmark files, FAQs, or NLI pairs.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The model's folder. A stopped run resumes from it.")],
    valid: Annotated[Path | None, typer.Option(metavar="FILE", help="Default: a held-out part of the data.")] = None,
    minutes: Annotated[float, typer.Option(help="The most to train for.")] = 15,
    preset: Annotated[Literal["default", "paper"], typer.Option(help="paper: IMN as its authors set it.")] = "default",
    encoder: Annotated[EncoderName, typer.Option(help="InferSent's sentence encoder.")] = "bilstm-max",
    units: Annotated[int | None, typer.Option(min=1, help="The encoder's units in each direction.")] = None,
    words: Annotated[
        str | None, typer.Option(metavar="NAME", help="Another word model: a hub name or a folder.")
    ] = None,
    vectors: Annotated[Path | None, typer.Option(metavar="FILE", help="GloVe, word2vec or fastText vectors.")] = None,
    start: Annotated[
        Path | None, typer.Option(metavar="PATH", help="A model folder or infersent1.pkl to start from.")
    ] = None,
    cross_encoder: Annotated[
        str | None, typer.Option(metavar="NAME", help="A BERT to tune for `evaluate`'s pipeline. Bots do not run it.")
    ] = None,
) -> None:
    """Train InferSent and IMN, on a GPU if there is one."""
    # Each step touches fresh memory, and with small pages a fifth of its time can go to page faults.
    os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")
    from chatbot.training.job import Job, run_job

    job = Job(data, out, valid, minutes, preset == "paper", encoder, units, words, vectors, start, cross_encoder)
    with progress_bar() as progress:
        summary = run_job(job, progress)
    typer.echo(f"{summary}\nThe model is in {out}.")
