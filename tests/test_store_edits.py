"""The owner's verbs on entries and settings."""

# Fixtures are imported, and then named as arguments.
# ruff: noqa: F811
import os
import random

import pytest
from store_support import answered, database, faq, find, index, log, pairs, store  # noqa: F401

from chatbot import limits
from chatbot.errors import ChatbotError, ConflictError, LimitError, NotFoundError
from chatbot.store.importing import Scope
from chatbot.store.state import Settings
from chatbot.store.store import Store
from chatbot.store.stored import Question

BAD_TEXTS = ["", " \n", "a\0b", "half \udc80", "x" * (limits.CELL_CHARACTERS + 1), None, 5]


HOURS = [("When do you close?", "We close at 5pm."), ("What time do you shut?", "We close at 5pm.")]
YES = [("Do you allow dogs?", "Yes."), ("Do you take cards?", "Yes."), ("可以带狗吗", "可以。"), ("能刷卡吗", "可以。")]


def test_an_edit_keeps_the_id_and_changes_the_digest(store):
    before = store.entries.add("closing time?", "5pm")
    state, [old] = store.state(), store.entries.served()
    after = store.entries.edit(before.id, "when do you close?", "6pm")
    [new] = store.entries.served()
    assert (after.id, new.id, new.question, new.reply, new.edited) == (
        before.id,
        before.id,
        after.question,
        "6pm",
        True,
    )
    assert store.entries.by_digest([old.digest, new.digest]) == {new.digest: new}
    assert store.state().revision == state.revision + 1
    assert store.entries.add("closing time?", "5pm").id != before.id


def test_an_entry_is_one_answer_with_all_its_questions_but_a_bare_yes_joins_nothing(store):
    store.entries.commit([faq("a.csv", HOURS[0], *YES, HOURS[1])])
    assert [len(entry.questions) for entry in store.entries.all()] == [2, 1, 1, 1, 1]
    store.entries.edit(find(store, "shut").id, reply="We close at 6pm.")
    store.entries.edit(find(store, "dogs").id, reply="No.")
    changed = [(question, "We close at 6pm.") for question, _ in HOURS]
    assert pairs(store) == sorted([*changed, ("Do you allow dogs?", "No."), *YES[1:]])
    store.entries.edit(find(store, "带狗").id, reply="不行。", everywhere=True)
    store.entries.delete(find(store, "shut").id)
    assert [reply for _, reply in pairs(store)] == ["No.", "Yes.", "不行。", "不行。"]


def test_wordings_format_and_category_reach_the_ranker_and_a_new_reply_drops_old_wordings(store):
    entry = store.entries.add("hi", "*Hello*", questions=["hey"], wordings=["Howdy"], markdown=True, category="Talk")
    store.entries.add("bye", "Goodbye")
    shown = {
        (row.id, row.wordings, row.markdown, row.category) for row in store.entries.served() if row.reply != "Goodbye"
    }
    assert shown == {(entry.id, ("Howdy",), True, "Talk")}
    assert store.entries.search(category="Talk") == store.entries.search("howdy") == [entry]
    assert store.entries.categories() == {"Talk": 1}
    assert store.entries.edit(entry.id, reply="Welcome").wordings == ()


def test_merging_and_splitting_hold_through_imports(store):
    rows = [*HOURS, *YES[:2]]
    store.entries.commit([faq("a.csv", *rows)])
    dogs, cards = find(store, "dogs"), find(store, "cards")
    store.entries.merge(dogs.id, cards.id)
    shut = store.entries.split(find(store, "shut").id, [HOURS[1][0]], "At six.")
    report = store.entries.commit([faq("a.csv", *rows)])
    assert (report.new, report.changed, report.removed) == (0, 0, 0)
    assert store.entries.get(cards.id).id == dogs.id
    store.entries.commit([faq("a.csv", *((q, a.replace("5pm", "7pm").replace("Yes", "No")) for q, a in rows))])
    assert [(len(e.questions), e.reply) for e in store.entries.all()] == [
        (1, "We close at 7pm."),
        (1, "At six."),
        (2, "No."),
    ]
    with pytest.raises(ChatbotError, match="must stay"):
        store.entries.split(shut.id, [shut.question])


def test_the_latest_entry_that_the_owner_gives_a_question_answers_it(store):
    store.entries.commit([faq("a.csv", *HOURS, YES[0])])
    dogs = find(store, "dogs")
    store.entries.add("what time do you shut", "At six.", questions=["Do you allow dogs?"])
    store.entries.commit([faq("a.csv", *HOURS, YES[0])])
    assert pairs(store) == [("Do you allow dogs?", "At six."), HOURS[0], ("what time do you shut", "At six.")]
    assert store.entries.get(dogs.id).unserved == dogs.questions
    store.entries.attach(dogs.id, "do you allow dogs")
    assert pairs(store) == [YES[0], HOURS[0], ("what time do you shut", "At six.")]


