"""Opens a bot's store, and keeps its model, settings and secret."""

import secrets
from pathlib import Path
from typing import Literal, Self

from chatbot import limits
from chatbot.errors import ChatbotError, NotFoundError
from chatbot.store import schema
from chatbot.store.cases import Cases
from chatbot.store.choices import checked_setting
from chatbot.store.conversations import Conversations
from chatbot.store.database import Database
from chatbot.store.entries import Entries
from chatbot.store.rows import pack, unpack
from chatbot.store.schema import BOT, CONVERSATIONS, Part
from chatbot.store.sqlite import Sqlite
from chatbot.store.state import SETTINGS, Settings, State, advance
from chatbot.store.waiting import Waiting


class Store:
    """Thread-safe, and safe to open in many processes at once."""

    def __init__(self, bot: Database, chats: Database) -> None:
        self.bot_database = bot
        self.chat_database = chats
        self.entries = Entries(bot, chats)
        self.waiting = Waiting(bot)
        self.cases = Cases(bot)
        self.conversations = Conversations(chats)

    @classmethod
    def open(cls, index: Path, database: str | None = None, create: bool = False) -> Self:
        """Open the store in the folder `index`, or at a PostgreSQL URL."""
        index = Path(index)
        if not create and not database and not _has_file(index / BOT.file):
            raise _no_bot(str(index))
        bot = _connect(index, database, BOT, limits.EDIT_WAIT_SECONDS)
        opened = [bot]
        try:
            if create or schema.version(bot, BOT):
                schema.migrate(bot, BOT)
            if not create and not is_built(bot):
                raise _no_bot(bot.name if database else str(index))
            opened.append(_connect(index, database, CONVERSATIONS, limits.CHAT_WAIT_SECONDS))
            schema.migrate(opened[1], CONVERSATIONS)
        except BaseException:
            for part in opened:
                part.close()
            raise
        return cls(*opened)

    def close(self) -> None:
        self.bot_database.close()
        self.chat_database.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def state(self) -> State:
        return State(*self.bot_database.read("SELECT revision, stamp, model FROM state")[0])

    def model_files(self) -> tuple[str, dict[str, bytes]]:
        """The model's name and its files, as of one moment."""
        with self.bot_database.snapshot() as connection:
            [(name,)] = connection.run("SELECT model FROM state")
            return name, dict(connection.run("SELECT name, content FROM model_files"))

    def settings(self) -> Settings:
        stored = self.bot_database.read("SELECT name, value FROM settings")
        return Settings(**{name: unpack(value)[0] for name, value in stored if name in SETTINGS})

    def style(self) -> Literal["support", "open"]:
        """The owner's choice, or else open if the bot has only trusted small talk."""
        if chosen := self.settings().style:
            return "open" if chosen == "open" else "support"
        [(least,)] = self.bot_database.read("SELECT min(trusted * small_talk) FROM sources WHERE id > 0")
        return "open" if least else "support"

    def configure(self, /, **changes: object) -> Settings:
        """Set the named fields of `Settings`. None restores a field's default."""
        values = {name: checked_setting(name, value) for name, value in changes.items()}
        if values:
            with self.bot_database.write() as connection:
                connection.run_in("DELETE FROM settings WHERE name IN ({})", values)
                chosen = [(name, pack([value])) for name, value in values.items() if value not in (None, "")]
                connection.insert("settings", BOT.columns["settings"], chosen)
                advance(connection)
        return self.settings()

    def secret(self) -> str:
        """The owner's secret: generated once, and the same for every server of this bot."""
        while not (secret := self.bot_database.read("SELECT secret FROM state")[0][0]):
            with self.bot_database.write() as connection:
                connection.run("UPDATE state SET secret = ? WHERE secret = ''", secrets.token_urlsafe(24))
        return str(secret)


def is_built(bot: Database) -> bool:
    """Whether an import was ever committed."""
    return bool(schema.version(bot, BOT) and bot.read("SELECT 1 FROM state WHERE built = 1"))


def _has_file(path: Path) -> bool:
    try:
        return path.is_file()
    except OSError as error:
        raise ChatbotError(f"Cannot read {path}: {error.strerror}. Check the folder's name and rights.") from None


def _connect(index: Path, url: str | None, part: Part, wait: float) -> Database:
    if not url:
        return Sqlite(index / part.file, wait)
    if not url.startswith(("postgresql://", "postgres://")):
        raise ChatbotError("The database must be a postgresql:// URL. Leave it out to use SQLite in the index folder.")
    try:
        from chatbot.store.postgres import Postgres
    except ImportError:
        raise ChatbotError("PostgreSQL needs psycopg. Run: pip install 'retrieval-chatbot[postgres]'") from None
    return Postgres(url, part.name, wait)


def _no_bot(place: str) -> NotFoundError:
    return NotFoundError(f"There is no bot in {place}. Build one with `chatbot build FILE`.")
