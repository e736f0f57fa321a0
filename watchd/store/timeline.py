"""Visits as people browse them: newest first, filtered, and counted by the hour."""

from dataclasses import dataclass, replace
from datetime import datetime, tzinfo

from pydantic import BaseModel

from watchd.events import iso_time

from .clips import OF_VISIT
from .database import Store

__all__ = ["Selection", "Visit", "by_hour", "page"]

_QUARTER = 900  # seconds; every time zone is a whole number of these from UTC


class Visit(BaseModel):
    """Unexplained motion is listed too, with the reason `no_face`."""

    id: str
    camera: str
    started: str
    ended: str | None
    person: str | None
    person_id: str | None
    confidence: float | None
    reason: str | None
    zone: str | None
    direction: str | None
    snapshot: bool
    face: bool
    clip: bool


@dataclass(frozen=True)
class Selection:
    camera: str | None = None
    person_id: str | None = None
    unnamed: bool = False
    since: float | None = None
    until: float | None = None

    def where(self) -> tuple[str, list[object]]:
        clauses = {
            "(person_id IS NULL) = ?": self.unnamed or None,
            "camera = ?": self.camera,
            "person_id = ?": self.person_id,
            "started >= ?": self.since,
            "started < ?": self.until,
        }
        used = {clause: value for clause, value in clauses.items() if value is not None}
        return " AND ".join(used) or "1", list(used.values())


def page(store: Store, only: Selection, limit: int, before: str | None = None) -> list[Visit]:
    """`before` is the last visit of the previous page."""
    where, values = only.where()
    if before is not None:
        where += " AND (started, visits.id) < (SELECT started, id FROM visits WHERE id = ?)"
        values.append(before)
    has = "EXISTS (SELECT 1 FROM pictures WHERE visit = visits.id AND kind = '{}')".format
    rows = store.rows(
        "SELECT visits.id, camera, started, ended, name, person_id, confidence,"
        " coalesce(reason, CASE WHEN person_id IS NULL AND ended NOTNULL THEN 'no_face' END), zone,"
        f" direction, {has('snapshot')}, {has('face')}, {OF_VISIT} IS NOT NULL"
        f" FROM visits LEFT JOIN people ON people.id = person_id WHERE {where}"
        " ORDER BY started DESC, visits.id DESC LIMIT ?",
        *values,
        limit,
    )
    rows = [(*row[:2], iso_time(row[2]), row[3] and iso_time(row[3]), *row[4:]) for row in rows]
    return [Visit.model_validate(dict(zip(Visit.model_fields, row, strict=True))) for row in rows]


def by_hour(store: Store, only: Selection, zone: tzinfo) -> list[int]:
    """How many visits began in each of the 24 hours of the local day."""
    counts, start = [0] * 24, only.since
    # Hopping along the index from one busy quarter to the next needs no sort.
    while True:
        where, values = replace(only, since=start).where()
        first = store.value(f"SELECT started FROM visits WHERE {where} ORDER BY 1 LIMIT 1", *values)
        if first is None:
            return counts
        start = (first // _QUARTER + 1) * _QUARTER
        where, values = replace(only, since=first, until=min(start, only.until or start)).where()
        count = store.value(f"SELECT count(*) FROM visits WHERE {where}", *values)
        counts[datetime.fromtimestamp(first, zone).hour] += count
