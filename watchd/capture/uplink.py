"""Delivers messages to the recogniser: in order, and again until they are acknowledged."""

import logging
import os
import secrets
import threading
import time
from collections import deque
from collections.abc import Callable
from itertools import islice
from pathlib import Path

import zmq

from watchd.feed.keys import use_key
from watchd.messages import Envelope, Message, Pulse, Sighting

__all__ = ["Uplink"]

log = logging.getLogger(__name__)

_WINDOW = 64  # messages on the wire
_RESEND_AFTER = 1.0
_CONGESTED = 48  # messages waiting
_MOST_BYTES = 64 << 20


class Uplink:
    """Any thread may `send`; one thread must keep calling `pump`."""

    def __init__(self, endpoint: str, key: Path | None = None) -> None:
        self._socket: zmq.Socket[bytes] = zmq.Context.instance().socket(zmq.DEALER)
        self._socket.linger, self._socket.reconnect_ivl, self._socket.maxmsgsize = 0, 50, 1 << 20
        # Nothing waits in ZeroMQ for a connection, and a dead one is noticed.
        self._socket.immediate, self._socket.sndhwm = True, 2 * _WINDOW
        self._socket.heartbeat_ivl, self._socket.heartbeat_timeout = 2000, 5000
        if key:
            use_key(self._socket, key)
        self._socket.connect(endpoint)
        self._session = secrets.token_hex(8)
        self._changed = threading.Condition()
        self._backlog: deque[bytes] = deque()
        self._first = self._sent = self._bytes = 0  # `_sent` counts from the backlog's start
        self._heard_at = time.monotonic()
        self._wake = os.eventfd(0)
        self._overflowed = False

    @property
    def congested(self) -> bool:
        return len(self._backlog) >= _CONGESTED

    @property
    def drained(self) -> bool:
        return not self._backlog

    def send(self, message: Message) -> None:
        with self._changed:
            # Extra looks go first, so that the visits themselves fit for as long as possible.
            extra = isinstance(message, Pulse) or (
                isinstance(message, Sighting) and not message.snapshot
            )
            if self._bytes > _MOST_BYTES * (0.75 if extra else 1):
                if not self._overflowed:
                    log.error("the recogniser has been out of reach too long: dropping sightings")
                self._overflowed = True
                return
            envelope = Envelope(
                session=self._session, number=self._first + len(self._backlog), message=message
            )
            self._backlog.append(envelope.model_dump_json().encode())
            self._bytes += len(self._backlog[-1])
        os.eventfd_write(self._wake, 1)

    def wait_for_room(self, meanwhile: Callable[[], None]) -> None:
        """A file is read no faster than it is recognised."""
        while self.congested:
            with self._changed:
                self._changed.wait(0.2)
            meanwhile()

    def pump(self, wait: float) -> None:
        unsent = self._sent < min(len(self._backlog), _WINDOW)
        poller = zmq.Poller()
        poller.register(self._wake, zmq.POLLIN)
        poller.register(self._socket, zmq.POLLIN | (zmq.POLLOUT if unsent else 0))
        if self._wake in dict(poller.poll(1000 * wait)):
            os.eventfd_read(self._wake)
        with self._changed:
            while self._socket.poll(0):
                self._acknowledge(self._socket.recv())
            now = time.monotonic()
            if self._sent and now - self._heard_at > _RESEND_AFTER:
                self._sent = 0
            for body in list(islice(self._backlog, self._sent, _WINDOW)):
                try:
                    # The oldest number still held tells a new recogniser where to begin.
                    self._socket.send_multipart((b"%d" % self._first, body), zmq.NOBLOCK)
                except zmq.Again:
                    break
                if not self._sent:
                    self._heard_at = now
                self._sent += 1

    def _acknowledge(self, reply: bytes) -> None:
        """The reply is the number of the next message wanted."""
        wanted = int(reply) if reply[:20].isdigit() and len(reply) < 20 else 0
        while self._backlog and self._first < wanted:
            self._bytes -= len(self._backlog.popleft())
            self._first, self._sent = self._first + 1, max(0, self._sent - 1)
            self._heard_at, self._overflowed = time.monotonic(), False
        self._changed.notify_all()
