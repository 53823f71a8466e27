"""Kills a build, training, edits, a migration and the server at random moments, and checks the bot after each kill.

    python benchmarks/crashes.py --kills 200

Each victim works in a loop and acknowledges what it has finished. After SIGKILL the bot must open as the acknowledged
version or the next, never a mix, answer from that version, and hold every acknowledged turn and edit. A commit is a
sliver of a build, so a third of the kills of builds fall at random within 15 ms of its start. The operating system
keeps running, so this says nothing about power loss.
"""

import argparse
import csv
import json
import random
import re
import shutil
import sqlite3
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import dataclass, field
from itertools import count
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any
from unittest.mock import patch

from processes import CONTEXT, LOST, Client, child, server

from chatbot import Bot, Entry
from chatbot.store.entries import Entries
from chatbot.store.store import Store

ROWS = 120
OLD_ROWS = 2_000
DIALOGUES = 260  # just enough for a build to train
TRAINING_MINUTES = 0.05
COMMITTING = "Committing"
ROTA = (
    "build",
    "training",
    "edit",
    "server",
    "build",
    "edit",
    "server",
    "build",
    "migration",
)  # training is the slowest
PHRASINGS = ("Which version is this?", "What version are you on?", "Tell me the version number")
THINGS = ("kayak", "tent", "bicycle", "stove", "lantern", "canoe", "hammock", "compass", "paddle", "helmet")


class BrokenError(Exception):
    """The bot is not in a state that a crash may leave."""


def expect(holds: object, failure: str) -> None:
    if not holds:
        raise BrokenError(failure)


@dataclass
class Ledger:
    """A bot, and everything that it has acknowledged."""

    folder: Path
    trains: bool
    generation: int = 0  # of the imported file
    version: int = 0  # of the answer that is edited
    added: set[int] = field(default_factory=set)
    deleted: set[int] = field(default_factory=set)
    turns: dict[str, list[tuple[str, str]]] = field(default_factory=dict)  # conversation -> message and what was shown

    @property
    def index(self) -> Path:
        return self.folder / "index"

    @property
    def log(self) -> Path:
        return self.folder / "output.log"


def write_source(ledger: Ledger, generation: int) -> Path:
    """Every reply names its generation, so that a mix of two shows."""
    if ledger.trains:
        path = ledger.folder / "chats.jsonl"
        with path.open("w") as file:
            for row in range(DIALOGUES):
                thing = THINGS[row % len(THINGS)]
                turns = [question(row), f"Generation {generation}: a {thing}.", "how much?"]
                turns.append(f"Generation {generation}: the {thing} is {row % 37} a day.")
                messages = [{"role": ("user", "assistant")[n % 2], "content": text} for n, text in enumerate(turns)]
                file.write(json.dumps({"messages": messages}) + "\n")
        return path
    path = ledger.folder / "faq.csv"
    with path.open("w", newline="") as file:
        rows = [(question(row), f"Generation {generation}: shelf {row}.") for row in range(ROWS)]
        csv.writer(file).writerows([("question", "answer"), *rows])
    return path


def question(row: int) -> str:
    return f"where is {THINGS[row % len(THINGS)]} {row}"


def set_up(folder: Path, trains: bool) -> Ledger:
    folder.mkdir()
    ledger = Ledger(folder, trains)
    with Bot.build([write_source(ledger, 0)], ledger.index, minutes=0, trusted=True) as bot:
        bot.entries.add(PHRASINGS[0], "Version 0", questions=PHRASINGS[1:])
        bot.conversations.rate("rated", "", bot.reply(PHRASINGS[0], "rated").turn or 0, -1)
    return ledger


def keep_building(ledger: Ledger, pipe: Connection) -> None:
    stages = [""]

    def progress(stage: str, done: float, total: float) -> None:
        if stage != stages[-1]:
            stages.append(stage)
            pipe.send(("stage", stage))

    def announced(*arguments: Any, commit: Callable[..., object] = Entries.commit, **options: Any) -> object:
        progress(COMMITTING, 0, 1)
        report = commit(*arguments, **options)
        progress("Committed", 0, 1)
        return report

    patch.object(Entries, "commit", announced).start()
    for generation in count(ledger.generation + 1):
        progress("Starting", 0, 1)
        minutes = TRAINING_MINUTES if ledger.trains else 0
        with Bot.build([write_source(ledger, generation)], ledger.index, minutes=minutes, progress=progress):
            pipe.send(("generation", generation))


