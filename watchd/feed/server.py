"""Publishes from the store and answers requests. Nothing here can change anything."""

import json
import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import zmq
from pydantic import ValidationError

from watchd.config import Feed
from watchd.events import VERSION, iso_time
from watchd.health import Status
from watchd.store import history
from watchd.store.database import FAILURES, Store, explain, is_damage

from .guard import Guard, bind
from .keys import Keyring
from .protocol import MAX_REQUEST, PAGE, Page, Request, local_endpoint, request_endpoint

__all__ = ["FeedServer"]

_HEARTBEAT = 1.0
_LOOK_EVERY = 250  # ms; other processes add events too, such as `person.enrolled`


class FeedServer(threading.Thread):
    """A thread of its own, so that subscribers and recognition never wait for each other."""

    def __init__(self, state: Path, feed: Feed, status: Callable[[], Status]) -> None:
        super().__init__(name="feed", daemon=True)
        self._state, self._status = state, status
        self._store: Store | None = None
        self._extent: history.Extent | None = None
        self._troubles: dict[str, str] = {}
        self._damaged: int | None = None  # the inode in which damage was met
        self._stopping, self._endpoint, self._keyring = False, feed.endpoint, Keyring(state)
        with ExitStack() as opened:
            self._wake = os.eventfd(0)
            opened.callback(os.close, self._wake)
            self._context: zmq.Context[zmq.Socket[bytes]] = zmq.Context()
            opened.callback(self._context.destroy, 0)
            self._pairs = [self._listen(local_endpoint(state), self._context.socket)]
            self._guard = Guard(self._keyring, "reader") if feed.beyond_loopback else None
            if self._guard:
                opened.callback(self._guard.close)
            if feed.endpoint:
                new_socket = (self._guard or self._context).socket
                self._pairs.append(self._listen(feed.endpoint, new_socket))
            self._opened = opened.pop_all()
        self._publish_new()

    @contextmanager
    def _reading(self) -> Iterator[None]:
        """Heartbeats and status go on when the store can't be read, and say so."""
        try:
            yield
        except FAILURES as error:
            self._troubles["store"] = explain(error)
            if is_damage(error) and self._store:
                self._damaged = self._store.inode

    def _open_store(self) -> Store:
        if self._store is None:
            self._store = self._opened.enter_context(Store.open(self._state))
        return self._store

    def _report(self) -> Status:
        status, extent = self._status(), self._extent or history.Extent("", 0, 0, 0)
        keys = {"keys": self._keyring.trouble} if self._keyring.trouble else {}
        degraded = self._troubles | keys | status.degraded
        return status.model_copy(
            update={"store": extent.store, "seq": extent.last, "degraded": degraded}
        )

    @staticmethod
    def _listen(
        endpoint: str, new_socket: Callable[[int], zmq.Socket[bytes]]
    ) -> tuple[zmq.Socket[bytes], zmq.Socket[bytes]]:
        publisher, requests = new_socket(zmq.PUB), new_socket(zmq.ROUTER)
        requests.sndhwm = requests.rcvhwm = 4  # a page is large, and clients ask again
        for socket, address in ((publisher, endpoint), (requests, request_endpoint(endpoint))):
            socket.maxmsgsize, socket.linger = MAX_REQUEST, 0
            bind(socket, address)
        return publisher, requests

    def wake(self) -> None:
        """Publish what was just committed."""
        os.eventfd_write(self._wake, 1)

    def stop(self) -> None:
        """Publish the last events, and give subscribers a moment to fetch what they missed."""
        self._stopping = True
        self.wake()
        self.join(3)
        if not self.is_alive():
            self._opened.close()

    def run(self) -> None:
        heartbeat_due = 0.0
        while not self._stopping:
            self._serve(_LOOK_EVERY)
            if time.monotonic() >= heartbeat_due:
                heartbeat_due = time.monotonic() + _HEARTBEAT
                self._heartbeat()
                self._drop_removed_keys()
        self._serve(0)
        self._heartbeat()
        while self._serve(60):
            pass

    def _serve(self, wait: int) -> bool:
        poller = zmq.Poller()
        poller.register(self._wake, zmq.POLLIN)
        for _, requests in self._pairs:
            poller.register(requests, zmq.POLLIN)
        ready = dict(poller.poll(wait))
        if self._wake in ready:
            os.eventfd_read(self._wake)
        self._publish_new()
        for _, requests in self._pairs:
            if requests in ready:
                self._answer(requests)
        return bool(ready)

    def _send(self, topic: bytes, body: bytes) -> None:
        for publisher, _ in self._pairs:
            publisher.send_multipart((topic, body))

    def _publish_new(self) -> None:
        with self._reading(), (store := self._open_store()).transaction(write=False):
            extent = history.extent(store)
            before = self._extent or extent
            after = before.last if extent.store == before.store else extent.since
            self._extent = extent  # subscribers ask for whatever a failure leaves out
            while after < extent.last and (rows := history.read(store, after, PAGE)):
                for _, topic, body in rows:
                    self._send(topic, body)
                after = rows[-1][0]
            if self._damaged != store.inode:
                self._troubles.clear()

    def _heartbeat(self) -> None:
        status = self._report()
        beat = {
            "version": VERSION,
            "store": status.store,
            "seq": status.seq,
            "time": iso_time(time.time()),
            "type": "heartbeat",
            "degraded": status.degraded,
        }
        self._send(b"heartbeat/", json.dumps(beat).encode())

    def _answer(self, requests: zmq.Socket[bytes]) -> None:
        *envelope, body = requests.recv_multipart()
        try:
            request = Request.model_validate_json(body)
        except ValidationError:
            return
        if request.type == "status":
            requests.send_multipart([*envelope, self._report().model_dump_json().encode()])
            return
        with self._reading(), (store := self._open_store()).transaction(write=False):
            page = Page(id=request.id, **history.extent(store)._asdict())
            rows = [] if request.after is None else history.read(store, request.after, PAGE)
            lines = b"\n".join(row[2] for row in rows)
            requests.send_multipart([*envelope, page.model_dump_json().encode(), lines])

    def _drop_removed_keys(self) -> None:
        if self._guard and self._endpoint and self._guard.key_was_removed():
            for socket in self._pairs.pop():
                socket.close()
            self._pairs.append(self._listen(self._endpoint, self._guard.socket))
