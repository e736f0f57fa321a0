"""The recogniser's writes: dated, held while the store can't take them, and kept within limits.

Records and clips come timed by the machine's uptime.
"""

import logging
import sqlite3
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from watchd.config import Storage
from watchd.messages import ClipPart
from watchd.store import clips, copies, history, retention, spans, timebase, visits
from watchd.store.database import FAILURES, Store, code_of, explain, is_damage
from watchd.store.visits import Record, Tracked

from . import unstored

__all__ = ["Keeper"]

log = logging.getLogger(__name__)

_TIDY_EVERY, _LONGEST_TIDY = 2.0, 0.1
_MOST_HELD = 100_000
_LOW_DISK = "the disk is nearly full, so no pictures are kept: free some space"
_BUSY = (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED)
# A full disk gives the last two when SQLite needs to make or map its log.
_DISK = (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_CANTOPEN)


class Keeper:
    def __init__(self, store: Store) -> None:
        self._store = store
        self.held = deque(unstored.load(store.folder))
        self.troubles: dict[str, str] = {}  # of the disk, the store and the clock
        self._damaged: int | None = None  # the inode in which damage was met
        self._disk_low = retention.disk_is_low(store)
        self._tidy_due = self._retry_at = 0.0
        self._parts: dict[str, bytearray] = {}  # of each camera's clip so far
        self._clips: deque[ClipPart] = deque(maxlen=4)  # each whole
        self._swept = False

    @property
    def overflowing(self) -> bool:
        return len(self.held) >= _MOST_HELD

    @property
    def stuck(self) -> bool:
        """Whether what is held waits for more than another process's turn."""
        return "disk" in self.troubles or "store" in self.troubles

    def left_open(self) -> list[Record]:
        """What would end the visits that an earlier recogniser left open."""
        while self.flush():
            pass
        if not self.held:
            unstored.discard(self._store.folder)
        with self._store.transaction(write=False):
            origin, endings = timebase.peek(self._store).origin, visits.endings(self._store)
        return [
            replace(r, entry=replace(r.entry, time=r.entry.time - (r.entry.skew or 0) - origin))
            for r in endings
        ]

    def last_on_track(self, track: str) -> Tracked | None:
        with self.guarded():
            if (found := visits.last_on_track(self._store, track)) and found.ended is not None:
                return found._replace(ended=found.ended - timebase.peek(self._store).origin)
            return found
        return None

    def hold(self, record: Record, limits: Storage) -> None:
        # Pictures would soon outgrow memory while nothing can be written.
        keep_pictures = limits.picture_days > 0 and not self._disk_low and len(self.held) < 500
        self.held.append(record if keep_pictures else replace(record, pictures={}))

    def take_part(self, part: ClipPart) -> None:
        video = self._parts.pop(part.camera, bytearray()) if part.offset else bytearray()
        if len(video) != part.offset:
            return  # its start went to an earlier recogniser, so it will be sent again
        video += part.data
        if len(video) < part.total:
            self._parts[part.camera] = video
        else:
            self._clips.append(part.model_copy(update={"data": bytes(video)}))
            self._write_clips()

    def _write_clip(self, clip: ClipPart) -> None:
        """`forget` could never find one with no visit in it, as from a zone since ignored."""
        clock = timebase.peek(self._store)
        span = spans.Span(clip.camera, clock.origin + clip.time, clock.origin + clip.ended)
        if spans.has_visit(self._store, span):
            started, ended = clock.date(clip.time), clock.date(clip.ended)
            clips.add(self._store, clip.camera, started, ended, clip.data)

    def _write_clips(self) -> None:
        try:
            with self.guarded():
                while self._clips and not (self._disk_low or self.held):
                    self._write_clip(self._clips[0])
                    self._clips.popleft()
                    self._tidy_due = 0
                if self._disk_low:
                    self._clips.clear()
        except OSError as error:
            log.warning("can't keep a clip: %s", error.strerror)
            self._clips.clear()

    def flush(self) -> bool:
        """Store what is held. True if anything was stored."""
        if not self.held or time.monotonic() < self._retry_at:
            return False
        batch = [self.held[index] for index in range(min(200, len(self.held)))]
        with self.guarded():
            with self._store.transaction():
                clock = timebase.sync(self._store)
                for record in batch:
                    entry = replace(
                        record.entry, time=clock.date(record.entry.time), skew=clock.skew
                    )
                    pictures = {} if self._disk_low else record.pictures
                    visits.record(self._store, replace(record, entry=entry, pictures=pictures))
            for _ in batch:
                self.held.popleft()
            return True
        return False

    def close(self) -> None:
        if self.held:
            unstored.save(self._store.folder, self.held)
        else:
            unstored.discard(self._store.folder)

    def tidy(self, limits: Storage) -> None:
        with self.guarded(), self._store.transaction(write=False):
            self._report("clock", timebase.peek(self._store).trouble)
        now = time.monotonic()
        if now < self._tidy_due:
            return
        self._tidy_due = now + _TIDY_EVERY
        self._disk_low = retention.disk_is_low(self._store)
        with self.guarded():
            retention.hold_reserve(self._store, limits)
            if not self._swept:
                clips.sweep(self._store)
                self._swept = True
            while retention.expire(self._store, limits):
                if time.monotonic() > now + _LONGEST_TIDY:
                    self._tidy_due = 0
                    break
            extent = history.extent(self._store)
            copies.tidy(self._store.folder, expired=extent.expired > extent.since)
            # Damage that isn't met again is still there.
            if not self.held and self._damaged != self._store.inode:
                self._report("store", None)
            if not self.held:
                self._report("disk", _LOW_DISK if self._disk_low else None)
        self._write_clips()

    @contextmanager
    def guarded(self) -> Iterator[None]:
        """A failure of the store ends the block and shows in the status. Recognition goes on."""
        try:
            yield
        except FAILURES as error:
            self.note_failure(error)

    def note_failure(self, error: Exception) -> None:
        code = code_of(error)
        if code in _BUSY:
            return  # another process is writing
        self._retry_at = time.monotonic() + 0.2
        if code in _DISK:
            self._disk_low = True
            retention.release_reserve(self._store)
            cause = f"the store can't be written ({error}), so events wait in memory"
            self._report("disk", f"{cause}: free some disk space, or check the disk")
        elif self._damaged != self._store.inode:
            self._damaged = self._store.inode if is_damage(error) else None
            self._report("store", explain(error))

    def _report(self, subject: str, trouble: str | None) -> None:
        if trouble is None:
            self.troubles.pop(subject, None)
        elif trouble != self.troubles.get(subject):
            log.error("%s", trouble)
            self.troubles[subject] = trouble
