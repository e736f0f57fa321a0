"""Keeps the store within its age and size limits, and events flowing on a full disk."""

import os
import shutil
from contextlib import suppress

from watchd.config import Storage

from . import clips, timebase
from .database import Store

__all__ = ["disk_is_low", "expire", "hold_reserve", "release_reserve", "used_bytes"]

_DAY = 86400
_LOW_DISK = 32 << 20
_RESERVE = 8 << 20  # some 20,000 events
_BATCH = 2000  # rows a call, so that the recogniser never stalls


def used_bytes(store: Store) -> int:
    pages = store.value("PRAGMA page_count") - store.value("PRAGMA freelist_count")
    return int(
        pages * store.value("PRAGMA page_size") + store.value("SELECT total(bytes) FROM clips")
    )


def disk_is_low(store: Store) -> bool:
    return shutil.disk_usage(store.folder).free < _LOW_DISK


def _reserve_bytes(limits: Storage) -> int:
    return int(min(_RESERVE, 0.1 * limits.max_megabytes * 1e6))


def hold_reserve(store: Store, limits: Storage) -> None:
    """Claim room for events while the disk has plenty."""
    path = store.folder / "reserve"
    size = _reserve_bytes(limits)
    if not (path.exists() and path.stat().st_size == size) and not disk_is_low(store):
        with path.open("wb") as file, suppress(OSError):
            os.posix_fallocate(file.fileno(), 0, size)


def release_reserve(store: Store) -> None:
    (store.folder / "reserve").unlink(missing_ok=True)


def _drop_pictures(store: Store, before: float, most: int) -> int:
    return store.changes(
        "DELETE FROM pictures WHERE rowid IN"
        " (SELECT rowid FROM pictures WHERE time - skew < ? ORDER BY time - skew LIMIT ?)",
        before,
        most,
    )


def _drop_events(store: Store, age: float, most: int) -> int:
    """Only ever from the start of the log, so that what remains has no holes."""
    before, future = timebase.cutoff(store, age), timebase.peek(store).now + _DAY
    last = None
    for seq, steady in store.rows("SELECT seq, time - skew FROM events ORDER BY seq LIMIT ?", most):
        if steady < before:
            last = seq
        elif steady < future:  # a wild date from format 1 must not shield the rest
            break
    visits = store.rows("SELECT DISTINCT visit FROM events WHERE seq <= ?", last)
    dropped = store.changes("DELETE FROM events WHERE seq <= ?", last)
    store.sql.executemany(
        "DELETE FROM visits WHERE id = ?1 AND ended IS NOT NULL"
        " AND NOT EXISTS (SELECT 1 FROM events WHERE visit = ?1)",
        visits,
    )
    return dropped


def expire(store: Store, limits: Storage) -> bool:
    """Delete a batch of what is too old or doesn't fit. True if there may be more."""
    cap = limits.max_megabytes * 1e6
    with store.transaction():
        oldest = timebase.cutoff(store, limits.picture_days * _DAY)
        dropped = clips.drop_oldest(store, oldest, 20) + _drop_pictures(store, oldest, 100)
        dropped += _drop_events(store, limits.event_days * _DAY, _BATCH)
        # The tenth left over is for the log and for what arrives before the next call.
        if used_bytes(store) > 0.9 * cap - _reserve_bytes(limits):
            # People are never dropped, so a large gallery could take the cap; the last hour stays.
            dropped += _drop_media(store) or _drop_events(store, 3600, 500)
        elif disk_is_low(store):
            dropped += _drop_media(store)
    if dropped:
        store.sql.executescript("PRAGMA incremental_vacuum; PRAGMA wal_checkpoint(PASSIVE)")
    if os.path.getsize(f"{store.path}-wal") > 0.05 * cap:
        store.rows("PRAGMA wal_checkpoint(TRUNCATE)")
    return dropped > 0


def _drop_media(store: Store) -> int:
    return clips.drop_oldest(store, float("inf"), 1) or _drop_pictures(store, float("inf"), 20)
