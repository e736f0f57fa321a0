"""Publishes from the store and answers requests. Nothing here can change anything."""

import json
import os
import threading
import time
from collections.abc import Callable

import zmq
from pydantic import ValidationError

from watchd.config import Feed
from watchd.events import VERSION, iso_time
from watchd.health import Status
from watchd.store import history
from watchd.store.database import Store

from .guard import Guard, bind
from .keys import Keyring
from .protocol import MAX_REQUEST, PAGE, Page, Request, local_endpoint, request_endpoint

__all__ = ["FeedServer"]

_HEARTBEAT = 1.0
_LOOK_EVERY = 250  # ms; other processes add events too, such as `person.enrolled`


class FeedServer(threading.Thread):
    """A thread of its own, so that subscribers and recognition never wait for each other."""

    def __init__(self, store: Store, feed: Feed, status: Callable[[], Status]) -> None:
        super().__init__(name="feed", daemon=True)
        self._store, self._status = store, status
        self._extent = history.extent(store)
        self._wake = os.eventfd(0)
        self._stopping = False
        self._context: zmq.Context[zmq.Socket[bytes]] = zmq.Context()
        self._pairs = [self._listen(local_endpoint(store.folder), self._context.socket)]
        self._endpoint = feed.endpoint
        self._guard = Guard(Keyring(store.folder), "reader") if feed.beyond_loopback else None
        if feed.endpoint:
            self._pairs.append(self._listen(feed.endpoint, (self._guard or self._context).socket))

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
        with self._store.transaction(write=False):
            extent = history.extent(self._store)
            after = self._extent.last if extent.store == self._extent.store else extent.since
            while after < extent.last and (rows := history.read(self._store, after, PAGE)):
                for _, topic, body in rows:
                    self._send(topic, body)
                after = rows[-1][0]
        self._extent = extent

    def _heartbeat(self) -> None:
        beat = {
            "version": VERSION,
            "store": self._extent.store,
            "seq": self._extent.last,
            "time": iso_time(time.time()),
            "type": "heartbeat",
            "degraded": self._status().degraded,
        }
        self._send(b"heartbeat/", json.dumps(beat).encode())

    def _answer(self, requests: zmq.Socket[bytes]) -> None:
        *envelope, body = requests.recv_multipart()
        try:
            request = Request.model_validate_json(body)
        except ValidationError:
            return
        if request.type == "status":
            place = {"store": self._extent.store, "seq": self._extent.last}
            reply = [self._status().model_copy(update=place).model_dump_json().encode()]
        else:
            with self._store.transaction(write=False):
                page = Page(id=request.id, **history.extent(self._store)._asdict())
                rows = (
                    [] if request.after is None else history.read(self._store, request.after, PAGE)
                )
            reply = [page.model_dump_json().encode(), b"\n".join(row[2] for row in rows)]
        requests.send_multipart(envelope + reply)

    def _drop_removed_keys(self) -> None:
        if self._guard and self._endpoint and self._guard.key_was_removed():
            for socket in self._pairs.pop():
                socket.close()
            self._pairs.append(self._listen(self._endpoint, self._guard.socket))
