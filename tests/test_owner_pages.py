"""The owner's forms, and the move from the starter bot to the user's."""

import io
import re
import shutil
import threading
import time
import zipfile

import pytest
from store_support import files_holding
from web_support import FAQ, OFF_TOPIC, build_shop, serving, write_faq

from chatbot import Bot
from chatbot.sources.reading import read_sources
from chatbot.store.state import SETTINGS, Settings
from chatbot.web.owner.wording import READ_OPTIONS
from chatbot.web.pages import FOLDER, chinese


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    return build_shop(tmp_path_factory.mktemp("owner"))


@pytest.fixture
def server(shop, tmp_path):
    with serving(shutil.copytree(shop, tmp_path / "index")) as running:
        yield running


@pytest.fixture
def owner(server):
    with server.client(follow_redirects=True) as client:
        yield client


def ask(client, text):
    return client.post("/api/reply", json={"text": text}).json()


def upload(client, name, content):
    return client.post("/owner/files/upload", files={"files": (name, content)}).raise_for_status().text


def finish(client):
    while client.get("/owner/files/progress").status_code == 200:
        time.sleep(0.05)
    return client.get("/owner").text


def build(client, **options):
    client.post("/owner/files/build", params=options).raise_for_status()
    return finish(client)


def test_the_starter_is_reused_and_gives_way_to_a_bot_built_elsewhere(tmp_path):
    index = tmp_path / "index"
    with serving(index) as server:
        client = server.client()
        assert ask(client, "How long does delivery take?")["text"]
        state = server.site.bot().store.state()
    with serving(index) as server:
        client = server.client(cookies=client.cookies)
        assert client.get("/api/health").json()["starter"]
        assert server.site.bot().store.state() == state
        assert len(client.get("/api/conversations").json()) == 1
        Bot.build([write_faq(tmp_path / "faq.csv", {"When do you close?": "At 5pm."})], index, minutes=0).close()
        assert ask(client, "When do you close?")["text"] == "At 5pm."
        assert not client.get("/api/health").json()["starter"]
        assert len(client.get("/api/entries").json()) == 1


def test_an_upload_replaces_the_one_of_its_name_and_removing_it_erases_it(server, owner):
    upload(owner, "停车.csv", "question,answer\nIs there a car park?,Behind the boathouse.")
    build(owner)
    assert "0 new, 1 changed, 0 unchanged, 0 removed" in upload(
        owner, "停车.csv", "question,answer\nIs there a car park?,Past the windmill."
    )
    assert ask(owner, "Is there a car park?")["text"] == "Behind the boathouse."
    build(owner)
    assert [each["reply"] for each in owner.get("/api/entries?q=park").json()] == ["Past the windmill."]
    assert ask(owner, "Is there a car park?")["text"] == "Past the windmill."
    owner.post("/owner/files/remove", data={"name": server.site.store.entries.sources()[-1].name}).raise_for_status()
    assert files_holding(server.site.index, "windmill") == []


def test_a_file_that_cannot_be_read_is_explained_and_changes_nothing(server, owner):
    state = server.site.store.state()
    preview = upload(owner, "broken.jsonl", '{"turns": ["a", "b"]}\n{oops')
    assert re.search(r"broken\.jsonl, line 2", preview)
    assert "/owner/files/build" not in preview
    assert re.search(r"broken\.jsonl, line 2", build(owner))
    assert server.site.store.state() == state
    assert "broken.jsonl</a>" not in owner.post("/owner/files/discard", data={"name": "broken.jsonl"}).text


def test_the_files_of_an_archive_are_replaced_by_its_next_version(server, owner):
    for things in (["skis", "bait"], ["skis"]):
        with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
            for thing in things:
                archive.writestr(f"{thing}.csv", f"question,answer\nAny {thing}?,The {thing} are in aisle 9.")
        assert "skis.csv" in upload(owner, "stock.zip", content.getvalue())
        build(owner)
        assert len(server.site.store.entries.search("aisle")) == len(things)


def test_a_build_does_only_what_its_preview_showed(server, owner):
    previewed = re.search(r'name="previewed" value="(\d+)"', upload(owner, "a.csv", "question,answer\nSkis?,Yes."))[1]
    upload(owner, "b.csv", "question,answer\nBait?,No.")
    assert "nothing was built" in owner.post("/owner/files/build", data={"previewed": previewed}).text
    assert server.site.store.entries.search("Skis") == []


def test_two_settings_tabs_do_not_undo_each_other(server, owner):
    opened = dict.fromkeys([*SETTINGS, *(f"was_{name}" for name in SETTINGS)], "")
    owner.post("/owner/settings", data=opened | {"greeting_en": "Hi there."})
    owner.post("/owner/settings", data=opened | {"contact_zh": "请来电。"})
    late = owner.post("/owner/settings", data=opened | {"greeting_en": "Welcome aboard."})
    assert (late.status_code, "Welcome aboard." in late.text) == (409, True)
    assert server.site.store.settings() == Settings(greeting_en="Hi there.", contact_zh="请来电。")


