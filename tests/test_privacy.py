"""A logged reply is served only if it is routine, approved or trusted. `test_postgres.py` runs these again."""

# Fixtures are imported, and then named as arguments.
# ruff: noqa: F811
import json
from dataclasses import replace

import pytest
from store_support import database, faq, find, index, log, pairs, store  # noqa: F401

from chatbot.errors import ChatbotError, ConflictError
from chatbot.exporting import export_entries
from chatbot.records import CLAIM, DISMISSED, FILLER, MASK, PERSONAL, RARE, REWORDED
from chatbot.sources.reading import read_sources
from chatbot.store.waiting import Coverage

HOURS = "The pool opens at 7 on weekdays."


def chats(*replies, name="chats", trusted=None):
    """One conversation for each reply, or for each list of turns."""
    turns = [[f"question {'i' * at}", each] if isinstance(each, str) else each for at, each in enumerate(replies)]
    return log(name, *turns, trusted=trusted)


def statuses(store):
    rows = store.entries.by_digest(store.entries.digests("log")).values()
    return {row.reply: (row.held, row.stand_in) if row.stand_in else row.held for row in rows}


def test_a_reply_is_routine_from_its_third_conversation_in_any_source(store):
    store.entries.commit([chats(HOURS, HOURS)])
    assert (statuses(store), pairs(store)) == ({HOURS: RARE}, [])
    report = store.entries.commit([chats(["early swim?", HOURS], name="later")])
    assert (statuses(store), len(pairs(store)), report.rescreened) == ({HOURS: ""}, 3, 2)
    store.entries.undo()
    assert statuses(store) == {HOURS: RARE}
    store.entries.commit([chats(["early swim?", HOURS], name="later")])
    store.entries.remove_source("later")
    assert statuses(store) == {HOURS: RARE}


def test_conversations_that_start_alike_count_but_copies_of_one_do_not(store):
    alike = [["Hours?", HOURS, word, "Bye"] for word in ("ok", "fine", "thanks")]
    store.entries.commit([chats(turns, turns, name=turns[2]) for turns in alike])
    assert statuses(store)[HOURS] == RARE
    store.entries.commit([chats(*alike)])
    assert statuses(store)[HOURS] == ""


@pytest.mark.parametrize(
    ("plain", "others"),
    [
        (
            "Towels are free at the front desk.",
            [f"Towels are free at the front desk, {name}." for name in ("Wren", "Ilse")],
        ),
        ("毛巾在前台免费领取", ["毛巾在前台免费领取，阿岚", "小岳，毛巾在前台免费领取哦"]),
    ],
)
def test_only_the_wording_with_nothing_of_its_own_is_served_and_it_stands_in_for_the_others(store, plain, others):
    store.entries.commit([chats(*others, others[0] + "!")])
    assert pairs(store) == []
    store.entries.commit([chats(plain, *others)])
    assert statuses(store) == {plain: "", **dict.fromkeys(others, (REWORDED, plain))}
    store.entries.delete(next(store.entries.served()).id)
    assert statuses(store) == dict.fromkeys(others, RARE)


@pytest.mark.parametrize(
    "replies",
    [
        ["Lockers take a 1 euro coin.", "Lockers take a 2 euro coin.", "Lockers take a 5 euro coin."],
        ["Diving is allowed in the big pool.", *["Diving is not allowed in the big pool."] * 2],
        ["We open from 6 to 9.", "We open from 6 to 9.", "We open from 9 to 6."],
    ],
)
def test_another_figure_or_a_negation_makes_another_reply(store, replies):
    store.entries.commit([chats(*replies)])
    assert pairs(store) == []


@pytest.mark.parametrize(
    ("reason", "reply"),
    [
        (CLAIM, "I've renewed your membership."),
        (CLAIM, "Sorry about that! Your locker has been emptied. Anything else?"),
        (CLAIM, "已经帮您续好会员了"),
        (FILLER, "One moment, let me check."),
        (FILLER, "请稍等，我查一下"),
        (MASK, "Classes cost {{class.price}} each."),
        (MASK, "私教课每节[金额x]元"),
        (PERSONAL, "Hi Ada, how can I help?"),
        (PERSONAL, "张先生您好，请问有什么可以帮您"),
        (PERSONAL, "Is your phone number 202-555-0143?"),
        (PERSONAL, "Do you mean the card ending in 4242?"),
        ("", "Memberships are renewed each January."),
        ("", "For questions about your order call 1-800-555-0100."),
        ("", "Send your order number to returns@shop.example."),
        ("", "会员每年一月续费[微笑]"),
        ("", "您的问题请拨打电话400-555-0100"),
    ],
)
def test_what_waits_however_often_it_recurs(store, reason, reply):
    store.entries.commit([chats(*[reply] * 5)])
    assert statuses(store) == {reply: reason}


@pytest.mark.parametrize(
    ("given", "reply", "reason"),
    [
        ("my name is ada", "Which day suits, Ada?", PERSONAL),
        ("我叫王小明", "小明，哪天方便呢", PERSONAL),
        ("I am on 202 555 0143", "Is 202-555-0143 best?", PERSONAL),
        ("I called your number 202-555-0100", "Try 202-555-0100 after nine.", ""),
    ],
)
def test_what_a_customer_supplied_is_theirs(store, given, reply, reason):
    store.entries.commit([chats(*([given, "Go on", word, reply] for word in ("a swim", "a class", "a sauna")))])
    assert statuses(store)[reply] == reason


