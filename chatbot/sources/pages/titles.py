"""Decides which of a page's blocks are titles: its headings, and the questions that it marks in other ways."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

from chatbot.sources.headers import letters
from chatbot.sources.pages.blocks import BODY, Block, Page, Style
from chatbot.sources.pages.markdown import plain_text
from chatbot.sources.questions import ANSWER_LABEL, QUESTION_LABEL, ends_in_question_mark, is_question

LONGEST_QUESTION = 400
NUMBERING = re.compile(
    r"(\d{1,3}(\.\d{1,3})*([.)]\s|[、）．]|\.(?=[^\d\s]))|\d{1,3}(\.\d{1,3})+\s"
    r"|[一二三四五六七八九十]{1,3}、|[(（]\d{1,3}[)）])\s*"
)

_BOLD = re.compile(r"(?:\d{1,3}\\?[.、)] ?)?(\*{1,3})(?=[^\s*])((?:\\\*|[^*]|\*{4}){1,400})\1([?？]?)[ \t]*")
_ANSWER_IN_LINE = re.compile(r"(?<=[?？])[ \t]*(?=\**(A|答)\**[:：])")
_OUTLINED = re.compile(r"\d{1,2}(\.\d{1,2})+\.? +\D")  # numbered as 2.1 is
_TOPIC = re.compile(r"[A-Z][\w&,'/-]*( [A-Za-z&,'/-]+){0,4}|[\u3400-\u9fff]{2,10}")
_REMARK = re.compile(
    r"(note|warning|important|tip|caution|example|step|注意|提示|警告|示例|步骤)(?![a-z])|.*[:：]$", re.IGNORECASE
)


def with_titles(page: Page) -> list[Block]:
    """The page's blocks, in which whatever is not "text", "fixed" or "end" is a title."""
    blocks = [part for block in _without_contents(page.blocks) for part in _at_labels(block, page.markdown)]
    blocks = list(_labelled(blocks, page.markdown))
    if page.markdown:
        blocks = list(_with_bold(blocks))
    marked = sum(block.style not in BODY and is_question(block.text) for block in blocks)
    headings = sum(block.style == "heading" for block in blocks)
    outlined = sum(bool(_OUTLINED.match(block.text)) and is_question(block.text) for block in blocks) > 2
    plain = [part for block in blocks for part in _plain_question(block, page.markdown, outlined)]
    # A question in running text is a title only where nothing else gives the page its shape.
    if sum(block.style == "plain" for block in plain) > max(2 * marked, headings / 2 if headings > 1 else 0):
        blocks = _with_missing_numbers(plain)
    return list(_settled(blocks, headings))


def is_answer(text: str, expected: bool) -> bool:
    """Whether it starts with an answer's label. Where none is `expected`, "A." is the first item of a list."""
    found = ANSWER_LABEL.match(text)
    return bool(found and (expected or not found[0].endswith(".")))


def without_label(label: re.Pattern[str], text: str) -> str:
    """Text that may be Markdown, without the label at its start and with its emphasis still balanced."""
    if not (found := label.match(text)):
        return text
    rest = text[found.end() :]
    if stars := "*" * (found[0].count("*") % 4):
        return rest.removeprefix(stars).lstrip() if rest.startswith(stars) else stars + rest.lstrip()
    return rest.lstrip()


def _without_contents(blocks: list[Block]) -> list[Block]:
    """Leaves out a table of contents that has no links: numbered lines, several of which come again as titles."""

    def key(line: str) -> str:
        return letters(line)[:12] if NUMBERING.match(line.strip()) else ""

    last = {key(block.text): place for place, block in enumerate(blocks)} | {"": -1}
    later = [
        [last[key(line)] for line in block.stored.split("\n") if last.get(key(line), -1) > place]
        for place, block in enumerate(blocks)
    ]
    titles = [is_question(block.text[:LONGEST_QUESTION]) or bool(_OUTLINED.match(block.text)) for block in blocks]
    asked = [sum(titles[place] for place in places) for places in later]
    return [
        block
        for place, block in enumerate(blocks)
        if block.style == "heading" or not later[place] or sum(asked[max(place - 2, 0) : place + 3]) < 2
    ]


def _text(stored: str, markdown: bool) -> str:
    text = plain_text(stored) if markdown else " ".join(stored.split())
    return re.sub(r"(?<=[\u3400-\u9fff，]) (?=[\u3400-\u9fff])", "", text) if "\n" in stored else text


def _at_labels(block: Block, markdown: bool) -> Iterator[Block]:
    """Cuts a paragraph before each line that starts with "Q:" or "A:"."""
    if block.style != "text" or block.struck:
        yield block
        return
    stored = _ANSWER_IN_LINE.sub("\n", block.stored) if QUESTION_LABEL.match(block.stored) else block.stored
    lines = stored.split("\n")
    starts = [at for at, line in enumerate(lines) if not at or QUESTION_LABEL.match(line) or is_answer(line, at == 1)]
    for start, end in zip(starts, [*starts[1:], len(lines)], strict=True):
        stored = "\n".join(lines[start:end]).rstrip()
        yield block if len(starts) == 1 else Block("text", stored, block.line + start, _text(stored[:2000], markdown))


def _labelled(blocks: list[Block], markdown: bool) -> Iterator[Block]:
    for block, following in zip(blocks, [*blocks[1:], None], strict=False):
        if block.style != "text" or not QUESTION_LABEL.match(block.text if block.struck else block.stored):
            yield block
        elif following and ANSWER_LABEL.match(following.stored) and len(block.text) < 5 * LONGEST_QUESTION:
            yield replace(block, style="label", text=_text(block.stored, markdown))
        else:
            yield from _cut(block, "label", _question_lines(block.stored) or 1, markdown)


