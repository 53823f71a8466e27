"""The SQLite files: erasure, formats, damage and a full disk."""

# Fixtures are imported, and then named as arguments.
# ruff: noqa: F811
import random
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest
from store_support import DECLINED, answered, database, faq, files_holding, find, index, log, pairs, store  # noqa: F401

from chatbot.errors import ChatbotError, UnavailableError
from chatbot.records import Reply
from chatbot.store import schema
from chatbot.store.copying import copy_bot
from chatbot.store.sqlite import Sqlite
from chatbot.store.store import Store

HOURS = ("closing time?", "5pm")


def test_a_deleted_entry_leaves_no_bytes_even_with_another_reader_open(store, index):
    private = ["my code is zq4417", "Code zq4417 is reset for 王小明", "thanks", "Bye"]
    store.entries.commit([log("chats", private)])
    store.conversations.append("c", "v", "reset it", answered(private[1]))
    with Store.open(index) as server:
        assert len(pairs(server)) == 2
        assert len(files_holding(index, "zq4417")) >= 2
        store.entries.delete(store.entries.giving(private[1])[0].id)
        assert files_holding(index, "zq4417", "王小明") == []


def test_deleting_erases_history_tests_and_what_conversations_quote(store, index):
    store.entries.commit([faq("a.csv", ("zqasked?", "zqfirst"), ("zqmerged?", "zqother"), HOURS)])
    entry = store.entries.merge(find(store, "zqasked").id, find(store, "zqmerged").id)
    store.conversations.append("c", "v", "hm", replace(answered("zqfirst"), matched="zqasked?"))
    store.conversations.append(
        "c", "v", "hm", Reply(None, "zqasked?", 0.3, (), ("zqasked?", HOURS[0]), action="clarify")
    )
    store.entries.teach(["zqtaught?"], "zqsecond", entry.id)
    store.entries.delete(entry.id)
    assert files_holding(index, "zq") == []
    assert [each.suggestions for each in store.conversations.read("c", "v")] == [(), (HOURS[0],)]


def test_rewriting_a_held_reply_erases_it_and_no_import_brings_it_back_as_context(store, index):
    chat = ["reset my code", "Your code is zq4417", "thanks", "Bye"]
    store.entries.commit([log("chats", chat, trusted=False)])
    store.entries.edit(store.entries.held()[0].id, reply="We sent you a new code")
    assert find(store, "Bye").history == ("reset my code", "We sent you a new code")
    store.entries.commit([log("chats", [*chat, "one more thing", "Go on"], trusted=True)])
    assert len(pairs(store)) == 3
    assert files_holding(index, "zq4417") == []


def test_a_removed_source_and_expired_conversations_leave_no_bytes(store, index):
    store.entries.commit([faq("a.csv", *((f"q {n}", f"zq{n}") for n in range(300))), faq("b.csv", HOURS)])
    store.conversations.append("c", "v", "my code is xk99", answered("zq7"))
    store.entries.remove_source("a.csv")
    assert files_holding(index, "zq7", "zq299") == []
    store.conversations.expire(0)
    assert files_holding(index, "xk99") == []


@pytest.mark.parametrize("seed", range(3))
def test_rows_that_moved_between_pages_leave_no_bytes(store, index, seed):
    """Inserts and deletes make SQLite shuffle rows among pages, and each move can leave a copy behind."""
    chance = random.Random(seed)

    def text(mark):
        return f"<{mark}>" * chance.randrange(1, 40)

    for number in range(6):
        store.entries.commit([faq(f"{number}.csv", *((text(f"e{number}.{n}"), "Yes") for n in range(100)))])
    short = store.entries.add("q", "b")
    for _ in range(600):
        name = f"c{chance.randrange(40)}"
        number = store.conversations.append(name, "v", text(name), chance.choice([DECLINED, answered("b")]))
        store.conversations.rate(name, "v", chance.randint(1, number), chance.choice([-1, 0, 1]))
    entries = store.entries.giving("Yes")
    chance.shuffle(entries)
    for position, conversation in enumerate(store.conversations.list("v")):
        doomed = entries[position::40]
        if position == 20:
            store.entries.delete(short.id)
        store.entries.delete(*(entry.id for entry in doomed))
        store.conversations.delete(conversation.name, "v")
        marks = [entry.question.partition(">")[0] + ">" for entry in doomed]
        assert files_holding(index, f"<{conversation.name}>", *marks) == []


