"""What pages of other sites may do. The owner's one list of allowed sites governs both framing and CORS."""

import re
from dataclasses import dataclass

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import Response

from chatbot.store.state import Settings

NOBODY, ONLY_SELF, ANYONE = "'none'", "'self'", ""


@dataclass
class Leave:
    """What one request's answer grants. It starts as nothing."""

    framers: str = NOBODY  # as frame-ancestors lists them
    reader: str = ""  # the origin whose script may read the answer

    def lets_in(self, request: Request) -> bool:
        """Any site may link to a page, since no GET changes anything. The browser checks who frames one."""
        destination = request.headers.get("sec-fetch-dest") if request.method == "GET" else None
        framed = destination == "iframe" and self.framers not in (NOBODY, ONLY_SELF)
        return bool(self.reader) or destination == "document" or framed

    def stamp(self, headers: MutableHeaders) -> None:
        if self.framers != ANYONE:
            headers["content-security-policy"] += f"; frame-ancestors {self.framers}"
        if self.reader:
            headers["access-control-allow-origin"] = self.reader
            headers["access-control-expose-headers"] = "Retry-After"
            headers.add_vary_header("Origin")


def framers(settings: Settings, exposed: bool) -> str:
    """With no list, any site may frame a public chat, and none a private one."""
    if settings.allowed_sites:
        return " ".join([ONLY_SELF, *settings.allowed_sites.split()])
    return ANYONE if exposed else ONLY_SELF


def reader(settings: Settings, origin: str) -> str:
    """`origin` if it is allowed, or else ""."""
    patterns = (re.escape(site).replace(r"\*", "[a-z0-9.-]+") for site in settings.allowed_sites.split())
    return origin if any(re.fullmatch(pattern, origin) for pattern in patterns) else ""


def preflight(request: Request, methods: list[str]) -> Response:
    headers = {
        "access-control-allow-methods": ", ".join(methods),
        "access-control-allow-headers": request.headers.get("access-control-request-headers", ""),
        "access-control-max-age": "600",
    }
    return Response(status_code=204, headers=headers)
