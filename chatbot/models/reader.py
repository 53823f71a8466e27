"""The second reader: a larger sentence model, which compares a visitor's message with an English FAQ's questions."""

import threading
from collections.abc import Sequence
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
        self._waiting: dict[Future[np.ndarray], str] = {}
        self._lock = threading.Lock()
        self.begin = lru_cache(_REMEMBERED)(self._begin)

    def _begin(self, text: str) -> Future[np.ndarray]:
        reading: Future[np.ndarray] = Future()
        with self._lock:
            self._waiting[reading] = text
        self._workers.submit(self._read_waiting)
        return reading

    def _read_waiting(self) -> None:
        """Texts that came while the workers were busy are read together."""
        with self._lock:
            taken, self._waiting = self._waiting, {}
        try:
            vectors = self._read(list(taken.values()))
        except Exception as error:
            for reading in taken:
                reading.set_exception(error)
        else:
            for reading, vector in zip(taken, vectors, strict=True):
                reading.set_result(vector)

    def _read(self, texts: Sequence[str]) -> list[np.ndarray]:
        """Each text's vector, scaled to fill int8."""
        means = (each.states.mean(0) for each in self._words.encode(texts))
        return [np.rint(127 * mean / np.abs(mean).max()).astype(np.int8) for mean in means]


@cache
def shared_reader() -> Reader:
    return Reader()
