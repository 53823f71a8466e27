"""A bot stored by each released format must open in every later version. Never regenerate these folders."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from store_support import faq, pairs

from chatbot import Bot
from chatbot.models.classic import ClassicWords
from chatbot.models.config import CLASSIC, MODEL_FORMAT, SHIPPED, ModelConfig
from chatbot.models.judge import Judge
from chatbot.models.model import Model, read_folder
from chatbot.sources.reading import read_sources
from chatbot.store.catalogue import Counts
from chatbot.store.state import Settings
from chatbot.store.store import Store


def test_format_1_opens_answers_and_keeps_the_owners_decisions(tmp_path):
    index = shutil.copytree(Path(__file__).parent / "data" / "format-1", tmp_path / "index")
    with Bot.open(index) as bot:
        assert bot.reply("When do you close?").text == "We close at 6pm."
        assert bot.answer(["I want a kayak", "We have those.", "how much?"]).candidates[0].text == "30 a day."
        assert "We will write to ann@example.com." in [entry.reply for entry in bot.entries.held()]
        assert bot.entries.counts().log == 0
        assert bot.store.settings() == Settings(0.3, "", "请联系客服。")
        assert [(each.message, each.reply, each.feedback) for each in bot.conversations.read("first", "ann")] == [
            ("closing time?", "We close at 6pm.", -1),
            ("who painted the moon", None, 0),
        ]
        assert bot.reply("Is there parking?", "first", "ann").turn == 3

        rows = (
            ("When do you close?", "At 7pm."),
            ("Is there parking?", "Behind the shop."),
            ("Do you allow dogs?", "Yes"),
        )
        report = bot.entries.commit([faq("faq.csv", *rows)])
        assert (report.unchanged, report.new, [conflict.row for conflict in report.conflicts]) == (1, 0, [2, 4])


SHOP = Path(__file__).parent / "data" / "format-1-shop"


def check_shop(store):
    """The last release of format 1 built it from the files beside it. Its owner then edited, deleted and released."""
    assert [([q.text for q in entry.questions], entry.reply) for entry in store.entries.all("faq")] == [
        (["Do you sell maps?"], "At the desk."),
        (["When do you close?", "What time do you shut?"], "We close at 6pm."),
        (["Is there parking?", "Where can I park?"], "Behind the shop."),
        (["Do you allow dogs?"], "Yes."),
        (["Do you take cards?"], "Yes."),
        (["How long does delivery take?"], "Two days."),
        (["怎么修改收货地址"], "在订单页面修改。"),
        (["Do you wax skis?"], "On Mondays."),
    ]
    assert (store.entries.counts(), store.settings()) == (Counts(8, 2, 4), Settings(0.4, "Ask at the desk."))
    chat = store.conversations.read("first", "ann")
    assert [(each.action, each.shown, each.feedback) for each in chat] == [
        ("answer", "Behind the shop.", 1),
        ("answer", "We close at 6pm.", -1),
        ("decline", "Ask at the desk.", 0),
    ]
    assert store.entries.get(chat[0].entry).sources == ("uploads/shop.csv", "uploads/more.csv")
    assert [len(store.conversations.to_review(declined, 9)) for declined in (True, False)] == [1, 1]
    before = pairs(store)
    read = read_sources([SHOP / name for name in ("shop.csv", "more.csv", "chats.jsonl")])
    report = store.entries.commit([replace(each, name=f"uploads/{Path(each.name).name}") for each in read])
    assert (pairs(store), report.new, report.removed) == (before, 0, 0)
    store.entries.commit(
        [faq("uploads/shop.csv", ("When do you close?", "We close at 5pm."), ("Hours?", "We close at 5pm."))]
    )
    assert ("Hours?", "We close at 6pm.") in pairs(store)


def test_format_1_joins_its_phrasings_and_loses_nothing(tmp_path):
    with Store.open(shutil.copytree(SHOP, tmp_path / "index")) as store:
        check_shop(store)


def test_a_correction_made_in_format_1_holds_when_the_file_rewords_its_questions(tmp_path):
    with Store.open(shutil.copytree(SHOP, tmp_path / "index")) as store:
        store.entries.commit([faq("uploads/shop.csv", ("Until when?", "We close at 5pm."))])
        assert ("Until when?", "We close at 6pm.") in pairs(store)


def stored_model(number):
    """A model as `build` stored it. InferSent's and IMN's files have never changed their layout."""
    folder = Path(__file__).parent / "data" / f"model-format-{number}"
    networks = [SHIPPED / "english" / f"{name}.safetensors" for name in ("infersent", "imn", "spelling")]
    if number >= 4:
        networks += [SHIPPED / "english" / f"{name}.safetensors" for name in ("subject", "adapter", "verifier")]
    return {path.name: path.read_bytes() for path in [*networks, *folder.iterdir()]}


@pytest.mark.parametrize("number", range(1, MODEL_FORMAT + 1))
def test_a_bot_with_a_trained_model_of_each_format_answers_and_builds_on(tmp_path, faq_file, number):
    index = shutil.copytree(Path(__file__).parent / "data" / "format-1", tmp_path / "index")
    with Store.open(index) as store:
        store.entries.commit([], "trained", stored_model(number))
        for source in store.entries.sources():
            store.entries.trust(source.name)
    with Bot.open(index) as bot:
        assert bot.reply("what time do you close").text == "We close at 6pm."
        assert bot.answer(["I'd like a kayak", "We have those.", "how much is it?"]).text == "30 a day."
    with Bot.build([faq_file([("Do you sell maps?", "At the desk.")], "more.csv")], index) as bot:
        assert bot.reply("can I buy a map").text == "At the desk."
        assert bot.store.model_files()[1] == stored_model(number)


def test_a_format_1_folder_with_classic_words_keeps_its_networks_and_one_fingerprint(tmp_path):
    words = ClassicWords(["kayak", "tent"], np.eye(2, 16))
    model = Model.untrained(ModelConfig(CLASSIC), words, Judge())
    model.save(tmp_path)
    config = json.loads((tmp_path / "config.json").read_text())
    del config["blend"]["association"]
    (tmp_path / "config.json").write_text(json.dumps(config | {"format": 1}))
    (tmp_path / "subject.safetensors").unlink()
    assert read_folder(tmp_path) == read_folder(tmp_path)
    opened = Model.load(tmp_path).files()
    assert all(opened[name] == model.files()[name] for name in ("infersent.safetensors", "imn.safetensors"))
