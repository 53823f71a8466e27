"""Chat exports: one message a row."""

from collections.abc import Iterable
from pathlib import Path

from chatbot.errors import ChatbotError
from chatbot.sources.columns import ChatColumns, Header, Row
from chatbot.sources.dialogues import Collector, Message
from chatbot.sources.times import seconds_of


def add_chat_rows(collector: Collector, header: Header, columns: ChatColumns, rows: Iterable[Row]) -> str:
    conversations: dict[str, list[Message]] = {}
    times: dict[int, str] = {}
    for line, cells in rows:
        conversation, speaker = cells[columns.conversation].strip(), cells[columns.speaker].strip()
        needed = {"conversation id": conversation, "speaker": speaker, "message": cells[columns.text].strip()}
        if empty := next((name for name, value in needed.items() if not value), None):
            collector.skip(line, f"empty {empty}")
            continue
        conversations.setdefault(conversation, []).append(Message(speaker, cells[columns.text], line))
        if columns.time is not None and (time := cells[columns.time].strip()):
            times[line] = time
    readings = _readings(collector.path, times)
    for messages in conversations.values():
        collector.add_messages(_in_time_order(collector.path, messages, readings), messages[0].row)
    order = "in file order" if columns.time is None else f"ordered by {header.name(columns.time)}"
    return (
        f"chat export with conversations in {header.name(columns.conversation)}, speakers in "
        f"{header.name(columns.speaker)} and messages in {header.name(columns.text)}, {order}"
    )


def _readings(path: Path, times: dict[int, str]) -> list[dict[int, float]]:
    """The times by line, for each of day-first and month-first that fits the whole column."""
    readings, faults = [], []
    for day_first in (True, False):
        reading = {}
        for line, time in times.items():
            if (seconds := seconds_of(time, day_first)) is None:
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
    return readings


def _in_time_order(path: Path, messages: list[Message], readings: list[dict[int, float]]) -> list[Message]:
    """One conversation, oldest first. If a message has no time, the file's order stands."""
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
    # In a newest-first export, messages of the same minute are newest first too.
    newest_first = moments[0] > moments[-1] and moments == sorted(moments, reverse=True)
    return tuple(reversed(places) if newest_first else sorted(places, key=moments.__getitem__))
