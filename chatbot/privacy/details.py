"""Finds the contact details and codes that are one customer's, however many conversations repeat them."""

import re
import unicodedata
from collections.abc import Iterator
from typing import NamedTuple


class _Detail(NamedTuple):
    key: str  # the same however it is spaced or punctuated
    before: str  # the words that lead up to it


def _words(english: str, chinese: str) -> str:
    return f"(?:(?<![a-z])(?:{english})(?![a-z])|{chinese})"


_NOT_A_DETAIL = re.compile(
    r"(?<![\d-])(?:(?:19|20)\d\d([-/.])\d\d?\1\d\d?|\d\d?([-/.])\d\d?\2(?:19|20)\d\d"  # dates
    r"|\d\d?:\d\d(?::\d\d)?|(?:19|20)\d\d ?- ?(?:19|20)\d\d|\d{1,3}(?:\.\d{1,3}){3}(?!\.\d))(?!\d)"  # times, years, IP
    r"|[$€£¥] ?\d[\d,.]{0,20}|0x[0-9a-f]+|(?<![\d.,-])\d[\d,.]{0,12} ?"
    + _words("dollars?|euros?|pounds|[kmgt]b|days?|hours?|miles|points|[ap]m", "元|块|万|年|米|公里|小时|分钟|天")
)
_DETAIL = re.compile(
    r"(?<![a-z0-9._%+*-])[a-z0-9._%+*-]{1,64}@[a-z0-9-]{1,63}(?:\.[a-z0-9-]{1,63}){1,5}"
    r"|(?<![a-z0-9])(?:(?:\+\d{1,3}[ .-]?)?(?:\(\d{1,4}\)[ .-]?)?\d{1,24}(?:[ .-]\d{2,12}){0,6}(?!-?[a-z0-9])"
    r"|[a-z0-9]{1,30}(?:-[a-z0-9]{1,20}){0,5}(?![a-z0-9]))"
)
_LABEL = _words(
    "(?:tele|cell ?)?phone|mobile|cell|number|e-?mail|address|card|id|passport|account|pin|code|password|order"
    "|reference|booking|ticket|case|username",
    "电话|電話|手机|号码?|號|邮箱|联系方式|地址|卡|身份证|密码|订单|[验取][证件]码",
)
# What may stand between a label and its value: "order number is #", "订单号是：".
_LINK = r"(?:[\s:#=(\"'*-]|is|was|as|reads|will be|on file|we have|是|为|改[成为到])*$"
_THEIRS = re.compile(
    rf"(?:(?<![a-z])(?:your|customer's) (?:\w+ ){{0,2}}|(?:[您你](?!们)|预留|绑定|注册|收[件货]人)\w{{0,4}})"
    rf"{_LABEL}{_LINK}"
    r"|(?:call|text|ring|reach|contact|e-?mail|message) you(?: back)?(?: \w+)? (?:at|on)\W*$"
    r"|(?:end(?:ing|s)(?: in| with)?|last (?:4|four)(?: digits)?|尾号|后四位|[*•]{3}|xxxx)" + _LINK
)
_ON_FILE = re.compile(
    _words(
        "on file|on (?:my|your) (?:account|profile)|(?:have|got|hold) for (?:me|you)|my registered",
        "预留|绑定的|登记的",
    )
)
_QUOTES_THE_SHOP = re.compile(
    _words(
        "your|their|called|calling|diall?ed|e-?mailed|tried|error|model|version", "你们|他们|打[了过]|拨打|客服|型号"
    )
)
_MINE = re.compile(_words("my|mine|me", "我的|给我|联系我"))


def _normal(text: str) -> str:
    return unicodedata.normalize("NFKC", text).lower()


def _details(text: str) -> Iterator[_Detail]:
    text = _NOT_A_DETAIL.sub("¤", _normal(text)) if re.search(r"[\d@＠]", text) else ""
    for found in _DETAIL.finditer(text):
        value, before = found[0], text[max(found.start() - 60, 0) : found.start()]
        digits = re.sub(r"\D", "", value)
        if "@" in value or (digits and re.search("[a-z]", value) and len(value) >= 6):
            yield _Detail(value.replace("-", ""), before)
        elif len(digits) >= 4:
            yield _Detail(digits[-9:], before)  # the last nine stay the same with or without a country code


def details_in(text: str) -> set[str]:
    return {detail.key for detail in _details(text)}


def worded_as_theirs(reply: str) -> bool:
    return any(_THEIRS.search(detail.before) for detail in _details(reply))


def speaks_of_records(turn: str) -> bool:
    """Whether a turn is about what the shop has on file for a customer."""
    return _ON_FILE.search(_normal(turn)) is not None


def supplied_in(turn: str) -> set[str]:
    """The details in a customer's turn, but for those that they quote from the shop."""
    clauses = ((detail.key, re.split(r"[,.;!?。]", detail.before)[-1]) for detail in _details(turn))
    return {key for key, clause in clauses if _MINE.search(clause) or not _QUOTES_THE_SHOP.search(clause)}
