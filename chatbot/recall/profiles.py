"""What recall and the judge know of an entry: its vectors and its phrases."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from chatbot.models.model import Model
from chatbot.recall.messages import Message, sentences_of
from chatbot.records import Entry, digest
from chatbot.text.phrases import PHRASE, merge_turns

# The vectors of a profile: three meanings, then the two towers' vectors.
ASKED, BEFORE, SAID, CONTEXT, REPLY = range(5)
CONTEXT_PHRASES = 400


@dataclass(frozen=True, slots=True)
class Profile:
    texts: np.ndarray  # the cache keys of the entry's messages, to erase them with it
    vectors: np.ndarray  # [5, width], each scaled to fill int8
    context: np.ndarray  # phrases
    reply: np.ndarray

    def pack(self) -> bytes:
        sizes = np.array([len(self.texts), self.vectors.size, len(self.context), 0], "<i4")
        return b"".join(each.tobytes() for each in (sizes, self.texts, self.vectors, self.context, self.reply))

    @classmethod
    def unpack(cls, blob: bytes) -> Self:
        texts, size, context, _ = np.frombuffer(blob, "<i4", 4).tolist()
        phrases = np.frombuffer(blob, PHRASE, offset=16 + 8 * texts + size)
        vectors = np.frombuffer(blob, np.int8, size, 16 + 8 * texts).reshape(5, -1)
        return cls(np.frombuffer(blob, "<i8", texts, 16), vectors, phrases[:context], phrases[context:])


def vectors_of(profiles: Sequence[Profile]) -> Tensor:
    """Unit vectors [profiles, 5, width]"""
    return normalize(torch.from_numpy(np.stack([profile.vectors for profile in profiles])).float(), dim=2)


@torch.inference_mode()
def context_vectors(model: Model, sentences: Tensor, contexts: Sequence[Sequence[int]]) -> Tensor:
    """[contexts, 5, width], with zeros where the reply's vectors go, and for BEFORE when there is one turn."""
    meanings = model.infersent.meanings(sentences)
    vectors = meanings.new_zeros(len(contexts), 5, meanings.shape[1])
    longer = [number for number, context in enumerate(contexts) if len(context) > 1]
    vectors[:, ASKED] = meanings[[context[-1] for context in contexts]]
    vectors[longer, BEFORE] = meanings[[contexts[number][-2] for number in longer]]
    vectors[:, CONTEXT] = model.infersent.contexts(sentences, contexts)
    return vectors


@torch.inference_mode()
def make_profiles(model: Model, entries: Sequence[Entry], messages: Mapping[str, Message]) -> list[Profile]:
    number = {text: place for place, text in enumerate(messages)}
    keys = np.array([digest(text) for text in messages], "<i8")
    contexts = [[number[turn] for turn in entry.context] for entry in entries]
    replies = [number[entry.reply] for entry in entries]
    sentences = sentences_of(model, list(messages.values()))
    vectors = context_vectors(model, sentences, contexts)
    vectors[:, SAID] = model.infersent.meanings(sentences)[replies]
    vectors[:, REPLY] = model.infersent.replies(sentences[replies])
    rounded = (127 * normalize(vectors, p=float("inf"), dim=2)).round().to(torch.int8).cpu().numpy()
    return [
        Profile(
            keys[[*context, reply]],
            own,
            merge_turns([messages[turn].phrases for turn in entry.context], CONTEXT_PHRASES),
            messages[entry.reply].phrases,
        )
        for entry, context, reply, own in zip(entries, contexts, replies, rounded, strict=True)
    ]
