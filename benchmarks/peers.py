"""What users would write instead, on the same tasks: python benchmarks/peers.py TASK_DIR...

On logs a peer gets the best of reading the last 1 to `--turns` turns.
"""

from functools import cache
from pathlib import Path

import numpy as np
import typer
from sentence_transformers import SentenceTransformer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from tasks import answerable, entries_of, top1

from chatbot.models.config import ENGLISH, MULTILINGUAL, READER
from chatbot.text.folding import needs_multilingual


@cache
def encode(name: str, texts: tuple[str, ...]) -> np.ndarray:
    return SentenceTransformer(name).encode(list(texts), normalize_embeddings=True)


def lexical(stored: tuple[str, ...], asked: tuple[str, ...]) -> np.ndarray:
    counter = TfidfVectorizer(analyzer="char_wb", ngram_range=(1, 4), sublinear_tf=True).fit(stored)
    return (counter.transform(asked) @ counter.transform(stored).T).toarray()


def main(tasks: list[Path], turns: int = 3) -> None:
    for task in tasks:
        entries, cases = entries_of(task), answerable(task)
        replies = np.array([entry.reply for entry in entries], object)
        english = not needs_multilingual([entry.question for entry in entries])
        models = {"MiniLM": ENGLISH if english else MULTILINGUAL}
        if english and entries[0].kind == "faq":
            models["MPNet"] = READER
        best: dict[str, float] = {}
        for last in range(1, turns + 1 if entries[0].kind == "log" else 2):
            stored = tuple(" ".join(entry.context[-last:]) for entry in entries)
            asked = tuple(" ".join(case.history[-last:]) for case in cases)
            guesses = {"TF-IDF": replies[lexical(stored, asked).argmax(1)]}
            for title, model in models.items():
                keys, queries = encode(model.name, stored), encode(model.name, asked)
                guesses[title] = replies[(queries @ keys.T).argmax(1)]
                if len(entries) > 2 * len(set(replies)):
                    fitted = LogisticRegression(C=30, max_iter=1000).fit(keys, replies)
                    guesses[f"{title} + logistic regression"] = fitted.predict(queries)
            best |= {peer: max(best.get(peer, 0), top1(cases, list(each))) for peer, each in guesses.items()}
        print(f"{task.name}: {', '.join(f'{peer} {share:.3f}' for peer, share in best.items())}", flush=True)


if __name__ == "__main__":
    typer.run(main)
