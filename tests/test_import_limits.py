"""Files past a limit are refused, and no file at all causes anything but a ChatbotError."""

import gzip
import json
import tracemalloc
from contextlib import suppress

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from openpyxl import Workbook
from source_support import docx, paragraph, pdf, read_file, zipped

from chatbot import limits
from chatbot.errors import ChatbotError, LimitError
from chatbot.sources.reading import read_sources

SAMPLES = {
    "faq.csv": 'question,similar questions,answer\nx,y|z,"a, b"\n',
    "chats.tsv": "session\trole\ttext\ttime\n1\tuser\tHi\t1/2/2024 9:00 PM\n1\tagent\tYes\t2024-02-01\n",
    "log.jsonl": '{"messages": [{"role": "user", "content": "a"}, {"role": "bot", "content": ["b"]}]}\n["a", "b"]\n',
    "export.json": '[{"question": "a", "answer": "b", "entry_kind": "log", "dialogue": "d1f"}]',
    "corpus.yml": "conversations:\n- - a\n  - b: c\n- [d, e, f]\n",
    "tabs.txt": "1\ta\tb\tc\n0\ta\tb\td\n",
    "faq.md": "---\ntitle: T\n---\n# A\n## Why?\n[b](c.md) {{ d }}\n\n"
    "**Q: e?**\nA: f\n\n|q|a|\n|-|-|\n|g|h|\n- **i?** j\n",
    "faq.html": "<dl><dt>a?<dd><ol start=2><li>b</ol></dl><table><tr><td>c?<td><a href=//d>e</a></table><p><b>f?</b>g",
    "faq.txt": "FAQ\n===\n\n1. a?\n\n    b.\n\nQ: c?\nA: d\n",
    "intents.json": '{"intents": [{"patterns": ["b"], "responses": ["c"], "context": {"in": "", "out": "d"}}]}',
    "rasa.yml": "nlu: [{intent: a, examples: '- b'}]\nresponses: {utter_c: [{text: d}]}\n"
    "rules: [{steps: [{intent: a}, {action: utter_c}]}]",
    "kb.tsv": 'Question\tAnswer\tPrompts\tQnaId\na\tb\t[{"qnaId": 1, "displayText": "c"}]\t1\n',
    "tweets.csv": "id,author,inbound,text,reply_to\n1,a,true,b,2\n2,c,false,@a d,1\n",
    "v2.csv": "Context,Ground Truth Utterance,Distractor_0\na __eou__ __eot__,b,c\n",
}
PIECES = [*'\n\r\t,;"[]{}:-*&!?|<>#%\0\\ 09', "null", "[]", "{}", '""', "答案", "\\ud800"]


def test_a_gzip_bomb_is_refused_without_being_held_in_memory(tmp_path):
    path = tmp_path / "bomb.jsonl.gz"
    path.write_bytes(gzip.compress(b" " * 2**24) * (limits.FILE_BYTES // 2**24 + 1))
    tracemalloc.start()
    with pytest.raises(LimitError, match="512 MiB"):
        read_sources([path])
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 2**24


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.json", "[" * 100 + "]" * 100, "nested"),
        ("a.json", "[" * 100_000, "nested"),
        ("a.yml", "[" * 100 + "]" * 100, "nested"),
        ("a.yml", "a: &a [x, x]\nb: &b [*a, *a]\nconversations: [*b, *b]", "line 2: YAML aliases"),
        ("a.csv", "q,a\nx," + "y" * (limits.CELL_CHARACTERS + 1), "line 2: a text is longer"),
        ("a.csv", "q,a\nx," + "y" * 10 * limits.CELL_CHARACTERS, "line 2: a text is longer"),
        ("a.jsonl", '["x", "' + "y" * (limits.CELL_CHARACTERS + 1) + '"]', "line 1: a text is longer"),
        ("a.csv", "q,a" + "\n" * (limits.FILE_LINES + 1), "lines"),
        ("a.csv", "q,a\nx,y" + ",z" * limits.TABLE_COLUMNS, "line 2: .* columns"),
        ("a.html", "<div>" * 100_000, "nested"),
        ("a.md", ">" * 1000 + " a", "nested"),
        ("a.md", "a" * (limits.PAGE_BYTES + 1), "16 MiB"),
        ("a.md", "## Why?\n" + "word " * 30_000, "line 1: a section is longer"),
        ("a.txt", "1\ta\tb\n" * 5 + "1\t" + "a" * 2**24, "line 6: longer"),
    ],
    ids=lambda value: value[:12],
)
def test_past_a_limit(tmp_path, name, content, message):
    (tmp_path / name).write_text(content)
    with pytest.raises(LimitError, match=message):
        read_sources([tmp_path / name])


@pytest.mark.parametrize(
    ("name", "content", "limit", "message"),
    [
        ("a.zip", zipped({"a.md": "a" * 5000}), ("ARCHIVE_BYTES", 1000), "MiB"),
        ("a.zip", zipped({"a.md": "a", "b.md": "b"}), ("ARCHIVE_FILES", 1), "1 files"),
        ("a.docx", docx(paragraph("a" * 5000)), ("PAGE_BYTES", 3000), "MiB"),
        ("a.pdf", pdf(b"", b"", b""), ("PDF_PAGES", 2), "2 pages"),
        ("a.pdf", pdf(b" " * 5000), ("PDF_CONTENT_BYTES", 3000), "MiB"),
        (
            "a.json",
            json.dumps({"intents": [{"patterns": "a", "responses": "b", "context": {"in": "c", "out": "c"}}] * 4}),
            ("FOLLOW_UP_ENTRIES", 15),
            "follow-up",
        ),
    ],
    ids=lambda value: str(value)[:10],
)
def test_packed_and_multiplying_formats_are_limited(tmp_path, monkeypatch, name, content, limit, message):
    monkeypatch.setattr(limits, *limit)
    with pytest.raises(LimitError, match=message):
        read_file(tmp_path, name, content)


def test_a_text_at_the_limit_is_read(tmp_path):
    (tmp_path / "a.csv").write_text("q,a\nx," + "y" * limits.CELL_CHARACTERS)
    assert len(read_sources([tmp_path / "a.csv"])[0].entries[0].reply) == limits.CELL_CHARACTERS


def test_workbooks_are_limited_by_unpacked_size_and_by_cells(tmp_path, monkeypatch):
    book, path = Workbook(), tmp_path / "a.xlsx"
    for row in [["question", "answer"], *[["x", "y"]] * 3000]:
        book.active.append(row)
    book.active["XFD1"] = "far"
    book.save(path)
    with pytest.raises(LimitError, match="cells"):
        read_sources([path])
    monkeypatch.setattr(limits, "ARCHIVE_BYTES", 2 * path.stat().st_size)
    with pytest.raises(LimitError, match="MiB"):
        read_sources([path])


@settings(max_examples=600, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(
    st.sampled_from(sorted(SAMPLES)),
    st.lists(st.tuples(st.integers(0, 120), st.integers(0, 6), st.sampled_from(PIECES)), max_size=4),
)
def test_a_damaged_file_gives_sound_entries_or_a_clear_error(tmp_path, name, edits):
    text = SAMPLES[name]
    for at, removed, inserted in edits:
        text = text[:at] + inserted + text[at + removed :]
    (tmp_path / name).write_text(text, encoding="utf-8")
    with suppress(ChatbotError):
        for entry in read_sources([tmp_path / name])[0].entries:
            assert all(turn and turn == turn.strip() and "\0" not in turn for turn in (*entry.context, entry.reply))
            assert 0 <= entry.digest < 2**63
