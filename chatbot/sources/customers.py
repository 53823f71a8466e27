"""Tells a log's customers apart, where it names them. A reply is routine only once several have been given it."""

from collections import Counter
from collections.abc import Sequence

from chatbot.records import digest
from chatbot.sources.speakers import Message, is_only_a_role, role_of

_NOBODY = frozenset({"0", "-", "none", "null", "n/a", "unknown", "anonymous", "匿名", "未知"})
_MANY = 20  # conversations; a label that most of these share names a side, however much it looks like a name


class Customers:
    def __init__(self) -> None:
        self._labels: Counter[str] = Counter()
        self._conversations = 0

    def identify(self, messages: Sequence[Message]) -> int:
        """A hash of the customer who wrote these messages of one conversation, or 0."""
        self._conversations += 1
        if known := next((each.customer for each in messages if _names_someone(each.customer)), ""):
            return digest(known.casefold())
        if label := next((each.speaker for each in messages[:1] if _names_someone(each.speaker)), ""):
            self._labels[label] += 1
        return digest(label.casefold()) if label else 0

    def shared(self) -> set[int]:
        """The hashes that turned out to stand for every customer, as `A` or `end-user` does."""
        return {
            digest(label.casefold())
            for label, count in self._labels.items()
            if 2 * count > self._conversations and (count >= _MANY or _is_generic(label))
        }


def _names_someone(label: str) -> bool:
    return bool(label) and label.casefold() not in _NOBODY and not is_only_a_role(label)


def _is_generic(label: str) -> bool:
    if " / " in label:  # a side and a name, from two columns
        return False
    return (len(label) <= 2 and label.isascii()) or bool(role_of(label, None) and not any(map(str.isdigit, label)))
