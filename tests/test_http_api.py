"""The HTTP API and its OpenAI-compatible routes, on a real server."""

import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import openai
import pytest
from store_support import files_holding
from web_support import BEARER, FAQ, LITERAL, OFF_TOPIC, build_shop, serving

from chatbot import limits


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with serving(build_shop(tmp_path_factory.mktemp("api")), exposed=True) as running:
        yield running


def ask(client, text, conversation=None):
    return client.post("/api/reply", json={"text": text, "conversation": conversation}).raise_for_status().json()


def test_a_conversation_is_stored_rated_listed_and_deleted(server):
    client = server.client()
    name = ask(client, "I want a tent")["conversation"]
    reply = ask(client, "how much?", name)
    assert (reply["text"], reply["turn"]) == ("12 a day", 2)
    assert client.post("/api/feedback", json={"conversation": name, "turn": 2, "rating": -1}).status_code == 204
    stored = client.get(f"/api/conversations/{name}").json()
    assert [(each["question"], each["rating"]) for each in stored] == [("I want a tent", 0), ("how much?", -1)]
    assert [each["title"] for each in client.get("/api/conversations").json()] == ["I want a tent"]
    assert client.delete(f"/api/conversations/{name}").status_code == 204
    assert client.get("/api/conversations").json() == []


def test_a_decline_has_wording_and_shows_no_candidate(server):
    response = server.client().post("/api/reply", json={"text": OFF_TOPIC})
    assert response.json()["text"] is None
    assert response.json()["message"]
    assert not any(answer[:10] in response.text for answer in FAQ.values())


def test_a_client_without_cookies_keeps_its_identity_by_header(server):
    first = ask(server.client(), "I want a kayak")
    second = ask(server.client(headers={"X-Visitor": first["visitor"]}), "how much?", first["conversation"])
    assert (second["text"], second["turn"], second["visitor"]) == ("30 a day", 2, None)
    assert files_holding(server.site.index, first["visitor"]) == []
    assert server.client(headers={"X-Visitor": "1"}).get("/api/conversations").status_code == 400


def test_visitors_cannot_reach_each_others_conversations(server):
    one, other = server.client(), server.client()
    ask(one, "I want a kayak", "shared-name")
    assert other.get("/api/conversations").json() == []
    assert other.get("/api/conversations/shared-name").status_code == 404
    assert other.delete("/api/conversations/shared-name").status_code == 404
    assert other.post("/api/feedback", json={"conversation": "shared-name", "turn": 1, "rating": 1}).status_code == 404
    assert ask(other, "I want a tent", "shared-name")["turn"] == 1
    assert ask(one, "how much?", "shared-name")["text"] == "30 a day"


def test_the_owner_edits_entries_and_the_next_reply_follows(server):
    owner, question = server.client(headers=BEARER), "Is there a car park?"
    revision = owner.get("/api/health").json()["revision"]
    entry = owner.post("/api/entries", json={"question": question, "reply": "Behind the shop."}).json()
    assert ask(owner, question)["text"] == "Behind the shop."
    assert owner.get("/api/health").json() == {"ready": True, "revision": revision + 1, "starter": False}
    path = f"/api/entries/{entry['id']}"
    assert owner.patch(path, json={"answer": "A misspelt field"}).status_code == 422
    assert owner.patch(path, json={"reply": "Across the road."}).json() == owner.get(path).json()
    assert ask(owner, question)["text"] == "Across the road."
    assert [each["id"] for each in owner.get("/api/entries", params={"q": "across"}).json()] == [entry["id"]]
    assert owner.delete(path).status_code == 204
    assert owner.get(path).status_code == 404
    assert ask(owner, question)["text"] != "Across the road."


def test_suggestions_are_the_python_apis_candidates(server):
    history = ["I want a tent", "We have those", "how much?"]
    found = server.client(headers=BEARER).post("/api/suggestions", json={"history": history, "k": 2}).json()
    assert [each["text"] for each in found] == [each.text for each in server.site.bot().answer(history).candidates[:2]]
    assert (found[0]["text"], found[0]["entry"]["history"], found[0]["entry"]["row"]) == ("12 a day", history[:2], 2)


@pytest.fixture
def openai_client(server):
    return openai.OpenAI(base_url=f"{server.url}/v1", api_key="any", max_retries=0)


