"""Evidence on whether a logged reply is about the same thing as the conversation: another place's address is wrong."""

from dataclasses import replace

import numpy as np
import torch

from chatbot.recall.topics import Phrases
from chatbot.text.bags import look_up
from chatbot.text.phrases import NUMBER

_TINY = 1e-6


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

    stated, unsupported, number = replies.specific**2, in_reply == 0, replies.marks & NUMBER > 0
    columns["facts"] = np.sqrt(replies.bags.totals(stated))
    columns["new facts"] = np.sqrt(replies.bags.totals(stated * unsupported))
    columns["new numbers"] = np.sqrt(replies.bags.totals(stated * unsupported * number))
    columns["echoes of another conversation"] = np.sqrt(replies.bags.totals(stated * unsupported * replies.echoed**2))
    columns["reply's words in the history"] = replies.bags.totals(replies.bags.unit().weights ** 2 * ~unsupported)
    return columns


def shared_facts(replies: Phrases) -> np.ndarray:
    """[replies, replies]: the cosine of their names and numbers."""
    facts = torch.from_numpy(replace(replies.bags, weights=replies.specific).unit().dense())
    return (facts @ facts.T).numpy()
