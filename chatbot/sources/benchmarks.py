"""The response-selection benchmarks' files: Ubuntu V1 and V2, Douban, E-commerce, and IMN's repackaging of them."""

import re
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass
from itertools import chain, groupby, islice
from pathlib import Path
from statistics import mode
from typing import NamedTuple

from chatbot.errors import ChatbotError
from chatbot.records import Group
from chatbot.sources.delimited import csv_rows
from chatbot.sources.dialogues import Collector
from chatbot.sources.files import UnknownLayoutError, stream_lines, suffix_of
from chatbot.sources.headers import header_key

_CJK = "\u3000-\u303f\u3400-\u9fff\uff00-\uffef"
_SEGMENT_GAP = re.compile(f" (?:(?<=[{_CJK}] ) *|(?=[{_CJK}]))")
_END_OF_TURN = re.compile(r"__eot__|__EOS__|_EOS_")
_IDS = r"(?:NA|\d+(?:\|\d+)*)"
_ID_LINE = re.compile(rf"\d+\t([^\t]*)\t({_IDS})\t({_IDS})\s*")
_LABELS = {"0": False, "1": True, "0.0": False, "1.0": True}


class _Labelled(NamedTuple):
    """A group as it stands in the file. Its text is cleaned only if it is used."""

    line: int
    context: list[str]
    candidates: list[str]
    labels: list[bool]


@dataclass(frozen=True)
class _Layout:
    name: str
    read: Callable[[Path], Iterator[_Labelled]]


def is_benchmark(path: str | Path) -> bool:
    return _layout(Path(path)) is not None


def read_groups(path: str | Path) -> Iterator[Group]:
    """Every context with its candidates, streamed in the file's order. No group is filtered out."""
    for _, context, candidates, labels in _required_layout(Path(path)).read(Path(path)):
        turns = tuple(turn for text in context if (turn := plain(text)))
        yield Group(turns, tuple(map(plain, candidates)), tuple(labels))


def benchmark_files(path: Path) -> list[Path]:
    """Every file that `read_groups` reads."""
    return [path, _responses_path(path)] if _required_layout(path).read is _id_lists else [path]


def read_benchmark(collector: Collector) -> str:
    """Adds each context with its right reply as a conversation between equals."""
    layout = _required_layout(collector.path)
    collector.public = collector.small_talk = True
    for line, context, candidates, labels in layout.read(collector.path):
        for candidate, right in zip(candidates, labels, strict=True):
            if right:
                collector.add_turns([plain(text) for text in (*context, candidate)], line)
    return f"{layout.name}; right replies only"


def plain(text: str) -> str:
    """Benchmark text as a person would type it: no markers, and no spaces between Chinese words."""
    if "__eo" in text:
        text = " ".join(text.replace("__eou__", " ").replace("__eot__", " ").split())
    return (text if text.isascii() else _SEGMENT_GAP.sub("", text)).strip()


def _layout(path: Path) -> _Layout | None:
    if suffix_of(path) not in (".txt", ".tsv", ".csv", ""):
        return None
    try:
        with closing(stream_lines(path)) as lines:
            opening = list(islice((line for line in lines if line.strip()), 5))
    except ChatbotError:  # the reader that is tried next reports it
        return None
    if not opening:
        return None
    keys = [header_key(name) for name in opening[0].split(",", 3)[:3]]
    if keys == ["context", "utterance", "label"]:
        return _Layout("Ubuntu V2 training pairs", lambda path: _grouped(_v2_pairs(path)))
    if keys == ["context", "groundtruthutterance", "distractor0"]:
        return _Layout("Ubuntu V2 candidate lists", _v2_lists)
    if _ID_LINE.fullmatch(opening[0]) and (_END_OF_TURN.search(opening[0]) or _responses_path(path).exists()):
        return _Layout("IMN's layout, with replies from responses.txt", _id_lists)
    # The first column of a headerless table may count from 0 or 1 as well, but it soon passes 1.
    labelled = [line.partition("\t")[0] in _LABELS and line.count("\t") >= 2 for line in opening]
    if all(labelled[:2]) and not any(line.startswith("2\t") for line in opening[:3]):
        return _Layout("benchmark in the tab format", lambda path: _grouped(_tab_pairs(path)))
    return None


