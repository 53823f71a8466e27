"""The bot behind OpenAI's Responses protocol, which current SDKs call by default."""

import hmac
import json
import re
import secrets
import time
from collections.abc import Iterator
from typing import Any, Literal

from fastapi import APIRouter, Request
from pydantic import BaseModel, Field
from starlette.responses import Response

from chatbot import limits
from chatbot.errors import ChatbotError, NotFoundError
from chatbot.relaying import Place
from chatbot.web.completions import MODEL, Message, Outcome, history_of, words_of
from chatbot.web.turns import relay

router = APIRouter(prefix="/v1", tags=["OpenAI-compatible"])

_USAGE = {
    "input_tokens": 0,
    "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0},
    "output_tokens": 0,
    "output_tokens_details": {"reasoning_tokens": 0},
    "total_tokens": 0,
}


class OtherItem(BaseModel):
    type: str = Field(description="A tool's call or its result, reasoning and the like are ignored.")
    role: None = None


class ResponseRequest(BaseModel):
    model: str = Field(MODEL, description="Any name is accepted.")
    input: str | list[Message | OtherItem] = Field(
        description="A message, or a list that ends with the user's.", examples=["How long does delivery take?"]
    )
    previous_response_id: str | None = Field(None, description="Continues that response's conversation.")
    conversation: Any = Field(None, description="Not supported, and refused.")
    stream: bool | None = False


class OutputText(BaseModel):
    type: Literal["output_text"] = "output_text"
    text: str
    annotations: list[str] = []


class OutputMessage(BaseModel):
    id: str
    type: Literal["message"] = "message"
    role: Literal["assistant"] = "assistant"
    status: Literal["completed"] = "completed"
    content: list[OutputText]


class ModelResponse(Outcome):
    id: str = Field(description="Whoever holds it can continue the conversation.")
    object: Literal["response"] = "response"
    created_at: int
    model: str = MODEL
    status: Literal["completed"] = "completed"
    error: None = None
    incomplete_details: None = None
    previous_response_id: str | None
    output: list[OutputMessage]
    parallel_tool_calls: bool = False
    tool_choice: Literal["none"] = "none"
    tools: list[str] = Field(default_factory=list)
    usage: dict[str, Any] = Field(default=_USAGE, description="Always zero: no tokens are generated.")


@router.post("/responses", response_model=ModelResponse)
async def respond(wanted: ResponseRequest, request: Request) -> ModelResponse | Response:
    """Answer the input, and store that exchange for the owner. Instructions, tools and sampling options are ignored."""
    if wanted.conversation:
        raise ChatbotError("There are no conversation objects here. Pass previous_response_id, or the whole input.")
    given = [Message(role="user", content=wanted.input)] if isinstance(wanted.input, str) else wanted.input
    history = history_of([each for each in given[-limits.HISTORY_MESSAGES :] if isinstance(each, Message)])
    key = request.app.state.access.signing_key
    after = _place(wanted.previous_response_id, key) if wanted.previous_response_id else None
    reply, place = await relay(request, history, after)
    response = ModelResponse(
        id=_id(place or Place(secrets.token_hex(12), 1), key),
        created_at=int(time.time()),
        previous_response_id=wanted.previous_response_id,
        output=[OutputMessage(id=f"msg_{secrets.token_hex(12)}", content=[OutputText(text=reply.message)])],
        **Outcome.of(reply).model_dump(),
    )
    if not wanted.stream:
        return response
    events = (
        f"event: response.{name}\ndata: {json.dumps({'type': f'response.{name}', 'sequence_number': at, **fields})}\n\n"
        for at, (name, fields) in enumerate(_events(response.model_dump()))
    )
    return Response("".join(events), media_type="text/event-stream")


def _id(place: Place, key: str) -> str:
    """Signed, so that one response's id does not give the next one's."""
    plain = f"resp_{place.conversation}{place.turn:06x}"
    return plain + hmac.new(key.encode(), plain.encode(), "sha256").hexdigest()[:16]


def _place(given: str, key: str) -> Place:
    if found := re.fullmatch("resp_([0-9a-f]{24})([0-9a-f]{6})[0-9a-f]{16}", given):
        place = Place(found[1], int(found[2], 16))
        if hmac.compare_digest(given, _id(place, key)):
            return place
    raise NotFoundError("No response has that previous_response_id. Send the whole conversation as input.")


def _events(response: dict[str, Any]) -> Iterator[tuple[str, dict[str, object]]]:
    [item] = response["output"]
    [part] = item["content"]
    begun: dict[str, Any] = response | {"status": "in_progress", "output": [], "usage": None}
    where = {"item_id": item["id"], "output_index": 0, "content_index": 0}
    yield "created", {"response": begun}
    yield "in_progress", {"response": begun}
    yield "output_item.added", {"output_index": 0, "item": item | {"status": "in_progress", "content": []}}
    yield "content_part.added", where | {"part": part | {"text": ""}}
    for word in words_of(part["text"]):
        yield "output_text.delta", where | {"delta": word, "logprobs": []}
    yield "output_text.done", where | {"text": part["text"], "logprobs": []}
    yield "content_part.done", where | {"part": part}
    yield "output_item.done", {"output_index": 0, "item": item}
    yield "completed", {"response": response}
