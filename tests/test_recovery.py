"""A real bot under faults: a damaged cache, racing builds, a full disk and kills."""

import shutil
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import pytest
from store_support import faq

from chatbot import Bot
from chatbot.recall.retriever import Retriever
from chatbot.serving import tidy_cache
from chatbot.store.store import Store

TESTS = Path(__file__).parent
CHATBOT = [sys.executable, "-c", "from chatbot.cli.main import main; main()"]


def write_faq(path, closing_time="5pm"):
    path.write_text(f"question,answer\nclosing time?,{closing_time}\nis there parking?,Behind the shop\n")
    return path


def ask(index, question):
    with Bot.open(index) as bot:
        return bot.reply(question).text


@pytest.fixture(autouse=True)
def no_real_database(monkeypatch):
    monkeypatch.delenv("CHATBOT_DATABASE", raising=False)


@pytest.fixture
def index(tmp_path):
    index = tmp_path / "客服 机器人" / "索引"
    Bot.build([write_faq(tmp_path / "faq.csv")], index, minutes=0).close()
    return index


def test_a_serving_bot_follows_imports_and_deletes_and_they_survive_a_restart(index, tmp_path):
    with Bot.open(index) as serving:
        serving.conversations.rate("c", "", serving.reply("closing time?", "c").turn, -1)
        for closing_time in ("5pm", "6pm"):
            Bot.build([write_faq(tmp_path / "faq.csv", closing_time)], index, minutes=0).close()
            assert serving.entries.counts().faq == 2
            assert serving.reply("closing time?").text == ask(index, "closing time?") == closing_time
        with Store.open(index) as other:
            other.entries.delete(other.entries.giving("6pm")[0].id)
        with Bot.open(index) as restarted:
            for bot in (serving, restarted):
                assert [candidate.text for candidate in bot.reply("closing time?").candidates] == ["Behind the shop"]
        assert [(exchange.reply, exchange.feedback) for exchange in serving.conversations.read("c")] == [
            ("[deleted]", -1)
        ]


def test_a_commit_that_never_reached_the_cache_is_served(index, tmp_path):
    with Store.open(index) as store:
        store.entries.commit([faq(str((tmp_path / "faq.csv").resolve()), ("do you allow dogs?", "Gladly"))])
    with Bot.open(index) as bot:
        assert [candidate.text for candidate in bot.reply("closing time?").candidates] == ["Gladly"]
        assert bot.reply("do you allow dogs?").text == "Gladly"


