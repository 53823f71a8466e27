"""The second reader: a larger sentence model, which compares a visitor's message with an English FAQ's questions."""

from collections.abc import Sequence
from functools import cache, lru_cache

import numpy as np

from chatbot.models.config import READER
from chatbot.models.contextual import ContextualWords

_REMEMBERED = 4_000
_THREADS = 2  # its products are large enough to share, and a reply waits for them


class Reader:
    def __init__(self) -> None:
        self._words = ContextualWords(READER, threads=_THREADS)
        self.read_one = lru_cache(_REMEMBERED)(lambda text: self.read([text])[0])

    def read(self, texts: Sequence[str]) -> list[np.ndarray]:
        """Each text's vector, scaled to fill int8."""
        means = (each.states.mean(0) for each in self._words.encode(texts))
        return [np.rint(127 * mean / np.abs(mean).max()).astype(np.int8) for mean in means]


@cache
def shared_reader() -> Reader:
    return Reader()
