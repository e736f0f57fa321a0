"""People, their aligned crops, and the descriptors made from those."""

import difflib
import secrets
import time
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from watchd.errors import Missing, WatchdError
from watchd.text import clean_name, name_key

from .database import Store
from .history import Entry, append

__all__ = [
    "CONFIRMED",
    "FORCED",
    "FROM_VISIT",
    "OUTVOTED",
    "UNCHECKED",
    "Person",
    "Photo",
    "add_photo",
    "checks",
    "confirm_photo",
    "copy_names",
    "crop_of",
    "descriptors",
    "digests",
    "ensure",
    "everyone",
    "find",
    "gallery_changed",
    "gallery_version",
    "has_unchecked",
    "mark_outvoted",
    "mark_passed",
    "merge",
    "name_of",
    "owner_of",
    "photo_from",
    "photo_owners",
    "photos_of",
    "remove_photo",
    "rename",
    "require",
    "resolve",
    "save_descriptor",
    "seen_small",
    "stored_photo",
]

# What `photos.checked_by` may hold, besides the name of the describer that passed the photo.
FORCED = "user"  # enrolled in spite of the checks
CONFIRMED = "confirmed"  # by a user, who has looked at it since
OUTVOTED = "nobody"  # a poor photo, with which later and better ones disagree
UNCHECKED = ("builtin", OUTVOTED)
FROM_VISIT = "from a visit"  # the detail of `person.enrolled`, for a name first given to a visit


class Person(NamedTuple):
    id: str
    name: str
    photos: int
    first_photo: int | None  # someone named on a visit may have no photo


class Photo(NamedTuple):
    id: int
    source: str
    added: float


def everyone(store: Store) -> list[Person]:
    rows = store.rows(
        "SELECT people.id, name, count(photos.id), min(photos.id) FROM people"
        " LEFT JOIN photos ON person_id = people.id GROUP BY key ORDER BY key"
    )
    return [Person(*row) for row in rows]


def find(store: Store, name: str) -> str | None:
    person_id: str | None = store.value("SELECT id FROM people WHERE key = ?", name_key(name))
    return person_id


def resolve(store: Store, label: str) -> str | None:
    """Whom a filter means by a name or an id, whether it is theirs now or was once."""
    person_id: str | None = store.value(
        "SELECT coalesce((SELECT id FROM people WHERE key = ?1 OR id = ?2),"
        " (SELECT person_id FROM former_names WHERE key = ?1),"
        " (SELECT person_id FROM former_ids WHERE id = ?2))",
        name_key(label),
        label,
    )
    return person_id


def require(store: Store, name: str) -> str:
    if person_id := find(store, name):
        return person_id
    close = difflib.get_close_matches(name, [person.name for person in everyone(store)], 1)
    raise Missing(
        f"nobody is enrolled as {name!r}" + (f"; did you mean {close[0]!r}?" if close else "")
    )


def name_of(store: Store, person_id: str) -> str:
    name: str | None = store.value("SELECT name FROM people WHERE id = ?", person_id)
    if name is None:
        raise Missing("that person is not enrolled")
    return name


def owner_of(store: Store, digest: str) -> str | None:
    """Who already has the photo with this digest."""
    person_id: str | None = store.value("SELECT person_id FROM photos WHERE digest = ?", digest)
    return person_id


def digests(store: Store) -> dict[str, int]:
    """Every photo's id, by its digest."""
    return dict(store.rows("SELECT digest, id FROM photos"))


def photos_of(store: Store, person_id: str) -> list[Photo]:
    rows = store.rows(
        "SELECT id, source, added FROM photos WHERE person_id = ? ORDER BY id", person_id
    )
    return [Photo(*row) for row in rows]


def gallery_version(store: Store) -> tuple[str, int]:
    identity, changes = store.rows("SELECT id, gallery FROM meta")[0]
    return identity, changes


def gallery_changed(store: Store) -> None:
    store.rows("UPDATE meta SET gallery = gallery + 1")


def ensure(store: Store, name: str, detail: str | None = None) -> str:
    """The id of the person with this name, who is enrolled if they are new."""
    with store.transaction():
        person_id = find(store, name)
        if person_id is None:
            person_id = secrets.token_hex(16)
            store.rows(
                "INSERT INTO people VALUES (?, ?, ?)", person_id, clean_name(name), name_key(name)
            )
            append(store, Entry("person.enrolled", person_id=person_id, detail=detail))
        return person_id


def add_photo(
    store: Store,
    name: str,
    digest: str,
    source: str,
    crop: bytes,
    small: bool = False,
    checked_by: str = FORCED,
) -> int:
    """Add a crop, enrolling the person if they are new. Gives the photo's id."""
    with store.transaction():
        person_id = ensure(store, name)
        gallery_changed(store)
        store.rows(
            "INSERT INTO photos (person_id, digest, source, added, small, crop, checked_by)"
            " VALUES (?, ?, ?, ?, ?, ?, ?)",
            person_id,
            digest,
            source,
            time.time(),
            small,
            crop,
            checked_by,
        )
        return int(store.value("SELECT last_insert_rowid()"))


