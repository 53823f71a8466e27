"""Errors that a user can act on. Each message gives the cause and the remedy."""


class ChatbotError(Exception):
    """Bad input or a bad state of the user's files; shown without a traceback."""


class NotFoundError(ChatbotError):
    """The bot, entry, source or conversation is not there, or is not this visitor's."""


class ConflictError(ChatbotError):
    """What the caller meant to change has been changed by someone else since the caller read it."""


class LimitError(ChatbotError):
    """Input is past one of the limits in `chatbot.limits`."""


class UnavailableError(ChatbotError):
    """The database is busy or unreachable; the same call may work later."""