def test_the_api_edits_splits_merges_and_undoes_whole_entries(owner):
    new = {"question": "Skis?", "questions": ["Boards?"], "reply": "Yes.", "category": "Snow"}
    entry = owner.post("/api/entries", json=new).json()
    path = f"/api/entries/{entry['id']}"
    boards = owner.post(f"{path}/split", json={"questions": ["Boards?"], "reply": "No."}).json()
    assert [each["reply"] for each in owner.get("/api/entries?category=Snow").json()] == ["Yes.", "No."]
    assert owner.patch(path, json={"reply": "Often.", "revision": entry["revision"]}).status_code == 409
    assert owner.post(f"{path}/merge", json={"others": [boards["id"]]}).json()["questions"] == entry["questions"]
    owner.patch(path, json={"reply": "Often."})
    assert owner.get(f"{path}/versions").json()[0]["entry"]["reply"] == "Yes."
    owner.post(f"/api/changes/{owner.get('/api/changes').json()[0]['revision']}/undo", json={}).raise_for_status()
    assert ask(owner, "Boards?")["text"] == "Yes."


def test_columns_can_be_named(owner):
    refused = upload(owner, "odd.csv", "one,two,three\nx,Yes we do.,Do you wax skis?\n")
    assert "“Question column”" in refused and "--question" not in refused
    options = {"question_column": "three", "answer_column": "two"}
    assert "build?question_column=three" in owner.get("/owner/files/preview", params=options).text
    build(owner, **options)
    assert ask(owner, "Do you wax skis?")["text"] == "Yes we do."


def test_the_old_bot_answers_and_progress_shows_during_a_build(server, owner, monkeypatch):
    reached, go_on, report = threading.Event(), threading.Event(), server.site.build._report

    def pausing(*progress):
        report(*progress)
        reached.set()
        go_on.wait(60)

    monkeypatch.setattr(server.site.build, "_report", pausing)
    upload(owner, "more.csv", "question,answer\nDo you wax skis?,Yes we do.")
    owner.post("/owner/files/build")
    assert reached.wait(60)
    assert "<progress" in owner.get("/owner").text
    assert ask(owner, "When do you close?")["text"] == "We close at 5pm."
    assert owner.post("/owner/files/build").status_code == 409
    go_on.set()
    assert "The bot is ready" in finish(owner)


def test_entries_are_added_edited_paged_and_deleted(server, owner):
    page = owner.post("/owner/entries", data={"question": "Do you wax skis?", "reply": "Yes."}).url.path
    owner.post(
        page, data={"question": "Do you wax skis?", "more": "Is waxing offered?\r\n", "reply": "Yes,\r\non Mondays."}
    )
    assert ask(owner, "Is waxing offered?")["text"] == "Yes,\non Mondays."
    refused = owner.post(page, data={"question": "Do you wax boards?", "reply": ""}).text
    assert "blank" in refused and "Do you wax boards?" in refused
    owner.post(f"{page}/delete")
    assert owner.get("/owner/entries?q=Mondays").text.count("<article") == 0
    owner.post("/owner/entries", data={"question": "When do you close?", "reply": "At 9pm."})
    assert ask(owner, "When do you close?")["text"] == "At 9pm."
    for number in range(21):
        server.site.store.entries.add(f"parcel {number}", "On its way.")
    assert "q=parcel&amp;category=&amp;offset=20" in owner.get("/owner/entries?q=parcel").text
    assert owner.get("/owner/entries?q=parcel&offset=20").text.count("<article") == 1


def test_settings_activity_and_dismissing(owner):
    owner.post("/owner/settings", data={"threshold": "", "decline_en": "Ring us.", "decline_zh": "请来电。"})
    assert [ask(owner, text)["message"] for text in (OFF_TOPIC, "嘿嘿嘿")] == ["Ring us.", "请来电。"]
    owner.post("/owner/settings", data={"threshold": "0"})
    reply = ask(owner, "Can I bring a pony?")
    assert reply["text"]
    assert owner.post("/owner/settings", data={"threshold": "7"}).status_code == 400
    owner.post("/api/feedback", json={"conversation": reply["conversation"], "turn": 1, "rating": 1})
    assert re.findall("<b>(.*?)</b>", owner.get("/owner/activity").text) == ["3", "33%", "0%", "0%", "67%"]
    keys = re.findall(r'name="key" value="(.*?)"', owner.get("/owner/review").text)
    assert (
        re.findall(r'name="key" value="(.*?)"', owner.post("/owner/review/dismiss", data={"key": keys[0]}).text)
        == keys[1:]
    )


def test_exports_import_again(server, owner, tmp_path):
    def exported(what, suffix):
        path = tmp_path / f"{what}.{suffix}"
        path.write_bytes(owner.post("/owner/export", data={"what": what, "suffix": suffix}).content)
        return [(entry.context, entry.reply) for entry in read_sources([path])[0].entries]

    ask(owner, "Can I bring my dog?")
    for suffix in ("csv", "xlsx", "jsonl"):
        assert exported("entries", suffix) == [
            (entry.context, entry.reply) for entry in server.site.store.entries.served()
        ]
        assert exported("conversations", suffix) == [(("Can I bring my dog?",), FAQ["Can I bring my dog?"])]


def test_every_phrase_has_its_chinese_with_the_same_placeholders():
    code = "".join(path.read_text("utf-8") for path in FOLDER.rglob("*") if path.suffix in (".html", ".py"))
    phrases = {phrase for _, phrase in re.findall(r"""(?:\b_\(|translate\(language[^,]*, )(["'])(.+?)\1[,)]""", code)}
    assert len(phrases) > 100
    assert (phrases | set(READ_OPTIONS.values())) - chinese().keys() == set()
    for english, translated in chinese().items():
        assert set(re.findall(r"{\w+}", english)) == set(re.findall(r"{\w+}", translated))
