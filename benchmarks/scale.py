"""A bot of 240,000 real entries, or of more recombined from them. Use a quiet Linux machine.

python benchmarks/scale.py DATA FOLDER [--entries 1000000] [--no-build] [--against INDEX]

Replies are timed with the databases dropped from the kernel's page cache, and then with them in it. A smaller bot,
given as `--against`, is then timed by turns with this one, since a shared machine's speed drifts.
"""

import gzip
import json
import os
import random
import shutil
import tempfile
from itertools import islice
from pathlib import Path

import numpy as np
import typer
from processes import measured
from speed import live_replies, start_up
from tasks import Case, answerable

from chatbot import Bot
from chatbot.ranking.logs import DENSE, read_histories
from chatbot.ranking.reading import read
from chatbot.recall.features import vectors_of
from chatbot.recall.index import log_keys
from chatbot.records import chunks
from chatbot.sources.benchmarks import read_groups
from chatbot.sources.reading import read_sources


def run(title: str, *arguments: object) -> None:
    print(f"{title}: {measured(*arguments)}", flush=True)


def recombine(sources: list[Path], count: int, path: Path) -> None:
    """Conversations of two real exchanges from different places."""
    rng, entries = random.Random(0), [entry for source in read_sources(sources) for entry in source.entries]
    known = {(entry.context, entry.reply) for entry in entries}
    with path.open("w", encoding="utf-8") as file:
        while len(known) < count:
            turns = tuple(turn for entry in rng.sample(entries, 2) for turn in (entry.question, entry.reply))
            known.update((turns[:at], turns[at]) for at in range(1, len(turns)))
            file.write(json.dumps({"turns": turns}) + "\n")


def approximation(bot: Bot, histories: list[list[str]]) -> np.ndarray:
    """For each history, the share of the exact top 20 that is among the entries that the index recalls."""
    retriever = bot._serving.retriever
    index, best = retriever.indexes["log"], np.zeros((len(histories), 0), np.float32)
    live = read_histories(retriever, [read(retriever, history) for history in histories])
    queries = np.concatenate([log_keys(each.vectors[None]) for each in live])

    def scores(digests: list[int]) -> np.ndarray:
        return queries @ log_keys(vectors_of(list(retriever.cache.stored(digests).values()))).T

    for digests in chunks(index.live.tolist(), 5000):
        best = -np.partition(-np.hstack([best, scores(list(digests))]), 19)[:, :20]
    found = [scores(index.digests[index.dense.search(query, DENSE)].tolist())[at] for at, query in enumerate(queries)]
    counts = [(each >= least - 1e-5).sum() for each, least in zip(found, best.min(1), strict=True)]
    return np.minimum(counts, 20) / 20


def set_page_cache(index: Path, filled: bool) -> None:
    for path in index.rglob("*.db"):
        with path.open("rb") as file:
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_NORMAL if filled else os.POSIX_FADV_DONTNEED)
            while filled and file.read(2**24):
                pass


def compare(index: Path, smaller: Path, cases: list[Case]) -> None:
    with (
        tempfile.TemporaryDirectory() as scratch,
        Bot.open(shutil.copytree(smaller, Path(scratch) / "index")) as small,
        Bot.open(index) as large,
    ):
        rounds = np.array([[live_replies(bot, list(each)) for bot in (small, large)] for each in chunks(cases, 105)])
    for name, (before, after) in zip(("p50", "p95"), rounds.transpose(2, 1, 0), strict=True):
        times, ratios = f"{np.median(after):.1f} ms against {np.median(before):.1f} ms", np.sort(after / before)
        print(f"{name}: {times}; ratios in {len(rounds)} rounds of 100: {ratios.round(2)}", flush=True)


def build_bot(data: Path, folder: Path, entries: int) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    sgd, index = folder / "sgd.jsonl", folder / "index"
    sgd.write_bytes(gzip.decompress((data / "open" / "sgd.jsonl.gz").read_bytes()))
    sources = [data / "ubuntu" / "irc-train.jsonl.gz", sgd]
    if entries:
        recombine(sources, entries, folder / "recombined.jsonl")
        sources.append(folder / "recombined.jsonl")
    run("build", "build", *sources, "--index", index, "--minutes", 0, "--trusted")
    if not entries:
        sgd.write_text(sgd.read_text(encoding="utf-8").replace("How many tickets?", "How many seats?", 1), "utf-8")
        run("build after one row changed", "build", *sources, "--index", index, "--minutes", 0, "--trusted")


def main(data: Path, folder: Path, entries: int = 0, build: bool = True, against: Path | None = None) -> None:
    if build:
        build_bot(data, folder, entries)
    index, cases = folder / "index", answerable(data / "logs" / "sgd")[:105]
    (folder / "batch.jsonl").write_text("".join(json.dumps({"history": case.history}) + "\n" for case in cases))
    run("open and answer 105 histories", "ask", "--batch", folder / "batch.jsonl", "--index", index)
    for state in ("cold", "warm"):
        set_page_cache(index, state == "warm")
        with Bot.open(index) as bot:
            print(f"live reply p50 and p95, {state}: {live_replies(bot, cases).round(1)} ms", flush=True)
    if against:
        compare(index, against, answerable(data / "logs" / "sgd")[105 : 8 * 105])
    chats = [list(group.context) for group in islice(read_groups(data / "ubuntu" / "irc-valid.txt.gz"), len(cases))]
    with Bot.open(index) as bot:
        count = bot.entries.counts().served
        of_sgd, of_irc = approximation(bot, [case.history for case in cases] + chats).reshape(2, -1).mean(1)
    print(
        f"{count:,} entries; share of the exact top 20: {of_sgd:.3f} for SGD, {of_irc:.3f} for IRC (105 queries each)"
    )
    size = sum(path.stat().st_size for path in index.rglob("*"))
    print(f"disk: {size / 2**30:.1f} GB, {size / count / 2**10:.1f} KB an entry")
    start_up(index)


if __name__ == "__main__":
    typer.run(main)
