"""A chatbot that answers only with replies a person wrote."""

from chatbot.bot import Bot
from chatbot.errors import ChatbotError
from chatbot.records import Candidate, Entry, Reply

__all__ = ["Bot", "Candidate", "ChatbotError", "Entry", "Reply"]
