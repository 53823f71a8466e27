"""Texts' encodings and entries' features on disk, keyed by their content. Whatever is missing is computed again."""

import logging
import sqlite3
import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal

import msgpack
import numpy as np
import sqlite_utils
from cachetools import LRUCache

from chatbot.models import runtime
from chatbot.models.model import Model
from chatbot.models.reader import Reader
from chatbot.recall.encodings import Encoding, Sketch, encode_texts, sketches_of
from chatbot.recall.features import STEM, Features, make_features, texts_read
from chatbot.records import KINDS, Entry, Kind, Progress, chunks, digest
from chatbot.text.segmenting import strip_closing_marks

log = logging.getLogger(__name__)

Table = Literal["encodings", "features", "readings"]
Encodings = Mapping[tuple[Kind, str], Encoding]
_TABLES: tuple[Table, ...] = ("encodings", "features", "readings")
_RECENT_TEXTS = 4_000
_BATCH = 256
_DAMAGED = ("SQLITE_CORRUPT", "SQLITE_NOTADB", "SQLITE_IOERR_SHORT_READ")
_TYPES = [*map(np.dtype, ("i1", "u1", "<u2", "<i4", "<i8", "<u4", "<f2", "<f4")), STEM]
_PAGE_BYTES = 16_384  # a row of 2 KB wastes a quarter of a usual page


def _pack(arrays: Iterable[np.ndarray]) -> bytes:
    return msgpack.packb([(each.shape, _TYPES.index(each.dtype), each.tobytes()) for each in arrays])


def _unpack(blob: bytes) -> list[np.ndarray]:
    return [np.ndarray(shape, _TYPES[type_], content) for shape, type_, content in msgpack.unpackb(blob)]


