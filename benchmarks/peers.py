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

from chatbot.models.config import ENGLISH, MULTILINGUAL
from chatbot.text.folding import needs_multilingual


@cache
def encode(name: str, texts: tuple[str, ...]) -> np.ndarray:
    return SentenceTransformer(name).encode(list(texts), normalize_embeddings=True)


def main(tasks: list[Path], turns: int = 3) -> None:
    print("| Task | TF-IDF | MiniLM | MiniLM + logistic regression |\n|---|---|---|---|")
    for task in tasks:
        entries, cases = entries_of(task), answerable(task)
        replies = np.array([entry.reply for entry in entries], object)
        name = (MULTILINGUAL if needs_multilingual([entry.question for entry in entries]) else ENGLISH).name
        lexical, nearest, fitted = 0.0, 0.0, ""
        for last in range(1, turns + 1 if entries[0].kind == "log" else 2):
            stored = tuple(" ".join(entry.context[-last:]) for entry in entries)
            asked = tuple(" ".join(case.history[-last:]) for case in cases)
            counter = TfidfVectorizer(analyzer="char_wb", ngram_range=(1, 4), sublinear_tf=True).fit(stored)
            cosines = (counter.transform(asked) @ counter.transform(stored).T).toarray()
            lexical = max(lexical, top1(cases, list(replies[cosines.argmax(1)])))
            keys, queries = encode(name, stored), encode(name, asked)
            nearest = max(nearest, top1(cases, list(replies[(queries @ keys.T).argmax(1)])))
            if len(entries) > 2 * len(set(replies)):
                guesses = LogisticRegression(C=30, max_iter=1000).fit(keys, replies).predict(queries)
                fitted = f"{top1(cases, list(guesses)):.3f}"
        print(f"| {task.name} | {lexical:.3f} | {nearest:.3f} | {fitted} |", flush=True)


if __name__ == "__main__":
    typer.run(main)
