"""Stored conversations, feedback and copies of a whole bot."""

# Fixtures are imported, and then named as arguments.
# ruff: noqa: F811
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import pytest
from store_support import DECLINED, answered, database, faq, find, index, log, pairs, store  # noqa: F401

from chatbot.errors import ChatbotError, NotFoundError
from chatbot.records import Reply
from chatbot.store import conversations
from chatbot.store.copying import copy_bot
from chatbot.store.store import Store


def test_exchanges_are_numbered_and_the_last_few_come_oldest_first(store):
    chats = store.conversations
    assert chats.recent("c", "ann", 5) == []
    assert [chats.append("c", "ann", f"message {n}", answered(f"reply {n}")) for n in range(3)] == [1, 2, 3]
    chats.append("c", "ann", "moon?", DECLINED)
    third, fourth = chats.recent("c", "ann", 2)
    assert (third.number, third.message, third.reply, third.shown, third.entry) == (3, "message 2", *["reply 2"] * 2, 7)
    assert (fourth.reply, fourth.shown, fourth.entry, fourth.confidence) == (None, DECLINED.message, None, 0.1)
    assert [exchange.number for exchange in chats.recent("c", "ann", 1, before=3)] == [2]
    assert list(chats.transcripts()) == [[f"{side} {n}" for n in range(3) for side in ("message", "reply")]]


def test_a_visitor_cannot_reach_another_visitors_conversation(store):
    chats = store.conversations
    chats.append("c", "ann", "my locker code is 4417", DECLINED)
    assert (chats.recent("c", "bob", 5), chats.list("bob"), chats.list("")) == ([], [], [])
    for call in (chats.read, chats.delete, lambda *key: chats.rate(*key, 1, -1)):
        with pytest.raises(NotFoundError):
            call("c", "bob")
    assert chats.append("c", "bob", "hello", DECLINED) == 1
    chats.delete("c", "bob")
    assert [(each.visitor, each.title, each.exchanges) for each in chats.list(None)] == [
        ("ann", "my locker code is 4417", 1)
    ]


def test_feedback_feeds_the_review_list_and_the_daily_activity(store):
    chats = store.conversations
    for reply in (answered("a"), answered("b"), answered("c"), DECLINED):
        chats.append("c", "ann", "question", reply)
    for number, feedback in [(1, 1), (2, -1), (3, -1), (3, 0)]:
        chats.rate("c", "ann", number, feedback)
    assert [exchange.number for exchange in chats.to_review(declined=True, limit=9)] == [4]
    [disliked] = chats.to_review(declined=False, limit=9)
    assert disliked.reply == "b"
    chats.mark_reviewed([disliked])
    chats.rate("c", "ann", 2, -1)
    assert chats.to_review(declined=False, limit=9) == []
    totals = [sum(getattr(day, name) for day in chats.activity()) for name in ("asked", "answered", "up", "down")]
    assert totals == [4, 3, 1, 1]
    with pytest.raises(ChatbotError, match="thumbs"):
        chats.rate("c", "ann", 1, 5)


def test_expiry_goes_by_the_last_message(store, monkeypatch):
    chats = store.conversations
    with monkeypatch.context() as patch:
        long_ago = conversations.now() - 40 * 86_400 * 10**6
        patch.setattr(conversations, "now", lambda: long_ago)
        chats.append("old", "ann", "hello", DECLINED)
        chats.append("resumed", "ann", "hello", DECLINED)
    chats.append("resumed", "ann", "again", DECLINED)
    assert chats.expire(30) == 1
    assert [(each.name, each.exchanges) for each in chats.list("ann")] == [("resumed", 2)]
    for bad in (-1, float("nan")):
        with pytest.raises(ChatbotError):
            chats.expire(bad)


IMPORTER = """
import sys
from dataclasses import replace
from pathlib import Path
from store_support import faq  # noqa: F401
from chatbot.store.store import Store

class Stalled(dict):
    def items(self):  # called inside the import's transaction, once its entries are written
        print("importing", flush=True)
        input()
        return super().items()

store = Store.open(Path(sys.argv[1]), sys.argv[2] or None)
store.entries.commit([faq("big.csv", *((f"q{n}", f"a{n}") for n in range(20_000)))], "new", Stalled(weights=b"1"))
"""


