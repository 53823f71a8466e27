"""What importing a source does to the entries that are already there."""

# Fixtures are imported, and then named as arguments.
# ruff: noqa: F811
from dataclasses import replace

import pytest
from store_support import database, faq, find, index, log, pairs, store  # noqa: F401

from chatbot.errors import ChatbotError, NotFoundError
from chatbot.records import Entry, Source
from chatbot.store.store import Store

HOURS = ("closing time?", "5pm")
PARKING = ("is there parking?", "Behind the shop")
CALL = ["call me back", "We will ring 555 0100", "thanks", "Bye"]


def test_importing_twice_changes_nothing(store):
    first = store.entries.commit([faq("a.csv", HOURS, PARKING)])
    state = store.state()
    second = store.entries.commit([faq("a.csv", HOURS, PARKING)])
    assert (first.new, len(first.added)) == (2, 2)
    assert (second.new, second.unchanged, second.added, second.dropped) == (0, 2, [], [])
    assert store.state() == state
    assert pairs(store) == [HOURS, PARKING]


def test_a_source_replaces_only_its_own_entries(store):
    store.entries.commit([faq("a.csv", HOURS), faq("b.csv", PARKING)])
    old, state = find(store, "5pm"), store.state()
    changed = [faq("a.csv", ("closing time?", "6pm"))]
    preview = store.entries.preview(changed)
    assert (pairs(store), store.state()) == ([HOURS, PARKING], state)
    report = store.entries.commit(changed)
    assert report == preview
    assert (report.dropped, [entry.reply for entry in report.added], report.removed) == ([old.digest], ["6pm"], 1)
    assert pairs(store) == [("closing time?", "6pm"), PARKING]
    assert store.state().stamp != state.stamp


def test_identical_entries_are_stored_once_and_last_while_any_source_has_them(store):
    report = store.entries.commit([faq("a.csv", HOURS, HOURS), faq("b.csv", PARKING, HOURS)])
    assert (report.new, report.duplicates) == (2, 2)
    assert store.entries.commit([faq("a.csv")]).dropped == []
    assert (find(store, "5pm").source, find(store, "5pm").row) == ("b.csv", 3)
    store.entries.commit([faq("b.csv", PARKING)])
    assert pairs(store) == [PARKING]


def test_an_entry_can_move_between_files_in_one_import(store):
    store.entries.commit([faq("a.csv", HOURS), faq("b.csv", PARKING)])
    report = store.entries.commit([faq("a.csv", PARKING), faq("b.csv", HOURS)])
    assert (report.added, report.dropped) == ([], [])
    assert find(store, "5pm").source == "b.csv"


def test_rows_follow_the_file_without_waking_the_caches(store):
    store.entries.commit([faq("a.csv", HOURS, PARKING)])
    state = store.state()
    store.entries.commit([faq("a.csv", PARKING, HOURS, first_row=10)])
    assert [(entry.reply, entry.row) for entry in store.entries.served("faq")] == [(PARKING[1], 10), ("5pm", 11)]
    assert store.state() == state


@pytest.mark.parametrize("rows", [[HOURS], [("Closing time", "7pm")], []], ids=["same", "other answer", "gone"])
def test_an_edit_wins_over_a_reimport(store, rows):
    store.entries.commit([faq("a.csv", HOURS)])
    edited = store.entries.edit(find(store, "5pm").id, reply="6pm")
    report = store.entries.commit([faq("a.csv", *rows)])
    assert pairs(store) == [("closing time?", "6pm")]
    [conflict] = report.conflicts
    assert (conflict.source, conflict.row) == ("a.csv", 2)
    assert str(edited.id) in conflict.message


def test_a_file_that_catches_up_with_an_edit_is_no_conflict(store):
    store.entries.commit([faq("a.csv", HOURS)])
    store.entries.edit(find(store, "5pm").id, reply="6pm")
    report = store.entries.commit([faq("a.csv", ("closing time?", "6pm"))])
    assert (report.conflicts, report.unchanged, pairs(store)) == ([], 1, [("closing time?", "6pm")])


@pytest.mark.parametrize("row", [HOURS, ("closing time?", "7pm")])
def test_a_delete_wins_over_a_reimport(store, row):
    store.entries.commit([faq("a.csv", PARKING, HOURS)])
    store.entries.delete(find(store, "5pm").id)
    report = store.entries.commit([faq("a.csv", PARKING, row)])
    assert pairs(store) == [PARKING]
    assert [(conflict.row, "deleted" in conflict.message) for conflict in report.conflicts] == [(3, True)]


