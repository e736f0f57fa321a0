"""The recogniser's writes: held while the store is busy or full, and kept within its limits."""

import logging
import sqlite3
import time
from collections import deque
from dataclasses import replace

from watchd.config import Storage
from watchd.messages import Clip, ClipPart
from watchd.store import clips, retention, visits
from watchd.store.database import Store
from watchd.store.visits import Record

__all__ = ["Keeper"]

log = logging.getLogger(__name__)

_TIDY_EVERY, _LONGEST_TIDY = 2.0, 0.1
_MOST_HELD = 100_000


class Keeper:
    def __init__(self, store: Store) -> None:
        self._store = store
        self.held: deque[Record] = deque()
        self.trouble: str | None = None
        self._disk_low = retention.disk_is_low(store)
        self._tidy_due = self._retry_at = 0.0
        self._parts: dict[str, bytearray] = {}  # of each camera's clip so far
        self._clips: deque[Clip] = deque(maxlen=4)
        self._swept = False

    @property
    def overflowing(self) -> bool:
        return len(self.held) >= _MOST_HELD

    def hold(self, record: Record, limits: Storage) -> None:
        # Pictures would soon outgrow memory while nothing can be written.
        keep_pictures = limits.picture_days > 0 and not self._disk_low and len(self.held) < 500
        self.held.append(record if keep_pictures else replace(record, pictures={}))

    def take_part(self, part: ClipPart) -> None:
        video = self._parts.pop(part.camera, bytearray()) if part.offset else bytearray()
        if len(video) != part.offset:
            return  # its start went to an earlier recogniser
        video += part.data
        if len(video) < part.total:
            self._parts[part.camera] = video
        else:
            self._clips.append(Clip(part.camera, part.time, part.ended, bytes(video)))
            self._write_clips()

    def _write_clips(self) -> None:
        try:
            while self._clips and not self._disk_low:
                clips.add(self._store, *self._clips[0])
                self._clips.popleft()
                self._tidy_due = 0
            self._clips.clear()
        except sqlite3.OperationalError as error:
            self._failed(error)
        except OSError as error:
            log.warning("can't keep a clip: %s", error.strerror)
            self._clips.clear()

    def flush(self) -> bool:
        """Store what is held. True if anything was stored."""
        if not self.held or time.monotonic() < self._retry_at:
            return False
        batch = [self.held[index] for index in range(min(200, len(self.held)))]
        try:
            with self._store.transaction():
                for record in batch:
                    visits.record(
                        self._store, replace(record, pictures={}) if self._disk_low else record
                    )
        except sqlite3.OperationalError as error:
            self._failed(error)
            return False
        for _ in batch:
            self.held.popleft()
        return True

    def tidy(self, limits: Storage) -> bool:
        """True if it was due."""
        now = time.monotonic()
        if now < self._tidy_due:
            return False
        self._tidy_due = now + _TIDY_EVERY
        self._disk_low = retention.disk_is_low(self._store)
        if not self.held:
            self.trouble = (
                "the disk is nearly full, so no pictures are kept: free some space"
                if self._disk_low
                else None
            )
        try:
            retention.hold_reserve(self._store, limits)
            if not self._swept:
                clips.sweep(self._store)
                self._swept = True
            while retention.expire(self._store, limits, time.time()):
                if time.monotonic() > now + _LONGEST_TIDY:
                    self._tidy_due = 0
                    break
        except sqlite3.OperationalError as error:
            self._failed(error)
        self._write_clips()
        return True

    def _failed(self, error: sqlite3.OperationalError) -> None:
        if error.sqlite_errorcode & 0xFF in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED):
            return  # another process is writing
        self._disk_low, self._retry_at = True, time.monotonic() + 0.2
        retention.release_reserve(self._store)
        trouble = (
            f"the store can't be written ({error}), so events wait in memory: free some disk space"
        )
        if trouble != self.trouble:
            log.error("%s", trouble)
        self.trouble = trouble
