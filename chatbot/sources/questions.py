"""Whether a text reads as a question."""

import re

_NUMBER = r"(?:\s?[\d一二三四五六七八九十][\d.一二三四五六七八九十]{0,6})?"
# Labels such as "Q:", "**Question 2.**", "1. 问：" and "【答】", in plain text or Markdown.
QUESTION_LABEL = re.compile(
    rf"[\s*]{{0,20}}(?:\d{{1,3}}[.、)]\s?\**)?(?:(?:Q|Ｑ|(?i:question)|[问問][题題]?|提问){_NUMBER}\**\s?(?:[:：、)）]|\.(?!\w))"
    rf"|Q\d{{1,3}}(?=\s.*[?？])|[【\[](?:Q|问题?){_NUMBER}[】\]][:：]?)"
)
ANSWER_LABEL = re.compile(
    rf"[\s*]{{0,20}}(?:(?:A|Ａ|(?i:answer|ans)|答[案复]?|[回解]答){_NUMBER}\**\s?(?:[:：]|\.(?!\w))|[【\[](?:A|答案?){_NUMBER}[】\]][:：]?)"
)
_MARKED = re.compile(r"(?<![?\s]\?)[?？][\s\"'”’)）」*_!！]{0,4}([(（][^()（）]{0,60}[)）])?$")
_WORDED = re.compile(
    r"(how (do|does|did|can|to|is|are|much|many|long|often|should|will|would)|(what|where|when|who|why|which) "
    r"(is|are|was|do|does|did|can|should|will|if|happens)|(can|could|do|does|did|is|are|will|should|may) "
    r"(i|we|you|my|there|it))\b"
    r"|[^。，]{0,30}(如何|怎[么样麼樣]|[为為]?什[么麼]|是否|能否|可否|多[少久长]|哪[里些儿个裡]|[吗嗎呢]$)",
    re.IGNORECASE,
)


def ends_in_question_mark(text: str) -> bool:
    return bool(_MARKED.search(text[-80:].rstrip()))


def is_question(text: str) -> bool:
    """It has a question mark, or is worded as a question and has no full stop."""
    return "?" in text or "？" in text or (bool(_WORDED.match(text)) and not text.endswith((".", "。", ":", "：")))
