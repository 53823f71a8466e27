"""Picks the reader for each file and folder."""

import pkgutil
import tempfile
import zipfile
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from chatbot.errors import ChatbotError
from chatbot.records import Source
from chatbot.sources.benchmarks import is_benchmark, read_benchmark
from chatbot.sources.dialogues import Collector
from chatbot.sources.files import UnknownLayoutError, parsing, read_archive, suffix_of
from chatbot.sources.options import ReadOptions
from chatbot.sources.pages import PAGE_FORMATS, is_repository_file

JSON = (".json", ".jsonl", ".ndjson")
# Each format's reader takes a `Collector` and says how it read the file. It is imported when a file needs it.
READERS = {
    **dict.fromkeys((".csv", ".tsv", ".txt"), "delimited:read_delimited"),
    **dict.fromkeys(PAGE_FORMATS, "pages.articles:read_page"),
    **dict.fromkeys(JSON, "documents:read_json"),
    **dict.fromkeys((".xlsx", ".xlsm"), "workbooks:read_workbook"),
    **dict.fromkeys((".yml", ".yaml"), "chatterbot:read_yaml"),
}
# A folder that holds all of these is one export of another bot.
PROJECTS = {
    ("agent.json", "intents"): "bots.dialogflow:read_dialogflow",
    ("domain.yml",): "bots.rasa:read_rasa",
    ("domain.yaml",): "bots.rasa:read_rasa",
    ("domain", "data", "config.yml"): "bots.rasa:read_rasa",
}
SUFFIXES = (*READERS, ".zip")


def read_sources(paths: Sequence[str | Path], options: ReadOptions = ReadOptions()) -> list[Source]:  # noqa: B008
    """One `Source` for each file named or found in a folder. A bot's export is one, and so are a folder's articles."""
    sources: dict[str, Source] = {}
    for path in map(Path, paths):
        if path.is_dir():
            found = _read_folder(path, options)
        else:
            found = _read_zip(path, options) if path.suffix.lower() == ".zip" else [read_source(path, options)]
        for source in found:
            sources.setdefault(source.name, source)
    return list(sources.values())


def read_source(path: Path, options: ReadOptions) -> Source:
    suffix = suffix_of(path) if path.exists() else ""
    if suffix and suffix not in READERS:
        raise ChatbotError(f"{path}: {suffix} files are not read. Save it as one of {', '.join(SUFFIXES)}.")
    if suffix not in ("", ".txt"):
        return _read_file(path, options)
    try:
        return _read_file(path, options)
    except UnknownLayoutError as not_a_table:
        try:
            return _read(READERS[".md"], path, options)
        except UnknownLayoutError:
            raise UnknownLayoutError(f"{not_a_table} In plain text, start lines with Q: and A:.") from None


def _read_file(path: Path, options: ReadOptions) -> Source:
    if is_benchmark(path):
        collector = Collector(path, options)
        return collector.source(read_benchmark(collector))
    return _read(READERS.get(suffix_of(path), READERS[".txt"]), path, options)


def _read(reader: str, path: Path, options: ReadOptions) -> Source:
    collector = Collector(path, options)
    return collector.source(pkgutil.resolve_name(f"chatbot.sources.{reader}")(collector))


def _project_reader(folder: Path) -> str | None:
    return next((reader for names, reader in PROJECTS.items() if all((folder / name).exists() for name in names)), None)


def _walk(folder: Path) -> Iterator[Path]:
    """The files under a folder, and the folders that are another bot's export."""
    if _project_reader(folder):
        yield folder
        return
    for path in sorted(folder.iterdir()):
        # Hidden files, Office's lock files and what unzipping a Mac's archive leaves behind
        if path.name.startswith((".", "~$", "__MACOSX")) or path.name == "node_modules":
            continue
        if path.is_dir() and not path.is_symlink():
            yield from _walk(path)
        elif path.is_file():
            yield path


def _read_folder(folder: Path, options: ReadOptions) -> list[Source]:
    paths = list(_walk(folder))
    pages = [path for path in paths if path.is_file() and suffix_of(path) in PAGE_FORMATS]
    pages = [path for path in pages if not is_repository_file(path.relative_to(folder))]
    sources, read, passed = [], set(pages), []
    for path in paths:
        if path.is_dir():
            sources.append(_read(_project_reader(path) or "", path, options))
        elif suffix_of(path) == ".txt" and is_repository_file(path.relative_to(folder)):
            passed.append(path)
        elif suffix_of(path) in READERS and suffix_of(path) not in PAGE_FORMATS:
            try:
                sources.append(read_source(path, options))
            except UnknownLayoutError:
                # Notes, vocabularies and responses.txt lie beside data, and a site's settings beside its articles.
                if suffix_of(path) != ".txt" and not (pages and suffix_of(path) in (*JSON, ".yml", ".yaml")):
                    raise
                passed.append(path)
        elif path not in read and suffix_of(path) in (*SUFFIXES, ".doc", ".xls", ".rst", ".odt", ".ods", ".rtf"):
            passed.append(path)
    if pages:
        from chatbot.sources.pages.articles import read_articles

        collector = Collector(folder, options)
        layout = read_articles(collector, pages)
        if collector.entries or not sources:
            sources.append(collector.source(layout))
        else:
            passed += pages
    names = [path.relative_to(folder).as_posix() for path in passed]
    notes = [f"Files passed over (name one to import it): {Collector.some(names)}."] if passed else []
    if not sources:
        remedy = f"Put files of these kinds in it: {', '.join(SUFFIXES)}."
        raise ChatbotError(" ".join([f"{folder} holds nothing to import.", remedy, *notes]))
    sources[-1].notes.extend(notes)
    return sources


def _read_zip(path: Path, options: ReadOptions) -> list[Source]:
    """Reads a zip file as a folder. Its sources and errors are named after the zip file."""
    with tempfile.TemporaryDirectory() as scratch:
        top = folder = Path(scratch).resolve() / path.stem
        with parsing(path, "zip file", "Export or compress it again, with no password."):
            top.mkdir()
            zipfile.ZipFile(read_archive(path)).extractall(top)
        inside = [each for each in top.iterdir() if each.name != "__MACOSX"]
        if len(inside) == 1 and inside[0].is_dir():
            folder = inside[0]
        try:
            sources = _read_folder(folder, options)
        except ChatbotError as error:
            raise type(error)(str(error).replace(str(folder), str(path))) from None
    named = [(source, source.name.replace(str(folder), str(path.resolve()))) for source in sources]
    return [
        replace(source, name=name, entries=[replace(entry, source=name) for entry in source.entries])
        for source, name in named
    ]
