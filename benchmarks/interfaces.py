"""One bot timed through Python, HTTP, the page and the command line. Use a quiet Linux machine with Chromium.

python benchmarks/interfaces.py TASK_DIR INDEX       # INDEX is the bot built from that task

Live replies are timed in short conversations. Then the task's histories are answered three ways, each by a new process
that has encoded none of their turns: over HTTP, sent whole by one client back to back; by `ask --batch`; and by
`evaluate`. A command's time for a history comes from its time for all of them less its time for ten. That leaves out
its own start, as the server's is left out, but not its workers'.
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
_FEW = 10  # histories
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


def live(folder: Path, index: Path, histories: list[list[str]]) -> None:
    asked = list(dict.fromkeys(turn for history in histories for turn in history[::2]))
    chats = [asked[start : start + 6] for start in range(0, 3 * 6 * _CHATS, 6)]
    with Bot.open(index) as bot:
        latency("Python", chats[:_CHATS], timed(bot.reply))
    with server(folder / "server.log", "--index", index) as (_, port), Client(port) as client:
        latency("HTTP", chats[_CHATS : 2 * _CHATS], timed(client.say))
        through_the_page(port, chats[2 * _CHATS :])


def batches(folder: Path, index: Path, histories: list[list[str]]) -> None:
    def complete(history: list[str]) -> str:
        roles = ("user", "assistant")
        messages = [{"role": roles[(len(history) - 1 - at) % 2], "content": turn} for at, turn in enumerate(history)]
        answer = client.ok("POST", "/v1/chat/completions", {"model": "chatbot", "messages": messages})
        return str(answer["choices"][0]["message"]["content"])

    counted = len(histories) - _FEW
    with server(folder / "server.log", "--index", index) as (_, port), Client(port) as client:
        messages = list(map(complete, histories[:_FEW]))
        start = time.perf_counter()
        messages += map(complete, histories[_FEW:])
        http = (time.perf_counter() - start) / counted
    print(f"HTTP, {len(histories):,} histories: {1000 * http:.1f} ms a history", flush=True)
    files = [folder / "few.jsonl", folder / "all.jsonl"]
    for file, chosen in zip(files, (histories[:_FEW], histories), strict=True):
        file.write_text("".join(json.dumps({"history": history, "accept": []}) + "\n" for history in chosen))
    for command in (["ask", "--batch"], ["evaluate"]):
        few, whole = (measured(*command, file, "--index", index) for file in files)
        each = (whole.seconds - few.seconds) / counted
        print(f"{' '.join(command)}: {few} for {_FEW}; {whole} for {len(histories):,}")
        print(f"  {1000 * each:.1f} ms a history, {http / each:.2f} times HTTP's rate", flush=True)
        if command[0] == "ask":
            different = sum(
                json.loads(line)["message"] != told for line, told in zip(whole.lines, messages, strict=True)
            )
            print(f"  {different} replies differ from HTTP's")


def main(task: Path, index: Path, batches_only: bool = False) -> None:
    histories = [case.history for case in answerable(task)]
    with tempfile.TemporaryDirectory() as name:
        index = shutil.copytree(index, Path(name) / "index")
        if not batches_only:
            live(Path(name), index, histories)
        batches(Path(name), index, histories)


if __name__ == "__main__":
    typer.run(main)
