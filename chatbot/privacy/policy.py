"""Decides which logged replies are served. `docs/importing.md` states the rules."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Container, Iterable, Mapping, Sequence
from statistics import fmean
from typing import Literal, NamedTuple

from chatbot.privacy import details, names
from chatbot.privacy.claims import chances
from chatbot.privacy.masks import has_mask
from chatbot.privacy.recurrence import Key, adds_figure, key_of, recurring
from chatbot.records import CLAIM, DISMISSED, FILLER, MASK, PERSONAL, RARE, REWORDED

# On STAR's development set, claims start to pass at 0.55 and many more routine replies are held at 0.42.
CLAIM_FROM = 0.45
FILLER_FROM = 0.5
_CONTEXTS_READ = 12  # for one wording
_VOCABULARY_REPLIES = 20_000

Standing = Literal["", "trusted", "approved", "dismissed", "replaced"]
Contexts = Callable[[list[int]], Mapping[int, Sequence[str]]]  # gives the turns before these entries' replies


class Logged(NamedTuple):
    """A logged entry, as far as the policy reads it."""

    id: int
    reply: str
    customers: Collection[int]  # those who were given it; their conversations, where the log does not name them
    standing: Standing = ""


class Status(NamedTuple):
    held: str = ""
    stand_in: int = 0  # the id of an entry whose wording is served in this one's place


def screen(entries: Iterable[Logged], contexts: Contexts) -> dict[int, Status]:
    """Each entry's status. A "replaced" one gets none: the owner has chosen what stands in for it."""
    ordered = sorted(entries)
    dismissed = {entry.reply for entry in ordered if entry.standing == "dismissed"}
    statuses, allowed, copies = {}, dict[str, int](), dict[str, list[Logged]]()
    for entry in ordered:
        vouched = entry.standing == "approved" or (entry.standing == "trusted" and entry.reply not in dismissed)
        if vouched and not has_mask(entry.reply):
            statuses[entry.id] = Status()
            allowed.setdefault(entry.reply, entry.id)
        else:
            copies.setdefault(entry.reply, []).append(entry)
    verdicts = _judge(copies, dismissed, contexts) if copies else {}
    for reply, found in copies.items():
        status = verdicts[reply]
        if status.held not in ("", CLAIM, DISMISSED) and reply in allowed:
            status = Status(status.held, allowed[reply])
        statuses.update((entry.id, status) for entry in found if entry.standing != "replaced")
    return statuses


def _judge(copies: Mapping[str, list[Logged]], dismissed: Container[str], contexts: Contexts) -> dict[str, Status]:
    keys = {reply: key_of(reply) for reply in copies}
    wordings: dict[Key, list[str]] = {}
    for reply, key in keys.items():
        wordings.setdefault(key, []).append(reply)
    held = _forbidden(wordings, dismissed)
    heard_by = {
        key: {customer for reply in replies for entry in copies[reply] for customer in entry.customers}
        for key, replies in wordings.items()
    }
    routine = recurring(heard_by)
    passed = {reply: copies[reply] for key in routine for reply in wordings[key] if reply not in held}
    held |= dict.fromkeys(_personal(passed, contexts, _ordinary_words(list(copies))), PERSONAL)

    stand_ins: dict[Key, int] = {}
    for key in sorted(routine, key=len):  # so that the fullest wording is the last to claim a longer one
        ranked = sorted((reply for reply in wordings[key] if reply not in held), key=lambda reply: -len(copies[reply]))
        served = next((entry.id for reply in ranked for entry in copies[reply] if not entry.standing), 0)
        if served:
            stand_ins |= {other: served for other in (key, *routine[key]) if not adds_figure(other, key)}
    statuses = {}
    for reply, key in keys.items():
        reason = held.get(reply, "" if key in routine else REWORDED if key in stand_ins else RARE)
        statuses[reply] = Status(reason, stand_ins.get(key, 0) if reason in (REWORDED, PERSONAL, MASK) else 0)
    return statuses


def _forbidden(wordings: Mapping[Key, list[str]], dismissed: Container[str]) -> dict[str, str]:
    """The replies that wait however often they recur. One also counts as a claim if its near copies mostly do."""
    replies = [reply for alike in wordings.values() for reply in alike]
    judged, held = dict(zip(replies, chances(replies), strict=True)), {}
    for alike in wordings.values():
        usual = fmean(judged[reply].claim for reply in alike)
        for reply in alike:
            if max(usual, judged[reply].claim) >= CLAIM_FROM:
                held[reply] = CLAIM
            elif reply in dismissed:
                held[reply] = DISMISSED
            elif judged[reply].filler >= FILLER_FROM:
                held[reply] = FILLER
            elif has_mask(reply):
                held[reply] = MASK
    return held


def _personal(copies: Mapping[str, list[Logged]], contexts: Contexts, ordinary: Container[str]) -> list[str]:
    """The replies with a name or a detail that is worded as a customer's, or that came from one."""
    read = {reply: [entry.id for entry in found[:_CONTEXTS_READ]] for reply, found in copies.items()}
    turns = contexts([key for keys in read.values() for key in keys])
    return [reply for reply, keys in read.items() if _is_personal(reply, [turns[key] for key in keys], ordinary)]


def _is_personal(reply: str, contexts: list[Sequence[str]], ordinary: Container[str]) -> bool:
    if names.addresses_by_name(reply, ordinary) or any(names.repeats_name(reply, each, ordinary) for each in contexts):
        return True
    if not (found := details.details_in(reply)):
        return False
    if details.worded_as_theirs(reply) or details.speaks_of_records(reply):
        return True
    # Counting back from the reply, every other turn is the customer's. Now and then one types the shop's own number.
    theirs = sum(
        details.speaks_of_records(context[-1]) or any(found & details.supplied_in(turn) for turn in context[::-2])
        for context in contexts
    )
    return 4 * theirs >= len(contexts)


def _ordinary_words(replies: Sequence[str]) -> set[str]:
    """Words that these logs write in lower case more often than not, so that a capital alone makes no name of them."""
    counts = Counter(re.findall("[A-Za-z]+", " ".join(replies[:: len(replies) // _VOCABULARY_REPLIES + 1])))
    return {word for word, count in counts.items() if word.islower() and count > max(counts[word.capitalize()], 2)}
