"""The bot that a server speaks for: the user's once there is one, and the starter bot until then."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, TypeVar
from weakref import WeakValueDictionary

from fastapi import Depends, Request

from chatbot import capacity, limits, starter
from chatbot.bot import Bot
from chatbot.errors import NotFoundError, UnavailableError
from chatbot.records import Progress, no_progress
from chatbot.store.state import Settings
from chatbot.store.store import Store, is_built
from chatbot.web.chores import Chores
from chatbot.web.jobs import Job
from chatbot.web.refusals import RefusedError

EXAMPLES = 4

T = TypeVar("T")


class Site:
    def __init__(
        self, index: Path, database: str | None = None, progress: Progress = no_progress, workers: int | None = 1
    ) -> None:
        self.index = index
        self.database = database
        self._workers = workers or capacity.usual_workers()
        self.at_work = limits.REPLIES_AT_WORK * self._workers  # replies that are handed to the bot at once
        self.store = Store.open(index, database, create=True)  # the user's, even while it is empty
        self.build = Job()
        self.evaluation = Job()
        self._switching = threading.Lock()
        self._replies = ThreadPoolExecutor(self.at_work, "visitors")
        self.turns: WeakValueDictionary[tuple[str, str], asyncio.Lock] = WeakValueDictionary()  # by conversation
        self._starter = not is_built(self.store.bot_database)
        self._bot = _open_starter(index / "starter", progress) if self._starter else self._open()
        self._settings = self._bot.store.settings()
        self._chores = Chores(lambda: self.bot().store)

    def bot(self) -> Bot:
        """Looks for the user's bot at each call, since any process may build it."""
        if self._starter and is_built(self.store.bot_database):
            with self._switching:
                if self._starter:
                    # The starter is dropped, not closed: requests in progress may still be using it.
                    self._bot, self._starter = self._open(), False
        return self._bot

    def _open(self) -> Bot:
        return Bot.open(self.index, self.database, self._workers)

    def in_turn(self, ask: Callable[[Bot], T]) -> Future[T]:
        """Queue a reply. Its thread reads and stores the conversation while the bot works on others' replies."""
        return self._replies.submit(lambda: ask(self.bot()))

    def is_starter(self) -> bool:
        self.bot()
        return self._starter

    def settings(self) -> Settings:
        """The last that were read, while the database is away: the page still opens, and says so."""
        with suppress(UnavailableError):
            self._settings = self.bot().store.settings()
        return self._settings

    def examples(self, language: str) -> list[str]:
        if chosen := getattr(self.settings(), f"questions_{language}"):
            return list(chosen.splitlines())
        return list(starter.EXAMPLES) if self.is_starter() else self.bot().examples(EXAMPLES)

    def close(self) -> None:
        self._chores.stop()
        self._replies.shutdown(cancel_futures=True)
        self._bot.close()
        self.store.close()


def _open_starter(folder: Path, progress: Progress) -> Bot:
    try:
        bot = Bot.open(folder)
    except NotFoundError:
        return Bot.build(starter.FILES, folder, trusted=True, progress=progress)
    for source in bot.entries.sources():
        if not source.trusted:  # an earlier release built it
            bot.entries.trust(source.name)
    return bot


def site_of(request: Request) -> Site:
    site: Site = request.scope["site"]
    return site


async def reply_in_turn(request: Request, ask: Callable[[Bot], T]) -> T:
    """Waits without holding a thread. If the client leaves before its turn, nothing is computed."""
    leaving = asyncio.ensure_future(request.receive())  # the body is read, so only a disconnection can follow
    await asyncio.sleep(0)
    try:
        if not leaving.done():
            job = site_of(request).in_turn(ask)
            answer = asyncio.wrap_future(job)
            either: list[asyncio.Future[Any]] = [answer, leaving]
            await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
            if not job.cancel():
                return await answer
        raise RefusedError(408, "The client left before its turn.")
    finally:
        leaving.cancel()


def _served(request: Request) -> Bot:
    return site_of(request).bot()


Served = Annotated[Bot, Depends(_served)]
