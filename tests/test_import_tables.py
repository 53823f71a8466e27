"""Tables are read as their owner sees them, and chat exports without what the customer never saw."""

import json
from datetime import date, datetime, time

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from openpyxl import Workbook
from openpyxl.cell.rich_text import CellRichText, TextBlock
from openpyxl.cell.text import InlineFont
from openpyxl.styles import Font
from source_support import answers, notes, read_file

from chatbot.errors import ChatbotError
from chatbot.sources.reading import read_sources


@pytest.fixture
def read(tmp_path):
    return lambda content, name="table.csv", **options: read_file(tmp_path, name, content, **options)


@pytest.fixture
def sheet(tmp_path):
    """A sheet with the given rows, and a function that saves and reads it."""

    def make(*rows):
        book = Workbook()
        for row in rows:
            book.active.append(row)
        return book.active, lambda: book.save(tmp_path / "faq.xlsx") or read_sources([tmp_path / "faq.xlsx"])[0]

    return make


def test_cells_read_as_displayed(sheet):
    shown = {
        "£1,204.50": (1204.5, '"£"#,##0.00'),
        "¥12": (12, "[$¥-804]#,##0"),
        "00731": (731, "00000"),
        "2.5%": (0.025, "0.0%"),
        "(555) 010-0199": (5550100199, "(000) 000-0000"),
        "0.3": (0.1 + 0.2, "General"),
        "861380013800012": (861380013800012, "General"),
        "2031年3月4日": (date(2031, 3, 4), 'yyyy"年"m"月"d"日"'),
        "2031-03-04": (date(2031, 3, 4), "mm-dd-yy"),
        "5:30 PM": (time(17, 30), "h:mm AM/PM"),
    }
    cells, read = sheet(["Question", "Answer"], *([f"{text}?", value] for text, (value, _) in shown.items()))
    for line, (_, number_format) in enumerate(shown.values(), 2):
        cells.cell(line, 2).number_format = number_format
    assert answers(read()) == {f"{text}?": text for text in shown}


def test_what_a_sheet_hides_or_strikes_is_left_out_and_counted(sheet):
    price = CellRichText("It is ", TextBlock(InlineFont(strike=True), "9"), "7 a day")
    cells, read = sheet(
        ["Question", "Answer", "Reply", "Status"],
        ["Price?", "secret", price],
        ["Map?", "secret", "Our map"],
        *[[question, "secret", "no"] for question in ("Hidden?", "Struck?")],
        ["Draft?", "secret", "no", "Draft"],
    )
    cells.column_dimensions["B"].hidden = cells.column_dimensions["D"].hidden = cells.row_dimensions[4].hidden = True
    cells["C3"].hyperlink, cells["C5"].font = "https://example.com/a map", Font(strike=True)
    source = read()
    assert answers(source) == {"Price?": "It is 7 a day", "Map?": "[Our map](https://example.com/a%20map)"}
    assert [skip.row for skip in source.skipped] == [4, 5, 6]
    assert all(part in notes(source) for part in ("as hidden: 1", "struck through: 1", "hidden columns: 'Answer'"))


@pytest.mark.parametrize(
    ("header", "kept", "dropped"),
    [
        ("Status", "Published", "In review"),
        ("Article state", "", "ARCHIVED"),
        ("Published?", "yes", "no"),
        ("Active", "x", ""),
        ("is_draft", "FALSE", "TRUE"),
        ("Visibility", "Everyone", "Agents only"),
        ("Whatever", "ok", "draft"),
        ("状态", "已发布", "待审核"),
        ("是否启用", "是", "否"),
    ],
)
def test_unpublished_rows_are_left_out(read, header, kept, dropped):
    source = read(f"Question,Answer,{header}\nOpen?,Yes,{kept}\nSale?,Soon,{dropped}\n")
    assert answers(source) == {"Open?": "Yes"}
    assert "Rows left out as marked" in notes(source)


@pytest.mark.parametrize(
    "header",
    [
        "Question,Answer (staff only),Answer",
        "Question,Answer,Public answer",
        "Question,Draft answer,Final answer",
        "Question,Agent response,Customer response",
        "Question,answer_html,answer",
        "Question,Answer ID,Answer",
        "Question,Answered by,Our reply",
        "问题,内部答案,对外答案",
    ],
)
def test_the_answer_is_chosen_where_headers_make_it_plain(read, header):
    source = read(f"{header}\nOpen?,wrong,right\n")
    assert answers(source) == {"Open?": "right"}
    assert f"Ignored columns: {header.split(',')[1]!r}" in notes(source)


