"""The numbered log of events."""

import json
import math
import time
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from watchd.events import VERSION, Box, StoredType

from . import timebase
from .database import Store

__all__ = ["Entry", "Extent", "Filter", "Row", "age", "ancestors", "append", "extent", "read"]

# SQLite renders events several times faster than Python would.
_SELECT = f"""
    SELECT seq, CAST(type || '/' || coalesce(camera, '') AS BLOB), CAST(json_object(
        'version', {VERSION}, 'store', (SELECT id FROM meta), 'seq', seq,
        'time', strftime('%Y-%m-%dT%H:%M:%fZ', time, 'unixepoch'), 'type', type,
        'camera', camera, 'visit', visit, 'person', name, 'person_id', person_id,
        'confidence', confidence, 'reason', reason, 'box', json(box), 'position', position,
        'detail', detail, 'zone', zone, 'direction', direction) AS BLOB)
    FROM events LEFT JOIN people ON people.id = person_id
"""

Row = tuple[int, bytes, bytes]  # seq, topic, JSON


@dataclass(frozen=True)
class Entry:
    """An event that has no number yet."""

    type: StoredType
    time: float = field(default_factory=time.time)
    camera: str | None = None
    visit: str | None = None
    person_id: str | None = None
    confidence: float | None = None
    reason: str | None = None
    position: float | None = None
    detail: str | None = None
    zone: str | None = None
    direction: str | None = None
    box: Box | None = None
    skew: float | None = None  # of the clock that gave `time`; None for the clock as it stands

    @property
    def box_json(self) -> str | None:
        return json.dumps(self.box) if self.box else None

    def blanked(self) -> "Entry":
        return replace(
            self, person_id=None, confidence=None, box=None, position=None, reason="forgotten"
        )


class Extent(NamedTuple):
    store: str
    since: int  # events up to here came from a backup
    expired: int  # events up to here are gone
    last: int


@dataclass(frozen=True)
class Filter:
    camera: str | None = None
    person_id: str | None = None
    type: str | None = None  # whole, or the part before the dot
    since: float | None = None
    until: float | None = None


def append(store: Store, entry: Entry) -> None:
    store.rows(
        "INSERT INTO events (type, time, camera, visit, person_id, confidence, reason, position,"
        " detail, zone, direction, box, skew) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        *list(vars(entry).values())[:-2],
        entry.box_json,
        timebase.sync(store).skew if entry.skew is None else entry.skew,
    )


def age(store: Store, seq: int) -> float:
    """Seconds since an event happened, whatever was done to the clock. Infinite if it is gone."""
    steady = store.value("SELECT time - skew FROM events WHERE seq = ?", seq)
    return math.inf if steady is None else float(timebase.peek(store).now - steady)


def ancestors(store: Store) -> list[tuple[str, int]]:
    """The stores that this one was restored from, oldest first, each with its last seq here.

    Events after the last of those, up to `Extent.since`, end the visits that the backup cut off.
    """
    return list(store.rows("SELECT id, last FROM ancestors ORDER BY rowid"))


def extent(store: Store) -> Extent:
    identity, since, first, last = store.rows(
        "SELECT id, since, (SELECT min(seq) FROM events),"
        " coalesce((SELECT seq FROM sqlite_sequence WHERE name = 'events'), 0) FROM meta"
    )[0]
    return Extent(identity, since, last if first is None else first - 1, last)


def read(store: Store, after: int, limit: int, only: Filter = Filter()) -> list[Row]:
    """The next events, in order."""
    if only.since is not None and not after:
        first = "SELECT min(seq) FROM events INDEXED BY events_time WHERE time >= ?"
        after = (store.value(first, only.since) or extent(store).last + 1) - 1
    clauses = {
        "seq > ?": after,
        "camera = ?": only.camera,
        "person_id = ? AND NOT EXISTS (SELECT 1 FROM visits WHERE visits.id = visit"
        " AND corrected AND visits.person_id IS NOT events.person_id)": only.person_id,
        "? IN (type, substr(type, 1, instr(type, '.') - 1))": only.type,
        "time >= ?": only.since,
        "time < ?": only.until,
    }
    used = {clause: value for clause, value in clauses.items() if value is not None}
    query = f"{_SELECT} WHERE {' AND '.join(used)} ORDER BY seq LIMIT ?"
    return list(store.rows(query, *used.values(), limit))
