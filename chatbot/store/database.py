"""The seam between the store's logic and its two back ends.

Everything above it is SQL that SQLite and PostgreSQL both accept, with `?` for parameters.
"""

import threading
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from typing import Any

from chatbot.errors import ChatbotError, UnavailableError

Row = tuple[Any, ...]

_POOL_SIZE = 8
_LIST_LENGTH = 2_000  # values in one IN list; both back ends bound a statement's parameters


def marks(values: Collection[object]) -> str:
    return ",".join("?" * len(values))


class Connection(ABC):
    @abstractmethod
    def run(self, sql: str, *values: object) -> list[Row]:
        """Run one statement and give its rows, if it has any."""

    @abstractmethod
    def stream(self, sql: str, *values: object) -> Iterator[Row]:
        """The rows of a query too large to hold. Use it inside a transaction."""

    @abstractmethod
    def insert(self, table: str, columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None: ...

    @abstractmethod
    def define(self, sql: str) -> None:
        """Run a schema statement written with SQLite's type names."""

    @abstractmethod
    def has_table(self, name: str) -> bool: ...

    @abstractmethod
    def close(self) -> None: ...

    def run_in(self, sql: str, items: Iterable[object], *values: object) -> list[Row]:
        """Run a statement whose last condition is `IN ({})`, over any number of items."""
        pending, rows = list(items), []
        for start in range(0, len(pending), _LIST_LENGTH):
            chunk = pending[start : start + _LIST_LENGTH]
            rows += self.run(sql.format(marks(chunk)), *values, *chunk)
        return rows


class Database(ABC):
    """A thread-safe pool of connections to one part of the store. Each part has its own write lock."""

    driver_error: type[Exception]

    def __init__(self, name: str, wait: float) -> None:
        self.name = name  # safe to show
        self.wait = wait  # seconds that a writer waits for its turn
        self._idle: list[Connection] = []
        self._slots = threading.BoundedSemaphore(_POOL_SIZE)
        self._closed = False

    @abstractmethod
    def write(self, key: int | None = None) -> AbstractContextManager[Connection]:
        """A transaction that has the write lock from its start and is durable at its end.

        Writers that name different keys touch different rows, so a back end may let them overlap.
        """

    @abstractmethod
    def snapshot(self) -> AbstractContextManager[Connection]:
        """A read-only transaction that sees one moment and blocks no writer."""

    @abstractmethod
    def purge(self, rewrite: bool = False) -> None:
        """Remove deleted text from the files, as far as the back end allows.

        A row that once moved between pages may have left a copy. Only `rewrite`, which takes time in proportion to
        the whole part, removes those.
        """

    @abstractmethod
    def _connect(self) -> Connection: ...

    @abstractmethod
    def _explain(self, error: Exception) -> ChatbotError: ...

    def read(self, sql: str, *values: object) -> list[Row]:
        with self._connection(sql, *values) as (_, rows):
            return rows

    def close(self) -> None:
        self._closed = True
        while connection := self._take():
            connection.close()

    def _busy(self) -> UnavailableError:
        return UnavailableError(f"{self.name} is busy with another change, such as an import. Try again shortly.")

    def _take(self) -> Connection | None:
        with suppress(IndexError):
            return self._idle.pop()
        return None

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[Connection]:
        with self._connection(begin) as (connection, _):
            try:
                yield connection
            except BaseException:
                with suppress(self.driver_error):
                    connection.run("ROLLBACK")
                raise
            connection.run("COMMIT")

    @contextmanager
    def _connection(self, sql: str, *values: object) -> Iterator[tuple[Connection, list[Row]]]:
        """Lend a connection that has just run `sql`, which must be safe to repeat."""
        if self._closed:
            raise ChatbotError("This bot is closed. Open it again with Bot.open.")
        if not self._slots.acquire(timeout=self.wait):
            raise self._busy()
        try:
            connection, rows = self._start(sql, values)
            try:
                yield connection, rows
            except BaseException:
                connection.close()
                raise
            self._idle.append(connection)
            if self._closed:
                self.close()
        except self.driver_error as error:
            raise self._explain(error) from None  # the driver's own message may quote the password
        finally:
            self._slots.release()

    def _start(self, sql: str, values: Sequence[object]) -> tuple[Connection, list[Row]]:
        while True:
            pooled = self._take()
            connection = pooled or self._connect()
            try:
                return connection, connection.run(sql, *values)
            except BaseException as error:
                stale = pooled is not None and self._is_lost(connection, error)
                connection.close()
                if not stale:
                    raise

    def _is_lost(self, connection: Connection, error: BaseException) -> bool:
        """Whether the connection died while idle, as when its server restarts."""
        return False
