"""The owner's commands, run as a user runs them."""

import json
import re
from pathlib import Path

import pytest
import typer
from store_support import files_holding

from chatbot import Bot
from chatbot.cli import manage
from chatbot.cli.main import app
from chatbot.errors import ChatbotError
from chatbot.store.state import SETTINGS

FAQ = """question,answer
When do you close?,We close at 5pm.
What time do you shut?,We close at 5pm.
Is there parking?,Behind the zqxylophone shop.
"""
PRIVATE = "We will write to ann.lee@example.com today."


@pytest.fixture
def bot(tmp_path, monkeypatch):
    """A bot that stays open, as a server's would, in the default folder."""
    monkeypatch.chdir(tmp_path)
    Path("faq.csv").write_text(FAQ)
    Path("chats.jsonl").write_text(json.dumps({"turns": ["Send the invoice to ann.lee@example.com", PRIVATE]}))
    built = Bot.build(["faq.csv", "chats.jsonl"], minutes=0)
    yield built
    built.close()


@pytest.fixture
def chatbot(capsys, monkeypatch):
    monkeypatch.delenv("CHATBOT_DATABASE", raising=False)

    def run(*arguments, refused=False):
        capsys.readouterr()
        if refused:
            with pytest.raises(ChatbotError) as refusal:
                app(list(map(str, arguments)))
            return str(refusal.value)
        with pytest.raises(SystemExit, match="0"):
            app(list(map(str, arguments)))
        out = capsys.readouterr().out
        return [json.loads(line) for line in out.splitlines()] if "--json" in arguments else out

    return run


def test_entries_are_listed_added_and_edited(bot, chatbot):
    assert chatbot("entries", "list", "--limit", 1, "--offset", 1).split("\t")[1:4] == [
        "faq.csv:4",
        "served",
        "Is there parking?",
    ]
    assert len(chatbot("entries", "list", "--kind", "faq", "--json")) == 2
    chatbot("entries", "add", "Do you allow dogs?", "Dogs are welcome.")
    [entry] = chatbot("entries", "search", "SHUT", "--json")
    chatbot("entries", "edit", entry["id"], "--reply", "We close at 6pm.", "--everywhere")
    assert bot.reply("Do you allow dogs?").text == "Dogs are welcome."
    assert bot.reply("When do you close?").text == "We close at 6pm."


def test_entries_are_split_merged_shown_and_undone(bot, chatbot):
    [hours] = chatbot("entries", "search", "close", "--json")
    [shut] = chatbot("entries", "split", hours["id"], "What time do you shut?", "--reply", "At six.", "--json")
    assert [bot.reply(each["text"]).text for each in hours["questions"]] == ["We close at 5pm.", "At six."]
    chatbot("entries", "merge", shut["id"], hours["id"])
    chatbot("entries", "edit", shut["id"], "--add-question", "Until when?", "--category", "Hours", "--reply", "At 7.")
    [entry] = chatbot("entries", "list", "--category", "Hours", "--json")
    assert (len(entry["questions"]), bot.reply("When do you close?").text) == (3, "At 7.")
    assert re.search("until .*At six", chatbot("entries", "show", hours["id"]))
    assert [change["verb"] for change in chatbot("changes", "--json")] == ["edit", "merge", "split", "import"]
    for _ in range(3):
        chatbot("undo")
    assert chatbot("entries", "search", "close", "--json") == [hours]


def test_a_dry_run_prints_the_difference_and_the_tests_that_it_would_break(bot, chatbot):
    Path("tests.csv").write_text(
        "Question,Expected answer\nwhen do you close,5PM\nIs there parking?,behind\nwho painted the moon,\n"
    )
    chatbot("tests", "add", "tests.csv")
    assert chatbot("evaluate", "--index", "index", "--json")[0]["failures"] == []
    Path("faq (1).csv").write_text(FAQ.replace("5pm", "15pm") + "Do you sell maps?,At the desk.\n")
    state, shown = bot.store.state(), chatbot("build", "faq (1).csv", "--dry-run")
    for line in (
        "new version of faq.csv",
        "+ 'Do you sell maps?'",
        "'We close at 5pm.' → 'We close at 15pm.'",
        "break: 1 of 3",
    ):
        assert line in shown
    assert bot.store.state() == state
    assert "1 new, 1 changed, 1 unchanged" in chatbot("build", "faq (1).csv", "--minutes", 0)
    assert re.search(r"Wrong answers: 1\n.*when do you close.*\n +Fix: ", chatbot("evaluate", "--index", "index"))
    chatbot("tests", "delete", chatbot("tests", "list", "--json")[0]["id"])
    assert chatbot("evaluate", "--index", "index", "--json")[0]["right"] == 1
    assert "3 new" in chatbot("build", "faq (1).csv", "--dry-run", "--index", "nowhere")
    assert not Path("nowhere").exists()


