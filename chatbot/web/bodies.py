"""Request bodies, checked for size, nesting and shape before any handler or Gradio sees them."""

from collections.abc import Mapping

import anyio
from pydantic import BaseModel, ValidationError
from pydantic_core import from_json
from starlette.requests import Request
from starlette.types import Message, Receive

from chatbot import limits
from chatbot.errors import ChatbotError, LimitError
from chatbot.web.refusals import RefusedError


def capped(request: Request, most: int) -> Receive:
    """The request's stream of messages, which fails past `most` bytes whatever length it declared."""
    too_large = f"The request is larger than {most // 2**20:,} MB. Send less at a time."
    if int(request.headers.get("content-length", "0")) > most:
        raise LimitError(too_large)
    seen = 0

    async def receive() -> Message:
        nonlocal seen
        message = await request.receive()
        seen += len(message.get("body", b""))
        if seen > most:
            raise LimitError(too_large)
        return message

    return receive


async def read(request: Request) -> bytes:
    with anyio.move_on_after(limits.REQUEST_SECONDS):
        return await Request(request.scope, capped(request, limits.REQUEST_BYTES)).body()
    raise RefusedError(408, f"The request took more than {limits.REQUEST_SECONDS} seconds to arrive. Send it again.")


def replay(body: bytes, request: Request) -> Receive:
    """A stream that gives a body already read, then whatever follows on the connection."""
    waiting = [body]

    async def receive() -> Message:
        return {"type": "http.request", "body": waiting.pop()} if waiting else await request.receive()

    return receive


def check_json(body: bytes) -> None:
    try:
        level = [from_json(body, allow_inf_nan=False)]
    except ValueError as error:
        raise ChatbotError(f"The request is not valid JSON in UTF-8: {error}.") from None
    for _ in range(limits.REQUEST_NESTING):
        containers = [value for value in level if isinstance(value, dict | list)]
        level = [item for value in containers for item in (value.values() if isinstance(value, dict) else value)]
    if any(isinstance(value, dict | list) for value in level):
        raise LimitError(f"The request's JSON is nested more than {limits.REQUEST_NESTING} deep. Flatten it.")


class PageCall(BaseModel):
    """All that the chat page needs to send to Gradio.

    Inputs are strings only, because Gradio treats any object shaped like a file as a path or URL to fetch. The
    session hash is dropped, so Gradio keeps nothing between calls and any server can take the next one.
    """

    fn_index: int
    data: list[str | None]
    event_data: dict[str, object] | None = None


def page_call(body: bytes, inputs: Mapping[int, int]) -> bytes:
    """The call with all else removed. `inputs` gives the number of inputs of each of the page's functions."""
    try:
        call = PageCall.model_validate_json(body)
        if inputs.get(call.fn_index) == len(call.data):
            return call.model_dump_json().encode()
    except ValidationError:
        pass
    raise ChatbotError("The chat page makes no such call. Reload the page, or use the API at /docs.")
