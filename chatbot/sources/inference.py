"""Natural language inference pairs: SNLI's JSON lines and tab format, and OCNLI's JSON lines."""

import json
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from chatbot.errors import ChatbotError
from chatbot.sources.files import opened, stream_lines

LABELS = ("entailment", "neutral", "contradiction")


class Inference(NamedTuple):
    premise: str
    hypothesis: str
    label: int


def is_inference(path: Path) -> bool:
    if not path.is_file():
        return False
    with opened(path) as file:
        first = file.readline(100_000)
    return b'"sentence1"' in first or b"\tsentence1\t" in first


def read_inference(path: Path) -> list[Inference]:
    """Pairs on whose label the annotators did not agree (`-`) are left out."""
    pairs = []
    number = 0
    try:
        for number, row in _rows(path):  # noqa: B007
            if (label := row.get("gold_label") or row["label"]) != "-":
                pairs.append(Inference(row["sentence1"], row["sentence2"], LABELS.index(label)))
    except (KeyError, ValueError, AttributeError) as error:
        raise ChatbotError(
            f"{path}, near line {number + 1}: a pair needs sentence1, sentence2 and a label of {', '.join(LABELS)}."
        ) from error
    if not pairs:
        raise ChatbotError(f"{path} has no labelled pairs. Give SNLI's or OCNLI's train or dev file.")
    return pairs


def _rows(path: Path) -> Iterator[tuple[int, dict[str, str]]]:
    lines = ((number, line) for number, line in enumerate(stream_lines(path), 1) if line.strip())
    for first in lines:
        if first[1].startswith("{"):
            yield from ((number, json.loads(line)) for number, line in chain([first], lines))
        else:  # quotation marks are part of the sentences, so this is not CSV
            header = first[1].rstrip("\r\n").split("\t")
            yield from ((n, dict(zip(header, line.rstrip("\r\n").split("\t"), strict=False))) for n, line in lines)
