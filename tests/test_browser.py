"""The pages in headless Chromium. Every test also fails on a script error or a request for another host."""

# Fixtures are imported, and then named as arguments.
# ruff: noqa: F811
import json
import threading
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect
from web_support import (  # noqa: F401
    FAQ,
    LITERAL,
    OFF_TOPIC,
    SECRET,
    browser,
    build_shop,
    index,
    open_chat,
    pages,
    press,
    problems,
    say,
    serving,
    shop,
    write_faq,
    write_logs,
)

from chatbot import Bot

TABS = ["", "/entries", "/review", "/why", "/changes", "/activity", "/evaluation", "/settings"]


def bubbles(page):
    return page.locator("#chat .message.user, #chat .message.bot")


def rating(page):
    """Waits for a thumb's own answer: the owner's panel may still be on its way."""
    return page.expect_response(lambda response: '"liked"' in (response.request.post_data or ""))


def thumb_down(page):
    with rating(page):
        page.get_by_role("button", name="Dislike").last.click()


def test_case_17_browsers_have_their_own_histories_through_reload_and_restart(pages, index):
    kayaks, tents = pages(), pages()
    with serving(index, exposed=True) as server:
        for page, thing in ((kayaks, "kayak"), (tents, "tent")):
            open_chat(page, server.url)
            say(page, f"I want a {thing}")
        expect(say(kayaks, "how much?")).to_have_text("30 a day")
        expect(say(tents, "how much?")).to_have_text("12 a day")
        expect(kayaks.locator(".why")).to_have_count(0)
        assert "chatbot_visitor" not in kayaks.evaluate("document.cookie")
        tents.once("dialog", lambda dialog: dialog.accept())
        tents.locator(".conversation .delete").click()
        expect(bubbles(tents)).to_have_count(0)
        expect(tents.locator(".conversation")).to_have_count(0)
        kayaks.reload()
        expect(bubbles(kayaks)).to_have_text(["I want a kayak", "We have those", "how much?", "30 a day"])
    with serving(index, exposed=True, port=urlsplit(server.url).port):
        expect(say(tents, "When do you close?")).to_have_text("We close at 5pm.")  # in the page left open
        expect(bubbles(tents)).to_have_count(2)
        kayaks.reload()
        expect(bubbles(kayaks)).to_have_count(4)
        kayaks.locator(".new").click()
        expect(bubbles(kayaks)).to_have_count(0)
        say(kayaks, "Can I bring my dog?")
        expect(kayaks.locator(".conversation .title")).to_have_text(["Can I bring my dog?", "I want a kayak"])
        press(kayaks, "I want a kayak")
        expect(bubbles(kayaks).last).to_have_text("30 a day")


def test_case_18_text_is_literal_in_every_panel(pages, tmp_path):
    page = pages()

    def shows(selector, scope=page):
        expect(scope.locator(selector).filter(has_text=LITERAL).first).to_be_visible()
        assert scope.locator("b:text-is('today'), enter, .katex").count() == 0

    held = f"{LITERAL} to pat@example.com"
    faq = write_faq(tmp_path / "faq.csv", {LITERAL: LITERAL})
    logs = write_logs(tmp_path / "logs.jsonl", [["My address is pat@example.com", held]])
    cases = tmp_path / "cases.jsonl"
    cases.write_text(json.dumps({"history": [LITERAL], "accept": ["something else"]}))
    with serving(build_shop(tmp_path / "shop")) as server:
        server.site.store.entries.remove_source(tmp_path / "shop/faq.csv")
        page.goto(f"{server.url}/owner")
        page.set_input_files("[type=file]", [faq, logs])
        press(page, "Upload and preview")
        shows("pre")
        page.uncheck("[name=train]")
        press(page, "Build")
        page.get_by_role("link", name="Chat with it").click()
        shows(".chips button")
        press(page, LITERAL)
        for selector in ("#chat .message.user", "#chat .message.bot", ".title", ".why .turn.bot", ".why td"):
            shows(selector)
        thumb_down(page)
        page.locator(".why").get_by_role("link", name="Edit").click()
        expect(page.locator("[name=reply]")).to_have_value(LITERAL)
        page.goto(f"{server.url}/owner/entries")
        shows("article .turn.bot")
        page.goto(f"{server.url}/owner/why")
        page.fill("[name=turns]", LITERAL)
        press(page, "Explain")
        shows(".why .turn")
        page.goto(f"{server.url}/owner/evaluation")
        page.set_input_files("[type=file]", cases)
        press(page, "Score only")
        shows("body", page.frame_locator("iframe"))
        server.site.store.configure(threshold=1, thanks_en=LITERAL)
        open_chat(page, server.url)
        expect(say(page, "thanks")).to_have_text(LITERAL)
        expect(say(page, f"{LITERAL}, please")).to_have_text("Did you mean:")
        shows(".chips button")
        page.goto(f"{server.url}/owner/review")
        shows(".disliked .turn.bot")
        page.locator(".unanswered").get_by_text("Or attach").click()
        shows(".unanswered .offer .turn.bot")
        expect(page.locator(".unanswered [name=question]")).to_have_value(f"{LITERAL}, please")
        page.get_by_role("link", name="Go through them").click()
        expect(page.locator(".group").first).to_contain_text(LITERAL)


