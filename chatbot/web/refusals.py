"""How the server says no: one status for each kind of error, and one shape of answer for each kind of client."""

import logging
from http import HTTPStatus

from pydantic import BaseModel
from starlette.requests import HTTPConnection
from starlette.responses import JSONResponse, RedirectResponse, Response

from chatbot.errors import ChatbotError, ConflictError, LimitError, NotFoundError, UnavailableError
from chatbot.web.pages import language_of, page, translate

logger = logging.getLogger(__name__)


class RefusedError(ChatbotError):
    """A refusal that only makes sense over HTTP."""

    def __init__(self, status: int, message: str, retry_after: int = 1) -> None:
        super().__init__(message)
        self.retry_after = retry_after  # seconds
        self.status = status


class Cause(BaseModel):
    message: str
    type: str


class Refusal(BaseModel):
    """OpenAI's shape, so that its clients show the message too."""

    error: Cause


def status_of(error: ChatbotError) -> int:
    if isinstance(error, RefusedError):
        return error.status
    kinds = ((NotFoundError, 404), (ConflictError, 409), (LimitError, 413), (UnavailableError, 503))
    return next((status for kind, status in kinds if isinstance(error, kind)), 400)


def told(request: HTTPConnection, error: ChatbotError) -> str:
    """The error's message, unless it would show a visitor where the database is."""
    caller = request.scope.get("caller")
    if isinstance(error, UnavailableError) and not (caller and caller.owner):
        logger.warning("%s", error)
        return translate(language_of(request), "The bot cannot answer just now. Try again in a moment.")
    return str(error)


def refusal(request: HTTPConnection, error: ChatbotError) -> Response:
    status, path = status_of(error), request.scope["path"]
    response: Response
    if path.startswith("/owner"):
        if status == 401:
            return RedirectResponse("/owner/sign-in", 303)
        response = page(request, "error.html", status, message=told(request, error))
    elif path.startswith("/gradio_api/"):
        response = JSONResponse({"error": told(request, error)}, status)
    else:
        cause = Cause(message=told(request, error), type=HTTPStatus(status).name.lower())
        response = JSONResponse(Refusal(error=cause).model_dump(), status)
    if status in (429, 503):
        response.headers["Retry-After"] = str(error.retry_after if isinstance(error, RefusedError) else 1)
    if status == 401:
        response.headers["WWW-Authenticate"] = "Bearer"
    return response
