"""Receives what capture processes send: each message once and in order."""

import logging
import secrets
import time
from collections import OrderedDict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

import zmq

from watchd import clock
from watchd.feed.guard import Guard, bind
from watchd.messages import MAX_MESSAGE, Envelope, Message

from .clock_offset import ClockOffset

__all__ = ["Downlink"]

log = logging.getLogger(__name__)

_MOST_SESSIONS = 1000
_BATCH = 16


@dataclass
class _Session:
    address: bytes
    wanted: int
    heard_at: float = 0
    offset: ClockOffset = field(default_factory=ClockOffset)


class Downlink:
    """With a guard it serves nodes, which are known by the name of their key."""

    def __init__(self, endpoint: str, guard: Guard | None = None) -> None:
        self._endpoint, self._guard = endpoint, guard
        self._sessions: OrderedDict[tuple[str | None, str], _Session] = OrderedDict()
        self._owed: set[tuple[str | None, str]] = set()
        self._run = secrets.token_bytes(8)  # tells a sender that the recogniser is a new one
        self._listen()

    def _listen(self) -> None:
        socket = self.socket = (self._guard or zmq.Context.instance()).socket(zmq.ROUTER)
        socket.maxmsgsize, socket.rcvhwm, socket.linger = MAX_MESSAGE, 64, 200
        if self._guard:
            socket.heartbeat_ivl, socket.heartbeat_timeout = 5000, 20_000
        bind(socket, self._endpoint)

    def drop_removed_keys(self) -> None:
        if self._guard and self._guard.key_was_removed():
            self.socket.close(0)
            self._listen()

    def receive(self) -> Iterator[tuple[str | None, Message]]:
        """Some of the messages that are waiting, each with its node, on this machine's clock."""
        for _ in range(_BATCH):
            if not self.socket.poll(0):
                return
            try:
                address, oldest, body, *stamp = self.socket.recv_multipart(copy=False)
                # Without a stamp, the sender's times can only be taken for dates.
                if not abs(sent := float(stamp[0].bytes) if stamp else time.time()) < 1e11:
                    raise ValueError
                envelope, first = Envelope.model_validate_json(body.bytes), int(oldest.bytes)
            except ValueError:
                log.debug("dropped a malformed message")
                continue
            key = str(body.get("User-Id")) if self._guard else None, envelope.session
            session = self._sessions.setdefault(key, _Session(b"", first))
            self._sessions.move_to_end(key)
            if len(self._sessions) > _MOST_SESSIONS:
                self._owed.discard(self._sessions.popitem(last=False)[0])
            session.address, session.heard_at = address.bytes, time.monotonic()
            self._owed.add(key)
            offset = session.offset.measure(sent, clock.uptime()) if self._guard else 0
            if envelope.number == session.wanted:
                session.wanted += 1
                yield key[0], envelope.message.shifted(offset) if offset else envelope.message

    def owe_everyone(self) -> None:
        """The briefing has changed."""
        recent = time.monotonic() - 10
        self._owed.update(key for key, known in self._sessions.items() if known.heard_at > recent)

    def acknowledge(self, briefing: Callable[[str | None], bytes]) -> None:
        """Call once everything received so far is safely stored."""
        while self._owed:
            session = self._sessions[key := self._owed.pop()]
            frames = session.address, b"%d" % session.wanted, briefing(key[0]), self._run
            self.socket.send_multipart(frames)
