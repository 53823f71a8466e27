"""An owner builds from logs, learns why little is served, and settles the waiting replies in groups."""

import json
import shlex
import stat
from pathlib import Path

import pytest
from playwright.sync_api import expect
from web_support import browser, pages, press, problems, serving, write_logs  # noqa: F401

from chatbot import Bot

PARKING = [
    ["Where can I leave the car?", "The car park is at the back of the building."],
    ["Is there parking?", "There is a car park behind the building."],
    ["parking?", "Hi Ada, the car park is behind the building."],
]
CHATS = [
    *PARKING,
    ["Can I bring a dog?", "Dogs are welcome <b>on a lead</b>."],
    ["How much is a locker?", "A locker costs 2 euros."],
    ["And a big locker?", "A locker costs 5 euros."],
    ["I want my money back", "I've refunded your membership."],
]


def offered(bot, question):
    entry = bot.answer([question]).candidates[0].entry
    return entry.stand_in if entry.held else entry.reply


@pytest.fixture
def logs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return write_logs(Path("my chats.jsonl"), CHATS)


def test_a_newcomer_is_told_why_nothing_is_served_and_the_command_that_serves_it(logs, command):
    *_, last = lines = command("build", logs, "--minutes", 0, "--index", "my bot")[1].splitlines()
    assert "None of the 7 replies from logs is served yet:" in lines[-7:]
    with Bot.open("my bot") as bot:
        reply = bot.reply("Can I bring a dog?")
        assert (reply.text, "Dogs" in reply.message, reply.candidates[0].text) == (None, False, CHATS[3][1])
        assert command(*shlex.split(last.split("`")[1])[1:])[0] == 0
        assert bot.reply("Can I bring a dog?").text == CHATS[3][1]
        command("sources", "trust", logs, "--undo", "--index", "my bot")
        assert bot.reply("Can I bring a dog?").text is None


def test_groups_are_settled_on_the_command_line(logs, command):
    def listed(*options):
        return [json.loads(line) for line in command("waiting", "list", "--json", *options)[1].splitlines()]

    with Bot.build([logs], minutes=0) as bot:
        parking, *others = listed()
        assert (parking["conversations"], len(others), "Ada" in parking["reply"]) == (3, 3, False)
        assert set(parking["questions"]) == {question for question, _ in PARKING}
        assert len(command("waiting", "show", parking["id"])[1].splitlines()) == 3
        assert "42.9% of 7" in command("waiting", "approve", parking["id"])[1]
        assert {offered(bot, question) for question, _ in PARKING} == {parking["reply"]}
        assert "waiting list" in command("waiting", "approve", parking["id"])[0]

        [refund] = listed("--lookups")
        assert "mask" in command("waiting", "approve", refund["id"], "--reply", "Ask {{agent}}.")[0]
        command("waiting", "approve", refund["id"], "--reply", "Ask at the desk.")
        assert bot.reply("I want my money back").text == "Ask at the desk."
        command("undo")
        assert (bot.reply("I want my money back").text, listed("--lookups")) == (None, [refund])
        command("waiting", "dismiss", others[0]["id"])
        assert listed() == others[1:]


def test_logs_are_uploaded_and_settled_in_the_browser(logs, pages, faq_file):  # noqa: F811
    Bot.build([faq_file([("Open?", "Daily.")])], minutes=0).close()
    with serving(Path("index")) as server:
        bot, page = server.site.bot(), pages(base_url=server.url)
        page.on("dialog", lambda dialog: dialog.accept())
        page.goto("/owner")
        expect(page.get_by_label("Real customers' chats")).to_be_checked()
        page.get_by_label("Examples written to be served").check()
        page.set_input_files("[type=file]", logs)
        press(page, "Upload and preview")
        expect(page.locator("main")).to_contain_text("0 held for review")
        assert stat.S_IMODE(Path("index/uploads", logs).stat().st_mode) == 0o600
        page.get_by_role("link", name="Real customers' chats").click()
        expect(page.locator("main")).to_contain_text("7 held for review")
        press(page, "Build")
        expect(page.locator("main")).to_contain_text("None of the 7 replies")
        press(page, "Trust")
        assert bot.entries.counts().log == 7
        press(page, "Stop trusting")

        page.get_by_role("link", name="Waiting replies").click()
        expect(page.locator(".share")).to_have_text("0.0%")
        group = page.locator(".group").first
        group.locator("summary").click()
        group.get_by_role("checkbox", name="Hi Ada").uncheck()
        group.get_by_label("The reply to serve").fill("Park at the back.")
        group.get_by_role("button", name="Approve").click()
        expect(page.locator(".share")).to_have_text("28.6%")
        assert [offered(bot, question) for question, _ in PARKING[:2]] == ["Park at the back."] * 2
        page.locator(".group", has_text="<b>on a lead</b>").get_by_role("button", name="Dismiss").click()
        expect(page.locator(".group")).to_have_count(3)
        press(page, "Undo")
        assert bot.store.waiting.coverage().dismissed == 0


def test_files_with_customers_words_are_private_even_in_an_older_bot(logs, command):
    def readable_by_others():
        paths = [Path("index/cache"), *Path().glob("export.*")]
        return [path for path in paths if path.stat().st_mode & 0o077]

    command("build", logs, "--minutes", 0)
    for suffix in ("csv", "xlsx", "jsonl.gz"):
        assert command("entries", "export", f"export.{suffix}")[0] == 0
    assert readable_by_others() == []
    Path("index/cache").chmod(0o755)
    Bot.open().close()
    assert readable_by_others() == []
