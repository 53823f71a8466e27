"""The times in chat exports, read well enough to order messages."""

import re
from contextlib import suppress
from datetime import UTC, datetime

_NUMBER = re.compile(r"-?\d+([.,]\d+)?(e\+?\d+)?", re.IGNORECASE)
_DAY_OR_MONTH_FIRST = re.compile(r"(?<![\d/.:-])(\d\d?)[/.-]\d\d?[/.-]\d\d")
_CHINESE = str.maketrans("年月日号时点分秒：", "//  ::: :")
_HALF_OF_DAY = re.compile(r"(上午|凌晨|早上|中午|下午|晚上)\s*([\d:]+)")
_NO_DATE = datetime(2000, 1, 1)


def seconds_of(text: str, day_first: bool) -> float | None:
    """A time as a number that grows with it, or None if it is no time. `day_first` settles dates like 01/02/2024."""
    if len(text) > 80:
        return None
    if _NUMBER.fullmatch(text):  # a Unix time, a spreadsheet's serial date or a counter
        return float(text.replace(",", "."))
    with suppress(ValueError):
        return _seconds(datetime.fromisoformat(text))
    from dateutil.parser import parse

    either = _DAY_OR_MONTH_FIRST.search(text)
    with suppress(ValueError, ArithmeticError):
        moment = parse(_in_english(text), default=_NO_DATE, dayfirst=day_first and bool(either), tzinfos=_offset)
        # Where the order asked for is impossible, dateutil takes the other one.
        if not either or int(either[1]) == (moment.day if day_first else moment.month):
            return _seconds(moment)
    return None


def _seconds(moment: datetime) -> float:
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


def _offset(zone: str | None, seconds: int | None) -> int:
    return seconds or 0


def _in_english(text: str) -> str:
    text = re.sub(r"(星期|周).", " ", text).translate(_CHINESE)
    text = _HALF_OF_DAY.sub(lambda found: f" {found[2]} {'pm' if found[1] in '中午下午晚上' else 'am'}", text)
    return re.sub(r":(?!\d)", "", text)
