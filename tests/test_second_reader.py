import sqlite3
from contextlib import closing

import numpy as np
import pytest
import torch

from chatbot import Bot
from chatbot.models.config import READER
from chatbot.models.conversion import load_transformer
from chatbot.models.reader import Reader, shared_reader

ROWS = [("When do you open?", "At nine."), ("Where can I park?", "Behind the shop."), ("Do you allow dogs?", "Yes.")]


def stored_readings(bot):
    (path,) = bot.index.glob("cache/*/encoded.db")
    with closing(sqlite3.connect(path)) as database:
        return {key for (key,) in database.execute("SELECT key FROM readings")}


def test_its_vectors_agree_with_the_original_model():
    reader, original = shared_reader(), load_transformer(READER)
    for text in ("hi", "How does the virus spread?", "my card was declined at the till " * 8):
        with torch.inference_mode():
            expected = original(torch.tensor([reader._words.ids(text)])).last_hidden_state[0].mean(0)
        assert torch.cosine_similarity(torch.tensor(reader.read_one(text)).float(), expected, 0) > 0.98


def test_texts_read_together_get_the_vectors_that_they_get_alone():
    reader, texts = shared_reader(), [f"is bus {number} late" for number in range(12)]
    np.testing.assert_array_equal(reader.read(texts), [*map(reader.read_one, texts)])


def test_it_decides_between_questions_that_the_word_model_cannot_tell_apart(built, faq_file):
    bot, message = built(faq_file(ROWS)), "where can i leave my poodle"
    retriever = bot._serving.retriever

    def nearest():
        return max(bot.reply(message).candidates, key=lambda each: each.evidence["recall"]).text

    assert nearest() == "Yes."
    dogs, parking = (next(e.digest for e in bot.entries.served("faq") if e.reply == ROWS[at][1]) for at in (2, 1))
    retriever.readings[dogs], retriever.readings[parking] = retriever.readings[parking], retriever.readings[dogs]
    assert nearest() == "Behind the shop."


def test_a_plain_case_does_not_wait_for_it(built, faq_file, monkeypatch):
    bot = built(faq_file(ROWS))
    monkeypatch.setattr(shared_reader(), "read_one", None)
    assert bot.reply("are dogs allowed").text == "Yes."


def test_questions_are_read_once_and_visitors_messages_are_not_stored(built, faq_file, monkeypatch):
    first = built(faq_file(ROWS))
    first.reply("a private message")
    assert stored_readings(first) == {entry.digest for entry in first.entries.served("faq")}
    monkeypatch.setattr(shared_reader(), "read", None)
    with Bot.open(first.index) as again:
        assert len(again._serving.retriever.readings) == len(ROWS)


def test_a_removed_question_loses_its_reading(built, faq_file):
    before = stored_readings(built(faq_file(ROWS)))
    assert len(before - stored_readings(built(faq_file(ROWS[:2])))) == 1


def test_an_faq_that_outgrows_it_still_answers(built, faq_file, monkeypatch):
    monkeypatch.setattr("chatbot.recall.retriever.MOST_READ", 3)
    bot = built(faq_file(ROWS))
    assert isinstance(bot._serving.retriever.reader, Reader)
    built(faq_file([("Do you sell maps?", "At the desk.")], "more.csv"))
    assert bot.reply("can I buy a map").text == "At the desk."
    assert bot._serving.retriever.reader is None


@pytest.mark.parametrize("chinese", [False, True])
def test_logs_and_chinese_faqs_never_load_it(built, faq_file, log_file, monkeypatch, chinese):
    monkeypatch.setattr("chatbot.recall.retriever.shared_reader", None)
    rows = [("几点开门？", "九点。"), ("可以带狗吗？", "可以。")] if chinese else ROWS
    reply = built(faq_file(rows) if chinese else log_file(rows)).reply(rows[0][0])
    assert reply.text == rows[0][1]
