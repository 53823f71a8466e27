"""Exports import again to the same entries, and hold no live formula."""

# Fixtures are imported, and then named as arguments.
# ruff: noqa: F811
import csv
import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from openpyxl import load_workbook
from store_support import database, faq, find, index, pairs, store  # noqa: F401

from chatbot import limits
from chatbot.errors import ChatbotError
from chatbot.exporting import export_conversations, export_entries
from chatbot.records import KINDS, Entry
from chatbot.sources.reading import read_sources
from chatbot.store.importing import Scope
from chatbot.store.store import Store
from chatbot.store.stored import Origin, Question, StoredEntry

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
    wordings=st.lists(TEXTS, max_size=2).map(tuple),
    markdown=st.booleans(),
    category=st.just("") | TEXTS,
)
SHOP = [
    ("When do you close?", "We close at 5pm."),
    ("Until when?", "We close at 5pm."),
    ("Dogs?", "Yes."),
    ("Cards?", "Yes."),
]


def whole(row, entry_id=7):
    """An FAQ entry gets the row's turns as its questions, every other one a follow-up."""
    asked = tuple(Question(text, at % 2 * 5) for at, text in enumerate(row.context))
    history, questions = (row.context[:-1], (Question(row.question),)) if row.kind == "log" else ((), asked)
    origins = (Origin(1, dialogue=row.dialogue),)
    return StoredEntry(
        entry_id, row.kind, questions, row.reply, origins, history, row.wordings, row.markdown, row.category, row.held
    )


def content(row):
    asked = row.context if row.kind == "log" else row.question
    return (
        row.id,
        asked,
        row.follows,
        row.reply,
        row.kind,
        row.dialogue,
        row.held,
        row.wordings,
        row.markdown,
        row.category,
    )


@pytest.mark.parametrize("name", NAMES)
@settings(max_examples=25, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(rows=st.lists(ENTRIES, min_size=1, max_size=4))
def test_entries_import_again(tmp_path, name, rows):
    entries = [whole(row, 2**62 + at) for at, row in enumerate(rows)]
    assert export_entries(iter(entries), tmp_path / name) == len(entries)
    expected = [content(entry.as_row(question)) for entry in entries for question in entry.questions]
    assert list(map(content, read_sources([tmp_path / name])[0].entries)) == expected


@pytest.fixture
def sheet(store, tmp_path):
    """Exports a shop, and gives its sheet and a function that saves and imports it."""
    store.entries.commit([faq("shop.csv", *SHOP)])
    store.entries.add(Question("how big?", find(store, "Dogs").id), "Up to 20 kg.")
    export_entries(store.entries.all(), tmp_path / "out.xlsx")
    book = load_workbook(tmp_path / "out.xlsx")

    def upload(replaces=None):
        book.save(tmp_path / "edited.xlsx")
        sources = read_sources([tmp_path / "edited.xlsx"])
        return store.entries.commit(sources, scope=Scope.of([], sources, replaces))

    return book.active, upload


def test_an_edited_export_changes_its_entries_and_the_old_file_does_not_undo_that(store, sheet):
    cells, upload = sheet
    before = pairs(store)
    assert (cells.max_row, upload().unchanged, pairs(store)) == (5, 4, before)
    cells["C3"], cells["D3"] = "We close at 6pm.", "How late?"
    cells.append([cells["A4"].value, "Cats?", "No cats.", *(cell.value for cell in cells[4][3:])])  # a copied row
    cells.delete_rows(5)
    report = upload()
    assert (report.new, report.changed, report.removed, report.conflicts) == (1, 1, 1, [])
    store.entries.commit([faq("shop.csv", *SHOP)])
    hours = [(question, "We close at 6pm.") for question in ("How late?", "When do you close?")]
    assert pairs(store) == [("Cats?", "No cats."), SHOP[2], *hours, ("how big?", "Up to 20 kg.")]
    assert [source.name for source in store.entries.sources()] == ["shop.csv"]
    assert (upload().new, upload().removed) == (0, 0)
    store.entries.undo()
    assert pairs(store) == before


def test_an_old_export_undoes_nothing_that_was_done_since(store, sheet):
    cells, upload = sheet
    cells["C3"], cells["D1"], cells["I1"] = "We close at 6pm.", "Other questions", " Entry kind"
    upload()
    store.entries.edit(find(store, "6pm").id, reply="We close at 7pm.")
    store.entries.edit(find(store, "Dogs").id, reply="On a lead.")
    store.entries.delete(find(store, "Cards").id)
    store.entries.add("Maps?", "At the desk.")
    before = pairs(store)
    assert ([conflict.row for conflict in upload().conflicts], pairs(store)) == ([3, 4, 5], before)


def test_a_part_of_an_export_removes_nothing_unless_the_owner_says_so(store, sheet):
    cells, upload = sheet
    cells.delete_rows(2, 3)
    [doubt] = upload().doubts
    assert (doubt.shared, doubt.total, doubt.replaces, store.entries.counts().faq) == (1, 4, False, 4)
    upload(replaces=True)
    assert pairs(store) == [SHOP[3]]


@pytest.mark.parametrize(
    ("cell", "value", "message"),
    [
        ("A2", "6.8E+18", "not an entry's id"),
        ("C2", None, "answer is empty"),
        ("E1", "notes", "lost the column category"),
    ],
)
def test_a_damaged_row_stops_the_import_instead_of_deleting_its_entry(sheet, cell, value, message):
    cells, upload = sheet
    cells[cell] = value
    with pytest.raises(ChatbotError, match=message):
        upload()


def test_an_export_starts_another_bot_with_the_same_ids_ties_and_thousands_of_questions(store, sheet, tmp_path):
    store.entries.add("parcel?", "On its way.", questions=[f"where is parcel number {n}?" for n in range(2000)])
    export_entries(store.entries.all(), tmp_path / "all.xlsx")
    with Store.open(tmp_path / "other", create=True) as other:
        other.entries.commit(read_sources([tmp_path / "all.xlsx"]))
        assert [(e.id, e.content) for e in other.entries.all()] == [(e.id, e.content) for e in store.entries.all()]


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
    entries = [whole(Entry(("@SUM(1)",), "=1+1"))]
    for name in ("out.csv", "out.xlsx", "out.jsonl"):
        export_entries(entries, tmp_path / name)
    with (tmp_path / "out.csv").open(encoding="utf-8-sig") as file:
        assert list(csv.reader(file))[1][1:3] == ["'@SUM(1)", "'=1+1"]
    cell = load_workbook(tmp_path / "out.xlsx").active["C2"]
    assert (cell.value, cell.data_type) == ("=1+1", "s")
    assert json.loads((tmp_path / "out.jsonl").read_text())["answer"] == "=1+1"


def test_a_failed_export_leaves_the_earlier_file(tmp_path):
    def failing():
        yield whole(Entry(("x",), "y"))
        raise ChatbotError("lost the database")

    (tmp_path / "out.csv").write_text("earlier")
    with pytest.raises(ChatbotError, match="lost"):
        export_entries(failing(), tmp_path / "out.csv")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


@pytest.mark.parametrize(("name", "message"), [("a.pdf", "End its"), ("no/a.csv", "Cannot write"), ("a.xlsx", "Excel")])
def test_impossible_exports_are_refused(tmp_path, name, message):
    with pytest.raises(ChatbotError, match=message):
        export_entries([whole(Entry(("x",), "y" * 40_000))], tmp_path / name)