def test_a_follow_up_carries_the_present_text_of_the_entry_that_it_follows(store):
    tent, kayak = (store.entries.add(f"Do you rent {thing}s?", f"We have {thing}s.") for thing in ("tent", "kayak"))
    for entry, price in ((tent, "12"), (kayak, "30")):
        store.entries.add(Question("how much?", entry.id), price)
    store.entries.edit(tent.id, reply="Two sizes.")
    served = store.entries.by_digest(store.entries.digests("faq"))
    assert all(key == row.digest for key, row in served.items())
    assert {(*row.context, row.reply, row.follows) for row in served.values() if row.follows} == {
        ("Do you rent tents?", "Two sizes.", "how much?", "12", tent.id),
        ("Do you rent kayaks?", "We have kayaks.", "how much?", "30", kayak.id),
    }
    store.entries.delete(kayak.id)
    assert pairs(store) == [("Do you rent tents?", "Two sizes."), ("how much?", "12")]


def test_a_stale_edit_is_refused(store):
    entry = store.entries.add("closing time?", "5pm")
    store.entries.edit(entry.id, reply="6pm", revision=entry.revision)
    with pytest.raises(ConflictError):
        store.entries.edit(entry.id, reply="7pm", revision=entry.revision)
    assert [version.entry.reply for version in store.entries.versions(entry.id)] == ["5pm"]


def test_an_edit_is_undone_only_after_the_later_ones_and_a_deletion_never(store):
    store.entries.commit([faq("a.csv", *HOURS, YES[0])])
    hours = find(store, "shut")
    first = store.entries.edit(hours.id, reply="At six.")
    store.entries.edit(hours.id, reply="At seven.")
    with pytest.raises(ConflictError, match="later change"):
        store.entries.undo(first.revision)
    store.entries.undo()
    store.entries.edit(find(store, "dogs").id, reply="No.")
    store.entries.undo(first.revision)
    assert store.entries.get(hours.id) == hours
    store.entries.delete(find(store, "dogs").id)
    with pytest.raises(ConflictError, match="erased"):
        store.entries.undo()
    [imported] = store.entries.changes()
    store.entries.undo(imported.revision)
    assert (pairs(store), store.entries.sources(), store.entries.changes()) == ([], [], [])


def test_rewriting_a_held_reply_releases_it_but_rewording_its_question_does_not(store):
    store.entries.commit([log("chats", ["call me", "We will ring 555 0100"], trusted=False)])
    [held] = store.entries.held()
    assert store.entries.edit(held.id, question="ring me").held
    assert not store.entries.edit(held.id, reply="We will ring you").held
    assert store.entries.counts().log == 1


def test_search_takes_its_words_literally(store):
    texts = ["100% cotton", "a_b", 'say "hi" \\ now!', "收货地址", "it's'); DROP TABLE entries; --", "a {b} ?"]
    store.entries.commit([faq("a.csv", *((text, f"Answer {n}") for n, text in enumerate(texts)))])
    for query, text in zip(["%", "_", '"HI" \\ !', "地址", "');", "{b} ?"], texts, strict=True):
        assert find(store, query).question == text
    assert [entry.question for entry in store.entries.search("answer", limit=2, offset=1)] == texts[1:3]
    assert store.entries.search(kind="log") == []


@pytest.mark.parametrize("bad", BAD_TEXTS, ids=lambda bad: ascii(bad)[:12])
def test_bad_text_is_refused_and_changes_nothing(store, bad):
    entry = store.entries.add("closing time?", "5pm")
    state = store.state()
    calls = [
        lambda: store.entries.add(bad, "a"),
        lambda: store.entries.add("q", bad),
        lambda: store.entries.add("q", "a", [bad]),
        lambda: store.entries.teach(["q"], bad),
        lambda: store.entries.attach(entry.id, bad),
        lambda: store.entries.add("q", "a", wordings=[bad]),
        lambda: store.conversations.append("c", "v", bad, answered("a")),
        lambda: store.conversations.recent(bad, "v", 5),
    ]
    if bad is not None:
        calls += [lambda: store.entries.edit(entry.id, bad), lambda: store.entries.edit(entry.id, reply=bad)]
    for call in calls:
        with pytest.raises(LimitError if len(str(bad)) > 100 else ChatbotError):
            call()
    assert (store.state(), store.conversations.list(None)) == (state, [])


