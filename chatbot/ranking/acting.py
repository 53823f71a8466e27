"""Stage 5: from judged candidates and the owner's settings to one of the five actions."""

import math
from collections.abc import Sequence
from dataclasses import replace

from chatbot import defaults
from chatbot.models.lexicon import Act, lexicon
from chatbot.ranking.reading import COURTESIES, Query
from chatbot.records import CLAIM, FILLER, Candidate, Reply
from chatbot.store.state import Settings
from chatbot.text.choices import offer
from chatbot.text.segmenting import plain_form

# Chosen on the development tasks.
_LOOKUP_NEXT = 0.4  # the share of the likely replies that must need a lookup for the turn to be a person's
_LEAST_FIT = -1.0  # the logit, that the first logged reply is of the right kind, below which the message is off topic
_SUGGESTED_TOGETHER, _SUGGESTED_ALONE = 0.2, 0.01  # the least chance that the answer is among them, and is each
_SECOND_ANSWER = 0.65
_SUGGESTIONS = 3


def act(query: Query, verdicts: Sequence[list[Candidate]], settings: Settings) -> Reply:
    """`verdicts` has a list for each of the query's questions, and one for the logs."""
    threshold = defaults.THRESHOLD if settings.threshold is None else settings.threshold
    distinct: dict[str, Candidate] = {}
    for verdict in sorted(verdicts, key=lambda each: -_priority(query, each[0], threshold)):
        for candidate in verdict:
            distinct.setdefault(candidate.text, candidate)
    candidates = tuple(distinct.values())
    reply = Reply(None, "", candidates[0].confidence if candidates else 0.0, candidates)

    def worded(name: str) -> str:
        return getattr(settings, key := f"{name}_{query.language}") or defaults.WORDING[key]

    aside, lookup = _aside(query), bool(candidates) and _needs_lookup(candidates[0])
    best = next(filter(_served_text, candidates), None)
    sure = best if best and best.confidence >= threshold else None
    if settings.style == "open" and aside != "person" and not (sure and sure.entry.kind == "faq"):
        if best := _small_talk(query, candidates):
            return replace(reply, action="answer", text=_served_text(best), message=_served_text(best))
    elif sure and not lookup and (not aside or _is_stored_for(aside, sure)):
        text = min((_served_text(sure), *sure.entry.wordings), key=query.given.count)
        matched = sure.entry.question if sure.entry.kind == "faq" else None
        message = "\n\n".join([text, *_second_answer(verdicts, sure, threshold)])
        return replace(reply, action="answer", text=text, message=message, matched=matched)
    if aside == "person" or (lookup and _fit(candidates[0]) >= _LEAST_FIT):
        return replace(reply, action="handoff", message=worded("contact"))
    if aside:
        return replace(reply, action="courtesy", message=worded(aside))
    likely = [each for each in candidates if each.entry.kind == "faq" and each.confidence >= _SUGGESTED_ALONE]
    likely = [each for each in likely if each is likely[0] or not each.evidence["other language"]]
    if likely and sum(each.confidence for each in likely[:_SUGGESTIONS]) >= _least_for_suggestions(likely[0]):
        questions = tuple(dict.fromkeys(each.entry.question for each in likely[:_SUGGESTIONS]))
        return replace(reply, action="clarify", message=offer(questions, query.language), suggestions=questions)
    return replace(reply, action="decline", message=worded("decline"))


def _priority(query: Query, first: Candidate, threshold: float) -> float:
    """An FAQ's answer leads, since the owner wrote it to be served.

    A surer log may know better only on a follow-up, or where IMN doubts that answer.
    """
    if first.entry.kind == "log" or first.confidence < threshold:
        return first.confidence
    follow_up = len(query.turns) > 1 and query.acts["follow-up"] > 0.5
    doubted = follow_up or first.evidence.get("IMN", 0) < 0
    return first.confidence + (not doubted or bool(first.evidence["verbatim"]))


def _least_for_suggestions(first: Candidate) -> float:
    """No answer seems likely to "how big is it?" out of the blue, and asking what was meant is still right."""
    return _SUGGESTED_TOGETHER * (1 - first.evidence["refers to nothing"] / 2)


def _served_text(candidate: Candidate) -> str:
    """Empty for a reply that waits, unless another wording of it is served."""
    return candidate.entry.stand_in if candidate.entry.held else candidate.text


def _needs_lookup(first: Candidate) -> bool:
    return first.entry.held in (CLAIM, FILLER) or first.evidence.get("lookup next", 0) >= _LOOKUP_NEXT


def _fit(logged: Candidate) -> float:
    return logged.evidence["score"] - logged.evidence["prior"] + 10 * logged.evidence["verbatim"]


def _small_talk(query: Query, candidates: Sequence[Candidate]) -> Candidate | None:
    """The best logged reply that has not been said yet, says something on the subject, and stands alone.

    The weights were chosen by reading conversations with bots of Ubuntu and Chinese chats.
    """

    def worth(each: Candidate) -> float:
        evidence = each.evidence
        content = 1.5 * min(evidence["reply length"], 2.5) + 4 * evidence["reply like message"]
        tied = evidence["echoes of another conversation"] + math.log(len(each.entry.context))
        # The judge's prior is left out, since it favours stock replies.
        fit = _fit(each) + 7 * evidence["same situation"] + 5 * evidence["same message"]
        return fit + content - tied

    said = {"", *map(plain_form, (*query.given, query.turns[-1]))}
    fresh = [each for each in candidates if each.entry.kind == "log" and plain_form(_served_text(each)) not in said]
    return max(fresh, key=worth, default=None)


def _aside(query: Query) -> Act | None:
    """What the whole message is, if it is a courtesy or asks for a person."""
    if query.acts["person"] > 0.5:
        return "person"
    return max(COURTESIES, key=query.acts.__getitem__) if sum(map(query.acts.__getitem__, COURTESIES)) > 0.5 else None


def _is_stored_for(aside: Act, best: Candidate) -> bool:
    """Whether the entry answers such a message. In a log, "yes" or "thanks" can lead to anything."""
    if best.evidence["verbatim"] or (best.entry.kind == "log" and aside != "person"):
        return True
    acts = lexicon().acts([best.entry.question])[0]
    return sum(map(acts.__getitem__, COURTESIES if aside in COURTESIES else [aside])) > 0.2


def _second_answer(verdicts: Sequence[list[Candidate]], best: Candidate, threshold: float) -> list[str]:
    """The other answer, when a message asks two things and both are known."""
    firsts = [verdict[0] for verdict in verdicts if verdict[0].evidence.get("part of the message")]
    sure = [each.text for each in firsts if each.confidence >= max(threshold, _SECOND_ANSWER)]
    return [text for text in sure if text != best.text] if best.text in (each.text for each in firsts) else []
