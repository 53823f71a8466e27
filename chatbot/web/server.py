"""Puts the pages and the API together behind the gate."""

from importlib.metadata import version

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.responses import Response
from starlette.staticfiles import StaticFiles

from chatbot.errors import ChatbotError
from chatbot.web import api, completions, reference, responses, widget
from chatbot.web.access import Access
from chatbot.web.chat import mount_chat
from chatbot.web.gate import Gate
from chatbot.web.looks import Dressing
from chatbot.web.owner import api as owner_api
from chatbot.web.owner import entries, files, handoffs, insight, review, settings, settings_api, waiting
from chatbot.web.pages import FOLDER, render
from chatbot.web.refusals import Refusal, RefusedError, refusal
from chatbot.web.site import Site
from chatbot.web.throttle import Throttle

TAGS = {
    "Visitors": "A visitor is known by the cookie that the server sets, or by a token in the X-Visitor header.",
    "OpenAI-compatible": "Give an OpenAI client this server's address, ending in /v1, and any API key.",
    "Owner": "On a public server these need the header 'Authorization: Bearer SECRET', or a browser that signed in.",
}


def create_app(site: Site, secret: str | None = None, exposed: bool = False, throttle: Throttle | None = None) -> Gate:
    """The ASGI application. With `exposed`, nobody is the owner without `secret`, which defaults to the store's."""
    app = FastAPI(
        title="Chatbot API",
        description="Replies that a person wrote, found by meaning and by the conversation so far.",
        version=version("retrieval-chatbot"),
        openapi_tags=[{"name": name, "description": description} for name, description in TAGS.items()],
        responses={"4XX": {"model": Refusal}, 503: {"model": Refusal}},
        docs_url=None,
        redoc_url=None,
        exception_handlers=dict.fromkeys((ChatbotError, RequestValidationError, HTTPException), _refuse),
    )
    app.state.access = access = Access(secret or site.store.secret(), site.store.secret(), exposed)
    for module in (api, completions, responses, owner_api, settings_api, reference, widget):
        app.include_router(module.router)
    app.include_router(handoffs.api)
    for module in (files, entries, review, handoffs, waiting, insight, settings):
        app.include_router(module.router, prefix="/owner", include_in_schema=False)
    app.add_route("/icon.svg", lambda request: Response(render("icon.html", "en"), media_type="image/svg+xml"))
    app.add_middleware(Dressing)
    app.mount("/ui", StaticFiles(directory=FOLDER / "static"))
    return Gate(app, site, access, throttle or Throttle(), mount_chat(app, site))


async def _refuse(request: Request, error: Exception) -> Response:
    if isinstance(error, RequestValidationError):
        problems = (f"{'.'.join(map(str, each['loc']))[:100]}: {each['msg']}" for each in error.errors()[:3])
        return refusal(request, RefusedError(422, "; ".join(problems) + "."))
    if isinstance(error, HTTPException):
        return refusal(request, RefusedError(error.status_code, error.detail))
    return refusal(request, error if isinstance(error, ChatbotError) else ChatbotError(str(error)))
