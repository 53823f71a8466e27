"""Fixtures and small inputs for the store's tests. `test_postgres.py` overrides `database` to run them again."""

from pathlib import Path

import pytest

from chatbot.records import Candidate, Entry, Reply, Source, digest
from chatbot.store.store import Store


@pytest.fixture
def database():
    return None


@pytest.fixture
def index(tmp_path):
    return tmp_path / "客服 机器人" / "索引"


@pytest.fixture
def store(index, database):
    with Store.open(index, database, create=True) as opened:
        yield opened


def faq(name, *pairs, first_row=2):
    entries = [Entry((q,), a, "faq", name, row) for row, (q, a) in enumerate(pairs, first_row)]
    return Source(name, "FAQ table", entries)


def log(name, *dialogues, trusted=True):
    entries = [
        Entry(tuple(turns[:n]), turns[n], "log", name, row, digest(*turns))
        for row, turns in enumerate(dialogues, 1)
        for n in range(1, len(turns), 2)
    ]
    return Source(name, "conversations", entries, trusted=trusted)


def pairs(store):
    return sorted((entry.question, entry.reply) for entry in store.entries.served())


def find(store, words):
    [entry] = store.entries.search(words)
    return entry


def answered(text, entry_id=7):
    return Reply(text, text, 0.9, (Candidate(Entry(("q",), text, id=entry_id), 0.9),))


DECLINED = Reply(None, "Sorry, I don't know.", 0.1, (), action="decline")


def files_holding(folder: Path, *texts: str) -> list[str]:
    """The files under `folder` whose bytes hold any of the texts."""
    contents = {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
    return sorted(path.name for path, data in contents.items() if any(text.encode() in data for text in texts))
