"""Finds e-mail addresses, numbers and home addresses in a turn, and what the words around them say of their owner."""

import re
import unicodedata
from collections.abc import Iterator
from typing import Literal, NamedTuple

Owner = Literal["customer", "place", "unknown"]

EMAIL, PHONE, ADDRESS = "e-mail address", "phone number", "home address"
CARD, IDENTITY, ORDER = "card number", "ID or account number", "order number"


class Detail(NamedTuple):
    kind: str
    key: str  # the same however it is spaced or punctuated
    owner: Owner
    distinctive: bool = True  # too long to turn up in another conversation by chance


def _words(english: str, chinese: str) -> str:
    return f"(?:(?<![a-z])(?:{english})(?![a-z])|{chinese})"


_WORTH_READING = re.compile(r"[\d@＠](?:(?<=\d)[ -]?\d[ -]?\d|(?<=[@＠])[A-Za-z0-9ａ-ｚ]|(?<=\d)[A-Z]|(?<=[A-Z]\d))")
_EMAIL = re.compile(r"(?<![a-z0-9._%+*-])[a-z0-9._%+*-]{1,64}@[a-z0-9-]{1,63}(?:\.[a-z0-9-]{1,63}){0,4}\.[a-z]{2,12}")
_NOT_A_DETAIL = re.compile(
    r"(?<![\d-])(?:(?:19|20)\d\d([-/.])\d\d?\1\d\d?|\d\d?([-/.])\d\d?\2(?:19|20)\d\d"  # dates
    r"|\d\d?:\d\d(?::\d\d)?|(?:19|20)\d\d ?- ?(?:19|20)\d\d|\d{1,3}(?:\.\d{1,3}){3}(?!\.\d))(?!\d)"  # times, years, IP
    r"|[$€£¥] ?\d[\d,.]{0,20}(?: ?- ?\d[\d,.]{0,20})?|0x[0-9a-f]+"
    r"|(?<![\d.,-])\d[\d,.]{0,12}(?: ?- ?\d[\d,.]{0,12})? ?"
    + _words(
        r"dollars?|bucks|euros?|pounds|usd|rmb|[kmgt]i?b|bytes|sectors|[kmg]?hz|days?|hours?|items?|miles|points|[ap]m"
        r"|(?<=\d)(?:st|nd|rd|th)|(?:\w{1,20} ){1,3}(?:street|avenue|road|boulevard)",
        "[美欧日港]?元|块|万|亿|年|米|平方|公里|人次|小时|分钟|天",
    )
    + r"|(?<=\d)\*(?=\d)|(?<=\d{7}) (?=\d{3})"  # neither 1280*1024 nor two numbers in a row are one number
)
_CODE = re.compile(
    r"(?<![a-z0-9])(?:"
    r"(?:\+\d{1,3}[ .-]?)?(?:\(\d{1,4}\)[ .-]?)?\d[\d*]{0,24}(?:[ .-][\d*]{2,12}){0,6}x?(?![a-z0-9])(?!-[a-z0-9])"
    r"|[a-z0-9]{1,30}(?:-[a-z0-9]{1,20}){0,5}(?![a-z0-9]))"
)
# How phone, card and ID numbers are grouped. Columns of figures and version numbers are not.
_GROUPED = re.compile(
    r"(?:\+?\d{1,3}[ .-]?)?(?:\(\d{1,4}\)[ .-]?)?(?:[\d*]{2,}(?:[ -][\d*]{2,})*x?|\d{2,4}(?:\.\d{2,4}){2,4})"
)
_MASK = re.compile(r"(?:[*•]{3}|xxxx)[ -]?$")
_ORDER_PREFIX = re.compile(r"(?:ord(?:er)?|inv|ref|rma)-?\d")
_ORDER_TALK = re.compile(_words(r"cancel\w*|booked|shipped|refund\w*|deliver\w*|returned", "取消|退[款货]|发货"))
_NUMERIC = re.compile(r"[\d ().+*-]+x?")

