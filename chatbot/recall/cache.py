"""Encoded messages and entry profiles on disk, keyed by their content. Whatever is missing is computed again."""

import logging
import sqlite3
from collections import OrderedDict
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal

import numpy as np
import sqlite_utils

from chatbot.models.model import Model
from chatbot.models.reader import Reader
from chatbot.recall.messages import Message, read_messages
from chatbot.recall.profiles import Profile, make_profiles, turns_read
from chatbot.records import Entry, Progress, chunks, digest
from chatbot.text.segmenting import unclosed

log = logging.getLogger(__name__)

Table = Literal["messages", "profiles", "readings"]
_TABLES: tuple[Table, ...] = ("messages", "profiles", "readings")
_RECENT_MESSAGES = 4_000
_BATCH = 256
_DAMAGED = ("SQLITE_CORRUPT", "SQLITE_NOTADB", "SQLITE_IOERR_SHORT_READ")


class Cache:
    """Not thread-safe. With no path it lives in memory."""

    def __init__(self, model: Model, path: Path | None = None) -> None:
        self.model, self._path = model, path
        self._connection: sqlite3.Connection | None = None
        self._recent: OrderedDict[str, Message] = OrderedDict()

    def close(self) -> None:
        if self._connection:
            self._connection.close()
        self._connection = None

    def messages(self, texts: Sequence[str], *, keep: bool = False) -> list[Message]:
        """Only with `keep` is anything written to disk, so visitors' words never are."""
        found = {text: self._recent[text] for text in texts if text in self._recent and not keep}
        keys = {digest(text): text for text in texts if text not in found}
        found |= {keys[key]: Message.unpack(blob) for key, blob in self._read("messages", list(keys))}
        for chunk in chunks([text for text in keys.values() if text not in found], _BATCH):
            found.update(zip(chunk, read_messages(self.model, chunk), strict=True))
            if keep:
                self._write("messages", [(digest(text), found[text].pack()) for text in chunk])
        if not keep:
            for text, message in found.items():
                self._recent[text] = message
                self._recent.move_to_end(text)
            while len(self._recent) > _RECENT_MESSAGES:
                self._recent.popitem(last=False)
        return [found[text] for text in texts]

    def stored(self, digests: Sequence[int]) -> dict[int, Profile]:
        return {key: Profile.unpack(blob) for key, blob in self._read("profiles", digests)}

    def profiles(self, entries: dict[int, Entry]) -> dict[int, Profile]:
        """The profile of each entry, by digest."""
        found = self.stored(list(entries))
        for chunk in chunks([key for key in entries if key not in found], _BATCH):
            missing = [entries[key] for key in chunk]
            texts = list(dict.fromkeys(text for entry in missing for text in (*turns_read(entry), entry.reply)))
            messages = dict(zip(texts, self.messages(texts, keep=True), strict=True))
            found.update(zip(chunk, make_profiles(self.model, missing, messages), strict=True))
            self._write("profiles", [(key, found[key].pack()) for key in chunk])
        return found

    def readings(
        self,
        reader: Reader,
        digests: Sequence[int],
        questions: Callable[[Sequence[int]], list[str]],
        progress: Progress,
    ) -> dict[int, np.ndarray]:
        """The second reader's vector of each entry's question, by digest."""
        found = {key: np.frombuffer(blob, np.int8) for key, blob in self._read("readings", digests)}
        for chunk in chunks([key for key in digests if key not in found], _BATCH):
            begun = [reader.begin(unclosed(question)) for question in questions(chunk)]
            found.update(zip(chunk, (each.result() for each in begun), strict=True))
            self._write("readings", [(key, found[key].tobytes()) for key in chunk])
            progress("Reading the questions", len(found), len(digests))
        return found

    def fill(self, entries: Sequence[Entry], progress: Progress) -> None:
        """Encode entries in their order, which keeps a dialogue's turns together. A stopped build resumes here."""
        for number, chunk in enumerate(chunks(entries, _BATCH)):
            self.profiles({entry.digest: entry for entry in chunk})
            progress("Encoding", number * _BATCH + len(chunk), len(entries))

    def keep_only(self, digests: np.ndarray) -> None:
        """Erase every other profile, its reading, and the messages that it was made from."""
        keys = self._run("SELECT key FROM profiles UNION ALL SELECT key FROM readings")
        gone = np.setdiff1d(np.array([key for (key,) in keys], np.int64), digests).tolist()
        for chunk in chunks(gone, 1000):
            texts = {key for profile in self.stored(chunk).values() for key in profile.texts.tolist()}
            self._run("DELETE FROM messages WHERE key = ?", many=[(key,) for key in texts])
            for table in ("readings", "profiles"):
                self._run(f"DELETE FROM {table} WHERE key = ?", many=[(key,) for key in chunk])
        if gone:
            self._recent.clear()
            self._run("PRAGMA wal_checkpoint(TRUNCATE)")

    def _read(self, table: Table, keys: Sequence[int]) -> list[tuple[int, bytes]]:
        query = f"SELECT key, value FROM {table} WHERE key IN (SELECT value FROM json_each(?))"
        return self._run(query, [str(list(keys))]) if keys else []

    def _write(self, table: Table, rows: list[tuple[int, bytes]]) -> None:
        self._run(f"INSERT OR IGNORE INTO {table} (key, value) VALUES (?, ?)", many=rows)

    def _run(self, sql: str, values: Sequence[Any] = (), many: Iterable[Sequence[Any]] | None = None) -> list[Any]:
        """A cache that cannot be read or written costs time, never an answer."""
        try:
            with self._connect() as connection:
                return (
                    connection.execute(sql, values) if many is None else connection.executemany(sql, many)
                ).fetchall()
        except (sqlite3.Error, OSError) as error:
            log.debug("The cache %s failed: %s", self._path, error)
            self.close()
            if self._path and getattr(error, "sqlite_errorname", "") in _DAMAGED:
                for suffix in ("", "-wal", "-shm"):
                    with suppress(OSError):
                        Path(f"{self._path}{suffix}").unlink()
            return []

    def _connect(self) -> sqlite3.Connection:
        if self._connection is None:
            if self._path:
                self._path.parent.mkdir(parents=True, exist_ok=True)
            connection = sqlite3.connect(self._path or ":memory:", 2, check_same_thread=False)
            self._connection = connection
            for pragma in ("journal_mode = WAL", "synchronous = NORMAL", "secure_delete = ON", "cache_size = -32000"):
                connection.execute(f"PRAGMA {pragma}")
            database = sqlite_utils.Database(connection, execute_plugins=False)
            for name in _TABLES:
                table = database.table(name).create({"key": int, "value": bytes}, if_not_exists=True)
                table.create_index(["key"], unique=True, if_not_exists=True)
        return self._connection
