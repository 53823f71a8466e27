"""Puts a chat export's messages in the order in which they were sent."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from pathlib import Path

from chatbot import limits
from chatbot.errors import ChatbotError
from chatbot.sources.dialogues import Collector
from chatbot.sources.speakers import Message, role_of
from chatbot.sources.times import seconds_of

Reading = dict[int, float]  # the times by line


def readings_of(path: Path, times: Mapping[int, str]) -> list[Reading]:
    """The times for each of day-first and month-first that fits the whole column."""
    readings, faults = [], []
    for day_first in (True, False):
        reading, seen = {}, {}
        for line, time in times.items():
            if time not in seen:
                seen[time] = seconds_of(time, day_first)
            if (seconds := seen[time]) is None:
                faults.append(line)
                break
            reading[line] = seconds
        else:
            readings.append(reading)
    if not readings:
        raise ChatbotError(
            f"{path}, line {max(faults)}: {times[max(faults)][:40]!r} is not a time, or not written like the others. "
            "Write it like 2024-03-31 14:05:00, or remove the column to keep the file's order."
        )
    return readings[:1] if readings[0] == readings[-1] else readings


def in_order(collector: Collector, conversations: list[list[Message]], readings: list[Reading]) -> list[list[Message]]:
    """Each conversation, oldest first. Messages of the same time, or of none, follow the direction of the file."""
    if all(_is_newest_first(collector, conversations, reading) for reading in readings):
        collector.note("The file lists the newest messages first, so it was read from the end.")
        conversations = [messages[::-1] for messages in conversations]
    elif not readings[0] and _look_reversed(collector, conversations):
        collector.note(
            "There are no times, so the file's order was kept. Every conversation starts with an agent and ends with "
            "a customer: if the newest messages come first, reverse the rows or add a time column."
        )
    return [_sorted(collector.path, messages, readings) for messages in conversations]


def threads(messages: Sequence[Message], links: Mapping[int, tuple[str, str]]) -> Iterator[tuple[list[Message], int]]:
    """Each chain of replies, with how many of its opening messages an earlier chain had.

    `links` gives each line's own id and the id that it replies to.
    """
    ids = {links[message.row][0] for message in messages}
    # One speaker's several replies to a message are the parts of one turn.
    turns: dict[tuple[str, str], list[Message]] = {}
    for message in messages:
        own, parent = links[message.row]
        turns.setdefault((parent, message.speaker) if parent in ids else (own, ""), []).append(message)
    turn_of = {links[message.row][0]: key for key, parts in turns.items() for message in parts}
    parents = {key: turn_of.get(links[parts[0].row][1]) for key, parts in turns.items()}
    answered, done = set(parents.values()), set()
    for last in sorted(turns, key=lambda key: key in answered):  # the ends of chains, then whatever forms a loop
        chain: list[Message] = []
        key: tuple[str, str] | None = last
        while key and key not in done:
            done.add(key)
            chain += turns[key][::-1]
            key = parents[key]
        new = len(chain)
        while new and key and len(chain) - new < 2 * limits.CONTEXT_TURNS:
            chain += turns[key][: -limits.CONTEXT_TURNS - 1 : -1]
            key = parents[key]
        if new:
            yield chain[::-1], len(chain) - new


def _is_newest_first(collector: Collector, conversations: list[list[Message]], reading: Reading) -> bool:
    """Most conversations run backwards. If none shows a direction, the file does, and its speakers agree."""
    steps = [_direction([reading[each.row] for each in messages if each.row in reading]) for messages in conversations]
    if any(steps):
        return sum(steps) < 0
    return bool(reading) and _direction(list(reading.values())) <= 0 and _look_reversed(collector, conversations)


def _direction(moments: Sequence[float]) -> int:
    """-1 if the moments only fall, 1 if they ever rise, and 0 if they are all the same."""
    return 1 if any(one < other for one, other in pairwise(moments)) else -(len(set(moments)) > 1)


def _look_reversed(collector: Collector, conversations: list[list[Message]]) -> bool:
    sides = set()
    for messages in conversations:
        roles = [each.role or role_of(each.speaker, collector.options.assistant) for each in messages]
        if len(set(spoken := [role for role in roles if role != "ignored"])) > 1:
            sides.add((spoken[0] == "user", spoken[-1] == "assistant"))
    return sides == {(False, False)}


def _sorted(path: Path, messages: list[Message], readings: list[Reading]) -> list[Message]:
    if any(message.row not in readings[0] for message in messages):
        return messages
    orders = {_order([reading[message.row] for message in messages]) for reading in readings}
    if tuple(range(len(messages))) in orders:
        return messages
    if len(orders) > 1:
        raise ChatbotError(
            f"{path}, line {messages[0].row}: the order of this conversation depends on whether its dates start "
            "with the day or the month. Write times like 2024-03-31 14:05:00."
        )
    return [messages[place] for place in orders.pop()]


def _order(moments: list[float]) -> tuple[int, ...]:
    places = range(len(moments))
    return tuple(reversed(places) if _direction(moments) < 0 else sorted(places, key=moments.__getitem__))
