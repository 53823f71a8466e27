"""What importing a source does to the entries that are already there."""

# Fixtures are imported, and then named as arguments.
# ruff: noqa: F811
from dataclasses import replace

import pytest
from store_support import database, faq, find, index, log, pairs, store  # noqa: F401

from chatbot.errors import ChatbotError, NotFoundError
from chatbot.records import Entry, Source
from chatbot.store.importing import Scope
from chatbot.store.state import now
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
    old, state = next(store.entries.served()), store.state()
    changed = [faq("a.csv", ("closing time?", "6pm"))]
    preview = store.entries.preview(changed)
    assert (pairs(store), store.state()) == ([HOURS, PARKING], state)
    report = store.entries.commit(changed)
    assert report == preview
    assert (report.dropped, [entry.reply for entry in report.added], report.changed) == ([old.digest], ["6pm"], 1)
    assert find(store, "6pm").id == old.id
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


OLD, NEW = "We close at 5pm.", "We close at 6pm."


@pytest.mark.parametrize("old", [OLD, "5pm"])
@pytest.mark.parametrize(
    "questions",
    [["When do you close?", "Closing time?"], ["Closing time?"], ["Until when?", "When do you close?"]],
    ids=["added", "reworded", "put first"],
)
def test_a_correction_holds_when_the_file_adds_or_rewords_a_phrasing(store, questions, old):
    store.entries.commit([faq("a.csv", ("When do you close?", old), PARKING)])
    entry = store.entries.edit(find(store, "5pm").id, reply=NEW)
    report = store.entries.commit([faq("a.csv", *((question, old) for question in questions), PARKING)])
    assert pairs(store) == sorted([*((question, NEW) for question in questions), PARKING])
    assert [(each.served, each.unserved, each.entry) for each in report.conflicts] == [(NEW, old, entry.id)]


def test_another_file_with_the_old_answer_does_not_bring_it_back(store):
    store.entries.commit([faq("a.csv", ("When do you close?", OLD), PARKING, ("dogs?", "Welcome"))])
    store.entries.edit(find(store, "5pm").id, reply=NEW)
    store.entries.commit([faq("b.csv", ("When do you close?", OLD), ("Closing time?", OLD))])
    assert [reply for _, reply in pairs(store)].count(NEW) == 2
    assert store.entries.giving(OLD) == []


def test_a_new_entry_that_repeats_a_corrected_question_keeps_its_answer_for_its_other_questions(store):
    store.entries.commit([faq("a.csv", ("When do you close?", OLD))])
    store.entries.edit(find(store, "5pm").id, reply=NEW)
    cafe = [(question, "The cafe shuts at 3pm.") for question in ("When do you close?", "Cafe hours?")]
    store.entries.commit([faq("a.csv", ("When do you close?", OLD), *cafe)])
    assert pairs(store) == [cafe[1], ("When do you close?", NEW)]


def test_the_file_still_updates_an_entry_whose_answer_the_owner_left_alone(store):
    store.entries.commit([faq("a.csv", ("When do you close?", OLD), ("Until when?", OLD))])
    store.entries.edit(find(store, "5pm").id, questions=["When do you close?", "How late?"], category="Hours")
    store.entries.commit([faq("a.csv", ("When do you close?", NEW), ("Until when?", NEW))])
    assert (pairs(store), find(store, "6pm").category) == ([("How late?", NEW), ("When do you close?", NEW)], "Hours")


def test_of_two_answers_to_a_question_one_is_served_and_the_report_says_which(store):
    store.entries.commit([faq("a.csv", HOURS, PARKING, ("dogs?", "Welcome"))])
    [conflict] = store.entries.commit([faq("b.csv", ("Closing time", "6pm"))]).conflicts
    assert (conflict.source, conflict.served, conflict.unserved) == ("a.csv", "6pm", "5pm")
    assert "b.csv, line 2" in conflict.message
    assert HOURS not in pairs(store)
    store.entries.remove_source("b.csv")
    assert HOURS in pairs(store)


def test_a_files_groups_wordings_and_follow_ups_are_kept(store):
    def intents(tents):
        rows = [
            Entry(("Any tents?",), tents, group="tent", wordings=("Plenty.",)),
            Entry(("Can I hire a tent?",), tents, group="tent", wordings=("Plenty.",)),
            Entry(("Any kayaks?",), "Yes.", group="kayak"),
            Entry(("Can I hire a tent?", tents, "how much?"), "12 a day.", group="tent price"),
            Entry(("Any kayaks?", "Yes.", "how much?"), "30 a day.", group="kayak price"),
        ]
        return [Source("agent", "intents", rows)]

    assert (store.entries.commit(intents("Yes.")).new, store.entries.commit(intents("Yes.")).unchanged) == (4, 4)
    report = store.entries.commit(intents("Two sizes."))
    assert (report.changed, report.new, report.conflicts) == (1, 0, [])
    assert [(*row.context, row.reply) for row in store.entries.served() if row.follows] == [
        ("Any tents?", "Two sizes.", "how much?", "12 a day."),
        ("Any kayaks?", "Yes.", "how much?", "30 a day."),
    ]


