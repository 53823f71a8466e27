"""Worker processes: when they start, what they answer, and how they end."""

# Fixtures are imported, and then named as arguments.
# ruff: noqa: F811
import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import pytest
from web_support import FAQ, build_shop, eventually, index, post_message, shop, write_faq  # noqa: F401

from chatbot import Bot, ChatbotError, capacity, dispatching
from chatbot.serving import Serving
from chatbot.worker import Worker

CLOSING = "When do you close?"
linux = pytest.mark.skipif(sys.platform != "linux", reason="it finds processes in /proc")


@contextmanager
def crowd(ask, size=4):
    """Visitors who ask back to back. Gives their answers so far, and raises their first error at the end."""
    answers, over = [], threading.Event()

    def visit():
        while not over.is_set():
            answers.append(ask())

    with ThreadPoolExecutor(size) as pool:
        visits = [pool.submit(visit) for _ in range(size)]
        try:
            yield answers
        finally:
            over.set()
    for each in visits:
        each.result()


def start_worker(bot):
    with crowd(lambda: bot.answer([CLOSING])):
        eventually(lambda: bot._dispatcher._workers)
        process = bot._dispatcher._workers[0]._process
    eventually(lambda: bot._dispatcher.processes == 2)
    return process


@contextmanager
def held_up(bot):
    """The bot's own process is stuck on one visitor, so only a worker can answer the others."""
    with ThreadPoolExecutor(1) as visitor, bot._serving._turn():
        visitor.submit(bot.answer, ["hello"])
        eventually(lambda: bot._dispatcher._live.busy)
        yield


def by_worker(bot, *history):
    with held_up(bot):
        return bot.answer(history)


@pytest.fixture(autouse=True)
def _eager(monkeypatch):
    monkeypatch.setattr(dispatching, "CROWDED_SECONDS", 0.1)
    monkeypatch.setattr(dispatching, "RETRY_SECONDS", 0)


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    with Bot.open(build_shop(tmp_path_factory.mktemp("workers")), workers=2) as bot:
        yield bot


@pytest.fixture
def pair(shared):
    """A bot with one worker beside it."""
    if shared._dispatcher.processes == 1:
        start_worker(shared)
    return shared


def test_a_lone_visitor_and_a_short_batch_start_no_worker(index):
    with Bot.open(index, workers=2) as bot:
        assert {bot.reply(CLOSING, "one").text for _ in range(20)} == {FAQ[CLOSING]}
        assert [reply.text for reply in bot.answer_all([[CLOSING]] * 10)] == [FAQ[CLOSING]] * 10
        assert bot._dispatcher._keepers == 0


def test_a_long_batchs_worker_starts_while_the_bot_opens_and_ends_if_it_cannot(index, monkeypatch):
    begun = []
    monkeypatch.setattr(dispatching, "Worker", lambda *place: begun.append(Worker(*place)) or begun[-1])

    def fail(*_):
        eventually(lambda: begun)
        raise ChatbotError("damaged")

    with monkeypatch.context() as broken, pytest.raises(ChatbotError, match="damaged"):
        broken.setattr(Serving, "follow", fail)
        Bot.open(index, workers=2, batch=1000)
    eventually(lambda: begun[0]._process.returncode is not None)
    with Bot.open(index, workers=2, batch=1000) as bot:
        eventually(lambda: bot._dispatcher.processes == 2)
        assert (len(begun), by_worker(bot, CLOSING).text) == (2, FAQ[CLOSING])


def test_a_worker_gives_the_answers_of_the_bots_own_process(pair):
    histories = [["what time do you shut"], ["I want a tent", "We have those", "what does it cost?"], ["怎么改地址"]]
    theirs, ours = [by_worker(pair, *each) for each in histories], [pair.answer(each) for each in histories]
    assert [reply.message for reply in theirs] == [reply.message for reply in ours]
    assert [reply.confidence for reply in theirs] == pytest.approx([reply.confidence for reply in ours], abs=1e-4)
    assert theirs[1].candidates[0].entry == ours[1].candidates[0].entry


