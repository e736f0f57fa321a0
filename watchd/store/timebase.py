"""The store's steady time, which measures ages and spans whatever is done to the wall clock.

Steady time follows the machine's uptime. Each dated row keeps its `skew`, the wall clock's lead
over steady time when it was written, so `time - skew` is where the row really stands.

Only the wall clock can measure a gap, when the machine was off or nothing used the store for an
hour. Steady time takes its word at once, but expiry leaves the gap out until watchd has run on
for a while with no sign that the clock was wrong.
"""

import time
from typing import NamedTuple

from watchd import clock

from .database import Store

__all__ = ["Reading", "cutoff", "peek", "sync"]

_HOUR, _DAY = 3600, 86400
_EARLIEST = 1_767_225_600  # 2026, before any release
_STEP = 0.25  # seconds; a smaller change of skew is the jitter of reading two clocks
_NOTABLE = 60.0
_SEEN_EVERY = 300.0
_LONGEST_GAP = 30 * _DAY  # that goes unremarked


class Reading(NamedTuple):
    boot: str
    origin: float  # steady time at an uptime of 0
    seen: float  # the steady time of this reading
    skew: float
    believed: float  # the last skew that held for long enough
    changed: float = 0  # the running time since which `skew` has held, to a minute
    paused: float = 0  # the length of all gaps; running time is steady time less this
    unproven: float = 0  # the length of the gaps that aren't believed yet

    @property
    def now(self) -> float:
        return self.origin + clock.uptime()

    @property
    def running(self) -> float:
        return self.seen - self.paused

    @property
    def jump(self) -> float:
        """Seconds by which the wall clock has been set forward since it was last believed."""
        return self.skew - self.believed

    @property
    def absurd(self) -> bool:
        return self.seen + self.skew < _EARLIEST

    def date(self, uptime: float) -> float:
        """The wall time of a moment in this boot."""
        return self.origin + uptime + self.skew

    @property
    def trouble(self) -> str | None:
        """Why the wall clock looks wrong, if it does."""
        remedy = "check it with `timedatectl`; nothing expires early meanwhile"
        if self.absurd:
            year = time.gmtime(self.seen + self.skew).tm_year
            return f"the clock says {year}, which can't be right: {remedy}"
        jump = self.jump
        if self.unproven > _LONGEST_GAP:
            jump += self.unproven
            if 0 < jump < _LONGEST_GAP:  # it was wrong at the start, and has been put right
                return None
        if abs(jump) <= _NOTABLE:
            return None
        way = "forward" if jump > 0 else "back"
        return f"the clock has jumped {way} by {_span(abs(jump))}: {remedy}"


def _span(seconds: float) -> str:
    if seconds >= 2 * _DAY:
        return f"{seconds / _DAY:,.0f} days"
    return f"{seconds / _HOUR:.0f} hours" if seconds >= 2 * _HOUR else f"{seconds / 60:.0f} min"


def _probation(seconds: float) -> float:
    """How long watchd must run before it believes a jump or a gap of this size."""
    return _DAY if abs(seconds) > _DAY else _HOUR


def _stored(store: Store, wall: float) -> Reading:
    """Before the first reading, the store stands at its latest event that isn't yet to come."""
    if rows := store.rows("SELECT * FROM clock"):
        return Reading(*rows[0])
    seen = store.value(
        "SELECT coalesce((SELECT max(time) FROM events WHERE time <= ?1),"
        " (SELECT time FROM events ORDER BY seq DESC LIMIT 1), ?1)",
        wall,
    )
    return Reading("", 0, seen, 0, 0, changed=seen)


def _after_gap(before: Reading, wall: float, uptime: float) -> Reading:
    # If the clock had jumped, the shorter of the two lengths that it suggests is the safe one.
    lengths = [wall - before.seen - skew for skew in (before.skew, before.believed)]
    measurable = before.seen + max(before.skew, before.believed) >= _EARLIEST
    length = max(min(lengths, key=abs), 0) if measurable else 0
    return before._replace(
        boot=clock.boot_id(),
        origin=before.seen + length - uptime,
        seen=before.seen + length,
        paused=before.paused + length,
        unproven=before.unproven + length,
    )


