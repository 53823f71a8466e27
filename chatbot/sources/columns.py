"""Finds a table's header row, and what each column holds."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from chatbot import limits
from chatbot.sources.options import ReadOptions

HEADER_SEARCH_ROWS = 30

# Headers in order of preference, as `header_key` writes them.
QUESTION = (
    "question questions q faqquestion questiontext userquestion customerquestion standardquestion faq query prompt "
    "utterance utterances instruction input request patterns pattern "
    "问题 标准问题 标准问 标准问法 常见问题 用户问题 客户问题 问题描述 问题标题 提问 问句 问法 问 問題 標準問題 提問 問"
)
ANSWER = (
    "answer answers a faqanswer answertext standardanswer reply response responses completion output solution "
    "答案 标准答案 回答 回复 答复 解答 答案内容 回复内容 客服回复 话术 答 標準答案 回覆 回復 答覆"
)
CONVERSATION = (
    "conversationid conversation sessionid session dialogueid dialogid dialogue dialog chatid chat threadid thread "
    "ticketid ticket convid caseid 会话id 会话编号 会话号 会话 对话id 对话编号 对话 工单号 工单id 會話id 會話編號 "
    "對話id id"
)
SPEAKER = (
    "role speaker senderrole sendertype authorrole authortype sender author from who direction participant "
    "角色 发言人 说话人 发送者 发送人 发送方 发言者 身份 發言人 發送者"
)
TEXT = (
    "text message content messagetext messagebody body utterance msg value exportedtext "
    "内容 消息内容 消息 聊天内容 对话内容 发言内容 文本 內容 訊息 訊息內容"
)
TIME = "time timestamp datetime createdat sentat created sent date 时间 发送时间 消息时间 创建时间 时间戳 日期 時間"

_NUMBERED_QUESTION = re.compile(r"(question|q|utterance|问题|问法|問題)\d+")
_PHRASINGS = re.compile(
    r"((alternat(iv)?e|alt|similar|other)(question|phrasing)?|phrasing|paraphrase|variant|variation|questionvariant)s?\d*"
    r"|(相似|扩展|其他|类似|擴展)[问問][题法句題]?\d*"
)


class Row(NamedTuple):
    line: int
    cells: list[str]


@dataclass(frozen=True)
class FaqColumns:
    questions: tuple[int, ...]  # one question a cell
    phrasings: tuple[int, ...]  # any number of questions a cell
    answer: int


@dataclass(frozen=True)
class ChatColumns:
    conversation: int
    speaker: int
    text: int
    time: int | None


@dataclass(frozen=True)
class Header:
    names: list[str]
    columns: FaqColumns | ChatColumns
    rows_above_data: int

    def name(self, column: int) -> str:
        return repr(self.names[column].strip()) if self.rows_above_data else f"column {column + 1}"


def header_key(name: str) -> str:
    """A header without case, spacing, punctuation or a bracketed remark: `Question (required)*` is `question`."""
    return _letters(re.sub(r"(?<=\S)\s*[(（][^()（）]*[)）]", "", name[:200]))


def find_header(rows: Sequence[Row], options: ReadOptions) -> Header | None:
    """The first of a table's opening rows that names the needed columns; rows above it are titles."""
    for place, row in enumerate(rows[:HEADER_SEARCH_ROWS]):
        names = row.cells[: limits.TABLE_COLUMNS]  # spreadsheets may pad a row with thousands of empty cells
        if columns := find_columns(names, options):
            return Header(names, columns, place + 1)
    width = min(max((len(row.cells) for row in rows), default=0), limits.TABLE_COLUMNS)
    numbers = [str(number + 1) for number in range(width)]
    columns = find_columns(numbers, options)
    return Header(numbers, columns, 0) if columns else None


def find_columns(names: Sequence[str], options: ReadOptions) -> FaqColumns | ChatColumns | None:
    faq, chat = _faq_columns(names, options), _chat_columns(names, options)
    return (chat or faq) if options.speaker_column or options.text_column else (faq or chat)


def _faq_columns(names: Sequence[str], options: ReadOptions) -> FaqColumns | None:
    keys = [header_key(name) for name in names]
    answer = _column(names, options.answer_column, ANSWER)
    question = _column(names, options.question_column, QUESTION + " question1 q1 问题1 问法1")
    if answer is None or question is None or question == answer:
        return None
    others = [at for at in range(len(keys)) if at not in (question, answer)]
    # A repeated header is another phrasing only if the remark repeats too: "Question (fr)" has its own answer.
    repeated = [at for at in others if names[at] == names[question] or _NUMBERED_QUESTION.fullmatch(keys[at])]
    phrasings = [at for at in others if _PHRASINGS.fullmatch(keys[at])]
    if keys[question] in ("questions", "utterances", "patterns"):
        return FaqColumns(tuple(repeated), (question, *phrasings), answer)
    return FaqColumns((question, *repeated), tuple(phrasings), answer)


def _chat_columns(names: Sequence[str], options: ReadOptions) -> ChatColumns | None:
    conversation = _column(names, options.conversation_column, CONVERSATION)
    speaker = _column(names, options.speaker_column, SPEAKER)
    text = _column(names, options.text_column, TEXT)
    time = _column(names, options.time_column, TIME)
    if conversation is None or speaker is None or text is None or (options.time_column and time is None):
        return None
    return ChatColumns(conversation, speaker, text, time)


def _column(names: Sequence[str], option: str | None, known: str) -> int | None:
    keys = [_letters(name) if option else header_key(name) for name in names]
    return next((keys.index(key) for key in ([_letters(option)] if option else known.split()) if key in keys), None)


def _letters(name: str) -> str:
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", name[:200]).casefold())
