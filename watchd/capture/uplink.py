"""Delivers messages to the recogniser: in order, and again until they are acknowledged."""

import logging
import os
import secrets
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from itertools import islice
from pathlib import Path

import zmq

from watchd.errors import WatchdError
from watchd.feed.keys import use_key
from watchd.messages import (
    BRIEFING,
    MAX_MESSAGE,
    Clip,
    ClipPart,
    Envelope,
    Message,
    Pulse,
    Sighting,
    Wishes,
)

__all__ = ["Uplink"]

log = logging.getLogger(__name__)

_WINDOW = 64  # messages on the wire
_FIRST_PATIENCE, _LONGEST_PATIENCE = 1.0, 4.0  # seconds before sending again
_CONGESTED = 48  # messages waiting
_MOST_BYTES = 64 << 20  # of messages, and again of clips
_PART = 128 << 10


class Uplink:
    """Any thread may `send`; one thread must keep calling `pump`."""

    def __init__(self, endpoint: str, key: Path | None = None) -> None:
        socket: zmq.Socket[bytes] = zmq.Context.instance().socket(zmq.DEALER)
        self._socket = socket
        socket.linger, socket.reconnect_ivl, socket.maxmsgsize = 0, 50, MAX_MESSAGE
        # Nothing waits in ZeroMQ for a connection, and a dead one is noticed.
        socket.immediate, socket.sndhwm, socket.ipv6 = True, 2 * _WINDOW, "[" in endpoint
        if key:
            socket.heartbeat_ivl, socket.heartbeat_timeout = 2000, 10_000
            socket.connect_timeout, socket.reconnect_ivl = 2000, 250
            use_key(socket, key)
        try:
            socket.connect(endpoint)
        except zmq.ZMQError:
            raise WatchdError(f"bad address {endpoint!r}: write tcp://HOST:PORT") from None
        self._session = secrets.token_hex(8)
        self._changed = threading.Condition()
        self._backlog: deque[bytes] = deque()
        self._clips: deque[Clip] = deque()
        self._first = self._sent = self._bytes = 0  # `_sent` counts from the backlog's start
        self._clip_offset, self._patience = 0, _FIRST_PATIENCE
        self._heard_at = self._waited_from = time.monotonic()
        self._wake = os.eventfd(0)
        self._overflowed = False
        self._briefing = b""
        self.wishes: dict[str, Wishes] | None = None  # by camera, once the recogniser answers

    @property
    def waiting(self) -> int:
        return len(self._backlog)

    @property
    def congested(self) -> bool:
        return self.waiting >= _CONGESTED

    @property
    def idle(self) -> bool:
        return self.waiting < _CONGESTED // 4

    @property
    def has_clips(self) -> bool:
        return bool(self._clips)

    @property
    def drained(self) -> bool:
        return not (self._backlog or self._clips)

    @property
    def silent_for(self) -> float:
        return time.monotonic() - self._heard_at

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
            number = self._first + len(self._backlog)
            envelope = Envelope(session=self._session, number=number, message=message)
            self._backlog.append(envelope.model_dump_json().encode())
            self._bytes += len(self._backlog[-1])
        os.eventfd_write(self._wake, 1)

    def send_clip(self, clip: Clip) -> None:
        """It goes when nothing else is waiting, or not at all if too many do."""
        with self._changed:
            if sum(len(held.video) for held in (clip, *self._clips)) <= _MOST_BYTES:
                self._clips.append(clip)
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
        if self._wake in dict(poller.poll(int(1000 * wait))):
            os.eventfd_read(self._wake)
        with self._changed:
            while self._socket.poll(0):
                with suppress(ValueError):
                    self._acknowledge(*self._socket.recv_multipart()[:2])
            if self._clips and len(self._backlog) < 2:
                self._send_part()
            now = time.monotonic()
            if self._sent and now - self._waited_from > self._patience:
                self._sent, self._patience = 0, min(2 * self._patience, _LONGEST_PATIENCE)
            for body in list(islice(self._backlog, self._sent, _WINDOW)):
                try:
                    # The oldest number still held tells a new recogniser where to begin.
                    self._socket.send_multipart((b"%d" % self._first, body), zmq.NOBLOCK)
                except zmq.Again:
                    break
                if not self._sent:
                    self._waited_from = now
                self._sent += 1

    def _send_part(self) -> None:
        (camera, started, ended, video), offset = self._clips[0], self._clip_offset
        data, self._clip_offset = video[offset : offset + _PART], offset + _PART
        self.send(
            ClipPart(
                camera=camera, time=started, ended=ended, offset=offset, total=len(video), data=data
            )
        )
        if self._clip_offset >= len(video):
            self._clips.popleft()
            self._clip_offset = 0

    def _acknowledge(self, number: bytes, briefing: bytes = b"") -> None:
        """`number` is that of the next message wanted."""
        wanted, self._heard_at = int(number), time.monotonic()
        if briefing != self._briefing:
            self.wishes, self._briefing = BRIEFING.validate_json(briefing), briefing
        while self._backlog and self._first < wanted:
            self._bytes -= len(self._backlog.popleft())
            self._first, self._sent = self._first + 1, max(0, self._sent - 1)
            self._waited_from, self._patience = self._heard_at, _FIRST_PATIENCE
            self._overflowed = False
        self._changed.notify_all()