def test_a_folder_that_moves_or_loses_a_file_keeps_its_entries_in_step(bot, chatbot):
    Path("help").mkdir()
    for name in ("maps", "bait", "skis"):
        Path(f"help/{name}.csv").write_text(f"question,answer\nDo you sell {name}?,The {name} are here.\n")
    chatbot("build", "help", "--minutes", 0)
    [maps] = bot.entries.search("maps")
    Path("help/bait.csv").unlink()
    assert "bait.csv is no longer in its folder" in chatbot("build", "help", "--minutes", 0)
    Path("help").rename("moved")
    Path("moved/skis.csv").unlink()
    chatbot("build", "moved", "--minutes", 0)
    assert [(each.id, each.source) for each in bot.entries.search("here.")] == [
        (maps.id, str(Path("moved/maps.csv").resolve()))
    ]
    assert len(bot.entries.sources()) == 3


def test_a_delete_erases_the_text_from_the_whole_index_folder(bot, chatbot):
    assert "zqxylophone" in bot.reply("Is there parking?", "c").text
    [entry] = chatbot("entries", "search", "parking", "--json")
    chatbot("entries", "delete", entry["id"])
    assert "zqxylophone" not in repr(bot.reply("Is there parking?").candidates)
    assert "[deleted]" in chatbot("conversations", "show", "c")
    assert files_holding(bot.index, "zqxylophone") == []


def test_held_replies_are_released_in_bulk(bot, chatbot):
    [held] = chatbot("entries", "held", "--json")
    assert (held["reply"], held["status"][:5]) == (PRIVATE, "held:")
    assert "--all" in chatbot("entries", "release", refused=True)
    assert chatbot("entries", "release", "--all") == "Released 1.\n"
    assert bot.reply(held["question"]).candidates[0].text == PRIVATE


def test_a_source_is_removed_by_its_path_even_when_the_file_is_gone(bot, chatbot):
    Path("faq.csv").unlink()
    chatbot("sources", "remove", "faq.csv")
    assert [Path(source["name"]).name for source in chatbot("sources", "list", "--json")] == ["chats.jsonl"]
    assert [each.text for each in bot.reply("When do you close?").candidates] == [PRIVATE]


def test_exports_build_the_same_bot_again(bot, chatbot):
    bot.reply("Is there parking?", "c", "ann")
    chatbot("entries", "export", "entries.csv")
    chatbot("conversations", "export", "talks.jsonl")
    copy = Bot.build(["entries.csv", "talks.jsonl"], "copy", minutes=0)
    chatbot("sources", "trust", "talks.jsonl", "--index", "copy")
    assert copy.entries.digests("faq").tolist() == bot.entries.digests("faq").tolist()
    assert [(entry.question, entry.reply) for entry in copy.entries.served("log")] == [
        ("Is there parking?", "Behind the zqxylophone shop.")
    ]
    copy.close()


def test_conversations_are_listed_as_plain_text_deleted_and_expired(bot, chatbot):
    hostile = "one\ttwo\n\x1b[2J\x9b [bold]三"
    bot.reply(hostile, "first", "ann")
    bot.reply("hello", "second")
    assert chatbot("conversations", "list", "--visitor", "ann").endswith("one\\ttwo\\n\\u001b[2J\\u009b [bold]三\n")
    assert chatbot("conversations", "show", "first", "--visitor", "ann", "--json")[0]["message"] == hostile
    assert "no conversation" in chatbot("conversations", "delete", "first", refused=True)
    chatbot("conversations", "delete", "first", "--visitor", "ann")
    assert chatbot("conversations", "expire", "--days", 1) == "Deleted 0.\n"
    assert chatbot("conversations", "expire", "--days", 0) == "Deleted 1.\n"


def test_settings_reach_a_running_bot(bot, chatbot):
    chatbot("settings", "--threshold", 0.9, "--decline-en", "Ask our desk.")
    assert (bot.reply("who painted the moon").message, bot.threshold) == ("Ask our desk.", 0.9)
    assert "0 to 1" in chatbot("settings", "--threshold", 60, refused=True)
    assert chatbot("settings", "--json")[0]["threshold"] == 0.9
    assert chatbot("settings", "--contact-zh", "请来电", "--reset").count("(default)") == len(SETTINGS) - 1
    assert bot.store.settings().contact_zh == "请来电"


def test_a_live_bot_is_backed_up_and_follows_a_restore(bot, chatbot):
    bot.reply("When do you close?", "c")
    chatbot("backup", "backups/monday")
    bot.entries.add("When do you close?", "Never.")
    assert bot.reply("When do you close?", "c").text == "Never."
    assert "--replace" in chatbot("restore", "backups/monday", refused=True)
    chatbot("restore", "backups/monday", "--replace")
    reply = bot.reply("When do you close?", "c")
    assert (reply.text, reply.turn) == ("We close at 5pm.", 2)


def test_commands_without_a_bot_say_so_and_create_nothing(chatbot, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for arguments in (["entries", "list"], ["backup", "copy"], ["restore", "copy"], ["move", "a", "b"], ["settings"]):
        assert "no bot" in chatbot(*arguments, refused=True)
    assert list(tmp_path.iterdir()) == []


def test_every_command_is_documented():
    managing = typer.Typer()
    manage.register(managing)
    manual = (Path(__file__).parents[1] / "docs" / "managing.md").read_text()
    for name, group in typer.main.get_command(managing).commands.items():
        for command in getattr(group, "commands", [""]):
            assert re.search(rf"chatbot {name} ?{command}\b", manual), (name, command)