def test_case_19_no_request_leaves_the_machine_and_every_page_fits_a_phone(pages, problems, index):
    # Without the pages' own policy, so that anything which they tried to load would reach the recorder.
    page = pages(viewport={"width": 360, "height": 740}, locale="zh-CN", bypass_csp=True)
    failed = []
    page.on("response", lambda response: response.status >= 400 and failed.append(response.url))
    with serving(index) as server:
        open_chat(page, server.url)
        expect(page.locator("#send")).to_have_text("发送")
        say(page, OFF_TOPIC)
        expect(say(page, "怎么修改收货地址")).to_have_text("在订单页面修改。")
        expect(page.locator(".why .bars span").first).to_be_visible()
        expect(page.locator(".why .heat span").first).to_be_visible()
        for path in ("/", "/docs", *(f"/owner{tab}" for tab in TABS)):
            if path != "/":
                page.goto(server.url + path)
            assert page.evaluate("document.documentElement.scrollWidth") <= 360, path
        expect(page.locator("nav [aria-current]")).to_have_text("设置")
        page.get_by_role("link", name="English").click()
        expect(page.locator("nav [aria-current]")).to_have_text("Settings")
        assert problems == failed == []
        # The recorder does record: it stops this request inside the browser.
        page.evaluate("fetch('http://outside.invalid/').catch(() => null)")
        assert problems.pop() == "requested http://outside.invalid/"


@pytest.mark.parametrize("owner", [True, False])
def test_a_reply_takes_one_call_and_does_not_wait_for_the_owners_panel(pages, index, monkeypatch, owner):
    page, calls, shown, explain = pages(), [], threading.Event(), Bot.explain
    monkeypatch.setattr(Bot, "explain", lambda *arguments: shown.wait(60) and explain(*arguments))
    with serving(index, exposed=not owner) as server:
        open_chat(page, server.url)
        page.on("request", lambda request: "/run/predict" in request.url and calls.append(request))
        expect(say(page, "When do you close?")).to_have_text("We close at 5pm.")
        expect(page.locator(".why")).to_have_count(0)
        with monkeypatch.context() as patch:
            patch.setattr(Bot, "answer", None)  # the panel is of the reply that was given
            shown.set()
            expect(page.locator(".why .turn.bot.said")).to_have_text(["We close at 5pm."] * owner)
        thumb_down(page)
    assert len(calls) == 2 + owner


