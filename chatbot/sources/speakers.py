"""The side that a message is from, as far as its speaker's label shows."""

import re
import unicodedata
from functools import lru_cache
from typing import Literal, NamedTuple

Role = Literal["assistant", "user", "ignored"]

# A label may carry a name or number ("Agent 7", "客服小王"). The first match wins: "customer service" is no customer.
_ROLES: tuple[tuple[Role, re.Pattern[str]], ...] = (
    (
        "ignored",
        re.compile(
            r"^(developer|tool|function([ _]\w+)?|observation|notes?|event|activity|automation|trigger|workflow)$"
            r"|^system(?! admin)(?![a-z])|(internal|private|agent)[ _-]?(note|comment)|\((internal|private|note)\)"
            r"|whisper|^系[统統]|[备備][注註]|[内內]部"
        ),
    ),
    (
        "assistant",
        re.compile(
            r"(?<![a-z])(assistant|agent|(chat)?bot|(chat)?gpt|support|operator|staff|admin|seller|rep|representative"
            r"|advis[eo]r|help ?desk|outbound|outgoing|customer[ _](service|care))(?![a-z])|^(ai|model)$"
            r"|客服|[坐座]席|机器人|機器人|助手|[卖賣商店]家|客户经理"
        ),
    ),
    (
        "user",
        re.compile(
            r"(?<![a-z])(user|human|customer|client|visitor|guest|buyer|caller|requester|inbound|incoming|contact)(?![a-z])|^q$"
            r"|[用客][户戶]|[顾顧访訪游]客|[买買]家|客人"
        ),
    ),
)


class Message(NamedTuple):
    speaker: str
    text: str
    row: int
    role: Role | None = None  # where the export gives it apart from the speaker's name
    markdown: bool = False
    customer: str = ""  # whose conversation it is, where the export says so


@lru_cache(maxsize=1024)
def role_of(speaker: str, assistants: str | None) -> Role | None:
    """The role that a speaker's label shows, if any. Once `assistants` are named, only JSON's own labels join them."""
    label = _folded(speaker)
    if assistants and label in ("assistant", "gpt", *map(str.strip, _folded(assistants).split(","))):
        return "assistant"
    role = next((role for role, pattern in _ROLES if pattern.search(label[:200])), None)
    return "user" if assistants and role != "ignored" else role


@lru_cache(maxsize=1024)
def is_only_a_role(speaker: str) -> bool:
    """Whether a label is like "Customer", and not like "Customer 12" or "Customer / Kim"."""
    return not re.search(r"[^\W_]", dict(_ROLES)["user"].sub("", _folded(speaker)[:200]))


def _folded(label: str) -> str:
    return unicodedata.normalize("NFKC", label).strip().casefold()


def without_handles(text: str) -> str:
    """A message without the `@handle`s that address it."""
    return re.sub(r"^\s*(@[\w.-]{1,50}[\s,:，：]+)+(?=\S)", "", text) if "@" in text else text
