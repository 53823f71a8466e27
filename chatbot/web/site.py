"""The bot that a server speaks for: the user's once there is one, and the starter bot until then."""

import threading
from pathlib import Path
from typing import Annotated

from fastapi import Depends, Request

from chatbot import starter
from chatbot.bot import Bot
from chatbot.errors import NotFoundError
from chatbot.records import Progress, no_progress
from chatbot.store.store import Store, is_built
from chatbot.web.jobs import Job

EXAMPLES = 4


class Site:
    def __init__(self, index: Path, database: str | None = None, progress: Progress = no_progress) -> None:
        self.index = index
        self.database = database
        self.store = Store.open(index, database, create=True)  # the user's, even while it is empty
        self.build = Job()
        self.evaluation = Job()
        self._switching = threading.Lock()
        built = is_built(self.store.bot_database)
        self._starter = None if built else _open_starter(index / "starter", progress)
        self._bot = self._starter or Bot.open(index, database)

    def bot(self) -> Bot:
        """Looks for the user's bot at each call, since any process may build it."""
        if self._bot is self._starter and is_built(self.store.bot_database):
            with self._switching:
                if self._bot is self._starter:
                    self._bot = Bot.open(self.index, self.database)
        return self._bot

    def is_starter(self) -> bool:
        return self.bot() is self._starter

    def examples(self) -> list[str]:
        return list(starter.EXAMPLES) if self.is_starter() else self.bot().examples(EXAMPLES)

    def close(self) -> None:
        for bot in {self._bot, self._starter or self._bot}:
            bot.close()
        self.store.close()


def _open_starter(folder: Path, progress: Progress) -> Bot:
    try:
        return Bot.open(folder)
    except NotFoundError:
        return Bot.build(starter.FILES, folder, minutes=0, progress=progress)


def site_of(request: Request) -> Site:
    site: Site = request.app.state.site
    return site


def _served(request: Request) -> Bot:
    return site_of(request).bot()


Served = Annotated[Bot, Depends(_served)]
