"""The chat as a visitor meets it on an owner's site: through failures, in the widget, and without a mouse."""

# Fixtures are imported, and then named as arguments.
# ruff: noqa: F811
import threading
from urllib.parse import urlsplit

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect
from web_support import (  # noqa: F401
    OFF_TOPIC,
    SECRET,
    browser,
    index,
    local_site,
    open_chat,
    pages,
    press,
    problems,
    say,
    server,
    serving,
    shop,
)

from chatbot.records import Reply

TABS = ["/entries", "/waiting", "/why", "/changes", "/activity", "/evaluation", "/settings", "/review"]
CALLS = "**/run/predict*"
PHONE = {"viewport": {"width": 360, "height": 700}, "has_touch": True, "is_mobile": True}
# As in a browser that blocks third-party cookies and, with them, a frame's storage.
NO_STORAGE_IN_FRAMES = """if (parent !== window) for (const name of ["localStorage", "sessionStorage"])
    Object.defineProperty(window, name, {configurable: true, get() { throw new Error("Access is denied."); }});"""


def stored(server):
    chats = server.site.store.conversations
    return [each for found in chats.list(None) for each in chats.read(found.name, found.visitor)]


def enter(scope, text):
    scope.locator("#message textarea").fill(text)
    scope.locator("#message textarea").press("Enter")


def shop_with(markup):
    return local_site(lambda request: (200, f"<!doctype html><html lang=en><title>Shop</title>{markup}"))


def test_the_page_outlives_a_stopped_server_and_saves_what_was_done_meanwhile(pages, index):
    page = pages()
    with serving(index, exposed=True) as server:
        open_chat(page, server.url)
        say(page, "When do you close?")
    press(page, "Dislike")
    expect(page.get_by_role("alert")).to_contain_text("rating is not saved")
    enter(page, "Can I bring my dog?")
    expect(page.get_by_role("alert")).to_contain_text("no reply yet")
    expect(page.locator("#chat")).to_contain_text("Can I bring my dog?")
    with serving(index, exposed=True, port=urlsplit(server.url).port) as server:
        expect(page.locator("#chat .message.bot")).to_have_text(["We close at 5pm.", "=Dogs are welcome."])
        expect(page.get_by_role("alert")).to_have_count(0)
        expect(page.get_by_role("button", name="Disliked")).to_have_count(1)
        assert [each.feedback for each in stored(server)] == [-1, 0]


def test_a_reply_lost_at_a_proxy_is_not_asked_for_twice_and_a_reload_keeps_unsent_text(pages, server):
    def lose(route):
        route.fetch()
        route.fulfill(status=502, content_type="text/html", body="<h1>Bad Gateway</h1>")

    page = pages()
    open_chat(page, server.url)
    say(page, "When do you close?")
    page.route(CALLS, lose)
    enter(page, "Can I bring my dog?")
    expect(page.get_by_role("alert")).to_contain_text("cannot be reached")
    expect(page.locator("#chat .message.bot")).to_be_visible()
    page.unroute_all(behavior="wait")
    expect(page.locator("#chat .message.bot")).to_have_count(2)
    assert len(stored(server)) == 2

    page.route(CALLS, lambda route: route.abort())
    enter(page, "How long does delivery take?")
    expect(page.get_by_role("alert")).to_be_visible()
    page.reload()
    page.unroute_all(behavior="wait")
    expect(page.locator("#message textarea")).to_have_value("How long does delivery take?")


def test_a_pending_reply_shows_and_neither_sends_twice_nor_wipes_what_is_typed(pages, server):
    page, go_on = pages(), threading.Event()
    open_chat(page, server.url)
    server.stall(go_on)
    enter(page, "When do you close?")
    page.keyboard.press("Enter")
    expect(page.locator("#waiting")).to_contain_text("Looking for an answer")
    page.keyboard.type("and on Sundays")
    go_on.set()
    expect(page.locator("#chat .message.bot")).to_have_text("We close at 5pm.")
    expect(page.locator("#waiting")).to_have_count(0)
    expect(page.locator("#message textarea")).to_have_value("and on Sundays")
    assert len(stored(server)) == 1


