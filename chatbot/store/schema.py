"""The stored format and its migrations. `index/README.md` describes each table."""

from dataclasses import dataclass

from chatbot.errors import ChatbotError
from chatbot.store.database import Connection, Database

# Entries that an import must look at one by one. Queries repeat this condition to use its index.
MARKED = "(held <> '' OR edited = 1 OR released = 1)"


@dataclass(frozen=True)
class Part:
    """Tables that share a write lock. Conversations have their own, so that no import can delay a chat."""

    name: str
    columns: dict[str, tuple[str, ...]]
    migrations: tuple[tuple[str, ...], ...]  # the nth leads to format n; add to the end and never change one

    @property
    def file(self) -> str:
        return f"{self.name}.db"

    @property
    def version_table(self) -> str:
        return f"{self.name}_format"


BOT = Part(
    "bot",
    {
        "state": ("revision", "stamp", "model", "built", "secret", "threshold", "decline_en", "decline_zh"),
        "model_files": ("name", "content"),
        "sources": ("id", "name", "layout", "imported"),
        "entries": ("id", "digest", "kind", "source", "held", "edited", "released", "topic", "reply", "context"),
        "origins": ("entry", "source", "kind", "place", "line", "dialogue"),
        "deletions": ("entry", "source", "topic"),
    },
    (
        (
            """CREATE TABLE state (
                revision INTEGER NOT NULL, stamp INTEGER NOT NULL, model TEXT NOT NULL, built INTEGER NOT NULL,
                secret TEXT NOT NULL, threshold REAL, decline_en TEXT NOT NULL, decline_zh TEXT NOT NULL)""",
            "INSERT INTO state VALUES (0, 0, '', 0, '', NULL, '', '')",
            "CREATE TABLE model_files (name TEXT PRIMARY KEY, content BLOB NOT NULL)",
            """CREATE TABLE sources (
                id INTEGER PRIMARY KEY, name TEXT NOT NULL, layout TEXT NOT NULL, imported INTEGER NOT NULL)""",
            "INSERT INTO sources VALUES (0, '', '', 0)",
            """CREATE TABLE entries (
                id INTEGER PRIMARY KEY, digest INTEGER NOT NULL, kind TEXT NOT NULL, source INTEGER NOT NULL,
                held TEXT NOT NULL, edited INTEGER NOT NULL, released INTEGER NOT NULL, topic INTEGER,
                reply TEXT NOT NULL, context TEXT NOT NULL)""",
            "CREATE INDEX entries_by_digest ON entries (digest, kind, held)",
            f"CREATE INDEX entries_marked ON entries (id) WHERE {MARKED}",
            """CREATE TABLE origins (
                entry INTEGER NOT NULL, source INTEGER NOT NULL, kind TEXT NOT NULL, place INTEGER NOT NULL,
                line INTEGER NOT NULL, dialogue INTEGER NOT NULL, PRIMARY KEY (entry, source)) WITHOUT ROWID""",
            "CREATE INDEX origins_in_order ON origins (kind, source, place, line, dialogue)",
            "CREATE TABLE deletions (entry INTEGER PRIMARY KEY, source INTEGER NOT NULL, topic INTEGER)",
        ),
    ),
)

CONVERSATIONS = Part(
    "conversations",
    {
        "conversations": ("id", "visitor", "name", "updated", "exchanges"),
        "exchanges": (
            *("conversation", "number", "time", "confidence", "entry", "up", "down", "review"),
            *("message", "reply", "decline"),
        ),
    },
    (
        (
            """CREATE TABLE conversations (
                id INTEGER PRIMARY KEY, visitor TEXT NOT NULL, name TEXT NOT NULL,
                updated INTEGER NOT NULL, exchanges INTEGER NOT NULL)""",
            "CREATE UNIQUE INDEX conversations_by_visitor ON conversations (visitor, name)",
            """CREATE TABLE exchanges (
                conversation INTEGER NOT NULL, number INTEGER NOT NULL, time INTEGER NOT NULL,
                confidence REAL NOT NULL, entry INTEGER, up INTEGER NOT NULL, down INTEGER NOT NULL,
                review INTEGER NOT NULL, message TEXT NOT NULL, reply TEXT, decline TEXT,
                PRIMARY KEY (conversation, number))""",
            "CREATE INDEX exchanges_by_time ON exchanges (time)",
            "CREATE INDEX exchanges_to_review ON exchanges (time) WHERE review = 1",
        ),
    ),
)


def version(database: Database, part: Part) -> int:
    """The stored format, or 0 where there is none yet."""
    with database.snapshot() as connection:
        return _version(connection, database, part)


def migrate(database: Database, part: Part) -> None:
    """Bring a part to the current format, all at once or not at all."""
    if version(database, part) == len(part.migrations):
        return
    with database.write() as connection:
        current = _version(connection, database, part)  # another process may have got there first
        if not current:
            connection.define(f"CREATE TABLE {part.version_table} (version INTEGER NOT NULL)")
            connection.run(f"INSERT INTO {part.version_table} VALUES (0)")
        for migration in part.migrations[current:]:
            for statement in migration:
                connection.define(statement)
        connection.run(f"UPDATE {part.version_table} SET version = ?", len(part.migrations))


def _version(connection: Connection, database: Database, part: Part) -> int:
    if not connection.has_table(part.version_table):
        return 0
    [(found,)] = connection.run(f"SELECT coalesce(max(version), 0) FROM {part.version_table}")
    if found > len(part.migrations):
        raise ChatbotError(
            f"{database.name} is in format {found}, and this version of chatbot reads up to format "
            f"{len(part.migrations)}. Upgrade the retrieval-chatbot package."
        )
    return int(found)
