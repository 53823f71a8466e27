"""What a user can say about a file whose columns or speakers are not recognised."""

from dataclasses import dataclass


@dataclass(frozen=True)
class ReadOptions:
    """A column is named by its header, or by its number from 1 in a table that has no header."""

    question_column: str | None = None
    answer_column: str | None = None
    conversation_column: str | None = None
    speaker_column: str | None = None
    text_column: str | None = None
    time_column: str | None = None
    assistant: str | None = None  # the speakers whose messages become replies, separated by commas
    encoding: str | None = None  # of text files; detected if not given
    base_url: str | None = None  # where a folder of articles is published