def test_a_delete_bars_neither_another_file_nor_the_answer_that_was_kept(store):
    store.entries.commit([faq("a.csv", HOURS, ("closing time?", "noon"), PARKING)])
    store.entries.delete(find(store, "noon").id, find(store, "parking").id)
    store.entries.commit([faq("a.csv", ("closing time?", "6pm")), faq("b.csv", (PARKING[0], "No"))])
    assert pairs(store) == [("closing time?", "6pm"), (PARKING[0], "No")]


def test_removing_a_source_takes_its_edits_and_forgets_its_deletes(store):
    store.entries.commit([faq("a.csv", HOURS, PARKING, ("dogs?", "Welcome")), faq("b.csv", ("dogs?", "Welcome"))])
    store.entries.edit(find(store, "5pm").id, reply="6pm")
    store.entries.delete(find(store, "parking").id)
    assert store.entries.remove_source("a.csv") == 1
    assert pairs(store) == [("dogs?", "Welcome")]
    assert [(source.name, source.entries) for source in store.entries.sources()] == [("b.csv", 1)]
    assert store.entries.commit([faq("a.csv", HOURS, PARKING)]).new == 2
    with pytest.raises(NotFoundError, match=r"c\.csv"):
        store.entries.remove_source("c.csv")


def test_held_entries_are_never_served_and_a_release_survives_a_reimport(store):
    source = log("chats", CALL, held=[CALL[1]])
    report = store.entries.commit([source])
    [held] = store.entries.held()
    assert (report.held, [entry.reply for entry in report.added]) == (1, ["Bye"])
    assert held.digest not in store.entries.digests("log")
    assert store.entries.by_digest([held.digest]) == {}
    assert pairs(store) == [("thanks", "Bye")]
    assert store.entries.release([held.id]) == 1
    assert store.entries.commit([source]).held == 0
    assert store.entries.by_digest([held.digest])[held.digest].reply == CALL[1]


def test_a_reimport_can_hold_and_free_an_entry(store):
    store.entries.commit([log("chats", CALL)])
    phone = next(store.entries.served("log"))
    assert store.entries.commit([log("chats", CALL, held=[CALL[1]])]).dropped == [phone.digest]
    assert store.entries.commit([log("copy", CALL)]).held == 1
    assert store.entries.commit([log("chats", CALL)]).added == [phone]


def test_dialogues_stream_together_and_in_order_across_pages(store):
    dialogues = [[f"{speaker} {number} {turn}" for turn in range(3) for speaker in "qa"] for number in range(900)]
    source = log("chats", *dialogues)
    store.entries.commit([source])
    assert [replace(entry, id=0) for entry in store.entries.served("log")] == source.entries
    digests = store.entries.digests("log")
    assert digests.tolist() == sorted(entry.digest for entry in source.entries)
    assert len(store.entries.by_digest(digests)) == 2700


def test_the_model_commits_with_the_entries_or_not_at_all(store):
    store.entries.commit([faq("a.csv", HOURS)], "one", {"weights": b"\0\xff"})
    state = store.state()
    for bad in ("nul\0", "half \ud83d", " "):
        with pytest.raises(ChatbotError, match=r"a\.csv, row 3"):
            store.entries.commit([Source("a.csv", "", [Entry(("q",), bad, row=3)])], "two", {"weights": b"2"})
    store.entries.commit([], "one", {"weights": b"\0\xff"})
    assert (store.state(), store.model_files(), pairs(store)) == (state, ("one", {"weights": b"\0\xff"}), [HOURS])
    store.entries.commit([], "two", {"config": b"{}"})
    assert (store.state().model, store.model_files()[1]) == ("two", {"config": b"{}"})
    assert store.state().stamp != state.stamp


def test_a_store_is_no_bot_until_an_import_commits(index, database):
    with pytest.raises(NotFoundError, match="chatbot build"):
        Store.open(index, database)
    assert not index.exists()
    with Store.open(index, database, create=True) as store:
        with pytest.raises(NotFoundError, match="chatbot build"):
            Store.open(index, database)
        store.entries.commit([faq("a.csv", HOURS)])
    with Store.open(index, database) as store:
        assert pairs(store) == [HOURS]
