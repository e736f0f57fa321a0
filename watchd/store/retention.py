"""Keeps the store within its age and size limits, and events flowing on a full disk."""

import os
import shutil
from contextlib import suppress

from watchd.config import Storage

from . import clips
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
    query = (
        "DELETE FROM pictures WHERE rowid IN"
        " (SELECT rowid FROM pictures WHERE time < ? ORDER BY time LIMIT ?) RETURNING 1"
    )
    return len(store.rows(query, before, most))


def _drop_events(store: Store, before: float, now: float, most: int) -> int:
    """Only ever from the start of the log, so that what remains has no holes."""
    last = None
    for seq, time in store.rows("SELECT seq, time FROM events ORDER BY seq LIMIT ?", most):
        if time < before:
            last = seq
        elif time < now + _DAY:  # an event dated by a wild clock must not shield the rest
            break
    dropped = store.rows("DELETE FROM events WHERE seq <= ? RETURNING visit", last)
    store.sql.executemany(
        "DELETE FROM visits WHERE id = ?1 AND ended IS NOT NULL"
        " AND NOT EXISTS (SELECT 1 FROM events WHERE visit = ?1)",
        {row for row in dropped if row[0]},
    )
    return len(dropped)


def expire(store: Store, limits: Storage, now: float) -> bool:
    """Delete a batch of what is too old or doesn't fit. True if there may be more."""
    cap = limits.max_megabytes * 1e6
    with store.transaction():
        oldest = now - limits.picture_days * _DAY
        dropped = clips.drop_oldest(store, oldest, 20) + _drop_pictures(store, oldest, 100)
        dropped += _drop_events(store, now - limits.event_days * _DAY, now, _BATCH)
        # The tenth left over is for the log and for what arrives before the next call.
        if used_bytes(store) > 0.9 * cap - _reserve_bytes(limits):
            dropped += _drop_media(store) or _drop_oldest_events(store, now)
        elif disk_is_low(store):
            dropped += _drop_media(store)
    if dropped:
        store.sql.executescript("PRAGMA incremental_vacuum; PRAGMA wal_checkpoint(PASSIVE)")
    if os.path.getsize(f"{store.path}-wal") > 0.05 * cap:
        store.rows("PRAGMA wal_checkpoint(TRUNCATE)")
    return dropped > 0


def _drop_media(store: Store) -> int:
    return clips.drop_oldest(store, float("inf"), 1) or _drop_pictures(store, float("inf"), 20)


def _drop_oldest_events(store: Store, now: float) -> int:
    """People are never dropped, so a large gallery could take the cap; the last hour stays."""
    return _drop_events(store, now - 3600, now, 500)
