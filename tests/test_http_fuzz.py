"""Whatever is sent, the answer is a success or a clear refusal. FUZZ_EXAMPLES=20000 makes it a long, unseeded run."""

import json
import os
from urllib.parse import quote

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from web_support import build_shop, serving

EXAMPLES = os.environ.get("FUZZ_EXAMPLES")

texts = st.text(st.characters(), max_size=30) | st.sampled_from(["how much?", "c", "🛶", "\0", "怎么", "²", "%", "c 1"])
numbers = st.integers(-1, 3) | st.integers() | st.sampled_from([2**63 - 1, 2**63])
anything = st.recursive(
    st.none() | st.booleans() | numbers | st.floats() | texts,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(texts, inner, max_size=3),
    max_leaves=5,
)


def record(**fields):
    """The right shape, or that shape with fields missing or of any type."""
    loose = {name: values | anything for name, values in fields.items()}
    return st.fixed_dictionaries(fields) | st.fixed_dictionaries({}, optional=loose)


histories = st.lists(texts, max_size=4)
messages = st.lists(record(role=st.sampled_from(["user", "assistant", "system"]), content=texts), max_size=3)
event = record(value=texts, index=numbers, liked=st.booleans())
ROUTES = {
    "POST /api/reply": record(text=texts, conversation=st.just("c") | texts),
    "POST /api/feedback": record(conversation=texts, turn=numbers, rating=numbers),
    "GET /api/conversations": record(limit=numbers, offset=numbers),
    "GET /api/conversations/ID": record(),
    "DELETE /api/conversations/ID": record(),
    "POST /api/suggestions": record(history=histories, k=numbers),
    "GET /api/entries": record(q=texts, kind=st.just("faq"), held=st.booleans(), limit=numbers, offset=numbers),
    "POST /api/entries": record(question=texts, reply=texts, history=histories),
    "PATCH /api/entries/ID": record(question=texts, reply=texts, everywhere=st.booleans()),
    "POST /api/entries/ID/split": record(questions=histories, reply=texts),
    "POST /api/entries/ID/merge": record(others=st.lists(numbers.map(str), max_size=2)),
    "POST /api/changes/ID/undo": record(),
    "DELETE /api/entries/ID": record(),
    "POST /v1/chat/completions": record(messages=messages, stream=st.booleans()),
    "POST /v1/responses": record(input=texts | messages, previous_response_id=st.none() | texts, stream=st.booleans()),
    "POST /api/handoff": record(conversation=st.just("c") | texts, address=texts),
    "POST /api/handoffs/ID/handled": record(address=texts),
    "PATCH /api/settings": record(colour=texts, allowed_sites=texts, retention_days=numbers, title_en=texts),
    "POST /gradio_api/run/predict": record(
        fn_index=st.integers(0, 11), data=st.lists(texts, max_size=2), event_data=event
    ),
    "GET /": record(page=texts, deep_link=texts),
    "GET /ID": record(),
    "GET /assets/ID": record(),
    "GET /owner/entries": record(q=texts, offset=numbers),
    "GET /owner/entries/ID": record(like=texts, follows=numbers, more=texts),
    "GET /owner/entries/merge": record(ids=numbers),
    "GET /owner/changes": record(done=st.just("saved"), change=texts | numbers, answered=texts | numbers),
    "POST /owner/entries": record(more=texts, reply=texts, more_follow=numbers, category=texts),
    "POST /owner/entries/ID": record(question=texts, follows=numbers, reply=texts, revision=numbers),
    "POST /owner/entries/ID/split": record(leaving=numbers, reply=texts),
    "POST /owner/evaluation/delete": record(case=numbers),
    "GET /owner/review": record(offset=numbers),
    "GET /owner/activity": record(days=numbers),
    "POST /owner/why": record(turns=texts),
    "POST /owner/settings": record(threshold=st.floats(), decline_en=texts),
    "POST /owner/review/teach": record(key=texts, question=texts, answer=texts),
    "POST /owner/review/handled": record(handoff=numbers, address=texts),
    "GET /owner/waiting": record(offset=numbers, gained=numbers, lookups=texts),
    "POST /owner/waiting/approve": record(ids=numbers, reply=texts),
    "POST /owner/waiting/dismiss": record(ids=numbers),
    "POST /owner/files/trust": record(name=texts),
    "POST /owner/files/remove": record(name=texts),
    "POST /owner/files/upload": record(files=texts),
    "POST /owner/sign-in": record(secret=texts),
}
header_names = st.sampled_from(
    ["cookie", "x-visitor", "accept-language", "content-type", "x-forwarded-host", "x-gradio-server", "origin", "range"]
)
header_values = st.from_regex(r"[!-~\xa1-\xff]{1,30}", fullmatch=True).map(lambda value: value.encode("latin-1"))


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with serving(build_shop(tmp_path_factory.mktemp("fuzz"))) as running, running.client() as client:
        yield running, client


def encoded(value):
    return quote(str(value), safe="", errors="surrogatepass")


@settings(
    max_examples=int(EXAMPLES or 400),
    derandomize=not EXAMPLES,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
@given(st.sampled_from(list(ROUTES)), st.data())
def test_no_request_is_a_server_error(server, route, data):
    running, client = server
    method, path = route.split()
    stored = st.integers(0, 3).map(
        lambda n: [*(entry.id for entry in running.site.store.entries.search()), 0, 0, 0, 0][n]
    )
    path = path.replace("ID", encoded(data.draw(stored | numbers | texts)))
    fields = data.draw(ROUTES[route])
    query = "&".join(f"{name}={encoded(value)}" for name, value in fields.items())
    headers = data.draw(st.just({}) | st.dictionaries(header_names, header_values, max_size=1))
    if method == "GET":
        response = client.get(f"{path}?{query}", headers=headers)
    else:
        is_form = path.startswith("/owner")
        body = (query if is_form else json.dumps(fields)).encode()
        if data.draw(st.integers(0, 9)) == 9:
            body = body[: data.draw(st.integers(0, len(body)))] + data.draw(st.binary(max_size=8))
        kind = {"content-type": "application/x-www-form-urlencoded" if is_form else "application/json"}
        response = client.request(method, path, content=body, headers=kind | headers)
    assert response.status_code < 500
    if response.status_code >= 400 and path.startswith(("/api/", "/v1/")):
        assert response.json()["error"]["message"]
