"""The one place that decides what reaches the application. A path that is not listed here does not exist."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

import httpx
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import MutableHeaders
from starlette.requests import ClientDisconnect, Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from chatbot import limits
from chatbot.errors import ChatbotError, NotFoundError
from chatbot.store.sign_outs import is_signed_out
from chatbot.web import access, bodies
from chatbot.web.access import Access, Caller
from chatbot.web.origins import Leave, framers, preflight, reader
from chatbot.web.refusals import RefusedError, refusal
from chatbot.web.site import Site
from chatbot.web.throttle import Throttle, address_of


@dataclass(frozen=True)
class Rule:
    methods: str
    path: str
    who: Literal["anyone", "visitor", "owner"]  # "anyone" is given no identity and has no rate limit
    body: Literal["json", "form", "upload", "page call"] = "json"
    shared: bool = False  # pages of the allowed sites may call it
    replies: bool = False  # it only waits for a reply, so more of an address's may be at work


FILE = r"(/[\w-][\w.-]*)+"  # no segment starts with a dot

# The first match decides. Gradio's upload, file, proxy, queue and session routes are absent on purpose.
RULES = (
    Rule("GET", rf"/(assets|svelte|static/js|static/fonts|static/img|ui){FILE}", "anyone"),
    Rule("GET", r"/(theme\.css|manifest\.json|icon\.svg|widget\.js|docs|openapi\.json)", "anyone"),
    Rule("GET HEAD", r"/api/health", "anyone", shared=True),
    Rule("GET HEAD", r"/", "visitor"),
    Rule("POST", r"/gradio_api/run/predict", "visitor", "page call"),
    Rule("POST", r"/api/reply|/v1/(chat/completions|responses)", "visitor", shared=True, replies=True),
    Rule("POST", r"/api/(feedback|handoff)", "visitor", shared=True),
    Rule("GET", r"/v1/models(/[^/]+)?", "visitor", shared=True),
    Rule("GET DELETE", r"/api/conversations(/[^/]+)?", "visitor", shared=True),
    Rule("GET POST", r"/owner/sign-in", "visitor", "form"),
    Rule("POST", r"/owner/(files|evaluation)/upload", "owner", "upload"),
    Rule("GET POST", r"/owner(/[\w/-]*)?", "owner", "form"),
    Rule("GET POST PATCH DELETE", r"/api/(settings|suggestions|(entries|changes|handoffs)(/[^/]+){0,2})", "owner"),
)

# Gradio's front end needs inline and evaluated scripts. Neither policy lets a page load anything from elsewhere.
CHAT_POLICY = "default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob:"
STRICT_POLICY = "default-src 'self'; img-src 'self' data:; style-src 'self' 'unsafe-inline'; form-action 'self'"


class Gate:
    def __init__(
        self, app: ASGIApp, site: Site, access: Access, throttle: Throttle, page_inputs: Mapping[int, int]
    ) -> None:
        self.app = app
        self.site = site
        self.access = access
        self.throttle = throttle
        self.page_inputs = page_inputs

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await self.app(scope, receive, send)
        elif scope["type"] == "websocket":
            await send({"type": "websocket.close"})
        else:
            scope.update(site=self.site, throttle=self.throttle)  # Gradio's requests belong to an app of its own
            request, leave = Request(scope, receive), Leave()
            send = self._stamping(request, leave, send)
            try:
                await self._admit(request, leave, send)
            except ChatbotError as error:
                await refusal(request, error)(scope, receive, send)
            except ClientDisconnect:
                pass

    async def _admit(self, request: Request, leave: Leave, send: Send) -> None:
        scope, address = request.scope, address_of(request)
        if not self.access.exposed and not access.names_loopback(request):
            raise RefusedError(403, "This server answers only as localhost. Behind a proxy, start it with --public.")
        rule = _rule_for(request)
        cross_site = access.is_cross_site(request)
        if scope["path"] == "/":
            leave.framers = framers(await run_in_threadpool(self.site.settings), self.access.exposed)
        elif cross_site and rule.shared:
            leave.reader = reader(await run_in_threadpool(self.site.settings), request.headers.get("origin", ""))
        if request.method == "OPTIONS" and leave.reader:
            await preflight(request, rule.methods.split())(scope, request.receive, send)
            return
        if cross_site and rule.who != "anyone" and not leave.lets_in(request):
            raise RefusedError(403, "Requests from another web site are refused. Open the page itself.")
        if request.method not in rule.methods.split():
            raise RefusedError(405, f"This address takes {rule.methods.replace(' ', ', ')} only. See /docs.")
        del MutableHeaders(scope=scope)["origin"]  # or Gradio would grant that origin leave to read the answer
        if rule.who == "anyone":
            await self.throttle.take_turn(f"files {address}", self.app, scope, request.receive, send)
            return
        if scope["path"] == "/" or rule.body == "page call":
            _tidy_for_gradio(request)
        with self.throttle.admit(address):
            scope["caller"] = await self._identify(request, rule, foreign=bool(leave.reader))
            receive = await self._checked_body(request, rule)
            if rule.who == "owner":  # an edit may wait minutes for an import, and must not hold up chats
                await self.app(scope, receive, send)
            elif rule.replies:
                await self.throttle.take_turn(f"replies {address}", self.app, scope, receive, send, self.site.at_work)
            else:
                await self.throttle.take_turn(address, self.app, scope, receive, send)

    async def _identify(self, request: Request, rule: Rule, foreign: bool) -> Caller:
        """A `foreign` page's script is never the owner, and cannot use the browser's cookies."""
        owner = not foreign and (self.access.is_local(request) or await self._is_signed_in(request))
        if rule.who == "owner" and not owner:
            scheme, _, guess = request.headers.get("authorization", "").partition(" ")
            owner = scheme.lower() == "bearer" and self.throttle.try_secret(
                address_of(request), self.access.is_secret(guess)
            )
            if not owner:
                raise RefusedError(401, "This needs the owner's secret, sent as 'Authorization: Bearer SECRET'.")
        if (token := request.headers.get(access.VISITOR_HEADER)) is not None:
            if not access.VISITOR_TOKEN.fullmatch(token):
                raise ChatbotError(f"{access.VISITOR_HEADER} must be 22 to 128 random letters, digits, '-' or '_'.")
            return Caller.holding(token, owner)
        token = "" if foreign else request.cookies.get(access.VISITOR_COOKIE, "")
        return Caller.holding(token if access.VISITOR_TOKEN.fullmatch(token) else None, owner)

    async def _is_signed_in(self, request: Request) -> bool:
        held = self.access.pass_of(request)
        return held is not None and not await run_in_threadpool(is_signed_out, self.site.store.chat_database, held)

    async def _checked_body(self, request: Request, rule: Rule) -> Receive:
        if rule.body == "upload":
            return bodies.capped(request, limits.UPLOAD_BYTES)
        body = await bodies.read(request)
        if rule.body != "form" and request.method in ("POST", "PATCH"):
            bodies.check_json(body)
            # It is JSON whatever it was called; curl's -d calls it a form.
            MutableHeaders(scope=request.scope)["content-type"] = "application/json"
        if rule.body == "page call":
            body = bodies.page_call(body, self.page_inputs)
        return bodies.replay(body, request)

    def _stamping(self, request: Request, leave: Leave, send: Send) -> Send:
        path = request.scope["path"]

        async def stamped(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers["content-security-policy"] = CHAT_POLICY if path == "/" else STRICT_POLICY
                headers["x-content-type-options"] = "nosniff"
                leave.stamp(headers)
                if path.startswith("/ui/"):
                    headers["cache-control"] = "no-cache"  # or an upgraded page could run with an old script
                if caller := request.scope.get("caller"):
                    headers["cache-control"] = "no-store"
                    if caller.issued and not leave.reader:
                        headers.append("set-cookie", access.visitor_cookie(request, caller.issued))
                    if caller.issued and path.startswith("/gradio_api/"):  # the page's cookie did not come back
                        headers[access.VISITOR_HEADER] = caller.issued
            await send(message)

        return stamped


def _tidy_for_gradio(request: Request) -> None:
    """Gradio takes parameters for the names of saved sessions, and builds URLs from headers without checking them."""
    request.scope["query_string"] = b""
    headers = MutableHeaders(scope=request.scope)
    del headers["x-gradio-server"]
    for name in ("host", "x-forwarded-host"):
        host = headers.get(name, "localhost").partition(",")[0].strip()
        with suppress(httpx.InvalidURL, ValueError):
            if re.fullmatch(r"[\w.:\[\]-]+", host, re.ASCII) and httpx.URL(f"http://{host}").host:
                continue
        raise ChatbotError(f"The {name} header is not a host name. Check the proxy's settings.")


def _rule_for(request: Request) -> Rule:
    for rule in RULES:
        if re.fullmatch(rule.path, request.scope["path"], re.ASCII):
            return rule
    raise NotFoundError("There is nothing at this address. The chat is at /, and the API is described at /docs.")
