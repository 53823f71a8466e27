"""The chat page, in Gradio.

Every call carries all that it needs and skips Gradio's queue, so the page outlives a restart and any server can take
any call. The store holds the conversations; the browser remembers only which one is open.
"""

import functools
import html
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, cast

import gradio as gr
from fastapi import FastAPI, Request
from gradio.components import Component
from pydantic import BaseModel, ValidationError

from chatbot.errors import ChatbotError, NotFoundError
from chatbot.records import Reply
from chatbot.store.conversations import Exchange
from chatbot.web.access import caller_of
from chatbot.web.api import new_conversation
from chatbot.web.pages import language_of, render, translate
from chatbot.web.refusals import told
from chatbot.web.site import Site
from chatbot.web.why import why_panel

Updates = dict[Component, Any]

SHOWN_EXCHANGES = 200
LISTED_CONVERSATIONS = 50
THUMBS = {1: "Like", -1: "Dislike", 0: None}
HEAD = """<link rel="icon" href="/icon.svg"><link rel="stylesheet" href="/ui/shared.css">
<link rel="stylesheet" href="/ui/chat.css"><script src="/ui/page.js"></script>"""
# A button in a panel names the event that it fires and the value that goes with it.
BUTTONS = """element.addEventListener("click", (event) => {
    const button = event.target.closest("button[data-event]");
    if (button) trigger(button.dataset.event, {value: button.value});
});"""


class Click(BaseModel):
    value: str


class Thumb(BaseModel):
    index: int
    liked: bool | str = ""


@dataclass(frozen=True)
class View:
    """What a browser has open: a conversation, from exchange `first` on."""

    conversation: str
    first: int = 1

    @classmethod
    def parse(cls, text: str | None) -> "View":
        conversation, _, first = (text or "").partition(" ")
        return cls(conversation or new_conversation(), int(first[:18]) if first.isdecimal() else 1)

    def __str__(self) -> str:
        return f"{self.conversation} {self.first}"


def mount_chat(app: FastAPI, site: Site) -> dict[int, int]:
    """Put the page at the root. Gives the number of inputs of each of its functions, for the gate."""
    blocks = ChatPage(site).blocks
    fonts = ["Plex", "system-ui", "sans-serif"]  # Gradio's default theme would fetch its fonts from Google
    theme = gr.themes.Base(primary_hue="teal", font=fonts, font_mono=["monospace"])
    gr.mount_gradio_app(
        app,
        blocks,
        "/",
        theme=theme,
        head=HEAD,
        footer_links=[],
        run_history=False,
        show_error=False,
        ssr_mode=False,
        mcp_server=False,
        enable_monitoring=False,
    )
    return {index: len(function.inputs) for index, function in blocks.fns.items()}


