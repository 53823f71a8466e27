"""Runs the application on a socket."""

import asyncio
import errno
import socket
import sys
from collections import Counter

import uvicorn
from starlette.types import ASGIApp
from uvicorn.protocols.http.h11_impl import H11Protocol

from chatbot import limits
from chatbot.errors import ChatbotError
from chatbot.web.throttle import network_of


def bind(host: str, port: int) -> socket.socket:
    """Taken before the models load, so that a busy port is reported at once. It listens only when they have."""
    try:
        family, kind, protocol, _, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        # asyncio turns off Nagle's delay only on a socket that names its protocol.
        listener = socket.socket(family, kind, protocol)
    except (OSError, UnicodeError):
        raise ChatbotError(f"{host!r} is not an address. Use --host 127.0.0.1, or 0.0.0.0 to go public.") from None
    try:
        if sys.platform != "win32":  # where it would let two servers share a port
            listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        listener.bind(address)
    except OSError as error:
        listener.close()
        raise _refused(host, port, error) from None
    return listener


def listen(listener: socket.socket) -> None:
    """Two servers that start together can both bind a port, and only this tells the second."""
    try:
        listener.listen(socket.SOMAXCONN)
    except OSError as error:
        host, port = listener.getsockname()[:2]
        raise _refused(host, port, error) from None


def _refused(host: str, port: int, error: OSError) -> ChatbotError:
    if error.errno == errno.EADDRINUSE:
        return ChatbotError(f"Port {port} is in use on {host}. Stop the program that has it, or pass another --port.")
    return ChatbotError(f"Cannot listen on {host}:{port}: {error.strerror}. Try another --port or --host.")


class Connection(H11Protocol):
    """uvicorn waits for a request's headers for ever, and takes connections until it has no file left to open."""

    _deadline: asyncio.TimerHandle | None = None

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self.network = network_of(self.client[0] if self.client else "")
        self.opened = self.loop.time()
        self._watch()
        if len(self.connections) > limits.OPEN_CONNECTIONS:
            self._make_room()

    def data_received(self, data: bytes) -> None:
        super().data_received(data)
        self._watch()

    def connection_lost(self, exc: Exception | None) -> None:
        if self._deadline:
            self._deadline.cancel()
        super().connection_lost(exc)

    def is_idle(self) -> bool:
        return self.cycle is None or self.cycle.response_complete

    def _watch(self) -> None:
        """Time the wait for a request's headers, from their first byte or a new connection's start."""
        if not self.is_idle() and self._deadline:
            self._deadline.cancel()
            self._deadline = None
        elif self.is_idle() and not self._deadline:
            self._deadline = self.loop.call_later(limits.HEADER_SECONDS, self.transport.abort)

    def _make_room(self) -> None:
        """Drop a connection of the address that has the most: an idle one if there is any, and the oldest."""
        live = [each for each in self.connections if isinstance(each, Connection) and not each.transport.is_closing()]
        if len(live) > limits.OPEN_CONNECTIONS:
            held = Counter(each.network for each in live)
            max(live, key=lambda each: (held[each.network], each.is_idle(), -each.opened)).transport.abort()


class _Server(uvicorn.Server):
    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        """asyncio makes its `backlog` the kernel's queue too, and a client that finds that full waits for a second."""
        await super().startup(sockets)
        for listener in sockets or ():
            listen(listener)


def server_for(app: ASGIApp) -> uvicorn.Server:
    config = uvicorn.Config(
        app,
        http=Connection,
        ws="none",
        lifespan="off",  # all that it would start is Gradio's queue, which is unused and polls every millisecond
        log_level="warning",
        backlog=128,  # asyncio accepts this many before it looks at any
        timeout_keep_alive=75,  # past the usual 60 s of a proxy's, so that the proxy is the one to close them
        timeout_graceful_shutdown=5,
    )
    return _Server(config)
