"""What the gate keeps out. Every request here goes to a server that the test itself started."""

import asyncio
import re
import socket
import sqlite3
import threading
import time
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait
from contextlib import closing
from urllib.parse import urlsplit

import httpx
import pytest
from web_support import BEARER, SECRET, build_shop, serving

from chatbot import limits
from chatbot.store.schema import CONVERSATIONS
from chatbot.web.access import OWNER_COOKIE, Access
from chatbot.web.owner import api, entries, files, handoffs, insight, review, settings, settings_api, waiting
from chatbot.web.server import create_app
from chatbot.web.throttle import Allowance, Throttle

OWNER_ROUTES = [
    (method, re.sub(r"{\w+}", "1", prefix + route.path))
    for prefix, routers in {
        "": [api.router, settings_api.router, handoffs.api],
        "/owner": [module.router for module in (entries, files, handoffs, insight, review, settings, waiting)],
    }.items()
    for router in routers
    for route in router.routes
    for method in route.methods
    if route.path != "/sign-in"
]
SEND = 1  # the index of the chat page's function that sends a message
EXPLAIN = 9


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    return build_shop(tmp_path_factory.mktemp("safety"))


@pytest.fixture(scope="module")
def public(index):
    with serving(index, exposed=True) as running:
        yield running


@pytest.fixture(scope="module")
def private(index):
    with serving(index) as running:
        yield running


def page_call(client, data, fn_index=SEND, **more):
    return client.post("/gradio_api/run/predict", json={"fn_index": fn_index, "data": data, **more})


def test_no_owners_route_is_open_to_a_visitor(public):
    client = public.client()
    assert len(OWNER_ROUTES) > 25
    for method, path in OWNER_ROUTES:
        response = client.request(method, path, json={})
        expected = (303, "/owner/sign-in") if path.startswith("/owner") else (401, None)
        assert (response.status_code, response.headers.get("location")) == expected, path


def test_signing_in_and_out(public):
    client = public.client()
    assert client.post("/owner/sign-in", data={"secret": "密码"}).status_code == 403
    assert client.get("/api/entries").status_code == 401
    cookie = client.post("/owner/sign-in", data={"secret": SECRET}).headers["set-cookie"]
    assert "HttpOnly" in cookie
    assert "SameSite=strict" in cookie
    assert client.get("/api/entries").status_code == 200
    client.post("/owner/sign-out")
    assert client.get("/api/entries").status_code == 401


def test_an_expired_or_foreign_pass_is_refused(public):
    key, later = public.site.store.secret(), int(time.time()) + 600
    passes = {
        Access(SECRET, key, True).owner_pass(later): 200,
        Access(SECRET, key, True).owner_pass(later - 1200): 401,
        Access("the previous secret", key, True).owner_pass(later): 401,
        Access(SECRET, "another bot", True).owner_pass(later): 401,
    }
    for value, status in passes.items():
        assert public.client(cookies={OWNER_COOKIE: value}).get("/api/entries").status_code == status


def test_the_generated_secret_serves_when_none_is_set_and_guesses_are_limited(index):
    with serving(index, exposed=True, secret=None) as server:
        right = {"Authorization": f"Bearer {server.site.store.secret()}"}
        client = server.client()
        assert client.get("/api/entries", headers=right).status_code == 200
        assert client.get("/api/entries", headers={"Authorization": "Bearer"}).status_code == 401
        statuses = [client.get("/api/entries", headers=BEARER).status_code for _ in range(30)]
        assert (statuses[0], statuses[-1]) == (401, 429)


def test_the_why_panel_goes_only_to_the_owner(public, private):
    def sent_and_explained(client):
        sent = page_call(client, ["", "I want a kayak"])
        return sent.text + page_call(client, sent.json()["data"][:1], EXPLAIN).text

    shown = sent_and_explained(public.client())
    assert "We have those" in shown
    assert "logs.jsonl" not in shown
    assert "12 a day" not in shown
    assert "logs.jsonl" in sent_and_explained(private.client())


