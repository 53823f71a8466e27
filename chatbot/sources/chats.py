"""Chat exports: one message a row."""

from collections.abc import Iterable

from chatbot.errors import ChatbotError
from chatbot.sources.columns import ChatColumns, Header, Row
from chatbot.sources.dialogues import Collector, Message
from chatbot.sources.times import readings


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
        if columns.time is not None:
            times[line] = cells[columns.time].strip()
    for messages in conversations.values():
        ordered = _in_time_order(collector, messages, [times.get(message.row, "") for message in messages])
        collector.add_messages(ordered, messages[0].row)
    order = "in file order" if columns.time is None else f"ordered by {header.name(columns.time)}"
    return (
        f"chat export with conversations in {header.name(columns.conversation)}, speakers in "
        f"{header.name(columns.speaker)} and messages in {header.name(columns.text)}, {order}"
    )


def _in_time_order(collector: Collector, messages: list[Message], times: list[str]) -> list[Message]:
    """One conversation, oldest first. If a message has no time, the file's order stands."""
    if not all(times):
        return messages
    moments = [readings(time) for time in times]
    for message, time, moment in zip(messages, times, moments, strict=True):
        if not moment:
            raise ChatbotError(
                f"{collector.path}, line {message.row}: {time[:40]!r} is not a time. Write it like "
                "2024-03-31 14:05:00, or remove the column to keep the file's order."
            )
    as_filed = tuple(range(len(messages)))
    orders = {_order([moment[reading] for moment in moments]) for reading in (0, -1)}
    if as_filed in orders:
        return messages
    if len(orders) > 1:
        raise ChatbotError(
            f"{collector.path}, line {messages[0].row}: the order of this conversation depends on whether "
            f"{times[0]!r} starts with the day or the month. Write times like 2024-03-31 14:05:00."
        )
    return [messages[place] for place in orders.pop()]


def _order(moments: list[float]) -> tuple[int, ...]:
    places = range(len(moments))
    # In a newest-first export, messages of the same minute are newest first too.
    newest_first = moments[0] > moments[-1] and moments == sorted(moments, reverse=True)
    return tuple(reversed(places) if newest_first else sorted(places, key=moments.__getitem__))
