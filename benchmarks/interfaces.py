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
# From Enter until the frame that shows the reply is drawn. It then waits for the owner's panel, as a reader would.
_STOPWATCH = """() => { window.stopwatch = (async () => {
    const frame = () => new Promise(requestAnimationFrame);
    const until = async (done) => { while (!done()) await frame(); };
    const replies = () => document.querySelectorAll("#chat .message.bot").length;
    const panel = () => document.querySelector(".why")?.textContent;
    const [count, explained] = [replies(), panel()];
    const pressed = await new Promise((go) => addEventListener("keydown", go, {capture: true, once: true}));
    await until(() => replies() > count);
    await new Promise((drawn) => setTimeout(drawn));
    const shown = performance.now();
    await until(() => panel() !== explained);
    return shown - pressed.timeStamp;
})(); }"""


def latency(title: str, chats: list[list[str]], say: Callable[[str, str], float]) -> None:
    """`say` gives the milliseconds of a reply. The first conversation warms up, and is not counted."""
    times = [say(message, f"{title}-{number}") for number, messages in enumerate(chats) for message in messages]
    p50, p95 = np.percentile(times[len(chats[0]) :], [50, 95])
    print(f"{title}: p50 {p50:.0f} ms, p95 {p95:.0f} ms ({len(times) - len(chats[0])} replies)", flush=True)


def timed(say: Callable[[str, str], object]) -> Callable[[str, str], float]:
    def milliseconds(message: str, conversation: str) -> float:
        start = time.perf_counter()
        say(message, conversation)
        return 1000 * (time.perf_counter() - start)

    return milliseconds


def through_the_page(port: int, chats: list[list[str]]) -> None:
    """As the owner, with the browser on the same cores. The page times itself, so Playwright's calls do not count."""
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.goto(f"http://{HOST}:{port}")
        page.locator("#conversations .new").wait_for()

        def say(message: str, conversation: str) -> float:
            if any([message] == messages[:1] for messages in chats):
                page.locator("#conversations .new").click()
                page.locator(".why").wait_for(state="detached")
            page.locator("#message textarea").fill(message)
            page.evaluate(_STOPWATCH)
            page.keyboard.press("Enter")
            return float(page.evaluate("stopwatch"))

        latency("page", chats, say)


def main(task: Path, index: Path) -> None:
    cases = answerable(task)
    asked = list(dict.fromkeys(turn for case in cases for turn in case.history[::2]))
    chats = [asked[start : start + 6] for start in range(0, 3 * 6 * _CHATS, 6)]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        index = shutil.copytree(index, folder / "index")
        with Bot.open(index) as bot:
            latency("Python", chats[:_CHATS], timed(bot.reply))
        with server(folder / "server.log", "--index", index) as (_, port), Client(port) as client:
            latency("HTTP", chats[_CHATS : 2 * _CHATS], timed(client.say))
            through_the_page(port, chats[2 * _CHATS :])
        for count in (10, len(cases)):
            lines = (json.dumps({"history": case.history, "accept": []}) + "\n" for case in cases[:count])
            (folder / "cases.jsonl").write_text("".join(lines))
            for command in (["ask", "--batch"], ["evaluate"]):
                cost = measured(*command, folder / "cases.jsonl", "--index", index)
                print(f"{' '.join(command)}, {count:,} cases: {cost}", flush=True)


if __name__ == "__main__":
    typer.run(main)
