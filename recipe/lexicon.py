"""Fit the dialogue acts and count the stems: python -m recipe.lexicon DATA"""

import random
from pathlib import Path

import numpy as np
import typer
from safetensors.numpy import save_file
from scipy.sparse import csr_array
from sklearn.linear_model import LogisticRegression

from chatbot.models.lexicon import ACTS, BUCKETS, LEXICON, act_features
from chatbot.recall.lexical import rarity
from chatbot.text.sentences import split_sentences
from chatbot.text.stems import stems
from recipe import material
from recipe.desks import Desk, unmarked, written_acts

_STEM_BUCKETS = 1 << 19
_REWORDINGS = 4  # of each written act, which also makes up for how few they are
_ENDS = {"en": ["", "", "!", ".", "!!", " :)", "..."], "zh": ["", "", "！", "。", "~", "啊", "哈", "了"]}


def act_examples(desks: list[Desk], acts: dict[str, dict[str, list[str]]], rng: random.Random) -> list[tuple[str, str]]:
    examples = [
        (text + rng.choice(_ENDS[language]) * bool(copy), act)
        for language, written in acts.items()
        for act, texts in written.items()
        for text in texts
        for copy in range(_REWORDINGS)
    ]
    for desk in desks:
        examples += [(text, "request") for questions in desk.questions.values() for text in questions]
        for each in desk.messages:
            if each.sort == "mail":
                before, _, rest = each.text.partition("[[")
                question, _, after = rest.partition("]]")
                examples += [(text, "background") for text in split_sentences(f"{before}\n{after}")]
                examples += [(question, "request")] * _REWORDINGS
            else:
                # Whether a visitor types the question mark says nothing.
                text = each.text.rstrip("?？") + rng.choice(["", "?" if desk.language == "en" else "？"])
                examples.append(
                    (text if each.after or rng.random() < 0.3 else each.text, "follow-up" if each.after else "request")
                )
    return examples


def fit_acts(examples: list[tuple[str, str]]) -> np.ndarray:
    bags = act_features([text for text, _ in examples])
    features = csr_array(
        (bags.weights, (bags.rows.astype(np.int32), (bags.terms % BUCKETS).astype(np.int32))), (bags.size, BUCKETS)
    )
    fitted = LogisticRegression(C=10, max_iter=200).fit(features, [ACTS.index(act) for _, act in examples])
    return np.vstack([fitted.coef_.T, fitted.intercept_])


def count_stems(desks: list[Desk]) -> np.ndarray:
    """A stem is common if the visitors of many businesses use it."""
    found = np.ones(_STEM_BUCKETS, np.float32)
    for language in ("en", "zh"):
        texts = [" ".join(unmarked(each.text) for each in desk.messages) for desk in desks if desk.language == language]
        counts = np.bincount(stems(texts).terms % _STEM_BUCKETS, minlength=_STEM_BUCKETS)
        found = np.minimum(found, 1 - (1 - rarity(counts, len(texts))) ** 3)
    return found


def main(data: Path) -> None:
    desks = material.desks(data, "multilingual", for_judge=False)
    # Small talk has greetings and thanks of its own, which are no requests.
    serious = [desk for desk in desks if desk.answers or len(desk.questions) < 100]
    examples = act_examples(serious, {each: written_acts(each) for each in ("en", "zh")}, random.Random(0))
    tables = {"act_weights": fit_acts(examples), "stem_rarity": count_stems(desks)}
    save_file({name: np.ascontiguousarray(table, np.float16) for name, table in tables.items()}, LEXICON)


if __name__ == "__main__":
    typer.run(main)
