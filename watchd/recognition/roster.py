"""Keeps a gallery in step with the store, for one describer."""

import logging
import sqlite3
from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from watchd.errors import WatchdError
from watchd.progress import track
from watchd.store import people
from watchd.store.database import Store

from .describer import Describer, decode_crop
from .gallery import Gallery

__all__ = ["Roster"]

log = logging.getLogger(__name__)


class Roster:
    def __init__(self, store: Store, describer: Describer, rate: float, save: bool = True) -> None:
        """With `save`, vectors that had to be made are stored for the next time."""
        self._store, self.describer, self.rate, self._save = store, describer, rate, save
        self._version: tuple[str, int] | None = None
        self._owners: dict[int, str] = {}
        self._vectors: dict[int, bytes] = {}
        self.missing: list[int] = []  # photos that this describer has yet to see
        self._dimensions = describer.background.projection.shape[1]
        self._build()

    def refresh(self) -> bool:
        """Take in changes. True if there were any."""
        with self._store.transaction(write=False):
            version = people.gallery_version(self._store)
            if version == self._version:
                return False
            known = self._vectors if self._version and version[0] == self._version[0] else {}
            self._version, self._owners = version, people.photo_owners(self._store)
            self._vectors = {photo: known[photo] for photo in self._owners.keys() & known.keys()}
            seen_small = people.seen_small(self._store)
            if new := self._owners.keys() - known.keys():
                stored = people.descriptors(self._store, self.describer.key, min(new))
                self._vectors.update(
                    (photo, vector)
                    for photo, vector in stored
                    if photo in new and self._is_sound(vector)
                )
        self.missing = sorted(self._owners.keys() - self._vectors.keys(), reverse=True)
        self._build()
        self.gallery.seen_small = seen_small
        return True

    def _is_sound(self, vector: object) -> bool:
        """A stored vector is only a cache, so a damaged one is made again."""
        return (
            isinstance(vector, bytes)
            and len(vector) == 4 * self._dimensions
            and bool(np.abs(np.frombuffer(vector, np.float32)).max() <= 1)
        )

    def has(self, photo: int) -> bool:
        return photo in self._vectors

    def owner(self, photo: int) -> str:
        return self._owners[photo]

    def vectors(self, photos: Sequence[int]) -> np.ndarray:
        """(photos, dimensions)"""
        joined = b"".join(self._vectors[photo] for photo in photos)
        return np.frombuffer(joined, np.float32).reshape(len(photos), self._dimensions)

    def add(self, photo: int, owner: str, vector: np.ndarray) -> None:
        self._owners[photo], self._vectors[photo] = owner, vector.tobytes()
        self.gallery.add(owner, vector)

    def describe_one(self) -> None:
        photo = self.missing.pop()
        if crop := people.crop_of(self._store, photo):
            try:
                vector = self.describer.embed_photo(decode_crop(crop))
            except WatchdError:
                log.warning(
                    "photo %d is damaged, and is left out: see `watchd remove-photo`", photo
                )
                return
            self.add(photo, self._owners[photo], vector)
            if self._save:
                with suppress(sqlite3.OperationalError):  # busy or full; it is only a cache
                    people.save_descriptor(self._store, self.describer.key, photo, vector.tobytes())

    def complete(self) -> Gallery:
        self.refresh()
        for _ in track(range(len(self.missing)), f"Describing photos with {self.describer.name}"):
            self.describe_one()
        return self.gallery

    def _build(self) -> None:
        photos = sorted(self._vectors)
        owners = [self._owners[photo] for photo in photos]
        self.gallery = Gallery(owners, self.vectors(photos), self.describer.calibration, self.rate)
