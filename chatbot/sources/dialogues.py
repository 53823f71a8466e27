"""Conversations to entries: who is the assistant, and which turns become replies."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Literal, NamedTuple

from chatbot import limits
from chatbot.errors import ChatbotError
from chatbot.records import Entry, Skipped, Source, digest
from chatbot.sources.files import tidy
from chatbot.sources.options import ReadOptions

Role = Literal["assistant", "user", "ignored"]

# A label may carry a name or number ("Agent 7", "客服小王"). The first match wins: "customer service" is no customer.
_ROLES: tuple[tuple[Role, re.Pattern[str]], ...] = (
    ("ignored", re.compile(r"^(system|developer|tool|function([ _]\w+)?|observation|(internal )?note)$|^系[统統]")),
    (
        "assistant",
        re.compile(
            r"(?<![a-z])(assistant|agent|(chat)?bot|(chat)?gpt|support|operator|staff|admin|seller|rep|representative"
            r"|advis[eo]r|help ?desk|outbound|customer[ _](service|care))(?![a-z])|^(ai|model)$"
            r"|客服|[坐座]席|机器人|機器人|助手|[卖賣商店]家|客户经理"
        ),
    ),
    (
        "user",
        re.compile(
            r"(?<![a-z])(user|human|customer|client|visitor|guest|buyer|caller|requester|inbound)(?![a-z])|^q$"
            r"|[用客][户戶]|[顾顧访訪游]客|[买買]家|客人"
        ),
    ),
)


class Message(NamedTuple):
    speaker: str
    text: str
    row: int


@lru_cache(maxsize=1024)
def role_of(speaker: str, assistants: str | None) -> Role | None:
    """The role that a speaker's label shows, if any. Once `assistants` are named, only JSON's own labels join them."""
    label = speaker.strip().casefold()
    if assistants and label in ("assistant", "gpt", *map(str.strip, re.split("[,，]", assistants.casefold()))):
        return "assistant"
    role = next((role for role, pattern in _ROLES if pattern.search(label)), None)
    return "user" if assistants and role != "ignored" else role


@dataclass
class Collector:
    """Gathers the entries of one file, and the rows that gave none."""

    path: Path
    options: ReadOptions
    entries: list[Entry] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.name = str(self.path.resolve())

    def skip(self, row: int, reason: str) -> None:
        self.skipped.append(Skipped(row, reason))

    def add_question(self, question: str, answer: str, row: int) -> None:
        self.entries.append(Entry((question,), answer, "faq", self.name, row))

    def add_turns(self, texts: Sequence[str], row: int) -> None:
        """A conversation between equals: every turn after the first is a reply."""
        turns = tuple([turn for text in texts if (turn := tidy(text, self.path, row))])
        if len(turns) < 2:
            self.skip(row, "fewer than two turns")
        self._add(turns, range(1, len(turns)), [row] * len(turns))

    def add_messages(self, messages: Sequence[Message], row: int) -> None:
        """A conversation with roles: only the assistant's turns are replies."""
        roles = self._roles(messages)
        runs: list[list[str]] = []
        rows: list[int] = []
        first = last = None
        for speaker, text, line in messages:
            role = roles[speaker]
            if role == "ignored" or not (text := tidy(text, self.path, line)):
                continue
            if role == last:
                runs[-1].append(text)
            else:
                runs.append([text])
                rows.append(line)
                first, last = first or role, role
        replies = range(2 if first == "assistant" else 1, len(runs), 2)
        if not replies:
            self.skip(row, "no assistant turn follows a user's")
        self._add(tuple(["\n".join(run) for run in runs]), replies, rows)

    def source(self, layout: str) -> Source:
        skipped = sorted(self.skipped, key=lambda skip: skip.row)
        if not self.entries:
            why = f"line {skipped[0].row}: {skipped[0].reason}" if skipped else "no row has a reply"
            raise ChatbotError(f"{self.path} gives no entries ({why}). Read as: {layout}. Add a question and a reply.")
        return Source(self.name, layout, self.entries, skipped)

    def _add(self, turns: tuple[str, ...], replies: range, rows: Sequence[int]) -> None:
        dialogue, name, budget = digest(*turns), self.name, limits.CONTEXT_TURNS
        self.entries += [
            Entry(turns[at - budget if at > budget else 0 : at], turns[at], "log", name, rows[at], dialogue)
            for at in replies
        ]

    def _roles(self, messages: Sequence[Message]) -> dict[str, Role | None]:
        """Each speaker's role. A lone personal name opposite a known role has the other role."""
        speakers = dict.fromkeys([message.speaker for message in messages])
        roles = {speaker: role_of(speaker, self.options.assistant) for speaker in speakers}
        unknown = [speaker for speaker, role in roles.items() if role is None]
        if not unknown:
            return roles
        known = set(roles.values()) - {None, "ignored"}
        if not known and len(unknown) > 1:
            raise ChatbotError(
                f"{self.path}, line {messages[0].row}: cannot tell which of {unknown[0][:40]!r} and "
                f"{unknown[1][:40]!r} answers. Name the answering speakers with --assistant, separated by commas."
            )
        return roles | dict.fromkeys(unknown, "assistant" if "user" in known else "user")
