"""What a server does unasked: it posts requests for a person to the webhook, and erases old conversations."""

import logging
import threading
import time
from collections.abc import Callable

from chatbot import people
from chatbot.errors import ChatbotError
from chatbot.store.store import Store

logger = logging.getLogger(__name__)

PAUSE_SECONDS = 2.0
EXPIRY_SECONDS = 24 * 3600  # it rewrites SQLite's file, so it is done seldom


class Chores:
    def __init__(self, store: Callable[[], Store]) -> None:
        self._store = store
        self._stopping = threading.Event()
        self._next_expiry = time.monotonic()
        self._thread = threading.Thread(target=self._run, name="chores", daemon=True)
        self._thread.start()

    def stop(self) -> None:
        self._stopping.set()
        self._thread.join()

    def _run(self) -> None:
        while not self._stopping.wait(PAUSE_SECONDS):
            try:
                self._do(self._store())
            except ChatbotError as error:  # the database is away, which the requests report
                logger.debug("%s", error)
            except Exception:
                logger.exception("A background task failed. It will be tried again.")

    def _do(self, store: Store) -> None:
        while not self._stopping.is_set() and people.deliver_next(store):
            pass
        if time.monotonic() >= self._next_expiry:
            store.conversations.apply_retention(store.settings().retention_days)
            self._next_expiry = time.monotonic() + EXPIRY_SECONDS
