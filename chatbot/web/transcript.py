"""A conversation as the chat page shows it: the bubbles, and what is offered under them."""

import html
from collections.abc import Sequence
from functools import lru_cache

from markupsafe import Markup

from chatbot import defaults, limits, people
from chatbot.store.exchanges import Exchange, Part
from chatbot.store.state import Settings
from chatbot.text.segmenting import plain_form
from chatbot.web.pages import Language, render
from chatbot.web.rendering import as_html
from chatbot.web.site import Site


def messages(exchanges: Sequence[Exchange]) -> list[dict[str, object]]:
    # With Markdown off Gradio still renders HTML, and it would strip the indentation of a plain string.
    return [
        {"role": role, "content": {"type": "text", "text": text}}
        for each in exchanges
        for role, text in (("user", html.escape(each.message)), ("assistant", _reply(each, each is exchanges[-1])))
    ]


def greeting(settings: Settings, language: Language) -> str:
    """Gradio reads its placeholder as Markdown and mathematics, so every character is written as its number."""
    text = getattr(settings, f"greeting_{language}") or defaults.WORDING[f"greeting_{language}"]
    return f'<p class="plain">{"".join(f"&#{ord(character)};" for character in text)}</p>'


def prompts(site: Site, exchanges: Sequence[Exchange], language: Language) -> str:
    values: dict[str, object] = {"contact": None, "handoff": None, "matched": None, "numbered": bool(exchanges)}
    if not exchanges:
        return render("prompts.html", language, questions=site.examples(language), **values)
    last = exchanges[-1]
    values["handoff"] = site.bot().conversations.handoffs.of(last.conversation, last.visitor)
    if contact := people.contact_after(exchanges, site.settings()):
        values["contact"] = "" if contact == last.shown else Markup(as_html([Part(contact)]))
    if last.matched and plain_form(last.matched) != plain_form(last.message):
        values["matched"] = last.matched
    return render("prompts.html", language, questions=last.suggestions, longest=limits.NAME_CHARACTERS, **values)


def _reply(exchange: Exchange, is_last: bool) -> str:
    if is_last and exchange.action == "clarify" and exchange.suggestions:  # its list is shown as buttons
        return _rendered(Part(exchange.shown.partition("\n")[0]))
    return _rendered(*exchange.parts)


@lru_cache(512)  # each call redraws the whole conversation
def _rendered(*parts: Part) -> str:
    return as_html(parts)
