"""The clock that can't be set. Processes time things by it, and the store gives them dates."""

import time
from functools import cache
from pathlib import Path

__all__ = ["boot_id", "booted_at", "uptime"]


def uptime() -> float:
    """Seconds since this machine started, sleep included. The same in all its processes."""
    return time.clock_gettime(time.CLOCK_BOOTTIME)


def booted_at() -> float:
    """The date of an uptime of 0, by the wall clock as it stands."""
    return time.time() - uptime()


@cache
def boot_id() -> str:
    """Uptimes can be compared only while this stays the same."""
    return Path("/proc/sys/kernel/random/boot_id").read_text().strip()
