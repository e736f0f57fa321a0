"""Finishes an erasure that was cut short, or that the daemon made itself."""

import logging
import threading
import time
from contextlib import suppress
from pathlib import Path

from watchd.errors import WatchdError
from watchd.store import forgetting
from watchd.store.database import FAILURES, Store

__all__ = ["Scrubber"]

log = logging.getLogger(__name__)

_LOOK_EVERY, _RETRY_AFTER = 2.0, 300.0


class Scrubber:
    """On a thread: rewriting a large store takes longer than the recogniser may pause."""

    def __init__(self, store: Store) -> None:
        self._store, self._due = store, 0.0
        self.trouble: str | None = None

    def tend(self) -> None:
        if time.monotonic() < self._due:
            return
        self._due = time.monotonic() + _LOOK_EVERY
        if forgetting.unscrubbed(self._store):
            self._due = float("inf")
            threading.Thread(target=self._scrub, args=[self._store.folder], daemon=True).start()

    def _scrub(self, folder: Path) -> None:
        try:
            # While `forget` holds the lock, it will do this itself.
            with suppress(BlockingIOError), Store.open(folder) as store:
                forgetting.finish(store, wait=False)
            self.trouble = None
        except (*FAILURES, WatchdError, OSError) as error:
            log.error("an erasure can't be finished: %s", error)
            self.trouble = "an erasure has left traces in the store: see the log for why"
        self._due = time.monotonic() + (_RETRY_AFTER if self.trouble else _LOOK_EVERY)
