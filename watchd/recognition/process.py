"""The recogniser process: receive, decide, store, publish."""

import logging
import time
from collections.abc import Iterable

import cv2
import numpy as np
import zmq

from watchd import paths
from watchd.child import Child
from watchd.errors import WatchdError
from watchd.feed.server import FeedServer
from watchd.health import Status
from watchd.store import people, visits
from watchd.store.database import Store

from .downlink import Downlink
from .gallery import Gallery
from .keeper import Keeper
from .recogniser import Recogniser
from .supply import Supply

__all__ = ["main"]

log = logging.getLogger(__name__)

_OVERLOADED_AFTER = 1.0  # seconds without once catching up
_CHORES_EVERY = 0.2


class _Process:
    def __init__(self, child: Child) -> None:
        self._child, orders = child, child.orders
        self._store = Store.open(orders.state, patience=0.2)
        self._people = Store.open(orders.gallery) if orders.gallery else self._store
        self._keeper = Keeper(self._store)
        self._status = Status()
        self._feed = FeedServer(Store.open(orders.state), orders.config.feed, lambda: self._status)
        self._feed.start()
        self._supply = self._new_supply()
        self._recogniser = Recogniser(self, visits.open_visits(self._store), time.monotonic())
        socket = zmq.Context.instance().socket(zmq.ROUTER)
        self._downlink = Downlink(socket, paths.socket_address(orders.state, "capture"))
        self._names_version: tuple[str, int] | None = None
        self._caught_up_at, self._hurried_until, self.hurried = time.monotonic(), 0.0, False

    def _new_supply(self) -> Supply:
        orders = self._child.orders
        # Files give the same events on every run only if the describer can't change under them.
        live = any(camera.kind != "file" for camera in orders.config.cameras.values())
        save = orders.gallery is None
        return Supply(
            self._people, orders.config.recognition, orders.fetch, save, 3 if live else 250
        )

    @property
    def gallery(self) -> Gallery:
        return self._supply.gallery

    def embed(self, crop: np.ndarray) -> np.ndarray:
        return self._supply.embed(crop)

    def run(self) -> None:
        chores_due = 0.0
        while not self._child.stopping and self._feed.is_alive():
            if time.monotonic() >= chores_due or self._supply.has_work:
                chores_due = time.monotonic() + _CHORES_EVERY
                self._chores()
            self._receive()
        self._hold(self._recogniser.close())
        deadline = time.monotonic() + 5
        while self._keeper.held and time.monotonic() < deadline:
            time.sleep(0.05)
            self._hold([])
        self._feed.stop()

    def _receive(self) -> None:
        socket = self._downlink.socket
        if self._keeper.overflowing:
            time.sleep(_CHORES_EVERY)
        elif not socket.poll(0):
            socket.poll(0 if self._supply.has_work else int(1000 * _CHORES_EVERY))
            self._caught_up_at = time.monotonic()
        for message in () if self._keeper.overflowing else self._downlink.receive():
            now = time.monotonic()
            self.hurried = (
                self._recogniser.is_live(message.camera)
                and now - self._caught_up_at > _OVERLOADED_AFTER
                and time.time() - message.time > _OVERLOADED_AFTER
            )
            if self.hurried:
                self._hurried_until = now + 5
            try:
                self._hold(self._recogniser.handle(message, now))
            except WatchdError as error:
                log.warning("dropped a message from %s: %s", message.camera, error)
            self._child.beat()
        self.hurried = False
        self._hold([])
        # While the disk is full, events are safer here, without pictures, than in a backlog.
        if not self._keeper.held or self._keeper.trouble:
            self._downlink.acknowledge()
        self._report()

    def _hold(self, records: Iterable[visits.Record]) -> None:
        for record in records:
            self._keeper.hold(record, self._child.orders.config.storage)
        if self._keeper.flush():
            self._feed.wake()

    def _chores(self) -> None:
        config = self._child.orders.config
        if config.recognition != self._supply.settings:
            self._supply.closed.set()
            self._supply = self._new_supply()
            self._recogniser.forget_descriptions()
        if self._supply.tend():
            self._recogniser.forget_descriptions()
        if self._people is not self._store and self._names_version != (
            version := people.gallery_version(self._people)
        ):
            self._names_version = version
            people.copy_names(self._people, self._store)
        self._hold(self._recogniser.sweep(config.cameras, time.monotonic(), time.time()))
        self._keeper.tidy(config.storage)
        self._report()
        self._child.beat()

    def _report(self) -> None:
        cameras = self._recogniser.health
        behind = time.monotonic() < self._hurried_until or any(
            camera.overloaded for camera in cameras.values()
        )
        overload = (
            "the CPU can't keep up, so frames are dropped: use fewer cameras or smaller streams"
        )
        troubles = {
            "sface": self._supply.trouble,
            "disk": self._keeper.trouble,
            "overload": overload if behind else None,
        }
        self._status = Status(
            describer=self._supply.name,
            people=len(self.gallery),
            degraded={name: trouble for name, trouble in troubles.items() if trouble},
            cameras=cameras,
            open_visits=self._recogniser.open_visits,
            visits=self._recogniser.outcomes,
            descriptions=self._supply.calls,
        )


def main(child: Child) -> None:
    cv2.setNumThreads(1)
    _Process(child).run()


if __name__ == "__main__":
    Child.run(main)
