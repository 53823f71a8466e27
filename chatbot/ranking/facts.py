"""Evidence on whether a logged reply is about the same thing as the conversation: another place's address is wrong."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch

from chatbot.recall.lexical import TermCounts
from chatbot.recall.topics import VIEWS, Phrases
from chatbot.text.bags import find
from chatbot.text.phrases import NUMBER, joined, terms_of

_TINY = 1e-6
_NAMES = slice(2, None)  # of the VIEWS


def context_evidence(
    history: Phrases, contexts: Sequence[np.ndarray], sizes: np.ndarray, replies: Phrases, counted: TermCounts
) -> dict[str, np.ndarray]:
    """Compare the live history with each entry's stored context.

    The index has the contexts' `sizes`, so only the few phrases that they share with the history are weighed here.
    """
    found, rows = joined(contexts)
    shared, places = find(history.bags.terms, terms_of(found))
    rows, live = rows[shared], history.views()
    stored = np.zeros((len(VIEWS), len(contexts), live.shape[1] + 1), np.float32)  # never without a column
    stored[:, rows, places] = Phrases.of_joined(found[shared], rows, len(contexts), counted).views()
    live = np.append(live, np.zeros((len(VIEWS), 1), np.float32), 1)
    in_reply = np.zeros(stored.shape[1:], np.float32)
    said, said_places = find(history.bags.terms, replies.bags.terms)
    in_reply[replies.bags.rows[said], said_places] = 1
    known = in_reply.copy()
    known[rows, places] = 1

    squares, products = live**2, stored * live[:, None]
    live_total, stored_found = squares.sum(1, keepdims=True), np.einsum("veh,veh->ve", stored, stored)
    stored_total = np.maximum(sizes.T, stored_found)  # the counts may have moved since an entry was indexed
    strongest = np.sort(products[_NAMES])
    of_all = {
        "cosine": np.einsum("veh->ve", products) / np.sqrt(live_total * stored_total + _TINY),
        "live found": np.einsum("vh,eh->ve", squares, known) / (live_total + _TINY),
        "stored found": stored_found / (stored_total + _TINY),
    }
    of_names = {
        "strongest": strongest[..., -1],
        "strongest five": np.sqrt(strongest[..., -5:].sum(2)),
        "in the reply": np.sqrt(np.einsum("vh,eh->ve", squares[_NAMES], in_reply)),
        "live": np.sqrt(live_total[_NAMES, 0]),
        "never stored": np.sqrt((squares[_NAMES, :-1] * history.unseen).sum(1)),
        "stored, not live": np.sqrt(stored_total - stored_found)[_NAMES],
    }
    return {
        f"{view}: {name}": column
        for views, measures in ((list(VIEWS), of_all), (list(VIEWS)[_NAMES], of_names))
        for name, columns in measures.items()
        for view, column in zip(views, columns, strict=True)
    }


def reply_evidence(history: Phrases, replies: Phrases) -> dict[str, np.ndarray]:
    """What each reply states that the history does not."""
    bags, unsupported = replies.bags, np.ones(len(replies.ages), bool)
    unsupported[find(history.bags.terms, bags.terms)[0]] = False
    stated = replies.specific**2
    new = stated * unsupported
    return {
        "facts": np.sqrt(bags.totals(stated)),
        "new facts": np.sqrt(bags.totals(new)),
        "new numbers": np.sqrt(bags.totals(new * (replies.marks & NUMBER > 0))),
        "echoes of another conversation": np.sqrt(bags.totals(new * replies.echoed**2)),
        "reply's words in the history": bags.totals(bags.unit().weights ** 2 * ~unsupported),
    }


def shared_facts(replies: Phrases) -> np.ndarray:
    """[replies, replies]: the cosine of their names and numbers."""
    facts = torch.from_numpy(replace(replies.bags, weights=replies.specific).unit().dense())
    return (facts @ facts.T).numpy()