def keep_editing(ledger: Ledger, pipe: Connection) -> None:
    bot = Bot.open(ledger.index)
    shared = bot.entries.giving(f"Version {ledger.version}")[0].id
    for version in count(ledger.version + 1):
        pipe.send(("stage", "Editing"))
        bot.entries.edit(shared, reply=f"Version {version}")
        pipe.send(("version", version))
        pipe.send(("stage", "Undoing"))
        bot.entries.undo(bot.entries.edit(shared, category=f"Draft {version}").revision)
        pipe.send(("stage", "Adding"))
        note = bot.entries.add(f"note {version}", f"Note {version}").id
        pipe.send(("added", note))
        if version % 4:
            pipe.send(("deleting", note))
            pipe.send(("stage", "Deleting"))
            bot.entries.delete(note)
            pipe.send(("deleted", note))
        if version % 20 == 0:  # it takes far longer than the edits, and would draw every kill
            pipe.send(("stage", "Refreshing the cache"))
            bot.refresh()


def old_bot(ledger: Ledger) -> Path:
    """A fresh copy of a bot in format 1, with enough rows that migrating it takes a while."""
    folder = ledger.folder / "format-1"
    shutil.rmtree(folder, ignore_errors=True)
    shutil.copytree(Path(__file__).parents[1] / "tests" / "data" / "format-1-shop", folder)
    with closing(sqlite3.connect(folder / "bot.db")) as connection, connection:
        for row in range(OLD_ROWS):
            old = Entry((question(row),), f"Shelf {row // 2}.")
            values = old.digest, old.digest, old.reply, json.dumps(old.context)
            connection.execute("INSERT INTO entries VALUES (?, ?, 'faq', 1, '', 0, 0, NULL, ?, ?)", values)
            connection.execute(
                "INSERT INTO origins VALUES (?, 1, 'faq', ?, ?, 0)", (old.digest, 100 + row << 32, 100 + row)
            )
    return folder


def migrated(folder: Path) -> tuple[object, ...]:
    with Store.open(folder) as store:
        return (
            list(store.entries.served()),
            store.entries.counts(),
            store.settings(),
            store.conversations.read("first", "ann"),
        )


def migrate_and_wait(ledger: Ledger, pipe: Connection) -> None:
    pipe.send(("stage", "Migrating"))
    with Store.open(ledger.folder / "format-1"):
        pipe.send(("stage", "Migrated"))
        time.sleep(600)


def kill_migration(ledger: Ledger, chance: random.Random) -> str:
    folder, start = old_bot(ledger), time.monotonic()
    Store.open(folder).close()
    seconds, whole = time.monotonic() - start, migrated(folder)
    old_bot(ledger)
    stage = kill_worker(ledger, migrate_and_wait, chance.uniform(0, 1.1 * seconds))
    expect(migrated(folder) == whole, "an interrupted migration lost or changed something")
    return stage


def kill_worker(ledger: Ledger, work: Callable[[Ledger, Connection], None], wait: float, after: str = "") -> str:
    """Gives the stage that the kill interrupted. The wait counts from the stage `after`, or else from the first."""
    reader, writer = CONTEXT.Pipe(duplex=False)
    messages = []
    with child(ledger.log, work, ledger, writer) as victim:
        writer.close()
        with suppress(EOFError):
            messages.append(reader.recv())
            while after and messages[-1] != ("stage", after):
                messages.append(reader.recv())
            deadline = time.monotonic() + wait
            while (left := deadline - time.monotonic()) > 0 and reader.poll(left):
                messages.append(reader.recv())
    expect(victim.exitcode == -9, f"the victim ended by itself:\n{ledger.log.read_text()[-2000:]}")
    with reader, suppress(EOFError):
        while True:
            messages.append(reader.recv())
    for name, value in messages:
        if name in ("generation", "version"):
            setattr(ledger, name, value)
        elif name in ("added", "deleted"):
            getattr(ledger, name).add(value)
        elif name == "deleting":
            ledger.added.remove(value)
    return str([value for name, value in messages if name == "stage"][-1])


