"""The ways in which an export marks a row as not for visitors: a draft, a private note, a system message."""

import re
from collections.abc import Callable
from functools import lru_cache

from chatbot.sources.headers import header_key, letters, word_set

_YES = word_set("true t yes y 1 10 x on checked 是 ✓ ✔ √ ✅")  # "10" is a spreadsheet's 1.0
_NO = word_set("false f no n 0 00 off unchecked 否 ✗ ✘ × ❌")

_STATUS = re.compile(r".*(status|state|stage|visibility|audience|access|workflow|状态|狀態|可见范围|可见性)")
_SHOWN = re.compile(
    r"(is)?(public|published|publish|active|enabled?|visible|live|approved|show)"
    r"|(是否)?(公开|已?发布|启用|有效|生效|可见|上线|显示)|ispublicreply|(visibleto|sentto)customer|customervisible|客户可见"
)
_WITHHELD = re.compile(
    r"(is)?(private|internal|draft|archived|hidden|deleted|disabled|obsolete|deprecated|system|whisper)"
    r"(note|only|message|msg|comment)?|isnote|(是否)?(内部|私密|草稿|已?归档|隐藏|已?删除|停用|禁用|系统)(备注|消息)?"
)
_DRAFT = re.compile(r"draft|archived|unpublished|donotpublish|internalonly|草稿|已[归歸][档檔]|未[发發]布")
_NOT_PUBLISHED = re.compile(
    r"draft|archiv|unpublish|unapprov|inactive|disabled|deprecated|obsolete|retired|expired|outdated|superseded|hidden"
    r"|delete|removed|trash|reject|pending|review(?!ed)|wip|todo|tbd|inprogress|onhold|^not|^donot|^needs|^awaiting"
    r"|internal|private|confidential|^(staff|agents?)(only)?$|^old$"
    r"|草稿|[归歸][档檔]|[未待不](发布|發布|审|審|启用|上线|生效|通过|公开|确认)|审核中|停用|禁用|下[线架線]|[失无]效|过期|[删刪]除"
    r"|隐藏|[内內]部|作废|废弃|驳回"
)
_DRAFT_TEXT = re.compile(
    r"\s*([\[(（【]\s*(draft|archived|internal|草稿|内部)\s*[\])）】]|(?-i:DRAFT|TODO|TBD)\b)", re.I
)

_NOTE = re.compile(
    r"(internal|private|agent|staff|admin)?(note|memo|whisper)s?|(internal|private)(comment|message|msg|reply|only)?"
    r"|system(message|msg|event|note|notice|notification)?|activity|event|assignment|audit|draft"
    r"|([内內]部|私密|客服)?([备備][注註]|便签)|[内內]部(消息|留言|评论|沟通)?|私密(消息)?|悄悄话|系[统統](消息|通知|提示|事件)?"
)
_NOTE_TEXT = re.compile(
    r"\s*([\[(（【]\s*((internal|private)( note)?|system|内部(备注)?|系统(消息|提示)?)\s*[\])）】]"
    r"|((internal|private) note|内部备注|系统消息)\s*[:：])",
    re.IGNORECASE,
)


def yes_or_no(value: str) -> bool | None:
    word = letters(value) or value.strip()
    return True if word in _YES else False if word in _NO else None


def is_status(name: str) -> bool:
    """Whether a column says if its rows are published."""
    key = header_key(name)
    return bool(_STATUS.fullmatch(key) or _SHOWN.fullmatch(key) or _WITHHELD.fullmatch(key))


def unpublished(name: str, values: set[str]) -> set[str]:
    """Those of a column's values that mark their row as not published."""
    key = header_key(name)
    marked: Callable[[str], object]
    if _WITHHELD.fullmatch(key):
        marked = lambda value: yes_or_no(value) or _DRAFT.fullmatch(letters(value))  # noqa: E731
    elif is_status(name):
        marked = lambda value: yes_or_no(value) is False or _NOT_PUBLISHED.search(letters(value))  # noqa: E731
    else:
        marked = lambda value: len(value) < 20 and _DRAFT.fullmatch(letters(value))  # noqa: E731
    found = set(filter(marked, values))
    ticked = _SHOWN.fullmatch(key) and any(map(yes_or_no, values))  # then a row with no tick is not published
    return found | {value for value in values if ticked and not value.strip()}


def is_draft_text(text: str) -> bool:
    return bool(_DRAFT_TEXT.match(text))


def marks_note(name: str, value: str) -> bool:
    """Whether a message's field, of any name, marks it as a private note or a system message."""
    return len(value) < 40 and _marks_note(name, value)


def is_note_text(text: str) -> bool:
    return bool(_NOTE_TEXT.match(text))


@lru_cache(maxsize=4096)
def _marks_note(name: str, value: str) -> bool:
    key = header_key(name)
    if _SHOWN.fullmatch(key) and key not in ("active", "isactive", "live", "islive"):  # those describe a chat
        return yes_or_no(value) is False or bool(_NOTE.fullmatch(letters(value)))
    if (_WITHHELD.fullmatch(key) and "archived" not in key) or key == "note":
        return bool(yes_or_no(value) or _NOTE.fullmatch(letters(value)))
    return bool(_NOTE.fullmatch(letters(value)))