def _require_photo(store: Store, name: str, photo_id: int) -> list[int]:
    """Gives all the person's photos."""
    photos = [photo.id for photo in photos_of(store, require(store, name))]
    if photo_id not in photos:
        raise WatchdError(f"{name} has no photo {photo_id}; theirs are {photos}")
    return photos


def remove_photo(store: Store, name: str, photo_id: int) -> None:
    with store.transaction():
        if len(_require_photo(store, name, photo_id)) == 1:
            raise WatchdError(f"that is the only photo of {name}: add another, or forget them")
        store.rows("DELETE FROM photos WHERE id = ?", photo_id)
        gallery_changed(store)


def checks(store: Store) -> dict[int, str]:
    """Who vouches for each photo."""
    return dict(store.rows("SELECT id, checked_by FROM photos"))


def has_unchecked(store: Store) -> bool:
    return bool(store.value("SELECT 1 FROM photos WHERE checked_by IN (?, ?) LIMIT 1", *UNCHECKED))


def _mark(store: Store, photo_ids: Iterable[int], checked_by: str, was: Sequence[str]) -> None:
    query = "UPDATE photos SET checked_by = ? WHERE id = ? AND checked_by = ?"
    if rows := [(checked_by, photo, before) for photo in photo_ids for before in was]:
        with store.transaction():
            store.sql.executemany(query, rows)


def mark_passed(store: Store, photo_ids: Iterable[int]) -> None:
    _mark(store, photo_ids, "sface", UNCHECKED)


def mark_outvoted(store: Store, photo_ids: Iterable[int]) -> None:
    _mark(store, photo_ids, OUTVOTED, ["sface"])


def confirm_photo(store: Store, name: str, photo_id: int) -> None:
    """A user says that the photo shows this person."""
    with store.transaction():
        _require_photo(store, name, photo_id)
        _mark(store, [photo_id], CONFIRMED, [*UNCHECKED, "sface"])
        gallery_changed(store)  # so that a running daemon drops its doubt


def rename(store: Store, name: str, new_name: str) -> None:
    with store.transaction():
        person_id = require(store, name)
        if find(store, new_name) not in (None, person_id):
            raise WatchdError(f"{new_name!r} is already enrolled: merge the two if they are one")
        store.rows("REPLACE INTO former_names VALUES (?, ?)", name_key(name), person_id)
        store.rows(
            "UPDATE people SET name = ?, key = ? WHERE id = ?",
            clean_name(new_name),
            name_key(new_name),
            person_id,
        )
        append(store, Entry("person.renamed", person_id=person_id))


def merge(store: Store, name: str, into: str) -> None:
    """Give one person's photos and history to another, whose name and id remain."""
    with store.transaction():
        gone, kept = require(store, name), require(store, into)
        if gone == kept:
            raise WatchdError(f"{name!r} and {into!r} are the same person already")
        for table in ("photos", "former_ids", "former_names", "events", "visits"):
            store.rows(f"UPDATE {table} SET person_id = ? WHERE person_id = ?", kept, gone)
        store.rows("UPDATE visits SET nearest_id = ? WHERE nearest_id = ?", kept, gone)
        store.rows("DELETE FROM people WHERE id = ?", gone)
        store.rows("INSERT INTO former_ids VALUES (?, ?)", gone, kept)
        store.rows("REPLACE INTO former_names VALUES (?, ?)", name_key(name), kept)
        append(store, Entry("person.merged", person_id=kept, detail=gone))
        gallery_changed(store)


def photo_owners(store: Store) -> dict[int, str]:
    return dict(store.rows("SELECT id, person_id FROM photos INDEXED BY photos_person"))


def seen_small(store: Store) -> set[str]:
    return {person for (person,) in store.rows("SELECT person_id FROM photos WHERE small")}


def crop_of(store: Store, photo_id: int) -> bytes | None:
    crop: bytes | None = store.value("SELECT crop FROM photos WHERE id = ?", photo_id)
    return crop


def stored_photo(store: Store, photo_id: int) -> tuple[str, bytes, bool] | None:
    """Its digest, its crop, and whether it is small."""
    rows = store.rows("SELECT digest, crop, small FROM photos WHERE id = ?", photo_id)
    return next(((digest, crop, bool(small)) for digest, crop, small in rows), None)


def photo_from(store: Store, source: str) -> int | None:
    photo_id: int | None = store.value("SELECT max(id) FROM photos WHERE source = ?", source)
    return photo_id


def descriptors(store: Store, describer: str, from_photo: int) -> Sequence[tuple[int, bytes]]:
    query = "SELECT photo_id, vector FROM descriptors WHERE describer = ? AND photo_id >= ?"
    return store.rows(query, describer, from_photo)


def save_descriptor(store: Store, describer: str, photo_id: int, vector: bytes) -> None:
    query = "REPLACE INTO descriptors SELECT ?, id, ? FROM photos WHERE id = ?"
    store.rows(query, describer, vector, photo_id)


def copy_names(source: Store, target: Store) -> None:
    with target.transaction():
        target.sql.executemany(
            "REPLACE INTO people VALUES (?, ?, ?)", source.rows("SELECT * FROM people")
        )
