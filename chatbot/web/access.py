"""Who is calling: which visitor, whether the owner, and whether another web site made the browser do it."""

import hashlib
import hmac
import ipaddress
import re
import secrets
import time
from dataclasses import dataclass
from urllib.parse import urlsplit

from starlette.requests import HTTPConnection
from starlette.responses import Response

VISITOR_COOKIE = "chatbot_visitor"
VISITOR_HEADER = "X-Visitor"
VISITOR_TOKEN = re.compile(r"[A-Za-z0-9_-]{22,128}")
VISITOR_SECONDS = 365 * 24 * 3600
OWNER_COOKIE = "chatbot_owner"
OWNER_SECONDS = 7 * 24 * 3600
PROXY_HEADERS = ("forwarded", "via", "x-forwarded-for", "x-forwarded-host", "x-forwarded-proto", "x-real-ip")


@dataclass(frozen=True)
class Caller:
    visitor: str  # a hash of the caller's token, so that the database holds no credential
    owner: bool
    issued: str | None  # the token, when the caller brought none and this one is new

    @classmethod
    def holding(cls, token: str | None, owner: bool) -> "Caller":
        issued = None if token else secrets.token_urlsafe(24)
        return cls(hashlib.sha256(str(token or issued).encode()).hexdigest()[:32], owner, issued)


def caller_of(request: HTTPConnection) -> Caller:
    """The caller that the gate let through."""
    caller: Caller = request.scope["caller"]
    return caller


@dataclass(frozen=True)
class Access:
    """How the owner is told from visitors. Servers with equal values accept each other's cookies."""

    secret: str
    signing_key: str  # random, so that forged cookies cannot be used to try out guesses at `secret`
    exposed: bool

    def is_local(self, request: HTTPConnection) -> bool:
        """Whether the request is straight from this machine to a private server, and so needs no secret."""
        # nginx adds no header by default, but it does speak HTTP/1.0, which no browser does.
        proxied = request.scope.get("http_version") == "1.0" or any(name in request.headers for name in PROXY_HEADERS)
        return not self.exposed and not proxied and request.client is not None and is_loopback(request.client.host)

    def is_secret(self, guess: str) -> bool:
        return hmac.compare_digest(guess.strip().encode(), self.secret.encode())

    def pass_of(self, request: HTTPConnection) -> str | None:
        """The request's owner's pass, if it is genuine and has not expired. It may have been signed out."""
        match = re.fullmatch(r"([0-9]{1,12})(-[0-9a-f]+|)\.[0-9a-f]+", request.cookies.get(OWNER_COOKIE, ""))
        if not match or int(match[1]) < time.time():
            return None
        return match[0] if hmac.compare_digest(match[0], self.owner_pass(int(match[1]), match[2])) else None

    def sign_in(self, request: HTTPConnection, response: Response) -> None:
        value = self.owner_pass(int(time.time()) + OWNER_SECONDS, f"-{secrets.token_hex(8)}")
        response.set_cookie(
            OWNER_COOKIE, value, max_age=OWNER_SECONDS, httponly=True, samesite="strict", secure=is_https(request)
        )

    def owner_pass(self, expires: int, serial: str = "") -> str:
        signature = hmac.new(self.signing_key.encode(), f"{expires}{serial}:{self.secret}".encode(), "sha256")
        return f"{expires}{serial}.{signature.hexdigest()}"


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def names_loopback(request: HTTPConnection) -> bool:
    """Whether the Host header names this machine. After DNS rebinding it names the other site."""
    host = re.sub(r":[0-9]+$", "", request.headers.get("host", "").lower())
    return is_loopback(host.removeprefix("[").removesuffix("]"))


def is_https(request: HTTPConnection) -> bool:
    return "https" in (request.scope["scheme"], request.headers.get("x-forwarded-proto"))


def is_cross_site(request: HTTPConnection) -> bool:
    """Whether a browser sent this for a page of another origin. Another port is another origin."""
    if site := request.headers.get("sec-fetch-site"):
        return site not in ("same-origin", "none")
    # Browsers send Sec-Fetch-Site only over HTTPS and to loopback.
    origin = request.headers.get("origin")
    if origin is None:
        return False
    try:
        return urlsplit(origin).netloc not in (request.headers.get("host"), request.headers.get("x-forwarded-host"))
    except ValueError:
        return True


def visitor_cookie(request: HTTPConnection, token: str) -> str:
    # A frame on another site gets its cookie only with SameSite=None, which browsers accept only over HTTPS.
    reach = "SameSite=None; Secure; Partitioned" if is_https(request) else "SameSite=Lax"
    return f"{VISITOR_COOKIE}={token}; Path=/; Max-Age={VISITOR_SECONDS}; HttpOnly; {reach}"