def test_a_conversation_stays_with_the_process_that_began_it(pair):
    with held_up(pair):
        pair.reply("I want a kayak for Sunday", "trip")
    assert pair.reply("how much is that one?", "trip").text == "30 a day"
    pair.reply("I want a tent for Monday", "other")
    encoded = {text for _, text in pair._serving.retriever.cache._recent}
    assert ("how much is that one?" in encoded, "I want a tent for Monday" in encoded) == (False, True)


def test_edits_rebuilds_and_erasure_reach_a_worker_by_its_next_reply(pair, tmp_path):
    Bot.build([write_faq(tmp_path / "new.csv", {"Do you wax skis?": "On Mondays."})], pair.index, minutes=0).close()
    [entry] = [each.entry for each in by_worker(pair, "Do you wax skis?").candidates[:1]]
    assert entry.reply == "On Mondays."
    pair.store.configure(decline_en="No idea.")
    assert by_worker(pair, "what is the capital of Peru").message == "No idea."
    assert pair._serving.retriever.cache.stored([entry.digest])
    pair.entries.delete(entry.id)
    pair.refresh()
    assert entry.reply not in [each.text for each in by_worker(pair, "Do you wax skis?").candidates]
    assert not pair._serving.retriever.cache.stored([entry.digest])


def test_a_batch_keeps_its_order_and_a_killed_worker_costs_no_answer(pair, monkeypatch, caplog):
    monkeypatch.setattr(dispatching, "CHUNK", 4)
    monkeypatch.setattr(dispatching, "RETRY_SECONDS", 600)
    process, lane = pair._dispatcher._workers[0]._process, pair._dispatcher._ready[0]
    with crowd(lambda: pair.answer([CLOSING]).text) as answers:
        replies = pair.answer_all([question] for question in [*FAQ] * 8)
        first = next(replies)
        eventually(lambda: lane.busy)
        process.kill()
        assert [reply.text for reply in (first, *replies)] == [*FAQ.values()] * 8
        eventually(lambda: not pair._dispatcher._workers)
    assert set(answers) == {FAQ[CLOSING]}
    assert "A worker process failed" in caplog.text
    pair._dispatcher._next_start = 0


def test_a_lost_worker_is_replaced_and_an_idle_one_stops(index, monkeypatch, caplog):
    monkeypatch.setattr(dispatching, "IDLE_SECONDS", 1)
    with Bot.open(index, workers=2) as bot:
        with monkeypatch.context() as broken, crowd(lambda: bot.answer([CLOSING]).text) as answers:
            broken.setattr(sys, "executable", str(index / "no-python"))
            eventually(lambda: "A worker process failed" in caplog.text)
        assert set(answers) == {FAQ[CLOSING]}
        process = start_worker(bot)
        eventually(lambda: process.returncode is not None)
        assert (bot._dispatcher.processes, bot.answer([CLOSING]).text) == (1, FAQ[CLOSING])


def test_no_worker_starts_without_the_memory_for_it(index, monkeypatch, caplog):
    monkeypatch.setattr(capacity, "has_memory_for", lambda count: False)
    with Bot.open(index, workers=2) as bot, caplog.at_level("INFO"), crowd(lambda: bot.answer([CLOSING])):
        eventually(lambda: "no memory for another worker" in caplog.text)
        assert bot._dispatcher._keepers == 0


def test_a_fault_in_one_reply_fails_none_that_was_read_with_it(index, monkeypatch):
    answer = Serving.answer
    monkeypatch.setattr(Serving, "answer", lambda self, each: 1 / 0 if ["fault"] in each else answer(self, each))
    with Bot.open(index) as bot, ThreadPoolExecutor(2) as visitors:
        with held_up(bot):
            bad, good = (visitors.submit(bot.answer, [text]) for text in ("fault", CLOSING))
            eventually(lambda: len(bot._dispatcher._messages) == 2)
        assert (type(bad.exception()), good.result().text) == (ZeroDivisionError, FAQ[CLOSING])


