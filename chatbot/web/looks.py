"""The owner's name and colour on the chat page and the widget."""

import re
from dataclasses import dataclass

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from chatbot.store.state import Settings
from chatbot.web.pages import LANGUAGES, Language, language_of, render, translate
from chatbot.web.site import site_of

COLOUR = "#0f766e"
_LIGHT_PAGE, _DARK_CARD = "#f5f6f8", "#1a212b"  # as in shared.css
_READABLE = 4.5  # WCAG's least contrast for text
_GRADIOS_PREVIEW = re.compile(r'<meta\s+(property="og:|name="twitter:)[^>]*>')


@dataclass(frozen=True)
class Palette:
    fill: str  # the owner's colour
    on_fill: str
    light: str  # as near to it as can be read on the light theme
    dark: str

    @classmethod
    def of(cls, settings: Settings) -> "Palette":
        fill = settings.colour or COLOUR
        on_fill = max("#ffffff", "#000000", key=lambda ink: _contrast(ink, fill))
        return cls(fill, on_fill, _readable(fill, _LIGHT_PAGE, 0), _readable(fill, _DARK_CARD, 255))


def title_of(settings: Settings, language: Language) -> str:
    """A title given in one language only is a name, and serves for both."""
    chosen = getattr(settings, f"title_{language}") or settings.title_en or settings.title_zh
    return str(chosen or translate(language, "Chatbot"))


def _channels(colour: str) -> bytes:
    return bytes.fromhex(colour[1:])


def _luminance(colour: str) -> float:
    shares = (channel / 255 for channel in _channels(colour))
    red, green, blue = (each / 12.92 if each <= 0.04045 else ((each + 0.055) / 1.055) ** 2.4 for each in shares)
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue


def _contrast(one: str, other: str) -> float:
    low, high = sorted(map(_luminance, (one, other)))
    return (high + 0.05) / (low + 0.05)


def _readable(colour: str, ground: str, towards: int) -> str:
    """The colour, moved towards black or white until it can be read on `ground`, and on a tint of itself."""
    shades = (bytes(each + (towards - each) * step // 20 for each in _channels(colour)) for step in range(21))
    return next(f"#{shade.hex()}" for shade in shades if _contrast(f"#{shade.hex()}", ground) >= 1.25 * _READABLE)


class Dressing:
    """Edits the head of Gradio's page as it is served.

    Gradio's own `head` is fixed when the server starts, and its scripts run too late to stand in for blocked storage.
    """

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if (scope.get("method"), scope.get("path")) != ("GET", "/"):
            await self.app(scope, receive, send)
            return
        request = Request(scope)
        head = _head(await run_in_threadpool(site_of(request).settings), language_of(request))
        del MutableHeaders(scope=scope)["accept-encoding"]
        messages: list[Message] = []

        async def keep(message: Message) -> None:
            messages.append(message)

        await self.app(scope, receive, keep)
        page = _GRADIOS_PREVIEW.sub("", b"".join(each.get("body", b"") for each in messages).decode())
        body = page.replace("<style>", f"{head}<style>", 1).encode()
        MutableHeaders(scope=messages[0])["content-length"] = str(len(body))
        await send(messages[0])
        await send({"type": "http.response.body", "body": body})


def _head(settings: Settings, language: Language) -> str:
    phrases = {each: _phrases(each) for each in LANGUAGES}
    values = {"title": title_of(settings, language), "palette": Palette.of(settings), "phrases": phrases}
    return render("chat-head.html", language, **values)


def _phrases(language: Language) -> dict[str, str]:
    """What chat.js says when it cannot ask the server."""
    return {
        "waiting": translate(language, "Looking for an answer…"),
        "away": translate(language, "The server cannot be reached."),
        "unsent": translate(language, "Your message has no reply yet."),
        "unsaved": translate(language, "Your rating is not saved yet."),
        "retrying": translate(language, "Trying again…"),
        "failed": translate(language, "Something went wrong. Try again."),
    }
