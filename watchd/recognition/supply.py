"""Gives the daemon the best describer to be had, and moves to SFace once it is there."""

import logging
import threading
import time

import numpy as np

from watchd import paths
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


class Supply:
    def __init__(
        self, store: Store, settings: Recognition, fetch: bool, save: bool, patience: float
    ) -> None:
        """The first download gets `patience` seconds, and goes on in the background after that."""
        self._store, self.settings, self._save = store, settings, save
        self._found: Describer | None = None
        self._cause = "it is still being downloaded"
        self._tried, self.closed = threading.Event(), threading.Event()
        if settings.describer == "sface":
            threading.Thread(target=self._seek, args=[fetch], daemon=True).start()
            self._tried.wait(patience)
        self._roster = self._new_roster(self._found or builtin_describer())
        self._roster.complete()
        self._next: Roster | None = None
        self.calls, self.seconds = 0, 0.0
        if self.trouble:
            log.warning("%s", self.trouble)

    def _new_roster(self, describer: Describer) -> Roster:
        return Roster(self._store, describer, self.settings.wrong_name_rate, self._save)

    def _seek(self, fetch: bool) -> None:
        pause, fetch_at = _FIRST_RETRY, 0.0
        while not self.closed.is_set():
            fetching = fetch and time.monotonic() >= fetch_at
            try:
                self._found = sface_describer(fetching)
                return
            except WatchdError as error:
                if fetching or not fetch:
                    self._cause = str(error)
                    fetch_at, pause = time.monotonic() + pause, min(2 * pause, _LONGEST_RETRY)
            finally:
                self._tried.set()
            self.closed.wait(_LOOK_EVERY)

    @property
    def name(self) -> str:
        return self._roster.describer.name

    @property
    def cheap(self) -> bool:
        return self._roster.describer.features.cheap

    @property
    def gallery(self) -> Gallery:
        return self._roster.gallery

    @property
    def trouble(self) -> str | None:
        if self.name == self.settings.describer:
            return None
        return (
            "moving the gallery to SFace"
            if self._found
            else sface.remedy(paths.model_dir(), self._cause)
        )

    @property
    def has_work(self) -> bool:
        return bool(self._roster.missing or self._next)

    def embed(self, crop: np.ndarray, mirrored: bool) -> np.ndarray:
        started = time.thread_time()
        vector = self._roster.describer.embed(crop, mirrored)
        self.calls, self.seconds = self.calls + 1, self.seconds + time.thread_time() - started
        return vector

    def tend(self) -> bool:
        """Follow the store and do a little describing. True if the describer has just changed."""
        self._roster.refresh()
        if self._roster.missing:
            self._roster.describe_one()
        elif self._found and self._roster.describer is not self._found:
            self._next = self._next or self._new_roster(self._found)
            self._next.refresh()
            if self._next.missing:
                self._next.describe_one()
            else:
                self._roster, self._next = self._next, None
                log.info("SFace is now in use")
                return True
        return False
