"""People, their aligned crops, and the descriptors made from those."""

import difflib
import secrets
import time
from collections.abc import Sequence
from typing import NamedTuple

from watchd.errors import Missing, WatchdError
from watchd.text import clean_name, name_key

from .database import Store
from .history import Entry, append

__all__ = [
    "Person",
    "Photo",
    "add_photo",
    "copy_names",
    "crop_of",
    "descriptors",
    "disown",
    "everyone",
    "find",
    "gallery_changed",
    "gallery_version",
    "merge",
    "name_of",
    "owner_of",
    "photo_owners",
    "photos_of",
    "remove_photo",
    "rename",
    "require",
    "resolve",
    "save_descriptor",
    "seen_small",
]


class Person(NamedTuple):
    id: str
    name: str
    photos: int
    first_photo: int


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


def add_photo(
    store: Store, name: str, digest: str, source: str, crop: bytes, small: bool = False
) -> int:
    """Add a crop, enrolling the person if they are new. Gives the photo's id."""
    with store.transaction():
        person_id = find(store, name)
        if person_id is None:
            person_id = secrets.token_hex(16)
            store.rows(
                "INSERT INTO people VALUES (?, ?, ?)", person_id, clean_name(name), name_key(name)
            )
            append(store, Entry("person.enrolled", person_id=person_id))
        gallery_changed(store)
        store.rows(
            "INSERT INTO photos (person_id, digest, source, added, small, crop)"
            " VALUES (?, ?, ?, ?, ?, ?)",
            person_id,
            digest,
            source,
            time.time(),
            small,
            crop,
        )
        return int(store.value("SELECT last_insert_rowid()"))


def remove_photo(store: Store, name: str, photo_id: int) -> None:
    with store.transaction():
        photos = [photo.id for photo in photos_of(store, require(store, name))]
        if photo_id not in photos:
            raise WatchdError(f"{name} has no photo {photo_id}; theirs are {photos}")
        if len(photos) == 1:
            raise WatchdError(f"that is the only photo of {name}: add another, or forget them")
        store.rows("DELETE FROM photos WHERE id = ?", photo_id)
        gallery_changed(store)


def disown(store: Store, digest: str) -> None:
    """Remove a photo that was enrolled under the wrong name, unless it is that name's only one."""
    with store.transaction():
        for photo_id, person_id in store.rows(
            "SELECT id, person_id FROM photos WHERE digest = ?", digest
        ):
            name = name_of(store, person_id)
            if len(photos_of(store, person_id)) == 1:
                raise WatchdError(f"this face is all there is of {name}: rename or merge them")
            remove_photo(store, name, photo_id)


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
