"""Forgetting a person, down to the bytes."""

import json
import os
import sqlite3
import time
from collections.abc import Collection
from pathlib import Path

from watchd import paths
from watchd.errors import WatchdError

from . import clips, people
from .database import Store
from .history import Entry, append

__all__ = ["erase", "forget", "forgotten_ids", "scrub"]

# Kept outside the database, so that it survives the database being replaced by a backup.
_FORGOTTEN = "forgotten.txt"
_SAME_MOMENT = 10.0  # seconds round a visit in which another's picture may show the person
_AMONG = "IN (SELECT value FROM json_each(?1))"


def forgotten_ids(folder: Path) -> set[str]:
    """The opaque ids of everyone forgotten, and of their visits."""
    path = folder / _FORGOTTEN
    return set(path.read_text().split()) if path.exists() else set()


def _remember(folder: Path, ids: Collection[str]) -> None:
    path = folder / _FORGOTTEN
    with open(os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600), "w") as file:
        paths.match_owner(path)
        print("", *ids, sep="\n", file=file, flush=True)
        os.fsync(file.fileno())


def erase(store: Store, ids: Collection[str]) -> list[str]:
    """Delete the people and blank the visits with these ids. Gives every visit blanked."""
    among = json.dumps(list(ids))
    with store.transaction():
        rows = store.rows(
            f"UPDATE visits SET erased = 1, person_id = NULL, nearest_id = NULL, confidence = NULL,"
            f" box = NULL, position = NULL, reason = 'forgotten'"
            f" WHERE id {_AMONG} OR person_id {_AMONG} OR nearest_id {_AMONG} RETURNING id",
            among,
        )
        visits = [visit for (visit,) in rows]
        longest = store.value("SELECT max(coalesce(ended, 9e9) - started) FROM visits") or 0
        store.rows(
            "UPDATE visits SET no_pictures = 1 WHERE id IN (SELECT other.id FROM visits AS own"
            " JOIN visits AS other ON other.camera = own.camera"
            " AND other.started BETWEEN own.started - ?2 - ?3 AND coalesce(own.ended, 9e9) + ?2"
            f" AND coalesce(other.ended, 9e9) >= own.started - ?2 WHERE own.id {_AMONG})",
            json.dumps(visits),
            _SAME_MOMENT,
            longest,
        )
        store.rows(
            "DELETE FROM clips WHERE name IN (SELECT name FROM visits AS own JOIN clips"
            " ON clips.camera = own.camera AND clips.ended >= own.started - ?2"
            " AND clips.started BETWEEN own.started - 600 AND coalesce(own.ended, 9e9) + ?2"
            f" WHERE own.id {_AMONG})",
            json.dumps(visits),
            _SAME_MOMENT,
        )
        store.rows("DELETE FROM pictures WHERE visit IN (SELECT id FROM visits WHERE no_pictures)")
        store.rows(
            "UPDATE events SET person_id = NULL, confidence = NULL, box = NULL, position = NULL,"
            " detail = NULL, reason = 'forgotten'"
            f" WHERE type != 'person.forgotten' AND (person_id {_AMONG} OR visit {_AMONG})",
            json.dumps([*ids, *visits]),
        )
        for (person_id,) in store.rows(f"DELETE FROM people WHERE id {_AMONG} RETURNING id", among):
            append(store, Entry("person.forgotten", person_id=person_id))
        people.gallery_changed(store)
    return visits


def scrub(store: Store) -> None:
    """Rewrite the file and empty its log: SQLite leaves copies of rows that it has moved."""
    try:
        clips.sweep(store)
        store.rows("VACUUM")
        deadline = time.monotonic() + 30
        # SQLite waits for readers, but not for another process's checkpoint.
        while store.value("PRAGMA wal_checkpoint(TRUNCATE)"):
            if time.monotonic() > deadline:
                raise sqlite3.OperationalError("another program is still reading it")
            time.sleep(0.1)
    except sqlite3.OperationalError as error:
        raise WatchdError(
            f"deleted, but traces remain until the store is rewritten ({error}):"
            " mend that, then run `watchd forget` again"
        ) from None


def forget(store: Store, name: str) -> None:
    if people.find(store, name) is None:
        scrub(store)  # finishes an erasure that was cut short
    with store.transaction():
        person_id = people.require(store, name)
        former = store.rows("SELECT id FROM former_ids WHERE person_id = ?", person_id)
        ids = [person_id, *(former_id for (former_id,) in former)]
        _remember(store.folder, ids + erase(store, ids))
    scrub(store)
