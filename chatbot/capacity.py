"""How many processes this machine, or this container, has room for."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from chatbot import limits

_MARGIN = 1.5  # times a process's memory, so that its caches can fill
_LEAST_BYTES = 500 * 2**20  # what the smallest bot takes, for a process that has not opened its own yet
# Where each version of Linux's control groups is mounted, and its names for the limit, the use, and the part of that
# which is files that the kernel can drop.
_CGROUPS = {
    "": ("sys/fs/cgroup", "memory.max", "memory.current", "inactive_file"),
    "memory": ("sys/fs/cgroup/memory", "memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"),
}


def usual_workers() -> int:
    """One for each core that the affinity and the container's quota allow."""
    from joblib import cpu_count

    return int(min(cpu_count(), limits.USUAL_WORKERS))


def has_memory_for(count: int, root: Path = Path("/")) -> bool:
    """Whether so many more processes like this one fit. Only Linux is asked: it kills where the others page."""
    try:
        own = max(1024 * _figure(root / "proc/self/status", "VmRSS"), _LEAST_BYTES)
        free = min([1024 * _figure(root / "proc/meminfo", "MemAvailable"), *_left_in_cgroups(root)])
    except (OSError, ValueError):
        return True
    return free >= count * own * _MARGIN


def _left_in_cgroups(root: Path) -> Iterator[int]:
    """A limit may be on this process's group or any above it. In a container, the top one is its own."""
    for line in (root / "proc/self/cgroup").read_text().splitlines():
        _, controller, name = line.split(":", 2)
        if controller in _CGROUPS:
            mount, limit, used, droppable = _CGROUPS[controller]
            own = Path(name.lstrip("/"))
            for group in (root / mount / each for each in (own, *own.parents)):
                with suppress(OSError, ValueError):  # "max" is no limit
                    left = int((group / limit).read_text()) - int((group / used).read_text())
                    yield left + _figure(group / "memory.stat", droppable)


def _figure(path: Path, name: str) -> int:
    found = re.search(rf"^{name}:?\s+(\d+)", path.read_text(), re.MULTILINE)
    if not found:
        raise ValueError(f"{path} has no {name}")
    return int(found[1])
