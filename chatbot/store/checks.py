"""What the store accepts from its callers."""

import re

from chatbot.errors import ChatbotError, LimitError

# PostgreSQL cannot hold NUL, and UTF-8 cannot hold half of a surrogate pair.
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")
_LARGEST = 2**63 - 1


def check_text(text: object, what: str, limit: int, blank: bool = False) -> str:
    if not isinstance(text, str):
        raise ChatbotError(f"The {what} must be text, not {type(text).__name__}.")
    if len(text) > limit:
        raise LimitError(f"The {what} has {len(text):,} characters, and the limit is {limit:,}. Shorten it.")
    if not blank and not text.strip():
        raise ChatbotError(f"The {what} is blank. Write some text.")
    if found := _UNSTORABLE.search(text):
        raise ChatbotError(f"The {what} holds U+{ord(found[0]):04X}, which is not a text character. Remove it.")
    return text


def check_number(number: int, what: str) -> int:
    if not isinstance(number, int) or not 0 <= number <= _LARGEST:
        raise ChatbotError(f"The {what} must be a whole number from 0 to {_LARGEST}.")
    return number
