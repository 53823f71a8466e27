"""The chat page, in Gradio.

Every call carries all that it needs and skips Gradio's queue, so the page outlives a restart and any server can take
any call. The store holds the conversations; the browser remembers only which one is open. `static/chat.js` shows that
a call is on its way, and repeats it if it fails.
"""

import functools
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, cast

import gradio as gr
from cachetools import LRUCache
from fastapi import FastAPI, Request
from gradio.components import Component
from gradio.events import Dependency
from pydantic import BaseModel, ValidationError
from starlette.concurrency import run_in_threadpool

from chatbot.errors import ChatbotError, NotFoundError, UnavailableError
from chatbot.records import Reply
from chatbot.store.exchanges import Exchange
from chatbot.web import transcript
from chatbot.web.access import caller_of
from chatbot.web.api import new_conversation
from chatbot.web.looks import title_of
from chatbot.web.pages import language_of, render, translate
from chatbot.web.refusals import told
from chatbot.web.site import Site
from chatbot.web.turns import RepeatedError, ask_for_person, converse
from chatbot.web.why import why_panel

Updates = dict[Component, Any]

SHOWN_EXCHANGES = 200
LISTED_CONVERSATIONS = 50
THUMBS = {1: "Like", -1: "Dislike", 0: None}
HEAD = """<link rel="icon" href="/icon.svg"><link rel="stylesheet" href="/ui/shared.css">
<link rel="stylesheet" href="/ui/chat.css"><script src="/ui/page.js"></script>"""
# A button or form in a panel names the event that it fires, and holds the value that goes with it.
CONTROLS = """element.addEventListener("click", (event) => {
    const button = event.target.closest("button[data-event]");
    if (button) trigger(button.dataset.event, {value: button.value});
});
element.addEventListener("submit", (event) => {
    event.preventDefault();
    trigger(event.target.dataset.event, {value: event.target.elements.value.value});
});"""


class Click(BaseModel):
    value: str


class Thumb(BaseModel):
    index: int
    liked: bool | str = ""


