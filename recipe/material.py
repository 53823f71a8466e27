"""The openly licensed data, split so that the judge is fitted on text that the networks never saw."""

import gzip
import json
from dataclasses import dataclass, replace
from pathlib import Path

from chatbot.records import Entry
from chatbot.sources.reading import read_sources
from chatbot.text.folding import has_chinese
from chatbot.training.examples import hold_out, phrasings
from recipe.desks import Desk, contrast_desks, intent_desk, written_desks

Faq = list[list[str]]  # each answer's phrasings
FAQS = Path(__file__).parent / "faqs"
_MOST_PHRASINGS = 70  # of one intent, so that HWU64 does not outweigh all the rest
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


def desks(data: Path, model: str, *, for_judge: bool) -> list[Desk]:
    """The written help desks, and the FAQs above as desks of intents."""
    intents = faqs(data, model)[for_judge][: None if for_judge else -1]
    languages = ("en", "zh") if model == "multilingual" else ("en",)
    written = [desk for language in languages for desk in written_desks(language, for_judge=for_judge)]
    if model == "english":
        written = [
            replace(desk, messages=[each for each in desk.messages if not has_chinese(each.text)]) for desk in written
        ]
    return written + [
        intent_desk("zh" if has_chinese(faq[0][0]) else "en", [own[:_MOST_PHRASINGS] for own in faq]) for faq in intents
    ]


def teaching_desks(data: Path, model: str) -> list[Desk]:
    """Those for the adapter and the verifier."""
    contrasts = contrast_desks("en") + (contrast_desks("zh") if model == "multilingual" else [])
    return desks(data, model, for_judge=False) + contrasts


def entailments(data: Path) -> Faq:
    with gzip.open(data / "nli" / "snli-train-sample.jsonl.gz", "rt", encoding="utf-8") as lines:
        pairs = [json.loads(line) for line in lines]
    entailed = {pair["sentence1"]: pair["sentence2"] for pair in pairs if pair["gold_label"] == "entailment"}
    return [list(pair) for pair in entailed.items()]
