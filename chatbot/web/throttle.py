"""Limits on how fast requests may come and how many may wait. Used only from the event loop, so it has no locks."""

import asyncio
import ipaddress
import time
from collections import Counter, OrderedDict
from collections.abc import Callable, Iterator
from contextlib import AsyncExitStack, contextmanager, suppress
from weakref import WeakValueDictionary

from starlette.requests import HTTPConnection
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from chatbot import limits
from chatbot.web.refusals import RefusedError

REMEMBERED_ADDRESSES = 50_000


def address_of(request: HTTPConnection) -> str:
    return network_of(request.client.host if request.client else "")


def network_of(host: str) -> str:
    """What counts as one address. An IPv6 customer has a whole /64 to choose from."""
    with suppress(ValueError):
        address = ipaddress.IPv6Address(host)
        return str(address.ipv4_mapped or ipaddress.IPv6Network((int(address), 64), strict=False))
    return host


class Allowance:
    """A token bucket for each address: a period's worth may be spent at once, and it refills evenly."""

    def __init__(self, amount: int, clock: Callable[[], float] = time.monotonic, seconds: int = 60) -> None:
        self.amount = amount
        self._clock = clock
        self._seconds = seconds
        self._buckets: OrderedDict[str, tuple[float, float]] = OrderedDict()

    def left(self, address: str) -> float:
        now = self._clock()
        tokens, since = self._buckets.get(address, (self.amount, now))
        return min(self.amount, tokens + (now - since) * self.amount / self._seconds)

    def spend(self, address: str, cost: int = 1) -> None:
        self._buckets[address] = (self.left(address) - cost, self._clock())
        self._buckets.move_to_end(address)
        if len(self._buckets) > REMEMBERED_ADDRESSES:
            self._buckets.popitem(last=False)


class Throttle:
    def __init__(
        self,
        rate: int = limits.REQUESTS_PER_MINUTE,
        open_per_address: int = limits.OPEN_REQUESTS_PER_ADDRESS,
        open_in_all: int = limits.OPEN_REQUESTS,
        stored_bytes: int = limits.STORED_BYTES_PER_ADDRESS_DAY,
    ) -> None:
        self.storage = Allowance(stored_bytes, seconds=24 * 3600)
        self.handoffs = Allowance(limits.HANDOFFS_PER_ADDRESS_HOUR, seconds=3600)
        self._requests = Allowance(rate)
        self._guesses = Allowance(limits.WRONG_SECRETS_PER_MINUTE)
        self._open: Counter[str] = Counter()
        self._open_per_address = open_per_address
        self._open_in_all = open_in_all
        self._lines: WeakValueDictionary[str, asyncio.Semaphore] = WeakValueDictionary()

    def waiting(self) -> int:
        return self._open.total()

    @contextmanager
    def admit(self, address: str) -> Iterator[None]:
        """Hold a place for one request, or refuse it at once. A full server refuses only those who fill it."""
        if self._requests.left(address) < 1:
            raise RefusedError(429, f"More than {self._requests.amount:,} requests a minute. Slow down.")
        if self._open[address] >= self._open_per_address:
            raise RefusedError(429, f"More than {self._open_per_address} requests at once. Wait for the replies.")
        modest = self._open[address] < min(limits.REQUESTS_AT_WORK_PER_ADDRESS, self._open_in_all)
        if self.waiting() >= self._open_in_all * (limits.OVERFLOW if modest else 1):
            raise RefusedError(503, "The server is busy. Try again in a moment.")
        self._requests.spend(address)
        self._open[address] += 1
        try:
            yield
        finally:
            self._open[address] -= 1
            if not self._open[address]:
                del self._open[address]

    async def take_turn(
        self, name: str, app: ASGIApp, scope: Scope, receive: Receive, send: Send, places: int = 0
    ) -> None:
        """Run a request when few others of that name are at work. Its turn ends as its answer begins."""
        line = self._lines.setdefault(name, asyncio.Semaphore(places or limits.REQUESTS_AT_WORK_PER_ADDRESS))
        async with AsyncExitStack() as turn:
            await turn.enter_async_context(line)

            async def answering(message: Message) -> None:
                await turn.aclose()
                await send(message)

            await app(scope, receive, answering)

    def try_secret(self, address: str, right: bool) -> bool:
        """Count a guess. Past the limit the right one is refused too, or the refusal would tell them apart."""
        if self._guesses.left(address) < 1:
            raise RefusedError(429, "Too many wrong secrets. Wait a minute and try again.")
        if not right:
            self._guesses.spend(address)
        return right


def throttle_of(request: HTTPConnection) -> Throttle:
    throttle: Throttle = request.scope["throttle"]
    return throttle