@pytest.mark.parametrize("entry_id", [1, -1, 2**70, "1"])
def test_a_delete_with_an_unknown_id_deletes_nothing(store, entry_id):
    entry = store.entries.add("closing time?", "5pm")
    with pytest.raises(NotFoundError if entry_id == 1 else ChatbotError):
        store.entries.delete(entry.id, entry_id)
    assert store.entries.get(entry.id) == entry


def test_deleting_erases_copies_but_not_a_reply_that_is_still_given(store):
    private = ["my code is 4417", "Code 4417 is reset", "thanks", "Bye"]
    source = log("chats", private, ["hello", "Bye", "wait", "Yes?"])
    store.entries.commit([source])
    for text in (private[1], "Bye"):
        store.conversations.append("c", "v", "hi", answered(text))
    store.entries.delete(store.entries.giving(private[1])[0].id, store.entries.giving("Bye")[1].id)
    store.entries.commit([source])
    assert [(*entry.context, entry.reply) for entry in store.entries.served()] == [
        ("[deleted]", "[deleted]", "thanks", "Bye"),
        ("[deleted]", "Bye", "wait", "Yes?"),
    ]
    assert [exchange.shown for exchange in store.conversations.read("c", "v")] == ["[deleted]", "Bye"]
    assert store.entries.digests("log").tolist() == sorted(entry.digest for entry in store.entries.served())


def test_settings_and_the_secret_are_shared_by_all_who_open_the_store(store, index, database):
    store.entries.commit([])
    state = store.state()
    store.configure(threshold=0.3, decline_zh="请联系客服")
    with Store.open(index, database) as other:
        assert other.settings() == Settings(0.3, "", "请联系客服")
        assert other.state().stamp != state.stamp
        assert other.secret() == store.secret()
        assert len(other.secret()) >= 32
    assert store.configure(threshold=None) == Settings(None, "", "请联系客服")
    for bad in ({"threshold": 1.5}, {"threshold": float("nan")}, {"decline_en": "\0"}, {"secret": "x"}):
        with pytest.raises(ChatbotError):
            store.configure(**bad)


@pytest.mark.parametrize("seed", range(int(os.environ.get("CHATBOT_SEEDS", "4"))))
def test_random_changes_keep_one_answer_a_question_and_undo_in_reverse(store, seed):
    """Few distinct texts make collisions frequent."""
    chance, entries = random.Random(seed), store.entries

    def question():
        return f"question {chance.randrange(8)}"

    def answer():
        return chance.choice(["Yes.", "5pm", "The first answer.", "The second answer.", "The third answer."])

    def served():
        rows = entries.by_digest(entries.digests("faq"))
        assert rows == {row.digest: row for row in entries.served()}
        assert len({(row.question, row.follows) for row in rows.values()}) == len(rows)
        return rows

    def imported():
        source = faq(chance.choice("ab"), *((question(), answer()) for _ in range(chance.randrange(7))))
        before, scope = served(), Scope(replaces={source.name: False})
        preview = entries.preview([source], scope)
        assert entries.commit([source], scope=scope) == preview
        assert served().keys() == before.keys() - set(preview.dropped) | {row.digest for row in preview.added}
        told = {(each.question, each.unserved) for each in preview.conflicts}
        asked = {(row.question, row.reply) for row in source.entries}
        assert told or asked <= set(pairs(store)) or any(entry.edited for entry in entries.all())
        again = entries.preview([source], scope)
        assert (again.added, again.dropped, again.new, again.removed) == ([], [], 0, 0)

    states = []
    for _ in range(40):
        stored, before, changes = list(entries.all()), served().keys(), len(entries.changes())
        action = chance.choice(["import", "import", "add", "edit", "attach", "merge", "split", "follow"])
        entry, pair = chance.choice(stored) if stored else None, (question(), answer())
        if action == "import" or not entry:
            imported()
        elif action == "add":
            entries.add(*pair)
            assert pair in pairs(store)
        elif action == "edit":
            edited = entries.edit(entry.id, reply=pair[1])
            assert {row.reply for row in served().values() if row.id == edited.id} <= {pair[1]}
        elif action == "attach":
            entries.attach(entry.id, pair[0])
            assert (pair[0], entry.reply) in pairs(store)
        elif action == "follow":
            entries.add(Question(pair[0], entry.id), pair[1])
        elif action == "merge" and entry != stored[0]:
            entries.merge(stored[0].id, entry.id)
        elif action == "split" and entry.questions[1:]:
            entries.split(entry.id, entry.questions[:1], pair[1])
        if len(entries.changes()) > changes:
            states.append(({entry.id: entry for entry in stored}, before))
    for stored, before in reversed(states):
        assert entries.undo().kept == 0
        assert ({entry.id: entry for entry in entries.all()}, served().keys()) == (stored, before)