def test_the_openai_client_gets_replies_that_follow_the_history(openai_client):
    [model] = openai_client.models.list()
    assert openai_client.models.retrieve(model.id) == model
    messages = [
        {"role": "system", "content": "Talk about kayaks."},
        {"role": "user", "content": [{"type": "text", "text": "I want a tent"}]},
        {"role": "assistant", "content": "We have those"},
        {"role": "user", "content": "how much?"},
    ]
    completion = openai_client.chat.completions.create(model=model.id, messages=messages, temperature=0.2)
    assert (completion.choices[0].message.content, completion.answered) == ("12 a day", True)
    with pytest.raises(openai.BadRequestError, match="one from the user"):
        openai_client.chat.completions.create(model=model.id, messages=messages[:3])


@pytest.mark.parametrize("question", FAQ)
def test_the_openai_client_streams_a_reply_unchanged(openai_client, question):
    request = {"model": "chatbot", "messages": [{"role": "user", "content": question}]}
    *chunks, last = openai_client.chat.completions.create(
        **request, stream=True, stream_options={"include_usage": True}
    )
    assert "".join(chunk.choices[0].delta.content or "" for chunk in chunks) == FAQ[question]
    assert (chunks[-1].choices[0].finish_reason, last.usage.total_tokens) == ("stop", 0)


def test_every_route_is_on_the_api_page_and_in_the_manual(server):
    page, manual = server.client().get("/docs").text, (Path(__file__).parents[1] / "docs/api.md").read_text("utf-8")
    paths = server.client().get("/openapi.json").json()["paths"]
    assert "/api/reply" in paths
    for path, methods in paths.items():
        for method in map(str.upper, methods):
            assert f"{method}</span> {path}<" in page
            assert f"`{method} {path}`" in manual
    assert not re.search(r"(src|href)=\"(https?:)?//", page)


@pytest.mark.parametrize(
    ("body", "status", "words"),
    [
        (b'{"text": "  "}', 400, "blank|empty"),
        (b'{"text": "%s"}' % (b"a" * (limits.MESSAGE_CHARACTERS + 1)), 413, "8,000"),
        (b'{"text": 5}', 422, "body.text"),
        (b'{"text": "hi", "conversation": "a/b"}', 422, "body.conversation"),
        (b'{"text": "\\ud800"}', 400, "not valid JSON"),
        (b"\xff\xfe", 400, "not valid JSON"),
        (b"", 400, "not valid JSON"),
        (b'{"text": "hi", "x": %s}' % (b"[" * limits.REQUEST_NESTING + b"]" * limits.REQUEST_NESTING), 413, "nested"),
        (b"[" * 100_000, 400, "recursion limit"),
        (b" " * (limits.REQUEST_BYTES + 1), 413, "2 MB"),
        ([b" " * limits.REQUEST_BYTES, b"{}"], 413, "2 MB"),  # in chunks, with no declared length
    ],
    ids=range(11),
)
def test_bad_requests_are_refused_with_the_reason(server, body, status, words):
    response = server.client().post("/api/reply", content=body)
    assert response.status_code == status
    assert re.search(words, response.json()["error"]["message"])


def test_fifty_visitors_from_one_address_get_no_error_and_no_crossed_turn(server):
    def visit(number):
        thing, price = [("kayak", "30 a day"), ("tent", "12 a day")][number % 2]
        with server.client() as client:
            questions = [f"I want a {thing}", "how much?", "How do I finish the setup?"]
            assert [ask(client, text, "c")["text"] for text in questions] == ["We have those", price, LITERAL]
            assert [each["question"] for each in client.get("/api/conversations/c").json()] == questions

    with ThreadPoolExecutor(50) as pool:
        list(pool.map(visit, range(50)))


def test_the_owner_reads_and_changes_settings(server):
    client = server.client(headers=BEARER)
    assert server.client().get("/api/settings").status_code == 401
    assert client.patch("/api/settings", json={"style": "chatty"}).status_code == 400
    assert client.patch("/api/settings", json={"style": "support"}).json()["style"] == "support"
    assert client.patch("/api/settings", json={"style": None}).json() == client.get("/api/settings").json()
    assert server.site.store.settings().style == ""
