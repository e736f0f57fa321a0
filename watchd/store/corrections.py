"""A user's word on who a visit was."""

import json
import time
from dataclasses import replace

from . import visits
from .database import Store
from .history import Entry, append

__all__ = ["correct"]


def correct(store: Store, visit: str, person_id: str | None) -> None:
    """A user says who a visit was, or that it was nobody enrolled."""
    reason = None if person_id else "stranger"
    with store.transaction():
        visits.require(store, visit)
        news = store.changes(
            "UPDATE visits SET person_id = ?2, confidence = NULL, reason = ?3"
            " WHERE id = ?1 AND NOT erased AND (person_id IS NOT ?2 OR reason IS NOT ?3)",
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
