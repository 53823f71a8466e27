"""Choices that depend on the machine, made when the program runs."""

import ctypes
import os
import platform
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import torch


def exact() -> bool:
    """Whether CHATBOT_EXACT asks for the reference path: float32 models and exhaustive search."""
    return os.environ.get("CHATBOT_EXACT", "") not in ("", "0")


def training_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


class _Threads(threading.local):
    """A new thread starts with whatever count another set last, so it cannot trust its own to be the usual one."""

    usual = torch.get_num_threads()
    own: int | None = None


_THREADS = _Threads()


@contextmanager
def threads(count: int) -> Iterator[None]:
    """How many threads share each of this thread's products. On small ones they spend longer meeting than working."""
    before, current = _THREADS.own, torch.get_num_threads()
    if before is None and threading.current_thread() is threading.main_thread():
        _Threads.usual = current
    _THREADS.own = count
    torch.set_num_threads(count)
    try:
        yield
    finally:
        _THREADS.own = before
        torch.set_num_threads(before or _Threads.usual)


def release_memory() -> None:
    """Training frees tensors of ever new sizes, and glibc would keep gigabytes of the holes that they leave."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)


@cache
def _has_bfloat16() -> bool:
    return bool(torch.cpu.get_capabilities().get("avx512_bf16"))


def in_bfloat16(device: torch.device) -> bool:
    """Whether it is a CPU with instructions for bfloat16 products. Elsewhere they are slower than float32."""
    return device.type == "cpu" and _has_bfloat16() and not exact()


def low_precision(device: torch.device) -> torch.autocast:
    return torch.autocast("cpu", torch.bfloat16, enabled=in_bfloat16(device))
