"""The single row that tells every process whether the bot has changed, and the clock of stored times."""

import secrets
import time
from dataclasses import dataclass, fields
from datetime import UTC, datetime

from chatbot.store.database import Connection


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


SETTINGS = tuple(each.name for each in fields(Settings))


def advance(connection: Connection) -> None:
    """Record that served entries, the model or the settings change in this transaction."""
    connection.run("UPDATE state SET revision = revision + 1, stamp = ?", secrets.randbits(63))


def now() -> int:
    """Microseconds since 1970."""
    return time.time_ns() // 1000


def as_datetime(microseconds: int) -> datetime:
    return datetime.fromtimestamp(microseconds / 1e6, UTC)
