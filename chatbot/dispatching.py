"""Shares replies among this process and workers, which start when it falls behind and stop when they are idle."""

import logging
import math
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from cachetools import LRUCache

from chatbot import capacity, limits
from chatbot.errors import ChatbotError
from chatbot.records import Reply
from chatbot.worker import LostError, Worker

if TYPE_CHECKING:  # workers may start before this process has imported torch
    from chatbot.serving import Serving

log = logging.getLogger(__name__)

History = Sequence[str]

CHUNK = 8  # histories of a batch
CHUNKS_TOGETHER = 8  # are read together, at 0.6 of the cost of reading each history alone
CHUNKS_A_PROCESS = 24  # with fewer waiting, they are done before a new worker has repaid its start
CROWDED_SECONDS = 2.0  # of more visitors than processes, before a worker starts: about what its start costs
IDLE_SECONDS = 300.0
RETRY_SECONDS = 30.0  # after a worker is lost, or finds no memory
_TOGETHER = limits.REPLIES_AT_WORK // 2  # visitors' messages that are read together. Half as many cost 15% more each
_LONGEST_STEP = 0.25  # seconds. A longer wait is for a change to the store, with which a worker cannot help
_CONVERSATIONS = 10_000


@dataclass(eq=False)
class _Lane:
    """Runs one call at a time, on one thread: each thread that ranks keeps some megabytes of buffers of its own."""

    answer: Callable[[Sequence[History]], list[Reply]]
    takes_messages: bool = True
    takes_chunks: bool = True
    busy: bool = False
    used: float = field(default_factory=time.monotonic)
    lost: str = ""  # why
    thread: ThreadPoolExecutor = field(default_factory=lambda: ThreadPoolExecutor(1, "replies"))


@dataclass(eq=False)
class _Job:
    """A visitor's message, or a chunk of a batch."""

    histories: list[History]
    live: bool
    home: _Lane | None = None  # the lane that has encoded the earlier turns
    replies: Future[list[Reply]] = field(default_factory=Future)