def test_a_closed_bot_and_a_bad_count_are_errors(index):
    with pytest.raises(ChatbotError, match="workers must be"):
        Bot.open(index, workers=0)
    bot = Bot.open(index, workers=2)
    bot.close()
    for ask in (lambda: bot.answer([CLOSING]), lambda: list(bot.answer_all([[CLOSING]]))):
        with pytest.raises(ChatbotError, match="closed"):
            ask()


SCRIPT = """
import itertools, sys
from chatbot import Bot
print("begun")
bot = Bot.open(sys.argv[1], workers=2)
for reply in bot.answer_all(itertools.repeat(["When do you close?"])):
    if bot._dispatcher.processes == 2:
        break
print(reply.text)
"""


def test_a_script_needs_no_main_guard_and_no_close(index, tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT)
    # A worker shares stderr, so this waits for it too.
    done = subprocess.run([sys.executable, tmp_path / "script.py", index], capture_output=True, text=True, timeout=120)
    assert (done.returncode, done.stdout.splitlines(), done.stderr) == (0, ["begun", FAQ[CLOSING]], "")


def children(pid):
    found = []
    for path in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):
            found += [path] * (path.read_text().rpartition(")")[2].split()[1] == str(pid))
    return found


@linux
@pytest.mark.parametrize(("sent", "status"), [("SIGINT", 0), ("SIGKILL", -9)])
def test_a_server_under_load_starts_a_worker_that_ends_with_it(index, sent, status):
    command = [sys.executable, "-m", "chatbot", "serve", "--index", index, "--port", "0", "--workers", "2"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, start_new_session=True) as server:
        try:
            url, _, _ = (server.stderr.readline().split()[-1] for _ in range(3))
            with (
                httpx.Client(base_url=url, trust_env=False, timeout=60) as client,
                crowd(lambda: post_message(client, CLOSING, str(threading.get_ident())).json()["text"]) as answers,
            ):
                eventually(lambda: children(server.pid))
        finally:
            os.killpg(server.pid, getattr(signal, sent))  # as a terminal sends Ctrl-C
        assert server.communicate(timeout=60) == (None, "")  # the worker has let go of stderr too
    assert (server.returncode, set(answers)) == (status, {FAQ[CLOSING]})


@pytest.mark.parametrize(
    ("groups", "files", "fit"),
    [
        ("0::/", {}, 5),
        ("0::/", {"memory.max": "max", "memory.current": 1e9}, 5),
        ("0::/", {"memory.max": 2e9, "memory.current": 1.2e9, "memory.stat": "inactive_file 0"}, 0),
        ("0::/a/b", {"a/memory.max": 2e9, "a/memory.current": 2e9, "a/memory.stat": "inactive_file 1600000000"}, 1),
        (
            "4:memory:/docker/1",
            {
                "memory/memory.limit_in_bytes": 4.2e9,
                "memory/memory.usage_in_bytes": 1e9,
                "memory/memory.stat": "inactive_file 9000000000\ntotal_inactive_file 0",
            },
            2,
        ),
    ],
)
def test_a_containers_limit_counts_as_well_as_the_free_memory(tmp_path, groups, files, fit):
    assert capacity.has_memory_for(64, tmp_path)  # not Linux
    known = {"proc/self/status": "VmRSS:\t1000000 kB", "proc/meminfo": "MemAvailable: 8000000 kB"}
    known |= {"proc/self/cgroup": groups} | {f"sys/fs/cgroup/{name}": content for name, content in files.items()}
    for name, content in known.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(content if isinstance(content, str) else f"{content:.0f}")
    assert sum(capacity.has_memory_for(count, tmp_path) for count in range(1, 9)) == fit
