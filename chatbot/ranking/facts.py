"""Evidence on whether a logged reply is about the same thing as the conversation: another place's address is wrong."""

import numpy as np
import torch

from chatbot.recall.topics import Phrases
from chatbot.text.bags import Bags, look_up
from chatbot.text.phrases import NUMBER

_TINY = 1e-6
_SPAN_OF_AGE = np.searchsorted([1, 2, 4, 6], np.arange(256), "right")  # the last turn, the one before, then pairs
_SPANS = 5


def fact_evidence(history: Phrases, contexts: Phrases, replies: Phrases) -> dict[str, np.ndarray | float]:
    """Compare the live history with each entry's stored context and reply."""
    count = len(history.ages)
    # The place in the history, from 1, of each stored phrase; 0 where the history lacks it.
    in_context, in_reply = (
        look_up(history.bags.terms, np.arange(1, count + 1), each.bags.terms) for each in (contexts, replies)
    )
    shared = np.flatnonzero(in_context)
    rows, places = contexts.bags.rows[shared], in_context[shared] - 1
    in_its_reply = np.zeros((replies.bags.size, count + 1), bool)
    in_its_reply[replies.bags.rows, in_reply] = True
    columns: dict[str, np.ndarray | float] = {}

    def compare(name: str, live: np.ndarray, stored: np.ndarray) -> np.ndarray:
        """The share of each side's weight that the other side has too, and the products [entries, history]."""
        products = np.zeros((contexts.bags.size, count + 1), np.float32)
        products[rows, places] = live[places] * stored[shared]
        live_total, stored_total = (live**2).sum(), contexts.bags.totals(stored**2)
        known = in_its_reply[:, 1:].copy()
        known[rows, places] = True
        columns[f"{name}: cosine"] = products.sum(1) / np.sqrt(live_total * stored_total + _TINY)
        columns[f"{name}: live found"] = (known * live**2).sum(1) / (live_total + _TINY)
        columns[f"{name}: stored found"] = np.bincount(rows, stored[shared] ** 2, len(known)) / (stored_total + _TINY)
        return products

    compare("message", *(each.bags.weights * (each.ages == 0) for each in (history, contexts)))
    compare("words", *(each.bags.weights * each.fading(0.75) for each in (history, contexts)))
    for name, rate in (("recent names", 0.65), ("names", 0.92)):
        live, stored = (
            each.specific * np.where(each.marks & NUMBER, np.float32(0.5), 1) * each.fading(rate)
            for each in (history, contexts)
        )
        strongest = np.sort(compare(name, live, stored), 1)
        columns[f"{name}: strongest"] = strongest[:, -1]
        columns[f"{name}: strongest five"] = np.sqrt(strongest[:, -5:].sum(1))
        columns[f"{name}: in the reply"] = np.sqrt((in_its_reply[:, 1:] * live**2).sum(1))
        columns[f"{name}: live"] = np.sqrt((live**2).sum())
        columns[f"{name}: never stored"] = np.sqrt((live**2 * history.unseen).sum())
        columns[f"{name}: stored, not live"] = np.sqrt(contexts.bags.totals(stored**2 * (in_context == 0)))
    compare("subjects", *(each.specific * np.sqrt(each.echoed) * each.fading(0.85) for each in (history, contexts)))

    # Turn by turn, since the subject is usually what was named last.
    live, stored = (each.specific**2 * (each.marks & NUMBER == 0) for each in (history, contexts))
    known = in_its_reply[:, 1:].copy()
    known[rows, places] = True
    live_span, stored_span = _SPAN_OF_AGE[history.ages], _SPAN_OF_AGE[contexts.ages]
    cells = contexts.bags.rows * _SPANS + stored_span
    stored_all = np.bincount(cells, stored, len(known) * _SPANS).reshape(-1, _SPANS)
    stored_found = np.bincount(cells[shared], stored[shared], len(known) * _SPANS).reshape(-1, _SPANS)
    live_all = np.bincount(live_span, live, _SPANS)[None]
    live_found = np.stack([known[:, live_span == span] @ live[live_span == span] for span in range(_SPANS)], 1)
    for side, found, total in (("live", live_found, live_all), ("stored", stored_found, stored_all)):
        naming = 1 - np.exp(-total / 1.5)
        latest = naming * np.cumprod(np.pad(1 - 0.8 * naming[:, :-1], ((0, 0), (1, 0)), constant_values=1), 1)
        columns[f"{side} subject found"] = (latest * found / (total + 0.3)).sum(1) / (latest.sum(1) + _TINY)
        columns[f"{side} turn best found"] = (found / (total + 1)).max(1)
        for span in range(_SPANS - 1):
            columns[f"{side} names found {span}"] = np.sqrt(found[:, span])
            columns[f"{side} names missing {span}"] = np.sqrt(np.maximum(total - found, 0)[:, span])

    stated, unsupported, number = replies.specific**2, in_reply == 0, replies.marks & NUMBER > 0
    columns["facts"] = np.sqrt(replies.bags.totals(stated))
    columns["new facts"] = np.sqrt(replies.bags.totals(stated * unsupported))
    columns["new numbers"] = np.sqrt(replies.bags.totals(stated * unsupported * number))
    columns["echoes of another conversation"] = np.sqrt(replies.bags.totals(stated * unsupported * replies.echoed**2))
    columns["reply's words in the history"] = replies.bags.totals(replies.bags.unit().weights ** 2 * ~unsupported)
    return columns


def fact_bags(replies: Phrases) -> Bags:
    return Bags(replies.bags.size, replies.bags.rows, replies.bags.terms, replies.specific)


def shared_facts(replies: Phrases) -> np.ndarray:
    """[replies, replies]: the cosine of their names and numbers."""
    facts = torch.from_numpy(fact_bags(replies).unit().dense())
    return (facts @ facts.T).numpy()
