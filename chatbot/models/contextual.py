"""Contextual words: the token states of a frozen pretrained sentence model."""

import re
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from itertools import groupby
from typing import Any

import numpy as np
import torch
from tokenizers import Tokenizer

from chatbot import limits
from chatbot.models import conversion, runtime
from chatbot.models.config import WordsConfig
from chatbot.models.words import Tokens
from chatbot.text.folding import fold, is_punctuation

_READ_CHARACTERS = 16 * limits.MESSAGE_TOKENS
_STRAY_LETTERS = re.compile("[a-z]{1,2}")  # what a tokenizer makes of gibberish
_GPU_FROM = 64  # messages


class ContextualWords:
    def __init__(self, config: WordsConfig) -> None:
        self.config = config
        folder = conversion.converted(config)
        self._pool = ThreadPoolExecutor(max(2, torch.get_num_threads()))
        opening = self._pool.submit(conversion.open_session, folder, runtime.exact())
        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(limits.MESSAGE_TOKENS)
        self._table = np.asarray(np.load(folder / "embeddings.npy", mmap_mode="r"))
        self._session = opening.result()
        self.vocabulary = len(self._table)
        self.width: int = self._states([0]).shape[1]

    def split(self, text: str) -> list[str]:
        folded = fold(text[:_READ_CHARACTERS])
        encoding = self._tokenizer.encode(folded)
        spans = zip(encoding.tokens, encoding.offsets, strict=True)
        # SentencePiece's lone mark for the start of a word takes the offsets of the next character.
        return ["" if token == "▁" else folded[start:end] for token, (start, end) in spans]

    def ids(self, text: str) -> list[int]:
        return self._tokenizer.encode(fold(text[:_READ_CHARACTERS])).ids

    def knows(self, text: str) -> bool:
        special = self._tokenizer.get_added_tokens_decoder()  # the unknown token is one of them
        words = re.findall("[a-z]+", fold(text))
        return any(
            token not in special
            and not is_punctuation(piece)
            and (piece in words or not _STRAY_LETTERS.fullmatch(piece))
            for token, piece in zip(self.ids(text), map(str.strip, self.split(text)), strict=True)
        )

    def encode(self, texts: Sequence[str]) -> list[Tokens]:
        ids = [self.ids(text) for text in texts]
        if len(ids) >= _GPU_FROM and runtime.training_device().type == "cuda":
            states = self._states_on_gpu(ids)
        else:
            # One message a call: int8 scales are taken over a whole input, so in a batch its neighbours would matter.
            states = list((self._pool.map if len(ids) > 1 else map)(self._states, ids))
        return [Tokens(np.array(each, np.int32), vectors) for each, vectors in zip(ids, states, strict=True)]

    def files(self) -> dict[str, bytes]:
        return {}

    def _states(self, ids: list[int]) -> np.ndarray:
        return self._session.run(None, {"embedded": self._table[ids].astype(np.float32)[None]})[0][0]

    @cached_property
    def _transformer(self) -> Any:
        return conversion.load_transformer(self.config).cuda().half()

    @torch.inference_mode()
    def _states_on_gpu(self, ids: list[list[int]]) -> list[np.ndarray]:
        states: dict[int, np.ndarray] = {}
        order = sorted(range(len(ids)), key=lambda number: len(ids[number]))
        for _, group in groupby(order, key=lambda number: len(ids[number]) // 16):
            numbers = list(group)
            rows = [torch.tensor(ids[number]) for number in numbers]
            padded = torch.nn.utils.rnn.pad_sequence(rows, batch_first=True, padding_value=-1).cuda()
            found = self._transformer(padded.clamp(min=0), attention_mask=padded >= 0).last_hidden_state
            ends = np.cumsum([len(row) for row in rows])
            states.update(zip(numbers, np.split(found[padded >= 0].float().cpu().numpy(), ends[:-1]), strict=True))
        return [states[number] for number in range(len(ids))]
