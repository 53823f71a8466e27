"""What a bot on a public site needs of the server: rendering, other origins, people and other clients."""

# Fixtures are imported, and then named as arguments.
# ruff: noqa: F811
import json

import openai
import pytest
from standardwebhooks import Webhook
from store_support import files_holding
from web_support import BEARER, OFF_TOPIC, SECRET, eventually, index, local_site, post_message, server, serving, shop  # noqa: F401

from chatbot import people, review
from chatbot.errors import ChatbotError
from chatbot.records import Candidate, Entry, Reply
from chatbot.store.exchanges import Part, parts_of
from chatbot.store.state import now
from chatbot.store.store import Store
from chatbot.web.rendering import as_html

DECLINE = Reply(None, "No answer.", 0.0, (), action="decline")


@pytest.mark.parametrize(
    ("text", "markdown", "expected"),
    [
        ("edit __init__.py <b>\nnow", False, '<p class="plain">edit __init__.py &lt;b&gt;<br>now</p>'),
        (
            "请看https://a.example/x吧",
            False,
            '<p class="plain">请看<a href="https://a.example/x">https://a.example/x</a>吧</p>',
        ),
        ("At www.example.com.", True, '<p>At <a href="https://www.example.com">www.example.com</a>.</p>'),
        ("**Press** <Enter>", True, "<p><strong>Press</strong> &lt;Enter&gt;</p>"),
        ("![map](https://a.example/m.png)", True, '<p><a href="https://a.example/m.png">map</a></p>'),
        ("[a](/owner) [b](ftp://a.example)", True, "<p><a>a</a> <a>b</a></p>"),
        ("[a](javascript:go()) <img src=x>", True, "<p>[a](javascript:go()) &lt;img src=x&gt;</p>"),
    ],
)
def test_rendering(text, markdown, expected):
    assert as_html([Part(text, markdown)]).replace(' target="_blank" rel="noopener noreferrer"', "") == expected


def test_each_of_two_replies_keeps_its_own_format(index):
    entries = [Entry(("a",), "**a**", markdown=True), Entry(("b",), "__b__")]
    candidates = tuple(Candidate(entry, 0.9) for entry in entries)
    reply = Reply("**a**", "**a**\n\n__b__", 0.9, candidates)
    with Store.open(index) as store:
        store.conversations.append("c", "", "a and b", reply)
        assert store.conversations.read("c")[0].parts == parts_of(reply) == [Part("**a**", True), Part("__b__")]


def test_ask_prints_no_terminal_escape(index, command):
    with Store.open(index) as store:
        store.entries.add("What colour is it?", "\x1b[31mRed\x9b\x07\r\n\tall over")
    for flags in ([], ["--json"]):
        _, printed = command("ask", "What colour is it?", "--index", index, *flags)
        assert "Red" in printed
        assert not set(printed) & set("\x1b\x9b\x07\r")
    assert json.loads(printed)["text"].startswith("\x1b[31mRed\x9b")


def test_settings_are_tidied_or_refused(index):
    with Store.open(index) as store:
        saved = store.configure(colour="FC0", allowed_sites="Shop.example.com/, http://localhost:80 *.a.example:8443")
        assert saved.colour == "#ffcc00"
        assert saved.allowed_sites.split() == [
            "https://shop.example.com",
            "http://localhost",
            "https://*.a.example:8443",
        ]
        wrong = {"colour": "red;}", "allowed_sites": "a.example; script-src *", "webhook": "file:///a", "style": "x"}
        for name, value in (wrong | {"retention_days": 1.5, "title_en": "a" * 81, "questions_zh": "问\n" * 9}).items():
            with pytest.raises(ChatbotError):
                store.configure(**{name: value})
        assert store.settings() == saved


def test_an_allowed_site_calls_only_the_visitors_routes_and_never_with_cookies(server):
    server.site.store.configure(allowed_sites="https://*.shop.example")
    client = server.client()
    client.post("/owner/sign-in", data={"secret": SECRET})
    post_message(client, "When do you close?")
    ours = {"Origin": "https://www.shop.example", "Sec-Fetch-Site": "same-site"}
    listed = client.get("/api/conversations", headers=ours)
    assert (listed.json(), listed.headers["access-control-allow-origin"]) == ([], ours["Origin"])
    assert client.options("/v1/responses", headers=ours).status_code == 204
    for path in ("/api/entries", "/api/handoffs", "/owner", "/owner/sign-in"):
        for answer in (client.get(path, headers=ours), client.options(path, headers=ours)):
            assert (answer.status_code, answer.headers.get("access-control-allow-origin")) == (403, None)
    for origin in ("https://www.shop.example.org", "https://myshop.example", "http://www.shop.example", "null"):
        assert client.get("/api/conversations", headers={"Origin": origin}).status_code == 403
    assert "frame-ancestors 'none'" in client.get("/owner").headers["content-security-policy"]


def test_a_signed_out_cookie_is_refused_by_every_server_and_other_sign_ins_last(server, index):
    leaving, staying = server.client(), server.client()
    for client in (leaving, staying):
        client.post("/owner/sign-in", data={"secret": SECRET})
    copied = dict(leaving.cookies)
    leaving.post("/owner/sign-out")
    with serving(index, exposed=True) as other:
        statuses = [
            other.client(cookies=each).get("/api/entries").status_code for each in (copied, dict(staying.cookies))
        ]
    assert statuses == [401, 200]


