"""A numbered list of questions, and the message by which a visitor picks one."""

import re
from collections.abc import Sequence

from chatbot.text.segmenting import plain_form, split_words
from chatbot.text.stems import stems

HEADINGS = {"en": "Did you mean:", "zh": "您是想问："}
_NUMBERS = {
    0: "1|one|first|1st|a|top|former|一|前者|前一",
    1: "2|two|second|2nd|b|二",
    2: "3|three|third|3rd|c|三",
    -1: "last|latter|bottom|最后一?|后者|后一",
}
_BEFORE = r"(yes|yeah|i|mean|meant|want|the|number|no|option|question|#|\(|[对是的我想要问选就第,])*"
_AFTER = r"(one|option|question|please|pls|thanks|\)|个|条|项|问题|吧|谢谢)*"
_YES = re.compile("(y|yes|yeah|yep|yup|right|correct|exactly|ok|sure|thatone|please|[是对嗯好]的?|没错|就是这个)+")
_FILLER = re.compile(r"\b(the|one|i|mean|meant|about|for|yes|please)\b|[的那这个我是想问]")


def offer(questions: Sequence[str], language: str) -> str:
    lines = (f"{number}. {' '.join(question.split())}" for number, question in enumerate(questions, 1))
    return "\n".join([HEADINGS[language], *lines])


def picked(offered: str, message: str) -> str | None:
    """The question that a message picks from the bot's last turn: by its text, its number, or words of it alone."""
    heading, *lines = offered.splitlines() or [""]
    if heading not in HEADINGS.values() or not lines:
        return None
    questions, plain = [line.partition(". ")[2] for line in lines], plain_form(message)
    if same := [question for question in questions if plain_form(question) == plain]:
        return same[0]
    for place, names in _NUMBERS.items():
        if re.fullmatch(f"{_BEFORE}({names}){_AFTER}", plain):
            return questions[place] if place < len(questions) else None
    if len(questions) == 1 and _YES.fullmatch(plain):
        return questions[0]
    words = _FILLER.sub(" ", " ".join(split_words(message)))
    said, *asked = (set(terms.tolist()) for terms, _ in stems([words, *questions]).split())
    holding = [question for question, own in zip(questions, asked, strict=True) if said and said <= own]
    return holding[0] if len(holding) == 1 else None