DAMAGE = {
    "deleted": lambda path: path.unlink(),
    "emptied": lambda path: path.write_bytes(b""),
    "truncated": lambda path: path.write_bytes(path.read_bytes()[: path.stat().st_size // 2]),
    "overwritten": lambda path: path.write_bytes(b"\xa5" * path.stat().st_size),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_any_damaged_cache_file_is_derived_again(index, tmp_path, damage):
    files = [path.relative_to(index) for path in (index / "cache").rglob("*") if path.is_file() and path.stat().st_size]
    assert files
    for number, file in enumerate(files):
        copy = shutil.copytree(index, tmp_path / f"copy-{number}")
        DAMAGE[damage](copy / file)
        assert ask(copy, "closing time?") == "5pm", file


def test_the_cache_can_be_deleted_under_a_serving_bot(index):
    with Bot.open(index) as bot:
        bot.reply("closing time?")
        shutil.rmtree(index / "cache")
        assert bot.reply("closing time?").text == "5pm"
        bot.entries.add("do you allow dogs?", "Gladly")
        assert bot.reply("do you allow dogs?").text == "Gladly"


def test_two_builds_at_once_both_land_or_one_is_told_to_wait(tmp_path):
    sources = {"5pm": write_faq(tmp_path / "a.csv"), "Gladly": tmp_path / "b.csv"}
    sources["Gladly"].write_text("question,answer\ndo you allow dogs?,Gladly\n")

    def build(source):
        command = [*CHATBOT, "build", source, "--index", tmp_path / "index", "--minutes", "0"]
        return subprocess.run(command, capture_output=True, text=True)

    with ThreadPoolExecutor(2) as pool:
        results = list(pool.map(build, sources.values()))
    assert 0 in [result.returncode for result in results]
    for result, question, answer in zip(results, ["closing time?", "do you allow dogs?"], sources, strict=True):
        assert result.returncode == 0 or "nother build" in result.stderr, result.stderr
        assert (ask(tmp_path / "index", question) == answer) == (result.returncode == 0)


def test_a_build_waits_for_a_server_that_is_tidying_its_cache(index, tmp_path, monkeypatch):
    tidying, built = threading.Event(), threading.Event()

    def tidy_slowly(*arguments):
        tidying.set()
        built.wait(1)
        tidy_cache(*arguments)

    with Bot.open(index) as bot, ThreadPoolExecutor(1) as pool:
        monkeypatch.setattr("chatbot.serving.tidy_cache", tidy_slowly)
        refreshed = pool.submit(bot.refresh)
        assert tidying.wait(60)
        Bot.build([write_faq(tmp_path / "faq.csv", "6pm")], index, minutes=0).close()
        built.set()
        refreshed.result()
        assert bot.reply("closing time?").text == "6pm"


def test_an_answer_that_changes_in_the_middle_of_a_reply_is_still_found(index, monkeypatch):
    served = Retriever.served
    with Bot.open(index) as bot, Store.open(index) as other:

        def served_after_an_edit(*arguments):
            for entry in other.entries.giving("5pm"):
                other.entries.edit(entry.id, reply="6pm")
            return served(*arguments)

        monkeypatch.setattr(Retriever, "served", served_after_an_edit)
        assert bot.reply("closing time?").text == "6pm"


def test_eight_threads_chat_while_another_process_builds(index, tmp_path):
    (tmp_path / "more.csv").write_text("question,answer\n" + "".join(f"parcel {n},Shelf {n}\n" for n in range(300)))
    command = [*CHATBOT, "build", tmp_path / "more.csv", "--index", index, "--minutes", "0"]
    with Bot.open(index) as bot, subprocess.Popen(command) as build:

        def chat(visitor):
            replies = []
            while not replies or build.returncode is None:
                replies.append(bot.reply("closing time?", "c", visitor))
                with suppress(subprocess.TimeoutExpired):
                    build.wait(0.2)
            return replies

        with ThreadPoolExecutor(8) as pool:
            chats = dict(zip("abcdefgh", pool.map(chat, "abcdefgh"), strict=True))
        assert (build.returncode, bot.reply("parcel 173").text) == (0, "Shelf 173")
        for visitor, replies in chats.items():
            stored = [(exchange.number, exchange.reply) for exchange in bot.conversations.read("c", visitor)]
            assert (
                stored == [(reply.turn, reply.text) for reply in replies] == list(enumerate(["5pm"] * len(replies), 1))
            )


def test_a_build_on_a_full_disk_is_a_clear_error_and_leaves_the_old_bot(index, tmp_path):
    pytest.importorskip("resource")
    rows = "".join(f"parcel {n},Shelf {n}{' at the back' * 1000}\n" for n in range(12))
    (tmp_path / "faq.csv").write_text("question,answer\n" + rows)
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000)); "
    command = [*CHATBOT[:2], limit + CHATBOT[2], "build", tmp_path / "faq.csv", "--index", index, "--minutes", "0"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 1
    assert "Free some disk space" in result.stderr
    assert "Traceback" not in result.stderr
    assert ask(index, "closing time?") == "5pm"


@pytest.mark.skipif(sys.platform == "win32", reason="needs fork and SIGKILL")
def test_kills_at_random_moments_lose_nothing():
    command = [sys.executable, TESTS.parent / "benchmarks" / "crashes.py", "--kills", "4", "--seed", "1"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert (result.returncode, "4 kills, no loss" in result.stdout) == (0, True), result.stderr