@pytest.mark.parametrize(
    ("column", "speakers", "held"),
    [
        ("note", ["Customer"] * 3, ""),
        ("note", ["end-user"] * 3, ""),
        ("note", ["Kim", "Lee", "Max"], ""),
        ("note", ["Kim", "Lee", "Kim"], RARE),
        ("note", ["Customer 12"] * 3, RARE),
        ("customer_id", ["Customer"] * 3, RARE),
    ],
)
def test_three_conversations_need_three_customers_where_the_export_names_them(store, tmp_path, column, speakers, held):
    lines = [f"{at},{who},question {at},c7\n{at},Agent,{HOURS},c7\n" for at, who in enumerate(speakers)]
    (tmp_path / "chats.csv").write_text(f"chat,speaker,text,{column}\n" + "".join(lines))
    store.entries.commit(read_sources([tmp_path / "chats.csv"]))
    assert statuses(store) == {HOURS: held}


@pytest.mark.parametrize(("customers", "held"), [("abc", ""), ("aab", RARE)])
def test_a_json_record_may_name_its_customer(store, tmp_path, customers, held):
    messages = [{"role": "user", "content": "Hours?"}, {"role": "assistant", "content": HOURS}]
    (tmp_path / "chats.json").write_text(
        json.dumps([{"customer_id": each, "messages": messages} for each in customers])
    )
    store.entries.commit(read_sources([tmp_path / "chats.json"]))
    assert statuses(store) == {HOURS: held}


def test_an_approved_group_has_one_served_wording_and_a_dismissed_one_never_becomes_routine(store):
    replies = ["Bring a padlock.", "Lockers need your own lock, Wren.", "Try the sauna."]
    store.entries.commit([chats(*replies)])
    ids = {each.text: each.id for each in store.waiting.wordings()}
    store.waiting.approve([ids[reply] for reply in replies[:2]], replies[0])
    store.waiting.dismiss([ids[replies[2]]])
    store.entries.commit([chats(*replies, replies[2], replies[2], trusted=True)])
    assert statuses(store) == {replies[0]: "", replies[1]: (REWORDED, replies[0]), replies[2]: DISMISSED}
    assert (store.waiting.wordings(), store.waiting.coverage()) == ([], Coverage(5, 2, 0, 3))
    with pytest.raises(ConflictError):
        store.waiting.approve([ids[replies[2]]], replies[2])
    store.entries.trust("chats", False)
    assert statuses(store)[replies[2]] == DISMISSED
    store.entries.delete(ids[replies[0]])
    assert [each.text for each in store.waiting.wordings()] == [replies[1]]


def test_trust_serves_all_but_masks_and_lasts_until_it_is_withdrawn(store):
    source = chats("I've renewed your membership.", HOURS, "Welcome, [NAME].")
    store.entries.commit([source])
    waiting, revision = statuses(store), store.state().revision
    store.entries.trust("chats")
    assert store.state().revision > revision
    store.entries.commit([chats(*waiting, "Bye")])
    assert [reply for reply, held in statuses(store).items() if held] == ["Welcome, [NAME]."]
    with pytest.raises(ChatbotError, match="mask"):
        store.entries.release([find(store, "Welcome").id])
    assert store.entries.release() == 0
    store.entries.trust("chats", False)
    store.entries.undo()
    assert (statuses(store), store.entries.sources()[0].trusted) == (waiting, False)
    assert store.entries.edit(find(store, "Welcome").id, reply="Hi [NAME]").held == MASK


def test_the_owners_approval_and_words_outlast_imports_and_exports(store, tmp_path):
    source = chats("I've renewed your membership.", "Your code is zq4417", HOURS)
    store.entries.commit([source])
    store.entries.release([find(store, "renewed").id])
    store.entries.edit(find(store, "zq4417").id, reply="I've sent you a code.")
    store.entries.edit(find(store, "pool").id, question="When can I swim?")
    expected = {"I've renewed your membership.": "", "I've sent you a code.": "", HOURS: RARE}
    for trusted in (True, False):
        store.entries.commit([replace(source, trusted=trusted)])
    assert statuses(store) == expected
    export_entries(store.entries.all(), tmp_path / "all.csv")
    store.entries.remove_source("chats")
    store.entries.commit(read_sources([tmp_path / "all.csv"]))
    assert statuses(store) == expected


def test_public_corpora_are_trusted_and_small_talk_makes_an_open_bot(store, tmp_path):
    (tmp_path / "corpus.yml").write_text("conversations:\n- [Hi, Hello, Well?, I have eaten your lunch.]\n")
    (tmp_path / "train.txt").write_text("1\thi\tI fixed it\n0\thi\tno\n")
    (tmp_path / "turns.jsonl").write_text(json.dumps({"turns": ["Tea?", "Always."]}))
    assert store.style() == "support"
    store.entries.commit(read_sources([tmp_path / "corpus.yml", tmp_path / "train.txt"]))
    assert (store.style(), store.entries.counts().held) == ("open", 0)
    store.entries.commit(read_sources([tmp_path / "turns.jsonl"]))
    assert (store.style(), store.entries.counts().held) == ("support", 1)
    store.entries.trust("turns.jsonl")
    assert store.style() == "open"
    store.entries.commit([faq("faq.csv", ("Mine?", "I have issued your refund to ada@mail.example."))])
    assert (store.style(), store.entries.counts().held) == ("support", 0)
    store.configure(style="open")
    assert store.style() == "open"
