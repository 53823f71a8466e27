"""How the server says no: one status for each kind of error, and one shape of answer for each kind of client."""

from http import HTTPStatus

from pydantic import BaseModel
from starlette.requests import HTTPConnection
from starlette.responses import JSONResponse, RedirectResponse, Response

from chatbot.errors import ChatbotError, LimitError, NotFoundError, UnavailableError
from chatbot.web.pages import page


class RefusedError(ChatbotError):
    """A refusal that only makes sense over HTTP."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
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
    kinds = ((NotFoundError, 404), (LimitError, 413), (UnavailableError, 503))
    return next((status for kind, status in kinds if isinstance(error, kind)), 400)


def refusal(request: HTTPConnection, error: ChatbotError) -> Response:
    status, path = status_of(error), request.scope["path"]
    response: Response
    if path.startswith("/owner"):
        if status == 401:
            return RedirectResponse("/owner/sign-in", 303)
        response = page(request, "error.html", status, message=str(error))
    elif path.startswith("/gradio_api/"):
        response = JSONResponse({"error": str(error)}, status)
    else:
        cause = Cause(message=str(error), type=HTTPStatus(status).name.lower())
        response = JSONResponse(Refusal(error=cause).model_dump(), status)
    if status in (429, 503):
        response.headers["Retry-After"] = "1"
    if status == 401:
        response.headers["WWW-Authenticate"] = "Bearer"
    return response