# What may stand between a label and its value: "order number is #", "订单号是：".
_LINK = (
    r"(?:[\s:#=/(,.\"'*?-]|numbers?|no|nr|num|id|code|ref|reference|address|is|was|as|it|it's|'s|reads|would be"
    r"|will be|should be|on file|we have|号码?|编号|地址|是|为|就是)*$"
)
_LABELS = {
    CARD: _words(
        r"card|visa|mastercard|amex|iban|end(?:ing|s)(?: in| with)?|last (?:4|four)(?: digits)?", "卡|尾号|后四位"
    ),
    IDENTITY: _words(
        "id|passport|ssn|social security|licen[sc]e|account|acct|member(?:ship)?|customer|policy number|user ?name|pin",
        "身份证|证件|护照|[账帐][号户]|会员号|工号|验证码",
    ),
    ORDER: _words(
        r"orders?|tracking|invoice|confirmation|reference|ref|rma|waybill|transaction|shipment|parcel|package|claim"
        r"|booking|reservation|ticket|case",
        "订单|訂單|运单|单号|單號|工单|快递|包裹|流水号|受理[编单]?号|预[订约]号|确认号|取件码",
    ),
}
_LABELLED = {kind: re.compile(label + _LINK) for kind, label in _LABELS.items()}
_MENTIONED = {kind: re.compile(label) for kind, label in _LABELS.items()}
_PRODUCT = re.compile(
    _words(
        "model|sku|part|item|product|error|version|bug|flight|train|isbn|coupon|promo|zip", "型号|货号|错误|版本|邮编"
    )
    + _LINK
)
_CONTACT = _words(
    r"(?:tele|cell ?)?phones?|mobile|cell|numbers?|contact|e-?mail|call|dial|reach(?:ed)?|line",
    "电话|電話|手机|号码|联系|邮箱",
)
_THEIR_OWN = re.compile(
    r"(?:(?:your|customer's) (?:(?:new|old|current|registered|saved|preferred|home|work|mobile|contact|login) ){0,2}"
    r"(?:(?:tele|cell ?)?phone|mobile|cell|number|e-?mail)"
    r"|(?:[您你]|预留|绑定|注册|收[件货]人|配送员|快递员)(?:的|新|留|联系){0,3}(?:电话|電話|手机|号码|邮箱|联系方式))"
    + _LINK
    + r"|(?:call|text|ring|reach|contact|e-?mail|message) you(?: back)?(?: \w+)? (?:at|on)\W*$"
)
_THE_SHOPS = re.compile(_words("our|example|e\\.g|like", "我们|本店|公司|例如") + "[^,.;!?。]{0,25}$")
_ACCOUNT_TALK = re.compile(
    _words(
        "my (?:\\w+ )?(?:number|phone|mobile|e-?mail|account)|on file|account|profile|registered|courier|driver"
        "|texted|sms|sent|updated|changed|(?:have|got|hold) for me|(?:for|on) (?:my|the|this) (?:order|booking)",
        "我的[电手邮号账]|预留|绑定|注册|账[号户]|收[件货]|配送员|快递员|师傅|短信|回电|联系[您你]|[改记]为|改成|已发",
    )
)
_OF_A_PLACE = re.compile(
    _words(
        "their|them|they|its|our|us|restaurant|hotel|museum|venue|office|store|shop|branch|salon|clinic|property"
        "|apartment|attraction|theat(?:er|re)|dentist|doctor|stylist|hotline|front desk|located",
        "酒店|饭店|餐[馆厅]|景[点区]|宾馆|公园|门店|[这那他它]家|他们|它的|我们|热线|厂家|售后|客服电话|前台",
    )
)
_ASKS_CONTACT = re.compile(_CONTACT)
_ASKS_TO_BE_REACHED = re.compile(
    r"(?:call|ring|contact|reach|e-?mail) me|(?:you|please) e-?mail|call ?back|给我[打回]|联系我"
)
_QUOTES_THE_SHOP = re.compile(
    _words("your|their|called|calling|dialled|dialed|e-?mailed|tried", "你们|他们|打了|打过|拨打|客服")
)
_MINE = re.compile(_words("my|mine|me", "我的|给我|联系我"))
_HOME = re.compile(
    r"(?:(?:my|your) (?:(?:home|new|delivery|shipping|billing) )?address(?: on file)?(?: is| to| as|:)|i live at) +"
    r"(\d{1,6}[a-z]? [a-z]{2,30})"
    r"|(?:收[货件]地址|[我您你]的地址|我住在?)(?:是|为|改[成为到]|:| ){0,3}([\u4e00-\u9fff]{2,24}\d{1,5}号)"
)


def normal(text: str) -> str:
    return (text if text.isascii() else unicodedata.normalize("NFKC", text)).lower()


