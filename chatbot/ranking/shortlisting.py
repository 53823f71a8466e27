"""Between recall and IMN: the likeliest distinct replies, by a first score from the evidence that is cheap."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from chatbot.models.judge import Judge
from chatbot.ranking.namesakes import namesake_evidence
from chatbot.ranking.pool import Pool, expected, expit
from chatbot.records import Entry
from chatbot.text.segmenting import plain_form

SHORTLIST = {"faq": 8, "log": 6}
# Chosen on the development logs, in units of the policy's logits.
_SUBJECT_WORTH, _SITUATION_WORTH = 20, 12
_PRIOR_WITH_POLICY, _PRIOR_WITHOUT = 2.0, 0.55
_NEAR = 0.5  # a cosine that no change of case or marks brings a text below
_SAME_SUBJECT = 0.7  # the overlap at which two conversations are as likely as not about one thing


def shortlist(judge: Judge, pool: Pool, history: Sequence[str], size: int | None = None) -> Pool:
    """The best entry for each of the likeliest replies."""
    scores, ranks = judge.head(f"{pool.kind} shortlist").score(pool.evidence), np.argsort(-pool.evidence["recall"])
    bonus = _priors(pool, scores) if pool.kind == "log" else {}
    first, verbatim = scores + bonus.get("prior", 0), _verbatim(pool, history)
    pool = pool.adding({"first score": first, "verbatim": verbatim, "recall rank": 1 + ranks.argsort()})
    distinct: dict[str, int] = {}
    for row in np.lexsort((-first, -verbatim)).tolist():
        distinct.setdefault(pool.entries[row].reply, row)
    pool = pool.adding(bonus | pool.consensus("first scores agree", 2 * scores))
    pool = pool.keeping(list(distinct.values())[: size or SHORTLIST[pool.kind]])
    return pool.adding(namesake_evidence(pool)) if pool.kind == "log" else pool


def _priors(pool: Pool, scores: np.ndarray) -> dict[str, np.ndarray]:
    """Favour what the policy expects, what was said in a like situation and, when the likely replies state figures
    such as an address, what was said of the same subject.

    The weights are fixed: those fitted to the few, inexact labels that logs give did worse.
    """
    found = pool.evidence
    figures, subject = found["lasting figure"], found["subject and names"]
    surely, nearness = expit(15 * (subject - _SAME_SUBJECT)), (subject / max(subject.max(), 0.01)) ** 2
    served = np.array([not entry.held for entry in pool.entries])  # one that waits has another customer's figures
    fact = _SUBJECT_WORTH * expected(figures, scores) * figures * surely * nearness * served
    usual = _SITUATION_WORTH * found["same situation"] + found.get("policy's chance", 0)
    worth = _PRIOR_WITH_POLICY if "policy" in found else _PRIOR_WITHOUT
    return {
        "fact for this subject": fact / 2,
        "prior": worth * (fact + usual - usual.max()),
        "same subject": surely,
        "figure of the same subject": figures * surely,
        "subject above the usual": subject - np.median(subject),
    }


def _verbatim(pool: Pool, history: Sequence[str]) -> np.ndarray:
    """Above 0 where a person gave the reply to these very words. The longest match is best, then the owner's own."""
    plain = cache(plain_form)

    def match(entry: Entry) -> float:
        turns = entry.context[::-1] if entry.kind == "log" else (entry.question,)
        enough = entry.kind == "faq" or min(len(history), 3) <= len(turns) <= len(history)
        same = enough and all(plain(own) == plain(turn) for own, turn in zip(turns, history[::-1], strict=False))
        return same * (len(entry.context) + entry.edited / 2)

    near = pool.evidence["same message" if pool.kind == "log" else "same meaning"] > _NEAR
    matches = np.array([match(entry) if may else 0 for entry, may in zip(pool.entries, near.tolist(), strict=True)])
    return matches * (matches >= int(matches.max()))