class Cache:
    """With no path it lives in memory. Threads may ask for `encodings` at any time, and for the rest in turn."""

    def __init__(self, model: Model, path: Path | None = None) -> None:
        self.model, self._path = model, path
        self._connection: sqlite3.Connection | None = None
        self._lock = threading.RLock()
        self._recent: LRUCache[tuple[Kind, str], Encoding] = LRUCache(_RECENT_TEXTS)
        self._later = ThreadPoolExecutor(1, "encode ahead")  # its thread starts on first use

    def remember(self, encodings: Encodings) -> None:
        """Take over encodings that this model made, or one that differs only in its policy and judge."""
        self._recent = LRUCache(len(encodings) + _RECENT_TEXTS)
        self._recent.update(encodings)

    def close(self) -> None:
        with self._lock:
            if self._connection:
                self._connection.close()
            self._connection = None

    def encodings(self, kind: Kind, texts: Sequence[str]) -> list[Encoding]:
        """Nothing is written to disk, so visitors' words never are."""
        with self._lock:
            found = {text: self._recent[kind, text] for text in texts if (kind, text) in self._recent}
        keys = {digest(kind, text): text for text in texts if text not in found}
        if kind == "faq":
            found |= {keys[key]: Encoding(*_unpack(blob)) for key, blob in self._read("encodings", list(keys))}
        # The word model reads texts of one length together.
        for chunk in chunks(sorted((text for text in keys.values() if text not in found), key=len), _BATCH):
            found.update(zip(chunk, encode_texts(self.model, kind, chunk), strict=True))
        with self._lock:
            self._recent.update({(kind, text): found[text] for text in keys.values()})
        return [found[text] for text in texts]

    def encode_later(self, turn: str) -> None:
        """Encode a turn of a conversation in the background, for the message that will follow it."""
        with suppress(RuntimeError):  # Python is exiting
            self._later.submit(runtime.threads(1)(self.encodings), "log", [turn])

    def sketches(self, replies: Sequence[str]) -> list[Sketch]:
        keys = {digest("log", reply): reply for reply in replies}
        found = {keys[key]: Sketch(*_unpack(blob)) for key, blob in self._read("encodings", list(keys))}
        if missing := [reply for reply in keys.values() if reply not in found]:
            found.update(zip(missing, sketches_of(self.model, self.encodings("log", missing)), strict=True))
        return [found[reply] for reply in replies]

    def lacking(self, digests: Sequence[int]) -> list[int]:
        """Those whose features are not stored."""
        query = "SELECT j.value FROM json_each(?) j WHERE EXISTS (SELECT 1 FROM features WHERE key = j.value)"
        stored = {key for (key,) in self._run(query, [str(list(digests))])}
        return [key for key in digests if key not in stored]

    def stored(self, digests: Sequence[int]) -> dict[int, Features]:
        return {key: Features(*_unpack(blob)) for key, blob in self._read("features", digests)}

    def features(self, entries: dict[int, Entry]) -> dict[int, Features]:
        """By digest."""
        found = self.stored(list(entries))
        for kind in KINDS:
            for chunk in chunks([key for key in entries if key not in found and entries[key].kind == kind], _BATCH):
                missing = [entries[key] for key in chunk]
                texts = list(dict.fromkeys(text for entry in missing for text in texts_read(entry)))
                encodings = dict(zip(texts, self.encodings(kind, texts), strict=True))
                self._write(
                    "encodings", [(digest(kind, text), _pack(each)) for text, each in self._kept(missing, encodings)]
                )
                found.update(zip(chunk, make_features(self.model, missing, encodings), strict=True))
                self._write("features", [(key, _pack(found[key])) for key in chunk])
        return found

    def _kept(self, entries: list[Entry], encodings: dict[str, Encoding]) -> Iterable[tuple[str, Encoding | Sketch]]:
        """What IMN may read of these entries as candidates."""
        if entries[0].kind == "faq":
            return encodings.items()
        replies = {entry.reply: encodings[entry.reply] for entry in entries}
        return zip(replies, sketches_of(self.model, list(replies.values())), strict=True)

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
            found.update(zip(chunk, reader.read([*map(strip_closing_marks, questions(chunk))]), strict=True))
            self._write("readings", [(key, found[key].tobytes()) for key in chunk])
            progress("Reading the questions", len(found), len(digests))
        return found

    def fill(self, entries: Sequence[Entry], progress: Progress) -> None:
        """Encode entries in their order, which keeps a dialogue's turns together. A stopped build resumes here."""
        for number, chunk in enumerate(chunks(entries, _BATCH)):
            self.features({entry.digest: entry for entry in chunk})
            progress("Encoding", number * _BATCH + len(chunk), len(entries))

    def keep_only(self, digests: np.ndarray) -> None:
        """Erase every other entry's features, its reading, and its texts' encodings."""
        keys = self._run("SELECT key FROM features UNION ALL SELECT key FROM readings")
        stored = np.array([key for (key,) in keys], np.int64)
        gone = stored[~np.isin(stored, digests)].tolist()
        for chunk in chunks(gone, 1000):
            texts = {key for each in self.stored(chunk).values() for key in each.texts.tolist()}
            self._run("DELETE FROM encodings WHERE key = ?", many=[(key,) for key in texts])
            for table in ("readings", "features"):
                self._run(f"DELETE FROM {table} WHERE key = ?", many=[(key,) for key in chunk])
        if gone:
            with self._lock:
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
            with self._lock, self._connect() as connection:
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
            connection = sqlite3.connect(self._path or ":memory:", timeout=2, check_same_thread=False)
            self._connection = connection
            connection.execute(f"PRAGMA page_size = {_PAGE_BYTES}")
            for pragma in ("journal_mode = WAL", "synchronous = NORMAL", "secure_delete = ON", "cache_size = -8000"):
                connection.execute(f"PRAGMA {pragma}")
            database = sqlite_utils.Database(connection, execute_plugins=False)
            for name in _TABLES:
                table = database.table(name).create({"key": int, "value": bytes}, if_not_exists=True)
                table.create_index(["key"], unique=True, if_not_exists=True)
        return self._connection
