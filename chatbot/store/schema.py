"""The stored format and its migrations. `index/README.md` describes each table."""

from collections.abc import Callable
from dataclasses import dataclass

from chatbot.errors import ChatbotError
from chatbot.store.database import Connection, Database

# Entries that wait, or that the owner has touched. Queries repeat this condition to use its index.
MARKED = "(held <> '' OR edited = 1 OR released = 1)"

Step = str | Callable[[Connection], None]


@dataclass(frozen=True)
class Part:
    """Tables that share a write lock. Conversations have their own, so that no import can delay a chat."""

    name: str
    columns: dict[str, tuple[str, ...]]
    migrations: tuple[tuple[Step, ...], ...]  # the nth leads to format n; add to the end and never change one

    @property
    def file(self) -> str:
        return f"{self.name}.db"

    @property
    def version_table(self) -> str:
        return f"{self.name}_format"


def _add(table: str, *columns: str) -> list[str]:
    """Statements that add columns: integers that start as 0 or, where the name says TEXT, empty texts."""
    kinds = (
        (column, "NOT NULL DEFAULT ''" if "TEXT" in column else "INTEGER NOT NULL DEFAULT 0") for column in columns
    )
    return [f"ALTER TABLE {table} ADD COLUMN {column} {kind}" for column, kind in kinds]


def _move_data_to_format_2(connection: Connection) -> None:
    from chatbot.store import upgrading  # it writes entries, and so needs this module

    upgrading.join_phrasings(connection)
    upgrading.move_settings(connection)
    upgrading.screen_logs(connection)


BOT = Part(
    "bot",
    {
        "state": ("revision", "stamp", "model", "built", "secret"),
        "model_files": ("name", "content"),
        "sources": ("id", "name", "layout", "imported", "trusted", "small_talk"),
        "entries": (
            *("id", "digest", "kind", "source", "held", "edited", "released", "reply", "context"),
            *("ties", "wordings", "markdown", "category", "dismissed", "created", "revision", "changed"),
            *("authored", "stand_in"),
        ),
        "origins": ("entry", "source", "kind", "place", "line", "dialogue", "customer", "category", "said", "repeats"),
        "questions": ("entry", "number", "digest", "topic", "follows", "served"),
        "deletions": ("entry", "source", "topic", "reply"),
        "aliases": ("id", "entry"),
        "changes": ("revision", "time", "verb", "entry", "sources"),
        "versions": ("revision", "entry", "time", "snapshot"),
        "cases": ("id", "time", "revision", "line", "entry", "follows", "partial", "history", "accept"),
        "settings": ("name", "value"),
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
        (
            *_add("sources", "trusted", "small_talk"),
            *_add("entries", "ties TEXT", "wordings TEXT", "markdown", "category TEXT", "dismissed"),
            *_add("entries", "created", "revision", "changed", "authored", "stand_in"),
            *_add("origins", "customer", "category", "said TEXT", "repeats TEXT"),
            """CREATE TABLE questions (
                entry INTEGER NOT NULL, number INTEGER NOT NULL, digest INTEGER NOT NULL, topic INTEGER NOT NULL,
                follows INTEGER NOT NULL, served INTEGER NOT NULL, PRIMARY KEY (entry, number)) WITHOUT ROWID""",
            "CREATE INDEX questions_by_digest ON questions (digest, served)",
            "CREATE INDEX questions_by_topic ON questions (topic)",
            "CREATE INDEX questions_following ON questions (follows) WHERE follows > 0",
            "CREATE INDEX entries_by_category ON entries (category) WHERE category <> ''",
            "ALTER TABLE deletions RENAME TO old_deletions",
            """CREATE TABLE deletions (
                entry INTEGER NOT NULL, source INTEGER NOT NULL, topic INTEGER NOT NULL, reply INTEGER NOT NULL)""",
            "INSERT INTO deletions SELECT entry, source, coalesce(topic, 0), 0 FROM old_deletions",
            "DROP TABLE old_deletions",
            "CREATE INDEX deletions_by_entry ON deletions (entry)",
            "CREATE TABLE aliases (id INTEGER PRIMARY KEY, entry INTEGER NOT NULL)",
            """CREATE TABLE changes (
                revision INTEGER PRIMARY KEY, time INTEGER NOT NULL, verb TEXT NOT NULL, entry INTEGER,
                sources TEXT NOT NULL)""",
            """CREATE TABLE versions (
                revision INTEGER NOT NULL, entry INTEGER NOT NULL, time INTEGER NOT NULL, snapshot TEXT NOT NULL,
                PRIMARY KEY (revision, entry))""",
            "CREATE INDEX versions_by_entry ON versions (entry)",
            """CREATE TABLE cases (
                id INTEGER PRIMARY KEY, time INTEGER NOT NULL, revision INTEGER NOT NULL, line INTEGER NOT NULL,
                entry INTEGER NOT NULL, follows INTEGER NOT NULL, partial INTEGER NOT NULL, history TEXT NOT NULL,
                accept TEXT NOT NULL)""",
            "CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL)",
            _move_data_to_format_2,
            "ALTER TABLE entries DROP COLUMN topic",
            *(f"ALTER TABLE state DROP COLUMN {name}" for name in ("threshold", "decline_en", "decline_zh")),
            "UPDATE state SET revision = revision + 1 WHERE built = 1",
        ),
    ),
)

CONVERSATIONS = Part(
    "conversations",
    {
        "conversations": ("id", "visitor", "name", "updated", "exchanges", "kept", "size", "tail"),
        "exchanges": (
            *("conversation", "number", "time", "confidence", "entry", "up", "down", "review"),
            *("message", "reply", "shown", "action", "matched", "suggestions", "markdown"),
        ),
        "separations": ("topic", "batch"),
        "handoffs": ("conversation", "number", "time", "address", "handled", "delivered", "attempts", "due"),
        "sign_outs": ("pass", "expires"),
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
        (
            "ALTER TABLE exchanges RENAME COLUMN decline TO shown",
            *_add("exchanges", "action TEXT"),
            "ALTER TABLE exchanges ADD COLUMN matched TEXT",
            *_add("exchanges", "suggestions TEXT", "markdown"),
            *_add("conversations", "kept", "size", "tail"),
            "UPDATE conversations SET kept = 1",
            "CREATE INDEX conversations_by_tail ON conversations (tail) WHERE tail > 0",
            "CREATE TABLE sign_outs (pass INTEGER PRIMARY KEY, expires INTEGER NOT NULL)",
            "UPDATE exchanges SET action = CASE WHEN reply IS NULL THEN 'decline' ELSE 'answer' END",
            "CREATE TABLE separations (topic INTEGER PRIMARY KEY, batch INTEGER NOT NULL)",
            """CREATE TABLE handoffs (
                conversation INTEGER NOT NULL, number INTEGER NOT NULL, time INTEGER NOT NULL, address TEXT NOT NULL,
                handled INTEGER NOT NULL, delivered INTEGER NOT NULL, attempts INTEGER NOT NULL, due INTEGER NOT NULL,
                PRIMARY KEY (conversation, number))""",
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
            for step in migration:
                if isinstance(step, str):
                    connection.define(step)
                else:
                    step(connection)
        connection.run(f"UPDATE {part.version_table} SET version = ?", len(part.migrations))
    if 0 < current < len(part.migrations):
        database.purge(rewrite=True)  # rows that moved have left copies, which no later deletion would reach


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
