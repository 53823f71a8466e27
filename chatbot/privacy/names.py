"""Finds the name that a customer gives, and the name that an agent calls them by."""

import re
from collections.abc import Container, Iterator, Sequence

# Words that stand where a name could, in greetings and after "I'm" or "my name is".
_NOT_NAMES = frozenset(
    """a about account again all also always am an and any anyone are as at available back bad be because been both but
    buddy by bye can changed cheers correct customer day dear did different do does done dude everybody everyone
    excellent fine folks for friend from glad going good goodbye great guys had happy has have he hello here hey hi how
    i if in incorrect is it its just listed looking ma'am madam man mate me missing misspelled misspelt morning much my
    name new no not now of ok okay on one or our perfect please really right same she should shown sir so sorry spelled
    spelt still support sure team thank thanks that the there they this to too trying under urgent very was we welcome
    well what when where which who why will with world would wrong yeah yep yes you your
    monday tuesday wednesday thursday friday saturday sunday today tomorrow english chinese""".split()  # noqa: SIM905
)
_SURNAME = (
    "(?:欧阳|司马|诸葛|上官|["
    "王李张張刘劉陈陳杨楊黄黃赵趙吴吳周徐孙孫马馬朱胡郭何高林罗羅郑鄭梁谢謝宋唐许許韩冯邓曹彭曾肖田董袁潘"
    "于蒋蔡余杜叶葉程苏魏吕丁任沈姚卢姜崔钟谭陆汪范金石廖贾夏韦付傅方白邹孟熊秦邱江尹薛闫段雷侯龙史陶黎贺"
    "顾毛郝龚邵万钱严覃武戴莫孔向汤常温康施文牛樊葛邢安齐易乔伍庞颜倪庄聂章鲁岳翟殷詹申耿关兰焦俞左柳甘祝"
    "包宁尚符舒阮柯纪梅童凌毕季裴霍涂苗谷盛曲翁冉骆蓝游辛靳柴蒙鲍华喻欧"
    "])"
)
_HAN = "[\u4e00-\u9fff]"
_WORD = r"[^\W\d_\u3400-\u9fff][^\W\d_\u3400-\u9fff]{1,20}(?:['-][^\W\d_]{2,20})?|O'[A-Za-z]{2,20}"
_ANY_CASE = rf"((?:{_WORD})(?: (?:{_WORD})){{0,2}})"
_CAPITAL = r"(?:O')?[A-ZÀ-Þ][a-zß-ÿ]{1,20}(?:-?[A-Z][a-z]{1,20})?"
_CAPITALS = rf"({_CAPITAL}(?: {_CAPITAL}){{0,2}})"
_TITLE = r"(?:(?:Mrs?|Ms|Miss|Dr)\.? )?"

_STATED = re.compile(
    r"(?i:\bmy (?:(?:full|first|last) |sur)?name(?:'s|’s| is|:)|^name ?:"
    rf"|\bthe name(?:'s| on the \w+ is)) ?{_TITLE}{_ANY_CASE}",
    re.MULTILINE,
)
_IMPLIED = re.compile(
    rf"(?:\b(?:[Ii]['’]?m|[Ii] am|[Tt]his is|[Cc]all me|under the name(?: of)?)"
    rf"|^(?:Hi|Hello|Hey),? it['’]s) {_TITLE}{_CAPITALS}"
    rf"|(?:^|[,.!] ){_CAPITALS} (?:here|speaking)\b"
    rf"|\b(?:[Rr]egards|[Ss]incerely|[Cc]heers|Thanks|Best),\s{_CAPITALS}\.?$"
)
_CUE = re.compile(r"(?:ame|AME|m [A-ZÀ-Þ]|s is [A-ZÀ-Þ]|l me [A-Z]|t['’]s [A-Z]| here| speaking|[st],\s[A-Z])")
_ASKS_NAME = re.compile(
    r"(?i)\b(?:your (?:\w+ )?(?:sur)?name|name (?:on|for) the (?:account|order|booking)"
    r"|(?:what|whose|and the) name|who am i)\b"
    r"|姓名|名字|贵姓|怎么称呼"
)
_BARE = re.compile(rf"(?i:(?:(?:sure|yes|ok|okay|hi),? )?(?:it['’]?s |it is )?){_TITLE}{_ANY_CASE}\s*(?:[,.!\n]|$)")
_BARE_CHINESE = re.compile(rf"(?:免贵)?姓?({_SURNAME}{_HAN}{{0,2}})(?!{_HAN})")
_STATED_CHINESE = re.compile(
    rf"(?:我叫|(?:我的?名字|姓名|收[件货]人|联系人|入住人|本人)[是叫为写:： ]{{0,2}})({_SURNAME}{_HAN}{{1,2}})"
    rf"|我是({_SURNAME}{_HAN}{{1,2}})(?!{_HAN})|(?:我|免贵)姓({_SURNAME}|{_HAN})"
    rf"|我叫((?![了你您他她它个的过车人外快一不]){_HAN}{{2,3}})(?!{_HAN})"
)
_CHINESE_TITLE = "(?:先生|女士|小姐|太太|总|老师|经理|哥|姐)"

