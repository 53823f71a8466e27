"""Stage 2 for an FAQ: find entries by their questions and by what their answers say, and gather the evidence."""

import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import compress

import numpy as np
import torch
from torch.nn.functional import normalize

from chatbot.models.lexicon import lexicon
from chatbot.models.spans import Spans
from chatbot.ranking.likeness import Likeness, spelling_likeness
from chatbot.ranking.pool import Columns, Pool, foreign, repetition
from chatbot.ranking.reading import COURTESIES, Query, Question
from chatbot.recall.features import Features, texts_read, unit_vectors
from chatbot.recall.index import Index
from chatbot.recall.retriever import Retriever
from chatbot.records import Entry, numbered
from chatbot.text.bags import Bags, find
from chatbot.text.folding import fold
from chatbot.text.phrases import joined
from chatbot.text.spelling import spellings
from chatbot.text.stems import stems

# All of these were chosen on the development FAQs.
BY_QUESTION, BY_ANSWER, BY_TOPIC, LEXICAL = 80, 16, 24, 24  # entries recalled each way
_TRANSLATION = 0.7  # the cosine from which two stored questions in different languages are taken for one
_PASSAGES_MATCHED = 2
_NEGATED = re.compile(
    r"\b(?:do ?n[o']?t|never|not to)(?: want to| need to)? ([a-z]+)|(?:不要|别|不想|不用)(?:给我|帮我|再)?(\w\w)"
)
_THIRD_PARTY, _YOU = re.compile(r"\b(?:does|is|will) the \w|\bthe \w+'s"), re.compile(r"\byour?\b")
_DIGITS = re.compile(r"\d+")


def recall_faq(retriever: Retriever, query: Query, question: Question, without: int | None = None) -> Pool | None:
    """One candidate an answer, shown by its nearest question. `without` leaves out the entry with that digest."""
    index, width = retriever.indexes["faq"], retriever.model.words.width
    encodings = retriever.cache.encodings("faq", question.turns)
    said = torch.from_numpy(np.array([each.sentence[:width] for each in encodings])).float()  # the topic, the message
    grams, words = spellings([question.text]), stems([question.text])
    terms = words.weighted(lexicon().rarity(words.terms)) + grams
    asked, nothing = said[-1].numpy(), np.zeros(width, np.float32)
    rows = np.concatenate([
        index.dense.search(np.append(asked, nothing), BY_QUESTION),
        index.dense.search(np.append(nothing, asked), BY_ANSWER),
        index.lexical_search(terms.weighted(index.rarity(terms.terms) ** 2), LEXICAL)[0],
        *[index.dense.search(np.append(asked + topic, topic), BY_TOPIC) for topic in said[:-1][:1].numpy()],
    ])  # fmt: skip
    if not (served := retriever.served(index, rows[index.digests[rows] != without])):
        return None
    entries, features = (list(each) for each in zip(*served.values(), strict=True))
    stored = unit_vectors(np.array([each.vectors[0] for each in features]))
    # A bilingual bot says a thing in the visitor's language if it can. A follow-up is served only after its entry.
    abroad, replies = foreign(query, entries), query.on_topic
    kept = np.array([len(each.context) == 1 or any(each.context[1] in turn for turn in replies) for each in entries])
    if abroad.any():
        twinned = abroad & ((stored @ stored[~abroad].T).numpy().max(1, initial=0) >= _TRANSLATION)
        translated = {entry.reply for entry in compress(entries, twinned)}
        kept &= [entry.reply not in translated for entry in entries]
    if not kept.any():
        return None
    entries, features, stored = list(compress(entries, kept)), list(compress(features, kept)), stored[kept]

    numbers = numbered(entry.reply for entry in entries)
    member = np.arange(len(numbers))[:, None] == [numbers[entry.reply] for entry in entries]  # [answers, entries]
    spelling = spelling_likeness(retriever, question.text, features)
    likeness = Likeness.of(torch.cat([said[-1:], stored]), spelling, member, query.language)
    if retriever.reader and likeness.is_undecided:
        readings = (retriever.readings[key] for key in index.digests[list(served)][kept].tolist())
        likeness = likeness.with_readings([retriever.reader.read_one(question.text), *readings])
    nearest = likeness.nearest
    shown, own = [entries[row] for row in nearest], [features[row] for row in nearest]

    passages = Spans([len(each.vectors) - 1 for each in own])
    vectors = unit_vectors(np.concatenate([each.vectors[1:] for each in own]))
    wholes, near = normalize(passages.pool(vectors, "sum")), (vectors @ said[-1]).numpy()
    by_words, shared = _word_evidence(index, question, words, features, member, nearest, passages)
    ranked = np.lexsort((-(near + shared / 2), passages.owners))
    texts = [*map(texts_read, shown)]
    matched = [each[:1] for each in texts]
    best = np.sort(ranked[passages.positions < _PASSAGES_MATCHED])
    for row, place in zip(passages.owners[best].tolist(), passages.positions[best].tolist(), strict=True):
        matched[row] += (texts[row][1 + place],)
    telling = _telling((wholes @ stored[nearest].T).numpy())
    topic = question.follows * said[:-1].mean(0).nan_to_num()
    by_question, passage = likeness.evidence(), np.maximum.reduceat(near, passages.starts)
    return Pool("faq", question.turns, shown, matched).adding({
        **by_question,
        **by_words,
        **_number_evidence(question.text, shown),
        "negates the question": _negates(question.text, shown),
        "about another party": _another_party(question.text, shown) * (1 - by_words["words in the entry"]),
        **repetition(query, shown),
        "answers are telling": telling,
        "best passage": telling * passage,
        "passage beyond the question": np.maximum(telling * passage - by_question["same meaning"], 0),
        "whole answer": telling * (wholes @ said[-1]).numpy(),
        "follow-up": question.follows,
        "refers to nothing": query.acts["follow-up"] * (not question.topic and not question.part),
        "question like topic": (stored[nearest] @ topic).numpy(),
        "answer like topic": telling * (wholes @ topic).numpy(),
        "tied to the last reply": np.array([len(entry.context) > 1 for entry in shown]),
        "other language": abroad[kept][nearest],
        "part of the message": question.part,
        "no request": sum(map(query.acts.__getitem__, (*COURTESIES, "rejection"))),
        "message length": np.log(len(encodings[-1].ids)),
    })  # fmt: skip


