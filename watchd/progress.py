"""Progress of long work, on standard error."""

import sys
import time
from collections.abc import Iterator, Sequence
from typing import TypeVar

__all__ = ["track"]

Item = TypeVar("Item")
_LINE_EVERY = 5.0


def track(items: Sequence[Item], label: str) -> Iterator[Item]:
    """Yield the items under a bar on a terminal, or with a line every few seconds in a log."""
    if sys.stderr.isatty():
        from rich import console, progress

        screen = console.Console(stderr=True)
        with progress.Progress(
            console=screen, transient=True, redirect_stdout=sys.stdout.isatty()
        ) as bar:
            yield from bar.track(items, description=label)
        return
    due = time.monotonic() + _LINE_EVERY
    for done, item in enumerate(items):
        if time.monotonic() > due:
            print(f"{label}: {done} of {len(items)}", file=sys.stderr, flush=True)
            due = time.monotonic() + _LINE_EVERY
        yield item
