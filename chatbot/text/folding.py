"""The one normal form in which texts are compared, and their language."""

import re
import unicodedata
from collections.abc import Sequence
from functools import cache
from typing import Any

HAN = "\u3400-\u9fff"
_HAN = re.compile(f"[{HAN}]")
_LATIN_WORD = re.compile("[a-zA-Z]+")


@cache
def _simplifier() -> Any:
    import opencc

    return opencc.OpenCC("t2s")


def fold(text: str) -> str:
    """Lower case, half-width forms and simplified characters."""
    text = unicodedata.normalize("NFKC", text).lower().replace("’", "'")
    return _simplifier().convert(text) if has_chinese(text) else text


def is_punctuation(text: str) -> bool:
    return all(unicodedata.category(character)[0] in "PZC" for character in text)


def has_chinese(text: str) -> bool:
    return not text.isascii() and _HAN.search(text) is not None


def is_chinese(text: str) -> bool:
    """Whether the writer of this one message would expect Chinese back."""
    return has_chinese(text) and len(_HAN.findall(text)) >= len(_LATIN_WORD.findall(text))


def needs_multilingual(texts: Sequence[str]) -> bool:
    """Whether at least one text in fifty is Chinese: an English word model cannot read those at all."""
    return 50 * sum(map(is_chinese, texts)) >= max(len(texts), 1)