def test_a_changed_row_rewrites_little_of_a_large_source(store, index):
    rows = [(f"where is parcel {n}", f"Parcel {n} is on shelf {n % 50}") for n in range(20_000)]
    store.entries.commit([faq("a.csv", *rows)])
    before = (index / "bot.db").read_bytes()
    rows[731] = (rows[731][0], "It is lost")
    store.entries.commit([faq("a.csv", *rows)])
    after = (index / "bot.db").read_bytes()
    assert 0 < sum(before[at : at + 4096] != after[at : at + 4096] for at in range(0, len(after), 4096)) < 30


def test_a_replys_queries_do_the_same_work_however_much_is_stored(store):
    def steps(part, call):
        counted = []
        with part.snapshot() as connection:  # the pool lends this same connection next
            connection._db.conn.set_progress_handler(lambda: counted.append(1), 1)
        call()
        return len(counted)

    def work():
        chats, digest = store.conversations, next(store.entries.served()).digest
        return [
            steps(store.chat_database, lambda: chats.recent("c", "v", 10)),
            steps(store.chat_database, lambda: chats.append("c", "v", "hi", DECLINED)),
            steps(store.bot_database, lambda: store.entries.by_digest([digest])),
        ]

    store.entries.commit([faq("a.csv", HOURS)])
    for _ in range(12):
        store.conversations.append("c", "v", "hi", DECLINED)
    small = work()
    store.entries.commit([faq("b.csv", *((f"q{n}", "a") for n in range(500)))])
    for number in range(300):
        store.conversations.append("c" if number % 2 else f"other {number}", "v", "hi", DECLINED)
    assert all(0 < large < 1.5 * little for large, little in zip(work(), small, strict=True))


@pytest.mark.parametrize("part", [schema.BOT, schema.CONVERSATIONS], ids=lambda part: part.name)
def test_a_newer_format_is_refused_by_name(store, index, part):
    store.entries.commit([])
    with closing(sqlite3.connect(index / part.file)) as connection, connection:
        connection.execute(f"UPDATE {part.version_table} SET version = 99")
    with pytest.raises(ChatbotError, match=rf"{part.file} is in format 99.*Upgrade"):
        Store.open(index)


def test_an_old_sqlite_is_named_and_the_bot_is_not_called_damaged(store, index, monkeypatch):
    store.entries.commit([])
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    monkeypatch.setattr(sqlite3, "sqlite_version", "3.34.1")
    with pytest.raises(ChatbotError, match=r"^This Python has SQLite 3\.34\.1, and a bot needs 3\.35"):
        Store.open(index)


def test_a_migration_runs_whole_or_not_at_all(store, index):
    store.entries.commit([faq("a.csv", HOURS)])
    step = "ALTER TABLE entries ADD COLUMN note TEXT"
    bot, current = store.bot_database, len(schema.BOT.migrations)
    with pytest.raises(ChatbotError):
        schema.migrate(bot, replace(schema.BOT, migrations=(*schema.BOT.migrations, (step, "NOT SQL"))))
    assert schema.version(bot, schema.BOT) == current
    later = replace(schema.BOT, migrations=(*schema.BOT.migrations, (step,)))
    schema.migrate(bot, later)
    assert (schema.version(bot, later), bot.read("SELECT reply, note FROM entries")) == (current + 1, [("5pm", None)])