def test_on_a_phone_markdown_opens_at_its_start_and_suggestions_outlive_a_reload(pages, server):
    steps = "\n".join(f"{number}. Step {number}" for number in range(1, 60))
    reply = f"**First** read [this](https://example.com/a).\n\n![plan](https://example.com/a.png)\n\n{steps}"
    server.site.store.entries.add("How do I pitch it?", reply, markdown=True)
    page = pages(**PHONE)
    open_chat(page, server.url)
    say(page, "When do you close?")
    shown = say(page, "How do I pitch it?")
    expect(shown.locator("li")).to_have_count(59)
    expect(shown.get_by_role("link", name="this")).to_have_attribute("target", "_blank")
    expect(shown.locator("strong")).to_be_in_viewport()
    assert shown.locator("img").count() == 0
    assert (
        min(page.get_by_role("button", name="Dislike").last.bounding_box()[side] for side in ("width", "height")) >= 44
    )

    questions, asked = ("When do you close?", "Can I bring my dog?"), stored(server)[0]
    clarify = Reply(
        None, "Did you mean:\n1. When do you close?\n2. Can I bring my dog?", 0.3, (), questions, action="clarify"
    )
    server.site.store.conversations.append(asked.conversation, asked.visitor, "hours or dogs", clarify)
    page.reload()
    expect(page.locator("#chat .message.bot").last).to_have_text("Did you mean:")
    expect(page.locator(".chips button")).to_have_text(list(questions))
    press(page, questions[1])
    expect(page.locator("#chat .message.bot").last).to_have_text("=Dogs are welcome.")


def test_the_widget_works_by_keyboard_across_pages_with_no_cookies_or_storage_of_its_own(pages, server):
    server.site.store.configure(title_en="Kayaks <b>", greeting_en="*Ahoy* $$x$$", colour="#fc0")
    page, requested = pages(), []
    page.context.add_init_script(NO_STORAGE_IN_FRAMES)
    page.on("request", lambda request: requested.append(request.url))
    with shop_with(f'<script src="{server.url}/widget.js" async></script>') as site:
        page.goto(f"{site}/one")
        bubble, chat = page.get_by_role("button", name="Open the chat"), page.frame_locator("iframe")
        expect(bubble).to_have_css("background-color", "rgb(255, 204, 0)")
        assert [url for url in requested if url.startswith(server.url)] == [f"{server.url}/widget.js"]
        page.keyboard.press("Tab")
        page.keyboard.press("Enter")
        expect(chat.locator("#message textarea")).to_be_focused()
        expect(chat.locator("h1")).to_have_text("Kayaks <b>")
        expect(chat.locator(".placeholder")).to_have_text("*Ahoy* $$x$$")
        page.keyboard.type("I want a tent\n")
        expect(chat.locator("#chat .message.bot")).to_have_text("We have those")
        chat.get_by_role("link", name="中文").click()
        expect(chat.locator("#send")).to_have_text("发送")

        page.goto(f"{site}/two")
        expect(chat.locator("#send")).to_have_text("发送")
        enter(chat, "how much?")
        expect(chat.locator("#chat .message.bot").last).to_have_text("12 a day")
        page.keyboard.press("Escape")
        expect(page.get_by_role("dialog")).to_be_hidden()
        expect(bubble).to_be_focused()
        assert page.context.cookies() == []

        phone = pages(**PHONE)
        phone.goto(site)
        phone.evaluate("document.head.innerHTML += '<meta name=viewport content=\"width=device-width\">'")
        phone.get_by_role("button", name="Open the chat").tap()
        expect(phone.frame_locator("iframe").locator("#send")).to_be_in_viewport()
        assert phone.get_by_role("dialog").bounding_box() == {"x": 0, "y": 0, "width": 360, "height": 700}
        phone.get_by_role("button", name="Close the chat").tap()
        expect(phone.get_by_role("dialog")).to_be_hidden()


