"""Limits on how fast requests may come and how many may wait. Used only from the event loop, so it has no locks."""

import time
from collections import Counter, OrderedDict
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from chatbot import limits
from chatbot.web.refusals import RefusedError

REMEMBERED_ADDRESSES = 50_000


class Allowance:
    """A token bucket for each address: a minute's worth may be spent at once, and it refills evenly."""

    def __init__(self, per_minute: int, clock: Callable[[], float] = time.monotonic) -> None:
        self.per_minute = per_minute
        self._clock = clock
        self._buckets: OrderedDict[str, tuple[float, float]] = OrderedDict()

    def left(self, address: str) -> float:
        now = self._clock()
        tokens, since = self._buckets.get(address, (self.per_minute, now))
        return min(self.per_minute, tokens + (now - since) * self.per_minute / 60)

    def spend(self, address: str) -> None:
        self._buckets[address] = (self.left(address) - 1, self._clock())
        self._buckets.move_to_end(address)
        if len(self._buckets) > REMEMBERED_ADDRESSES:
            self._buckets.popitem(last=False)


class Throttle:
    def __init__(
        self,
        rate: int = limits.REQUESTS_PER_MINUTE,
        open_per_address: int = limits.OPEN_REQUESTS_PER_ADDRESS,
        open_in_all: int = limits.OPEN_REQUESTS,
    ) -> None:
        self._requests = Allowance(rate)
        self._guesses = Allowance(limits.WRONG_SECRETS_PER_MINUTE)
        self._open: Counter[str] = Counter()
        self._open_per_address = open_per_address
        self._open_in_all = open_in_all

    @contextmanager
    def admit(self, address: str) -> Iterator[None]:
        """Hold a place for one request, or refuse it at once."""
        if self._requests.left(address) < 1:
            raise RefusedError(429, f"More than {self._requests.per_minute:,} requests a minute. Slow down.")
        if self._open[address] >= self._open_per_address:
            raise RefusedError(429, f"More than {self._open_per_address} requests at once. Wait for the replies.")
        if self._open.total() >= self._open_in_all:
            raise RefusedError(503, "The server is busy. Try again in a moment.")
        self._requests.spend(address)
        self._open[address] += 1
        try:
            yield
        finally:
            self._open[address] -= 1
            if not self._open[address]:
                del self._open[address]

    def try_secret(self, address: str, right: bool) -> bool:
        """Count a guess. Past the limit the right one is refused too, or the refusal would tell them apart."""
        if self._guesses.left(address) < 1:
            raise RefusedError(429, "Too many wrong secrets. Wait a minute and try again.")
        if not right:
            self._guesses.spend(address)
        return right
