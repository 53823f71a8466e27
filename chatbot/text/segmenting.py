"""Text to words, with jieba for Chinese."""

import logging
import re
import warnings
from functools import cache
from typing import Any

from platformdirs import user_cache_path

from chatbot.text.folding import HAN, fold, has_chinese

_WORD = re.compile(rf"[{HAN}]+|[^\W_{HAN}]+")
_WORD_OR_MARK = re.compile(rf"{_WORD.pattern}|\S")
_SENTENCE_MARKS = re.compile(r"[\s?!。、~]+|[.,](?!\d)")


@cache
def segmenter() -> Any:
    with warnings.catch_warnings(action="ignore"):  # of its old escapes, and of pkg_resources
        import jieba

    jieba.setLogLevel(logging.ERROR)
    tokenizer = jieba.Tokenizer()
    # jieba's default is one file in the temp folder, which any other user of the machine could write.
    tokenizer.tmp_dir = str(user_cache_path("retrieval-chatbot", ensure_exists=True))
    tokenizer.initialize()
    return tokenizer


def split_words(text: str, *, punctuation: bool = False) -> list[str]:
    """The folded words of a text."""
    runs = (_WORD_OR_MARK if punctuation else _WORD).findall(fold(text))
    if not has_chinese(text):
        return runs
    # Without the HMM an unknown name splits the same way wherever it stands.
    return [word for run in runs for word in (segmenter().cut(run, HMM=False) if has_chinese(run) else [run])]


def strip_closing_marks(question: str) -> str:
    """Visitors seldom type them, and they move a sentence's vector."""
    return question.rstrip("?.!？。！ \n") or question


def plain_form(text: str) -> str:
    """Equal for texts that differ only in case, width, script, spacing or the punctuation of a sentence."""
    folded = fold(text)
    return _SENTENCE_MARKS.sub("", folded) or folded