def _telling(products: np.ndarray) -> float:
    """From 0 to 1. An answer with something to say is nearer its own question than the others. "Answer 7" is not."""
    own = products.trace()
    others = (products.sum() - own) / max(products.size - len(products), 1)
    return np.clip(4 * (own / len(products) - 0.8 * others) - 0.4, 0, 1)


def _word_evidence(
    index: Index,
    question: Question,
    words: Bags,
    features: Sequence[Features],
    member: np.ndarray,
    nearest: np.ndarray,
    passages: Spans,
) -> tuple[Columns, np.ndarray]:
    """Which of the message's words each entry has, and the share of them in each passage."""
    asked, askers = joined([each.context for each in features])
    said, sayers = joined([features[row].reply for row in nearest])
    topic = stems([" ".join(question.topic)])

    def holding(bag: Bags, records: np.ndarray, rows: np.ndarray, size: int) -> np.ndarray:  # [size, the bag's terms]
        found, (at, places) = np.zeros((size, len(bag.terms)), bool), find(bag.terms, records["term"])
        found[rows[at], places] = True
        return found

    in_question = member @ holding(words, asked, askers, len(features))
    in_passage = holding(words, said, passages.starts[sayers] + said["age"], passages.ends[-1])
    in_entry = in_question | np.logical_or.reduceat(in_passage, passages.starts)
    weight, known = lexicon().rarity(words.terms) ** 2, index.frequencies(words.terms) > 0
    share, rare = weight / (weight.sum() + 0.1), weight * index.rarity(words.terms)
    stored = lexicon().rarity(asked["term"]) ** 2 * index.rarity(asked["term"])
    unasked, from_topic = stored.copy(), np.zeros_like(stored)
    unasked[find(words.terms, asked["term"])[0]] = 0
    topical = find(topic.terms, asked["term"])[0]
    from_topic[topical] = unasked[topical]
    total, unasked, from_topic = (
        np.bincount(askers, each, len(features))[nearest] for each in (stored, unasked, from_topic)
    )
    beside = in_passage | in_question[passages.owners]
    return {
        "words in the question": (in_question * share).sum(1),
        "words in one passage": np.maximum.reduceat((beside * share).sum(1), passages.starts),
        "words in the entry": (in_entry * share).sum(1),
        "rare words in the question": np.sqrt((in_question * rare).sum(1)),
        "rare words in the entry": np.sqrt((in_entry * rare).sum(1)),
        "words of other entries": np.sqrt((~in_entry * known * rare).sum(1)),
        "share of the words of no entry": (~known * share).sum(),
        "words of no entry": np.sqrt((~known * weight).sum()),
        "question's words not asked": unasked / (total + 0.1),
        "question's words in the topic": from_topic / (total + 0.1) * np.sqrt(question.follows),
    }, (in_passage * share).sum(1)


def _negates(message: str, entries: Sequence[Entry]) -> np.ndarray:
    """Whether the message refuses the very thing that a stored question asks for."""
    refused = ["".join(found) for found in _NEGATED.findall(fold(message))]
    questions = [fold(entry.question) if refused else "" for entry in entries]
    return np.array([not _NEGATED.search(each) and any(word in each for word in refused) for each in questions])


def _another_party(message: str, entries: Sequence[Entry]) -> np.ndarray:
    """Whether the message speaks of "the" somebody where a stored question says "you"."""
    named = _THIRD_PARTY.search(fold(message)) and not _YOU.search(fold(message))
    return np.array([bool(named and _YOU.search(entry.question.lower())) for entry in entries])


def _numbers(text: str) -> frozenset[str]:
    return frozenset(number.lstrip("0") for number in _DIGITS.findall(fold(text)))


@lru_cache(4_000)
def _stored_numbers(question: str) -> tuple[str, frozenset[str]]:
    """How it reads but for its numbers, and those."""
    return _DIGITS.sub("0", question), _numbers(question)


def _number_evidence(message: str, entries: Sequence[Entry]) -> Columns:
    """Parcel 731 is not parcel 732, however alike the two questions read."""
    named, (forms, own) = _numbers(message), zip(*(_stored_numbers(entry.question) for entry in entries), strict=True)
    common: dict[str, frozenset[str]] = {}
    for form, each in zip(forms, own, strict=True):
        common[form] = each & common.get(form, each)
    # The numbers by which a stored question differs from others that read the same.
    keys = [each - common[form] for form, each in zip(forms, own, strict=True)]
    return {
        "same number": np.array([bool(each) and each <= named for each in own]),
        "other number": np.array(
            [max(map(len, each), default=0) * bool(named) * (not each & named) for each in own]
        ).clip(max=3),
        "another entry's number": np.array([bool(each - named) for each in keys]),
    }
