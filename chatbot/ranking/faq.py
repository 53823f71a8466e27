"""Recall from an FAQ, and the evidence for each answer. The stored question decides, not the answer's text."""

from itertools import compress

import numpy as np
import torch

from chatbot.ranking.codes import contradicted
from chatbot.ranking.pool import Pool, Query, in_language, table
from chatbot.recall.library import Library
from chatbot.recall.profiles import ASKED, SAID, vectors_of
from chatbot.recall.shelf import dense_keys, weigh_spellings
from chatbot.records import numbered
from chatbot.text.folding import is_chinese
from chatbot.text.spelling import spellings

DENSE, LEXICAL = 96, 32  # entries recalled each way
SPELLING_SHARE = {False: 0.25, True: 0.4}  # in Chinese a character is nearly a word
POWER = 3
RIDGE = 0.1


def recall_faq(library: Library, query: Query, without: int | None = None) -> Pool | None:
    """One row an answer, shown by its nearest question. `without` leaves out the entry with that digest."""
    shelf, model, message = library.shelves["faq"], library.model, query.turns[-1]
    rows = np.concatenate([
        shelf.dense.search(dense_keys("faq", query.vectors[None])[0], DENSE),
        shelf.lexical_search(weigh_spellings(model, shelf.usage, spellings([message])), LEXICAL)[0],
    ])  # fmt: skip
    entries, profiles = library.read(shelf, rows[shelf.digests[rows] != without])
    if not entries:
        return None
    vectors, wrong = vectors_of(profiles), contradicted(message, entries)
    kept = in_language(message, entries, (vectors[:, ASKED] @ query.vectors[ASKED]).numpy())
    kept &= np.array([entry.reply not in wrong for entry in entries])
    if not kept.any():
        return None
    entries, vectors = list(compress(entries, kept)), vectors[kept]

    # Row 0 is the message; the others are stored questions.
    meanings = torch.cat([query.vectors[None, ASKED], vectors[:, ASKED]])
    texts = [message, *(entry.question for entry in entries)]
    terms = torch.from_numpy(weigh_spellings(model, shelf.usage, spellings(texts)).dense())
    dense, spelled = meanings @ meanings.T, terms @ terms.T
    blended = dense.lerp(spelled, SPELLING_SHARE[is_chinese(message)]).clamp(min=0)
    # Kernel ridge regression from these questions to their answers. Solved for each message, it needs no refit.
    kernel = blended**POWER
    votes = torch.linalg.solve(kernel[1:, 1:] + RIDGE * torch.eye(len(entries)), kernel[1:, 0]).numpy()

    numbers = numbered(entry.reply for entry in entries)
    member = np.arange(len(numbers))[:, None] == [numbers[entry.reply] for entry in entries]  # [answers, entries]
    near = np.where(member, blended[0, 1:].numpy(), 0)
    nearest, second = np.where(member, near, -1).argmax(1), np.sort(np.pad(near, ((0, 0), (1, 0))))[:, -2]
    present = (terms > 0).float()
    covered = (torch.from_numpy(member).float() @ present[1:]).clamp(max=1) @ terms[0] ** 2

    def best(values: torch.Tensor) -> np.ndarray:
        return np.where(member, values.numpy(), -1).max(1)

    columns = {
        "ridge": np.where(member, votes, 0).sum(1),
        "meaning": best(dense[0, 1:]),
        "spelling": best(spelled[0, 1:]),
        "nearest": near.max(1),
        "second": np.where(member.sum(1) > 1, second, 0.8 * near.max(1)),
        "message covered": covered.numpy(),
        "question covered": best(terms[1:] ** 2 @ present[0]),
        "answer meaning": (vectors[:, SAID] @ meanings[0]).numpy()[nearest],
    }
    evidence = table(columns, len(numbers))
    order = np.argsort(-columns["nearest"], kind="stable")
    shown = [entries[number] for number in nearest[order]]
    return Pool("faq", query, shown, columns["nearest"][order], evidence[order], np.zeros((0, len(shown), len(shown))))
