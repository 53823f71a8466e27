"""Decides which rows of an FAQ are one entry, where the file does not say.

Rows with the same answer are, unless that answer fits any number of questions. Keeping two rows apart costs the owner
one merge, whereas joining them lets one edit falsify the other. Migrations run this too, so it uses no model.
"""

import re
from collections.abc import Iterable

from chatbot.records import Entry
from chatbot.text.folding import HAN, has_chinese

_WORD = re.compile(rf"[{HAN}]|[^\W_{HAN}]+")
# Words that name no subject. Chinese is compared by characters.
_COMMON_WORDS = """
a about also am an and any are as at be but by can cannot could d did do does doesn don for from get has have how i if
in is isn it its like ll long m many may me much my need not of on one or our please s so t tell that the their them
then there these they this those to us ve want was we what when where which who why will with won would you your
的 了 吗 呢 吧 啊 哦 呀 我 你 您 它 们 是 有 在 要 想 能 可 以 怎 么 如 何 什 多 少 请 问 一 下 那 这 个
和 不 没 都 也 就 还
"""
_STOCK_WORDS = """
yes no yeah yep nope sure ok okay course certainly absolutely definitely always never sometimes usually sorry afraid
unfortunately currently yet moment all depends n na none true false correct right possible available allowed free
charge included contact call ask see email support customer service staff team desk website above below thanks thank
好 对 行 会 当 然 支 持 暂 时 目 前 抱 歉 需 免 费 联 系 客 服 咨 询 人 工 亲 否 无 用 提 供 题 谢
"""
_COMMON = frozenset(_COMMON_WORDS.split())
_STOCK = _COMMON | frozenset(_STOCK_WORDS.split())
_POINTS_BACK = re.compile(
    r"\b(it|its|that|this|these|those|them|they|one|ones)\b(?! (possible|ok|okay) (to|if)\b)"
    r"|^(and|also|then|what about|how about)\b|它|呢\W*$|[这那][个种些款家]|^那"
)
# What can be asked of anything.
_ASPECTS = re.compile(
    r"\b(price|cost|fee|size|colou?r|deposit|weigh|take|available|stock)s?\b|价格|多久|费用|尺寸|颜色|押金|钱"
)
_VALUE_WORDS = 3  # "$5", "30 a day"
_COMPARED = 20  # earlier entries with the same stock answer; keeps grouping linear


def subject_words(text: str) -> set[str]:
    """Stems of the words that say what a text is about."""
    return {word[:6].rstrip("s") for word in _WORD.findall(text.casefold()) if word not in _COMMON}


def related(one: str, other: str) -> bool:
    """Whether two questions have the same subject, as far as their words show."""
    ours, theirs = subject_words(one), subject_words(other)
    return len(ours & theirs) > 0.75 * max(len(ours), len(theirs))


def leans_on_context(message: str) -> bool:
    """Whether a message seems to need the turns before it: it names little of its own, or points back at something."""
    own = subject_words(_ASPECTS.sub(" ", message.casefold()))
    size = sum(0.5 if has_chinese(word) else 1 for word in own)
    return size == 0 or (size <= 3 and bool(_POINTS_BACK.search(message.casefold().strip())))


def is_stock(reply: str) -> bool:
    """ "Yes, we do." and "Please contact support." say nothing of their question."""
    return _STOCK.issuperset(_WORD.findall(reply[:500].casefold()))


def _is_value(reply: str) -> bool:
    return len(reply) < 30 and len(_WORD.findall(reply)) <= _VALUE_WORDS and bool(re.match(r"\W*\d", reply))


def group_rows(rows: Iterable[Entry]) -> list[list[Entry]]:
    """The rows of each entry, in order of first appearance."""
    groups: list[list[Entry]] = []
    same_answer: dict[tuple[object, ...], list[list[Entry]]] = {}
    last: list[Entry] = []
    for row in rows:
        earlier = same_answer.setdefault((row.group, row.reply, row.wordings, row.markdown, row.category, row.held), [])
        group = _group_for(row, earlier, last) if earlier else None
        if group is None:
            groups.append(group := [])
            earlier.append(group)
        group.append(row)
        last = group
    return groups


def _group_for(row: Entry, earlier: list[list[Entry]], last: list[Entry]) -> list[Entry] | None:
    value = _is_value(row.reply)
    if row.group or not (value or is_stock(row.reply)):
        return earlier[0]
    if earlier[-1] is last and (value or 0 < row.row == last[-1].row):
        return last
    return next((group for group in earlier[-_COMPARED:] if related(row.question, group[0].question)), None)