@pytest.mark.parametrize(
    "pair", ["Answer,Answer", "Answer,Response", "Answer,New answer", "Short answer,Long answer", "答案1,答案2"]
)
def test_two_possible_answers_stop_the_import(read, pair):
    one, other = pair.split(",")
    with pytest.raises(ChatbotError, match=f"'{one}', '{other}'.*--answer-column"):
        read(f"Question,{pair}\nOpen?,one,other\n")
    assert answers(read(f"Question,{pair}\nOpen?,one,other\n", answer_column=one)) == {"Open?": "one"}


def test_an_internal_answer_alone_is_not_served_unasked(read):
    with pytest.raises(ChatbotError, match="not be meant for visitors"):
        read("Question,Answer (internal)\nOpen?,Say yes\n")


@pytest.mark.parametrize("header", ["Question No.,Question", "Question #,Question text", "问题编号,问题", "id,title"])
def test_a_question_s_number_is_not_the_question(read, header):
    assert answers(read(f"{header},Answer\n1,Open?,Yes\n")) == {"Open?": "Yes"}


def test_phrasings_are_found_by_content_and_notes_are_not(read):
    source = read(
        "Question,Also heard,Memo,Related questions,Topic,Answer\n"
        "Where can I park?,Is there a car park?|parking,Ask legal first,Do you rent tents?,Arrival,By the gate.\n"
        "Do you rent tents?,Can I hire a tent?,Check the tents,Where can I park?,Gear,Yes.\n"
    )
    assert list(answers(source)) == [
        "Where can I park?",
        "Is there a car park?",
        "parking",
        "Do you rent tents?",
        "Can I hire a tent?",
    ]
    assert len({(entry.group, entry.category) for entry in source.entries}) == 2
    assert "Ignored columns: 'Memo', 'Related questions'" in notes(source)


@pytest.mark.parametrize(
    ("cell", "reply", "markdown"),
    [
        ("<p>Salt &amp; pepper</p><ol><li>Press <Enter></li></ol>", "Salt & pepper\n\n1. Press \\<Enter>", True),
        ("Go <b>now</b><br>or <a href='javascript:x()'>never</a>", "Go **now**  \nor never", True),
        ("Press <Enter> and type <b>yes</b>", "Press <Enter> and type <b>yes</b>", False),
        ("Write to <help@example.com> if a<b &amp; *c*", "Write to <help@example.com> if a<b &amp; *c*", False),
    ],
)
def test_html_in_a_cell_becomes_markdown_and_text_stays_text(read, cell, reply, markdown):
    (entry,) = read(f"question,answer\nHow?,{cell}\n").entries
    assert (entry.reply, entry.markdown) == (reply, markdown)


@pytest.mark.parametrize(
    "content",
    [
        'Open?,"Yes, daily"\n退货,七天内。\n',
        "Open?;Yes, daily\n退货;七天内。\n",
        "Open?\tYes, daily\t\n退货\t七天内。\t\n",
        "Our FAQ\n\nOpen?\tYes, daily\n退货\t七天内。\n",
    ],
)
def test_two_columns_with_no_header(read, content):
    assert answers(read(content)) == {"Open?": "Yes, daily", "退货": "七天内。"}


@pytest.mark.parametrize(
    "content",
    [
        "Frage,Antwort\nOffen?,Ja.\n",
        "1,Open at nine.\n2,Shut at five.\n",
        "Yes.,Open?\nNo.,Free?\n",
        "Open?;Yes, daily;Check this\n",
        "user,Hi there.\nagent,Hello.\n",
    ],
)
def test_two_columns_of_something_else_are_refused(read, content):
    with pytest.raises(ChatbotError, match="--question-column"):
        read(content)


def test_text_that_speaks_of_questions_and_replies_is_no_header(read):
    assert answers(read("问：问题，谁回复\n答：前台。\n", "faq.txt")) == {"问题，谁回复": "前台。"}
    assert len(read("I have a billing question,We reply within a day\nOpen?,Yes.\n").entries) == 2


def test_a_help_centre_s_table_of_articles(read):
    source = read("id,title,body,author_id,draft\n1,Tents,<p>Two sizes.</p>,9,false\n2,Sale,<p>Soon.</p>,9,true\n")
    assert answers(source) == {"Tents": "Two sizes."}


def test_a_list_of_answers_is_wordings(read):
    (entry,) = read(json.dumps([{"question": "Open?", "answers": ["Yes.", "We are."]}]), "faq.json").entries
    assert (entry.reply, entry.wordings) == ("Yes.", ("We are.",))