@dataclass(frozen=True)
class View:
    """What a browser has open: a conversation, from exchange `first` to `last`."""

    conversation: str
    first: int = 1
    last: int | None = None

    @classmethod
    def parse(cls, text: str | None) -> "View":
        conversation, *numbers = (text or "").split(" ")
        return cls(conversation or new_conversation(), *(int(each[:18]) for each in numbers[:2] if each.isdecimal()))

    def __str__(self) -> str:
        return f"{self.conversation} {self.first} {self.last}"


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
        self._unexplained: LRUCache[tuple[str, str, int | None], Reply] = LRUCache(16)  # the owner's latest replies
        with gr.Blocks(title="Chatbot", analytics_enabled=False, fill_width=True) as self.blocks:
            self._lay_out()
            self._listen(self.blocks.load, self.load, self.view)
            sends = [
                self._listen(self.box.submit, self.send, self.view, self.box),
                self._listen(self.button.click, self.send, self.view, self.box),
                self._listen(self.prompts.select, self.send_prompt, self.view),
            ]
            self._listen(self.chat.like, self.rate, self.view)
            self._listen(self.conversations.select, self.resume)
            self._listen(self.conversations.delete, self.delete, self.view)
            self._listen(self.prompts.submit, self.hand_off, self.view)
            self._listen(self.masthead.select, self.load, self.view)
            for sent in sends:
                self._listen(sent.success, self.explain, self.view)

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
                    autoscroll=False,  # it would open a long reply at its end
                    group_consecutive_messages=False,
                )
                self.prompts = _panel("prompts")
                with gr.Row(elem_id="composer"):
                    self.box = gr.Textbox(label="Message", elem_id="message", container=False, max_lines=5, min_width=0)
                    self.button = gr.Button("", elem_id="send", scale=0, min_width=0)
            with gr.Column(elem_id="reasons", min_width=0):
                self.why = _panel("why")

    def _listen(
        self, event: Callable[..., Dependency], handler: Callable[..., Awaitable[Updates]], *inputs: Component
    ) -> Dependency:
        @functools.wraps(handler)
        async def reporting(*arguments: Any) -> Updates:
            request = next(argument for argument in arguments if isinstance(argument, gr.Request))
            try:
                return await handler(*arguments)
            except ValidationError:
                raise gr.Error("The chat page makes no such call.", print_exception=False) from None
            except ChatbotError as error:
                # chat.js shows the message, and by this title knows to try again.
                title = "passing" if isinstance(error, UnavailableError) else "refused"
                raise gr.Error(told(_http(request), error), title=title, print_exception=False) from None

        panels = [self.masthead, self.conversations, self.chat, self.prompts, self.box, self.button, self.why]
        return event(
            reporting,
            list(inputs),
            [self.view, *panels],
            queue=False,
            trigger_mode="multiple",  # Gradio would drop a click that comes while the last is on its way
            show_progress="hidden",
            show_progress_on=self.view,  # hidden or not, Gradio would draw the state of the call in every panel
            api_visibility="private",
        )

    async def load(self, view: str | None, request: gr.Request) -> Updates:
        language = language_of(_http(request))
        return await self._show(View.parse(view).conversation, request) | {
            self.box: gr.update(placeholder=translate(language, "Type a message")),
            self.button: gr.update(value=translate(language, "Send")),
        }

    async def send(self, view: str | None, text: str | None, request: gr.Request) -> Updates:
        shown, caller = View.parse(view), caller_of(_http(request))
        with suppress(RepeatedError):
            reply = await converse(_http(request), text or "", shown.conversation, shown.last)
            if caller.owner:
                self._unexplained[shown.conversation, caller.visitor, reply.turn] = reply
        return await self._show(shown.conversation, request, explain=False)

    async def explain(self, view: str | None, request: gr.Request) -> Updates:
        """The owner's panel follows a reply in a call of its own, since it takes about as long again."""
        shown, caller = View.parse(view), caller_of(_http(request))
        reply = self._unexplained.pop((shown.conversation, caller.visitor, shown.last), None)

        def panel() -> str:
            last = self.site.bot().conversations.recent(shown.conversation, caller.visitor, 1, (shown.last or 0) + 1)
            return self._why(last[0], _http(request), reply) if caller.owner and last else ""

        return {self.why: await run_in_threadpool(panel)}

    async def send_prompt(self, view: str | None, event: gr.EventData, request: gr.Request) -> Updates:
        return await self.send(view, Click.model_validate(event._data).value, request)

    async def rate(self, view: str | None, event: gr.EventData, request: gr.Request) -> Updates:
        shown, thumb = View.parse(view), Thumb.model_validate(event._data)
        feedback = 1 if thumb.liked is True else -1 if thumb.liked is False else 0
        place = shown.conversation, caller_of(_http(request)).visitor, shown.first + thumb.index // 2
        with suppress(NotFoundError):  # another tab has deleted it, which the page will now show
            await run_in_threadpool(lambda: self.site.bot().conversations.rate(*place, feedback))
        return await self._show(shown.conversation, request, explain=False)

    async def resume(self, event: gr.EventData, request: gr.Request) -> Updates:
        return await self._show(Click.model_validate(event._data).value or new_conversation(), request)

    async def delete(self, view: str | None, event: gr.EventData, request: gr.Request) -> Updates:
        name, visitor = Click.model_validate(event._data).value, caller_of(_http(request)).visitor
        with suppress(NotFoundError):  # another tab got there first
            await run_in_threadpool(lambda: self.site.bot().conversations.delete(name, visitor))
        return await self._show(View.parse(view).conversation, request)

    async def hand_off(self, view: str | None, event: gr.EventData, request: gr.Request) -> Updates:
        conversation = View.parse(view).conversation
        await ask_for_person(_http(request), conversation, Click.model_validate(event._data).value)
        return await self._show(conversation, request, explain=False)

    async def _show(self, conversation: str, request: gr.Request, explain: bool = True) -> Updates:
        return await run_in_threadpool(self._panels, conversation, _http(request), explain)

    def _panels(self, conversation: str, request: Request, explain: bool) -> Updates:
        bot, settings = self.site.bot(), self.site.settings()
        caller, language = caller_of(request), language_of(request)
        exchanges = bot.conversations.recent(conversation, caller.visitor, SHOWN_EXCHANGES)
        listed = bot.conversations.list(caller.visitor, LISTED_CONVERSATIONS)
        masthead = {"title": title_of(settings, language), "owner": caller.owner, "starter": self.site.is_starter()}
        view = View(conversation, exchanges[0].number, exchanges[-1].number) if exchanges else View(conversation, 1, 0)
        updates: Updates = {
            self.view: str(view),
            self.masthead: render("masthead.html", language, **masthead),
            self.conversations: render("conversations.html", language, conversations=listed, open=conversation),
            self.chat: gr.update(
                value=transcript.messages(exchanges),
                feedback_value=[THUMBS[exchange.feedback] for exchange in exchanges],
                placeholder=transcript.greeting(settings, language),
            ),
            self.prompts: transcript.prompts(self.site, exchanges, language),
        }
        if not (caller.owner and exchanges):
            updates[self.why] = ""
        elif explain:
            updates[self.why] = self._why(exchanges[-1], request)
        return updates

    def _why(self, exchange: Exchange, request: Request, reply: Reply | None = None) -> str:
        bot = self.site.bot()
        history = [*bot.history(exchange.conversation, exchange.visitor, exchange.number), exchange.message]
        return f'<div class="ui">{why_panel(bot, history, language_of(request), reply)}</div>'


def _http(request: gr.Request) -> Request:
    return cast(Request, request.request)


def _panel(name: str) -> gr.HTML:
    return gr.HTML("", elem_id=name, js_on_load=CONTROLS, apply_default_css=False)
