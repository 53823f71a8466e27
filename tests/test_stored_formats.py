"""A bot stored by each released format must open in every later version. Never regenerate these folders."""

import shutil
from pathlib import Path

from store_support import faq

from chatbot import Bot
from chatbot.store.state import Settings


def test_format_1_opens_answers_and_keeps_the_owners_decisions(tmp_path):
    index = shutil.copytree(Path(__file__).parent / "data" / "format-1", tmp_path / "index")
    with Bot.open(index) as bot:
        assert bot.reply("When do you close?").text == "We close at 6pm."
        assert bot.answer(["I want a kayak", "We have those.", "how much?"]).candidates[0].text == "30 a day."
        assert [entry.reply for entry in bot.entries.held()] == ["We will write to ann@example.com."]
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
