"""Fits the classifier of claims and filler: `python -m recipe.claims DATA`.

All its labels are a model's. It learns from the replies in `replies/*.txt`, sentences drawn from `replies/*.frames`,
the answers in `desks/`, which are routine, and the assistants' sentences in two open corpora, labelled by patterns.
"""

import random
import re
import sys
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from safetensors.numpy import save_file
from scipy.sparse import csr_matrix
from sklearn.linear_model import LogisticRegression

from chatbot.privacy import claims
from chatbot.privacy.policy import CLAIM_FROM, FILLER_FROM
from chatbot.sources.reading import read_sources
from chatbot.text.folding import has_chinese

REPLIES = Path(__file__).with_name("replies")
# Chosen by validation on the written replies, or left at the first value tried.
COMMON = 150  # words of each language that keep their identity in a sentence's shape
STRENGTH = 30.0
DRAWN, DRAWN_WEIGHT = 25, 0.15  # from each frame
ANSWER_WEIGHT = 0.04
OPEN, OPEN_WEIGHT = 3_000, 0.1  # of each label, from each corpus

_RESULT = re.compile(
    r"(?i)\b(found|(has|have) been|(i|we)('ve| have) \w+ed|success\w*|unable|could ?n.t|failed|on (its|the) way"
    r"|(is|are|was|were) (now )?(booked|confirmed|reserved|made|complete|scheduled|set|playing|available)"
    r"|will be (ready|out|up)|there (are|is) \d+|i have \d+|your balance|you have \$|degrees|leaves at|departs at)\b"
)
_FAREWELL = re.compile(
    r"(?i)^(have an? |enjoy|you.re welcome|good ?bye|bye|my pleasure|glad|please (tell|provide|let))"
)
_PARTICULAR = re.compile(r"\d| (?!I\b)[A-Z]")


class Example(NamedTuple):
    text: str
    label: str
    line: int
    weight: float = 1.0


def written() -> list[Example]:
    examples = []
    for path in sorted(REPLIES.glob("*.txt")):
        for number, line in enumerate(path.read_text(encoding="utf-8").splitlines()):
            label, _, replies = line.partition(": ")
            examples += [Example(reply, label, number) for reply in replies.split(" | ")]
    return examples


def drawn() -> list[Example]:
    """A line of a frames file is `slot = one | another`, or `label: a frame with a {slot} | another`."""
    examples, choose = [], random.Random(0).choice
    for path in sorted(REPLIES.glob("*.frames")):
        slots: dict[str, list[str]] = {}
        for line in path.read_text(encoding="utf-8").splitlines():
            name, mark, rest = re.split("( =|:)", line, maxsplit=1)
            choices = [each.strip() for each in rest.split("|")]
            if mark != ":":
                slots[name] = choices
                continue
            for frame in choices:
                texts = (frame.format_map({key: choose(words) for key, words in slots.items()}) for _ in range(DRAWN))
                examples += [Example(text.strip(), name, -1, DRAWN_WEIGHT) for text in dict.fromkeys(texts)]
    return examples


def answers() -> list[Example]:
    files = sorted(REPLIES.with_name("desks").glob("*/*.txt"))
    lines = (line for path in files for line in path.read_text(encoding="utf-8").splitlines())
    return [Example(line[3:], "routine", -1, ANSWER_WEIGHT) for line in lines if line.startswith("A: ")]


def from_corpus(path: Path) -> list[Example]:
    """A statement of a result is a claim. A farewell, or a question that names nothing, is routine."""
    replies = dict.fromkeys(entry.reply for entry in read_sources([path])[0].entries)
    sentences = list(dict.fromkeys(each for reply in replies for each in re.split(r"(?<=[.!?])\s+", reply)))
    random.Random(0).shuffle(sentences)
    results = [each for each in sentences if _RESULT.search(each) and "?" not in each and "confirm " not in each]
    plain = [each for each in sentences if not _RESULT.search(each) and not _PARTICULAR.search(each)]
    routine = [each for each in plain if each.endswith("?") or _FAREWELL.match(each)]
    labelled = {"claim": results[:OPEN], "routine": routine[:OPEN]}
    return [Example(text, label, -1, OPEN_WEIGHT) for label, texts in labelled.items() for text in texts]


def matrix(texts: Sequence[str], common: set[int]) -> csr_matrix:
    found = claims.features(texts, common)
    return csr_matrix((found.values, (found.rows, found.buckets)), (len(texts), claims.BUCKETS))


def regression(rows: csr_matrix, targets: np.ndarray, weights: np.ndarray) -> LogisticRegression:
    return LogisticRegression(C=STRENGTH, solver="liblinear", random_state=0).fit(rows, targets, weights)


def fit(examples: Sequence[Example]) -> dict[str, np.ndarray]:
    common = {claims.word_hash("0")}
    for chinese in (False, True):
        texts = (each.text for each in examples if each.weight == 1 and has_chinese(each.text) == chinese)
        counts = Counter(claims.word_hash(token) for text in texts for token in claims.tokens(text))
        common |= {key for key, _ in counts.most_common(COMMON)}
    labels, weights = np.array([each.label for each in examples]), np.array([each.weight for each in examples])
    whole = matrix([each.text for each in examples], common)
    heads = {"filler": regression(whole, labels == "filler", weights)}

    # No span of a routine reply is a claim. Of a claim's spans one is: the one that the last round scored highest.
    parts = [claims.spans(each.text) for each in examples]
    owners = np.repeat(np.arange(len(parts)), [len(each) for each in parts])
    spans, claimed = matrix([span for each in parts for span in each], common), labels[owners] == "claim"
    heads["claim"] = regression(whole, labels == "claim", weights)
    for _ in range(2):
        scores = heads["claim"].decision_function(spans)
        best = np.full(len(parts), -np.inf)
        np.maximum.at(best, owners, scores)
        used = ~claimed | (scores == best[owners]) | (scores > 1)
        heads["claim"] = regression(spans[used], claimed[used], weights[owners[used]])
    return {
        "common": np.array(sorted(common), np.uint32),
        **{name: head.coef_[0].astype(np.float16) for name, head in heads.items()},
        **{f"{name}_bias": head.intercept_.astype(np.float32) for name, head in heads.items()},
    }


def validate(examples: Sequence[Example], others: Sequence[Example]) -> None:
    """A line of `zh.txt` adapts the same line of `en.txt`, so the folds go by line number."""
    judged = []
    for fold in range(5):
        held = [each for each in examples if each.line // 2 % 5 == fold]
        weights = fit([*(each for each in examples if each.line // 2 % 5 != fold), *others])
        judged += zip(held, claims.chances([each.text for each in held], weights), strict=True)
    for language, chinese in (("English", False), ("Chinese", True)):
        for label in ("claim", "routine", "filler"):
            found = [odds for each, odds in judged if each.label == label and has_chinese(each.text) == chinese]
            claimed = np.mean([odds.claim >= CLAIM_FROM for odds in found])
            filler = np.mean([odds.claim < CLAIM_FROM and odds.filler >= FILLER_FROM for odds in found])
            print(f"{language}, {len(found)} {label}: {claimed:.3f} held as claims, {filler:.3f} as filler")


def main(data: Path) -> None:
    corpora = (data / "open" / f"{name}.jsonl.gz" for name in ("sgd", "taskmaster-coffee"))
    others = drawn() + answers() + [each for path in corpora for each in from_corpus(path)]
    validate(written(), others)
    save_file(fit(written() + others), claims.WEIGHTS)
    claims.WEIGHTS.chmod(0o644)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
