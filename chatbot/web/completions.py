"""The bot behind OpenAI's chat completions protocol, for clients and front ends that already speak it."""

import json
import re
import secrets
import time
from collections.abc import Iterator
from itertools import groupby
from typing import Literal

from fastapi import APIRouter, Request
from pydantic import BaseModel, Field
from starlette.responses import Response

from chatbot import limits
from chatbot.errors import ChatbotError, NotFoundError
from chatbot.records import Action, Reply
from chatbot.web.turns import relay

MODEL = "chatbot"

router = APIRouter(prefix="/v1", tags=["OpenAI-compatible"])


class TextPart(BaseModel):
    type: Literal["text", "input_text", "output_text"]
    text: str


class OtherPart(BaseModel):
    type: Literal["image_url", "refusal", "input_image", "input_audio", "input_file", "file"] = Field(
        description="These are ignored, and never fetched."
    )


class Message(BaseModel):
    role: Literal["user", "assistant", "system", "developer", "tool", "function"]
    content: str | list[TextPart | OtherPart] | None = None

    @property
    def text(self) -> str:
        if not isinstance(self.content, list):
            return self.content or ""
        return "\n".join(part.text for part in self.content if isinstance(part, TextPart))


class Outcome(BaseModel):
    """The fields that this server adds to OpenAI's."""

    answered: bool = Field(description="True when the content is a stored reply.")
    action: Action
    matched: str | None
    suggestions: list[str]
    confidence: float

    @classmethod
    def of(cls, reply: Reply) -> "Outcome":
        return Outcome(
            answered=reply.text is not None,
            action=reply.action,
            matched=reply.matched,
            suggestions=list(reply.suggestions),
            confidence=reply.confidence,
        )


class StreamOptions(BaseModel):
    include_usage: bool = False


class CompletionRequest(BaseModel):
    model: str = Field(MODEL, description="Any name is accepted.")
    messages: list[Message] = Field(
        min_length=1,
        max_length=limits.HISTORY_MESSAGES,
        description="Only user and assistant messages are read. The last of them must be the user's.",
        examples=[[{"role": "user", "content": "How long does delivery take?"}]],
    )
    stream: bool | None = False
    stream_options: StreamOptions | None = None


class Choice(BaseModel):
    index: int = 0
    message: Message
    finish_reason: Literal["stop"] = "stop"


class Usage(BaseModel):
    prompt_tokens: int = 0
    completion_tokens: int = 0
    total_tokens: int = 0


class Completion(Outcome):
    id: str
    object: Literal["chat.completion"] = "chat.completion"
    created: int
    model: str = MODEL
    choices: list[Choice]
    usage: Usage = Field(default=Usage(), description="Always zero: no tokens are generated.")


class Model(BaseModel):
    id: str = MODEL
    object: Literal["model"] = "model"
    created: int = 0
    owned_by: str = "owner"


class Models(BaseModel):
    object: Literal["list"] = "list"
    data: list[Model] = [Model()]


@router.post("/chat/completions", response_model=Completion)
async def chat_completion(wanted: CompletionRequest, request: Request) -> Completion | Response:
    """Answer the last message, and store that exchange for the owner. Sampling options are ignored."""
    reply, _ = await relay(request, history_of(wanted.messages))
    completion = Completion(
        id=f"chatcmpl-{secrets.token_hex(12)}",
        created=int(time.time()),
        choices=[Choice(message=Message(role="assistant", content=reply.message))],
        **Outcome.of(reply).model_dump(),
    )
    if not wanted.stream:
        return completion
    # The reply is whole before its first word is sent, so the events need not be paced.
    chunks = _chunks(completion, bool(wanted.stream_options and wanted.stream_options.include_usage))
    events = [*map(json.dumps, chunks), "[DONE]"]
    return Response("".join(f"data: {event}\n\n" for event in events), media_type="text/event-stream")


@router.get("/models")
async def models() -> Models:
    """List the one model."""
    return Models()


@router.get("/models/{name}")
async def model(name: str) -> Model:
    """Describe the one model."""
    if name != MODEL:
        raise NotFoundError(f"The only model here is {MODEL!r}.")
    return Model()


def history_of(messages: list[Message]) -> list[str]:
    spoken = [message for message in messages if message.role in ("user", "assistant")]
    if not spoken or spoken[-1].role != "user" or not spoken[-1].text.strip():
        raise ChatbotError("End the messages with one from the user that has some text.")
    speakers = groupby(spoken, lambda message: message.role)
    return ["\n".join(message.text for message in run) for _, run in speakers]


def words_of(text: str) -> list[str]:
    return re.findall(r"\S+\s*|\s+", text)


def _chunks(completion: Completion, with_usage: bool) -> Iterator[dict[str, object]]:
    head = completion.model_dump(exclude={"choices", "usage"}) | {"object": "chat.completion.chunk"}
    words = words_of(completion.choices[0].message.text)
    for delta in ({"role": "assistant", "content": ""}, *({"content": word} for word in words), {}):
        yield head | {"choices": [{"index": 0, "delta": delta, "finish_reason": None if delta else "stop"}]}
    if with_usage:
        yield head | {"choices": [], "usage": completion.usage.model_dump()}
