"""Stage 1: what the visitor asks, and which earlier turns it may refer to."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from chatbot import limits
from chatbot.models import runtime
from chatbot.models.lexicon import Act, lexicon
from chatbot.recall.retriever import Retriever
from chatbot.text.choices import picked
from chatbot.text.folding import is_chinese
from chatbot.text.segmenting import split_words, strip_closing_marks
from chatbot.text.sentences import split_passages, split_sentences
from chatbot.text.stems import stem
from chatbot.text.typos import correct_typos

COURTESIES: tuple[Act, ...] = ("greeting", "thanks", "acknowledgement", "goodbye")
_LONG_WORDS = 45  # 99% of the recipe's e-mails are longer, and 99.9% of its other messages half as long
_MAY_FOLLOW = 0.02  # the chance of being a follow-up from which the history is read; 96% of held-out ones pass
_TOPIC_TURNS = 3
_MOST_PARTS = 2
_SECOND_QUESTION = re.compile(
    r",? (?:and|also|and also),? (?=(?:how|what|when|where|which|who|why|do|does|can|is|are|will) )"
    r"|[，, ](?:另外|还有|顺便问一?下|以及)[，,]?|(?<=[吗呢])[，, ]",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Question:
    """The message or a part of it, as an FAQ's questions are read."""

    text: str
    topic: tuple[str, ...]  # what it may refer to: the visitor's earlier words, then the start of the last reply
    follows: float  # the chance that it does
    part: bool = False

    @property
    def turns(self) -> tuple[str, ...]:
        return *self.topic, self.text


@dataclass(frozen=True)
class Query:
    turns: tuple[str, ...]  # alternating, and ending with the visitor's message
    given: tuple[str, ...]  # the bot's replies, from further back than the models read
    on_topic: tuple[str, ...]  # those since the visitor's last complete question
    acts: dict[Act, float]
    language: Literal["en", "zh"]
    questions: tuple[Question, ...]
    turned_down: dict[str, float]  # earlier replies, and the chance that the visitor has rejected each


def read(retriever: Retriever, history: Sequence[str]) -> Query:
    """`history` alternates between the speakers and ends with the visitor's message."""
    whole = _with_picks(history)
    turns = whole[-limits.CONTEXT_TURNS :]
    acts = lexicon().acts(turns[::-2][: _TOPIC_TURNS + 1])  # the visitor's, latest first
    turned_down: dict[str, float] = {}
    chance = float(turns[-1] not in turns[-3::-2][:1])  # "it doesn't work" may be asked again
    for reply, own in zip(turns[-2::-2], acts, strict=False):
        chance *= own["rejection"]
        turned_down.setdefault(reply, chance)
    # "ok" and "2" are in no language.
    telling = next((turn for turn in turns[::-2] if len(split_words(turn)) > 1 or is_chinese(turn)), turns[-1])
    exchanges = _topic(turns, acts)
    questions = _questions(retriever, turns[-1], acts[0]["follow-up"], exchanges) if "faq" in retriever.indexes else ()
    on_topic = (*turns[-2:-1], *(reply for _, reply in exchanges))
    return Query(turns, whole[-2::-2], on_topic, acts[0], "zh" if is_chinese(telling) else "en", questions, turned_down)


@runtime.threads(1)
def encode_ahead(retriever: Retriever, queries: Sequence[Query]) -> None:
    """Encode each text once, side by side. The later stages find the texts' encodings in the cache."""
    retriever.cache.encodings("faq", [turn for query in queries for each in query.questions for turn in each.turns])
    if "log" in retriever.indexes:
        retriever.cache.encodings("log", [turn for query in queries for turn in query.turns])


def _with_picks(history: Sequence[str]) -> tuple[str, ...]:
    """The conversation as if each suggestion that was picked had been asked in the first place."""
    turns: list[str] = []
    for turn in history:
        if turns and (question := picked(turns[-1], turn)):
            turns[-2:] = [question]
        else:
            turns.append(turn)
    return tuple(turns)


def _questions(
    retriever: Retriever, message: str, follows: float, exchanges: list[tuple[str, str]]
) -> tuple[Question, ...]:
    def cleaned(text: str) -> str:
        used = retriever.indexes["faq"].frequencies
        return strip_closing_marks(correct_typos(text, lambda words: used(np.array([*map(stem, words)], np.uint32))))

    sentences = split_sentences(message)
    if len(split_words(message)) >= _LONG_WORDS and len(sentences) > 1:
        asking = np.array([each["request"] + each["follow-up"] + each["person"] for each in lexicon().acts(sentences)])
        chosen = [at for at in np.argsort(-asking)[:_MOST_PARTS].tolist() if asking[at] >= asking.max() / 2]
        # What an e-mail's question refers to stands just before it.
        return tuple(
            Question(
                cleaned(sentences[at]), (" ".join(sentences[max(at - 3, 0) : at] or sentences[1:4]), ""), 0.5, True
            )
            for at in chosen
        )
    topic: tuple[str, ...] = ()
    if exchanges and follows >= _MAY_FOLLOW:
        topic = " ".join(asked for asked, _ in exchanges[::-1]), split_passages(exchanges[0][1])[0]
    whole = Question(cleaned(message), topic, follows * bool(topic))
    parts = [part for sentence in sentences for part in _SECOND_QUESTION.split(sentence) if part.strip()]
    if len(parts) < 2:
        return (whole,)
    asked = [(part, own) for part, own in zip(parts, lexicon().acts(parts), strict=True) if _asks(part, own)]
    if len(asked) != _MOST_PARTS:
        return (whole,)
    (first, _), (second, own) = asked
    return whole, Question(cleaned(first), (), 0, True), Question(cleaned(second), (first, ""), own["follow-up"], True)


def _asks(part: str, acts: dict[Act, float]) -> bool:
    return acts["request"] + acts["follow-up"] > 0.5 and not part.endswith((".", "!", "。", "！"))


def _topic(turns: Sequence[str], acts: list[dict[Act, float]]) -> list[tuple[str, str]]:
    """The exchanges back to the visitor's last complete question, latest first, without the courtesies."""
    exchanges: list[tuple[str, str]] = []
    for message, reply, own in zip(turns[-3::-2], turns[-2::-2], acts[1:], strict=False):
        if own["request"] + own["follow-up"] + own["background"] > 0.5:
            exchanges.append((strip_closing_marks(message), reply))
            if own["follow-up"] < 0.5:
                break
    return exchanges