def _required_layout(path: Path) -> _Layout:
    if layout := _layout(path):
        return layout
    next(stream_lines(path), None)  # a missing, empty or damaged file has a better error of its own
    raise UnknownLayoutError(
        f"{path}, line 1: not a benchmark file. Write a label (0 or 1), the turns and a reply, separated by tabs, "
        "or use Ubuntu V2's CSV or IMN's layout."
    )


def _filled_lines(path: Path) -> Iterator[tuple[int, str]]:
    return ((number, line.rstrip("\n")) for number, line in enumerate(stream_lines(path), 1) if not line.isspace())


def _tab_pairs(path: Path) -> Iterator[_Labelled]:
    for number, line in _filled_lines(path):
        label, *fields = line.split("\t")
        if label not in _LABELS or len(fields) < 2:
            raise ChatbotError(
                f"{path}, line {number}: expected a label (0 or 1), turns and a reply, separated by tabs. "
                "Correct or remove the line."
            )
        yield _Labelled(number, fields[:-1], fields[-1:], [_LABELS[label]])


def _v2_pairs(path: Path) -> Iterator[_Labelled]:
    for line, cells in islice(csv_rows(stream_lines(path), path), 1, None):
        if len(cells) < 3 or cells[2].strip() not in _LABELS:
            raise ChatbotError(f"{path}, line {line}: expected a context, a reply and a label (0 or 1). Correct it.")
        yield _Labelled(line, _END_OF_TURN.split(cells[0]), cells[1:2], [_LABELS[cells[2].strip()]])


def _v2_lists(path: Path) -> Iterator[_Labelled]:
    rows = csv_rows(stream_lines(path), path)
    names = next(rows).cells
    wrong = sum(header_key(name).startswith("distractor") for name in names)
    for line, cells in rows:
        if len(cells) != len(names):
            raise ChatbotError(f"{path}, line {line}: {len(cells)} cells under {len(names)} headers. Correct it.")
        yield _Labelled(line, _END_OF_TURN.split(cells[0]), cells[1 : wrong + 2], [True] + [False] * wrong)


def _grouped(pairs: Iterator[_Labelled]) -> Iterator[_Labelled]:
    """Joins runs of lines with one context. Two neighbouring groups may share theirs, so the usual size counts too."""
    runs = (list(run) for _, run in groupby(pairs, key=lambda pair: pair.context))
    opening = list(islice(runs, 100))
    usual = mode(map(len, opening)) if opening else 1
    for run in chain(opening, runs):
        size = usual if usual > 1 and len(run) % usual == 0 else len(run)
        for start in range(0, len(run), size):
            group = run[start : start + size]
            candidates, labels = [pair.candidates[0] for pair in group], [pair.labels[0] for pair in group]
            yield _Labelled(group[0].line, group[0].context, candidates, labels)


def _responses_path(path: Path) -> Path:
    packed = path.with_name("responses.txt.gz")
    return packed if packed.exists() else path.with_name("responses.txt")


def _id_lists(path: Path) -> Iterator[_Labelled]:
    """Candidates come in the order of the line: right ones, then wrong ones."""
    listing = _responses_path(path)
    if not listing.exists():
        raise ChatbotError(f"{path} names its replies by id, but {listing} is missing. Put it in the same folder.")
    responses = dict(line.partition("\t")[::2] for _, line in _filled_lines(listing))
    for number, line in _filled_lines(path):
        if not (fields := _ID_LINE.fullmatch(line)):
            raise ChatbotError(
                f"{path}, line {number}: expected an id, a context, right ids and wrong ids, separated by tabs. "
                "Correct or remove the line."
            )
        right, wrong = ([] if ids == "NA" else ids.split("|") for ids in fields.group(2, 3))
        if missing := next((reply for reply in right + wrong if reply not in responses), None):
            raise ChatbotError(f"{path}, line {number}: reply {missing[:20]} is not in {listing}. Add it there.")
        candidates = [responses[reply] for reply in right + wrong]
        yield _Labelled(number, _END_OF_TURN.split(fields[1]), candidates, [True] * len(right) + [False] * len(wrong))
