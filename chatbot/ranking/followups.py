"""Messages that lean on earlier turns: "and how do I cancel it?", and "no, that didn't work"."""

import re
from collections.abc import Sequence

from chatbot.text.folding import fold, is_chinese
from chatbot.text.segmenting import split_words

_POINTS_BACK = re.compile(
    r"\b(it|its|that|those|them|they|one|ones|there)\b(?! (is|are|was|a|an|any)\b)"
    r"|^(and|also|then|what about|how about)\b|[它呢]|[这那][个种些款家]|^那"
)
_REJECTS = re.compile(
    r"\b(that|it|this|they)( still)? (did|does|has|is|wo) ?n[o']?t (work|help|fix|solve)"
    r"|^\W*((no|nope|sorry|hm+)\W+)?((did|does) ?n[o']?t|not) (work|help)\w*\W*$"
    r"|\bstill (not working|broken|does ?n[o']?t work|the same)"
    r"|\b(already tried|tried (that|it|this)|no luck|same (problem|issue|error))\b"
    r"|还是(不行|不能|没用|一样)|^\W*(不行|没用|不管用)|试过|没有?(效果|解决)"
)
_FILLER_WORDS = """
a about also am an and any are at be buy can could d did do does for from get got has have hello hi how i if in is it
its like ll looking m me much my need of on one or please s so t tell thank thanks that the their them then there they
this those to us ve want was we what when where which who why will with would you your
的 了 吗 呢 吧 啊 我 你 您 它 们 我们 你们 是 有 在 要 想 能 可以 怎么 如何 什么 多少 请问 请 一下 那 这 这个 那个 和
"""
_FILLER = frozenset(_FILLER_WORDS.split())
_LONGEST = 10  # words
_TOPIC_TURNS = 3


def content_words(text: str) -> dict[str, str]:
    """The words that carry a subject, keyed by a stem so that "kayaks" meets "kayak"."""
    return {word[:6].rstrip("s"): word for word in split_words(text) if word not in _FILLER}


def is_follow_up(message: str) -> bool:
    """Short, and either pointing back at something or with at most one word of its own."""
    own = len(content_words(message))
    return len(split_words(message)) <= _LONGEST and (
        own <= 1 or (own <= 3 and bool(_POINTS_BACK.search(fold(message))))
    )


def topic_words(history: Sequence[str]) -> dict[str, str]:
    """What the visitor last spoke of in full, reading back through other follow-ups."""
    words: dict[str, str] = {}
    for turn in history[-3::-2][:_TOPIC_TURNS]:
        words |= content_words(turn)
        if words and not (is_follow_up(turn) and (_POINTS_BACK.search(fold(turn)) or not content_words(turn))):
            break
    return words


def with_topic(message: str, words: Sequence[str]) -> str:
    """The message as it would have been asked on its own."""
    if is_chinese(message):
        return "".join(words) + re.sub("^那么?|它的?|[这那]个", "", message)
    topic = " ".join(words)
    message = re.sub(r"(?i)^(and|also|then)\W+", "", message)
    filled, count = re.subn(r"(?i)\b(it|that|those|them|they|one)\b", f"the {topic}", message, count=1)
    return filled if count else f"{message.rstrip('?!. ')} {topic}?"


def rejected_replies(history: Sequence[str]) -> set[str]:
    """The replies that the visitor has just turned down, one after another."""
    rejected: set[str] = set()
    if history[-1] in history[-3::-2][-1:]:  # "it doesn't work" may itself be the question, asked again
        return rejected
    for at in range(len(history) - 1, 0, -2):
        if not _REJECTS.search(fold(history[at])):
            break
        rejected.add(history[at - 1])
    return rejected
