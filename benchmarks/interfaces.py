"""One bot timed through Python, HTTP, the page and the command line. Use a quiet Linux machine with Chromium.

python benchmarks/interfaces.py TASK_DIR INDEX       # INDEX is the bot built from that task
"""

import json
import shutil
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import typer
from playwright.sync_api import sync_playwright
from processes import HOST, Client, measured, server
from tasks import answerable

from chatbot import Bot

_CHATS = 10


def latency(title: str, chats: list[list[str]], say: Callable[[str, str], object]) -> None:
    """The first conversation warms up, and is not counted."""
    times = []
    for number, messages in enumerate(chats):
        for message in messages:
            start = time.perf_counter()
            say(message, f"{title}-{number}")
            times.append(time.perf_counter() - start)
    p50, p95 = 1000 * np.percentile(times[len(chats[0]) :], [50, 95])
    print(f"{title}: p50 {p50:.0f} ms, p95 {p95:.0f} ms ({len(times) - len(chats[0])} replies)", flush=True)


def through_the_page(port: int, chats: list[list[str]]) -> None:
    """From pressing Enter until the reply shows, with the browser on the same cores."""
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.goto(f"http://{HOST}:{port}")
        page.locator("#conversations .new").wait_for()
        shown = "count => document.querySelectorAll('#chat .message.bot').length > count"

        def say(message: str, conversation: str) -> None:
            count = page.locator("#chat .message.bot").count()
            page.locator("#message textarea").fill(message)
            page.keyboard.press("Enter")
            page.wait_for_function(shown, arg=count)

        latency("page", chats, say)


def main(task: Path, index: Path) -> None:
    cases = answerable(task)
    asked = list(dict.fromkeys(turn for case in cases for turn in case.history[::2]))
    chats = [asked[start : start + 6] for start in range(0, 3 * 6 * _CHATS, 6)]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        index = shutil.copytree(index, folder / "index")
        with Bot.open(index) as bot:
            latency("Python", chats[:_CHATS], bot.reply)
        with server(folder / "server.log", "--index", index) as (_, port), Client(port) as client:
            latency("HTTP", chats[_CHATS : 2 * _CHATS], client.say)
            through_the_page(port, chats[-4:])
        for count in (10, len(cases)):
            lines = (json.dumps({"history": case.history, "accept": []}) + "\n" for case in cases[:count])
            (folder / "cases.jsonl").write_text("".join(lines))
            for command in (["ask", "--batch"], ["evaluate"]):
                cost = measured(*command, folder / "cases.jsonl", "--index", index)
                print(f"{' '.join(command)}, {count:,} cases: {cost}", flush=True)


if __name__ == "__main__":
    typer.run(main)
