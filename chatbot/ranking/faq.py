"""Recall from an FAQ, and the evidence for each answer. The stored question decides, not the answer's text."""

from itertools import compress

import numpy as np
import torch
from torch.nn.functional import normalize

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
READER_SHARE = 0.7  # of the meaning, which then counts for more
SPELLING_SHARE_WITH_READER = 0.17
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
    alike, spelling_share = meanings @ meanings.T, SPELLING_SHARE[is_chinese(message)]
    if library.reader:
        read = [library.reader.begin(message).result(), *(library.readings[entry.digest] for entry in entries)]
        readings = normalize(torch.from_numpy(np.stack(read)).float())
        alike, spelling_share = alike.lerp(readings @ readings.T, READER_SHARE), SPELLING_SHARE_WITH_READER
    blended = alike.lerp(terms @ terms.T, spelling_share).clamp(min=0)
    # Kernel ridge regression from these questions to their answers. Solved for each message, it needs no refit.
    kernel = blended**POWER
    votes = torch.linalg.solve(kernel[1:, 1:] + RIDGE * torch.eye(len(entries)), kernel[1:, 0]).numpy()

    numbers = numbered(entry.reply for entry in entries)
    member = np.arange(len(numbers))[:, None] == [numbers[entry.reply] for entry in entries]  # [answers, entries]
    near = np.where(member, blended[0, 1:].numpy(), -1)
    nearest = near.argmax(1)
    # Where answers tend to restate their questions, an answer's own text is worth hearing.
    answers = vectors[nearest, SAID]
    telling = 0.7 * max(float((answers * vectors[nearest, ASKED]).sum(1).mean()) - 0.3, 0)
    hints = (answers @ meanings[0]).numpy()
    # Few columns, since a judge that reads more learns the habits of its training FAQs.
    columns: dict[str, np.ndarray | float] = {
        "votes": np.sqrt(np.where(member, votes, 0).sum(1).clip(0) + 0.01) + telling * (hints - hints.mean()),
        "nearest": near.max(1),
        "phrasings an answer": np.log(len(entries) / len(numbers)),
        "answers": np.log(len(numbers)),
        "message length": np.log(len(query.messages[-1].ids)),
    }
    evidence = table(columns, len(numbers))
    order = np.argsort(-near.max(1), kind="stable")
    shown = [entries[number] for number in nearest[order]]
    return Pool("faq", query, shown, near.max(1)[order], evidence[order], np.zeros((0, len(shown), len(shown))))
