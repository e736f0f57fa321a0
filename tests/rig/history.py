"""Fills a store without a camera."""

import time

import cv2
import numpy as np

from watchd.events import new_visit_id
from watchd.store import people, visits
from watchd.store.history import Entry


def add_person(store, name):
    """With noise for a face."""
    noise = np.random.default_rng(list(name.encode())).integers(0, 256, (28, 28, 3), np.uint8)
    crop = cv2.imencode(".png", cv2.resize(noise, (112, 112)))[1].tobytes()
    people.add_photo(store, name, f"digest of {name}", "photo.jpg", crop)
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
