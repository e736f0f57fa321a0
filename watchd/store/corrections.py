"""A user's word on who a visit was."""

import json
import time
from dataclasses import replace

from watchd.errors import WatchdError

from . import people, visits
from .database import Store
from .history import Entry, append

__all__ = ["correct", "require_correctable", "source_of"]


def source_of(visit: str) -> str:
    """The source of a photo that is a visit's face. It outlasts the visit's own pictures."""
    return f"visit {visit}"


def require_correctable(store: Store, visit: str) -> None:
    visits.require(store, visit)
    if store.value("SELECT erased FROM visits WHERE id = ?", visit):
        raise WatchdError(f"visit {visit} was forgotten, so it can't be corrected")


def correct(store: Store, visit: str, person_id: str | None) -> None:
    """A user says who a visit was, or that it was nobody enrolled.

    Its face leaves anyone else's photos, and a person who was only ever that face goes with it.
    """
    reason = None if person_id else "stranger"
    with store.transaction():
        require_correctable(store, visit)
        before = store.value("SELECT person_id FROM visits WHERE id = ?", visit)
        news = store.changes(
            "UPDATE visits SET person_id = ?2, confidence = NULL, reason = ?3"
            " WHERE id = ?1 AND (person_id IS NOT ?2 OR reason IS NOT ?3)",
            visit,
            person_id,
            reason,
        )
        # Who it might have been no longer counts, for `forget` either.
        store.rows("UPDATE visits SET corrected = 1, nearest_id = NULL WHERE id = ?", visit)
        if news:
            *columns, box = store.rows(
                "SELECT camera, id, person_id, NULL, reason, position, NULL, zone, direction, box"
                " FROM visits WHERE id = ?",
                visit,
            )[0]
            entry = Entry("visit.corrected", time.time(), *columns)
            append(store, replace(entry, box=box and tuple(json.loads(box))))
        withdraw = "DELETE FROM photos WHERE source = ? AND person_id IS NOT ?"
        if store.changes(withdraw, source_of(visit), person_id):
            people.gallery_changed(store)
        if before and _is_only_a_name(store, before):
            _drop(store, before, person_id)


def _is_only_a_name(store: Store, person_id: str) -> bool:
    """Whether someone came from naming a visit, and no photo or user's word is left of them."""
    origins = "SELECT detail FROM events WHERE person_id = ? AND type = 'person.enrolled'"
    return (
        {detail for (detail,) in store.rows(origins, person_id)} == {people.FROM_VISIT}
        and not people.photos_of(store, person_id)
        and not store.value("SELECT 1 FROM visits WHERE person_id = ? AND corrected", person_id)
    )


def _drop(store: Store, person_id: str, successor: str | None) -> None:
    """Take a name out of history and erase nothing. `successor` is whose face it really was."""
    store.rows(
        "UPDATE visits SET person_id = NULL, confidence = NULL, reason = 'uncertain',"
        " nearest_id = ?2 WHERE person_id = ?1",
        person_id,
        successor,
    )
    store.rows("UPDATE visits SET nearest_id = ?2 WHERE nearest_id = ?1", person_id, successor)
    store.rows(
        "UPDATE events SET person_id = NULL, confidence = NULL, reason = 'uncertain'"
        " WHERE person_id = ? AND visit IS NOT NULL",
        person_id,
    )
    store.rows("DELETE FROM people WHERE id = ?", person_id)
    append(store, Entry("person.forgotten", person_id=person_id))
    people.gallery_changed(store)