def test_eight_threads_chat_while_another_process_is_in_the_middle_of_an_import(store, index, database):
    store.entries.commit([faq("a.csv", ("closing time?", "5pm"))])
    state = store.state()

    def chat(thread):
        for turn in range(15):
            assert (store.state(), pairs(store)) == (state, [("closing time?", "5pm")])
            store.conversations.append("own", f"visitor {thread}", f"{thread} {turn}", answered("5pm"))
            store.conversations.append("shared", "", f"{thread} {turn}", answered("5pm"))

    command = [sys.executable, "-c", IMPORTER, str(index), database or ""]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, cwd=Path(__file__).parent, **pipes) as importer, ThreadPoolExecutor(8) as pool:
        assert importer.stdout.readline() == "importing\n"
        list(pool.map(chat, range(8)))
        importer.communicate("\n")
    assert (importer.returncode, store.entries.counts().faq) == (0, 20_001)
    shared = store.conversations.read("shared")
    assert [exchange.number for exchange in shared] == list(range(1, 121))
    for thread in range(8):
        sent = [f"{thread} {turn}" for turn in range(15)]
        assert [exchange.message for exchange in store.conversations.read("own", f"visitor {thread}")] == sent
        assert [exchange.message for exchange in shared if exchange.message in sent] == sent


def test_an_exchange_keeps_its_action_and_only_unanswered_ones_wait_for_review(store):
    replies = [
        replace(answered("5pm"), matched="closing time?"),
        Reply(None, "Which one?", 0.3, (), ("tents?", "kayaks?"), action="clarify"),
        Reply(None, "Hello!", 0.0, (), action="courtesy"),
        Reply(None, "Ring us.", 0.0, (), action="handoff"),
        DECLINED,
    ]
    for reply in replies:
        store.conversations.append("c", "v", "hm", reply)
    stored = [(x.action, x.reply, x.shown, x.matched, x.suggestions) for x in store.conversations.read("c", "v")]
    assert stored == [(r.action, r.text, r.message, r.matched, r.suggestions) for r in replies]
    assert [each.action for each in store.conversations.to_review(declined=True, limit=9)] == ["decline", "clarify"]


def everything(store):
    chats = [store.conversations.read(each.name, each.visitor) for each in store.conversations.list(None)]
    stored = list(store.entries.all()), store.entries.sources(), store.model_files(), store.settings(), store.secret()
    return *stored, chats, store.conversations.to_review(declined=False, limit=9)


def test_a_backup_restores_everything_into_a_bot_that_is_open(store, index, database, tmp_path):
    sources = [faq("a.csv", ("closing time?", "5pm"), ("dogs?", "Yes")), log("b", ["你好\t\\N", "您好"], trusted=False)]
    store.entries.commit(sources, "model", {"weights": bytes(range(256))})
    store.entries.edit(find(store, "5pm").id, reply="6pm")
    store.entries.delete(find(store, "dogs").id)
    store.configure(threshold=0.25)
    store.conversations.rate("c", "ann", store.conversations.append("c", "ann", "hi", answered("6pm")), -1)
    saved = everything(store)
    copy_bot(store, tmp_path / "backup")

    store.entries.remove_source("a.csv")
    store.conversations.append("later", "bob", "hi", DECLINED)
    state = store.state()
    with Store.open(tmp_path / "backup") as backup:
        assert everything(backup) == saved
        with pytest.raises(ChatbotError, match="--replace"):
            copy_bot(backup, index, database)
        copy_bot(backup, index, database, replace=True, conversations=False)
        assert (pairs(store), len(store.conversations.list(None))) == ([("closing time?", "6pm")], 2)
        copy_bot(backup, index, database, replace=True)
        assert store.state().stamp not in (state.stamp, backup.state().stamp)
    assert everything(store) == saved
    assert store.state().revision > state.revision
    assert len(store.entries.commit(sources).conflicts) == 2
