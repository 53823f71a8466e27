"""Two servers, each with a folder of its own, on one PostgreSQL."""

from test_postgres import database, postgres  # noqa: F401
from web_support import build_shop, serving


def test_servers_share_visitors_and_the_owner_and_outlive_the_database(tmp_path, database, postgres):  # noqa: F811
    options = {"exposed": True, "database": database, "secret": None}
    with serving(build_shop(tmp_path, database), **options) as one, serving(tmp_path / "empty", **options) as other:
        client = one.client()

        def ask(server, text):
            return client.post(f"{server.url}/api/reply", json={"text": text, "conversation": "c"})

        ask(one, "I want a tent")
        assert ask(other, "how much?").json()["text"] == "12 a day"
        client.post("/owner/sign-in", data={"secret": one.site.store.secret()})
        entry = {"question": "Do you wax skis?", "reply": "Yes we do."}
        assert client.post(f"{other.url}/api/entries", json=entry).status_code == 201
        assert ask(one, "Do you wax skis?").json()["text"] == "Yes we do."
        first = client.post("/v1/responses", json={"input": "I want a kayak"}).json()
        wanted = {"input": "how much?", "previous_response_id": first["id"]}
        assert "30 a day" in client.post(f"{other.url}/v1/responses", json=wanted).text
        client.post("/api/handoff", json={"conversation": "c", "address": "pat@example.com"}).raise_for_status()
        assert "pat@example.com" in client.get(f"{other.url}/owner/review").text
        assert "Do you wax skis?" in client.get("/owner/activity").text
        chats = other.site.store.conversations
        chats.handoffs.mark_delivered(chats.handoffs.claim())
        assert chats.handoffs.waiting()[0].delivered
        assert (chats.apply_retention(None), chats.ending_in(1)) == (0, None)
        copied = dict(client.cookies)
        client.post("/owner/sign-out")
        assert other.client(cookies=copied).get("/api/entries").status_code == 401
        with postgres.down():
            assert client.get("/api/health").status_code == 503
            refused = one.client().post("/api/reply", json={"text": "hello"})
            assert refused.status_code == 503
            assert database.rpartition("/")[2] not in refused.text
        assert ask(other, "When do you close?").json()["turn"] == 4
