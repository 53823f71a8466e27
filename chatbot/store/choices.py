"""What each of the owner's settings may hold."""

import re
from collections.abc import Callable
from contextlib import suppress
from urllib.parse import urlsplit

from chatbot import limits
from chatbot.errors import ChatbotError, LimitError
from chatbot.store.checks import check_text
from chatbot.store.state import SETTINGS

# Sites go into a Content-Security-Policy header, so this admits nothing but what one of its host sources may hold.
_SITE = re.compile(r"(https?)://((?:\*\.)?[a-z0-9-]+(?:\.[a-z0-9-]+)*)(?::([0-9]{1,5}))?/?")


def checked_setting(name: str, value: object) -> float | str | None:
    """The value as it is stored. None and "" mean the default."""
    if name not in SETTINGS:
        raise ChatbotError(f"There is no setting {name!r}. Set one of {', '.join(SETTINGS)}.")
    if value is None:
        return None
    if name == "threshold":
        return _number(value, "threshold", 1)
    if name == "retention_days":
        days = _number(value, "retention in days", limits.LONGEST_RETENTION_DAYS)
        if not days.is_integer():
            raise ChatbotError(f"The retention must be a whole number of days, not {value!r}.")
        return int(days)
    kind = name.removesuffix("_en").removesuffix("_zh")
    what = kind.replace("_", " ") if kind in _TEXTS else f"{kind} wording"
    text = check_text(value, what, limits.MESSAGE_CHARACTERS, blank=True).strip()
    return _TEXTS[kind](text) if text and kind in _TEXTS else text


def _number(value: object, what: str, most: int) -> float:
    if isinstance(value, bool) or not (isinstance(value, int | float) and 0 <= value <= most):
        raise ChatbotError(f"The {what} must be a number from 0 to {most:,}, not {value!r}.")
    return float(value)


def _style(text: str) -> str:
    if text not in ("support", "open"):
        raise ChatbotError(f"The style must be 'support' or 'open', not {text!r}.")
    return text


def _title(text: str) -> str:
    return check_text(" ".join(text.split()), "title", limits.TITLE_CHARACTERS)


def _colour(text: str) -> str:
    if not (found := re.fullmatch("#?([0-9a-f]{6}|[0-9a-f]{3})", text.lower())):
        raise ChatbotError(f"The colour must be written like #0f766e, not {text!r}.")
    return "#" + (found[1] if len(found[1]) == 6 else "".join(2 * digit for digit in found[1]))


def _questions(text: str) -> str:
    questions = [line.strip() for line in text.splitlines() if line.strip()]
    if len(questions) > limits.OPENING_QUESTIONS:
        raise LimitError(f"There are {len(questions)} opening questions, and the limit is {limits.OPENING_QUESTIONS}.")
    return "\n".join(questions)


def _sites(text: str) -> str:
    if not (given := text.replace(",", " ").split()):
        raise ChatbotError(f"{text!r} names no site. Write each like https://shop.example.com.")
    return "\n".join(dict.fromkeys(map(_site, given)))


def _site(given: str) -> str:
    """The origin as a browser writes it."""
    found = _SITE.fullmatch(given.lower() if "://" in given else f"https://{given.lower()}")
    if not found or int(found[3] or 0) > 65535:
        raise ChatbotError(
            f"{given!r} is not a site. Write it like https://shop.example.com or https://*.example.com: "
            "in ASCII, and with no path."
        )
    scheme, host, port = found.groups()
    usual = not port or int(port) == {"http": 80, "https": 443}[scheme]
    return f"{scheme}://{host}" if usual else f"{scheme}://{host}:{int(port)}"


def _webhook(text: str) -> str:
    with suppress(ValueError):
        parts = urlsplit(text)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and not re.search(r"\s", text):
            return text
    raise ChatbotError(f"The webhook must be an address like https://example.com/hook, not {text!r}.")


_TEXTS: dict[str, Callable[[str], str]] = {
    "style": _style,
    "title": _title,
    "colour": _colour,
    "questions": _questions,
    "allowed_sites": _sites,
    "webhook": _webhook,
}
