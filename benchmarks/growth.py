"""Time and memory at a usual size and at ten times that. Linux only.

python benchmarks/growth.py [--rows 10000]
"""

import csv
import json
import tempfile
import time
import tracemalloc
from collections.abc import Callable
from functools import partial
from pathlib import Path

import typer
from openpyxl import Workbook
from processes import measured

from chatbot import Bot, limits
from chatbot.sources.reading import read_sources


def write(path: Path, count: int) -> Path:
    rows = [(f"where is parcel {n}", f"Parcel {n} is on shelf {n % 97}") for n in range(count)]
    if path.suffix == ".xlsx":
        book = Workbook()
        for row in [("question", "answer"), *rows]:
            book.active.append(row)
        book.save(path)
    elif path.suffix == ".jsonl":
        path.write_text("".join(json.dumps({"turns": ["hello", "how can I help?", *row]}) + "\n" for row in rows))
    else:
        with path.open("w", newline="") as file:
            csv.writer(file).writerows([("question", "answer"), *rows])
    return path


def cost(work: Callable[[], object]) -> str:
    """Tracing slows the work, so it is done twice. Only Python's and numpy's memory is traced."""
    start = time.perf_counter()
    work()
    seconds = time.perf_counter() - start
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return f"{1000 * seconds:,.0f} ms, {peak / 2**20:.1f} MB"


def main(rows: int = 10_000) -> None:
    def show(title: str, usual: int, measure: Callable[[int], str]) -> None:
        print(f"| {title} | {usual:,} | {measure(usual)} | {measure(10 * usual)} |", flush=True)

    print("| Work | Size | At that size | At ten times |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for suffix in (".csv", ".xlsx", ".jsonl"):
            path = folder / f"rows{suffix}"
            show(f"Rows of {suffix}", rows, lambda size, path=path: cost(partial(read_sources, [write(path, size)])))
        faq = folder / "faq.csv"
        show("An FAQ's build", rows, lambda size: measured("build", write(faq, size), "--index", folder / str(size)))

        def parcel(size: int) -> str:
            with Bot.open(folder / str(size)) as bot:
                bot.reply("hello")
                if not (bot.reply("any idea where parcel 731 is?").text or "").startswith("Parcel 731 "):
                    raise SystemExit(f"Parcel 731 was not found among {size:,} rows.")
                return cost(partial(bot.reply, "where is parcel 732 now"))

        show("A reply from that FAQ", rows, parcel)
        with Bot.build([write(folder / "logs.jsonl", 1000)], folder / "logs", minutes=0, trusted=True) as bot:
            bot.reply("hello")

            def answer(turns: int, characters: int) -> str:
                def fresh() -> str:
                    return (f"where is parcel {time.time_ns()} now, " * characters)[:characters]

                return cost(lambda: bot.answer([fresh() for _ in range(turns)]))

            show("Characters in a message", limits.MESSAGE_CHARACTERS // 10, partial(answer, 1))
            show("Turns in a history", limits.HISTORY_MESSAGES // 10 - 1, partial(answer, characters=60))


if __name__ == "__main__":
    typer.run(main)
