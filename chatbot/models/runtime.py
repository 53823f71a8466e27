"""Choices that depend on the machine, made when the program runs."""

import ctypes
import os
import platform
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import torch

# mallopt's M_TRIM_THRESHOLD, M_TOP_PAD and M_MMAP_THRESHOLD
_HOARDING = {-1: 512 << 20, -2: 64 << 20, -3: 64 << 20}
_USUAL = {-1: 64 << 20, -2: 128 << 10, -3: 32 << 20}  # where glibc settles once it has seen large blocks


def exact() -> bool:
    """Whether CHATBOT_EXACT asks for the reference path: float32 models and exhaustive search."""
    return os.environ.get("CHATBOT_EXACT", "") not in ("", "0")


def training_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


@contextmanager
def threads(count: int) -> Iterator[None]:
    """How many threads share each of this thread's products. On small ones they spend longer meeting than working."""
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)


@contextmanager
def reusing_memory() -> Iterator[None]:
    """glibc returns large freed blocks to the kernel, and faulting them in again is a third of a training step."""
    if platform.libc_ver()[0] != "glibc":
        yield
        return
    libc = ctypes.CDLL(None)
    for option, value in _HOARDING.items():
        libc.mallopt(option, value)
    try:
        yield
    finally:
        for option, value in _USUAL.items():
            libc.mallopt(option, value)
        libc.malloc_trim(0)


@cache
def _has_bfloat16() -> bool:
    return bool(torch.cpu.get_capabilities().get("avx512_bf16"))


def low_precision(device: torch.device) -> torch.autocast:
    """bfloat16 products on a CPU that has instructions for them. Elsewhere they are slower than float32."""
    return torch.autocast("cpu", torch.bfloat16, enabled=device.type == "cpu" and _has_bfloat16() and not exact())
