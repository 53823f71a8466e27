"""Chat exports: one message a row."""

import re
from collections.abc import Sequence

from chatbot.sources import headers, marks
from chatbot.sources.columns import Cell, ChatColumns, Header, Row
from chatbot.sources.dialogues import Collector
from chatbot.sources.faqs import note_ignored
from chatbot.sources.headers import header_key
from chatbot.sources.markup import ColumnText
from chatbot.sources.ordering import in_order, readings_of, threads
from chatbot.sources.speakers import Message, Role, role_of, without_handles

_FLAGS = headers.FROM_CUSTOMER + headers.FROM_AGENT


def add_chat_rows(
    collector: Collector, header: Header, columns: ChatColumns, rows: Sequence[Row], verbatim: bool
) -> str:
    """`verbatim` is for this program's own exports, whose texts need no cleaning."""
    marking = _marking_columns(header, columns, rows)
    texts = ColumnText(collector, () if verbatim else (cells[columns.text] for _, cells in rows))
    keys = {
        header_key(name): at for at, name in enumerate(header.names) if at not in (columns.text, columns.conversation)
    }
    naming = [keys[key] for key in headers.CUSTOMER if key in keys][:1]
    conversations: dict[str, list[Message]] = {}
    for line, cells in rows:
        conversation = "all" if columns.conversation is None else cells[columns.conversation].strip()
        speaker, role = _speaker(collector, header, columns, cells)
        cell = cells[columns.text]
        text, markdown = (
            (texts.plain(cell, line), False) if role == "user" and texts.has_html else texts.read(cell, line)
        )
        if any(cells[at] in values for at, values in marking.items()) or (not verbatim and marks.is_note_text(text)):
            role = "ignored"
        needed = {"conversation id": conversation, "speaker": speaker or role, "message": text.strip()}
        if empty := next((name for name, value in needed.items() if not value), None):
            collector.skip(line, f"empty {empty}")
            if empty != "message" or columns.conversation is not None:  # a picture still links its neighbours
                continue
        customer = cells[naming[0]].strip() if naming else ""
        message = Message(speaker, text if verbatim else without_handles(text), line, role, markdown, customer)
        conversations.setdefault(conversation, []).append(message)

    times = {line: time for line, cells in rows if (time := _time([cells[at] for at in columns.times]))}
    readings = readings_of(collector.path, times)
    links = (
        {line: (_id(cells[link[0]]) or f"line {line}", _id(cells[link[1]])) for line, cells in rows}
        if (link := columns.link)
        else {}
    )
    linked = columns.conversation is None or (not times and _mostly_linked(links, len(conversations)))
    if linked:
        for messages in conversations.values():
            for chain, known in threads(sorted(messages, key=lambda each: readings[-1].get(each.row, 0)), links):
                collector.add_messages(chain, chain[known].row, known)
    else:
        for messages in in_order(collector, list(conversations.values()), readings):
            collector.add_messages(messages, min(message.row for message in messages))

    grouping = [*([] if columns.conversation is None else [columns.conversation]), *(link if link and linked else ())]
    note_ignored(
        collector, header, {*grouping, *columns.speakers, columns.text, *columns.times, *marking, *naming}, rows
    )
    if marking:
        collector.note(f"Private notes and system messages are marked under {header.listed(marking)}.")
    order = f"ordered by {header.listed(columns.times)}" if columns.times else "in file order"
    return (
        f"chat export with conversations in {header.listed(grouping)}, speakers in {header.listed(columns.speakers)} "
        f"and messages in {header.name(columns.text)}, {'each after the one it replies to' if linked else order}"
    )


def _marking_columns(header: Header, columns: ChatColumns, rows: Sequence[Row]) -> dict[int, set[str]]:
    """The columns that mark private notes or system messages, each with the values that do."""
    marking = {}
    for at, name in enumerate(header.names):
        if at not in (columns.text, columns.conversation, *columns.times):
            values = {value for value in {cells[at] for _, cells in rows} if marks.marks_note(name, value)}
            if values:
                marking[at] = values
    return marking


def _speaker(collector: Collector, header: Header, columns: ChatColumns, cells: list[str]) -> tuple[str, Role | None]:
    """The speaker's name or label, and the side if any of the columns about the speaker shows it."""
    labels: list[str] = []
    roles: list[Role | None] = []
    for at in columns.speakers:
        label, key = cells[at].strip(), header_key(header.names[at])
        if key in _FLAGS and (flag := marks.yes_or_no(label)) is not None:
            # A flag is surer than a name: "@AppleSupport fan" is no agent.
            roles.insert(0, "user" if flag == (key in headers.FROM_CUSTOMER) else "assistant")
        elif label:
            labels.append(label)
            roles.append(role_of(label, None))
    speaker = " / ".join(labels)
    if assistants := collector.options.assistant:
        named = {role_of(label, assistants) for label in labels} or set(roles)
        return speaker, next((role for role in ("assistant", "ignored", "user") if role in named), None)
    if "ignored" in roles:
        return speaker, "ignored"
    return speaker, next(filter(None, roles), None)


def _time(cells: list[str]) -> str:
    """One text from a time, or from a date and a time."""
    parts = [cell.moment if isinstance(cell, Cell) and cell.moment else cell.strip() for cell in cells]
    if len(parts) < 2 or not all(parts):
        return parts[-1] if parts else ""
    date, time = parts
    if re.search(r"\d{4}|\d[/-]\d+[/-]\d", re.sub(r"[.+-]\d{3,}", "", time)) or ":" not in time.replace(
        "：", ":"
    ).replace("时", ":"):
        return time  # it has a date of its own, or is a number
    return f"{re.sub(r'[ T]00:00(:00)?$', '', date)} {time}"


def _id(cell: str) -> str:
    return cell.strip().removesuffix(".0")  # pandas writes a column of ids with gaps as floats


def _mostly_linked(links: dict[int, tuple[str, str]], conversations: int) -> bool:
    """Some chats link only the odd message that quotes another."""
    return bool(links) and sum(bool(parent) for _, parent in links.values()) >= max(len(links) - conversations, 1)
