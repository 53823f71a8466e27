"""InferSent's ten transfer tasks in SentEval's data folder, as its `get_transfer_data.bash` lays them out."""

import math
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from chatbot.errors import ChatbotError
from chatbot.sources.files import read_text
from chatbot.sources.transfer import Example, Task, make_task

_Parser = Callable[[str], tuple[tuple[str, ...], str | float]]  # a line to its texts and label

_CLASS_FILES = {
    "MR": ("rt-polarity.neg", "rt-polarity.pos"),
    "CR": ("custrev.neg", "custrev.pos"),
    "SUBJ": ("subj.subjective", "subj.objective"),
    "MPQA": ("mpqa.neg", "mpqa.pos"),
}
_STS14 = ("deft-forum", "deft-news", "headlines", "images", "OnWN", "tweet-news")


def read_senteval(folder: Path) -> list[Task]:
    """The tasks that are there. The folder may be SentEval itself, its `data`, or the one that holds `MR`."""
    for inner in ("", "downstream", "senteval_data", "data/downstream", "data/senteval_data"):
        if tasks := list(_tasks(folder / inner)):
            return tasks
    return []


def _tasks(root: Path) -> Iterator[Task]:
    for name, files in _CLASS_FILES.items():
        if (root / name).is_dir():
            yield _by_class(name.lower(), [root / name / file for file in files])
    if (sst := root / "SST" / "binary").is_dir():
        splits = {"train": "sentiment-train", "valid": "sentiment-dev", "test": "sentiment-test"}
        yield _by_split("sst", sst, splits, _sst)
    if (trec := root / "TREC").is_dir():
        yield _by_split("trec", trec, {"train": "train_5500.label", "test": "TREC_10.label"}, _trec)
    if (mrpc := root / "MRPC").is_dir():
        splits = {"train": "msr_paraphrase_train.txt", "test": "msr_paraphrase_test.txt"}
        yield _by_split("mrpc", mrpc, splits, partial(_pair, first=3, label=0, parse=int), header=True)
    if (sick := root / "SICK").is_dir():
        splits = {"train": "SICK_train.txt", "valid": "SICK_trial.txt", "test": "SICK_test_annotated.txt"}
        yield _by_split("sick-r", sick, splits, partial(_pair, first=1, label=3, parse=_score), header=True)
        yield _by_split("sick-e", sick, splits, partial(_pair, first=1, label=4, parse=str.lower), header=True)
    if (sts := root / "STS" / "STS14-en-test").is_dir():
        yield _sts14(sts)


def _by_class(name: str, files: list[Path]) -> Task:
    lines = [(label, line.strip()) for label, path in enumerate(files) for line in _lines(path)]
    return make_task(name, [Example("folds", (text,), label) for label, text in lines if text], files)


def _by_split(name: str, folder: Path, files: dict[str, str], parser: _Parser, header: bool = False) -> Task:
    examples = [
        _parsed(split, line, parser, folder / file, number)
        for split, file in files.items()
        for number, line in enumerate(_lines(folder / file), 1)
        if number > header and line.strip()
    ]
    return make_task(name, examples, [folder / file for file in files.values()])


def _sts14(folder: Path) -> Task:
    examples, files, parser = [], [], partial(_pair, first=1, label=0, parse=_score)
    for split in _STS14:
        files += [folder / f"STS.input.{split}.txt", folder / f"STS.gs.{split}.txt"]
        pairs, scores = map(_lines, files[-2:])
        if len(pairs) != len(scores):
            raise ChatbotError(f"{files[-1]} has {len(scores):,} lines for {len(pairs):,} pairs. Download both again.")
        for number, (pair, score) in enumerate(zip(pairs, scores, strict=True), 1):
            if score.strip():  # a pair that nobody scored has an empty line
                examples.append(_parsed(split, f"{score}\t{pair}", parser, folder / f"STS.*.{split}.txt", number))
    return make_task("sts14", examples, files)


def _lines(path: Path) -> list[str]:
    try:
        text = read_text(path, encoding="utf-8")
    except ChatbotError:  # the older corpora are in Latin-1; any other fault recurs
        text = read_text(path, encoding="latin-1")
    return text.removesuffix("\n").split("\n")


def _parsed(split: str, line: str, parser: _Parser, path: Path, number: int) -> Example:
    try:
        return Example(split, *parser(line))
    except (ValueError, IndexError):
        raise ChatbotError(f"{path}, line {number}: not in SentEval's layout. Download the file again.") from None


def _sst(line: str) -> tuple[tuple[str, ...], int]:
    text, label = line.split("\t")
    return (text.strip(),), int(label)


def _trec(line: str) -> tuple[tuple[str, ...], str]:
    """`DESC:manner How did …`: the coarse class is the label, and the fine one is no part of the question."""
    classes, text = line.split(" ", 1)
    coarse, _ = classes.split(":")
    return (text.strip(),), coarse


def _pair(
    line: str, first: int, label: int, parse: Callable[[str], str | float]
) -> tuple[tuple[str, ...], str | float]:
    cells = [cell.strip() for cell in line.split("\t")]  # quotation marks are part of the sentences
    return (cells[first], cells[first + 1]), parse(cells[label])


def _score(text: str) -> float:
    if not math.isfinite(score := float(text)):
        raise ValueError(text)
    return score
