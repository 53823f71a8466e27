"""Real servers on loopback, and a real browser, for the web tests."""

import csv
import json
import shutil
import threading
import time
from contextlib import contextmanager
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

import httpx
import pytest

from chatbot import Bot
from chatbot.web.server import create_app
from chatbot.web.serving import bind, listen, server_for
from chatbot.web.site import Site

SECRET = "a secret for the tests"
BEARER = {"Authorization": f"Bearer {SECRET}"}
LITERAL = "Press <Enter>, edit __init__.py, pay $$5 or $$9, <b>today</b>"
OFF_TOPIC = "who painted the moon"
FAQ = {
    "When do you close?": "We close at 5pm.",
    "How long does delivery take?": "Two days.\n  Three to the islands.",
    "Can I bring my dog?": "=Dogs are welcome.",
    "How do I finish the setup?": LITERAL,
    "怎么修改收货地址": "在订单页面修改。",
}
LOGS = [
    ["I want a kayak", "We have those", "how much?", "30 a day"],
    ["I want a tent", "We have those", "how much?", "12 a day"],
]
BROWSER_FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--no-first-run",
]


def write_faq(path, pairs):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([("question", "answer"), *pairs.items()])
    return path


def write_logs(path, dialogues):
    roles = ("user", "assistant")
    records = [[{"role": roles[n % 2], "content": text} for n, text in enumerate(turns)] for turns in dialogues]
    path.write_text("".join(json.dumps({"messages": messages}) + "\n" for messages in records), encoding="utf-8")
    return path


def build_shop(folder, database=None):
    sources = [write_faq(folder / "faq.csv", FAQ), write_logs(folder / "logs.jsonl", LOGS)]
    Bot.build(sources, folder / "index", minutes=0, trusted=True, database=database).close()
    return folder / "index"


@dataclass
class Running:
    url: str
    site: Site

    def client(self, **options):
        return httpx.Client(base_url=self.url, timeout=60, trust_env=False, verify=False, **options)

    def stall(self, until):
        """Take up the places of the replies at work."""
        for _ in range(self.site.at_work):
            self.site.in_turn(lambda bot: until.wait(60))


@contextmanager
def serving(index, exposed=False, database=None, port=0, throttle=None, secret=SECRET):
    """Always on 127.0.0.1: `exposed` only configures the application as a public one."""
    site = Site(index, database)
    with bind("127.0.0.1", port) as listener:
        server = server_for(create_app(site, secret, exposed, throttle))
        listen(listener)
        thread = threading.Thread(target=server.run, args=([listener],))
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        thread.start()
        try:
            yield Running(url, site)
        finally:
            server.should_exit = True
            thread.join()
            site.close()


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    return build_shop(tmp_path_factory.mktemp("site"))


@pytest.fixture
def index(shop, tmp_path):
    return shutil.copytree(shop, tmp_path / "index")


@pytest.fixture
def server(index):
    with serving(index, exposed=True) as running:
        yield running


def post_message(client, text, conversation="c"):
    return client.post("/api/reply", json={"text": text, "conversation": conversation})


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@contextmanager
def local_site(answer):
    """Another site: to a browser, localhost is not 127.0.0.1. `answer` gives a request's status and HTML."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            status, body = answer(self)
            self.send_response(status)
            self.send_header("Content-Type", "text/html; charset=utf-8")
            self.end_headers()
            self.wfile.write(body.encode())

        do_POST = do_GET

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,)).start()
        try:
            yield f"http://localhost:{server.server_port}"
        finally:
            server.shutdown()


@contextmanager
def chromium():
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    if not path:
        pytest.skip("the browser tests need chromium on PATH")
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=BROWSER_FLAGS)
        yield browser
        browser.close()


def new_page(browser, problems, **options):
    """A browser with cookies of its own. A request for any other host is stopped, and noted in `problems`."""

    def stop(route):
        problems.append(f"requested {route.request.url}")
        route.abort()

    def note(message):
        # The browser itself stops what the page's policy forbids, and says so only here.
        if "Content Security Policy" in message.text:
            problems.append(message.text)

    context = browser.new_context(**options)
    context.route(lambda url: urlsplit(url).hostname not in ("127.0.0.1", "localhost"), stop)
    page = context.new_page()
    page.on("console", note)
    page.on("pageerror", lambda error: problems.append(str(error)))
    return page


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture
def problems():
    return []


@pytest.fixture
def pages(browser, problems):
    yield lambda **options: new_page(browser, problems, **options)
    for context in browser.contexts:
        context.close()
    assert problems == []


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def open_chat(page, url):
    page.goto(url)
    page.locator("#conversations .new").wait_for()


def say(page, text):
    """Send a message in the chat page, and give the element of its reply."""
    count = page.locator("#chat .message.bot").count()
    page.locator("#message textarea").fill(text)
    page.keyboard.press("Enter")
    reply = page.locator("#chat .message.bot").nth(count)
    reply.wait_for()
    return reply
