"""What recall and the judge know of an entry: its vectors, its subject and its phrases."""

import struct
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize, pad

from chatbot.models.model import Model
from chatbot.models.subject import subjects
from chatbot.recall.messages import Message, named_of, sentences_of
from chatbot.records import Entry, digest
from chatbot.text.bags import Bags
from chatbot.text.phrases import PHRASE, joined, merge_turns
from chatbot.text.segmenting import unclosed

# The vectors of a profile: three meanings, then the two towers' vectors.
ASKED, BEFORE, SAID, CONTEXT, REPLY = range(5)
CONTEXT_PHRASES = 400
_SUBJECT_TERMS = 40
_HEADER = struct.Struct("<4id")
_TERM = np.dtype([("term", "<u4"), ("weight", "<f2")])


@dataclass(frozen=True, slots=True)
class Profile:
    texts: np.ndarray  # the cache keys of the entry's messages, to erase them with it
    vectors: np.ndarray  # [5, width], each scaled to fill int8
    subject: np.ndarray  # `_TERM` records
    context: np.ndarray  # phrases
    reply: np.ndarray
    lasting: float  # the reply's

    def pack(self) -> bytes:
        header = _HEADER.pack(len(self.texts), self.vectors.size, len(self.subject), len(self.context), self.lasting)
        parts = (self.texts, self.vectors, self.subject, self.context, self.reply)
        return header + b"".join(each.tobytes() for each in parts)

    @classmethod
    def unpack(cls, blob: bytes) -> Self:
        texts, size, terms, context, lasting = _HEADER.unpack_from(blob)
        keys = np.frombuffer(blob, "<i8", texts, _HEADER.size)
        vectors = np.frombuffer(blob, np.int8, size, start := _HEADER.size + keys.nbytes).reshape(5, -1)
        subject = np.frombuffer(blob, _TERM, terms, start + size)
        phrases = np.frombuffer(blob, PHRASE, offset=start + size + subject.nbytes)
        return cls(keys, vectors, subject, phrases[:context], phrases[context:], lasting)


def turns_read(entry: Entry) -> tuple[str, ...]:
    """An entry's context as the models read it."""
    return (unclosed(entry.question),) if entry.kind == "faq" else entry.context


def text_matched(entry: Entry) -> str:
    """What IMN compares with the conversation: an FAQ's question, or a logged reply."""
    return turns_read(entry)[-1] if entry.kind == "faq" else entry.reply


def vectors_of(profiles: Sequence[Profile]) -> Tensor:
    """Unit vectors [profiles, 5, width]"""
    return normalize(torch.from_numpy(np.stack([profile.vectors for profile in profiles])).float(), dim=2)


def subjects_of(profiles: Sequence[Profile]) -> Bags:
    found, rows = joined([profile.subject for profile in profiles])
    return Bags(len(profiles), rows, found["term"].copy(), found["weight"].astype(np.float32))


@torch.inference_mode()
def find_subjects(messages: Sequence[Message], contexts: Sequence[Sequence[int]], replies: Sequence[int] = ()) -> Bags:
    found = subjects(named_of(messages), contexts, replies)
    return Bags(len(contexts), found.rows, found.terms, found.weights.numpy()).heaviest(_SUBJECT_TERMS)


def meanings_of(model: Model, sentences: Tensor) -> Tensor:
    """As wide as a profile's other vectors."""
    return pad(model.infersent.meanings(sentences), (0, model.width - model.words.width))


@torch.inference_mode()
def context_vectors(model: Model, texts: Sequence[str], sentences: Tensor, contexts: Sequence[Sequence[int]]) -> Tensor:
    """[contexts, 5, width], with zeros where the reply's vectors go, and for BEFORE when there is one turn."""
    meanings = meanings_of(model, sentences)
    vectors = meanings.new_zeros(len(contexts), 5, model.width)
    longer = [number for number, context in enumerate(contexts) if len(context) > 1]
    vectors[:, ASKED] = meanings[[context[-1] for context in contexts]]
    vectors[longer, BEFORE] = meanings[[contexts[number][-2] for number in longer]]
    vectors[:, CONTEXT] = model.context_vectors(texts, sentences, contexts)
    return vectors


@torch.inference_mode()
def make_profiles(model: Model, entries: Sequence[Entry], messages: Mapping[str, Message]) -> list[Profile]:
    number = {text: place for place, text in enumerate(messages)}
    keys = np.array([digest(text) for text in messages], "<i8")
    contexts = [[number[turn] for turn in turns_read(entry)] for entry in entries]
    replies = [number[entry.reply] for entry in entries]
    sentences = sentences_of(model, list(messages.values()))
    vectors = context_vectors(model, list(messages), sentences, contexts)
    vectors[:, SAID] = meanings_of(model, sentences[replies])
    vectors[:, REPLY] = model.reply_vectors([entry.reply for entry in entries], sentences[replies])
    rounded = (127 * normalize(vectors, p=float("inf"), dim=2)).round().to(torch.int8).cpu().numpy()
    named = find_subjects(list(messages.values()), contexts, replies)
    terms = np.rec.fromarrays([named.terms, named.weights], _TERM).view(np.ndarray)
    return [
        Profile(
            keys[[*context, reply]],
            own,
            subject,
            merge_turns([messages[turn].phrases for turn in turns_read(entry)], CONTEXT_PHRASES),
            messages[entry.reply].phrases,
            messages[entry.reply].lasting,
        )
        for entry, context, reply, own, subject in zip(
            entries,
            contexts,
            replies,
            rounded,
            np.split(terms, named.rows.searchsorted(range(1, len(entries)))),
            strict=True,
        )
    ]
