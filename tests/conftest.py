import csv
import json
import logging
from contextlib import ExitStack

import pytest
from hypothesis import settings

from chatbot import Bot
from chatbot.cli.main import main

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True, scope="session")
def _no_real_bot():
    """A developer's own settings must not point the tests at a bot in use."""
    with pytest.MonkeyPatch.context() as patch:
        for name in ("CHATBOT_DATABASE", "CHATBOT_SECRET", "CHATBOT_EXACT"):
            patch.delenv(name, raising=False)
        yield


@pytest.fixture
def faq_file(tmp_path):
    def write(rows, name="faq.csv"):
        with (tmp_path / name).open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows([("question", "answer"), *rows])
        return tmp_path / name

    return write


@pytest.fixture
def log_file(tmp_path):
    def write(dialogues, name="logs.jsonl"):
        roles = ("user", "assistant")
        lines = [
            json.dumps({"messages": [{"role": roles[at % 2], "content": turn} for at, turn in enumerate(turns)]})
            for turns in dialogues
        ]
        (tmp_path / name).write_text("\n".join(lines), encoding="utf-8")
        return tmp_path / name

    return write


@pytest.fixture
def built(tmp_path):
    with ExitStack() as stack:

        def build(*sources, trusted=True, **options):
            return stack.enter_context(Bot.build(sources, tmp_path / "index", trusted=trusted, **options))

        yield build


@pytest.fixture
def command(capsysbinary, monkeypatch):
    """Runs `chatbot` and gives its exit status, or its error message, and what it printed."""
    log = logging.getLogger("chatbot")
    monkeypatch.setattr(log, "handlers", log.handlers)  # the command's own would outlive this test's streams

    def run(*arguments):
        with pytest.raises(SystemExit) as stopped:
            main(list(map(str, arguments)))
        return stopped.value.code, capsysbinary.readouterr().out.decode()

    return run
