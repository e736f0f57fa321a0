"""Forgetting a person, down to the bytes."""

import json
import sqlite3
import time
from collections.abc import Callable, Collection
from typing import NamedTuple

from pydantic import BaseModel

from watchd.errors import WatchdError

from . import clips, copies, erasure, forgotten
from .database import Store, is_damage

__all__ = [
    "Search",
    "Tally",
    "Traces",
    "erase_all",
    "finish",
    "forget",
    "preview",
    "scrub",
    "unscrubbed",
]


class Traces(NamedTuple):
    """Where a person's face is in the stored pictures, though no name says so."""

    visits: set[str]  # theirs
    shown_in: set[str]  # other people's


Search = Callable[[Store, Collection[str]], Traces]  # given the ids of people and of their visits


class Tally(BaseModel):
    """What forgetting someone erases."""

    visits: int
    pictures: int  # other people's included
    pictures_of_others: int
    clips: int
    damaged_stores: int  # set aside by a restore; they can't be edited, so they go whole


def _plan(store: Store, ids: Collection[str], traces: Traces) -> erasure.Plan:
    return erasure.plan(store, [*ids, *traces.visits], traces.shown_in)


def _ids_of(store: Store, person_id: str) -> list[str]:
    former = store.rows("SELECT id FROM former_ids WHERE person_id = ?", person_id)
    return [person_id, *(former_id for (former_id,) in former)]


def preview(store: Store, person_id: str, search: Search) -> Tally:
    ids = _ids_of(store, person_id)
    plan = _plan(store, ids, search(store, ids))
    count = "SELECT count(*) FROM pictures WHERE visit IN (SELECT value FROM json_each(?))"
    own, others = (store.value(count, json.dumps(part)) for part in (plan.visits, plan.bystanders))
    return Tally(
        visits=len(plan.visits),
        pictures=own + others,
        pictures_of_others=others,
        clips=len(plan.clips),
        damaged_stores=len(copies.damaged(store.folder)),
    )


def erase_all(store: Store, ids: Collection[str], search: Search) -> None:
    """The search is slow, so it comes before the transaction, which holds events up."""
    traces = search(store, ids)
    with store.transaction():
        plan = _plan(store, ids, traces)
        erasure.erase(store, plan)
        forgotten.remember(store.folder, {*plan.ids, *plan.visits})


def unscrubbed(store: Store) -> int:
    """How many erasures may still have traces in the files."""
    return int(store.value("SELECT erasures FROM unscrubbed"))


def scrub(store: Store) -> None:
    """Rewrite the file and empty its log: SQLite leaves copies of rows that it has moved."""
    try:
        erasures = unscrubbed(store)
        clips.sweep(store)
        store.rows("VACUUM")
        deadline = time.monotonic() + 30
        # SQLite waits for readers, but not for another process's checkpoint.
        while store.value("PRAGMA wal_checkpoint(TRUNCATE)"):
            if time.monotonic() > deadline:
                raise sqlite3.OperationalError("another program is still reading it")
            time.sleep(0.1)
        store.rows("UPDATE unscrubbed SET erasures = erasures - ?", erasures)
    except sqlite3.OperationalError as error:
        if is_damage(error):
            raise
        raise WatchdError(
            f"deleted, but traces remain until the store is rewritten ({error}):"
            " mend that, then run `watchd forget` again"
        ) from None


def finish(store: Store, wait: bool = True) -> bool:
    """Scrub after an erasure that was cut short. True if there was one."""
    with copies.exclusive(store.folder, wait=wait):
        if owed := unscrubbed(store) > 0:
            scrub(store)
    return owed


def forget(store: Store, person_id: str, search: Search) -> None:
    with copies.exclusive(store.folder):
        copies.discard(copies.damaged(store.folder))
        erase_all(store, _ids_of(store, person_id), search)
        scrub(store)
