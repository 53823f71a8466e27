"""The owner's passes that were given up before their time. They are stored so that every server refuses them."""

from chatbot.records import digest
from chatbot.store.database import Database
from chatbot.store.state import now


def sign_out(database: Database, owner_pass: str, seconds: int) -> None:
    """Refuse the pass for `seconds`, by when it has expired anyway."""
    with database.write() as connection:
        connection.run("DELETE FROM sign_outs WHERE expires < ? OR pass = ?", now(), digest(owner_pass))
        connection.run("INSERT INTO sign_outs VALUES (?, ?)", digest(owner_pass), now() + seconds * 10**6)


def is_signed_out(database: Database, owner_pass: str) -> bool:
    return bool(database.read("SELECT 1 FROM sign_outs WHERE pass = ?", digest(owner_pass)))
