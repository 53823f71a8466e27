"""What recall and the judge know of an entry: its vectors and its terms."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from chatbot.models.model import Model
from chatbot.models.subject import subjects
from chatbot.recall.encodings import NOTHING, Encoding, named_of, sentences_of
from chatbot.recall.packing import BLOCK, Packed, pack, unpack
from chatbot.records import Entry, digest, numbered
from chatbot.text.bags import Bags
from chatbot.text.phrases import merge_turns
from chatbot.text.segmenting import strip_closing_marks
from chatbot.text.sentences import split_passages
from chatbot.text.spelling import spellings
from chatbot.text.stems import stems

# The vectors of a logged entry: three meanings, then the two towers' vectors.
ASKED, BEFORE, SAID, CONTEXT, REPLY = range(5)
# Two bounds on the size of a logged entry.
CONTEXT_PHRASES = 400
_SUBJECT_TERMS = 40
_LEAST_WEIGHT = 0.01  # of a subject's term; a third to a half of the 40 weigh less
STEM = np.dtype([("term", "<u4"), ("age", "u1")])
_passages = lru_cache(1_000)(split_passages)  # every reply reads those of dozens of answers


class Features(NamedTuple):
    texts: np.ndarray  # the cache keys of the entry's encodings, to erase them with it
    vectors: np.ndarray  # an FAQ's question's and passages' meanings, scaled to fill int8; a log's 4-bit codes
    terms: np.ndarray  # a bag: the n-grams of an FAQ's question, or a logged conversation's subject
    weights: np.ndarray
    context: np.ndarray  # phrases. For an FAQ, the stems of the question
    reply: np.ndarray  # and those of the passages, each with its passage's number as its age
    lasting: np.ndarray = NOTHING  # a logged reply's
    scales: np.ndarray = NOTHING  # of its codes


def texts_read(entry: Entry) -> tuple[str, ...]:
    """An FAQ's question and the passages of its answer, or a log's turns."""
    if entry.kind == "faq":
        return strip_closing_marks(entry.question), *_passages(entry.reply)
    return *entry.context, entry.reply


def unit_vectors(vectors: np.ndarray) -> Tensor:
    floats = vectors.astype(np.float32)
    floats /= np.maximum(np.sqrt(np.einsum("...w,...w->...", floats, floats)), 1e-12)[..., None]
    return torch.from_numpy(floats)


def vectors_of(logged: Sequence[Features]) -> Tensor:
    """Unit vectors [entries, 5, width]"""
    codes, scales = np.array([each.vectors for each in logged]), np.array([each.scales for each in logged])
    return torch.from_numpy(unpack(Packed(codes, scales)))


def reply_terms(logged: Sequence[Features]) -> np.ndarray:
    """A hash of each whole reply."""
    return np.array([each.texts[-1] for each in logged]).astype(np.uint32)


def bags_of(features: Sequence[Features]) -> Bags:
    return Bags.of([(each.terms, each.weights) for each in features])


@torch.inference_mode()
def find_subjects(turns: Sequence[Encoding], contexts: Sequence[Sequence[int]], replies: Sequence[int] = ()) -> Bags:
    found = subjects(named_of(turns), contexts, replies)
    kept = (weights := found.weights.numpy()) >= _LEAST_WEIGHT
    return Bags(len(contexts), found.rows[kept], found.terms[kept], weights[kept]).heaviest(_SUBJECT_TERMS)


def _place(model: Model, vectors: np.ndarray, part: int, values: np.ndarray) -> None:
    """All of a logged entry's vectors start with zeros that make up whole blocks. A meaning also ends in zeros."""
    vectors[:, part, -model.width :][:, : values.shape[1]] = values


@torch.inference_mode()
def context_vectors(model: Model, texts: Sequence[str], sentences: Tensor, contexts: Sequence[Sequence[int]]) -> Tensor:
    """[contexts, 5, width] on the CPU, with zeros for the reply's vectors, and for BEFORE when there is one turn."""
    meanings = model.infersent.meanings(sentences).numpy(force=True)
    vectors = np.zeros((len(contexts), 5, model.width + -model.width % BLOCK), np.float32)
    _place(model, vectors, ASKED, meanings[[context[-1] for context in contexts]])
    _place(model, vectors, BEFORE, np.array([meanings[own[-2:][0]] * (len(own) > 1) for own in contexts]))
    _place(model, vectors, CONTEXT, model.context_vectors(texts, sentences, contexts).numpy(force=True))
    return torch.from_numpy(vectors)


def _rounded(vectors: Tensor) -> np.ndarray:
    return (127 * normalize(vectors, p=float("inf"), dim=-1)).round().to(torch.int8).cpu().numpy()


def _records(bags: Bags) -> np.ndarray:
    records = np.zeros(len(bags.terms), STEM)
    records["term"], records["age"] = bags.terms, bags.rows
    return records


@torch.inference_mode()
def make_features(model: Model, entries: Sequence[Entry], encodings: Mapping[str, Encoding]) -> list[Features]:
    """The entries are of one kind, and `encodings` has all their texts."""
    kind, texts, known, number = entries[0].kind, list(encodings), list(encodings.values()), numbered(encodings)
    keys, sentences = np.array([digest(kind, text) for text in texts], np.int64), sentences_of(model, known)
    rows = [[number[text] for text in texts_read(entry)] for entry in entries]
    if kind == "faq":
        meanings, grams = _rounded(model.infersent.meanings(sentences)), spellings([texts[own[0]] for own in rows])
        return [
            Features(
                keys[own],
                meanings[own],
                *bag,
                _records(stems([texts[own[0]]])),
                _records(stems([texts[row] for row in own[1:]])),
            )
            for own, bag in zip(rows, grams.split(), strict=True)
        ]
    contexts, replies = [own[:-1] for own in rows], [own[-1] for own in rows]
    vectors, said = context_vectors(model, texts, sentences, contexts).numpy(), sentences[replies]
    _place(model, vectors, SAID, model.infersent.meanings(said).numpy(force=True))
    _place(model, vectors, REPLY, model.reply_vectors([entry.reply for entry in entries], said).numpy(force=True))
    packed, named = pack(vectors, 4), find_subjects(known, contexts, replies).split()
    return [
        Features(
            keys[own[-1:]],
            codes,
            terms,
            weights.astype(np.float16),
            merge_turns([known[turn].phrases for turn in own[:-1]], CONTEXT_PHRASES),
            known[own[-1]].phrases,
            known[own[-1]].lasting,
            scales,
        )
        for own, codes, scales, (terms, weights) in zip(rows, *packed, named, strict=True)
    ]
