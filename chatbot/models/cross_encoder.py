"""Whether a reply follows a context, by a pretrained BERT's next-sentence head, tuned through low-rank adapters.

A context is read once for all its candidates: each attends to the context and to itself, and the context to itself.
"""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from functools import cached_property
from typing import Any, NamedTuple, Self

import torch
from pydantic import TypeAdapter
from safetensors.torch import load, save
from tokenizers import Tokenizer
from torch import Tensor, nn

from chatbot import limits
from chatbot.errors import ChatbotError
from chatbot.models import conversion, runtime
from chatbot.models.config import WordsConfig
from chatbot.models.lora import attach_factors, untrained_factors
from chatbot.records import chunks
from chatbot.text.folding import fold, is_chinese

CROSS_ENCODER_FILES = _BASE, _WEIGHTS = "cross_encoder.json", "cross_encoder.safetensors"
_CONTEXT_TOKENS, _REPLY_TOKENS = 128, 50  # the context's last, and the reply's first
_TUNED_LAYERS, _RANK = 8, 16  # no gradient passes through the layers below
_TOGETHER = 16  # candidates: attention costs the square of all their tokens
_MEAN_SCALE = 0.2  # so that the new head moves no faster than the pretrained one
_NEVER = -1e4
_CONTEXT = -1  # in place of a candidate's number

Choice = tuple[Sequence[str], Sequence[str]]  # a context's turns, and its candidates


class _Token(NamedTuple):
    id: int
    position: int
    segment: int
    choice: int
    candidate: int


class _Pretrained:
    """The frozen BERT, on a GPU if there is one."""

    def __init__(self, base: WordsConfig) -> None:
        folder = conversion.fetch(base)
        from transformers import BertForNextSentencePrediction

        self.device = runtime.training_device()
        dtype = torch.bfloat16 if runtime.in_bfloat16(self.device) else torch.float32
        remedy = "Choose one such as google-bert/bert-base-chinese."
        try:
            with conversion.quiet():
                network, found = BertForNextSentencePrediction.from_pretrained(
                    folder, attn_implementation="eager", use_safetensors=True, dtype=dtype, output_loading_info=True
                )
        except (OSError, ValueError, RuntimeError) as error:
            raise ChatbotError(f"{base.name} cannot be read as a BERT. {remedy}") from error
        if found["missing_keys"]:
            raise ChatbotError(f"{base.name} is not a BERT with a next-sentence head. {remedy}")
        self.bert: Any = network.eval().requires_grad_(False).bert.to(self.device)
        # Logits in bfloat16 would often tie, so the head runs apart, in float32.
        self.pooler, self.bert.pooler = self.bert.pooler.float().cpu(), None
        follows, unrelated = network.cls.seq_relationship.weight.float()
        self.next_sentence: Tensor = follows - unrelated
        self.tuned = [
            each
            for name, each in self.bert.encoder.layer[-_TUNED_LAYERS:].named_modules()
            if isinstance(each, nn.Linear) and not name.endswith("key")
        ]
        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self._tokenizer.no_padding()
        self._tokenizer.no_truncation()
        self._marks = [found for mark in ("[CLS]", "[SEP]") if (found := self._tokenizer.token_to_id(mark)) is not None]
        if len(self._marks) < 2:
            raise ChatbotError(f"The tokenizer of {base.name} lacks [CLS] or [SEP]. {remedy}")

    def tokens(self, choices: Sequence[Choice]) -> list[_Token]:
        """Each candidate has a [CLS] of its own, and the positions that it would have alone after the context."""
        start, end = self._marks
        tokens: list[_Token] = []
        for choice, (turns, candidates) in enumerate(choices):
            said = ("。" if is_chinese(turns[-1]) else ". ").join(turns[-limits.CONTEXT_TURNS :])
            context = [start, *self._ids(said[-16 * _CONTEXT_TOKENS :])[-_CONTEXT_TOKENS:], end]
            tokens += [_Token(each, at, 0, choice, _CONTEXT) for at, each in enumerate(context)]
            for candidate, text in enumerate(candidates):
                reply = [*self._ids(text[: 16 * _REPLY_TOKENS])[:_REPLY_TOKENS], end]
                tokens.append(_Token(start, 0, 0, choice, candidate))
                tokens += [_Token(each, at, 1, choice, candidate) for at, each in enumerate(reply, len(context))]
        return tokens

    def _ids(self, text: str) -> list[int]:
        return self._tokenizer.encode(fold(text), add_special_tokens=False).ids


class CrossEncoder(nn.Module):
    """It holds only what was learnt. BERT is fetched at the first score, so a bot built on the model never loads it."""

    def __init__(self, base: WordsConfig, weights: Mapping[str, Tensor]) -> None:
        super().__init__()
        self.base = base
        self.weights = nn.ParameterDict({name: nn.Parameter(each.float()) for name, each in weights.items()})

    @classmethod
    def untrained(cls, base: WordsConfig) -> Self:
        pretrained = _Pretrained(base)
        # Half the pretrained head, which is far too sure of itself on chats.
        weights = {"head": pretrained.next_sentence / 2, "mean head": torch.zeros_like(pretrained.next_sentence)}
        for at, layer in enumerate(pretrained.tuned):
            weights[f"down {at}"], weights[f"up {at}"] = untrained_factors(layer, _RANK)
        return cls(base, weights)

    @classmethod
    def from_files(cls, files: Mapping[str, bytes]) -> Self | None:
        if _WEIGHTS not in files:
            return None
        return cls(TypeAdapter(WordsConfig).validate_json(files[_BASE]), load(files[_WEIGHTS]))

    def files(self) -> dict[str, bytes]:
        weights = {name: each.detach().half() for name, each in self.weights.items()}
        return {_BASE: json.dumps(asdict(self.base)).encode(), _WEIGHTS: save(weights)}

    def forward(self, choices: Sequence[Choice]) -> Tensor:
        """The logits of every choice's candidates, one after another. All are read as one sequence, with no padding."""
        pretrained = self._pretrained
        ids, positions, segments, choice, candidate = torch.tensor(pretrained.tokens(choices)).T
        shared = (candidate == _CONTEXT) & (positions > 0)
        visible = (choice[:, None] == choice) & ((candidate[:, None] == candidate) | shared)
        inputs = {
            "input_ids": ids,
            "position_ids": positions,
            "token_type_ids": segments,
            "attention_mask": (_NEVER * ~visible[None]).to(pretrained.bert.dtype),
        }
        found = pretrained.bert(**{name: each[None].to(pretrained.device) for name, each in inputs.items()})
        states = found.last_hidden_state[0].float().cpu()
        starts = (candidate != _CONTEXT) & (positions == 0)
        replies = (visible[starts] & (segments == 1)).float()  # [candidates, tokens]
        means = replies @ states / replies.sum(1, keepdim=True)
        pooled = pretrained.pooler(states[starts, None])
        return pooled @ self.weights["head"] + _MEAN_SCALE * means @ self.weights["mean head"]

    @torch.no_grad()
    def score(self, turns: Sequence[str], candidates: Sequence[str]) -> Tensor:
        return torch.cat([self([(turns, some)]) for some in chunks(candidates, _TOGETHER)])

    @cached_property
    def _pretrained(self) -> _Pretrained:
        pretrained = _Pretrained(self.base)
        for at, layer in enumerate(pretrained.tuned):
            attach_factors(layer, self.weights[f"down {at}"], self.weights[f"up {at}"])
        return pretrained
