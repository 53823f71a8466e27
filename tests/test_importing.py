"""FAQ tables, chat exports, JSON, YAML and folders all become the same entries."""

import gzip
import json
import subprocess
import sys

import pytest
from openpyxl import Workbook

from chatbot import limits
from chatbot.errors import ChatbotError
from chatbot.sources.options import ReadOptions
from chatbot.sources.reading import read_sources

HOURS = [(("When do you close?",), "At 5pm, sharp")]
CHAT = [(("Hello",), "Hi"), (("Hello", "Hi", "Any tents?"), "Yes")]


@pytest.fixture
def read(tmp_path):
    def read(name, content, encoding="utf-8", **options):
        data = content.encode(encoding)
        (tmp_path / name).write_bytes(gzip.compress(data) if name.endswith(".gz") else data)
        return read_sources([tmp_path / name], ReadOptions(**options))[0]

    return read


def pairs(source):
    return [(entry.context, entry.reply) for entry in source.entries]


def messages(*turns):
    return {"messages": [{"role": role, "content": text} for role, text in turns]}


@pytest.mark.parametrize("encoding", ["gb18030", "utf-8-sig", "utf-16", "utf-16-le", "utf-8"])
def test_chinese_faq_reads_alike_in_every_encoding_and_reports_the_empty_row(read, encoding):
    source = read("faq.csv", '问题,答案\r\n怎么退货,"先申请\r\n再寄回"\r\n包邮吗,\r\n几点关门,五点\r\n', encoding)
    assert pairs(source) == [(("怎么退货",), "先申请\n再寄回"), (("几点关门",), "五点")]
    assert [entry.row for entry in source.entries] == [2, 5]
    assert [(skip.row, skip.reason) for skip in source.skipped] == [(4, "empty answer")]


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8"])
@pytest.mark.parametrize("answer", ["It’s £5", "Doë Dôsö-Saçrüvî", "Café", "Don’t"])
def test_accents_survive_in_a_tiny_file(read, encoding, answer):
    assert read("faq.csv", f"question,answer\nHi,{answer}\n", encoding).entries[0].reply == answer


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("faq.csv", 'question,answer\nWhen do you close?,"At 5pm, sharp"'),
        ("FAQ.CSV.gz", 'question, answer\rWhen do you close?, "At 5pm, sharp"\r'),
        ("faq.csv", "sep=;\nOur FAQ;\n;\n\nQuestion (required);Answer\n\nWhen do you close?;At 5pm, sharp\n;\n"),
        ("faq.csv", 'id,answer_html,Answer,Question\n1,<p>,"At 5pm, sharp",When do you close?\n'),
        ("faq.tsv", "Q\tA\nWhen do you close?\tAt 5pm, sharp\n"),
        ("faq.json", '{"faq": [{"question": "When do you close?", "answer": "At 5pm, sharp"}]}'),
        ("faq.jsonl", '{"问题": "When do you close?", "答案": "At 5pm, sharp"}\n'),
        ("faq.yaml", "- question: When do you close?\n  answer: At 5pm, sharp\n"),
    ],
)
def test_faq_layouts(read, name, content):
    source = read(name, content)
    assert pairs(source) == HOURS
    assert source.entries[0].kind == "faq"


def test_columns_named_by_header_or_number(read):
    row = '"At 5pm, sharp",When do you close?\n'
    assert pairs(read("a.csv", f"Antwort,Frage\n{row}", question_column="frage", answer_column="Antwort")) == HOURS
    assert pairs(read("b.csv", row, question_column="2", answer_column="1")) == HOURS


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("faq.csv", "question,answer\nx,yes\ny,yes\nz,yes\n"),
        ("faq.csv", "question 1,question 2,question 3,question 4,answer\nx,y,z,,yes\n"),
        ("faq.csv", '标准问,相似问,答案\nx,"y|z\nx",yes\n'),
        ("faq.json", '[{"questions": ["x", "y", "z"], "answer": "yes"}]'),
    ],
)
def test_several_phrasings_share_an_answer(read, name, content):
    assert pairs(read(name, content)) == [((question,), "yes") for question in "xyz"]


def test_an_answer_is_never_cut_at_a_stray_comma(read):
    source = read("faq.csv", "question,answer\nOpen?,Yes, until five\nClosed?,No\n")
    assert pairs(source) == [(("Closed?",), "No")]
    assert source.skipped[0].row == 2


def test_tab_separated_text_may_hold_bare_quotes(read):
    assert read("faq.tsv", 'question\tanswer\nMotto?\t"Go" is our motto\n').entries[0].reply == '"Go" is our motto'