@pytest.mark.parametrize("name", ["faq.csv", "faq.md", "faq.yml"])
def test_an_encoding_can_be_named(read, name):
    text = {
        "faq.csv": "問題,答案\n幾點開門？,九點",
        "faq.md": "## 幾點開門？\n九點",
        "faq.yml": "- 問題: 幾點開門？\n  答案: 九點",
    }[name]
    assert answers(read(text.encode("big5"), name, encoding="big5")) == {"幾點開門？": "九點"}
    with pytest.raises(ChatbotError, match="not text in utf-8"):
        read(text.encode("big5"), name, encoding="utf-8")
    with pytest.raises(ChatbotError, match="'klingon' is not an encoding"):
        read(text, name, encoding="klingon")


TALK = [("customer", "Any tents?"), ("Ａｇｅｎｔ", "Two sizes."), ("customer", "How much?"), ("agent", "12 a day.")]
REPLIES = {"Any tents?": "Two sizes.", ("Any tents?", "Two sizes.", "How much?"): "12 a day."}


@pytest.mark.parametrize(
    ("header", "usual", "private"),
    [
        ("Public", "TRUE", "FALSE"),
        ("is_private", "0", "1"),
        ("Internal note?", "", "yes"),
        ("part_type", "comment", "note"),
        ("Kind", "chat", "System message"),
        ("Visibility", "external", "internal"),
        ("是否公开", "是", "否"),
        ("类型", "文字", "系统消息"),
    ],
)
def test_notes_are_neither_replies_nor_context(read, header, usual, private):
    rows = [(*said, usual) for said in TALK]
    rows.insert(1, ("agent", "Known trouble.", private))
    table = f"ticket_id,role,text,{header}\n" + "".join(f"7,{','.join(row)}\n" for row in rows)
    log = {"messages": [dict(zip(("role", "content", header), row, strict=True)) for row in rows]}
    for source in (read(table), read(json.dumps(log), "log.jsonl")):
        assert answers(source) == REPLIES
        assert "system messages left out: 1" in notes(source)


def test_a_workbook_s_date_and_time_columns_order_by_their_values(sheet):
    moments = [
        datetime(2031, 12, 31, 23, 58),
        datetime(2031, 12, 31, 23, 59),
        datetime(2032, 1, 1, 0, 1),
        datetime(2032, 1, 1, 9),
    ]
    rows = [[7, *said, moment.date(), moment.time()] for said, moment in zip(TALK, moments, strict=True)]
    cells, read = sheet(["会话ID", "角色", "内容", "日期", "时间"], *(rows[at] for at in (2, 0, 3, 1)))
    for cell in cells["D"]:
        cell.number_format = "d mmm"
    assert answers(read()) == REPLIES


@pytest.mark.parametrize(
    "other", ["8,agent,Yes.,8:01\n8,customer,Open?,8:00\n", "8,agent,Yes.,8:00\n8,customer,Open?,8:00\n"]
)
def test_equal_times_follow_the_direction_of_the_file(read, other):
    rows = "".join(f"7,{speaker},{text},9:00\n" for speaker, text in reversed(TALK))
    assert answers(read(f"chat,role,text,time\n{rows}{other}")) == REPLIES | {"Open?": "Yes."}


@settings(max_examples=25, suppress_health_check=list(HealthCheck))
@given(st.permutations(range(6)))
def test_linked_messages_in_any_order(read, order):
    rows = [
        "1,ann,True,@Camp Any tents?,",
        "2,Camp,False,@ann Two sizes.,1.0",
        "3,ann,True,@Camp @Lake How much?,2",
        "4,Camp,False,@ann 12 a day.,3",
        "5,support_fan,True,@Camp Red ones?,2",
        "6,Camp,False,@support_fan Ask @Lake.,5",
    ]
    source = read("id,author_id,inbound,text,in_reply_to\n" + "\n".join(rows[at] for at in order))
    assert answers(source) == REPLIES | {("Any tents?", "Two sizes.", "Red ones?"): "Ask @Lake."}


def test_a_guessed_agent_is_named_and_a_second_column_is_asked_first(read):
    guessed = read("chat,speaker,text\n1,visitor,Open?\n1,Robin,Yes.\n")
    assert "Taken for agents" in notes(guessed) and "'Robin'" in notes(guessed)
    told = read("chat,sender,direction,text\n1,Kim,inbound,Open?\n1,Robin,outbound,Yes.\n")
    assert (answers(told), told.notes) == ({"Open?": "Yes."}, [])
