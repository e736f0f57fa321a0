"""Gives the daemon the best describer to be had, and moves to another without a pause."""

import logging
import threading
import time

import numpy as np

from watchd import paths
from watchd.alignment import CROP
from watchd.config import Recognition
from watchd.errors import WatchdError
from watchd.store.database import Store

from . import sface
from .describer import Describer, builtin_describer, sface_describer
from .gallery import Gallery
from .roster import Roster

__all__ = ["Supply"]

log = logging.getLogger(__name__)

_FIRST_RETRY, _LONGEST_RETRY = 15.0, 900.0
_LOOK_EVERY = 1.0


class _Loader(threading.Thread):
    """A download, or the compiling of a kernel, takes longer than the recogniser may pause."""

    def __init__(self, describer: str, fetch: bool) -> None:
        super().__init__(name=describer, daemon=True)
        self._fetch = fetch
        self.found: Describer | None = None
        self.cause = "it is still being loaded or downloaded"
        self.tried, self.cancelled = threading.Event(), threading.Event()
        self.start()

    def _load(self, fetch: bool) -> Describer:
        if self.name == "sface":
            return sface_describer(fetch)
        describer = builtin_describer()
        describer.embed(np.zeros((CROP, CROP, 3), np.uint8))
        return describer

    def run(self) -> None:
        pause, fetch_at = _FIRST_RETRY, 0.0
        while not self.cancelled.is_set():
            fetching = self._fetch and time.monotonic() >= fetch_at
            try:
                self.found = self._load(fetching)
                return
            except WatchdError as error:
                if fetching or not self._fetch:
                    self.cause = str(error)
                    fetch_at, pause = time.monotonic() + pause, min(2 * pause, _LONGEST_RETRY)
            finally:
                self.tried.set()
            self.cancelled.wait(_LOOK_EVERY)


class Supply:
    def __init__(
        self, store: Store, settings: Recognition, fetch: bool, save: bool, patience: float
    ) -> None:
        """The first download gets `patience` seconds, and goes on in the background after that."""
        self._store, self._settings, self._fetch, self._save = store, settings, fetch, save
        self._loader = _Loader(settings.describer, fetch)
        self._loader.tried.wait(patience if settings.describer == "sface" else None)
        self.roster = self._new_roster(self._loader.found or builtin_describer())
        self.roster.complete()
        self._next: Roster | None = None
        self.calls, self.seconds = 0, 0.0
        for trouble in self.troubles.values():
            log.warning("%s", trouble)

    def _new_roster(self, describer: Describer) -> Roster:
        return Roster(self._store, describer, self._settings.wrong_name_rate, self._save)

    def configure(self, settings: Recognition) -> None:
        """The gallery in use serves on until the new one is complete."""
        if settings.describer != self._settings.describer:
            self._loader.cancelled.set()
            self._loader = _Loader(settings.describer, self._fetch)
        if settings != self._settings:
            self._settings, self._next = settings, None

    @property
    def name(self) -> str:
        return self.roster.describer.name

    @property
    def cheap(self) -> bool:
        return self.roster.describer.features.cheap

    @property
    def gallery(self) -> Gallery:
        return self.roster.gallery

    @property
    def troubles(self) -> dict[str, str]:
        wanted, loader = self._settings.describer, self._loader
        if self.name == wanted:
            return {}
        if loader.found or wanted != "sface":
            return {wanted: f"the gallery is moving from {self.name} to {wanted}: wait for it"}
        return {wanted: sface.remedy(paths.model_dir(), loader.cause)}

    @property
    def has_work(self) -> bool:
        return bool(self.roster.missing or self._next)

    def embed(self, crop: np.ndarray, mirrored: bool) -> np.ndarray:
        started = time.thread_time()
        vector = self.roster.describer.embed(crop, mirrored)
        self.calls, self.seconds = self.calls + 1, self.seconds + time.thread_time() - started
        return vector

    def tend(self) -> bool:
        """Follow the store and do a little describing. True if the describer has just changed."""
        before = self.roster
        wanted = self._loader.found or before.describer
        before.refresh()
        if before.missing:
            before.describe_one()
        elif (wanted, self._settings.wrong_name_rate) != (before.describer, before.rate):
            if self._next is None or self._next.describer is not wanted:
                self._next = self._new_roster(wanted)
            self._next.refresh()
            if self._next.missing:
                self._next.describe_one()
            else:
                self.roster, self._next = self._next, None
        if changed := self.name != before.describer.name:
            log.info("the %s describer is now in use", self.name)
        return changed
