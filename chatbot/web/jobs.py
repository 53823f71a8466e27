"""Long work that the owner starts from a page, run beside the server so that it keeps answering."""

import logging
import threading
from collections.abc import Callable
from typing import Any

from chatbot.errors import ChatbotError
from chatbot.records import Progress
from chatbot.web.refusals import RefusedError

logger = logging.getLogger(__name__)


class Job:
    """One run at a time of one kind of work, with the latest run's progress and outcome."""

    def __init__(self) -> None:
        self.stage = ""
        self.fraction = 0.0
        self.result: Any = None  # what the work returned
        self.error = ""
        self._busy = threading.Lock()

    @property
    def running(self) -> bool:
        return self._busy.locked()

    def start(self, work: Callable[[Progress], object]) -> None:
        if not self._busy.acquire(blocking=False):
            raise RefusedError(409, "The previous one is still running. Wait for it to finish.")
        self.stage, self.fraction = "", 0.0
        self.clear()
        # A daemon, so that stopping the server does not wait: an interrupted build leaves the old bot.
        threading.Thread(target=self._run, args=(work,), daemon=True).start()

    def clear(self) -> None:
        self.result, self.error = None, ""

    def _report(self, stage: str, done: float, total: float) -> None:
        self.stage, self.fraction = stage, done / total if total else 0.0

    def _run(self, work: Callable[[Progress], object]) -> None:
        try:
            self.result = work(self._report)
        except ChatbotError as error:
            self.error = str(error)
        except Exception as error:
            logger.exception("A job failed")
            self.error = f"Unexpected {type(error).__name__}. The server's log has the details."
        finally:
            self._busy.release()