def test_workbook_with_title_merged_answer_numbers_and_other_sheets(tmp_path):
    book = Workbook()
    book.active.append(["Read me first"])
    sheet = book.create_sheet("FAQ")
    for row in (["Our FAQ"], [], ["问题", "答案"], ["x", "yes"], ["y"], ["price", 12.0], ["tax", 0.2], ["blank"]):
        sheet.append(row)
    sheet.merge_cells("B4:B5")
    sheet["B7"].number_format = "0%"
    draft = book.create_sheet("Draft")
    draft.append(["question", "answer"])
    draft.append(["secret", "no"])
    draft.sheet_state = "hidden"
    book.save(tmp_path / "faq.xlsx")
    (source,) = read_sources([tmp_path / "faq.xlsx"])
    assert pairs(source) == [(("x",), "yes"), (("y",), "yes"), (("price",), "12"), (("tax",), "20%")]
    assert [skip.row for skip in source.skipped] == [8]
    assert "'Sheet': not read" in source.layout


def test_consecutive_messages_are_joined_and_only_answers_become_replies(read):
    log = messages(
        ("system", "Be kind"),
        ("assistant", "Welcome"),
        ("user", "Hello"),
        ("user", "Any tents?"),
        ("assistant", "Yes"),
        ("assistant", "Two sizes"),
        ("user", "My code is 4417"),
    )
    source = read("log.jsonl.gz", json.dumps(log))
    assert pairs(source) == [(("Welcome", "Hello\nAny tents?"), "Yes\nTwo sizes")]
    assert source.entries[0].kind == "log"


def test_between_equals_every_later_turn_is_a_reply_with_a_bounded_context(read):
    turns = [f"turn {number}" for number in range(30)]
    source = read("log.jsonl", json.dumps({"turns": turns}) + '\n\n{"turns": ["a", "b"]}\n{"turns": ["alone"]}')
    assert [entry.reply for entry in source.entries] == [*turns[1:], "b"]
    assert source.entries[28].context == tuple(turns[29 - limits.CONTEXT_TURNS : 29])
    assert len({entry.dialogue for entry in source.entries}) == 2
    assert (source.entries[-1].row, source.skipped[0].row) == (3, 4)


SPOKEN = [("user", "Hello"), ("assistant", "Hi"), ("user", "Any tents?"), ("assistant", "Yes")]
SHAREGPT = {"conversations": [{"from": {"user": "human"}.get(role, "gpt"), "value": text} for role, text in SPOKEN]}


@pytest.mark.parametrize(
    "document",
    [
        messages(*SPOKEN),
        [messages(*SPOKEN)],
        {"data": [messages(*SPOKEN)]},
        messages(*SPOKEN)["messages"],
        [SHAREGPT],
        messages(*[(role, [{"type": "image"}, {"type": "text", "text": text}]) for role, text in SPOKEN]),
        messages(SPOKEN[0], ("assistant", None), ("tool", "{}"), *SPOKEN[1:]),
        [{"session_id": 7, "speaker": role, "text": text} for role, text in SPOKEN],
    ],
)
def test_json_shapes(read, document):
    assert pairs(read("log.json", json.dumps(document, indent=2))) == CHAT


def test_text_that_no_database_stores_is_dropped(read):
    assert pairs(read("log.jsonl", r'{"turns": ["a\u0000b", "cut \ud83d"]}')) == [(("ab",), "cut")]


def chat_export(times, speakers=("customer", "agent"), order=(0, 1, 2, 3)):
    rows = [f"7;{speakers[at % 2]};{SPOKEN[at][1]};{times[at]}\n8;{speakers[0]};Anyone?;\n" for at in order]
    return "Conversation ID;Speaker;Text;Time\n" + "".join(rows)


@pytest.mark.parametrize(
    "times",
    [
        ["2024-03-31T23:58:00Z", "2024-04-01T01:59:00+02:00", "2024-04-01T00:00:00Z", "2024-04-01T00:01:00Z"],
        ["31/03/2024 9:58", "31/03/2024 10:02", "01/04/2024 08:00", "13/04/2024 07:00"],
        ["3/31/24 11:58 AM", "3/31/24 12:01 PM", "3/31/24 1:00 PM", "4/13/24 12:05 AM"],
        ["2024年3月9日 上午9:00", "2024年3月9日 下午1:00", "2024年3月10日 8:00", "2024/3/10 10:00"],
        ["9 Mar 2024 10:00", "Mar 10, 2024 9:00", "1 April 2024", "2 April 2024"],
        ["999", "1000", "1001", "1002.5"],
    ],
)
def test_chat_export_is_ordered_by_time(read, times):
    assert pairs(read("chats.csv", chat_export(times, order=(2, 0, 3, 1)))) == CHAT


