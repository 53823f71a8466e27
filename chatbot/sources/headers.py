"""What a column's header says about it, in English and Chinese."""

import re
import unicodedata
from functools import lru_cache


def word_set(words: str) -> frozenset[str]:
    return frozenset(words.split())


def _known(headers: str) -> tuple[str, ...]:
    return tuple(headers.split())


# Headers in order of preference, as `header_key` writes them.
QUESTION = _known(
    "question questions q faqquestion questiontext userquestion customerquestion standardquestion faq query prompt "
    "utterance utterances instruction input request patterns pattern "
    "问题 标准问题 标准问 标准问法 常见问题 用户问题 客户问题 问题描述 问题标题 提问 问句 问法 问 問題 標準問題 "
    "提問 問 question1 q1 问题1 问法1"
)
ANSWER = _known(
    "answer answers faqanswer answertext standardanswer reply replies response responses completion output solution "
    "答案 标准答案 回答 回复 答复 解答 答案内容 回复内容 客服回复 话术 標準答案 回覆 回復 答覆"
)
SHORT_ANSWER = _known("a 答")
TITLE = _known("title articletitle 标题 文章标题 標題")
BODY = _known("body articlebody content articlecontent 正文 内容 文章内容 內容")
CATEGORY = _known("category categories section topic folder collection 分类 类别 问题分类 所属分类 类目 主题 分類 類別")

CONVERSATION = _known(
    "conversationid conversation sessionid session dialogueid dialogid dialogue dialog chatid chat threadid thread "
    "ticketid ticket convid caseid 会话id 会话编号 会话号 会话 对话id 对话编号 对话 工单号 工单id "
    "會話id 會話編號 對話id"
)
MESSAGE_ID = _known("messageid msgid tweetid commentid postid statusid 消息id 消息编号 id")
REPLY_TO = _known(
    "inresponsetotweetid inreplytostatusid inreplytotweetid inreplytoid inreplyto inresponseto inresponsetoid "
    "replytomessageid replytomsgid replytoid replyto parentmessageid parentid 回复消息id 回复id 父消息id"
)
SPEAKER = _known(
    "role speaker senderrole sendertype authorrole authortype usertype sender author from who direction participant "
    "sendername authorname username authorid senderid userid "
    "角色 发言人 说话人 发送者类型 发送人类型 发送者 发送人 发送方 发言者 身份 發言人 發送者"
)
CUSTOMER = _known(
    "customerid clientid requesterid visitorid contactid buyerid userid customeremail requesteremail customer "
    "customername requester 客户id 客户编号 用户id 访客id 买家id 会员id 客户 客户名称 买家昵称"
)
# Yes-or-no columns that give a message's side.
FROM_CUSTOMER = _known("inbound incoming isinbound isincoming iscustomer fromcustomer isuser isvisitor 是否客户")
FROM_AGENT = _known("outbound outgoing isoutbound isoutgoing isagent fromagent isstaff fromme isfromme 是否客服")
TEXT = _known(
    "text message content messagetext messagebody body utterance msg value exportedtext comment "
    "内容 消息内容 消息 聊天内容 对话内容 发言内容 文本 內容 訊息 訊息內容"
)
TIME = _known(
    "time timestamp datetime createdat sentat created sent senttime messagetime createdtime "
    "时间 发送时间 消息时间 创建时间 时间戳 時間"
)
DATE = _known("date sentdate messagedate createddate day 日期 发送日期 消息日期")

NUMBERED_QUESTION = re.compile(r"(question|q|utterance|问题|问法|問題)\d+")
PHRASINGS = re.compile(
    r"((alternat(iv)?e|alt|similar|other)(question|phrasing)?|phrasing|paraphrase|variant|variation|questionvariant)s?\d*"
    r"|(相似|扩展|其他|类似|擴展)[问問][题法句題]?\d*"
)


def _words(english: str, chinese: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![a-z])({english})(?![a-z])|{chinese}")


# Words that may be any part of a header, as `header_words` writes it.
ASKS = _words("questions?", "[问問][题題]")
ANSWERS = _words("answers?|repl(y|ies)|responses?", "答案|回答|[回答][复覆]|解答|话术")
PRIVATE = _words(
    "internal|private|confidential|staff|draft|old|previous|outdated|deprecated|wrong|incorrect|rejected",
    "[内內]部|草稿|[旧舊]|错误|私密",
)
PUBLIC = _words(
    "public|external|published|approved|final|customer facing|(for|to) customers?", "[对對]外|公[开開]|最终"
)
FOR_AGENTS, FOR_CUSTOMERS = _words("agents?", "客服|[坐座]席"), _words("customers?", "[客用][户戶]")
FORMAT = _words("html|markdown|md|raw|rich", "富文本")
# About a question or an answer, and not its text.
METADATA = _words(
    r"ids?|no|nr|num|number|index|key|code|count|length|date|time|at|by|to|author|owner|reviewer|status|state|type"
    r"|category|topic|tags?|source|url|link|score|rating|votes|rate|lang|language|format|start|image|notes?|comments?"
    r"|remarks?|is|has",
    "#|№|[编編序][号號]|[时時][间間]|日期|[状狀][态態]|[类類][型别]|分[类類]|[来來]源|链接|[标標][签簽]|[备備][注註]|[次个]数|人$",
)
OTHER_ENTRIES = _words("related|follow|followups?|next|suggested|see|parent|prompts", "相[关關]|[关關][联聯]|追问|推荐")
HINTS_AT_PHRASINGS = _words(
    r"ask(ed|s)?|\w*phras\w+|wordings?|utterances?|synonyms?|variants?|variations?", "[问問说說]法|同[义義]"
)


@lru_cache(maxsize=4096)
def header_key(name: str) -> str:
    """A header without case, spacing, punctuation or a bracketed remark: `Question (required)*` is `question`."""
    return letters(re.sub(r"(?<=\S)\s*[(（][^()（）]*[)）]", "", name[:200]))


def header_words(name: str) -> str:
    """A header's words in lower case: `publicAnswer_2` is `public answer 2`. A sentence is no header, and has none."""
    if len(name) > 60 or re.search(r"[?？!！。，]|\w{4}\.$", name.strip()):
        return ""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", unicodedata.normalize("NFKC", name))
    words = re.findall(r"[^\W_]+|#", spaced.casefold())
    return " ".join(words) if len(words) <= 5 else ""


def letters(name: str) -> str:
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", name[:200]).casefold())
