"""Runs the application on a socket."""

import socket
import sys

import uvicorn
from starlette.types import ASGIApp

from chatbot.errors import ChatbotError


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
        raise ChatbotError(f"Cannot listen on {host}:{port}: {error.strerror}. Try another --port or --host.") from None
    return listener


def server_for(app: ASGIApp) -> uvicorn.Server:
    # Connections outlive the usual 60 s of a proxy's, so that the proxy is the one to close them.
    config = uvicorn.Config(app, log_level="warning", ws="none", timeout_keep_alive=75, timeout_graceful_shutdown=5)
    return uvicorn.Server(config)
