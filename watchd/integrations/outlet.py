"""What every integration shares: a thread, a bookmark, and patience."""

import logging
import threading
import time
from contextlib import suppress
from pathlib import Path

import zmq

from watchd.events import Event
from watchd.feed.bookmarks import Bookmark
from watchd.feed.protocol import local_endpoint
from watchd.store import history
from watchd.store.database import Store
from watchd.troubles import Trouble

__all__ = ["Outlet", "Undelivered", "is_late", "is_unnamed"]

log = logging.getLogger(__name__)

_LATE_AFTER = 5.0
# These are dated earlier than they can be known: by the last sight, or the most movement.
_KNOWN_AFTER = {"visit.ended": 4.0, "motion.unexplained": 32.0}
_FIRST_PAUSE = 0.5


class Undelivered(Exception):
    """Why, with no secret in it. The event is tried again."""


def is_late(event: Event) -> bool:
    return time.time() - event.time.timestamp() > _LATE_AFTER + _KNOWN_AFTER.get(event.type, 0)


def is_unnamed(event: Event) -> bool:
    """The final word on a visitor who got no name."""
    return event.type == "visit.ended" and event.reason not in (None, "forgotten")


class Outlet(threading.Thread):
    """The feed says when to look. Each try reads the store, so an erasure meanwhile holds."""

    longest_pause: float

    def __init__(self, name: str, state: Path, start: Bookmark) -> None:
        super().__init__(name=name, daemon=True)
        self.state, self.store = state, Store.open(state)
        self.bookmark = Bookmark.load(state, name) or start.model_copy(deep=True)
        self.stopping, self._trouble = threading.Event(), Trouble(state, "integrations", name)
        self._saved: Bookmark | None = None
        self._save()

    def deliver(self, event: Event) -> bool:
        """False if the event was of no interest."""
        raise NotImplementedError

    def tend(self) -> None:
        """Called between events, and now and then when there are none."""

    def close(self) -> None:
        raise NotImplementedError

    def _save(self) -> None:
        if self.bookmark != self._saved:
            with suppress(OSError):  # on a full disk, a restart repeats a few events
                self.bookmark.save(self.state, self.name)
                self._saved = self.bookmark.model_copy(deep=True)

    def _next(self) -> Event | None:
        mark = self.bookmark
        with self.store.transaction(write=False):
            extent = history.extent(self.store)
            if extent.store != mark.store:
                mark.store, mark.seq = extent.store, min(mark.seq, extent.since)
            if mark.seq < extent.expired:
                log.warning(
                    "%s: events %d to %d expired undelivered",
                    self.name,
                    mark.seq + 1,
                    extent.expired,
                )
                mark.seq = extent.expired
            rows = history.read(self.store, mark.seq, 1)
        return Event.model_validate_json(rows[0][2]) if rows else None

    def run(self) -> None:
        bell: zmq.Socket[bytes] = zmq.Context.instance().socket(zmq.SUB)
        bell.subscribe(b"")
        bell.connect(local_endpoint(self.state))
        pause = _FIRST_PAUSE
        while True:
            stopping = self.stopping.is_set()
            try:
                self.tend()
                if event := self._next():
                    sent = self.deliver(event)
                    self.bookmark.seq = event.seq
            except Undelivered as error:
                self._trouble.set(f"{error}, so events wait: check it and its settings")
                if stopping:
                    break
                self.stopping.wait(pause)
                pause = min(2 * pause, self.longest_pause)
                continue
            pause = _FIRST_PAUSE
            self._trouble.set("")
            if event is None or sent:
                self._save()
            if event is None:
                if stopping:
                    break
                bell.poll(500)
                while bell.poll(0):
                    bell.recv()
        self._save()
        self.close()
