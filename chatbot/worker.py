"""A process that holds a ranker of its own, from both ends of its pipes.

`ProcessPoolExecutor` and loky's do not serve here. They cannot say which process takes a call, they wait for ever on
one that is killed while it sends its result, and their processes outlive a killed parent.
"""

import gc
import os
import pickle
import subprocess
import sys
import threading
import traceback
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from importlib import import_module
from pathlib import Path
from queue import SimpleQueue
from typing import Any

from chatbot.errors import ChatbotError
from chatbot.records import Reply


class LostError(Exception):
    """The process has ended."""


class Worker:
    """Thread-safe. The process ends when its pipe closes, so it never outlives this one."""

    def __init__(self, index: Path, database: str | None) -> None:
        # It imports what this process would, but never the main script. Each process has one core's worth of work.
        settings = {"PYTHONPATH": os.pathsep.join(map(str, sys.path)), "OMP_NUM_THREADS": "1"}
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | settings,
            # Ctrl-C is for this process alone: the first says so to Unix, and the second to Windows.
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )
        assert self._process.stdin and self._process.stdout
        self._calls, self._results = self._process.stdin, self._process.stdout
        self._turn = threading.Lock()
        # The URL may hold a password, so it is not given on the command line.
        pickle.dump((index, database), self._calls)

    def wait_until_open(self) -> None:
        """Some models load at their first use, which no visitor should wait for."""
        self.answer([["Is anyone there?"]])

    def answer(self, histories: Sequence[Sequence[str]]) -> list[Reply]:
        return list(self._call("answer", histories))

    def forget(self) -> None:
        """Catch up with the store, and drop the texts held in memory."""
        self._call("forget")

    def stop(self) -> None:
        """At once: it writes only to the cache, which survives that."""
        self._process.kill()
        self._process.wait()
        with self._turn, suppress(OSError):
            self._results.close()
            self._calls.close()

    def _call(self, name: str, *arguments: object) -> Any:
        with self._turn:
            try:
                pickle.dump((name, arguments), self._calls)
                self._calls.flush()
                result = pickle.load(self._results)
            except BaseException as error:
                self._process.kill()  # or the next call could take this one's result
                if isinstance(error, Exception):
                    raise LostError(f"it ended with status {self._process.wait()}") from error
                raise
        if isinstance(result, Exception):
            raise result
        return result


def _main() -> None:
    """Reads where the bot is, and then calls of `Serving`'s methods."""
    gc.set_threshold(20_000)  # as in `cli.main`
    # The pipes move aside, so that nothing that a library prints gets into them.
    incoming, outgoing = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    for standard in (0, 1):
        os.dup2(os.open(os.devnull, os.O_RDWR), standard)
    calls: SimpleQueue[Any] = SimpleQueue()

    def listen() -> None:
        try:
            while True:
                calls.put(pickle.load(incoming))
        finally:
            os._exit(0)  # even in the middle of a call

    threading.Thread(target=listen, daemon=True).start()
    with suppress(Exception):  # while it waits for the first call, which reports any failure
        import_module("chatbot.serving")
    index, database = calls.get()

    @cache
    def serving() -> object:
        from chatbot.serving import Serving
        from chatbot.store.store import Store

        return Serving(Store.open(index, database), index)

    while True:
        name, arguments = calls.get()
        try:
            result = getattr(serving(), name)(*arguments)
        except ChatbotError as error:
            result = error
        except Exception:  # not every exception can be pickled
            result = RuntimeError(f"In a worker process:\n{traceback.format_exc()}")
        try:
            pickle.dump(result, outgoing)
            outgoing.flush()
        except OSError:
            os._exit(0)


if __name__ == "__main__":
    _main()
