"""Decides which logged replies wait for the owner's review. `docs/importing.md` states the rules."""

import re
from collections import Counter
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass, field, replace

from chatbot.privacy.details import Detail, details_in, repeats
from chatbot.privacy.names import NAME, names_given, names_used
from chatbot.records import Entry, Source

PUBLIC_AFTER_CONVERSATIONS = 3
REMEMBERED = 20  # names and short codes a conversation; bounds the work for each reply
VOCABULARY_REPLIES = 20_000


@dataclass
class _Evidence:
    """What all the logs together say about each detail."""

    supplied: set[str] = field(default_factory=set)
    conversations: dict[str, set[int]] = field(default_factory=dict)

    def is_private(self, detail: Detail) -> bool:
        if detail.owner == "customer" or detail.key in self.supplied:
            return True
        return detail.owner != "place" and len(self.conversations[detail.key]) < PUBLIC_AFTER_CONVERSATIONS


@dataclass
class _Customer:
    """What one conversation has shown so far of its customer."""

    names: list[str] = field(default_factory=list)
    codes: list[Detail] = field(default_factory=list)

    def shown_in(self, reply: str) -> str:
        if any(re.search(name, reply) for name in self.names[:REMEMBERED]):
            return NAME
        return next((code.kind for code in self.codes[-REMEMBERED:] if repeats(reply, code)), "")


def hold_private(sources: list[Source]) -> list[Source]:
    """The same sources, with `held` naming the detail on every logged reply that carries one customer's."""
    ordinary = _ordinary_words(sources)
    evidence = _Evidence()
    findings = [list(_scan(source.entries, evidence, ordinary)) for source in sources]
    checked = []
    for source, found in zip(sources, findings, strict=True):
        entries = list(source.entries)
        for place, certain, details in found:
            kind = next((detail.kind for detail in details if evidence.is_private(detail)), certain)
            if kind and not entries[place].held:
                entries[place] = replace(entries[place], held=f"a customer's {kind}")
        checked.append(replace(source, entries=entries))
    return checked


def _scan(
    entries: Sequence[Entry], evidence: _Evidence, ordinary: Container[str]
) -> Iterator[tuple[int, str, list[Detail]]]:
    """For each reply that may be private: its place, what it repeats of its customer, and its own details."""
    customer, last = _Customer(), None
    for place, entry in enumerate(entries):
        if entry.kind != "log":
            continue
        context, reply = entry.context, entry.reply
        continues = last is not None and last.dialogue == entry.dialogue and last.reply in context[-2:]
        if not continues:
            customer = _Customer()
        # Counting back from the reply, every other turn is the customer's. Between equals, both sides take that part.
        for back in range(1, 2 if continues else len(context) + 1):
            turn, previous = context[-back], context[-back - 1] if back < len(context) else ""
            if back % 2 == 0:
                customer.names += names_used(turn, ordinary)
                continue
            customer.names += names_given(turn, previous, ordinary)
            if last is not None and continues and turn == last.reply:
                continue  # between equals it was a reply too, and its details are known
            for detail in details_in(turn, previous, by_customer=True):
                if not detail.distinctive:
                    customer.codes += [detail] * (detail.owner == "customer")
                elif detail.owner != "place":
                    evidence.supplied.add(detail.key)
        customer.names += names_used(reply, ordinary)
        details = details_in(reply, context[-1], by_customer=False)
        for detail in details:
            evidence.conversations.setdefault(detail.key, set()).add(entry.dialogue)
            if detail.owner == "customer" and detail.distinctive:
                evidence.supplied.add(detail.key)
            elif detail.owner == "customer":
                customer.codes.append(detail)
        certain = customer.shown_in(reply) if customer.names or customer.codes else ""
        if certain or details:
            yield place, certain, details
        last = entry


def _ordinary_words(sources: list[Source]) -> set[str]:
    """Words that these logs write in lower case more often than not, so that a capital alone makes no name of them."""
    replies = [entry.reply for source in sources for entry in source.entries if entry.kind == "log"]
    counts = Counter(re.findall("[A-Za-z]+", " ".join(replies[:: len(replies) // VOCABULARY_REPLIES + 1])))
    return {word for word, count in counts.items() if word.islower() and count > max(counts[word.capitalize()], 2)}