def test_upload_build_chat_thumbs_down_correct_and_get_the_right_answer(pages, tmp_path):
    owner, visitor = pages(), pages()
    faq = write_faq(tmp_path / "hours.csv", {"When do you close?": "At 5pm.", "Do you deliver?": "We do."})
    with serving(tmp_path / "index", exposed=True) as server:
        open_chat(visitor, server.url)
        expect(visitor.locator("#masthead .note")).to_have_count(0)
        press(visitor, "How long does delivery take?")
        expect(bubbles(visitor)).to_have_count(2)

        owner.goto(f"{server.url}/owner")
        owner.fill("[name=secret]", SECRET)
        press(owner, "Sign in")
        open_chat(owner, server.url)
        expect(owner.locator("#masthead")).to_contain_text("chatbot build FILE")
        owner.get_by_role("link", name="upload your FAQ").click()
        owner.set_input_files("[type=file]", faq)
        press(owner, "Upload and preview")
        expect(owner.locator("main")).to_contain_text("2 new")
        press(owner, "Build")
        expect(owner.locator("main")).to_contain_text("The bot is ready")

        open_chat(visitor, server.url)
        expect(say(visitor, "When do you close?")).to_have_text("At 5pm.")
        thumb_down(visitor)
        say(visitor, "Can I pay by card?")
        visitor.reload()
        expect(visitor.get_by_role("button", name="Disliked")).to_have_count(1)

        owner.get_by_role("link", name="Review", exact=True).click()
        for section, answer in ((".disliked", "At 6pm."), (".unanswered", "Any card will do.")):
            owner.fill(f"{section} [name=answer]", answer)
            owner.click(f"{section} button.main")
            expect(owner.locator(section)).to_have_count(0)
        expect(say(visitor, "What time do you close?")).to_have_text("At 6pm.")
        expect(say(visitor, "Could I pay with a card?")).to_have_text("Any card will do.")


def test_a_refused_message_stays_in_the_box_and_a_suggestion_can_be_clicked(pages, index):
    page = pages()
    with serving(index) as server:
        open_chat(page, server.url)
        page.fill("#message textarea", "a " * 5000)
        press(page, "Send")
        expect(page.get_by_role("alert")).to_contain_text("8,000")
        expect(page.locator("#message textarea")).to_have_value("a " * 5000)
        server.site.store.configure(threshold=1)
        say(page, "what time do you close")
        server.site.store.configure(threshold=None)
        press(page, "When do you close?")
        expect(bubbles(page).last).to_have_text("We close at 5pm.")

        # Gradio's HTML component is a template, in two languages at once.
        awkward = "{{value}} ${6*7} `a` @children &lt; $& \\n http://outside.invalid/ ![a](b)"
        page.locator(".new").click()
        expect(bubbles(page)).to_have_count(0)
        say(page, awkward)
        expect(bubbles(page).first).to_have_text(awkward)
        expect(page.locator(".conversation.open .title")).to_have_text(awkward)
        assert say(page, "How long does delivery take?").inner_text().strip() == FAQ["How long does delivery take?"]

        page.goto(f"{server.url}/docs")
        page.locator("summary").first.click()
        page.get_by_role("button", name="Send").first.click()
        expect(page.locator("pre").first).to_contain_text("Two days.")


def test_thumbs_belong_to_their_exchange_in_a_conversation_longer_than_the_page_shows(pages, index, monkeypatch):
    monkeypatch.setattr("chatbot.web.chat.SHOWN_EXCHANGES", 4)
    page = pages(viewport={"width": 1000, "height": 480})
    with serving(index) as server:
        conversations = server.site.store.conversations
        open_chat(page, server.url)
        for question in FAQ:
            page.fill("#message textarea", question)
            press(page, "Send")
            expect(bubbles(page).last).to_have_text(FAQ[question])
        expect(bubbles(page).last).to_be_in_viewport()
        thumb_down(page)
        [long] = conversations.list(None)
        assert [each.feedback for each in conversations.read(long.name, long.visitor)] == [0, 0, 0, 0, -1]
        page.fill("#message textarea", "When do you close?")
        press(page, "Send")
        expect(bubbles(page).last).to_have_text("We close at 5pm.")
        thumbs = page.locator("#chat button[aria-label^=Dislike]")
        assert [each.get_attribute("aria-label") for each in thumbs.all()] == [
            "Dislike",
            "Dislike",
            "Disliked",
            "Dislike",
        ]
        with rating(page):
            press(page, "Disliked")
        assert not any(each.feedback for each in conversations.read(long.name, long.visitor))


def test_a_page_on_another_origin_cannot_drive_the_owners(pages, index):
    page = pages()
    with serving(index) as server, serving(index) as other:
        page.route(f"{other.url}/", lambda route: route.fulfill(content_type="text/html", body=form))
        form = f"""<form method="post" action="{server.url}/owner/entries">
            <input name="question" value="planted"><input name="reply" value="planted"><button>Go</button></form>"""
        page.goto(other.url)
        press(page, "Go")
        expect(page.get_by_role("alert")).to_contain_text("another web site")
        assert server.site.store.entries.search("planted") == []
