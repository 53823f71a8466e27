"""The owner's verbs on entries and settings."""

# Fixtures are imported, and then named as arguments.
# ruff: noqa: F811
import random

import pytest
from store_support import answered, database, faq, find, index, log, pairs, store  # noqa: F401

from chatbot import limits
from chatbot.errors import ChatbotError, LimitError, NotFoundError
from chatbot.records import Entry
from chatbot.store.state import Settings
from chatbot.store.store import Store

BAD_TEXTS = ["", " \n", "a\0b", "half \udc80", "x" * (limits.CELL_CHARACTERS + 1), None, 5]


def test_an_edit_keeps_the_id_and_changes_the_digest(store):
    before = store.entries.add("closing time?", "5pm")
    state = store.state()
    after = store.entries.edit(before.id, "when do you close?", "6pm")
    assert (after.id, after.question, after.reply, after.edited) == (before.id, "when do you close?", "6pm", True)
    assert store.entries.by_digest([before.digest, after.digest]) == {after.digest: after}
    assert store.state().revision == state.revision + 1
    assert store.entries.add("closing time?", "5pm").id != before.id


def test_one_edit_changes_every_phrasing_of_an_answer(store):
    store.entries.commit([faq("a.csv", ("closing time?", "5pm"), ("when do you shut?", "5pm"), ("dogs?", "Yes"))])
    entry = find(store, "closing")
    assert len(store.entries.phrasings(entry.id)) == 2
    store.entries.edit(entry.id, reply="6pm", everywhere=True)
    assert pairs(store) == [("closing time?", "6pm"), ("dogs?", "Yes"), ("when do you shut?", "6pm")]


def test_entries_that_become_identical_merge(store):
    source = faq("a.csv", ("closing time?", "5pm"), ("closing time?", "6pm"))
    store.entries.commit([source])
    kept = find(store, "6pm")
    assert store.entries.edit(find(store, "5pm").id, reply="6pm").id == kept.id
    assert store.entries.add("closing time?", "6pm").id == kept.id
    store.entries.commit([source])
    assert pairs(store) == [("closing time?", "6pm")]


def test_rewriting_a_held_reply_releases_it_but_rewording_its_question_does_not(store):
    store.entries.commit([log("chats", ["call me", "We will ring 555 0100"], held=["We will ring 555 0100"])])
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
        lambda: store.entries.answer(["q"], bad),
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


@pytest.mark.parametrize("seed", range(4))
def test_random_changes_leave_the_same_entries_as_a_fresh_build(store, tmp_path, seed):
    """The expected entries come from a set kept beside the store. Few distinct texts make collisions frequent."""
    chance = random.Random(seed)

    def pair():
        return f"question {chance.randrange(6)}", f"answer {chance.randrange(4)}"

    source = faq("a.csv", *(pair() for _ in range(12)))
    store.entries.commit([source])
    expected = {(entry.question, entry.reply) for entry in source.entries}
    for _ in range(80):
        action, new = chance.choice(["add", "edit", "everywhere", "delete", "import"]), pair()
        if action == "add" or not expected:
            store.entries.add(*new)
            expected.add(new)
        elif action == "import":
            store.entries.commit([source])
        else:
            old = chance.choice(sorted(expected))
            [entry] = store.entries.by_digest([Entry(old[:1], old[1]).digest]).values()
            expected.remove(old)
            if action == "delete":
                store.entries.delete(entry.id)
            elif action == "edit":
                store.entries.edit(entry.id, *new)
                expected.add(new)
            else:
                store.entries.edit(entry.id, reply=new[1], everywhere=True)
                expected = {(q, new[1] if a == old[1] else a) for q, a in expected | {old}}
        assert pairs(store) == sorted(expected)

    with Store.open(tmp_path / "fresh", create=True) as fresh:
        fresh.entries.commit([faq("final.csv", *expected)])
        assert store.entries.digests("faq").tolist() == fresh.entries.digests("faq").tolist()
        for word in "012345":
            assert {e.digest for e in store.entries.search(word)} == {e.digest for e in fresh.entries.search(word)}
