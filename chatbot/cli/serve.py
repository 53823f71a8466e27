"""`chatbot serve`."""

import os
from contextlib import closing, suppress
from typing import Annotated

import typer

from chatbot import limits
from chatbot.cli.options import DEFAULT_INDEX, Database, Index, Workers, progress_bar
from chatbot.errors import ChatbotError


def serve(
    index: Index = DEFAULT_INDEX,
    host: Annotated[
        str, typer.Option(help="The address to listen on. Any but loopback implies --public.")
    ] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")] = 7860,
    database: Database = None,
    public: Annotated[
        bool, typer.Option("--public", help="Ask everyone for the owner's secret. Use it behind a proxy.")
    ] = False,
    rate: Annotated[
        int, typer.Option(min=1, help="Requests a minute allowed from one address.")
    ] = limits.REQUESTS_PER_MINUTE,
    storage: Annotated[
        int, typer.Option(min=1, help="Megabytes of conversations that one address may add in a day.")
    ] = limits.STORED_BYTES_PER_ADDRESS_DAY // 2**20,
    workers: Workers = None,
) -> None:
    """Serve the chat page, the owner's page and the HTTP API. With no bot built, serve the starter bot."""
    from chatbot.web.access import is_loopback
    from chatbot.web.serving import bind, listen, server_for

    secret = os.environ.get("CHATBOT_SECRET", "").strip()
    if secret and not (len(secret) >= limits.SECRET_MIN_CHARACTERS and secret.isascii()):
        raise ChatbotError(
            f"CHATBOT_SECRET must be {limits.SECRET_MIN_CHARACTERS} or more ASCII characters. "
            "Choose another, or unset it and pass --public to have one generated."
        )
    with bind(host, port) as listener:
        from chatbot.web.server import create_app
        from chatbot.web.site import Site
        from chatbot.web.throttle import Throttle

        address, port = listener.getsockname()[:2]
        exposed = public or bool(secret) or not is_loopback(address)
        with progress_bar() as progress:
            site = Site(index, database, progress, workers)
        with closing(site), suppress(KeyboardInterrupt):
            server = server_for(create_app(site, secret, exposed, Throttle(rate, stored_bytes=storage * 2**20)))
            listen(listener)
            url = f"http://[{address}]:{port}" if ":" in address else f"http://{address}:{port}"
            lines = [f"Chat          {url}/", f"Owner's page  {url}/owner", f"API           {url}/docs"]
            if exposed:
                lines.append(f"Secret        {'the value of CHATBOT_SECRET' if secret else site.store.secret()}")
            if site.is_starter():
                lines.append("No bot is built yet, so this is the starter bot. Upload your files on the owner's page.")
            typer.echo("\n".join(lines), err=True)
            server.run([listener])
