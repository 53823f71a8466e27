"""Fine-tune sentence-transformers' bi-encoder and cross-encoder for response selection, and time them beside ours:

python benchmarks/selection_peers.py TRAINING_FILE BENCHMARK_FILE... [--minutes 15] [--model DIR]

Each peer gets the dialogues that `chatbot train` learns from, for as many minutes, in the same precision.
"""

import random
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np
import torch
import typer
from sentence_transformers import CrossEncoder, SentenceTransformer
from torch import Tensor
from torch.nn.functional import cross_entropy, normalize

from chatbot.metrics import Lists, estimate, selection_metrics
from chatbot.models import runtime
from chatbot.models.config import ENGLISH, MULTILINGUAL
from chatbot.ranking.selection import Selector
from chatbot.records import Entry, Group, chunks
from chatbot.sources.benchmarks import read_groups
from chatbot.sources.reading import read_sources
from chatbot.text.folding import needs_multilingual
from chatbot.training.descent import descend
from chatbot.training.examples import hold_out

CONTEXT_TOKENS, REPLY_TOKENS = 160, 50  # the context's last, and the reply's first
SCALE = 20  # MultipleNegativesRankingLoss's
TIMED_CONTEXTS = 50
CPU = torch.device("cpu")


class Peer:
    batch: int

    def __init__(self, network: SentenceTransformer | CrossEncoder) -> None:
        self.network = network

    def loss(self, contexts: list[str], replies: list[str]) -> Tensor:
        raise NotImplementedError

    def logits(self, context: str, replies: list[str]) -> Tensor:
        raise NotImplementedError

    def context(self, turns: Sequence[str]) -> str:
        text = f" {self.network.tokenizer.sep_token} ".join(turns)
        return text[self._offsets(text)[-CONTEXT_TOKENS:][0][0] :]

    def reply(self, text: str) -> str:
        return text[: self._offsets(text)[:REPLY_TOKENS][-1][1]]

    def _offsets(self, text: str) -> list[tuple[int, int]]:
        found = self.network.tokenizer(text, add_special_tokens=False, return_offsets_mapping=True, verbose=False)
        return found["offset_mapping"] or [(0, 0)]

    def fit(self, entries: Sequence[Entry], minutes: float, rate: float) -> int:
        """Gives the number of examples seen. A frozen token table and no dropout let it see more in the time."""
        batches, seen = _batches(entries, self.batch), 0
        self.network.transformers_model.get_input_embeddings().requires_grad_(False)

        def loss() -> Tensor:
            nonlocal seen
            seen += len(batch := next(batches))
            self.network.eval()
            with runtime.low_precision(CPU):
                return self.loss([self.context(e.context) for e in batch], [self.reply(e.reply) for e in batch])

        weights = [weight for weight in self.network.parameters() if weight.requires_grad]
        descend(self.network, torch.optim.AdamW(weights, rate, fused=True), loss, sys.maxsize, 60 * minutes)
        return seen

    @torch.no_grad()
    def score(self, groups: Sequence[Group]) -> np.ndarray:
        with runtime.low_precision(CPU):
            logits = [self.logits(self.context(each.context), [*map(self.reply, each.candidates)]) for each in groups]
        return torch.cat(logits).numpy()


class BiEncoderPeer(Peer):
    """Each context picks its reply from those of the batch."""

    batch = 32

    def _vectors(self, texts: list[str]) -> Tensor:
        order = np.argsort([len(text) for text in texts])  # like lengths go together
        parts = [self.network.preprocess([texts[row] for row in part]) for part in chunks(order, len(texts) // 3 + 1)]
        vectors = torch.cat([self.network(part)["sentence_embedding"] for part in parts])
        return normalize(vectors.float())[order.argsort()]

    def loss(self, contexts: list[str], replies: list[str]) -> Tensor:
        return cross_entropy(SCALE * self._vectors(contexts) @ self._vectors(replies).T, torch.arange(len(contexts)))

    def logits(self, context: str, replies: list[str]) -> Tensor:
        return (self._vectors(replies) * self._vectors([context])).sum(1)


class CrossEncoderPeer(Peer):
    """Each context picks its reply over one other of the batch."""

    batch = 8

    def __init__(self, network: CrossEncoder) -> None:
        super().__init__(network)
        # Logits in bfloat16 would often tie, and a tie counts against the right reply.
        last = network.model.classifier
        last.register_forward_hook(lambda _, given, __: (given[0].float() * last.weight).sum(1, keepdim=True))

    def _scores(self, contexts: list[str], replies: list[str]) -> Tensor:
        return self.network(self.network.preprocess(list(zip(contexts, replies, strict=True))))["scores"].float()

    def loss(self, contexts: list[str], replies: list[str]) -> Tensor:
        scores = self._scores(2 * contexts, [*replies, *replies[1:], replies[0]])
        return cross_entropy(scores.view(2, -1).T, torch.zeros(len(contexts), dtype=torch.long))

    def logits(self, context: str, replies: list[str]) -> Tensor:
        return self._scores([context] * len(replies), replies).flatten()


def _batches(entries: Sequence[Entry], size: int) -> Iterator[Sequence[Entry]]:
    """Endless batches of contexts of about one length, so that little time goes to padding."""
    rng = random.Random(0)
    while True:
        drawn = rng.sample(entries, min(len(entries), 32 * size))
        batches = list(chunks(sorted(drawn, key=lambda entry: sum(map(len, entry.context))), size))
        yield from rng.sample(batches, len(batches))


def report(title: str, score: Callable[[Sequence[Group]], np.ndarray], files: list[Path]) -> None:
    """A context is timed alone, with its candidates read afresh."""
    for path in files:
        groups = list(read_groups(path))
        found = selection_metrics(Lists.of(groups), score(groups))
        figures = {name: estimate(values) for name, values in found.items() if name in ("R10@1", "MAP")}
        timed, began = groups[:TIMED_CONTEXTS], time.monotonic()
        for group in timed:
            score([group])
        each = 1000 * (time.monotonic() - began) / len(timed)
        shown = [f"{name} {one.value:.3f} ({one.low:.3f}–{one.high:.3f})" for name, one in figures.items() if one]
        print(f"{title} on {path.name}: {', '.join(shown)}, {each:.0f} ms a context", flush=True)


def main(data: Path, files: list[Path], minutes: float = 15, rate: float = 5e-5, model: Path | None = None) -> None:
    torch.manual_seed(0)
    entries, _ = hold_out(read_sources([data])[0].entries)
    chinese = needs_multilingual([entry.reply for entry in entries[:: len(entries) // 1000 + 1]])
    words = (MULTILINGUAL if chinese else ENGLISH).name
    if model:
        selector = Selector.load(model, [])
        report(
            model.name, lambda groups: np.concatenate([selector.score(p).pipeline for p in chunks(groups, 128)]), files
        )
    for title, peer in {
        "bi-encoder": BiEncoderPeer(SentenceTransformer(words, device="cpu")),
        "cross-encoder": CrossEncoderPeer(
            CrossEncoder(words if chinese else "cross-encoder/ms-marco-MiniLM-L6-v2", num_labels=1, device="cpu")
        ),
    }.items():
        print(f"{title}: trained on {peer.fit(entries, minutes, rate):,} examples", flush=True)
        report(title, peer.score, files)


if __name__ == "__main__":
    typer.run(main)
