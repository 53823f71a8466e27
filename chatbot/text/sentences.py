"""Text to sentences: the passages of an answer, and the parts of a long message."""

import math
import re

from chatbot.records import chunks

MOST_PASSAGES = 32  # of one answer, which bounds the cost of a whole article
_LEAST_CHARACTERS = 12  # "Yes." and list numbers say nothing alone, and join the next sentence
_BREAK = re.compile(r"(?<=[.!?])(?<!\b[A-Za-z]\.)(?<!\b[DM]r\.)\s+|(?<=[。！？])|(?<=[!?])(?=[\u3400-\u9fff])|\n")
_ADDRESS = re.compile(r"\]\([^)\s]*\)|https?://[!-~]*[\w/]", re.ASCII)
_MARKUP = re.compile(r"[*#>`\[\]|]+")


def split_sentences(text: str) -> list[str]:
    return [sentence for part in _BREAK.split(text) if (sentence := part.strip())]


def split_passages(answer: str) -> list[str]:
    """At least one. Addresses and markup are left out: they are many tokens with little meaning."""
    passages: list[str] = []
    for sentence in split_sentences(_MARKUP.sub("", _ADDRESS.sub("", answer))):
        if passages and len(passages[-1].encode()) < _LEAST_CHARACTERS:
            passages[-1] += f" {sentence}"
        else:
            passages.append(sentence)
    return [" ".join(run) for run in chunks(passages, math.ceil(len(passages) / MOST_PASSAGES) or 1)] or [answer]