def kill_server(ledger: Ledger, wait: float) -> str:
    def chat(port: int, name: str) -> None:
        turns = ledger.turns[name] = []
        with Client(port, name) as client, suppress(*LOST):
            for row in count():
                turns.append((question(row), client.say(question(row), name)["message"]))

    def edit(port: int) -> None:
        with Client(port) as client, suppress(*LOST):
            shared = client.ok("GET", "/api/entries?q=version")[0]["id"]
            for version in count(ledger.version + 1):
                client.ok("PATCH", f"/api/entries/{shared}", {"reply": f"Version {version}"})
                ledger.version = version
                time.sleep(0.05)

    with ThreadPoolExecutor() as pool, server(ledger.log, "--index", ledger.index) as (victim, port):
        names = [f"visitor-{len(ledger.turns) + number}" for number in range(3)]
        jobs = [pool.submit(edit, port), *(pool.submit(chat, port, name) for name in names)]
        time.sleep(wait)
    for job in jobs:
        job.result()
    expect(victim.exitcode == -9, f"the server ended by itself:\n{ledger.log.read_text()[-2000:]}")
    return "Serving"


def kill(name: str, ledger: Ledger, chance: random.Random) -> str:
    if name == "migration":
        return kill_migration(ledger, chance)
    if name == "server":
        return kill_server(ledger, chance.uniform(0, 1))
    if name == "edit":
        return kill_worker(ledger, keep_editing, chance.uniform(0, 0.5))
    if chance.random() < 1 / 3:
        return kill_worker(ledger, keep_building, chance.uniform(0, 0.015), after=COMMITTING)
    return kill_worker(ledger, keep_building, chance.uniform(0, 6 if ledger.trains else 1))


def check(ledger: Ledger, chance: random.Random) -> None:
    with Bot.open(ledger.index) as bot:
        entries = list(bot.entries.served())
        imported = 2 * DIALOGUES if ledger.trains else ROWS
        ledger.generation = only_number("Generation", imported, ledger.generation, [e.reply for e in entries])
        ledger.version = only_number("Version", len(PHRASINGS), ledger.version, [e.reply for e in entries])
        ids = {entry.id for entry in entries}
        expect(ledger.added <= ids, "an acknowledged entry is missing")
        expect(not ledger.deleted & ids, "a deleted entry is back")

        for text in (question(chance.randrange(ROWS)), chance.choice(PHRASINGS)):
            stored = {entry.reply for entry in entries if entry.context == (text,)}
            offered = {candidate.text for candidate in bot.answer([text]).candidates}
            expect(stored <= offered <= {entry.reply for entry in entries}, f"the cache is stale for {text!r}")

        visitors = {each.name: each.visitor for each in bot.conversations.list(None, 10**6)}
        for name, turns in ledger.turns.items():
            saved = bot.conversations.recent(name, visitors.get(name, ""), 10**6)
            expect([(x.message, x.shown) for x in saved[: len(turns)]] == turns, f"{name} lost an acknowledged turn")
            expect(len(saved) <= len(turns) + 1, f"{name} has turns that it never sent")
        expect(bot.conversations.read("rated")[0].feedback == -1, "feedback was lost")
    for path in ledger.index.glob("*.db"):
        with closing(sqlite3.connect(path)) as connection:
            expect(connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)], f"{path.name} is damaged")


def only_number(word: str, size: int, acknowledged: int, replies: list[str]) -> int:
    found = Counter(int(match[1]) for reply in replies if (match := re.match(rf"{word} (\d+)", reply)))
    whole = [Counter({number: size}) for number in (acknowledged, acknowledged + 1)]
    expect(found in whole, f"{word} {acknowledged} was acknowledged, but the bot holds {dict(found)}")
    return next(iter(found))


def run(kills: int, seed: int, folder: Path) -> None:
    chance = random.Random(seed)
    faq, logs = set_up(folder / "faq", trains=False), set_up(folder / "logs", trains=True)
    stages: Counter[tuple[str, str]] = Counter()
    for number in range(kills):
        name = ROTA[number % len(ROTA)]
        ledger = logs if name == "training" else faq
        try:
            stage = kill(name, ledger, chance)
            check(ledger, chance)
        except BrokenError as error:
            sys.exit(f"Kill {number + 1} ({name}, seed {seed}): {error}")
        stages[name, stage] += 1
        print(f"{number + 1}/{kills} {name}: {stage}", file=sys.stderr)

    print("| Victim | Last stage reported | Kills |\n|---|---|---|")
    for (name, stage), number in sorted(stages.items()):
        print(f"| {name} | {stage} | {number} |")
    print(
        f"\n{kills} kills, no loss. Kept: {faq.generation} builds, {logs.generation} builds with training, "
        f"{faq.version:,} edits and {sum(map(len, faq.turns.values())):,} turns."
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        run(arguments.kills, arguments.seed, Path(folder))


if __name__ == "__main__":
    main()
