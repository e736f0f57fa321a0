"""Fills a store without a camera."""

import time

from watchd.events import new_visit_id
from watchd.store import people, visits
from watchd.store.history import Entry
from watchd.text import name_key


def add_person(store, name, crop=b"crop"):
    people.add_photo(store, name, f"digest {hash(name_key(name))}", "photo.jpg", crop)
    return people.require(store, name)


def add_visit(store, person_id=None, at=None, camera="door", pictures=None, **fields):
    """A visit of two seconds, with its events. Gives its id."""
    at = time.time() - 2 if at is None else at
    visit, known = new_visit_id(at), {"person_id": person_id, "confidence": 0.99}
    steps = [
        ("visit.started", 0, {}),
        ("visit.ended", 2, known if person_id else {"reason": "stranger"}),
    ]
    if person_id:
        steps.insert(1, ("visit.identified", 1, known))
    with store.transaction():
        for kind, later, verdict in steps:
            entry = Entry(kind, at + later, camera, visit, box=(1, 2, 60, 80), **verdict, **fields)
            visits.record(store, visits.Record(entry, pictures or {}))
    return visit
