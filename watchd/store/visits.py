"""Each visit's latest word and its pictures, kept in step with the log."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

from watchd.errors import WatchdError

from .database import Store
from .history import Entry, append

__all__ = ["PictureKind", "Record", "correct", "face_widths", "open_visits", "picture", "record"]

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
        if store.value(repeated, visit, entry.type):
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
        erased, no_pictures = store.rows(
            "SELECT erased, no_pictures FROM visits WHERE id = ?", visit
        )[0]
        entry = entry.blanked() if erased else replace(entry, person_id=person_id)
        append(store, entry)
        store.rows(
            "UPDATE visits SET ended = ?, person_id = ?, nearest_id = ?, confidence = ?,"
            " reason = ?, box = ?, position = ? WHERE id = ?",
            entry.time if entry.type in ("visit.ended", "motion.unexplained") else None,
            entry.person_id,
            None if erased else nearest_id,
            entry.confidence,
            entry.reason,
            entry.box_json,
            entry.position,
            visit,
        )
        for kind, image in () if no_pictures else item.pictures.items():
            store.rows("REPLACE INTO pictures VALUES (?, ?, ?, ?)", visit, kind, entry.time, image)


def face_widths(store: Store, camera: str) -> list[int]:
    """Of the best face in a camera's latest visits."""
    rows = store.rows(
        "SELECT json_extract(box, '$[2]') FROM visits WHERE camera = ? AND box IS NOT NULL"
        " AND coalesce(person_id, reason) IS NOT NULL ORDER BY started DESC LIMIT 50",
        camera,
    )
    return [width for (width,) in rows]


def _is_known(store: Store, visit: str) -> bool:
    return bool(store.value("SELECT 1 FROM visits WHERE id = ?", visit))


def open_visits(store: Store) -> list[Entry]:
    """The last word on each visit that hasn't ended, as the event that would end it."""
    rows = store.rows(
        "SELECT (SELECT coalesce(max(time), started) FROM events WHERE visit = visits.id), camera,"
        " id, person_id, confidence, reason, position, box FROM visits WHERE ended IS NULL"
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
        known = _is_known(store, visit)
        raise WatchdError(
            f"visit {visit} has no {kind} picture" if known else f"there is no visit {visit!r}"
        )
    return image


def correct(store: Store, visit: str, person_id: str) -> None:
    """A user says who a visit was."""
    with store.transaction():
        for camera, position, box in store.rows(
            "UPDATE visits SET person_id = ?1, nearest_id = NULL, confidence = NULL, reason = NULL"
            " WHERE id = ?2 AND person_id IS NOT ?1 RETURNING camera, position, box",
            person_id,
            visit,
        ):
            entry = Entry("visit.corrected", camera=camera, visit=visit, person_id=person_id)
            append(store, replace(entry, position=position, box=box and tuple(json.loads(box))))
