"""The second reader: a larger sentence model, which compares a visitor's message with an English FAQ's questions."""

from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache, lru_cache

import numpy as np
import torch

from chatbot.models.config import READER
from chatbot.models.contextual import ContextualWords

_REMEMBERED = 4_000


class Reader:
    """It reads in the background, so the other models' work on the same text hides most of its cost."""

    def __init__(self) -> None:
        self._words = ContextualWords(READER)
        self._workers = ThreadPoolExecutor(max(2, torch.get_num_threads()), "read")
        self.begin = lru_cache(_REMEMBERED)(self._begin)

    def _begin(self, text: str) -> Future[np.ndarray]:
        return self._workers.submit(self._read, text)

    def _read(self, text: str) -> np.ndarray:
        """The text's vector, scaled to fill int8."""
        mean = self._words.encode([text])[0].states.mean(0)
        return np.rint(127 * mean / np.abs(mean).max()).astype(np.int8)


@cache
def shared_reader() -> Reader:
    return Reader()
