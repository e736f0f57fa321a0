"""What goes from the store when people or visits are erased, and taking it out."""

import json
from collections.abc import Collection
from typing import NamedTuple

from . import people, spans
from .database import Store
from .history import Entry, append
from .spans import Coverage, Span

__all__ = ["Plan", "erase", "plan", "visits_of"]

_AMONG = "IN (SELECT value FROM json_each(?1))"


class Plan(NamedTuple):
    ids: list[str]  # of people, or of visits
    visits: list[str]  # to blank
    bystanders: list[str]  # other people's visits, which lose only their pictures
    clips: list[str]


def visits_of(store: Store, ids: Collection[str]) -> list[str]:
    """Those with these ids, or named as these people, or unnamed and nearly named so."""
    rows = store.rows(
        f"SELECT id FROM visits WHERE id {_AMONG} UNION SELECT id FROM visits"
        f" WHERE coalesce(person_id, nearest_id) {_AMONG}",
        json.dumps(list(ids)),
    )
    return [visit for (visit,) in rows]


def plan(store: Store, ids: Collection[str], shown_in: Collection[str] = ()) -> Plan:
    """`shown_in` are other people's visits whose pictures are known to show these people."""
    with store.transaction(write=False):
        own = set(visits_of(store, ids))
        candidates = spans.pictured(store)
        in_view = Coverage(spans.of_visits(store, [*own, *shown_in]).values())
        clips = store.rows("SELECT name, camera, started - skew, ended - skew FROM clips")
    return Plan(
        list(ids),
        sorted(own),
        [
            visit
            for visit, span in candidates.items()
            if visit not in own and in_view.overlaps(span)
        ],
        [name for name, *span in clips if in_view.overlaps(Span(*span))],
    )


def erase(store: Store, doomed: Plan) -> None:
    """The clips' files, and SQLite's stale copies of rows, are left for `forgetting.scrub`."""
    ids = json.dumps(doomed.ids)
    with store.transaction():
        store.rows("UPDATE unscrubbed SET erasures = erasures + 1")
        store.rows(
            "UPDATE visits SET erased = 1, person_id = NULL, nearest_id = NULL, confidence = NULL,"
            f" box = NULL, position = NULL, reason = 'forgotten' WHERE id {_AMONG}",
            json.dumps(doomed.visits),
        )
        store.rows(
            f"DELETE FROM pictures WHERE visit {_AMONG}",
            json.dumps(doomed.visits + doomed.bystanders),
        )
        store.rows(f"DELETE FROM clips WHERE name {_AMONG}", json.dumps(doomed.clips))
        # A visit that a user said was someone else's stays, under that user's word.
        store.rows(
            "UPDATE events SET (person_id, confidence, reason) ="
            " (SELECT person_id, NULL, reason FROM visits WHERE id = visit)"
            f" WHERE person_id {_AMONG}"
            " AND (SELECT corrected AND NOT erased FROM visits WHERE id = visit)",
            ids,
        )
        store.rows(
            "UPDATE events SET person_id = NULL, confidence = NULL, box = NULL, position = NULL,"
            " detail = NULL, reason = 'forgotten'"
            f" WHERE type != 'person.forgotten' AND (person_id {_AMONG} OR visit {_AMONG})",
            json.dumps(doomed.ids + doomed.visits),
        )
        for (person_id,) in store.rows(f"SELECT id FROM people WHERE id {_AMONG}", ids):
            store.rows("DELETE FROM people WHERE id = ?", person_id)
            append(store, Entry("person.forgotten", person_id=person_id))
            people.gallery_changed(store)
