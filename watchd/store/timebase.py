"""The store's steady time, which measures ages and spans whatever is done to the wall clock.

Steady time follows the machine's uptime. Each dated row keeps its `skew`, the wall clock's lead
over steady time when it was written, so `time - skew` is where the row really stands.
Steady time pauses over a gap, when the machine was off or nothing used the store for an hour.
Only the wall clock knows how long that was, and it is believed once it has held.
"""

import time
from typing import NamedTuple

from watchd import clock

from .database import Store

__all__ = ["Reading", "older_than", "peek", "sync"]

_HOUR, _DAY = 3600, 86400
_EARLIEST = 1_767_225_600  # 2026, before any release
_STEP = 0.25  # seconds; a smaller change of skew is the jitter of reading two clocks
_NOTABLE = 60.0
_SEEN_EVERY = 300.0
_LONGEST_DOWNTIME = 30 * _DAY  # that goes unremarked


class Reading(NamedTuple):
    boot: str
    origin: float  # steady time at an uptime of 0
    skew: float
    seen: float  # the steady time of this reading
    changed: float  # the steady time since which `skew` has held
    resumed: float  # the skew just after the last gap, or when it was last believed
    believed: float  # the last skew that held for long enough

    @property
    def now(self) -> float:
        return self.origin + clock.uptime()

    @property
    def doubt(self) -> float:
        """Seconds by which the wall clock is ahead of what is believed."""
        return self.skew - self.believed

    def date(self, uptime: float) -> float:
        """The wall time of a moment in this boot."""
        return self.origin + uptime + self.skew

    @property
    def trouble(self) -> str | None:
        """Why the wall clock looks wrong, if it does."""
        remedy = "check it with `timedatectl`; nothing expires early meanwhile"
        if (wall := self.now + self.skew) < _EARLIEST:
            return f"the clock says {time.gmtime(wall).tm_year}, which can't be right: {remedy}"
        stepped = abs(self.skew - self.resumed) > _NOTABLE
        if abs(self.doubt) > _NOTABLE and (stepped or not 0 < self.doubt < _LONGEST_DOWNTIME):
            way = "forward" if self.doubt > 0 else "back"
            return f"the clock has jumped {way} by {_span(abs(self.doubt))}: {remedy}"
        return None


def _span(seconds: float) -> str:
    if seconds >= 2 * _DAY:
        return f"{seconds / _DAY:,.0f} days"
    return f"{seconds / _HOUR:.0f} hours" if seconds >= 2 * _HOUR else f"{seconds / 60:.0f} min"


def _stored(store: Store) -> Reading | None:
    rows = store.rows("SELECT * FROM clock")
    return Reading(*rows[0]) if rows else None


def _after_gap(store: Store, before: Reading | None, wall: float, uptime: float) -> Reading:
    """Steady time goes on from where it was last seen."""
    last = store.value("SELECT time - skew FROM events ORDER BY seq DESC LIMIT 1")
    skew, believed = (before.skew, before.believed) if before else (0, 0)
    if before is None and (last is None or _EARLIEST <= wall < last):
        now = wall  # format 1 took any node's word for the time
    else:
        last = max(last or 0, before.seen if before else 0)
        # A little of the gap counts at once, so that visits either side of it aren't neighbours.
        now = last + min(max(wall - last - skew, 1), _NOTABLE)
    return Reading(clock.boot_id(), now - uptime, wall - now, now, now, wall - now, believed)


def _advanced(store: Store, before: Reading | None) -> Reading:
    wall, uptime = time.time(), clock.uptime()
    if before is None or before.boot != clock.boot_id():
        return _after_gap(store, before, wall, uptime)
    now = before.origin + uptime
    # Even uptime takes the hardware clock's word for how long the machine slept.
    if not -_STEP < now - before.seen < _HOUR:
        return _after_gap(store, before, wall, uptime)
    if abs(wall - now - before.skew) > _STEP:
        return before._replace(skew=wall - now, seen=now, changed=now)
    if now - before.seen < _SEEN_EVERY:
        return before
    held = now - before.changed > (_DAY if abs(before.doubt) > _DAY else _HOUR)
    if held and wall >= _EARLIEST:
        return before._replace(seen=now, resumed=before.skew, believed=before.skew)
    return before._replace(seen=now)


def peek(store: Store) -> Reading:
    """How the clocks stand, for a reader."""
    return _advanced(store, _stored(store))


def sync(store: Store) -> Reading:
    """How the clocks stand, noted in the store. Call it before dating a row."""
    with store.transaction():
        before = _stored(store)
        reading = _advanced(store, before)
        if reading == before:
            return reading
        store.rows("DELETE FROM clock")
        store.rows("INSERT INTO clock VALUES (?, ?, ?, ?, ?, ?, ?)", *reading)
        if before is None:
            store.rows("INSERT INTO gaps SELECT ?, 0 FROM events LIMIT 1", reading.changed)
            return reading
        absurd = before.seen + before.skew < _EARLIEST
        if reading.origin != before.origin:
            # After a slow clock the gap would look longer than it was.
            if not absurd and before.doubt > -_NOTABLE:
                store.rows("INSERT INTO gaps VALUES (?, ?)", reading.changed, before.skew)
        elif reading.skew != before.skew and (
            absurd or (before.trouble and abs(reading.doubt) < abs(before.doubt) / 2)
        ):
            _redate_visits(store, before.skew, reading.skew)
        return reading


def _redate_visits(store: Store, wrong: float, right: float) -> None:
    """The clock has been put right. The log stays as it was published."""
    store.rows(
        "UPDATE visits SET started = started - ?1 + ?2, ended = ended - ?1 + ?2, skew = ?2"
        " WHERE skew = ?1",
        wrong,
        right,
    )


def older_than(store: Store, age: float, column: str) -> str:
    """SQL that is true of a row whose `column` is surely more than `age` seconds ago."""
    reading = sync(store)
    running = reading.now - age
    date = running + min(reading.skew, reading.believed)
    downtime = store.value("SELECT max(min(ended, ? - skew)) FROM gaps", date)
    # A node's backlog may stand before the downtime that it really followed, so its date counts.
    return (
        f"{column} - skew < {max(running, downtime or running)!r}"
        f" AND ({column} - skew < {running!r} OR {column} < {date!r})"
    )
