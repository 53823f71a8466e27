"""Many visitors chat over HTTP on loopback while entries are edited and the bot is rebuilt. Linux only.

    python benchmarks/load.py [SOURCE...] --visitors 50 --seconds 300

It builds a bot in a temporary folder from a generated FAQ and any sources given, and starts its own server. Visitors
send back to back. Each asks about parcels of its own, so a reply that reaches the wrong visitor shows. At the end every
stored conversation must equal what its visitor sent and received. The exit status is 1 on any error.
"""

import argparse
import csv
import os
import re
import sys
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from itertools import count, cycle
from pathlib import Path

import numpy as np
from processes import Client, child, command, cpu_seconds, family, megabytes, server

from chatbot import Bot, limits

PARCELS = 1_000
EXCHANGES = 8  # in one conversation
COLUMNS = ["Phase", "Visitors", "s", "Replies", "Replies/s", "p50 ms", "p95 ms", "Errors"]
COLUMNS += ["CPU ms a reply: clients + server + workers", "MB by quarter", "Also"]


@dataclass
class Phase:
    name: str
    visitors: int
    seconds: float
    warm_up: bool = False
    edits: bool = False
    rebuilds: bool = False
    overload: bool = False
    latencies: list[float] = field(default_factory=list)
    refusals: list[float] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
    memory: list[int] = field(default_factory=list)  # resident MB of the server and its workers, twice a second
    cpu: list[float] = field(default_factory=list)  # seconds of the clients, the server and each worker
    done: Counter[str] = field(default_factory=Counter)
    elapsed: float = 0.0
    over: threading.Event = field(default_factory=threading.Event)

    @property
    def rate(self) -> float:
        return len(self.latencies) / self.elapsed


def write_faq(path: Path, edition: int) -> Path:
    """A tenth of the answers change with each edition."""
    with path.open("w", newline="") as file:
        shelves = [(parcel + edition * (parcel % 10 == 0)) % 97 for parcel in range(PARCELS)]
        rows = [(f"where is parcel {n}", f"Parcel {n} is on shelf {shelf}.") for n, shelf in enumerate(shelves)]
        csv.writer(file).writerows([("question", "answer"), *rows])
    return path


class Load:
    def __init__(self, folder: Path, port: int, pid: int) -> None:
        self.folder, self.port, self.pid = folder, port, pid
        self.sent: dict[tuple[str, str], list[tuple[str, str]]] = {}  # visitor, conversation -> message and reply
        self.stored = cycle(range(PARCELS))  # so that no phase finds its questions cached by the one before

    def run(self, phase: Phase) -> None:
        began, spent = time.monotonic(), {pid: cpu_seconds(pid) for pid in (os.getpid(), *family(self.pid))}
        with ThreadPoolExecutor(phase.visitors + 2) as pool:
            visits = [pool.submit(self.chat, phase, number) for number in range(phase.visitors)]
            owners = [pool.submit(job, phase) for job in [self.edit] * phase.edits + [self.rebuild] * phase.rebuilds]
            try:
                while time.monotonic() - began < phase.seconds:
                    time.sleep(0.5)
                    phase.memory.append(megabytes(family(self.pid)))
            finally:
                phase.over.set()
            phase.errors += [repr(error) for visit in visits if (error := visit.exception())]
            phase.elapsed = time.monotonic() - began
            phase.cpu = [cpu_seconds(pid) - spent.get(pid, 0) for pid in (os.getpid(), *family(self.pid))]
            phase.errors += [repr(error) for owner in owners if (error := owner.exception())]

    def chat(self, phase: Phase, number: int) -> None:
        visitor = re.sub(r"\W+", "-", f"{number} {phase.name}")
        with Client(self.port, visitor) as client:
            for step in count():
                if phase.over.is_set():
                    return
                fresh = phase.warm_up or step % 2
                parcel = (number + step * phase.visitors) % PARCELS if fresh else next(self.stored)
                text, name = f"where is parcel {parcel}", f"chat-{step // EXCHANGES}"
                if fresh:  # a wording that no cache has seen
                    text += f", asks {visitor} at step {step}"
                began = time.monotonic()
                status, answer = client.call("POST", "/api/reply", {"text": text, "conversation": name})
                if status == 200:
                    phase.latencies.append(time.monotonic() - began)
                    turns = self.sent.setdefault((visitor, name), [])
                    turns.append((text, answer["message"]))
                    right = (answer["text"] or "").startswith(f"Parcel {parcel} ")
                    if answer["turn"] != len(turns) or not (right or fresh):
                        phase.errors.append(f"{text!r} as turn {len(turns)} got {answer}")
                elif phase.overload and status in (429, 503):
                    phase.refusals.append(time.monotonic() - began)
                    time.sleep(1)
                else:
                    phase.errors.append(f"{status}: {answer}")

    def edit(self, phase: Phase) -> None:
        """Add, change and delete an entry, and see each change in the very next reply."""
        question = "Do you rent out snowshoes?"
        with Client(self.port) as client:

            def best() -> str:
                return str(client.ok("POST", "/api/suggestions", {"history": [question], "k": 1})[0]["text"])

            while not phase.over.wait(1):
                first, second = (f"{word}, {phase.done['edits']} pairs." for word in ("Yes", "Only"))
                path = "/api/entries/" + client.ok("POST", "/api/entries", {"question": question, "reply": first})["id"]
                seen = [best()]
                client.ok("PATCH", path, {"reply": second})
                seen.append(best())
                client.ok("DELETE", path)
                if seen != [first, second] or best() in seen:
                    phase.errors.append(f"an edit did not show in the next reply: {seen}")
                phase.done["edits"] += 3

    def rebuild(self, phase: Phase) -> None:
        log = self.folder / "build.log"
        while not phase.over.wait(min(10, phase.seconds / 5)):
            faq = write_faq(self.folder / "faq.csv", phase.done["rebuilds"] + 1)
            with child(log, command, "build", faq, "--index", self.folder / "index", "--minutes", 0) as build:
                build.join()
            if build.exitcode:
                phase.errors.append(f"a rebuild failed: {log.read_text()[-500:]}")
            phase.done["rebuilds"] += 1

    def wrong_conversations(self) -> int:
        wrong = 0
        for (visitor, name), turns in self.sent.items():
            with Client(self.port, visitor) as client:
                stored = client.ok("GET", f"/api/conversations/{name}")
            wrong += [(exchange["question"], exchange["message"]) for exchange in stored] != turns
        return wrong