def test_copies_cover_every_table_and_column(store):
    for part, stored in [(schema.BOT, store.bot_database), (schema.CONVERSATIONS, store.chat_database)]:
        tables = stored.read("SELECT name FROM sqlite_master WHERE type = 'table' AND name <> ?", part.version_table)
        columns = {name: tuple(row[1] for row in stored.read(f"PRAGMA table_info({name})")) for (name,) in tables}
        assert columns == part.columns


@pytest.mark.parametrize("damage", [lambda data: b"not a database" * 99, lambda data: data[: len(data) // 2]])
def test_a_damaged_database_gives_a_remedy_that_works(store, index, tmp_path, damage):
    store.entries.commit([faq("a.csv", HOURS)])
    store.conversations.append("c", "v", "hi", DECLINED)
    copy_bot(store, tmp_path / "backup")
    store.close()
    path = index / "bot.db"
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(ChatbotError, match=r"bot\.db is damaged.*Move it away.*restore"):
        Store.open(index)
    path.rename(tmp_path / "damaged.db")
    with Store.open(tmp_path / "backup") as backup:
        copy_bot(backup, index, conversations=False)
    with Store.open(index) as restored:
        assert (pairs(restored), len(restored.conversations.read("c", "v"))) == ([HOURS], 1)


def test_a_backup_of_a_damaged_bot_blames_that_bot_and_is_no_bot_itself(store, index, tmp_path):
    store.entries.commit([faq("a.csv", *((f"q{n}", "zq" * 50) for n in range(500)))])
    store.close()
    data = bytearray((index / "bot.db").read_bytes())
    page = data.rindex(b"zq" * 50) // 4096 * 4096
    data[page : page + 4096] = b"\xff" * 4096
    (index / "bot.db").write_bytes(data)
    with Store.open(index) as damaged, pytest.raises(ChatbotError, match=r"索引.bot\.db is damaged"):
        copy_bot(damaged, tmp_path / "backup")
    with pytest.raises(ChatbotError, match="no bot"):
        Store.open(tmp_path / "backup")


FULL_DISK = """
import resource, sys
from pathlib import Path
from store_support import DECLINED, faq  # noqa: F401
from chatbot.errors import UnavailableError
from chatbot.store.store import Store

store = Store.open(Path(sys.argv[1]))
resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, resource.RLIM_INFINITY))
try:
    store.entries.commit([faq("a.csv", *((f"q{n}", "a" * 200) for n in range(5000)))])
except UnavailableError as error:
    print(error)
try:
    for _ in range(1000):
        saved = store.conversations.append("c", "v", "x" * 5000, DECLINED)
except UnavailableError as error:
    print(error)
resource.setrlimit(resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
assert store.conversations.append("c", "v", "there is room again", DECLINED) == saved + 1
"""


def test_a_full_disk_is_a_clear_error_and_loses_nothing(store, index):
    pytest.importorskip("resource")
    store.entries.commit([faq("a.csv", HOURS)])
    command = [sys.executable, "-c", FULL_DISK, str(index)]
    result = subprocess.run(command, cwd=Path(__file__).parent, capture_output=True, text=True)
    assert (result.returncode, result.stdout.count("Free some disk space")) == (0, 2), result.stderr
    assert pairs(store) == [HOURS]


def test_a_writer_that_waits_too_long_is_told_to_try_again(store, index):
    with store.bot_database.write(), closing(Sqlite(index / "bot.db", wait=0.05)) as other:
        with pytest.raises(UnavailableError, match="busy"), other.write():
            pass
        assert other.read("SELECT built FROM state") == [(0,)]


def test_many_can_create_the_same_store_at_once(index):
    def build(number):
        with Store.open(index, create=True) as store:
            store.entries.commit([faq(f"{number}.csv", (f"q{number}", "a"))])

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(build, range(6)))
    with Store.open(index) as store:
        assert len(pairs(store)) == len(store.entries.sources()) == 6


def test_an_index_that_is_a_file_is_refused(tmp_path):
    (tmp_path / "faq.csv").write_text("q,a")
    with pytest.raises(ChatbotError, match="Cannot create"):
        Store.open(tmp_path / "faq.csv", create=True)
