"""Child processes and a loopback client, for the benchmarks that kill or load a bot. Unix only."""

import http.client
import json
import multiprocessing
import os
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from multiprocessing.process import BaseProcess
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

HOST = "127.0.0.1"
LOST = (OSError, http.client.HTTPException)  # what a request raises when the server dies under it

# Children are forked from a process that has done the slow imports and nothing else.
CONTEXT = multiprocessing.get_context("forkserver")
_PRELOAD = [
    "chatbot.serving",
    "chatbot.ranking.pipeline",
    "chatbot.building",
    "chatbot.cli.main",
    "chatbot.web.server",
    "torch._dynamo",
]
_MEASURED = """
import atexit
from chatbot.cli.main import main
atexit.register(lambda: print(next(line for line in open("/proc/self/status") if "VmHWM" in line).split()[1]))
main()
"""


@contextmanager
def child(log: Path, work: Callable[..., None], *arguments: object) -> Iterator[BaseProcess]:
    """Run `work` with its output in `log`, and kill it on the way out."""
    CONTEXT.set_forkserver_preload(_PRELOAD)
    process = CONTEXT.Process(target=_logged, args=(log, work, *arguments))
    process.start()
    try:
        yield process
    finally:
        process.kill()
        process.join()


def _logged(log: Path, work: Callable[..., None], *arguments: object) -> None:
    with log.open("ab") as file:
        os.dup2(file.fileno(), 1)
        os.dup2(file.fileno(), 2)
    work(*arguments)


def command(*arguments: object) -> None:
    """Run the `chatbot` command in this process."""
    from chatbot.cli.main import main

    os.environ.pop("CHATBOT_DATABASE", None)  # it would turn the command on a real bot
    main(list(map(str, arguments)))


def family(pid: int) -> list[int]:
    """A process and its workers. This and the measures below need Linux."""
    found = [pid]
    for path in Path("/proc").glob("[0-9]*"):
        if (fields := _stat(int(path.name))) and int(fields[1]) == pid:
            found.append(int(path.name))
    return found


def _stat(pid: int) -> list[str]:
    """The fields after the name, or none if the process has ended."""
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    except OSError:
        return []


def megabytes(pids: list[int]) -> int:
    """Resident memory. Libraries that the processes share count in each."""
    return sum(int(fields[21]) for fields in map(_stat, pids) if fields) * os.sysconf("SC_PAGE_SIZE") // 2**20


def cpu_seconds(pid: int) -> float:
    return sum(map(int, _stat(pid)[11:13])) / os.sysconf("SC_CLK_TCK")


@dataclass(frozen=True)
class Cost:
    seconds: float
    gigabytes: float  # its own peak, or the most that was seen together with its workers' memory
    lines: list[str]  # of its standard output

    def __str__(self) -> str:
        return f"{self.seconds:.1f} s, {self.gigabytes:.2f} GB"


def measured(*arguments: object) -> Cost:
    """A `chatbot` command in a process of its own."""
    start, peak = time.perf_counter(), 0
    with TemporaryFile("w+", encoding="utf-8") as output, TemporaryFile("w+", encoding="utf-8") as errors:
        words = [sys.executable, "-c", _MEASURED, *map(str, arguments)]
        with subprocess.Popen(words, stdout=output, stderr=errors) as process:
            while process.returncode is None:
                peak = max(peak, megabytes(family(process.pid)))
                with suppress(subprocess.TimeoutExpired):
                    process.wait(0.5)
        seconds = time.perf_counter() - start
        output.seek(0)
        errors.seek(0)
        if process.returncode:
            raise RuntimeError(errors.read()[-2000:])
        *lines, own = output
    return Cost(seconds, max(peak / 2**10, int(own) / 2**20), lines)


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind((HOST, 0))
        return int(probe.getsockname()[1])


@contextmanager
def server(log: Path, *options: object) -> Iterator[tuple[BaseProcess, int]]:
    """`chatbot serve` on a free port, once it is ready."""
    port = free_port()
    with child(log, command, "serve", "--host", HOST, "--port", port, *options) as process:
        deadline = time.monotonic() + 600
        while not _is_ready(port):
            if not process.is_alive() or time.monotonic() > deadline:
                raise RuntimeError(f"The server did not start:\n{log.read_text()[-2000:]}")
            time.sleep(0.05)
        yield process, port


def _is_ready(port: int) -> bool:
    try:
        with Client(port) as client:
            return client.call("GET", "/api/health")[0] == 200
    except LOST:
        return False


class Client:
    """One visitor on one kept-alive connection. On loopback it is also the owner."""

    def __init__(self, port: int, visitor: str = "") -> None:
        self._connection = http.client.HTTPConnection(HOST, port, timeout=120)
        self._headers = {"Content-Type": "application/json", "X-Visitor": visitor.ljust(22, "_")}
        self._used = 0.0

    def __enter__(self) -> "Client":
        return self

    def __exit__(self, *error: object) -> None:
        self._connection.close()

    def call(self, method: str, path: str, body: object = None) -> tuple[int, Any]:
        if time.monotonic() - self._used > 2:  # the server may be about to close an idle connection
            self._connection.close()
        self._connection.request(method, path, None if body is None else json.dumps(body).encode(), self._headers)
        response = self._connection.getresponse()
        content = response.read()
        self._used = time.monotonic()
        is_json = content and "json" in response.getheader("Content-Type", "")
        return response.status, json.loads(content) if is_json else content

    def ok(self, method: str, path: str, body: object = None) -> Any:
        status, answer = self.call(method, path, body)
        if status >= 300:
            raise RuntimeError(f"{method} {path} gave {status}: {answer}")
        return answer

    def say(self, text: str, conversation: str) -> Any:
        return self.ok("POST", "/api/reply", {"text": text, "conversation": conversation})