def row(phase: Phase) -> str:
    p50, p95 = np.percentile(phase.latencies or [np.nan], [50, 95]) * 1000
    quarters = " → ".join(f"{np.median(part):.0f}" for part in np.array_split(phase.memory, min(4, len(phase.memory))))
    notes = [f"{number:,} {name}" for name, number in phase.done.items()]
    if phase.overload:
        p95_refusal = np.percentile(phase.refusals or [np.nan], 95) * 1000
        notes.append(f"{len(phase.refusals):,} refused with 429 or 503, p95 {p95_refusal:.0f} ms")
    cpu = " + ".join(f"{1000 * seconds / max(len(phase.latencies), 1):.1f}" for seconds in phase.cpu)
    cells = [phase.name, phase.visitors, f"{phase.elapsed:.0f}", f"{len(phase.latencies):,}"]
    cells += [f"{phase.rate:.1f}", f"{p50:.0f}", f"{p95:.0f}", len(phase.errors)]
    return "| " + " | ".join(map(str, [*cells, cpu, quarters, ", ".join(notes)])) + " |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("sources", nargs="*", type=Path, help="more files to build the bot from")
    parser.add_argument("--visitors", type=int, default=50)
    parser.add_argument("--seconds", type=float, default=300, help="of the phase with rebuilds; the others are shorter")
    parser.add_argument("--chat-only", action="store_true", help="stop before the edits")
    parser.add_argument("--workers", type=int, help="as in `chatbot serve`")
    arguments = parser.parse_args()
    if not (1 <= arguments.visitors <= limits.OPEN_REQUESTS_PER_ADDRESS - 1 and 1 <= arguments.seconds <= 3600):
        parser.error(f"give 1 to {limits.OPEN_REQUESTS_PER_ADDRESS - 1} visitors and 1 to 3600 seconds")
    visitors, short = arguments.visitors, max(2, arguments.seconds / 10)
    phases = [
        Phase("warm-up", 1, short / 2, warm_up=True),
        Phase("one client", 1, short),
        Phase("workers start", visitors, short, warm_up=True),
        Phase("chat alone", visitors, short),
        Phase("edits", visitors, short, edits=True),
        Phase("edits and rebuilds", visitors, arguments.seconds, edits=True, rebuilds=True),
        Phase("overload", 2 * limits.OPEN_REQUESTS, short / 2, overload=True),
    ]
    phases = phases[:4] if arguments.chat_only else phases
    workers = ["--workers", arguments.workers] if arguments.workers else []
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        sources = [write_faq(folder / "faq.csv", 0), *arguments.sources]
        with Bot.build(sources, folder / "index", minutes=0, trusted=True) as bot:
            print(f"{bot.entries.counts().served:,} entries. Clients, server and builds share this machine.\n")
        with server(folder / "server.log", "--index", folder / "index", *workers) as (process, port):
            load = Load(folder, port, process.pid or 0)
            print(f"| {' | '.join(COLUMNS)} |\n{'|---' * len(COLUMNS)}|")
            for phase in phases:
                load.run(phase)
                print(row(phase), flush=True)
            wrong = load.wrong_conversations()
    print(f"\n{visitors} visitors got {phases[3].rate / phases[1].rate:.2f} times the replies a second of one client.")
    print(f"{wrong} of {len(load.sent):,} stored conversations differ from what their visitors sent and received.")
    errors = [f"{phase.name}: {error}" for phase in phases for error in phase.errors]
    if errors or wrong:
        sys.exit("\n".join(errors[:10]) or 1)


if __name__ == "__main__":
    main()
