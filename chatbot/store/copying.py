"""Copies a whole bot from one store to another. Backing up, restoring and changing back end are all this."""

from pathlib import Path

from chatbot.errors import ChatbotError
from chatbot.store.database import Connection, Database
from chatbot.store.schema import BOT, CONVERSATIONS, Part
from chatbot.store.state import advance
from chatbot.store.store import Store, is_built


def copy_bot(
    source: Store, index: Path, database: str | None = None, *, replace: bool = False, conversations: bool = True
) -> None:
    """Copy `source`, which may be serving, to the folder `index` or to a PostgreSQL URL.

    The target may be serving too. It counts as a bot only once the last transaction commits, so an interrupted copy
    cannot pass for a complete one. With `conversations` off, the target keeps its own.
    """
    with Store.open(index, database, create=True) as target:
        with target.bot_database.write() as bot:
            if not replace and (
                is_built(target.bot_database) or (conversations and target.conversations.list(None, 1))
            ):
                place = target.bot_database.name if database else index
                raise ChatbotError(f"{place} already holds a bot. Name another place, or pass --replace to erase it.")
            [(revision,)] = bot.run("SELECT revision FROM state")
            _copy_part(BOT, source.bot_database, bot)
            bot.run("UPDATE state SET revision = ? WHERE revision < ?", revision, revision)
            advance(bot)
            if conversations:
                with target.chat_database.write() as chats:
                    _copy_part(CONVERSATIONS, source.chat_database, chats)
        target.bot_database.purge(rewrite=replace)
        target.chat_database.purge(rewrite=replace and conversations)


def _copy_part(part: Part, source: Database, target: Connection) -> None:
    with source.snapshot() as reader:
        for table, columns in part.columns.items():
            rows = reader.stream(f"SELECT {', '.join(columns)} FROM {table}")
            target.run(f"DELETE FROM {table}")
            target.insert(table, columns, rows)