def test_the_page_shows_a_conversation_only_to_its_visitor(public):
    one, other = public.client(), public.client()
    page_call(one, ["mine 1", "my locker code is 4417"], session_hash="same")
    assert "4417" in page_call(one, ["mine 1"], 0, session_hash="same").text
    assert "4417" not in page_call(other, ["mine 1"], 0, session_hash="same").text


def test_gradios_other_routes_do_not_exist(private, index):
    client = private.client()
    for path in ("upload", "queue/join", "call/send", "run/send", "api/predict", "component_server", "cancel"):
        assert client.post(f"/gradio_api/{path}", json={}).status_code == 404
    hidden = ("info", "queue/data", "deep_link", f"file={index.parent / 'faq.csv'}", f"proxy={private.url}/docs")
    for path in (*(f"/gradio_api/{path}" for path in hidden), "/config", "/monitoring", "/ui/%2e%2e/zh/pages.json"):
        assert client.get(path).status_code == 404


@pytest.mark.parametrize("host", ["a b", "999.1.1.1", "a:b", ","])
def test_a_malformed_host_is_refused_before_gradio_reads_it(public, host):
    assert public.client().get("/", headers={"X-Forwarded-Host": host}).status_code == 400


def test_the_page_takes_no_file_as_input(public, index):
    file = {"path": str(index.parent / "faq.csv"), "meta": {"_type": "gradio.FileData"}}
    assert page_call(public.client(), ["", file]).status_code == 400
    assert page_call(public.client(), ["", "hi"], 99).status_code == 400
    assert page_call(public.client(), [""]).status_code == 400


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "http://other.example"},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:1"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
        {"Host": "rebound.example", "Origin": "http://rebound.example"},
        {"Host": "127.0.0.1.rebound.example", "X-Forwarded-For": "127.0.0.1"},
    ],
)
def test_another_site_cannot_drive_a_private_server(private, headers):
    client, entry = private.client(headers=headers), {"question": "planted", "reply": "planted"}
    assert client.post("/api/entries", json=entry).status_code == 403
    assert client.post("/owner/entries", data=entry).status_code == 403
    assert client.get("/api/entries").status_code == 403
    assert page_call(client, ["", "hello"]).status_code == 403
    assert private.client(headers={"Origin": private.url}).get("/api/entries?q=planted").json() == []


def test_another_site_may_link_to_pages_and_frame_only_a_public_chat(private, public):
    link, frame = ({"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": place} for place in ("document", "iframe"))
    assert private.client().get("/owner", headers=link).status_code == 200
    assert private.client().post("/owner/settings", headers=link).status_code == 403
    assert private.client().get("/", headers=frame).status_code == 403
    assert "frame-ancestors 'none'" in public.client().get("/owner", headers=BEARER).headers["content-security-policy"]
    framed = public.client().get("/", headers=frame | {"X-Forwarded-Proto": "https"}).raise_for_status()
    assert "frame-ancestors" not in framed.headers["content-security-policy"]
    assert "HttpOnly; SameSite=None; Secure" in framed.headers["set-cookie"]


def test_no_other_origin_is_allowed_to_read(public):
    response = public.client().get("/api/health", headers={"Host": "bot.example", "Origin": "http://other.example"})
    assert "access-control-allow-origin" not in response.headers
    response = public.client().get("/theme.css", headers={"Host": "bot.example", "Origin": "http://other.example"})
    assert "access-control-allow-origin" not in response.headers


def test_a_proxied_request_to_a_private_server_needs_the_secret(private):
    client = private.client(headers={"X-Real-IP": "127.0.0.1"})
    assert client.get("/api/entries").status_code == 401
    assert client.get("/api/entries", headers=BEARER).status_code == 200


def raw_status(server, request):
    with socket.create_connection(("127.0.0.1", urlsplit(server.url).port), 60) as connection:
        connection.sendall(request.encode())
        return int(connection.recv(1024).split()[1])


