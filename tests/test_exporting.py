"""Exports import again to the same entries, and hold no live formula."""

import csv
import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from openpyxl import load_workbook

from chatbot import limits
from chatbot.errors import ChatbotError
from chatbot.exporting import export_conversations, export_entries
from chatbot.records import KINDS, Entry
from chatbot.sources.reading import read_sources

NAMES = ["out.csv", "out.tsv", "out.xlsx", "out.jsonl", "out.json", "out.csv.gz"]
AWKWARD = [*"=+-@'\",;\t\n|\x1b\u2028 a答🛶", "_x0041_", "#N/A", "007", "question"]
TEXTS = st.lists(st.sampled_from(AWKWARD), min_size=1, max_size=5).map("".join).map(str.strip).filter(bool)
ENTRIES = st.builds(
    Entry,
    context=st.lists(TEXTS, min_size=1, max_size=limits.CONTEXT_TURNS).map(tuple),
    reply=TEXTS,
    kind=st.sampled_from(KINDS),
    dialogue=st.integers(0, 2**63 - 1),
    held=st.sampled_from(["", "a customer's name"]),
)


def content(entry):
    return entry.context, entry.reply, entry.kind, entry.dialogue, entry.held


@pytest.mark.parametrize("name", NAMES)
@settings(max_examples=25, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(entries=st.lists(ENTRIES, min_size=1, max_size=4))
def test_entries_import_again(tmp_path, name, entries):
    assert export_entries(iter(entries), tmp_path / name) == len(entries)
    assert list(map(content, read_sources([tmp_path / name])[0].entries)) == list(map(content, entries))


@pytest.mark.parametrize("name", NAMES)
def test_conversations_import_again(tmp_path, name):
    assert export_conversations(iter([["=1+1", "-2", "ok", "bye"], ["hi", "你好", "x"]]), tmp_path / name) == 2
    entries = read_sources([tmp_path / name])[0].entries
    assert [(*entry.context, entry.reply) for entry in entries] == [
        ("=1+1", "-2"),
        ("=1+1", "-2", "ok", "bye"),
        ("hi", "你好"),
    ]


def test_formulas_stay_text(tmp_path):
    entries = [Entry(("@SUM(1)",), "=1+1")]
    for name in ("out.csv", "out.xlsx", "out.jsonl"):
        export_entries(entries, tmp_path / name)
    with (tmp_path / "out.csv").open(encoding="utf-8-sig") as file:
        assert list(csv.reader(file))[1][:2] == ["'@SUM(1)", "'=1+1"]
    cell = load_workbook(tmp_path / "out.xlsx").active["B2"]
    assert (cell.value, cell.data_type) == ("=1+1", "s")
    assert json.loads((tmp_path / "out.jsonl").read_text())["answer"] == "=1+1"


def test_a_failed_export_leaves_the_earlier_file(tmp_path):
    def failing():
        yield Entry(("x",), "y")
        raise ChatbotError("lost the database")

    (tmp_path / "out.csv").write_text("earlier")
    with pytest.raises(ChatbotError, match="lost"):
        export_entries(failing(), tmp_path / "out.csv")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


@pytest.mark.parametrize(("name", "message"), [("a.pdf", "End its"), ("no/a.csv", "Cannot write"), ("a.xlsx", "Excel")])
def test_impossible_exports_are_refused(tmp_path, name, message):
    with pytest.raises(ChatbotError, match=message):
        export_entries([Entry(("x",), "y" * 40_000)], tmp_path / name)
