"""The starter bot's files, and conversations with it."""

import pytest

from chatbot import Bot, starter
from chatbot.records import by_reply
from chatbot.sources.reading import read_sources


def test_every_row_is_read_and_every_example_is_a_stored_question():
    [faq] = read_sources(starter.FILES)
    entries = faq.entries
    assert not faq.skipped
    assert all(2 <= len(phrasings) <= 4 for phrasings in by_reply(faq.entries).values())
    assert len({entry.context for entry in entries}) == len(entries)
    assert set(starter.EXAMPLES) <= {entry.question for entry in entries}


@pytest.mark.parametrize(
    "conversation",
    [
        [
            ("got any kayaks?", "kayaks"),
            ("how much is it?", "$30"),
            ("I need a tent too", "tents"),
            ("how much is it?", "$12"),
        ],
        [("do you rent bikes", "bikes"), ("what does that cost?", "$18"), ("what about a tent?", "$12")],
        [("can I hire a tent", "tents"), ("how much is a kayak?", "$30")],
        [("can I rent a bike please", "bikes"), ("how much?", "$18"), ("how much is delivery?", "$5")],
        [("有帐篷可以租吗", "帐篷"), ("多少钱", "帐篷每天"), ("皮划艇多少钱", "皮划艇每天")],
    ],
)
def test_follow_ups_depend_on_the_topic(starter_bot, conversation):
    for message, said in conversation:
        assert said in (starter_bot.reply(message, conversation[0][0]).text or ""), message


@pytest.mark.parametrize("message", ["please do not cancel my order", "When does the bank close?", "how much?"])
def test_what_only_resembles_an_entry_is_not_answered(starter_bot, message):
    reply = starter_bot.reply(message)
    assert reply.text is None
    assert reply.message.isascii()


@pytest.fixture(scope="module")
def starter_bot(tmp_path_factory):
    with Bot.build(starter.FILES, tmp_path_factory.mktemp("starter")) as bot:
        yield bot