def _advanced(store: Store) -> tuple[Reading, Reading]:
    """The last reading, and the one for now. They are equal if there is nothing new to note."""
    wall, uptime = time.time(), clock.uptime()
    reading = before = _stored(store, wall)
    # Even uptime takes the hardware clock's word for how long the machine slept.
    if before.boot != clock.boot_id() or not -_STEP < before.origin + uptime - before.seen < _HOUR:
        reading = _after_gap(before, wall, uptime)
    now = reading.origin + uptime
    if (step := abs(wall - now - reading.skew)) > _STEP:
        changed = now - reading.paused if step > _NOTABLE else reading.changed
        reading = reading._replace(seen=now, skew=wall - now, changed=changed)
    elif now - reading.seen >= _SEEN_EVERY:
        reading = reading._replace(seen=now)
    return before, reading


def peek(store: Store) -> Reading:
    """How the clocks stand, for a reader."""
    return _advanced(store)[1]


def sync(store: Store) -> Reading:
    """How the clocks stand, noted in the store. Call it before dating a row."""
    with store.transaction():
        before, reading = _advanced(store)
        if reading == before:
            return reading
        if length := reading.paused - before.paused:
            gap = before.seen + length, length, reading.skew, reading.running
            store.rows("INSERT INTO gaps VALUES (?, ?, ?, ?, 0)", *gap)
        elif reading.origin == before.origin and _puts_right(before, reading):
            _redate_visits(store, before, reading.skew)
        reading = _believe(store, reading)
        store.rows("DELETE FROM clock")
        store.rows("INSERT INTO clock VALUES (?, ?, ?, ?, ?, ?, ?, ?)", *reading)
        return reading


def _puts_right(before: Reading, reading: Reading) -> bool:
    mended = before.absurd or (before.trouble and not reading.trouble)
    return bool(mended) and reading.skew != before.skew


def _redate_visits(store: Store, wrong: Reading, skew: float) -> None:
    """The log stays as it was published."""
    # A clock that was fast from the start has the same skew as the right one before the gap.
    last_gap = "SELECT max(ended) FROM gaps WHERE length > ? AND NOT judged"
    since = None if abs(wrong.jump) > _NOTABLE else store.value(last_gap, _LONGEST_GAP)
    store.rows(
        "UPDATE visits SET started = started - ?1 + ?2, ended = ended - ?1 + ?2, skew = ?2"
        " WHERE skew = ?1 AND started - skew >= coalesce(?3 - ?4, started - skew)",
        wrong.skew,
        skew,
        since,
        _HOUR,  # a visit is dated a little before it is stored
    )


def _believe(store: Store, reading: Reading) -> Reading:
    """Accept a jump, and each gap, once the clock has held for long enough after it."""
    held = 0 if reading.absurd else reading.running - reading.changed
    if held > _probation(reading.jump):
        reading = reading._replace(believed=reading.skew)
    unproven = 0.0
    for row, length, skew, running in store.rows(
        "SELECT rowid, length, skew, running FROM gaps WHERE NOT judged"
    ):
        if min(held, reading.running - running) <= _probation(length):
            unproven += length
        # If the clock has been set back since, that much of the gap never was.
        elif (false := min(skew - reading.skew, length)) > _NOTABLE:
            store.rows("UPDATE gaps SET length = ?, judged = 1 WHERE rowid = ?", false, row)
        else:
            store.rows("DELETE FROM gaps WHERE rowid = ?", row)
    return reading._replace(unproven=unproven)


def cutoff(store: Store, age: float) -> float:
    """The steady time before which every row is surely older than `age` seconds."""
    before = sync(store).now - age
    for ended, length in store.rows("SELECT ended, length FROM gaps ORDER BY ended DESC"):
        before -= length if before < ended else 0
    return before
