"""Keeps a gallery in step with the store, for one describer."""

import logging
import sqlite3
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
                self._vectors.update(people.descriptors(self._store, self.describer.key, min(new)))
        self.missing = sorted(self._owners.keys() - self._vectors.keys(), reverse=True)
        self._build()
        self.gallery.seen_small = seen_small
        return True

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
            self._vectors[photo] = vector.tobytes()
            self.gallery.add(self._owners[photo], vector)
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
        vectors = np.frombuffer(b"".join(self._vectors[photo] for photo in photos), np.float32)
        vectors = vectors.reshape(len(photos), self.describer.background.projection.shape[1])
        owners = [self._owners[photo] for photo in photos]
        self.gallery = Gallery(owners, vectors, self.describer.calibration, self.rate)
