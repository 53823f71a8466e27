"""Classic words: a frozen table of pretrained and corpus-trained vectors, and each word's letters."""

import json
import zlib
from collections.abc import Mapping, Sequence
from typing import Self

import numpy as np
from safetensors.numpy import load, save

from chatbot.models.words import Tokens
from chatbot.text.folding import is_punctuation
from chatbot.text.segmenting import split_words

WORDS_READ = 50
LETTERS = 18
_END = "</s>"  # ends every message, as the paper's marker does, so that none is empty
_UNKNOWN_IDS = 4096


def classic_tokens(text: str) -> list[str]:
    return [*split_words(text[: 32 * WORDS_READ], punctuation=True), _END][:WORDS_READ]


class ClassicWords:
    def __init__(self, words: Sequence[str], vectors: np.ndarray) -> None:
        self._numbers = {word: number for number, word in enumerate(words)}
        self.width: int = vectors.shape[1]
        self._table = np.vstack([vectors, np.zeros(self.width)]).astype(np.float16)  # unknown words are zeros
        self.vocabulary = len(words) + _UNKNOWN_IDS

    @classmethod
    def from_files(cls, files: Mapping[str, bytes]) -> Self:
        return cls(json.loads(files["words.json"]), load(files["words.safetensors"])["vectors"])

    def files(self) -> dict[str, bytes]:
        return {
            "words.json": json.dumps(list(self._numbers), ensure_ascii=False).encode(),
            "words.safetensors": save({"vectors": self._table[:-1]}),
        }

    def split(self, text: str) -> list[str]:
        return classic_tokens(text)

    def ids(self, text: str) -> list[int]:
        return [self._id(word) for word in classic_tokens(text)]

    def knows(self, text: str) -> bool:
        return any(word in self._numbers and not is_punctuation(word) for word in classic_tokens(text) if word != _END)

    def encode(self, texts: Sequence[str]) -> list[Tokens]:
        return [self._tokens(classic_tokens(text)) for text in texts]

    def _id(self, word: str) -> int:
        return self._numbers.get(word, len(self._numbers) + zlib.crc32(word.encode()) % _UNKNOWN_IDS)

    def _tokens(self, words: list[str]) -> Tokens:
        ids = np.array([self._id(word) for word in words], np.int32)
        codes = np.array(words, f"U{LETTERS}").view(np.uint32).reshape(-1, LETTERS)
        letters = np.where((codes > 32) & (codes < 127), codes - 32, 0).astype(np.uint8)
        return Tokens(ids, self._table[np.minimum(ids, len(self._numbers))], letters)
