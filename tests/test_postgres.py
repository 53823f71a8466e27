"""The store on a real PostgreSQL that this module starts. The back-end-neutral tests of the store run here again."""

# ruff: noqa: F403
import os
import secrets
import shutil
import socket
import sqlite3
import subprocess
import tempfile
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from pathlib import Path

import pytest
from store_support import DECLINED, faq, pairs
from test_privacy import *
from test_store_conversations import *
from test_store_conversations import everything
from test_store_edits import *
from test_store_imports import *
from test_stored_formats import SHOP, check_shop
from typer.testing import CliRunner

from chatbot import Bot
from chatbot.cli.main import app
from chatbot.errors import ChatbotError, UnavailableError
from chatbot.store import schema
from chatbot.store.store import Store

psycopg = pytest.importorskip("psycopg", reason="PostgreSQL tests need the `postgres` extra")

PASSWORD = "correct-horse-9"


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class Server:
    def __init__(self, programs, folder):
        self.programs, self.folder, self.port = programs, folder, free_port()
        self.user = "postgres" if os.geteuid() == 0 else None  # PostgreSQL refuses to run as root
        (folder / "password").write_text(PASSWORD)
        if self.user:
            for path in (folder, folder / "password"):
                shutil.chown(path, self.user)
        self.run("initdb", "-U", "owner", "--pwfile=password", "-A", "scram-sha-256", "-E", "UTF8", "--no-locale", "-N")

    def run(self, program, *arguments):
        command = [self.programs / program, "-D", "data", *arguments]
        subprocess.run(command, cwd=self.folder, user=self.user, check=True, stdout=subprocess.DEVNULL)

    def start(self):
        options = f"-p {self.port} -h 127.0.0.1 -k '' -c shared_buffers=16MB"
        self.run("pg_ctl", "start", "--wait", "-l", "log", "-o", options)

    def crash(self):
        self.run("pg_ctl", "stop", "--wait", "-m", "immediate")

    @contextmanager
    def down(self):
        self.crash()
        try:
            yield
        finally:
            self.start()

    def url(self, name):
        return f"postgresql://owner:{PASSWORD}@127.0.0.1:{self.port}/{name}"


@pytest.fixture(scope="module")
def postgres():
    found = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb")) or [shutil.which("initdb")]
    if not found[-1]:
        pytest.skip("PostgreSQL is not installed (on Debian: apt-get install postgresql)")
    with tempfile.TemporaryDirectory() as folder:  # pytest's own folders are closed to the postgres user
        server = Server(Path(found[-1]).parent, Path(folder))
        server.start()
        yield server
        server.crash()


@pytest.fixture
def database(postgres):
    name = f"bot_{secrets.token_hex(4)}"
    with psycopg.connect(postgres.url("postgres"), autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
    yield postgres.url(name)
    with psycopg.connect(postgres.url("postgres"), autocommit=True) as connection:
        connection.execute(f"DROP DATABASE {name} WITH (FORCE)")


def test_format_1_is_migrated(database, index, tmp_path):
    from chatbot.store.postgres import Postgres

    shutil.copytree(SHOP, tmp_path / "shop")
    for part in (schema.BOT, schema.CONVERSATIONS):
        with (
            closing(Postgres(database, part.name, 5)) as there,
            closing(sqlite3.connect(tmp_path / "shop" / part.file)) as old,
        ):
            schema.migrate(there, replace(part, migrations=part.migrations[:1]))
            with there.write() as connection:
                for (table,) in old.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall():
                    stored = old.execute(f"SELECT * FROM {table}")
                    connection.run(f"DELETE FROM {table}")
                    connection.insert(table, [column[0] for column in stored.description], stored)
    with Store.open(index, database) as store:
        check_shop(store)


def test_a_store_outlives_a_crash_of_the_database(store, postgres):
    store.entries.commit([faq("a.csv", ("closing time?", "5pm"))])
    store.conversations.append("c", "v", "one", DECLINED)
    with postgres.down(), pytest.raises(UnavailableError, match="Check the server") as refusal:
        store.state()
    assert PASSWORD not in str(refusal.value)
    assert store.conversations.append("c", "v", "two", DECLINED) == 2  # its pooled connection had died unnoticed
    assert pairs(store) == [("closing time?", "5pm")]


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://owner:hunter2@127.0.0.1:{port}/postgres",
        "postgresql://owner@127.0.0.1:{port}/postgres?password=hunter2",
        "postgresql://owner:a@hunter2@127.0.0.1:{port}/postgres",
        "postgresql://owner:a/hunter2@127.0.0.1:{port}/postgres",
        "postgresql://owner:hunter2%zz@127.0.0.1:{port}/postgres",
        "mysql://owner:hunter2@127.0.0.1:{port}/postgres",
    ],
)
def test_no_error_shows_the_password(postgres, index, url):
    with pytest.raises(ChatbotError, match="URL") as refusal:
        Store.open(index, url.format(port=postgres.port))
    assert "hunter2" not in str(refusal.value)


def test_one_command_moves_a_bot_to_postgres_and_back(database, tmp_path):
    with Store.open(tmp_path / "here", create=True) as store:
        store.entries.commit([faq("a.csv", ("营业时间?", "5pm"))], "model", {"weights": bytes(range(256))})
        store.conversations.append("c", "ann", "hi", DECLINED)
        before = everything(store)
    for places in [(tmp_path / "here", database), (database, tmp_path / "back")]:
        assert CliRunner().invoke(app, ["move", *map(str, places)]).exit_code == 0
    with Store.open(tmp_path / "unused", database) as there, Store.open(tmp_path / "back") as back:
        assert everything(there) == everything(back) == before


def test_two_servers_share_a_bot_and_lose_no_acknowledged_turn(database, postgres, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[1] / "benchmarks")
    from processes import Client, server

    (tmp_path / "faq.csv").write_text("question,answer\nclosing time?,5pm\nis there parking?,Behind the shop\n")
    Bot.build([tmp_path / "faq.csv"], tmp_path / "builder", minutes=0, database=database).close()
    with ExitStack() as stack:
        options = [(tmp_path / "log", "--database", database, "--index", tmp_path / name) for name in ("one", "two")]
        servers = [stack.enter_context(server(*each)) for each in options]
        one, two = (stack.enter_context(Client(port, "ann")) for _, port in servers)
        replies = [client.say("closing time?", "c") for client in (one, two, one, two)]

        [entry] = one.ok("GET", "/api/entries?q=closing")
        one.ok("PATCH", f"/api/entries/{entry['id']}", {"reply": "6pm"})
        replies += [client.say("closing time?", "c") for client in (two, one)]

        servers[0][0].kill()
        replies.append(two.say("closing time?", "c"))
        with postgres.down():
            status, refusal = two.call("POST", "/api/reply", {"text": "closing time?", "conversation": "c"})
            assert (status, PASSWORD in str(refusal)) == (503, False)
        replies.append(two.say("closing time?", "c"))

        expected = list(enumerate(["5pm"] * 4 + ["6pm"] * 4, 1))
        assert [(reply["turn"], reply["text"]) for reply in replies] == expected
        assert [(turn["turn"], turn["text"]) for turn in two.ok("GET", "/api/conversations/c")] == expected
    assert list(tmp_path.rglob("bot.db")) == []
