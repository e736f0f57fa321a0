"""Each visit's latest word and its pictures, kept in step with the log."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

from watchd.errors import Missing

from . import erasure, forgotten, spans, timebase
from .database import Store
from .history import Entry, append

__all__ = [
    "PictureKind",
    "Record",
    "Tracked",
    "endings",
    "face_widths",
    "last_on_track",
    "picture",
    "record",
    "require",
]

PictureKind = Literal["snapshot", "face"]


@dataclass(frozen=True)
class Record:
    """An event, and what goes with it if it is about a visit."""

    entry: Entry
    pictures: Mapping[PictureKind, bytes] = field(default_factory=dict)
    nearest_id: str | None = None
    track: str | None = None


def _current_id(store: Store, person_id: str | None) -> str | None:
    """The person may have been merged or removed since the recogniser last looked."""
    current: str | None = store.value(
        "SELECT id FROM people WHERE id = ?1 UNION SELECT person_id FROM former_ids WHERE id = ?1",
        person_id,
    )
    return current


def _was_forgotten(store: Store, person_id: str | None) -> bool:
    if person_id is None or _current_id(store, person_id):
        return False
    return forgotten.includes(store.folder, person_id)


def _as_it_stands(store: Store, item: Record) -> Record | None:
    """The recogniser's word on a visit, under what users have said and done since."""
    entry = item.entry
    erased, corrected, said_id, said_reason = store.rows(
        "SELECT erased, corrected, person_id, reason FROM visits WHERE id = ?", entry.visit
    )[0]
    if not (erased or corrected) and _was_forgotten(store, entry.person_id or item.nearest_id):
        erasure.erase(store, erasure.plan(store, [str(entry.visit)]))
        erased = True
    if erased:
        return Record(entry.blanked(), track=item.track)
    if corrected:
        entry = replace(entry, person_id=said_id, confidence=None, reason=said_reason)
        item = replace(item, nearest_id=None)
    elif entry.person_id and (person_id := _current_id(store, entry.person_id)):
        entry = replace(entry, person_id=person_id)
    elif entry.person_id:
        entry = replace(entry, person_id=None, confidence=None, reason="uncertain")
    if entry.type == "visit.identified" and (corrected or not entry.person_id):
        return None
    return replace(item, entry=entry, nearest_id=_current_id(store, item.nearest_id))


def record(store: Store, item: Record) -> None:
    """Store an event. A visit's event that is already there is not stored again."""
    entry, visit = item.entry, item.entry.visit
    with store.transaction():
        if visit is None:
            append(store, entry)
            return
        repeated = "SELECT 1 FROM events WHERE visit = ? AND type IN (?, 'visit.ended')"
        foreign = "SELECT 1 FROM visits WHERE id = ? AND camera != ?"
        if store.value(repeated, visit, entry.type) or store.value(foreign, visit, entry.camera):
            return
        skew = timebase.sync(store).skew if entry.skew is None else entry.skew
        store.rows(
            "INSERT OR IGNORE INTO visits (id, camera, started, skew) VALUES (?, ?, ?, ?)",
            visit,
            entry.camera,
            entry.time,
            skew,
        )
        if standing := _as_it_stands(store, item):
            _update(store, standing, entry.time - skew, skew)


def _update(store: Store, item: Record, steady: float, skew: float) -> None:
    visit = item.entry.visit
    camera, started, own_skew = store.rows(
        "SELECT camera, started, skew FROM visits WHERE id = ?", visit
    )[0]
    # A visit keeps to the clock that it began under, so that its length is true.
    own_time = max(steady + own_skew, started)
    # Its events follow a step forward, or they would seem late, but never a step back.
    lead = max(skew - own_skew, 0)
    entry = replace(item.entry, time=own_time + lead, skew=own_skew + lead)
    append(store, entry)
    store.rows(
        "UPDATE visits SET ended = ?, person_id = ?, nearest_id = ?, confidence = ?, reason = ?,"
        " box = ?, position = ?, zone = ?, direction = ?, track = ? WHERE id = ?",
        own_time if entry.type in ("visit.ended", "motion.unexplained") else None,
        entry.person_id,
        item.nearest_id,
        entry.confidence,
        entry.reason,
        entry.box_json,
        entry.position,
        entry.zone,
        entry.direction,
        item.track,
        visit,
    )
    if item.pictures and not spans.near_erased(
        store, spans.Span(camera, started - own_skew, steady)
    ):
        store.sql.executemany(
            "REPLACE INTO pictures VALUES (?, ?, ?, ?, ?)",
            [(visit, kind, entry.time, image, entry.skew) for kind, image in item.pictures.items()],
        )


def face_widths(store: Store, camera: str) -> list[int]:
    """Of the best face in a camera's latest visits."""
    rows = store.rows(
        "SELECT json_extract(box, '$[2]') FROM visits WHERE camera = ? AND box IS NOT NULL"
        " AND coalesce(person_id, reason) IS NOT NULL ORDER BY started DESC LIMIT 50",
        camera,
    )
    return [width for (width,) in rows]


def require(store: Store, visit: str) -> None:
    if not store.value("SELECT 1 FROM visits WHERE id = ?", visit):
        raise Missing(f"there is no visit {visit!r}")


def endings(store: Store) -> list[Record]:
    """The last word on each visit that hasn't ended, as the record that would end it."""
    records = []
    for started, skew, track, nearest_id, box, camera, visit, *verdict in store.rows(
        "SELECT started, skew, track, nearest_id, box, camera, id, person_id, confidence,"
        " coalesce(reason, iif(person_id IS NULL, 'uncertain', NULL)), position, NULL, zone,"
        " direction FROM visits WHERE ended IS NULL"
    ):
        known = spans.last_known(store, visit, camera)
        entry = Entry("visit.ended", known + skew if known else started, camera, visit, *verdict)
        entry = replace(entry, box=box and tuple(json.loads(box)), skew=skew)
        records.append(Record(entry, nearest_id=nearest_id, track=track))
    return records


class Tracked(NamedTuple):
    visit: str
    track: str | None  # the last to show its visitor
    ended: float | None  # in steady time


def last_on_track(store: Store, track: str) -> Tracked | None:
    """A track's first visit has the track's own id."""
    rows = store.rows(
        "SELECT id, track, ended - skew FROM visits WHERE id = ?1 OR track = ?1"
        " ORDER BY started - skew DESC LIMIT 1",
        track,
    )
    return Tracked(*rows[0]) if rows else None


def picture(store: Store, visit: str, kind: PictureKind) -> bytes:
    image: bytes | None = store.value(
        "SELECT image FROM pictures WHERE visit = ? AND kind = ?", visit, kind
    )
    if image is None:
        require(store, visit)
        raise Missing(f"visit {visit} has no {kind} picture")
    return image
