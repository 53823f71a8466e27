"""The times in chat exports, read well enough to order messages."""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = re.compile("|".join(_MONTHS))
_CLOCK = re.compile(
    r"(\d{1,2})[:：时](\d\d)(?:[:：分](\d\d(?:\.\d+)?))?(?:\s*([ap])\.?m\b)?(?:\s*([+-]\d\d):?(\d\d)\b)?"
)
_NUMBER = re.compile(r"-?\d+([.,]\d+)?(e\+?\d+)?")


def seconds_of(text: str, day_first: bool) -> float | None:
    """A time as a number that grows with it, or None if it is no time. `day_first` settles dates like 01/02/2024."""
    if len(text) > 80:
        return None
    lowered = text.lower()
    if _NUMBER.fullmatch(lowered):  # a Unix time, a spreadsheet's serial date or a counter
        return float(lowered.replace(",", "."))
    with suppress(ValueError):
        moment = datetime.fromisoformat(text)
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    clock = _CLOCK.search(lowered)
    seconds = _time_of_day(clock, lowered) if clock else 0.0
    date = _CLOCK.sub(" ", lowered, count=1)
    if clock and not re.search(r"\d", date):
        return seconds
    day = _day(date, day_first)
    return day.timestamp() + seconds if day else None


def _time_of_day(clock: re.Match[str], text: str) -> float:
    hour, minute, second, half, zone_hours, zone_minutes = clock.groups()
    hours = int(hour)
    afternoon = half == "p" or "下午" in text or "晚上" in text
    if afternoon or half or "上午" in text:
        hours = hours % 12 + 12 * afternoon
    zone = timedelta(hours=int(zone_hours), minutes=int(zone_hours[0] + zone_minutes)) if zone_hours else timedelta()
    return hours * 3600 + int(minute) * 60 + float(second or 0) - zone.total_seconds()


def _day(date: str, day_first: bool) -> datetime | None:
    fields = re.findall(r"\d{1,4}", date)
    numbers = [int(field) for field in fields]
    if len(numbers) == 2 and (name := _MONTH.search(date)):
        day, year = reversed(numbers) if len(fields[0]) == 4 else numbers
        month = _MONTHS.index(name.group()) + 1
    elif len(numbers) != 3:
        return None
    elif len(fields[0]) == 4:
        year, month, day = numbers
    elif day_first:
        day, month, year = numbers
    else:
        month, day, year = numbers
    try:
        return datetime(year + 2000 * (year < 100), month, day, tzinfo=UTC)
    except ValueError:
        return None