def _question_lines(stored: str) -> int:
    """How many lines a question takes at the start of a paragraph, or 0."""
    lines = stored.split("\n", 5)[:5]
    ends = [at + 1 for at, line in enumerate(lines) if ends_in_question_mark(line)]
    return next((end for end in ends if end + 1 not in ends), 0)


def _cut(block: Block, style: Style, count: int, markdown: bool) -> Iterator[Block]:
    lines = block.stored.split("\n")
    title, rest = "\n".join(lines[:count]), "\n".join(lines[count:])
    yield replace(block, style=style, stored=title, text=_text(title, markdown))
    if rest.strip():
        yield Block("fixed", rest, block.line + count, struck=block.struck)


def _with_bold(blocks: list[Block]) -> Iterator[Block]:
    headed = sum(block.style == "heading" and is_question(block.text) for block in blocks) > 1
    answering = False
    for block in blocks:
        if block.style == "heading":
            answering = headed and is_question(block.text)
        yield from _bold_led(block, answering)


def _bold_led(block: Block, answering: bool) -> Iterator[Block]:
    """A paragraph that is bold, or starts with a bold question and is not `answering` a heading."""
    stored = block.stored.replace("~~", "") if block.struck else block.stored
    if block.style != "text" or not (found := _BOLD.match(stored)):
        yield block
        return
    text, rest = plain_text(found[2].replace("****", "") + found[3]), stored[found.end() :]
    whole_line = len(found[1]) > 1 and (not rest or rest.startswith("\n"))
    if not whole_line and (answering or not ends_in_question_mark(text)):
        yield block
        return
    yield replace(block, style="bold", stored=found[0].rstrip(), text=text)
    if rest := rest.lstrip(" \n:：-–—") if not whole_line else rest.strip():
        yield Block("fixed", rest, block.line, struck=block.struck)


def _plain_question(block: Block, markdown: bool, outlined: bool) -> Iterator[Block]:
    """In an `outlined` page the questions are numbered, and so is whatever else starts an answer."""
    count = _question_lines(block.stored) if block.style == "text" else 0
    lines = block.stored.split("\n")
    title = " ".join(" ".join(lines[:count]).split())
    # An answer may end in a question too, after a sentence or two.
    sentences = len(re.findall(r"[a-z]{2}[.!] |[。！]", title))
    if outlined and not count and block.style == "text" and _OUTLINED.match(block.text) and not block.level:
        ends = (at + 1 for at, line in enumerate(lines[:3]) if line.rstrip().endswith((*".:。：",)))
        yield from _cut(block, "plain", next(ends, 1), markdown)
    elif (
        not count
        or len(title) > LONGEST_QUESTION
        or ((sentences > 1 or block.level or outlined) and not NUMBERING.match(title))
    ):
        yield block
    else:
        yield from _cut(block, "plain", count, markdown)


def _with_missing_numbers(blocks: list[Block]) -> list[Block]:
    """Between questions 1 and 3, the line numbered 2 is a question even if it has no question mark."""
    numbers = [int(found[1]) if (found := re.match(r"(\d{1,3})[.、)）](?!\d)", block.text)) else 0 for block in blocks]
    titles = [place for place, block in enumerate(blocks) if block.style == "plain" and numbers[place]]
    for start, end in pairwise(titles):
        wanted = numbers[start] + 1
        for place in range(start + 2, end - 1):
            block = blocks[place]
            if numbers[place] == wanted < numbers[end] and block.style == "text" and "\n" not in block.stored:
                blocks[place], wanted = replace(block, style="plain"), wanted + 1
    return blocks


def _settled(blocks: list[Block], headings: int) -> Iterator[Block]:
    """A bold line, a term or a fold that asks nothing is a title only if others like it are questions."""
    used = Counter(block.style for block in blocks)
    asking = Counter(block.style for block in blocks if block.style not in BODY and is_question(block.text))
    shapeless = headings <= 1 and not asking
    previous = Block("end", "", 0)
    for block, following in zip(blocks, [*blocks[1:], previous], strict=False):
        before_question = following.style not in (*BODY, "heading") and is_question(following.text)
        if block.style in ("bold", "term", "fold") and not is_question(block.text):
            usual = asking[block.style] * 2 >= max(used[block.style], asking["heading"]) or (
                shapeless and used[block.style] > 1
            )
            # Directly under a question, a bold line is its answer.
            answers = block.style == "bold" and previous.style not in BODY and is_question(previous.text)
            if block.style == "bold" and before_question and not answers and not block.text.endswith((*".!。！",)):
                block = replace(block, style="heading", level=7)
            elif answers or not usual or _REMARK.match(block.text):
                block = replace(block, style="fixed")
        elif block.style == "text" and before_question and _names_a_topic(block, previous):
            block = replace(block, style="heading", level=7)
        elif block.style == "text" and asking["plain"] and _is_numbered_title(block, following):
            block = replace(block, style="plain")
        yield (previous := block)


def _names_a_topic(block: Block, previous: Block) -> bool:
    """A few words between a finished answer and the next question."""
    finished = previous.style in BODY and (previous.style == "end" or previous.stored.endswith((*".!。！)",)))
    numbering = NUMBERING.match(block.text)
    words = block.text[numbering.end() :] if numbering else block.text
    return finished and block.stored.strip() == block.text and bool(_TOPIC.fullmatch(words))


def _is_numbered_title(block: Block, following: Block) -> bool:
    """In plain text, a numbered line at the margin with an indented answer below: "4. The lamp is red."."""
    hanging = not block.level and following.level > 0 and following.style == "text"
    return hanging and bool(NUMBERING.match(block.text)) and len(block.text) < 200
