"""No visitor can starve the others or fill the disk. Every request goes to a server that the test itself started."""

# Fixtures are imported, and then named as arguments.
# ruff: noqa: F811
import asyncio
import shutil
import socket
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from starlette.requests import Request
from web_support import eventually, index, post_message, server, serving, shop  # noqa: F401

from chatbot import limits
from chatbot.errors import ChatbotError
from chatbot.records import Reply
from chatbot.store.state import DAY, now
from chatbot.store.store import Store
from chatbot.web.access import Caller
from chatbot.web.serving import bind, listen
from chatbot.web.throttle import Throttle, network_of
from chatbot.web.turns import RepeatedError, converse

DECLINE = Reply(None, "No answer.", 0.0, (), action="decline")


def test_a_visitor_and_an_address_can_store_only_so_much(index, monkeypatch):
    monkeypatch.setattr(limits, "VISITOR_BYTES", 3000)
    long = "When do you close? " * 200
    with serving(index, exposed=True, throttle=Throttle(stored_bytes=10_000)) as server:
        client = server.client()
        assert [post_message(client, long, name).status_code for name in "ab"] == [200, 413]
        client.delete("/api/conversations/a")
        assert [post_message(each, long).status_code for each in (client, server.client(), server.client())] == [
            200,
            200,
            429,
        ]
        assert post_message(server.client(headers={"X-Forwarded-For": "192.0.2.1"}), long).status_code == 200
        assert client.post("/v1/responses", json={"input": "When do you close?"}).json()["answered"]
        assert len(server.site.store.conversations.list(None)) == 3


def test_retention_spares_what_came_before_the_upgrade_and_what_waits_for_a_person(tmp_path, monkeypatch):
    index = shutil.copytree(Path(__file__).parent / "data" / "format-1-shop", tmp_path / "index")
    with Store.open(index) as store:
        chats = store.conversations
        old = len(chats.list(None))
        for name in ("new", "waiting"):
            chats.append(name, "v", "hm", DECLINE)
        chats.handoffs.request("waiting", "v", "pat@example.com")
        assert (chats.exempt(), chats.apply_retention(None)) == (old, 0)
        monkeypatch.setattr("chatbot.store.conversations.now", lambda: now() + 1000 * DAY)
        assert [chats.apply_retention(days) for days in (0, 2000, None, 1)] == [0, 0, 1, 0]
        chats.end_exemption()
        assert chats.apply_retention(1) == old > 0
        assert [each.name for each in chats.list(None)] == ["waiting"]


def test_a_server_applies_the_retention(index, monkeypatch):
    monkeypatch.setattr("chatbot.web.chores.PAUSE_SECONDS", 0.02)
    with Store.open(index) as store:
        with monkeypatch.context() as then:
            then.setattr("chatbot.store.conversations.now", lambda: now() - 400 * DAY)
            store.conversations.append("old", "v", "hm", DECLINE)
        store.conversations.append("new", "v", "hm", DECLINE)
        with serving(index):
            eventually(lambda: [each.name for each in store.conversations.list(None)] == ["new"])


def connect(server):
    return socket.create_connection(("127.0.0.1", urlsplit(server.url).port), 60)


def test_a_newcomer_is_served_ahead_of_a_busy_addresss_backlog_and_leavers_are_not_served(index):
    full = 3 * limits.REPLIES_AT_WORK
    throttle, go_on = Throttle(open_in_all=full), threading.Event()
    with serving(index, exposed=True, throttle=throttle) as server, ThreadPoolExecutor(full + 1) as pool:
        server.stall(go_on)
        with connect(server) as leaver:
            leaver.sendall(b'POST /api/reply HTTP/1.1\r\nHost: a\r\nContent-Length: 15\r\n\r\n{"text":"left"}')
            eventually(lambda: throttle.waiting() == 1)
        eventually(lambda: throttle.waiting() == 0)
        asked = [pool.submit(post_message, server.client(), "busy") for _ in range(full)]
        eventually(lambda: throttle.waiting() == full)
        assert post_message(server.client(), "busy").status_code == 503
        asked.append(pool.submit(post_message, server.client(headers={"X-Forwarded-For": "192.0.2.1"}), "newcomer"))
        eventually(lambda: throttle.waiting() == full + 1)
        go_on.set()
        assert {each.result().status_code for each in asked} == {200}
        served = [each.title for each in reversed(server.site.store.conversations.list(None))]
        assert (len(served), served.index("newcomer") <= 2 * limits.REPLIES_AT_WORK + 1) == (full + 1, True)
    assert network_of("2001:db8::1") == network_of("2001:db8::2") != network_of("2001:db8:0:1::1")


def test_a_message_sent_again_while_it_is_being_answered_is_stored_once(server):
    scope = {"type": "http", "headers": [], "query_string": b"", "site": server.site, "throttle": Throttle()}

    async def twice():
        request = Request(scope | {"caller": Caller.holding(None, owner=False)}, asyncio.Event().wait)
        return await asyncio.gather(*(converse(request, "hello", "c", 0) for _ in range(2)), return_exceptions=True)

    with ThreadPoolExecutor(1) as apart:  # from any event loop that a browser test has left running
        assert list(map(type, apart.submit(asyncio.run, twice()).result())) == [Reply, RepeatedError]


def is_closed(connection):
    with suppress(ConnectionError):
        return connection.recv(1) == b""
    return True


def test_slow_headers_are_dropped_and_cannot_use_up_the_connections(server, monkeypatch):
    monkeypatch.setattr(limits, "OPEN_CONNECTIONS", 5)
    monkeypatch.setattr(limits, "HEADER_SECONDS", 600)
    with ExitStack() as stack:
        slow = [stack.enter_context(connect(server)) for _ in range(5)]
        for each in slow:
            each.sendall(b"GET / HTTP/1.1\r\nHo")
        assert post_message(server.client(), "When do you close?").status_code == 200
        assert is_closed(slow[0])
    monkeypatch.setattr(limits, "HEADER_SECONDS", 0.2)
    with connect(server) as late:
        late.sendall(b"GET / HTTP/1.1\r\nHo")
        assert is_closed(late)


@pytest.mark.skipif(sys.platform != "linux", reason="others may cap the queue at 128")
def test_a_burst_of_connections_is_queued_while_the_server_is_busy(server, monkeypatch):
    busy, go_on, admit = threading.Event(), threading.Event(), Throttle.admit
    monkeypatch.setattr(Throttle, "admit", lambda *given: (busy.set(), go_on.wait(120), admit(*given))[-1])
    with ThreadPoolExecutor(1) as visitor, ExitStack() as stack:
        stack.callback(go_on.set)
        visitor.submit(post_message, server.client(), "When do you close?")
        assert busy.wait(60)
        burst = [stack.enter_context(connect(server)) for _ in range(300)]
        go_on.set()
        burst[-1].sendall(b"GET /api/health HTTP/1.1\r\nHost: localhost\r\n\r\n")
        assert burst[-1].recv(12) == b"HTTP/1.1 200"


def test_a_port_taken_while_the_models_load_is_reported_as_that():
    with bind("127.0.0.1", 0) as first, bind("127.0.0.1", first.getsockname()[1]) as second:
        listen(first)
        with pytest.raises(ChatbotError, match="is in use"):
            listen(second)
