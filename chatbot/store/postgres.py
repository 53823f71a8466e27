"""The back end that several servers share. Its tables live in the schema `chatbot`."""

import re
import secrets
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict

from chatbot.errors import ChatbotError, UnavailableError
from chatbot.records import digest
from chatbot.store.database import Connection, Database, Row

_TYPES = {"INTEGER": "BIGINT", "REAL": "DOUBLE PRECISION", "BLOB": "BYTEA", "WITHOUT ROWID": ""}
_LARGE_INSERT = 5_000

# The URL overrides these. Without them a server that vanishes would hang a request for minutes.
_DEFAULTS = {"connect_timeout": 5, "keepalives_idle": 10, "tcp_user_timeout": 20_000, "client_encoding": "utf8"}


def _placeholders(sql: str) -> bytes:
    return sql.replace("?", "%s").encode()


class PostgresConnection(Connection):
    def __init__(self, parameters: dict[str, Any], wait: float) -> None:
        self.driver = psycopg.connect(autocommit=True, **parameters)
        self.run(f"SET search_path = chatbot; SET jit = off; SET lock_timeout = {round(wait * 1000)}")

    def run(self, sql: str, *values: object) -> list[Row]:
        cursor = self.driver.execute(_placeholders(sql), values or None)
        return cursor.fetchall() if cursor.description else []

    def stream(self, sql: str, *values: object) -> Iterator[Row]:
        with self.driver.cursor(name=f"rows_{secrets.token_hex(4)}") as cursor:
            cursor.itersize = 5_000
            yield from cursor.execute(_placeholders(sql), values or None)

    def insert(self, table: str, columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
        with self.driver.cursor() as cursor:
            with cursor.copy(f"COPY {table} ({', '.join(columns)}) FROM STDIN".encode()) as copy:
                for row in rows:
                    copy.write_row(row)
            if cursor.rowcount >= _LARGE_INSERT:
                self.run(f"ANALYZE {table}")  # or queries are planned for the old size until autovacuum comes by

    def define(self, sql: str) -> None:
        if not self.run("SELECT 1 FROM pg_namespace WHERE nspname = 'chatbot'"):
            self.run("CREATE SCHEMA chatbot")
        self.run(re.sub("|".join(_TYPES), lambda name: _TYPES[name[0]], sql))

    def has_table(self, name: str) -> bool:
        return bool(self.run("SELECT 1 FROM pg_tables WHERE schemaname = 'chatbot' AND tablename = ?", name))

    def close(self) -> None:
        self.driver.close()


class Postgres(Database):
    driver_error = psycopg.Error

    def __init__(self, url: str, part: str, wait: float) -> None:
        try:
            given: dict[str, Any] = conninfo_to_dict(url)
        except (psycopg.Error, UnicodeError):
            given = {}
        # An unescaped @ or / in a password moves part of it into these fields, which messages show.
        place = "{}:{}/{}".format(given.get("host", ""), given.get("port", 5432), given.get("dbname", ""))
        if not given or "@" in place:
            raise ChatbotError(
                "The database URL is malformed. Write postgresql://USER:PASSWORD@HOST:PORT/NAME, "
                "and percent-encode any @ / ? or % in the password."
            )
        super().__init__(f"PostgreSQL at {place}", wait)
        self._parameters = _DEFAULTS | given
        self._lock = digest("chatbot", part)

    @contextmanager
    def write(self, key: int | None = None) -> Iterator[Connection]:
        with self._transaction("BEGIN ISOLATION LEVEL READ COMMITTED") as connection:
            if key is None:
                connection.run("SELECT pg_advisory_xact_lock(?)", self._lock)
            else:
                connection.run("SELECT pg_advisory_xact_lock_shared(?), pg_advisory_xact_lock(?)", self._lock, key)
            yield connection

    def snapshot(self) -> AbstractContextManager[Connection]:
        return self._transaction("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")

    def purge(self, rewrite: bool = False) -> None:
        """A client cannot reach the server's files: dead rows go with its vacuum and its log retention."""

    def _connect(self) -> Connection:
        return PostgresConnection(self._parameters, self.wait)

    def _is_lost(self, connection: Connection, error: BaseException) -> bool:
        return (
            isinstance(error, psycopg.Error) and isinstance(connection, PostgresConnection) and connection.driver.broken
        )

    def _explain(self, error: Exception) -> ChatbotError:
        if isinstance(error, psycopg.errors.LockNotAvailable):
            return self._busy()
        cause = str(error).partition("\n")[0].rstrip(".")
        if password := self._parameters.get("password"):
            cause = cause.replace(str(password), "***")
        if isinstance(error, psycopg.OperationalError):
            return UnavailableError(f"Cannot use {self.name}: {cause}. Check the server and the URL, then try again.")
        return ChatbotError(f"{self.name} refused a request: {cause}. Check the user's rights to the schema `chatbot`.")
