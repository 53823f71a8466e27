"""The owner's "why this reply" panel."""

from collections.abc import Sequence

from markupsafe import Markup

from chatbot.bot import Bot
from chatbot.records import Reply
from chatbot.web.pages import Language, render


def why_panel(bot: Bot, history: Sequence[str], language: Language, reply: Reply | None = None) -> Markup:
    """Explain `reply`, or else the reply that the history would get now."""
    reply = reply or bot.answer(history)
    explanation = bot.explain(history, reply.candidates[0]) if reply.candidates else None
    return Markup(render("why.html", language, reply=reply, explanation=explanation, threshold=bot.threshold))
