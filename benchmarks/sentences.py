"""Train each of InferSent's seven encoders on NLI, and score it on SNLI test and STS-B.

python benchmarks/sentences.py DATA [--minutes 3]
"""

from pathlib import Path
from typing import get_args

import torch
import typer
from scipy.stats import spearmanr

from chatbot.models.config import ENGLISH, EncoderName
from chatbot.models.encoders import make_encoder
from chatbot.models.model import contextual_words
from chatbot.records import chunks, no_progress
from chatbot.sources.inference import read_inference
from chatbot.training.examples import TokenCache
from chatbot.training.nli import Classifier, train_inference


def main(data: Path, minutes: float = 3, units: int = 256) -> None:
    folder, words = data / "nli", contextual_words(ENGLISH)
    pairs = read_inference(folder / "snli-train-sample.jsonl.gz") + read_inference(folder / "wiki-train.jsonl.gz")
    valid, test = (read_inference(folder / f"snli-{part}.jsonl.gz") for part in ("dev", "test"))
    rows = [line.split("\t") for line in (folder / "stsb-test.tsv").read_text(encoding="utf-8").splitlines()]
    cache = TokenCache(words)
    for chunk in chunks([text for pair in pairs + valid + test for text in pair[:2]], 2000):
        cache.read(chunk)
    print(f"{len(pairs):,} training pairs, {len(test):,} SNLI test pairs, {len(rows):,} STS-B pairs")
    print("| Encoder | SNLI test accuracy | STS-B Spearman |\n|---|---|---|")
    for name in get_args(EncoderName):
        torch.manual_seed(1234)
        classifier = Classifier(make_encoder(name, words.width, units), cache)
        train_inference(classifier, pairs, valid[:2000], minutes, no_progress)
        with torch.no_grad():
            cosines = torch.cosine_similarity(*(classifier.encode([row[side] for row in rows]) for side in (5, 6)))
        correlation = spearmanr(cosines.cpu(), [float(row[4]) for row in rows]).statistic
        print(f"| {name} | {classifier.accuracy(test):.3f} | {correlation:.3f} |", flush=True)


if __name__ == "__main__":
    typer.run(main)
