"""The recogniser process: receive, decide, store, publish."""

import logging
import math
import time
from collections.abc import Iterable

import cv2
import numpy as np
import zmq

from watchd import clock, paths
from watchd.child import Child
from watchd.errors import WatchdError
from watchd.feed.guard import Guard
from watchd.feed.keys import Keyring
from watchd.feed.server import FeedServer
from watchd.health import Status
from watchd.messages import ClipPart, Message, Preview
from watchd.previews import PreviewServer
from watchd.store import people, visits
from watchd.store.database import Store
from watchd.troubles import read_troubles

from .doubts import Reviewer
from .downlink import Downlink
from .gallery import Gallery
from .keeper import Keeper
from .recogniser import Recogniser
from .roll import Roll
from .scrubber import Scrubber
from .supply import Supply

__all__ = ["main"]

log = logging.getLogger(__name__)

_OVERLOADED_AFTER = 1.0  # seconds without once catching up
_CHORES_EVERY = 0.7
_TROUBLES_EVERY = 2.0
_FAULT_SHOWN_FOR = 600.0
_OVERLOAD = "the CPU can't keep up, so frames are dropped: use fewer cameras or smaller streams"


class _Process:
    def __init__(self, child: Child) -> None:
        self._child, orders = child, child.orders
        self._store = Store.open(orders.state, patience=0.2)
        self._people = Store.open(orders.gallery) if orders.gallery else self._store
        self._keeper, self._scrubber = Keeper(self._store), Scrubber(self._store)
        self._troubles, self._troubles_due = read_troubles(orders.state), 0.0
        self._status = Status(degraded=self._troubles)
        self._feed = FeedServer(orders.state, orders.config.feed, lambda: self._status)
        self._feed.start()
        self._supply, self._reviewer = self._new_supply(), Reviewer(orders.state)
        self._recogniser = Recogniser(
            self, self._keeper.left_open(), self._keeper.last_on_track, clock.uptime()
        )
        self._keyring = Keyring(orders.state)
        self._roll, self._previews = Roll(self._store, self._keyring), PreviewServer(orders.state)
        self._downlinks = [Downlink(paths.socket_address(orders.state, "capture"))]
        if hub := orders.config.hub:
            self._downlinks.append(Downlink(hub.endpoint, Guard(self._keyring, "node")))
        self._names_version: tuple[str, int] | None = None
        self._fault, self._fault_until = "", 0.0
        self._caught_up_at, self._hurried_until, self.hurried = time.monotonic(), 0.0, False

    def _new_supply(self) -> Supply:
        orders, config = self._child.orders, self._child.orders.config
        # Files give the same events on every run only if the describer can't change under them.
        only_files = config.cameras and not any(camera.live for camera in config.cameras.values())
        save, patience = orders.gallery is None, 250 if only_files else 3
        return Supply(self._people, config.recognition, orders.fetch, save, patience)

    @property
    def gallery(self) -> Gallery:
        return self._supply.gallery

    @property
    def cheap(self) -> bool:
        return self._supply.cheap

    def embed(self, crop: np.ndarray, mirrored: bool) -> np.ndarray:
        return self._supply.embed(crop, mirrored)

    def run(self) -> None:
        chores_due = 0.0
        while not self._child.stopping and self._feed.is_alive():
            describing = self._supply.has_work and not self._keeper.stuck
            if time.monotonic() >= chores_due or describing:
                chores_due = time.monotonic() + _CHORES_EVERY
                self._chores()
            self._receive(0 if describing else chores_due - time.monotonic())
        self._hold(self._recogniser.close())
        deadline = time.monotonic() + 5
        while self._keeper.held and time.monotonic() < deadline:
            time.sleep(0.05)
            self._hold([])
        self._keeper.close()
        self._feed.stop()

    def _receive(self, wait: float) -> None:
        links = [] if self._keeper.overflowing else self._downlinks
        poller = zmq.Poller()
        poller.register(self._child.stop_signal, zmq.POLLIN)
        for socket in (self._previews.socket, *(link.socket for link in links)):
            poller.register(socket, zmq.POLLIN)
        if not (ready := dict(poller.poll(0))):
            wait = min(max(wait, 0), 0.05 if self._keeper.held else 1)
            ready = dict(poller.poll(math.ceil(1000 * wait)))
            self._caught_up_at = time.monotonic()
        if self._previews.socket in ready:
            self._previews.answer(self._recogniser.mark)
            self._brief()
        for link in links:
            for node, message in link.receive() if link.socket in ready else ():
                if self._roll.allows(node, message.camera):
                    self._handle(node, message)
        self.hurried = False
        self._hold([])
        # While the store is stuck, events are safer here, without pictures, than in a backlog.
        if not self._keeper.held or self._keeper.stuck:
            for link in self._downlinks:
                link.acknowledge(self._roll.briefing)
        self._report()

    def _handle(self, node: str | None, message: Message) -> None:
        now = time.monotonic()
        # A node's backlog after an outage is late already, and still deserves its names.
        self.hurried = (
            node is None
            and self._recogniser.is_live(message.camera)
            and now - self._caught_up_at > _OVERLOADED_AFTER
            and clock.uptime() - message.time > _OVERLOADED_AFTER
        )
        if self.hurried:
            self._hurried_until = now + 5
        try:
            zoned = self._roll.zoned(message)
            if isinstance(zoned, Preview):
                self._previews.take(zoned)
            elif isinstance(zoned, ClipPart):
                self._keeper.take_part(zoned)
            elif zoned:
                self._hold(self._recogniser.handle(zoned, clock.uptime()))
        except WatchdError as error:
            log.warning("dropped a message from %s: %s", message.camera, error)
        except Exception as error:  # a new recogniser would be sent the same message again
            log.exception("%s: unexpected error", message.camera)
            self._fault_until = now + _FAULT_SHOWN_FOR
            self._fault = (
                f"an internal error ({type(error).__name__}) dropped a message from"
                f" {message.camera}: see the log, and report it"
            )
        self._child.beat()

    def _hold(self, records: Iterable[visits.Record]) -> None:
        for record in records:
            self._keeper.hold(record, self._child.orders.config.storage)
        if self._keeper.flush():
            self._feed.wake()

    def _brief(self) -> None:
        with self._keeper.guarded():
            self._roll.read_zones()
        if self._roll.refresh(self._child.orders.config, self._previews.wanted(), self.cheap):
            for link in self._downlinks:
                link.owe_everyone()

    def _follow_gallery(self) -> None:
        self._supply.configure(self._child.orders.config.recognition)
        if self._supply.tend():
            self._recogniser.forget_descriptions()
        if self._people is self._store:
            self._reviewer.follow(self._supply.roster)
        elif self._names_version != (version := people.gallery_version(self._people)):
            self._names_version = version
            people.copy_names(self._people, self._store)

    def _chores(self) -> None:
        with self._keeper.guarded():
            self._follow_gallery()
            self._scrubber.tend()
        for link in self._downlinks:
            link.drop_removed_keys()
        self._brief()
        self._hold(self._recogniser.sweep(self._roll.owners, clock.uptime()))
        self._keeper.tidy(self._child.orders.config.storage)
        if time.monotonic() >= self._troubles_due:
            self._troubles_due = time.monotonic() + _TROUBLES_EVERY
            self._troubles = read_troubles(self._store.folder)
        self._report()
        self._child.beat()

    def _report(self) -> None:
        cameras, now = self._recogniser.health, time.monotonic()
        behind = now < self._hurried_until or any(c.overloaded for c in cameras.values())
        troubles = {
            **self._supply.troubles,
            **self._keeper.troubles,
            "overload": _OVERLOAD if behind else None,
            "erasure": self._scrubber.trouble,
            "photos": self._reviewer.summary,
            "keys": self._keyring.trouble,
            "recognition": self._fault if now < self._fault_until else None,
            **{f"camera {n}": f"camera {n}: {c.trouble}" for n, c in cameras.items() if c.trouble},
            **self._troubles,
        }
        self._status = Status(
            describer=self._supply.name,
            people=len(self.gallery),
            degraded={name: trouble for name, trouble in troubles.items() if trouble},
            cameras=cameras,
            open_visits=self._recogniser.open_visits,
            visits=self._recogniser.outcomes,
            descriptions=self._supply.calls,
            describe_seconds=self._supply.seconds,
            held=len(self._keeper.held),
            nodes=self._recogniser.nodes(clock.uptime()),
        )


def main(child: Child) -> None:
    cv2.setNumThreads(1)
    _Process(child).run()


if __name__ == "__main__":
    Child.run(main)
