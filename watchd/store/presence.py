"""Who is in, and when each person was first and last seen on a day."""

from datetime import date, datetime, time, timedelta, tzinfo

from pydantic import BaseModel

from .database import Store

__all__ = ["Attendance", "Present", "attendance", "present"]

_LAPSES_AFTER = 86400  # seconds; people do leave unseen


class Present(BaseModel):
    person: str
    person_id: str
    since: datetime
    camera: str


class Attendance(BaseModel):
    date: date
    person: str
    person_id: str
    first_seen: datetime
    last_seen: datetime
    first_in: datetime | None
    last_out: datetime | None
    visits: int


def _local(seconds: float, zone: tzinfo | None) -> datetime:
    return datetime.fromtimestamp(int(seconds)).astimezone(zone)


def present(store: Store, now: float, zone: tzinfo | None = None) -> list[Present]:
    """Those whose latest visit with a direction, within a day, was inwards."""
    rows = store.rows(
        "SELECT name, person_id, started, camera, direction, max(started - skew) FROM visits"
        " INDEXED BY visits_started JOIN people ON people.id = person_id"
        " WHERE started > ? AND direction IS NOT NULL GROUP BY person_id ORDER BY key",
        now - _LAPSES_AFTER,
    )
    return [
        Present(person=name, person_id=person_id, since=_local(since, zone), camera=camera)
        for name, person_id, since, camera, direction, _ in rows
        if direction == "in"
    ]


def attendance(store: Store, day: date, zone: tzinfo | None = None) -> list[Attendance]:
    """With no `zone`, the day is the machine's."""
    start, end = (datetime.combine(d, time(), zone).timestamp() for d in (day, day + timedelta(1)))
    rows = store.rows(
        "SELECT name, person_id, count(*), min(started), max(coalesce(ended, started)),"
        " min(started) FILTER (WHERE direction = 'in'),"
        " max(coalesce(ended, started)) FILTER (WHERE direction = 'out')"
        " FROM visits INDEXED BY visits_started JOIN people ON people.id = person_id"
        " WHERE started >= ? AND started < ? GROUP BY person_id ORDER BY key",
        start,
        end,
    )
    keys = "first_seen", "last_seen", "first_in", "last_out"
    return [
        Attendance.model_validate(
            {"date": day, "person": name, "person_id": person_id, "visits": count}
            | {key: at and _local(at, zone) for key, at in zip(keys, times, strict=True)}
        )
        for name, person_id, count, *times in rows
    ]