def test_a_request_for_a_person_is_posted_signed_and_retried_after_a_restart(index, monkeypatch):
    monkeypatch.setattr("chatbot.web.chores.PAUSE_SECONDS", 0.02)
    posts, statuses = [], [500, 204]

    def receive(request):
        posts.append((request.rfile.read(int(request.headers["content-length"])), dict(request.headers)))
        return statuses.pop(0), ""

    with local_site(receive) as hook:
        with serving(index, exposed=True) as server:
            server.site.store.configure(webhook=hook, contact_en="Ring us.")
            client, wanted = server.client(), {"conversation": "c", "address": "pat@example.com"}
            assert [post_message(client, text).json()["contact"] for text in (OFF_TOPIC, "why is the sea salty")] == [
                None,
                "Ring us.",
            ]
            assert server.client().post("/api/handoff", json=wanted).status_code == 404
            assert [client.post("/api/handoff", json=wanted).status_code for _ in range(2)] == [204, 204]
            eventually(lambda: posts)
        monkeypatch.setattr("chatbot.store.handoffs.now", lambda: now() + 60 * 10**6)
        with serving(index, exposed=True) as server:
            owner = server.client(headers=BEARER)
            eventually(lambda: owner.get("/api/handoffs").json()[0]["delivered"])
            first, second = (Webhook(people.webhook_secret(server.site.store)).verify(*post) for post in posts)
            assert (first, posts[0][1]["webhook-id"]) == (second, posts[1][1]["webhook-id"])
            assert (first["data"]["address"], first["data"]["transcript"][0]["question"]) == (
                wanted["address"],
                OFF_TOPIC,
            )
            [waiting] = owner.get("/api/handoffs").json()
            path = f"/api/handoffs/{waiting['id']}/handled"
            assert [owner.post(path, json={"address": each}).status_code for each in ("old", wanted["address"])] == [
                404,
                204,
            ]
            assert owner.get("/api/handoffs").json() == []


def test_deleting_a_conversation_erases_its_request_for_a_person(index):
    with Store.open(index) as store:
        store.conversations.append("c", "v", "hm", DECLINE)
        store.conversations.handoffs.request("c", "v", "pat@example.com")
        assert store.conversations.handoffs.claim()
        assert store.conversations.handoffs.claim() is None
        store.conversations.delete("c", "v")
        assert store.conversations.handoffs.waiting() == files_holding(index, "pat@example.com") == []


def test_the_openai_routes_reach_review_with_their_context_and_ignore_pictures(server):
    client, bot = openai.OpenAI(base_url=f"{server.url}/v1", api_key="any", max_retries=0), server.site.bot()
    picture = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}
    messages = [{"role": "user", "content": [picture, {"type": "text", "text": "When do you close?"}]}]
    said = client.chat.completions.create(model="chatbot", messages=messages).choices[0].message.content
    answer = {"role": "assistant", "content": [{"type": "text", "text": said}, {"type": "refusal", "refusal": "No."}]}
    client.chat.completions.create(
        model="chatbot", messages=[*messages, answer, {"role": "user", "content": OFF_TOPIC}]
    )
    [item] = review.inbox(bot).unanswered
    assert (item.question, review.history_of(bot, item)) == (OFF_TOPIC, ["When do you close?", "We close at 5pm."])
    assert [sum(getattr(day, name) for day in bot.conversations.activity()) for name in ("answered", "declined")] == [
        1,
        1,
    ]
    assert server.client().get(f"/api/conversations/{item.exchanges[0].conversation}").status_code == 404


def test_the_openai_client_uses_responses_whole_streamed_and_chained(server):
    client = openai.OpenAI(base_url=f"{server.url}/v1", api_key="any", max_retries=0)
    first = client.responses.create(model="chatbot", input="I want a tent", instructions="Talk about kayaks.")
    openai.types.responses.Response.model_validate(first.model_dump())
    with client.responses.stream(model="chatbot", input="how much?", previous_response_id=first.id) as stream:
        deltas = [event.delta for event in stream if event.type == "response.output_text.delta"]
        assert "".join(deltas) == stream.get_final_response().output_text == "12 a day"
    branch = client.responses.create(model="chatbot", input="how much?", previous_response_id=first.id)
    whole = [{"role": "user", "content": "I want a tent"}, *first.output, {"role": "user", "content": "how much?"}]
    assert branch.output_text == client.responses.create(model="chatbot", input=whole).output_text == "12 a day"
    with pytest.raises(openai.NotFoundError):
        client.responses.create(model="chatbot", input="hi", previous_response_id=f"{first.id[:34]}2{first.id[35:]}")


@pytest.mark.parametrize("responses", [False, True])
def test_langchain_chats_over_both_protocols(server, responses, monkeypatch):
    monkeypatch.setenv("LANGSMITH_TRACING_V2", "false")
    from langchain_openai import ChatOpenAI

    model = ChatOpenAI(model="chatbot", base_url=f"{server.url}/v1", api_key="any", use_responses_api=responses)
    history = [("system", "Be brief."), ("user", "I want a kayak")]
    history += [model.invoke(history), ("user", "how much?")]
    assert "".join(chunk.text for chunk in model.stream(history)) == "30 a day"


def test_activity_counts_each_action_and_ranks_entries(server):
    client, chats = server.client(), server.site.store.conversations
    for text in ("When do you close?", "When do you close?", "Can I bring my dog?"):
        post_message(client, text)
    client.post("/api/feedback", json={"conversation": "c", "turn": 3, "rating": -1})
    for action in ("clarify", "handoff", "handoff", "courtesy"):
        chats.append("d", "", "hm", Reply(None, "Well.", 0, (), action=action))
    names = ("asked", "answered", "clarified", "handed_off", "declined")
    assert [sum(getattr(day, name) for day in chats.activity()) for name in names] == [7, 3, 1, 2, 0]
    used, disliked = server.client(headers=BEARER).get("/owner/activity").text.split('id="disliked"')
    assert used.index("When do you close?") < used.index("Can I bring my dog?")
    assert ("Can I bring my dog?" in disliked, "When do you close?" in disliked) == (True, False)
