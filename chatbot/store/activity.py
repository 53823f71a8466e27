"""Counts over the stored exchanges."""

from dataclasses import dataclass
from datetime import date
from typing import Literal

from chatbot.store.checks import check_number
from chatbot.store.database import Database
from chatbot.store.state import DAY, as_datetime, now


@dataclass(frozen=True, slots=True)
class Day:
    day: date  # in UTC
    asked: int = 0
    answered: int = 0
    up: int = 0
    down: int = 0
    clarified: int = 0
    handed_off: int = 0
    declined: int = 0

    @property
    def questions(self) -> int:
        """The messages that were more than a courtesy."""
        return self.answered + self.clarified + self.handed_off + self.declined


@dataclass(frozen=True, slots=True)
class Use:
    """How often an entry answered, and what visitors thought of it."""

    entry: int
    used: int
    up: int
    down: int


def by_day(database: Database, days: int) -> list[Day]:
    found = database.read(
        f"""SELECT time / {DAY}, count(*), count(*) FILTER (WHERE action = 'answer'), sum(up), sum(down),
            count(*) FILTER (WHERE action = 'clarify'), count(*) FILTER (WHERE action = 'handoff'),
            count(*) FILTER (WHERE action = 'decline')
        FROM exchanges WHERE time >= ? GROUP BY 1 ORDER BY 1""",
        _start(days),
    )
    return [Day(as_datetime(day * DAY).date(), *map(int, counts)) for day, *counts in found]


def by_entry(database: Database, days: int, most: Literal["used", "disliked"], limit: int) -> list[Use]:
    count = "sum(down)" if most == "disliked" else "count(*)"
    found = database.read(
        f"""SELECT entry, count(*), sum(up), sum(down) FROM exchanges WHERE time >= ? AND entry IS NOT NULL
        GROUP BY entry HAVING {count} > 0 ORDER BY {count} DESC, entry LIMIT ?""",
        _start(days),
        check_number(limit, "limit"),
    )
    return [Use(*map(int, row)) for row in found]


def _start(days: int) -> int:
    return max(0, now() // DAY - check_number(days, "number of days") + 1) * DAY