def test_newest_first_export_with_equal_times(read):
    assert pairs(read("chats.csv", chat_export(["9:00", "9:00", "9:01", "9:01"], order=(3, 2, 1, 0)))) == CHAT


def test_ambiguous_dates_are_not_guessed(read):
    with pytest.raises(ChatbotError, match="day or the month"):
        read("chats.csv", chat_export(["01/02/2024", "02/01/2024", "03/03/2024", "04/04/2024"], order=(2, 0, 3, 1)))


@pytest.mark.parametrize(
    "speakers",
    [("用户", "客服小王"), ("Customer", "Customer Service"), ("visitor", "Ada"), ("Bo", "Agent 7"), ("Q", "A")],
)
def test_speakers_are_recognised(read, speakers):
    assert pairs(read("chats.csv", chat_export([""] * 4, speakers))) == CHAT


@pytest.mark.parametrize("speakers", [("Bo", "Ada"), ("A", "Cy")])
def test_two_personal_names_need_the_option(read, speakers):
    export = chat_export([""] * 4, speakers)
    with pytest.raises(ChatbotError, match=r"line 2: .*--assistant"):
        read("chats.csv", export)
    assert pairs(read("chats.csv", export, assistant="Cy, ada")) == CHAT


def test_chatterbot_corpus_keeps_text_as_written(read):
    corpus = "categories:\n- x\nconversations:\n- - Closed?\n  - No\n- - When?\n  - 12:30\n  - Tip: ring\n- - Alone\n"
    source = read("x.yml", corpus)
    assert pairs(source) == [(("Closed?",), "No"), (("When?",), "12:30"), (("When?", "12:30"), "Tip: ring")]
    assert [entry.kind for entry in source.entries] == ["faq", "log", "log"]
    assert source.skipped[0].row == 9


def test_folders_expand_and_pass_over_notes_and_hidden_files(tmp_path):
    (tmp_path / "sub").mkdir()
    files = {
        "a.csv": "q,a\nx,y\n",
        "sub/b.jsonl": '{"turns": ["x", "y"]}',
        "notes.txt": "Hi",
        "~$a.xlsx": "",
        "p.png": "",
    }
    for name, content in files.items():
        (tmp_path / name).write_text(content)
    names = [source.name for source in read_sources([tmp_path, tmp_path / "a.csv"])]
    assert names == [str((tmp_path / name).resolve()) for name in ("a.csv", "sub/b.jsonl")]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("faq.csv", " \n", "is empty"),
        ("faq.csv", "question,answer\n", "no entries"),
        ("faq.csv", "Frage,Antwort\nx,y\n", "line 1: .*'Frage'.*--question-column"),
        ("faq.csv", 'question,answer\nx,y\nz,"open\nw,v\n', "line 3: unbalanced"),
        ("log.jsonl", '{"turns": ["a", "b"]}\n{"turns": ["a",\n{"turns": ["a", "b"]}\n', "line 2: not valid JSON"),
        ("log.jsonl", '{"turns": ["a", "b"]}\n{"words": 3}\n', "line 2: not a conversation"),
        ("log.jsonl", '{"messages": [{"role": "user"}]}', "line 1: a message"),
        ("chats.csv", "session,role,text,time\n1,user,Hi,soon\n", "line 2: 'soon' is not a time"),
        ("x.yml", "conversations:\n- - 'open\n", "line 3: not valid YAML"),
        ("faq.xlsx", "question,answer", "not a readable workbook"),
        ("faq.odt", "question,answer", "Save it as one of"),
    ],
)
def test_bad_files_are_refused_by_name_and_line(read, name, content, message):
    with pytest.raises(ChatbotError, match=f"{name}.*{message}"):
        read(name, content)


def test_missing_damaged_and_empty_paths(tmp_path):
    with pytest.raises(ChatbotError, match="nothing to import"):
        read_sources([tmp_path])
    with pytest.raises(ChatbotError, match=r"gone\.csv does not exist"):
        read_sources([tmp_path / "gone.csv"])
    (tmp_path / "cut.csv.gz").write_bytes(gzip.compress(b"question,answer\nx,y\n")[:-6])
    with pytest.raises(ChatbotError, match="not a complete gzip file"):
        read_sources([tmp_path / "cut.csv.gz"])


def test_text_formats_load_no_spreadsheet_or_yaml_library():
    code = (
        "import sys, chatbot.starter, chatbot.sources.reading as reading; reading.read_sources(chatbot.starter.FILES);"
        "print({'openpyxl', 'yaml', 'lxml', 'pydantic'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