def test_a_proxy_that_adds_no_header_is_known_by_its_protocol(private):
    request = "GET /api/entries HTTP/{}\r\nHost: 127.0.0.1\r\n\r\n"
    assert [raw_status(private, request.format(version)) for version in ("1.1", "1.0")] == [200, 401]


def test_a_body_that_never_arrives_gives_up_its_place(private, monkeypatch):
    monkeypatch.setattr(limits, "REQUEST_SECONDS", 0.05)
    assert raw_status(private, "POST /api/reply HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9\r\n\r\n{") == 408


def test_a_remote_peer_is_never_the_owner_even_if_the_application_was_told_it_is_private(private):
    async def status(peer):
        transport = httpx.ASGITransport(app, client=(peer, 1))  # calls the application; opens no socket
        async with httpx.AsyncClient(transport=transport, base_url="http://localhost") as client:
            return (await client.get("/api/entries")).status_code

    app = create_app(private.site)
    assert [asyncio.run(status(peer)) for peer in ("127.0.0.1", "192.0.2.1")] == [200, 401]


def test_uploads_stay_in_their_folder_and_under_the_limit(private, index, monkeypatch):
    def upload(name, content=b"question,answer\na,b\n"):
        return private.client().post("/owner/files/upload", files={"files": (name, content)}).status_code

    assert upload("../../out.csv") == 303
    assert [upload(name) for name in ("..", ".hidden", "x" * 300)] == [400] * 3
    monkeypatch.setattr(limits, "UPLOAD_BYTES", 2**20)
    assert upload("large.csv", b"a" * 2**20) == 413
    head = b'--b\r\nContent-Disposition: form-data; name="files"; filename="undeclared.csv"\r\n\r\n'
    multipart = {"Content-Type": "multipart/form-data; boundary=b"}
    assert (
        private.client().post("/owner/files/upload", content=[head, b"a" * 2**20], headers=multipart).status_code == 413
    )
    assert list(index.parent.rglob("out.csv")) == list((index / "uploads").iterdir()) == [index / "uploads/out.csv"]


def test_an_allowance_refills_evenly_and_is_per_address():
    now = [0.0]
    allowance = Allowance(60, lambda: now[0])
    for _ in range(60):
        allowance.spend("a")
    assert (allowance.left("a"), allowance.left("b")) == (0, 60)
    now[0] = 5
    assert allowance.left("a") == 5
    now[0] = 1000
    assert allowance.left("a") == 60


@pytest.mark.parametrize(
    ("options", "status"), [({"rate": 2}, 429), ({"open_per_address": 2}, 429), ({"open_in_all": 2}, 503)]
)
def test_overload_is_refused_without_waiting_for_the_bot(index, options, status):
    with serving(index, throttle=Throttle(**options)) as server, ThreadPoolExecutor(3) as pool:

        def ask():
            return server.client().post("/api/reply", json={"text": "hello"})

        go_on = threading.Event()
        server.stall(go_on)
        [first], waiting = wait([pool.submit(ask) for _ in range(3)], return_when=FIRST_COMPLETED)
        refused, health = first.result(), server.client().get("/api/health")
        go_on.set()
        assert (refused.status_code, refused.headers["retry-after"], health.status_code) == (status, "1", 200)
        assert [each.result().status_code for each in waiting] == [200, 200]
        if "rate" not in options:
            assert ask().status_code == 200


def test_a_locked_database_is_a_503_and_the_next_try_works(index, monkeypatch):
    monkeypatch.setattr(limits, "CHAT_WAIT_SECONDS", 0.1)
    with serving(index) as server, closing(sqlite3.connect(index / CONVERSATIONS.file)) as other:
        other.execute("BEGIN IMMEDIATE")
        assert server.client().post("/api/reply", json={"text": "hello"}).status_code == 503
        other.rollback()
        assert server.client().post("/api/reply", json={"text": "hello"}).status_code == 200
