"""Stage 4: each candidate's place, and the probability that it is right. A lone candidate can be unlikely."""

from dataclasses import dataclass

import numpy as np

from chatbot.models.judge import Evidence, Head
from chatbot.models.model import Model
from chatbot.ranking.pool import Pool, expected, expit
from chatbot.records import CLAIM, FILLER, Candidate

VERBATIM = 0.99  # the confidence in a reply that a person gave to these very words
TRUSTED_PLACES = (1.0, 0.3, 0.3)  # trust is fitted on the first three replies, with these weights
_GUESSED = 0.65  # the chance that "how much?" out of the blue is about the entry that matches it
_NAMESAKE = 4.0  # logits. It is fixed, since logs hold too few namesakes to learn it from
_FAR_SURER = 0.25
_WIDEST_LEAD = 4.0  # logits


def head_name(pool: Pool, job: str, verified: bool = True) -> str:
    """A word model of the user's own has no verifier, and its FAQs are judged by heads that need none."""
    return f"{pool.kind} {job}{'' if verified and 'IMN' in pool.evidence else ' without IMN'}"


@dataclass(frozen=True)
class Hedged:
    """An FAQ's head that weighs IMN's verdict and one that does not, mixed by how far IMN is to be relied on."""

    verified: Head
    plain: Head

    def score(self, evidence: Evidence) -> np.ndarray:
        share = evidence["reliance on IMN"]
        return share * self.verified.score(evidence) + (1 - share) * self.plain.score(evidence)


def _head_for(model: Model, pool: Pool, job: str) -> Head | Hedged:
    head = model.judge.head(head_name(pool, job))
    if "reliance on IMN" not in pool.evidence:
        return head
    return Hedged(head, model.judge.head(head_name(pool, job, verified=False)))


def order(head: Head | Hedged, pool: Pool) -> Pool:
    """Best first, with each reply's lead over the best other one."""
    scores = pool.evidence["first score"] + head.score(pool.evidence)
    first, second = np.sort(np.append(scores, -np.inf))[[-1, -2]]
    lead = np.clip(scores - np.where(scores == first, second, first), -_WIDEST_LEAD, _WIDEST_LEAD)
    pool = pool.adding({"score": scores, "lead": np.sign(lead) * np.log1p(np.abs(lead))})
    if pool.kind == "log":
        lookups = np.array([entry.held in (CLAIM, FILLER) for entry in pool.entries])
        pool = pool.adding({"lookup next": expected(lookups, scores), **pool.consensus("last scores agree", scores)})
    return pool.keeping(np.lexsort((-scores, -pool.evidence["verbatim"])))


def _is_guess(pool: Pool) -> np.ndarray | bool:
    """Whether the message follows nothing, and lacks what each stored question is about."""
    if pool.kind == "log":
        return False
    return (pool.evidence["refers to nothing"] > 0.5) & (pool.evidence["question's words not asked"] > 0.5)


def judge(model: Model, pool: Pool) -> list[Candidate]:
    pool = order(_head_for(model, pool, "order"), pool)
    # All texts with no known token look alike to the models, so only their spelling can match them.
    readable = model.words.knows(pool.turns[-1]) | (pool.evidence.get("words in the entry", 0) > 0.5)
    trust = _head_for(model, pool, "trust").score(pool.evidence)
    found = expit(trust - _NAMESAKE * pool.evidence.get("namesake", 0)) * readable
    found *= np.where(_is_guess(pool), _GUESSED, 1)
    found = np.where(pool.evidence["verbatim"] > 0, VERBATIM, found)
    confidences = (found * [entry.held != CLAIM for entry in pool.entries]).tolist()  # a claim is never right unchecked
    rows = np.array(list(pool.evidence.values())).T.tolist()
    candidates = [
        Candidate(entry, confidence, dict(zip(pool.evidence, row, strict=True)), matched)
        for entry, confidence, row, matched in zip(pool.entries, confidences, rows, pool.matched, strict=True)
    ]
    # The order favours the likeliest kind of reply, but one that is far likelier to be right goes first.
    surest = max(candidates[: len(TRUSTED_PLACES)], key=lambda each: each.confidence)
    if surest.confidence > found[0] + _FAR_SURER:
        candidates.sort(key=lambda each: each is not surest)
    return candidates
