"""Each visit's latest word and its pictures, kept in step with the log."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

from watchd.errors import Missing

from .database import Store
from .history import Entry, append

__all__ = [
    "PictureKind",
    "Record",
    "face_widths",
    "open_visits",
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


def _current_id(store: Store, person_id: str | None) -> str | None:
    """The person may have been merged or forgotten since the recogniser last looked."""
    current: str | None = store.value(
        "SELECT id FROM people WHERE id = ?1 UNION SELECT person_id FROM former_ids WHERE id = ?1",
        person_id,
    )
    return current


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
        store.rows(
            "INSERT OR IGNORE INTO visits (id, camera, started) VALUES (?, ?, ?)",
            visit,
            entry.camera,
            entry.time,
        )
        person_id, nearest_id = (
            _current_id(store, entry.person_id),
            _current_id(store, item.nearest_id),
        )
        if (entry.person_id and not person_id) or (item.nearest_id and not nearest_id):
            store.rows("UPDATE visits SET erased = 1, no_pictures = 1 WHERE id = ?", visit)
            store.rows("DELETE FROM pictures WHERE visit = ?", visit)
        erased, no_pictures, corrected, said_id, said_reason = store.rows(
            "SELECT erased, no_pictures, corrected, person_id, reason FROM visits WHERE id = ?",
            visit,
        )[0]
        entry = entry.blanked() if erased else replace(entry, person_id=person_id)
        if corrected and not erased:  # a user's word stands
            if entry.type == "visit.identified":
                return
            entry = replace(entry, person_id=said_id, confidence=None, reason=said_reason)
        append(store, entry)
        store.rows(
            "UPDATE visits SET ended = ?, person_id = ?, nearest_id = ?, confidence = ?,"
            " reason = ?, box = ?, position = ?, zone = ?, direction = ? WHERE id = ?",
            entry.time if entry.type in ("visit.ended", "motion.unexplained") else None,
            entry.person_id,
            None if erased else nearest_id,
            entry.confidence,
            entry.reason,
            entry.box_json,
            entry.position,
            entry.zone,
            entry.direction,
            visit,
        )
        for kind, image in () if no_pictures else item.pictures.items():
            store.rows(
                "REPLACE INTO pictures VALUES (?, ?, ?, ?, 0)", visit, kind, entry.time, image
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


def open_visits(store: Store) -> list[Entry]:
    """The last word on each visit that hasn't ended, as the event that would end it."""
    rows = store.rows(
        "SELECT (SELECT coalesce(max(time), started) FROM events WHERE visit = visits.id), camera,"
        " id, person_id, confidence, reason, position, NULL, zone, direction, box"
        " FROM visits WHERE ended IS NULL"
    )
    return [
        replace(Entry("visit.ended", *columns), box=box and tuple(json.loads(box)))
        for *columns, box in rows
    ]


def picture(store: Store, visit: str, kind: PictureKind) -> bytes:
    image: bytes | None = store.value(
        "SELECT image FROM pictures WHERE visit = ? AND kind = ?", visit, kind
    )
    if image is None:
        require(store, visit)
        raise Missing(f"visit {visit} has no {kind} picture")
    return image
