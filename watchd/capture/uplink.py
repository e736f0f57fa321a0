"""Delivers messages to the recogniser: in order, and again until they are acknowledged."""

import os
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import zmq

from watchd import clock
from watchd.errors import WatchdError
from watchd.feed.keys import use_key
from watchd.feed.protocol import needs_ipv6
from watchd.messages import BRIEFING, MAX_MESSAGE, Message

from .backlog import Backlog
from .spool import Spool

__all__ = ["Uplink"]

_WINDOW = 64  # messages on the wire
_FIRST_PATIENCE, _LONGEST_PATIENCE = 1.0, 4.0  # seconds before sending again
_CONGESTED = 48  # messages waiting
_UNREACHABLE_AFTER = 5.0  # seconds; every camera reports at least every two
_LOOK_UP_EVERY = 15.0


class Uplink:
    """Any thread may `send`; one thread must keep calling `pump`."""

    def __init__(self, endpoint: str, key: Path | None = None, spool: Spool | None = None) -> None:
        socket: zmq.Socket[bytes] = zmq.Context.instance().socket(zmq.DEALER)
        self._socket, self._endpoint = socket, endpoint
        socket.linger, socket.reconnect_ivl, socket.maxmsgsize = 0, 50, MAX_MESSAGE
        # Nothing waits in ZeroMQ for a connection, and a dead one is noticed.
        socket.immediate, socket.sndhwm, socket.ipv6 = True, 2 * _WINDOW, needs_ipv6(endpoint)
        if key:
            socket.heartbeat_ivl, socket.heartbeat_timeout = 2000, 10_000
            socket.connect_timeout, socket.reconnect_ivl = 2000, 250
            use_key(socket, key)
        try:
            socket.connect(endpoint)
        except zmq.ZMQError:
            raise WatchdError(f"bad address {endpoint!r}: write tcp://HOST:PORT") from None
        self._changed = threading.Condition()
        self._spool = spool or Spool()
        self._backlog = Backlog(self._spool)
        self._sent, self._patience = 0, _FIRST_PATIENCE  # `_sent` counts from the backlog's start
        self._heard_at = self._waited_from = self._looked_up_at = time.monotonic()
        self._wake = os.eventfd(0)
        self._briefing, self._recogniser = b"", b""
        self.wishes = self._spool.load_wishes()  # by camera, once the recogniser has answered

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
        return self._backlog.clips > 0

    @property
    def drained(self) -> bool:
        return not (self.waiting or self.has_clips)

    @property
    def trouble(self) -> str | None:
        return self._backlog.trouble

    @property
    def unreachable(self) -> bool:
        return time.monotonic() - self._heard_at > _UNREACHABLE_AFTER

    @property
    def briefed(self) -> bool:
        """Whether `wishes` are up to date."""
        return bool(self._briefing) and not self.unreachable

    def send(self, message: Message) -> None:
        with self._changed:
            self._backlog.add(message)
        os.eventfd_write(self._wake, 1)

    def wait_for_room(self, meanwhile: Callable[[], None]) -> None:
        """A file is read no faster than it is recognised."""
        while self.congested:
            with self._changed:
                self._changed.wait(0.2)
            meanwhile()

    def pump(self, wait: float) -> None:
        self._spool.flush()
        self._look_up_again()
        unsent = self._sent < min(self.waiting, _WINDOW)
        poller = zmq.Poller()
        poller.register(self._wake, zmq.POLLIN)
        poller.register(self._socket, zmq.POLLIN | (zmq.POLLOUT if unsent else 0))
        if self._wake in dict(poller.poll(int(1000 * wait))):
            os.eventfd_read(self._wake)
        with self._changed:
            while self._socket.poll(0):
                with suppress(ValueError):
                    self._acknowledge(*self._socket.recv_multipart()[:3])
            now = time.monotonic()
            if self._sent and now - self._waited_from > self._patience:
                self._sent, self._patience = 0, min(2 * self._patience, _LONGEST_PATIENCE)
            for body in self._backlog.bodies(self._sent, _WINDOW):
                # The oldest number still held tells a new recogniser where to begin, and the
                # time of sending lets it measure this machine's clock.
                frames = b"%d" % self._backlog.first, body, b"%.6f" % clock.uptime()
                try:
                    self._socket.send_multipart(frames, zmq.NOBLOCK)
                except zmq.Again:
                    break
                if not self._sent:
                    self._waited_from = now
                self._sent += 1

    def _look_up_again(self) -> None:
        """The host's name may not have resolved at the start."""
        if self.unreachable and time.monotonic() > self._looked_up_at + _LOOK_UP_EVERY:
            if (ipv6 := needs_ipv6(self._endpoint)) != bool(self._socket.ipv6):
                self._socket.disconnect(self._endpoint)
                self._socket.ipv6 = ipv6
                self._socket.connect(self._endpoint)
            self._looked_up_at = time.monotonic()

    def _acknowledge(self, number: bytes, briefing: bytes = b"", recogniser: bytes = b"") -> None:
        """`number` is that of the next message wanted."""
        wanted, self._heard_at = int(number), time.monotonic()
        if briefing != self._briefing:
            self.wishes, self._briefing = BRIEFING.validate_json(briefing), briefing
            self._spool.save_wishes(self.wishes)
        if recogniser != self._recogniser:
            self._recogniser = recogniser
            self._backlog.restart_clip()
        if taken := self._backlog.acknowledge(wanted):
            self._sent = max(0, self._sent - taken)
            self._waited_from, self._patience = self._heard_at, _FIRST_PATIENCE
        self._changed.notify_all()
