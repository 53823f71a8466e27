"""FAQ tables: one answer a row, with one or more questions."""

import re
from collections.abc import Iterable

from chatbot.sources.columns import FaqColumns, Header, Row
from chatbot.sources.dialogues import Collector
from chatbot.sources.files import tidy

_BETWEEN_PHRASINGS = re.compile(r"[\n|｜;；]|##")


def add_faq_rows(collector: Collector, header: Header, columns: FaqColumns, rows: Iterable[Row]) -> str:
    path = collector.path
    for line, cells in rows:
        texts = [cells[column] for column in columns.questions]
        for column in columns.phrasings:
            texts += _BETWEEN_PHRASINGS.split(tidy(cells[column], path, line))
        questions = dict.fromkeys(question for text in texts if (question := tidy(text, path, line)))
        answer = tidy(cells[columns.answer], path, line)
        if not questions or not answer:
            collector.skip(line, "empty answer" if questions else "empty question")
            continue
        for question in questions:
            collector.add_question(question, answer, line)
    asked = ", ".join(header.name(column) for column in sorted(columns.questions + columns.phrasings))
    return f"FAQ with questions in {asked} and answers in {header.name(columns.answer)}"
