"""Contextual words: the token states of a frozen pretrained sentence model."""

import re
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache, cached_property
from itertools import chain, groupby
from pathlib import Path
from typing import Any

import numpy as np
import torch
from tokenizers import Tokenizer

from chatbot import limits
from chatbot.models import conversion, runtime
from chatbot.models.config import WordsConfig
from chatbot.models.words import Tokens
from chatbot.records import chunks
from chatbot.text.folding import fold, is_punctuation

_READ_CHARACTERS = 16 * limits.MESSAGE_TOKENS
_STRAY_LETTERS = re.compile("[a-z]{1,2}")  # what a tokenizer makes of gibberish
_GPU_FROM = 64  # messages
_BATCH_TOKENS = 256  # the weights are read once a batch. Larger ones leave the CPU's cache, and are no quicker


@cache
def _tokenizer_in(folder: Path) -> Tokenizer:
    """Shared with an adapted copy of the model: the multilingual one takes 250 MB."""
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    tokenizer.no_padding()
    tokenizer.enable_truncation(limits.MESSAGE_TOKENS)
    return tokenizer


class ContextualWords:
    def __init__(self, config: WordsConfig, adapter: bytes = b"", threads: int = 1) -> None:
        """`threads` share each message. Messages also run side by side, which is quicker when there are many."""
        self.config, self._adapter = config, adapter
        folder = conversion.converted(config)
        self._pool = ThreadPoolExecutor(max(2, torch.get_num_threads()))
        opening = self._pool.submit(conversion.open_session, config, runtime.exact(), adapter, threads)
        self._tokenizer = _tokenizer_in(folder)
        self._table = np.asarray(np.load(folder / "embeddings.npy", mmap_mode="r"))
        self._session = opening.result()
        self._special = set(self._tokenizer.get_added_tokens_decoder())  # the unknown token is one of them
        self.vocabulary = len(self._table)
        self.width: int = self._states([[0]]).shape[2]
        # What was converted before version 0.4.0 takes one message a call.
        self._batch_tokens = 0 if self._session.get_inputs()[0].shape[0] == 1 else _BATCH_TOKENS

    def split(self, text: str) -> list[str]:
        return [piece for _, piece in self._pieces(text)]

    def _pieces(self, text: str) -> list[tuple[int, str]]:
        folded = fold(text[:_READ_CHARACTERS])
        encoding = self._tokenizer.encode(folded)
        spans = zip(encoding.ids, encoding.tokens, encoding.offsets, strict=True)
        # SentencePiece's lone mark for the start of a word takes the offsets of the next character.
        return [(number, "" if token == "▁" else folded[start:end]) for number, token, (start, end) in spans]

    def ids(self, text: str) -> list[int]:
        return self._tokenizer.encode(fold(text[:_READ_CHARACTERS])).ids

    def knows(self, text: str) -> bool:
        words = re.findall("[a-z]+", fold(text))
        return any(
            token not in self._special
            and not is_punctuation(piece)
            and (piece in words or not _STRAY_LETTERS.fullmatch(piece))
            for token, piece in ((number, piece.strip()) for number, piece in self._pieces(text))
        )

    def encode(self, texts: Sequence[str]) -> list[Tokens]:
        ids = [self.ids(text) for text in texts]
        if len(ids) >= _GPU_FROM and runtime.training_device().type == "cuda" and conversion.has_original(self.config):
            states = self._states_on_gpu(ids)
        else:
            states = self._states_on_cpu(ids)
        return [Tokens(np.array(each, np.int32), states[number]) for number, each in enumerate(ids)]

    def files(self) -> dict[str, bytes]:
        return {}

    def _states_on_cpu(self, ids: list[list[int]]) -> dict[int, np.ndarray]:
        """Messages of one length share a call. Nothing is padded, so each gets the states that it would get alone."""
        batches = [
            batch
            for length, numbers in _by_length(ids, 1)
            for batch in chunks(numbers, max(self._batch_tokens // length, 1))
        ]
        rows = [[ids[number] for number in batch] for batch in batches]
        found = (self._pool.map if len(rows) > 1 else map)(self._states, rows)
        return dict(zip(chain.from_iterable(batches), chain.from_iterable(found), strict=True))

    def _states(self, ids: list[list[int]]) -> np.ndarray:
        return self._session.run(None, {"embedded": self._table[np.array(ids)].astype(np.float32)})[0]

    @cached_property
    def _transformer(self) -> Any:
        return conversion.load_transformer(self.config, self._adapter).cuda().half()

    @torch.inference_mode()
    def _states_on_gpu(self, ids: list[list[int]]) -> dict[int, np.ndarray]:
        states: dict[int, np.ndarray] = {}
        for _, numbers in _by_length(ids, 16):
            rows = [torch.tensor(ids[number]) for number in numbers]
            padded = torch.nn.utils.rnn.pad_sequence(rows, batch_first=True, padding_value=-1).cuda()
            found = self._transformer(padded.clamp(min=0), attention_mask=padded >= 0).last_hidden_state
            ends = np.cumsum([len(row) for row in rows])
            states.update(zip(numbers, np.split(found[padded >= 0].float().cpu().numpy(), ends[:-1]), strict=True))
        return states


def _by_length(ids: list[list[int]], step: int) -> Iterator[tuple[int, list[int]]]:
    """The messages' numbers, grouped by their length in steps. The longest come first, so that threads end together."""
    order = sorted(range(len(ids)), key=lambda number: -len(ids[number]))
    return ((length, list(group)) for length, group in groupby(order, lambda number: len(ids[number]) // step))
