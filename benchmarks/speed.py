"""Our speed and the peers', side by side in one run. Use a quiet machine.

python benchmarks/speed.py DATA INDEX       # INDEX is a bot built from logs/sgd
"""

import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from urllib.request import urlopen

import faiss
import numpy as np
import torch
import typer
from processes import free_port
from sentence_transformers import CrossEncoder, SentenceTransformer
from tasks import Case, answerable, entries_of

from chatbot import Bot, Reply
from chatbot.models import runtime
from chatbot.models.config import PAPER_IMN, SHIPPED
from chatbot.models.imn import IMN
from chatbot.models.model import Model
from chatbot.models.words import TokenBatch, Tokens
from chatbot.recall.cache import Cache
from chatbot.training.examples import texts_of


def seconds(work: Callable[..., object], *arguments: object) -> float:
    start = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - start


def live_replies(bot: Bot, cases: list[Case]) -> np.ndarray:
    """The p50 and p95 in ms of a new message after a stored history, with the turn saved."""
    times = []
    for number, case in enumerate(cases):
        name, (*earlier, message) = f"{time.time_ns()}-{number}", case.history
        for asked, said in zip(earlier[::2], earlier[1::2], strict=True):
            bot.conversations.append(name, "", asked, Reply(said, said, 1.0, ()))
        if earlier:  # as in a live conversation, the bot has read the earlier turns before
            bot.answer(earlier)
        times.append(seconds(bot.reply, message, name))
    return 1000 * np.percentile(times[5:], [50, 95])


def replies(task: Path, index: Path) -> None:
    """The peer reranks 20 logged replies against the last 10 turns, or 20 stored questions against the message."""
    entries, cases = entries_of(task), answerable(task)[:105]
    with Bot.open(index) as bot:
        ours, keys = live_replies(bot, cases), bot.encode([entry.question for entry in entries])
        encoder = SentenceTransformer(bot._serving.retriever.model.config.words.name)
    reranker, search = CrossEncoder("cross-encoder/ms-marco-MiniLM-L6-v2"), faiss.IndexFlatIP(keys.shape[1])
    search.add(keys)  # nearly MiniLM's own vectors, and quicker to make; only the peer's reply is timed

    def peer(history: list[str]) -> None:
        found = [
            entries[row] for row in search.search(encoder.encode(history[-1:], normalize_embeddings=True), 20)[1][0]
        ]
        reranker.predict(
            [(" ".join(history[-10:]), e.reply) if e.kind == "log" else (history[-1], e.question) for e in found]
        )

    theirs = 1000 * np.percentile([seconds(peer, case.history) for case in cases][5:], [50, 95])
    for name, own, other in zip(("p50", "p95"), ours, theirs, strict=True):
        print(f"{task.name}, {name}: {own:.1f} ms against {other:.0f} ms, {other / own:.1f}x (100 replies)", flush=True)


def encoding(data: Path) -> None:
    for name, task in (("english", "sgd"), ("multilingual", "crosswoz")):
        model, texts = Model.load(SHIPPED / name), texts_of(entries_of(data / "logs" / task))
        peer = SentenceTransformer(model.config.words.name)
        rates = []
        for encode in (partial(Cache(model).encodings, "log"), peer.encode):
            encode(texts[-100:])
            rates.append(2000 / seconds(encode, texts[:2000]))
        print(f"encoding, {name}: {rates[0]:.0f}/s against {rates[1]:.0f}/s, {rates[0] / rates[1]:.1f}x (2,000 texts)")


def paper_imn() -> None:
    """100 candidates for 8 turns. The candidates' encodings are cached, as they are in a bot."""
    torch.manual_seed(0)
    rng, imn = np.random.default_rng(0), IMN(PAPER_IMN, 400, 1).eval().requires_grad_(False)
    messages = [
        Tokens(np.zeros(size, int), rng.normal(0, 0.5, (size, 400)).astype("f"), rng.integers(0, 96, (size, 18)))
        for size in rng.integers(8, 30, 108)
    ]
    pairs = TokenBatch.of([each for candidate in messages[8:] for each in (*messages[:8], candidate)])
    places, context, cached = (
        9 * np.arange(100)[:, None],
        TokenBatch.of(messages[:8]),
        imn.encode(TokenBatch.of(messages)),
    )

    def plain() -> torch.Tensor:  # with gradients enabled IMN takes its plain path; frozen weights record none
        return imn(imn.encode(pairs), (places + np.arange(8)).tolist(), places + 8)[:, 0]

    @torch.inference_mode()
    def factored() -> torch.Tensor:
        imn.encode(context)
        return imn(cached, [range(8)], 8 + np.arange(100)[None])[0]

    expected, base = plain(), min(seconds(plain) for _ in range(3))
    for name, run in (("float32", factored), ("low precision", runtime.low_precision(torch.device("cpu"))(factored))):
        error, best = float((run() - expected).abs().max()), min(seconds(run) for _ in range(5))
        print(f"paper IMN, {name}: {1000 * best:.0f} ms against {1000 * base:.0f} ms, {base / best:.1f}x ±{error:.0e}")


def start_up(index: Path) -> None:
    for arguments in (["--help"], ["ask", "what is the address?", "--index", str(index)]):
        command = [sys.executable, "-m", "chatbot", *arguments]
        times = [seconds(lambda: subprocess.run(command, check=True, capture_output=True)) for _ in range(3)]  # noqa: B023
        print(f"{arguments[0]}: {np.median(times):.2f} s (median of 3)")
    port, start = free_port(), time.perf_counter()
    with subprocess.Popen(
        [*command[:3], "serve", "--index", index, "--port", str(port)], stderr=subprocess.DEVNULL
    ) as served:
        while served.poll() is None and not is_ready(port):
            time.sleep(0.05)
        print(f"serve ready: {time.perf_counter() - start:.1f} s" if served.poll() is None else "serve failed")
        served.terminate()


def is_ready(port: int) -> bool:
    try:
        return urlopen(f"http://127.0.0.1:{port}/api/health").status == 200
    except OSError:
        return False


def main(data: Path, index: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        replies(data / "logs" / "sgd", shutil.copytree(index, Path(scratch) / "sgd"))
        for task in (data / "faq" / "visitors-en", data / "faq" / "visitors-zh"):
            Bot.build([task / "faq.csv"], Path(scratch) / task.name).close()
            replies(task, Path(scratch) / task.name)
    encoding(data)
    paper_imn()
    start_up(index)


if __name__ == "__main__":
    typer.run(main)