class ChatPage:
    def __init__(self, site: Site) -> None:
        self.site = site
        with gr.Blocks(title="Chatbot", analytics_enabled=False, fill_width=True) as self.blocks:
            self._lay_out()
            self._listen(self.blocks.load, self.load, self.view)
            self._listen(self.box.submit, self.send, self.view, self.box)
            self._listen(self.button.click, self.send, self.view, self.box)
            self._listen(self.prompts.select, self.send_prompt, self.view)
            self._listen(self.chat.like, self.rate, self.view)
            self._listen(self.conversations.select, self.resume)
            self._listen(self.conversations.delete, self.delete, self.view)

    def _lay_out(self) -> None:
        # The key is fixed so that a restart can read the value, which is of no use without the visitor's cookie.
        self.view = gr.BrowserState("", storage_key="chatbot_view", secret="chatbot_view")
        self.masthead = _panel("masthead")
        with gr.Row(elem_id="frame"):
            with gr.Column(elem_id="side", min_width=0):
                self.conversations = _panel("conversations")
            with gr.Column(elem_id="talk", min_width=0):
                self.chat = gr.Chatbot(
                    elem_id="chat",
                    show_label=False,
                    render_markdown=False,
                    latex_delimiters=[],
                    buttons=[],
                    group_consecutive_messages=False,
                )
                self.prompts = _panel("prompts")
                with gr.Row(elem_id="composer"):
                    self.box = gr.Textbox(
                        label="Message", elem_id="message", container=False, autofocus=True, max_lines=5, min_width=0
                    )
                    self.button = gr.Button("", elem_id="send", scale=0, min_width=0)
            with gr.Column(elem_id="reasons", min_width=0):
                self.why = _panel("why")

    def _listen(self, event: Callable[..., object], handler: Callable[..., Updates], *inputs: Component) -> None:
        @functools.wraps(handler)
        def reporting(*arguments: Any) -> Updates:
            request = next(argument for argument in arguments if isinstance(argument, gr.Request))
            try:
                return handler(*arguments)
            except ValidationError:
                return {self.prompts: self._prompts(request, error="The chat page makes no such call.")}
            except ChatbotError as error:
                return {self.prompts: self._prompts(request, error=told(_http(request), error))}

        outputs = [
            self.view,
            self.masthead,
            self.conversations,
            self.chat,
            self.prompts,
            self.box,
            self.button,
            self.why,
        ]
        event(reporting, list(inputs), outputs, queue=False, show_progress="hidden", api_visibility="private")

    def load(self, view: str | None, request: gr.Request) -> Updates:
        language = language_of(_http(request))
        return self._show(View.parse(view).conversation, request) | {
            self.box: gr.update(placeholder=translate(language, "Type a message")),
            self.button: gr.update(value=translate(language, "Send")),
        }

    def send(self, view: str | None, text: str | None, request: gr.Request) -> Updates:
        if not text or not text.strip():
            return {self.box: ""}
        return self._reply(View.parse(view).conversation, text, request) | {self.box: ""}

    def send_prompt(self, view: str | None, event: gr.EventData, request: gr.Request) -> Updates:
        return self._reply(View.parse(view).conversation, Click.model_validate(event._data).value, request)

    def rate(self, view: str | None, event: gr.EventData, request: gr.Request) -> Updates:
        shown, thumb = View.parse(view), Thumb.model_validate(event._data)
        feedback = 1 if thumb.liked is True else -1 if thumb.liked is False else 0
        visitor = caller_of(_http(request)).visitor
        self.site.bot().conversations.rate(shown.conversation, visitor, shown.first + thumb.index // 2, feedback)
        return {self.view: str(shown)}

    def resume(self, event: gr.EventData, request: gr.Request) -> Updates:
        return self._show(Click.model_validate(event._data).value or new_conversation(), request)

    def delete(self, view: str | None, event: gr.EventData, request: gr.Request) -> Updates:
        with suppress(NotFoundError):  # another tab got there first
            name = Click.model_validate(event._data).value
            self.site.bot().conversations.delete(name, caller_of(_http(request)).visitor)
        return self._show(View.parse(view).conversation, request)

    def _reply(self, conversation: str, text: str, request: gr.Request) -> Updates:
        visitor = caller_of(_http(request)).visitor
        reply = self.site.in_turn(lambda bot: bot.reply(text, conversation, visitor)).result()
        return self._show(conversation, request, reply)

    def _show(self, conversation: str, request: gr.Request, reply: Reply | None = None) -> Updates:
        bot, caller, language = self.site.bot(), caller_of(_http(request)), language_of(_http(request))
        exchanges = bot.conversations.recent(conversation, caller.visitor, SHOWN_EXCHANGES)
        why = ""
        if caller.owner and exchanges:
            history = [*bot.history(conversation, caller.visitor, exchanges[-1].number), exchanges[-1].message]
            why = f'<div class="ui">{why_panel(bot, history, language, reply)}</div>'
        listed = bot.conversations.list(caller.visitor, LISTED_CONVERSATIONS)
        suggestions = reply.suggestions if reply else ()
        return {
            self.view: str(View(conversation, exchanges[0].number if exchanges else 1)),
            self.masthead: render("masthead.html", language, owner=caller.owner, starter=self.site.is_starter()),
            self.conversations: render("conversations.html", language, conversations=listed, open=conversation),
            self.chat: gr.update(
                value=[message for exchange in exchanges for message in _messages(exchange)],
                feedback_value=[THUMBS[exchange.feedback] for exchange in exchanges],
                placeholder=translate(language, "How can we help?"),
            ),
            self.prompts: self._prompts(request, suggestions if exchanges else self.site.examples(), bool(exchanges)),
            self.why: why,
        }

    def _prompts(
        self, request: gr.Request, questions: Sequence[str] = (), declined: bool = False, error: str = ""
    ) -> str:
        return render("prompts.html", language_of(_http(request)), questions=questions, declined=declined, error=error)


def _http(request: gr.Request) -> Request:
    return cast(Request, request.request)


def _panel(name: str) -> gr.HTML:
    return gr.HTML("", elem_id=name, js_on_load=BUTTONS, apply_default_css=False)


def _messages(exchange: Exchange) -> list[dict[str, object]]:
    # With Markdown off Gradio still renders HTML, and it would strip the indentation of a plain string.
    return [
        {"role": "user", "content": {"type": "text", "text": html.escape(exchange.message)}},
        {"role": "assistant", "content": {"type": "text", "text": html.escape(exchange.shown)}},
    ]
