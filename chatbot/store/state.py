"""What the store's parts share: the row that says whether the bot has changed, the settings, keys and the clock."""

import secrets
import time
from dataclasses import dataclass, fields
from datetime import UTC, datetime

from chatbot import limits
from chatbot.store.checks import check_text
from chatbot.store.database import Connection

DAY = 86_400_000_000  # in microseconds


@dataclass(frozen=True, slots=True)
class State:
    revision: int
    stamp: int  # random at each change, so a restored or diverged copy never looks current
    model: str


@dataclass(frozen=True, slots=True)
class Settings:
    """The owner's choices. None and "" mean the default. They are stored by name: a new one needs no migration."""

    threshold: float | None = None
    decline_en: str = ""
    decline_zh: str = ""
    greeting_en: str = ""
    greeting_zh: str = ""
    thanks_en: str = ""  # the reply to thanks
    thanks_zh: str = ""
    acknowledgement_en: str = ""  # the reply to "ok"
    acknowledgement_zh: str = ""
    goodbye_en: str = ""
    goodbye_zh: str = ""
    contact_en: str = ""  # how to reach a person
    contact_zh: str = ""
    style: str = ""  # "support" or "open". The default depends on the bot's sources
    title_en: str = ""  # of the chat page and the widget
    title_zh: str = ""
    colour: str = ""  # like #0f766e
    questions_en: str = ""  # offered in a new conversation, one a line
    questions_zh: str = ""
    allowed_sites: str = ""  # the origins that may frame the chat and call the visitors' API, one a line
    webhook: str = ""  # where requests for a person are posted
    retention_days: int | None = None  # 0 keeps conversations for ever


SETTINGS = tuple(each.name for each in fields(Settings))


def advance(connection: Connection) -> None:
    """Record that served entries, the model or the settings change in this transaction."""
    connection.run("UPDATE state SET revision = revision + 1, stamp = ?", secrets.randbits(63))


def check_visitor(visitor: str) -> str:
    return check_text(visitor, "visitor's id", limits.NAME_CHARACTERS, blank=True)


def conversation_key(conversation: str, visitor: str) -> tuple[str, str]:
    """The visitor and the name by which a conversation is stored."""
    return check_visitor(visitor), check_text(conversation, "conversation's id", limits.NAME_CHARACTERS)


def now() -> int:
    """Microseconds since 1970."""
    return time.time_ns() // 1000


def as_datetime(microseconds: int) -> datetime:
    return datetime.fromtimestamp(microseconds / 1e6, UTC)
