"""An owner's everyday jobs, in headless Chromium."""

# Fixtures are imported, and then named as arguments.
# ruff: noqa: F811
import re

import pytest
from openpyxl import load_workbook
from playwright.sync_api import expect
from store_support import DECLINED, answered
from web_support import browser, pages, press, problems, serving, write_faq  # noqa: F401

from chatbot import Bot, review
from chatbot.store.cases import Case

SHOP = {
    "When do you close?": "We close at 5pm.",
    "What time do you shut?": "We close at 5pm.",
    "Do you allow dogs?": "Yes.",
    "Do you take cards?": "Yes.",
    "Do you rent tents?": "We have tents in two sizes.",
    "How much is delivery?": "Delivery is free.",
}


@pytest.fixture
def server(tmp_path):
    Bot.build([write_faq(tmp_path / "shop.csv", SHOP)], tmp_path / "index", minutes=0).close()
    with serving(tmp_path / "index") as running:
        yield running


@pytest.fixture
def bot(server):
    return server.site.bot()


@pytest.fixture
def page(pages, server):
    opened = pages(base_url=server.url)
    opened.on("dialog", lambda dialog: dialog.accept())
    return opened


def follow(page, name):
    page.get_by_role("link", name=name, exact=True).click()


def upload(page, path):
    page.goto("/owner")
    page.set_input_files("[type=file]", path)
    press(page, "Upload and preview")


def build(page):
    press(page, "Build")
    expect(page.locator("main")).to_contain_text("The bot is ready")


def said(bot, *questions):
    return [bot.reply(question).text for question in questions]


def test_an_entry_is_edited_split_merged_and_undone_whole(page, bot):
    page.goto("/owner/entries?q=shut")
    follow(page, "Edit")
    page.fill("#entry [name=reply]", "We close at 6pm.")
    page.fill("[name=more]", "Are you open on Sundays?")
    page.fill("[name=category]", "Hours")
    press(page, "Save")
    expect(page.locator("#versions")).to_contain_text("We close at 5pm.")
    page.click("#split summary")
    page.locator("#split").get_by_label("Are you open on Sundays?").check()
    page.fill("#split [name=reply]", "Until noon.")
    press(page, "Move ticked to a new entry")
    page.goto("/owner/entries")
    page.select_option("[name=category]", "Hours")
    press(page, "Search")
    expect(page.locator("article")).to_have_count(2)
    assert said(bot, *list(SHOP)[:3], "Are you open on Sundays?") == [*["We close at 6pm."] * 2, "Yes.", "Until noon."]

    for box in page.get_by_label("Tick to merge").all():
        box.check()
    press(page, "Merge ticked")
    page.locator(".choice", has_text="Until noon.").click()
    press(page, "Merge")
    expect(page.locator("#entry [name=question]")).to_have_count(3)
    assert said(bot, "When do you close?") == ["Until noon."]
    press(page, "Undo")
    expect(page.get_by_role("status")).to_contain_text("Undone.")
    assert said(bot, "When do you close?") == ["We close at 6pm."]


def test_an_export_is_edited_and_uploaded_and_a_second_copy_of_the_file_keeps_the_edit(page, bot, tmp_path):
    page.goto("/owner")
    page.select_option("[name=suffix]", "xlsx")
    with page.expect_download() as download:
        press(page, "Export entries")
    download.value.save_as(tmp_path / "entries.xlsx")
    book = load_workbook(tmp_path / "entries.xlsx")
    book.active["C2"] = "We close at 6pm."
    book.save(tmp_path / "entries.xlsx")
    upload(page, tmp_path / "entries.xlsx")
    expect(page.locator("#changed :is(del, ins)")).to_have_text(["We close at 5pm.", "We close at 6pm."])
    build(page)

    bot.store.cases.add([Case(("Do you allow dogs?",), ("yes",), partial=True)])
    later = {question: reply for question, reply in SHOP.items() if "cards" not in question}
    later |= {"How late are you open?": "We close at 5pm.", "Do you allow dogs?": "No."}
    upload(page, write_faq(tmp_path / "shop (1).csv", later))
    expect(page.locator(".doubt [aria-current]")).to_have_text("Yes, replace it")
    follow(page, "No, keep both")
    expect(page.locator("#removed")).to_have_count(0)
    follow(page, "Yes, replace it")
    for part, text in (("#removed", "cards"), ("#clashes", "We close at 6pm."), ("#broken", "dogs")):
        expect(page.locator(part)).to_contain_text(text)
    build(page)
    assert said(bot, "How late are you open?", "Do you allow dogs?") == ["We close at 6pm.", "No."]
    assert [source.name for source in bot.entries.sources()] == ["uploads/shop (1).csv"]


