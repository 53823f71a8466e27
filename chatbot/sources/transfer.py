"""Transfer tasks for sentence encoders, as JSON lines: `{"split": …, "texts": [one or two], "label": …}`."""

import json
import math
from collections import Counter
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

from chatbot.errors import ChatbotError, LimitError
from chatbot.sources.files import UnknownLayoutError, stream_lines, suffix_of, tidy

FOLDS = 10
_SPLITS = ({"folds"}, {"train", "test"}, {"train", "valid", "test"})

TaskKind = Literal["classes", "relatedness", "similarity"]


class Example(NamedTuple):
    split: str
    texts: tuple[str, ...]
    label: str | float


@dataclass(frozen=True)
class Task:
    name: str
    kind: TaskKind
    examples: list[Example]
    files: list[Path]


def make_task(name: str, examples: list[Example], files: list[Path]) -> Task:
    """The splits and labels tell the kind. Whatever a classifier could not be fitted on is refused here, at once."""
    place = files[0] if len(files) == 1 else files[0].parent
    splits, labels = {each.split for each in examples}, [each.label for each in examples]
    sizes, named = {len(each.texts) for each in examples}, {isinstance(label, str) for label in labels}
    if len(sizes) != 1 or len(named) != 1:
        raise ChatbotError(f"{place}: every example needs as many texts as the first, and the same type of label.")
    kind: TaskKind
    if splits in _SPLITS:
        kind = "classes" if all(isinstance(label, str) or label % 1 == 0 for label in labels) else "relatedness"
    elif sizes == {2} and named == {False} and splits.isdisjoint({"folds", "train"}):
        kind = "similarity"
    else:
        raise ChatbotError(
            f"{place} has the splits {', '.join(sorted(splits)[:8])}. Use folds alone, or train, test and "
            "optionally valid. Only scored pairs with no train split may name their own."
        )
    for split in sorted(splits):
        counts = Counter(each.label for each in examples if each.split == split)
        fitted = split in ("folds", "train")
        if len(counts) < 2 and (fitted or kind != "classes"):
            raise ChatbotError(f"{place}: every label of the split {split} is the same. Add others.")
        label, count = counts.most_common()[-1] if kind == "classes" else ("", counts.total())
        if fitted and count < FOLDS:
            which = f" with the label {label!r}" if kind == "classes" else ""
            raise ChatbotError(f"{place}: the split {split} needs {FOLDS} examples{which}, and has {count}. Add more.")
    return Task(name, kind, examples, files)


def is_task_file(path: Path) -> bool:
    if not path.is_file() or suffix_of(path) not in (".jsonl", ".ndjson", ".json"):
        return False
    try:
        with closing(stream_lines(path)) as lines:
            record = json.loads(next((line for line in lines if line.strip()), ""))
    except (ValueError, RecursionError, UnknownLayoutError, LimitError):  # empty, or one long document
        return False
    return isinstance(record, dict) and "texts" in record and not record.keys().isdisjoint({"split", "label"})


def read_task_file(path: Path) -> Task:
    """The task is named after its file: `sick-e.jsonl.gz` is `sick-e`."""
    examples = [_example(line, path, number) for number, line in enumerate(stream_lines(path), 1) if line.strip()]
    name = Path(path.stem).stem if path.suffix.lower() == ".gz" else path.stem
    return make_task(name, examples, [path])


def _example(line: str, path: Path, number: int) -> Example:
    try:
        match json.loads(line):
            case {"split": str(split), "texts": [str()] | [str(), str()] as texts, "label": label}:
                if isinstance(label, str) or math.isfinite(label):
                    return Example(split, tuple(tidy(text, path, number) for text in texts), label)
    except (ValueError, TypeError, OverflowError, RecursionError):
        pass
    raise ChatbotError(
        f'{path}, line {number}: not an example. Write {{"split": "train", "texts": ["one or two"], "label": 1}}.'
    )