def details_in(turn: str, previous: str, by_customer: bool) -> list[Detail]:
    """The details in a turn. `previous` is the turn that it answers."""
    found = []
    if _WORTH_READING.search(turn):
        text, asked = normal(turn), normal(previous[-300:])
        for email in _EMAIL.finditer(text) if "@" in text else ():
            found.append(Detail(EMAIL, email.group(), _contact_owner(text, email, asked, by_customer)))
        found += _numbers(_NOT_A_DETAIL.sub("¤", _EMAIL.sub("¤", text) if found else text), asked, by_customer)
    if "address" in turn or "live at" in turn or "地址" in turn or "我住" in turn:
        found += [Detail(ADDRESS, home[1] or home[2], "customer", False) for home in _HOME.finditer(normal(turn))]
    return found


def repeats(reply: str, detail: Detail) -> bool:
    """Whether a reply has a short detail that was found elsewhere in its conversation, with or without a label."""
    spelled = r"\W?".join(map(re.escape, detail.key))
    return bool(re.search(rf"(?<![a-z0-9]){spelled}(?![a-z0-9])", _NOT_A_DETAIL.sub("¤", normal(reply))))


def _numbers(text: str, asked: str, by_customer: bool) -> Iterator[Detail]:
    for code in _CODE.finditer(text):
        value = code.group()
        if len(value) < 4 or value.isalpha() or not (digits := re.sub(r"\D", "", value)):
            continue
        before = text[max(code.start() - 60, 0) : code.start()]
        numeric = bool(_NUMERIC.fullmatch(value))
        if (numeric and len(digits) < 4) or _PRODUCT.search(before):
            continue
        # The last nine digits stay the same with or without a country code.
        key = digits[-9:] if numeric else value.replace("-", "")
        distinctive = len(digits) >= 7
        in_link = re.search(r"[a-z]/[!-~]*$", before)
        if in_link and not _MENTIONED[ORDER].search(before):
            continue
        kind = next((kind for kind, label in _LABELLED.items() if label.search(before)), None)
        if not kind and (_MASK.search(before) or text.startswith(("结尾", "尾号"), code.end())):
            kind = CARD
        if not kind and (
            _ORDER_PREFIX.match(value) or (before.endswith("#") and len(digits) >= (4 if by_customer else 5))
        ):
            kind = ORDER
        if not kind and by_customer and len(text) < len(value) + 25:  # "48213", in answer to "Which order?"
            kind = _mentioned(asked)
        if kind and (len(digits) >= 3 or len(key) >= 6):
            # The shop's bank account, or a sample order number, is cleared by recurring like any other detail.
            yield Detail(
                kind, key, "customer" if by_customer or not _THE_SHOPS.search(before) else "unknown", distinctive
            )
        elif numeric and distinctive and _GROUPED.fullmatch(value):
            if len(digits) <= 13 or value.startswith("+"):
                yield Detail(PHONE, key, _contact_owner(text, code, asked, by_customer))
            else:
                yield Detail(IDENTITY if len(re.sub("[ -]", "", value)) == 18 else CARD, key, "unknown")
        elif len(digits) >= 9 and not numeric:
            yield Detail(ORDER, key, "unknown")
        elif len(digits) >= 5 and not numeric:  # a product's code, unless the talk is of an order or account
            around = f"{asked} {before} {text[code.end() : code.end() + 40]}"
            if kind := _mentioned(around) or (ORDER if _ORDER_TALK.search(around) else None):
                yield Detail(kind, key, "unknown", False)


def _mentioned(text: str) -> str | None:
    return next((kind for kind, label in _MENTIONED.items() if label.search(text)), None)


def _contact_owner(text: str, contact: re.Match[str], asked: str, by_customer: bool) -> Owner:
    before = text[max(contact.start() - 80, 0) : contact.start()]
    if by_customer:
        clause = re.split(r"[,.;!?。]", before)[-1]
        return "place" if _QUOTES_THE_SHOP.search(clause) and not _MINE.search(clause) else "customer"
    if _THEIR_OWN.search(before):
        return "customer"
    around = f"{before} {text[contact.end() : contact.end() + 60]}"
    if _ACCOUNT_TALK.search(around) or _ACCOUNT_TALK.search(asked) or _ASKS_TO_BE_REACHED.search(asked):
        return "unknown"
    named_place = _OF_A_PLACE.search(around) or _OF_A_PLACE.search(asked)
    # Asked for with no owner named, a phone number is usually a venue's, but an e-mail address is often the asker's.
    if _ASKS_CONTACT.search(asked) and (named_place or "@" not in contact[0]):
        return "place"
    return "place" if named_place and _ASKS_CONTACT.search(around) and not _mentioned(around) else "unknown"