def test_the_allowed_sites_govern_frames_and_scripts(pages, problems, server):
    call = "url => fetch(url, {headers: {'X-Visitor': 'a'.repeat(22)}}).then(answer => answer.status, () => 'refused')"
    page, markup = pages(), f'<iframe src="{server.url}/" width=400 height=600></iframe>'
    with shop_with(markup) as ours, shop_with(markup) as theirs:
        page.goto(theirs)
        chat = page.frame_locator("iframe")
        chat.get_by_role("link", name="中文").click()
        expect(chat.locator("#send")).to_have_text("发送")
        enter(chat, "I want a kayak")
        expect(chat.locator("#chat .message.bot")).to_have_count(1)
        enter(chat, "how much?")
        expect(chat.locator("#chat .message.bot").last).to_have_text("30 a day")
        assert page.evaluate(call, f"{server.url}/api/conversations") == "refused"

        server.site.store.configure(allowed_sites=ours)
        with page.expect_console_message(lambda message: "frame-ancestors" in message.text):
            page.goto(theirs)
        problems.clear()
        assert page.evaluate(call, f"{server.url}/api/conversations") == "refused"
        page.goto(ours)
        expect(chat.locator("#send")).to_be_visible()
        assert [page.evaluate(call, f"{server.url}/api/{path}") for path in ("conversations", "entries")] == [
            200,
            "refused",
        ]


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_a_visitor_reaches_the_owner_and_no_page_has_a_serious_accessibility_fault(pages, server, scheme):
    def check(page):
        found = Axe().run(page).response["violations"]
        serious = [each for each in found if each["impact"] in ("serious", "critical")]
        faults = [f"{each['id']} {node['html']} {node['failureSummary']}" for each in serious for node in each["nodes"]]
        assert not faults, "\n".join([page.url, *faults])

    server.site.store.configure(contact_en="Ring us, or write to help@example.com.", colour="#fc0")
    visitor, owner = pages(color_scheme=scheme, bypass_csp=True), pages(color_scheme=scheme, bypass_csp=True)
    open_chat(visitor, server.url)
    check(visitor)
    say(visitor, "When do you close?")
    press(visitor, "Dislike")
    say(visitor, OFF_TOPIC)
    expect(visitor.locator(".person")).to_have_count(0)
    say(visitor, "why is the sea salty")
    expect(visitor.locator(".person").get_by_role("link", name="help@example.com")).to_be_visible()
    check(visitor)
    visitor.get_by_label("Leave an email").fill("<i>pat</i>@example.com")
    visitor.keyboard.press("Enter")
    expect(visitor.locator(".person")).to_contain_text("They can reach you at <i>pat</i>@example.com")

    owner.goto(f"{server.url}/owner")
    check(owner)
    owner.fill("[name=secret]", SECRET)
    press(owner, "Sign in")
    entry = f"/entries/{server.site.store.entries.search()[0].id}"
    for tab in ("", entry, *TABS):
        owner.goto(f"{server.url}/owner{tab}")
        check(owner)
    expect(owner.locator("main > section").first).to_contain_text("<i>pat</i>@example.com")
    expect(owner.locator("#people")).to_contain_text(OFF_TOPIC)
    press(owner, "Mark as handled")
    expect(owner.locator("#people")).to_have_count(0)
    owner.goto(f"{server.url}/docs")
    check(owner)
    open_chat(owner, server.url)
    say(owner, "When do you close?")
    check(owner)


def test_settings_shows_the_snippet_and_previews_the_owners_choices(pages, index):
    page = pages()
    with serving(index) as server:
        page.goto(f"{server.url}/owner/settings")
        expect(page.locator("#snippet")).to_have_text(f'<script src="{server.url}/widget.js" async></script>')
        page.fill("[name=title_en]", "Kayak desk")
        page.fill("[name=questions_en]", f"Can I bring my dog?\n{OFF_TOPIC}")
        press(page, "Save")
        expect(page.locator(".note.warn li")).to_have_text(OFF_TOPIC)
        press(page, "Open the chat")
        chat = page.frame_locator("iframe")
        expect(chat.locator("h1")).to_have_text("Kayak desk")
        expect(chat.locator(".chips button")).to_have_text(["Can I bring my dog?", OFF_TOPIC])

        page.goto(f"{server.url}/docs")
        adding = page.locator(".item", has_text="POST /api/entries").first
        adding.locator("summary").click()
        before = server.site.store.state()
        with page.expect_event("dialog") as asked:
            page.once("dialog", lambda dialog: dialog.dismiss())
            adding.get_by_role("button", name="Send").click()
        assert ("live bot" in asked.value.message, server.site.store.state()) == (True, before)


def test_a_widget_opened_while_the_server_is_away_says_so_and_recovers(pages, server):
    page = pages()
    with shop_with(f'<script src="{server.url}/widget.js"></script>') as site:
        page.goto(site)
        page.route(lambda url: url.startswith(server.url), lambda route: route.fulfill(status=502, body="Bad Gateway"))
        press(page, "Open the chat")
        expect(page.get_by_role("status")).to_contain_text("cannot be loaded")
        page.unroute_all(behavior="wait")
        expect(page.frame_locator("iframe").locator("#send")).to_have_text("Send")
        expect(page.get_by_role("status")).to_be_hidden()
