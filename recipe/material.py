"""The openly licensed data, split so that the judge is fitted on text that the networks never saw."""

import gzip
import json
from dataclasses import dataclass
from pathlib import Path

from chatbot.records import Entry
from chatbot.sources.reading import read_sources
from chatbot.training.examples import hold_out, phrasings

Faq = list[list[str]]  # each answer's phrasings
FAQS = Path(__file__).parent / "faqs"
CORPORA = {"english": ("sgd", "ubuntu-irc"), "multilingual": ("sgd", "kdconv", "cped")}


@dataclass(frozen=True)
class Split:
    networks: list[Entry]
    valid: list[Entry]
    judge: list[Entry]


def dialogues(data: Path, name: str) -> Split:
    entries = read_sources([data / "open" / f"{name}.jsonl.gz"])[0].entries
    networks, held = hold_out(entries, len(entries), 0.15)
    judge, valid = hold_out(held, len(held), 0.02)
    return Split(networks, valid, judge)


def written_faqs(language: str) -> list[Faq]:
    return [
        [line.split(" | ") for line in path.read_text(encoding="utf-8").splitlines() if line]
        for path in sorted((FAQS / language).glob("*.txt"))
    ]


def faqs(data: Path, model: str) -> tuple[list[Faq], list[Faq]]:
    """FAQs for the networks, and others for the judge."""
    requests = phrasings(read_sources([data / "open" / "hwu64.csv"])[0].entries)
    written = written_faqs("en") + (written_faqs("zh") if model == "multilingual" else [])
    return [requests[:24], *written[0::2], entailments(data)], [requests[24:], *written[1::2]]


def entailments(data: Path) -> Faq:
    with gzip.open(data / "nli" / "snli-train-sample.jsonl.gz", "rt", encoding="utf-8") as lines:
        pairs = [json.loads(line) for line in lines]
    entailed = {pair["sentence1"]: pair["sentence2"] for pair in pairs if pair["gold_label"] == "entailment"}
    return [list(pair) for pair in entailed.items()]
