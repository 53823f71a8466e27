"""The default back end: one SQLite file for each part of the store."""

import logging
import sqlite3
import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

import sqlite_utils

from chatbot.errors import ChatbotError, UnavailableError
from chatbot.store.database import Connection, Database, Row, marks

_PURGE_SECONDS = 10.0
_PAUSE_SECONDS = 0.01


def _code(error: Exception) -> int:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF


class SqliteConnection(Connection):
    def __init__(self, path: Path, wait: float) -> None:
        # The pool hands a connection to one thread at a time, and every transaction is begun explicitly.
        driver = sqlite3.connect(path, timeout=wait, isolation_level=None, check_same_thread=False)
        self._db = sqlite_utils.Database(driver, recursive_triggers=False, execute_plugins=False)
        try:
            for pragma in ("secure_delete = ON", "synchronous = FULL", "trusted_schema = OFF"):
                self.run(f"PRAGMA {pragma}")
            self._enable_wal(time.monotonic() + wait)
        except BaseException:
            self.close()
            raise

    def _enable_wal(self, deadline: float) -> None:
        # When two processes create the file at once, SQLite fails one of them without waiting.
        while True:
            try:
                return self._db.enable_wal()
            except sqlite3.OperationalError as error:
                if _code(error) != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                    raise
                time.sleep(_PAUSE_SECONDS)

    def run(self, sql: str, *values: object) -> list[Row]:
        return self._db.execute(sql, values).fetchall()

    def stream(self, sql: str, *values: object) -> Iterator[Row]:
        return self._db.execute(sql, values)

    def insert(self, table: str, columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
        self._db.conn.executemany(f"INSERT INTO {table} ({', '.join(columns)}) VALUES ({marks(columns)})", rows)

    def define(self, sql: str) -> None:
        self.run(sql)

    def has_table(self, name: str) -> bool:
        return name in self._db.table_names()

    def close(self) -> None:
        self._db.close()


class Sqlite(Database):
    driver_error = sqlite3.Error

    def __init__(self, path: Path, wait: float) -> None:
        super().__init__(str(path), wait)
        if sqlite3.sqlite_version_info < (3, 35):  # which added RETURNING
            raise ChatbotError(
                f"This Python has SQLite {sqlite3.sqlite_version}, and a bot needs 3.35 or later. "
                "Update the system's SQLite, or use a Python that brings its own, as conda's does."
            )
        self._path = path.absolute()
        # SQLite's waiting writers poll, so some starve. Threads of one process queue here instead.
        self._writer = threading.Lock()
        try:
            if not path.exists():
                path.parent.mkdir(parents=True, exist_ok=True)
                path.touch(mode=0o600)  # it will hold visitors' words or the owner's secret
        except OSError as error:
            raise ChatbotError(f"Cannot create {path}: {error.strerror}. Name a folder that you can write.") from None

    @contextmanager
    def write(self, key: int | None = None) -> Iterator[Connection]:
        # A deferred transaction that reads and then writes would fail at once instead of waiting.
        with self._turn(), self._transaction("BEGIN IMMEDIATE") as connection:
            yield connection

    def snapshot(self) -> AbstractContextManager[Connection]:
        return self._transaction("BEGIN")

    def purge(self, rewrite: bool = False) -> None:
        try:
            if rewrite:
                with self._turn():
                    self.read("VACUUM")
            deadline = time.monotonic() + _PURGE_SECONDS
            while not self._empty_log():
                if time.monotonic() > deadline:
                    raise self._busy()
                time.sleep(_PAUSE_SECONDS)
        except UnavailableError as error:  # the change itself is committed, so its caller must not see a failure
            logging.getLogger(__name__).warning("Old text may stay in the files until the next deletion. %s", error)

    def _empty_log(self) -> bool:
        # The write-ahead log keeps old copies of pages.
        # A checkpoint shuts writers out while it waits for readers, so each try is brief.
        with self._turn(), self._connection("PRAGMA busy_timeout = 100") as (connection, _):
            [(blocked, _, _)] = connection.run("PRAGMA wal_checkpoint(TRUNCATE)")
            connection.run(f"PRAGMA busy_timeout = {round(self.wait * 1000)}")
        return not blocked

    @contextmanager
    def _turn(self) -> Iterator[None]:
        if not self._writer.acquire(timeout=self.wait):
            raise self._busy()
        try:
            yield
        finally:
            self._writer.release()

    def _connect(self) -> Connection:
        return SqliteConnection(self._path, self.wait)

    def _explain(self, error: Exception) -> ChatbotError:
        match _code(error):
            case sqlite3.SQLITE_BUSY | sqlite3.SQLITE_LOCKED | sqlite3.SQLITE_PROTOCOL:
                return self._busy()
            case sqlite3.SQLITE_FULL | sqlite3.SQLITE_IOERR:
                return UnavailableError(f"Cannot write {self.name}: {error}. Free some disk space and try again.")
            case sqlite3.SQLITE_CANTOPEN | sqlite3.SQLITE_READONLY | sqlite3.SQLITE_PERM:
                return ChatbotError(f"Cannot use {self.name}: {error}. Check that you can write it and its folder.")
        return ChatbotError(
            f"{self.name} is damaged or is not a bot's database ({error}). "
            "Move it away, then run `chatbot restore` with a backup or build the bot again."
        )
