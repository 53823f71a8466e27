"""Picks the reader for each file."""

from collections.abc import Sequence
from pathlib import Path

from chatbot.errors import ChatbotError
from chatbot.records import Source
from chatbot.sources.benchmarks import is_benchmark, read_benchmark
from chatbot.sources.dialogues import Collector
from chatbot.sources.documents import read_json
from chatbot.sources.files import UnknownLayoutError, suffix_of
from chatbot.sources.options import ReadOptions
from chatbot.sources.tables import read_delimited

DELIMITED = (".csv", ".tsv", ".txt")
JSON = (".json", ".jsonl", ".ndjson")
WORKBOOK = (".xlsx", ".xlsm")
YAML = (".yml", ".yaml")
SUFFIXES = DELIMITED + JSON + WORKBOOK + YAML


def read_sources(paths: Sequence[str | Path], options: ReadOptions = ReadOptions()) -> list[Source]:  # noqa: B008
    """One `Source` for each file named, or found under a folder named."""
    sources: dict[str, Source] = {}
    for path in map(Path, paths):
        for source in _read_folder(path, options) if path.is_dir() else [read_source(path, options)]:
            sources.setdefault(source.name, source)
    return list(sources.values())


def read_source(path: Path, options: ReadOptions) -> Source:
    collector, suffix = Collector(path, options), suffix_of(path)
    if is_benchmark(path):
        layout = read_benchmark(collector)
    elif suffix in JSON:
        layout = read_json(collector)
    elif suffix in WORKBOOK:
        from chatbot.sources.workbooks import read_workbook

        layout = read_workbook(collector)
    elif suffix in YAML:
        from chatbot.sources.chatterbot import read_yaml

        layout = read_yaml(collector)
    elif suffix in DELIMITED or not suffix or not path.exists():
        layout = read_delimited(collector)
    else:
        raise ChatbotError(f"{path}: {suffix} files are not read. Save it as one of {', '.join(SUFFIXES)}.")
    return collector.source(layout)


def _read_folder(folder: Path, options: ReadOptions) -> list[Source]:
    sources = []
    for path in sorted(folder.rglob("*")):
        # Hidden files, Office's lock files and what unzipping a Mac's archive leaves behind
        hidden = any(part.startswith((".", "~$", "__MACOSX")) for part in path.relative_to(folder).parts)
        if hidden or suffix_of(path) not in SUFFIXES or not path.is_file():
            continue
        try:
            sources.append(read_source(path, options))
        except UnknownLayoutError:
            if suffix_of(path) != ".txt":  # notes, vocabularies and responses.txt lie beside data
                raise
    if not sources:
        raise ChatbotError(f"{folder} holds nothing to import. Put files of these kinds in it: {', '.join(SUFFIXES)}.")
    return sources
