"""Messages are written for the command line. On a page they name its controls instead."""

import re

from chatbot.web.pages import Language, translate

# Each field of `ReadOptions`, and its label in the preview.
READ_OPTIONS = {
    "question_column": "Question column",
    "answer_column": "Answer column",
    "conversation_column": "Conversation column",
    "speaker_column": "Speaker column",
    "text_column": "Text column",
    "time_column": "Time column",
    "assistant": "Speakers on your side",
    "encoding": "Encoding",
    "base_url": "Address of the articles",
}
_COMMANDS = {
    "entries held": "Review",
    "waiting": "Review",
    "entries": "Entries",
    "sources": "Files",
    "build": "Files",
    "tests": "Evaluation",
    "evaluate": "Evaluation",
    "undo": "Changes",
}
_FLAG = re.compile("`?--({})\\b( [A-Z]{{3,}}\\b)?`?".format("|".join(name.replace("_", "-") for name in READ_OPTIONS)))
_COMMAND = re.compile(f"`chatbot ({'|'.join(_COMMANDS)})\\b[^`]*`")
_OVERRULE = re.compile(r"; --(no-)?replace [^.\n]*")  # the preview has a button for it


def for_page(message: str, language: Language) -> str:
    message = _FLAG.sub(lambda found: f"“{translate(language, READ_OPTIONS[found[1].replace('-', '_')])}”", message)
    message = _COMMAND.sub(lambda found: f"the “{translate(language, _COMMANDS[found[1]])}” tab", message)
    return _OVERRULE.sub("", message)