def test_a_follow_up_is_taught_a_question_attached_and_a_failed_test_leads_to_its_fix(page, bot, tmp_path):
    [tents], [delivery] = bot.entries.search("tents"), bot.entries.search("delivery")
    bot.conversations.append("c", "ann", tents.question, answered(tents.reply, tents.id))
    bot.conversations.append("c", "ann", "how much is it?", answered(delivery.reply, delivery.id))
    bot.conversations.rate("c", "ann", 2, -1)
    for visitor, question in (("bob", "may my puppy come along"), ("cy", "May my puppy come along too?")):
        bot.conversations.append("c", visitor, question, DECLINED)
    page.goto("/owner/review")
    expect(page.get_by_label("only after “Do you rent tents?”")).to_be_checked()
    page.fill(".disliked [name=answer]", "12 a day.")
    press(page, "Teach this answer")
    page.click(".unanswered summary")
    press(page.locator(".offer", has_text="dogs"), "Attach")
    expect(page.get_by_role("status")).to_contain_text("now answered: 1")
    assert (bot.entries.get(delivery.id), bot.entries.search("12 a day")[0].questions[0].follows) == (
        delivery,
        tents.id,
    )

    (tmp_path / "tests.csv").write_text("Question;Expected answer\nzqx lockup;5pm\nDo you take cards?;\n")
    page.goto("/owner/evaluation")
    page.set_input_files("[type=file]", tmp_path / "tests.csv")
    press(page, "Add and run")
    expect(page.locator("#outcome h3")).to_contain_text(["Wrong answers", "Wrongly declined"])
    page.click("#tests summary")
    press(page.locator("#tests form", has_text="cards"), "Delete")
    page.locator("#outcome .item", has_text="zqx lockup").get_by_role("link").click()
    press(page, "Save")
    page.goto("/owner/evaluation")
    press(page, "Run the tests")
    expect(page.locator("#outcome h2")).to_have_text("3 of 3 passed")


def test_nothing_typed_is_lost(page, bot):
    for visitor, question in enumerate(("who painted the moon", "do you sell gift cards", "can I bring a pony")):
        bot.conversations.append("c", str(visitor), question, DECLINED)
    page.goto("/owner/review")
    moon, gifts, pony = (
        page.locator(".unanswered", has=page.locator("[name=question]", has_text=word))
        for word in ("moon", "gift", "pony")
    )
    for form, text in ((moon, "Nobody."), (gifts, "At the till."), (pony, "Small ones only.")):
        form.locator("[name=answer]").fill(text)
    press(gifts, "Teach as a new entry")
    expect(gifts).to_have_count(0)
    expect(moon.locator("[name=answer]")).to_have_value("Nobody.")
    expect(pony.locator("[name=answer]")).to_have_value("Small ones only.")

    review.dismiss(bot, next(item for item in review.inbox(bot).items if "pony" in item.question))
    press(pony, "Teach as a new entry")
    expect(page.locator("main")).to_contain_text(re.compile("someone has dealt with it.*Small ones only.", re.DOTALL))
    follow(page, "← Back")
    expect(page.locator("main > .note.warn")).to_contain_text("Small ones only.")
    expect(moon.locator("[name=answer]")).to_have_value("Nobody.")

    page.goto("/owner/settings")
    page.fill("[name=greeting_en]", "Ahoy.")
    bot.store.configure(greeting_en="Hello.", goodbye_en="Bye.")
    press(page, "Save")
    follow(page, "← Back")
    press(page, "Save")
    expect(page.get_by_role("status")).to_contain_text("Saved.")
    assert (bot.store.settings().greeting_en, bot.store.settings().goodbye_en) == ("Ahoy.", "Bye.")

    [dogs] = bot.entries.search("dogs")
    page.goto(f"/owner/entries/{dogs.id}")
    page.fill("#entry [name=reply]", "On a lead.")
    bot.entries.edit(dogs.id, reply="No.")
    page.reload()
    press(page, "Save")
    expect(page.get_by_role("alert")).to_contain_text("changed since you opened it")
    assert said(bot, dogs.question) == ["No."]
    bot.entries.delete(dogs.id)
    press(page, "Save")
    expect(page.get_by_role("alert")).to_contain_text("deleted since you opened it")
    press(page, "Save")
    expect(page.get_by_role("status")).to_contain_text("Saved.")
    assert said(bot, dogs.question) == ["On a lead."]