class Dispatcher:
    """Thread-safe. `most` counts this process too, and None is one for each core."""

    def __init__(self, index: Path, database: str | None, most: int | None) -> None:
        self.serving: Future[Serving] = Future()  # this process's own, which the caller opens
        self._place, self._chosen = (index.absolute(), database), most
        # This process has lanes for each sort of work, so a visitor never waits for a whole chunk.
        self._live = _Lane(self._answer_here, takes_chunks=False)
        self._bulk = _Lane(self._answer_here, takes_messages=False)
        self._ahead = _Lane(self._answer_here, takes_messages=False)  # uses a second core, until a worker has it
        self._ready: list[_Lane] = []  # the workers' lanes
        self._workers: list[Worker] = []  # those that are starting too
        self._keepers = 0  # threads that have a worker, or are about to
        self._messages: deque[_Job] = deque()
        self._chunks: deque[_Job] = deque()
        self._homes: LRUCache[int, _Lane] = LRUCache(_CONVERSATIONS)  # by a hash of a conversation's latest turns
        self._visitors, self._crowded, self._counted = 0, 0.0, time.monotonic()
        self._next_start = 0.0
        self._closed = False
        self._lock = threading.Condition()

    @cached_property
    def _most(self) -> int:
        return self._chosen or capacity.usual_workers()

    @property
    def processes(self) -> int:
        return 1 + len(self._ready)

    def expect(self, histories: int) -> None:
        """Start the workers that a batch of this size is worth."""
        with self._lock:
            for _ in range(histories // (CHUNK * CHUNKS_A_PROCESS)):
                self._grow()

    def answer(self, history: History) -> Reply:
        with self._lock:
            job = _Job([history], live=True, home=self._homes.pop(hash(tuple(history[-5:-2])), None))
            # A script's reply is computed in its own thread, where Ctrl-C, a debugger and a profiler reach it.
            here = threading.current_thread() is threading.main_thread() and not (self._ready or self._live.busy)
            if here:
                self._begin(self._live, [job])
            else:
                self._queue(job)
            self._count_visitors(+1)
        try:
            if here:
                self._run(self._live, [job])
            return job.replies.result()[0]
        finally:
            with self._lock:
                self._count_visitors(-1)

    def answer_all(self, histories: Iterable[History]) -> Iterator[Reply]:
        coming = iter(histories)
        begun: deque[_Job] = deque()
        try:
            while True:
                while len(begun) < self._window() and (chunk := list(islice(coming, CHUNK))):
                    begun.append(_Job(chunk, live=False))
                    with self._lock:
                        self._queue(begun[-1])
                        if len(self._chunks) >= CHUNKS_A_PROCESS * (self._keepers + 1):
                            self._grow()
                if not begun:
                    return
                yield from begun[0].replies.result()
                begun.popleft()
        finally:
            with self._lock:
                self._chunks = deque(job for job in self._chunks if job not in begun)

    def _window(self) -> int:
        """How many chunks a batch works ahead: enough to see whether another worker is worth its start."""
        return (CHUNKS_A_PROCESS + CHUNKS_TOGETHER) * (self._keepers + 2)

    def forget(self) -> None:
        """Once this returns, no worker holds a deleted entry, or will write one to the cache."""
        for worker in list(self._workers):
            with suppress(LostError):
                worker.forget()

    def close(self) -> None:
        self.serving.cancel()
        with self._lock:
            self._closed = True
            self._dispatch()
            self._lock.notify_all()
        for worker in list(self._workers):
            worker.stop()
        for lane in (self._live, self._bulk, self._ahead):
            lane.thread.shutdown()

    def _answer_here(self, histories: Sequence[History]) -> list[Reply]:
        return self.serving.result().answer(histories)

    def _queue(self, job: _Job) -> None:
        (self._messages if job.live else self._chunks).append(job)
        self._dispatch()

    def _dispatch(self) -> None:
        """Give each free lane its next work. The caller holds the lock."""
        if self._closed:
            for waiting in (self._messages, self._chunks):
                while waiting:
                    waiting.pop().replies.set_exception(
                        ChatbotError("This bot is closed. Open it again with Bot.open.")
                    )
        for lane in (self._live, self._bulk, *(self._ready or [self._ahead])):
            if not lane.busy and (jobs := self._take(lane)):
                self._begin(lane, jobs)
                try:
                    lane.thread.submit(self._run, lane, jobs)
                except RuntimeError:  # Python is exiting
                    self._closed = True
                    self._messages.extend(jobs)
                    self._dispatch()

    def _take(self, lane: _Lane) -> list[_Job]:
        """The messages of its own and of new conversations. Rather than stand idle, it takes over another's."""
        jobs: list[_Job] = []
        if lane.takes_messages:
            lanes = (self._live, *self._ready)
            jobs = [job for job in self._messages if job.home is lane or job.home not in lanes]
            jobs = jobs[:_TOGETHER] or [job for job in self._messages if job.home and job.home.busy][:1]
            for job in jobs:
                self._messages.remove(job)
        if not jobs and lane.takes_chunks:  # fewer as a batch runs out, so that the processes end together
            share = math.ceil(len(self._chunks) / (2 * self.processes))
            jobs = [self._chunks.popleft() for _ in range(min(share, CHUNKS_TOGETHER))]
        return jobs

    def _begin(self, lane: _Lane, jobs: list[_Job]) -> None:
        lane.busy = True
        self._homes.update({hash(tuple(job.histories[0][-3:])): lane for job in jobs if job.live})

    def _run(self, lane: _Lane, jobs: list[_Job]) -> None:
        try:
            _answer(lane, jobs)
        except LostError as error:
            with self._lock:
                self._retire(lane, str(error))
                for job in reversed(jobs):
                    if not job.replies.done():
                        (self._messages if job.live else self._chunks).appendleft(job)
        finally:
            with self._lock:
                lane.busy, lane.used = False, time.monotonic()
                self._dispatch()

    def _count_visitors(self, change: int) -> None:
        """Time with more visitors than processes counts towards a new worker, and other time against it."""
        now = time.monotonic()
        passed, self._counted = now - self._counted, now
        crowded = self._visitors > 1 + self._keepers
        self._crowded = max(self._crowded + (min(passed, _LONGEST_STEP) if crowded else -passed), 0)
        self._visitors += change
        if self._crowded > CROWDED_SECONDS:
            self._crowded = 0
            self._grow()

    def _grow(self) -> None:
        if self._closed or time.monotonic() < self._next_start or 1 + self._keepers >= self._most:
            return
        if capacity.has_memory_for(1 + self._keepers - len(self._ready)):
            self._keepers += 1
            threading.Thread(target=self._keep, name="worker", daemon=True).start()
        else:
            if not self._next_start:
                log.info("There is no memory for another worker process, so replies stay with %d.", 1 + self._keepers)
            self._next_start = time.monotonic() + RETRY_SECONDS

    def _keep(self) -> None:
        """A worker's whole life. Nobody waits for its start."""
        worker, failure = None, ""
        try:
            with self._lock:
                if self._closed:
                    return
                self._workers.append(worker := Worker(*self._place))
            self.serving.result().follow()  # which fills the cache, so that the worker only reads it
            worker.wait_until_open()
            lane = _Lane(worker.answer)
            with self._lock:
                self._ready.append(lane)
                self._dispatch()
                while not (self._closed or lane.lost) and (lane.busy or time.monotonic() < lane.used + IDLE_SECONDS):
                    self._lock.wait(IDLE_SECONDS / 4)
                self._retire(lane)
            failure = lane.lost
        except Exception as error:
            failure = str(error)
        finally:
            with self._lock:
                self._keepers -= 1
                if failure and not self._closed:
                    log.warning("A worker process failed (%s). The others take its replies.", failure)
                    self._next_start = time.monotonic() + RETRY_SECONDS
            if worker:
                worker.stop()
                self._workers.remove(worker)

    def _retire(self, lane: _Lane, why: str = "") -> None:
        if lane in self._ready:
            self._ready.remove(lane)
            lane.lost = why
            lane.thread.shutdown(wait=False)
            self._lock.notify_all()


def _answer(lane: _Lane, jobs: list[_Job]) -> None:
    """A fault in one visitor's reply fails no other's. A `ChatbotError` is the store's, and so everyone's."""
    try:
        replies = iter(lane.answer([history for job in jobs for history in job.histories]))
    except LostError:
        raise
    except Exception as error:
        for job in jobs:
            if len(jobs) == 1 or isinstance(error, ChatbotError):
                job.replies.set_exception(error)
            else:
                _answer(lane, [job])
    else:
        for job in jobs:
            job.replies.set_result(list(islice(replies, len(job.histories))))