@pytest.mark.parametrize(
    ("name", "rows", "replaces"),
    [
        ("uploads/shop (1).csv", [("closing time?", "6pm")], True),
        ("uploads/Shop - Copy.xlsx", [("closing time?", "6pm")], True),
        ("uploads/spring.csv", [("closing time?", "6pm"), PARKING], True),
        ("uploads/shop (2).csv", [("dogs?", "Welcome")], False),
        ("uploads/extra.csv", [("closing time?", "6pm")], False),
    ],
)
def test_a_new_name_is_guessed_to_be_a_new_version_or_not_and_the_owner_can_overrule(store, name, rows, replaces):
    store.entries.commit([faq("uploads/shop.csv", HOURS, PARKING, ("maps?", "At the desk"))])
    for answers, expected in (({}, replaces), ({name: not replaces}, not replaces)):
        [doubt] = store.entries.commit([faq(name, *rows)], scope=Scope(replaces=answers)).doubts
        assert (doubt.earlier, doubt.replaces) == ("uploads/shop.csv", expected)
        assert (len(store.entries.sources()), bool(store.entries.search("maps"))) == (2 - expected, not expected)
        store.entries.undo()
        assert ([each.name for each in store.entries.sources()], len(pairs(store))) == (["uploads/shop.csv"], 3)
        assert HOURS in pairs(store)


def test_undoing_an_import_brings_back_logs_and_leaves_later_edits(store):
    store.entries.commit([log("chats", CALL), faq("a.csv", HOURS, PARKING)])
    store.entries.commit([log("chats", ["hi", "Hello"]), faq("a.csv", ("closing time?", "6pm"), (PARKING[0], "No"))])
    [imported, _] = store.entries.changes()
    store.entries.edit(find(store, "parking").id, reply="In front")
    assert store.entries.undo(imported.revision).kept == 1
    assert pairs(store) == [tuple(CALL[:2]), HOURS, (PARKING[0], "In front"), tuple(CALL[2:])]


def test_removing_a_source_takes_the_edits_whose_rows_it_had_dropped(store):
    store.entries.commit([faq("a.csv", HOURS, PARKING)])
    store.entries.edit(find(store, "5pm").id, reply="6pm")
    store.entries.commit([faq("a.csv", PARKING)])
    assert (store.entries.remove_source("a.csv"), pairs(store)) == (2, [])


def test_a_deleted_entry_stays_deleted_when_the_file_gains_or_rewords_a_phrasing(store):
    store.entries.commit([faq("a.csv", ("When do you close?", OLD), PARKING)])
    store.entries.delete(find(store, "5pm").id)
    for questions in (["When do you close?", "Until when?"], ["Until when?"]):
        store.entries.commit([faq("a.csv", *((question, OLD) for question in questions), PARKING)])
        assert pairs(store) == [PARKING]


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


def test_logged_rows_are_the_same_by_digest_as_in_order(store):
    chats = ["hi", "Hello.", "towels?", "Free."], ["a refund please", "I have refunded you."]
    store.entries.commit([log("a.jsonl", *chats, trusted=False), log("b.jsonl", ["dogs?", "Yes."], chats[0][:2])])
    store.entries.edit(find(store, "dogs").id, reply="*Yes*", wordings=["Sure."], markdown=True, category="Pets")
    expected = {row.digest: row for row in store.entries.recalled()}
    assert len(expected) == 4
    assert store.entries.by_digest([*expected, 5]) == expected


def test_a_plan_is_committed_as_it_is_and_takes_the_time_of_its_commit(store, monkeypatch):
    sources = [faq("a.csv", ("Open?", "At nine.")), log("b.jsonl", ["hi", "It is on its way, Ada"], trusted=False)]
    plan, planned = store.entries.plan(sources), now()
    monkeypatch.setattr("chatbot.store.screening.screen", None)
    assert store.entries.commit(sources, plan=plan) is plan.report
    assert [(each.changed > planned, bool(each.held)) for each in store.entries.all()] == [(True, False), (True, True)]


@pytest.mark.parametrize("meanwhile", ["an edit", "moved rows"])
def test_a_plan_is_made_again_if_the_store_has_changed(store, meanwhile):
    store.entries.commit([faq("a.csv", ("Open?", "At nine."))])
    sources = [faq("a.csv", ("Open?", "At nine."), ("Dogs?", "Gladly."))]
    plan = store.entries.plan(sources)
    if meanwhile == "an edit":
        store.entries.add("Dogs?", "Gladly.")
    else:
        store.entries.commit([faq("a.csv", ("Open?", "At nine."), first_row=9)])
    store.entries.commit(sources, plan=plan)
    assert find(store, "Dogs").reply == "Gladly."
    assert find(store, "Open").row == 2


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
