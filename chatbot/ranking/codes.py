"""Numbers that tell FAQ entries apart: parcel 731 is not parcel 732, however alike the two questions read."""

import re
from collections.abc import Sequence

from chatbot.records import Entry, by_reply
from chatbot.text.folding import fold

_CODE = re.compile(r"[a-z]*\d[a-z\d]*")
_DIGITS = re.compile(r"\d+")


def _codes(text: str) -> set[str]:
    """The digits alone, so that E-1234, e1234 and 1234 are one code."""
    return {number.lstrip("0") for number in _DIGITS.findall(text)}


def contradicted(message: str, entries: Sequence[Entry]) -> set[str]:
    """The replies that are about other codes than the message names.

    A number is a code where stored questions differ by it alone and have different replies, or where it is long
    and the reply repeats it or letters are joined to it.
    """
    named = _codes(fold(message))
    if not named:
        return set()
    questions = {entry.question: fold(entry.question) for entry in entries}
    alike: dict[str, list[Entry]] = {}
    for entry in entries:
        alike.setdefault(_DIGITS.sub("0", questions[entry.question]), []).append(entry)

    def is_about_another(entry: Entry) -> bool:
        question = questions[entry.question]
        own, rivals = _codes(question), [e for e in alike[_DIGITS.sub("0", question)] if e.reply != entry.reply]
        keys = {code for rival in rivals for code in own - _codes(questions[rival.question])}
        if keys:
            return not keys <= named
        lettered = _codes(" ".join(code for code in _CODE.findall(question) if code[0].isalpha()))
        keys = {code for code in own if len(code) >= 3 and (code in lettered or code in _codes(entry.reply))}
        return bool(keys) and not own & named

    return {reply for reply, group in by_reply(entries).items() if all(map(is_about_another, group))}