_GREETED = re.compile(
    r"(?:\b(?:Hi|Hello|Hey|Dear|Thanks|Thank you|[Ss]orry|[Ww]elcome(?: back)?|[Gg]ood (?:morning|afternoon|evening)"
    rf"|Goodbye|Bye|No problem|Take care),? {_CAPITALS}(?= ?[,.!:\n—-]|$))"
    rf"|\b(?:Mrs?|Ms|Miss)\.? ({_CAPITAL})"
    rf"|\b(?:under the name(?: of)?|[Yy]our name (?:is|as)|registered to) {_CAPITALS}"
)
_GREETING_CUE = re.compile("Hi|He[ly]|Dear|Thank|orry|elcome|ood [mae]|[Bb]ye|No pr|Take c|M[rsi]|name|registered")
_GREETED_CHINESE = re.compile(
    rf"(?:{_SURNAME}{_HAN}{{0,2}}?|(?<!{_HAN}){_HAN})(?:先生|女士|小姐|太太)(?![们們(（》])"
    rf"|^{_SURNAME}{_HAN}{{1,2}}(?<![是谢好啦了的])您好"
    rf"|(?:收[件货]人|您的姓名)[是为:： ]{{1,2}}({_SURNAME}{_HAN}{{1,2}})"
)
_TO_THE_LISTENER = re.compile("[您你亲]|请|抱歉|谢|好的|收[件货]人")


def addresses_by_name(reply: str, ordinary: Container[str]) -> bool:
    return bool(_names_used(reply, ordinary))


def repeats_name(reply: str, context: Sequence[str], ordinary: Container[str]) -> bool:
    """Whether a reply has the name that its customer gave, or was called by. The context's last turn is theirs."""
    patterns = []
    for back, (previous, turn) in enumerate(reversed(list(zip(["", *context], context, strict=False)))):
        patterns += _names_used(turn, ordinary) if back % 2 else _names_given(turn, previous, ordinary)
    return any(re.search(pattern, reply) for pattern in patterns)


def _names_given(turn: str, previous: str, ordinary: Container[str]) -> list[str]:
    """Patterns for the names that a customer gives in a turn. `ordinary` holds words mostly written in lower case."""
    names: list[str] = []
    asked = ("ame" in previous or "am I" in previous or not previous.isascii()) and _ASKS_NAME.search(previous)
    if _CUE.search(turn):
        for stated in _STATED.finditer(turn):
            names += _name_words(stated[1], ())
        for implied in _IMPLIED.finditer(turn):
            names += _name_words(_matched(implied), ordinary)
    if asked and (bare := _BARE.match(turn)):
        names += _name_words(bare[1], () if bare[1][0].isupper() else ordinary)
    patterns = [_latin_pattern(name, ordinary) for name in names]
    if not turn.isascii():
        found = [*_STATED_CHINESE.finditer(turn), _BARE_CHINESE.match(turn) if asked else None]
        patterns += [_chinese_pattern(_matched(name)) for name in found if name]
    return patterns


def _names_used(reply: str, ordinary: Container[str]) -> list[str]:
    """Patterns for the names by which a reply addresses its reader."""
    patterns = []
    for greeted in _GREETED.finditer(reply) if _GREETING_CUE.search(reply) else ():
        words = _name_words(_matched(greeted), ordinary if greeted.lastindex == 1 else ())
        patterns += [_latin_pattern(word, ordinary) for word in words]
    if not reply.isascii() and _TO_THE_LISTENER.search(reply):
        patterns += [re.escape(greeted.group()) for greeted in _GREETED_CHINESE.finditer(reply)]
    return patterns


def _matched(match: re.Match[str]) -> str:
    return match[match.lastindex or 0]


def _name_words(phrase: str, ordinary: Container[str]) -> Iterator[str]:
    """The words of a phrase, up to the first that is no name."""
    words = phrase.split()
    for word in words:
        lowered = word.lower()
        if (lowered in _NOT_NAMES and word != "Will") or (words[0][0].isupper() and word[0].islower()):
            return
        if len(words) == 1 and lowered in ordinary:
            return
        yield word


def _latin_pattern(name: str, ordinary: Container[str]) -> str:
    """Mark and Bill are names only with a capital."""
    spelled = re.escape(name.capitalize()) if name.lower() in ordinary else f"(?i:{re.escape(name)})"
    return f"(?<![A-Za-z]){spelled}(?![A-Za-z])"


def _chinese_pattern(name: str) -> str:
    """A name, with or without its third character (which may be the next word's), or its surname with a title."""
    forms = [name[:2], name[1:]] if len(name) == 3 else [name] if len(name) == 2 else []
    return "|".join([*forms, f"{name[0]}{_CHINESE_TITLE}", f"[小老]{name[0]}"])
