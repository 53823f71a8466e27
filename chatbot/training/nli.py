"""InferSent's own training: natural language inference on [u, v, |u−v|, u·v], with the paper's schedule."""

import copy
import logging
import random
import time
from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn

from chatbot.models import runtime
from chatbot.models.encoders import Encoder
from chatbot.models.words import TokenBatch
from chatbot.records import Progress, chunks
from chatbot.sources.inference import LABELS, Inference
from chatbot.training.descent import descend
from chatbot.training.examples import TokenCache

log = logging.getLogger(__name__)

_RATE, _DECAY, _SHRINK, _LEAST_RATE = 0.1, 0.99, 5, 1e-5
_BATCH, _EPOCHS, _MAX_NORM = 64, 20, 5.0


class Classifier(nn.Module):
    def __init__(self, encoder: Encoder, cache: TokenCache) -> None:
        super().__init__()
        self.encoder, self._cache = encoder, cache
        # An untrained encoder's vectors differ so little that plain SGD would spend its first epochs on their scale.
        standard = nn.BatchNorm1d(4 * encoder.width, affine=False)
        self.head = nn.Sequential(standard, nn.Linear(4 * encoder.width, 512), nn.Tanh(), nn.Linear(512, len(LABELS)))

    def encode(self, texts: Sequence[str]) -> Tensor:
        words = TokenBatch.of(self._cache.read(texts), next(self.parameters()).device)
        return self.encoder(words.states, words.spans)

    def forward(self, pairs: Sequence[Inference]) -> Tensor:
        u, v = self.encode([pair.premise for pair in pairs] + [pair.hypothesis for pair in pairs]).chunk(2)
        return self.head(torch.cat([u, v, (u - v).abs(), u * v], 1))

    @torch.no_grad()
    def accuracy(self, pairs: Sequence[Inference]) -> float:
        self.eval()
        guesses = [guess for chunk in chunks(pairs, 256) for guess in self(chunk).argmax(1).tolist()]
        return sum(guess == pair.label for guess, pair in zip(guesses, pairs, strict=True)) / len(pairs)


class Trained(NamedTuple):
    accuracy: float  # of the best epoch, on the validation pairs
    seen: int  # pairs, each as often as it was read


def train_inference(
    classifier: Classifier, pairs: Sequence[Inference], valid: Sequence[Inference], minutes: float, progress: Progress
) -> Trained:
    """Train in place, and keep the best epoch."""
    device, began, seconds = runtime.training_device(), time.monotonic(), 60 * minutes
    classifier.to(device)
    optimiser = torch.optim.SGD(classifier.parameters(), _RATE)
    rate, seen, best, best_weights, rng = _RATE, 0, -1.0, classifier.state_dict(), random.Random(1234)

    def clip(*_: object) -> None:
        nn.utils.clip_grad_norm_(classifier.parameters(), _MAX_NORM)

    def left() -> float:
        return max(1 - (time.monotonic() - began) / seconds, 1e-9)

    def loss() -> Tensor:
        nonlocal seen
        seen += len(batch := batches.pop())
        progress("Training", 100 * max(1 - left(), seen / len(pairs) / _EPOCHS), 100)
        labels = torch.tensor([pair.label for pair in batch], device=device)
        with runtime.low_precision(device):
            return nn.functional.cross_entropy(classifier(batch), labels)

    optimiser.register_step_pre_hook(clip)
    for epoch in range(_EPOCHS):
        # A batch of one has no variance.
        batches = [each for each in chunks(rng.sample(pairs, len(pairs)), _BATCH) if len(each) > 1]
        optimiser.param_groups[0]["lr"] = rate
        # The rate is level, but a run that the clock will cut short must still settle.
        descend(classifier, optimiser, loss, len(batches), seconds * left(), schedule=lambda _: min(1, 2 * left()))
        accuracy = classifier.accuracy(valid)
        runtime.release_memory()
        log.info("Epoch %d: validation accuracy %.3f.", epoch + 1, accuracy)
        rate *= _DECAY if accuracy > best else _DECAY / _SHRINK
        if accuracy > best:
            best, best_weights = accuracy, copy.deepcopy(classifier.state_dict())
        if rate < _LEAST_RATE or time.monotonic() - began >= seconds:
            break
    classifier.load_state_dict(best_weights)
    classifier.eval()
    return Trained(best, seen)
