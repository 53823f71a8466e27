"""The starter bot's files are complete and consistent."""

from chatbot import starter
from chatbot.records import by_reply
from chatbot.sources.reading import read_sources


def test_every_row_is_read_and_every_example_is_a_stored_question():
    faq, rentals = read_sources(starter.FILES)
    entries = faq.entries + rentals.entries
    assert not faq.skipped + rentals.skipped
    assert all(2 <= len(phrasings) <= 4 for phrasings in by_reply(faq.entries).values())
    assert len({entry.context for entry in entries}) == len(entries)
    assert set(starter.EXAMPLES) <= {entry.question for entry in entries}


def test_follow_ups_depend_on_the_topic():
    entries = read_sources(starter.FILES)[1].entries
    for question in ("How much is it?", "多少钱？"):
        assert len({entry.reply for entry in entries if entry.question == question}) == 3
