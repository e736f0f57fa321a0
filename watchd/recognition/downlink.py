"""Receives what capture processes send: each message once and in order."""

import logging
from collections import OrderedDict
from collections.abc import Iterator
from dataclasses import dataclass

import zmq

from watchd.feed.guard import bind
from watchd.messages import MAX_MESSAGE, Envelope, Message

__all__ = ["Downlink"]

log = logging.getLogger(__name__)

_MOST_SESSIONS = 1000
_BATCH = 16


@dataclass
class _Session:
    address: bytes
    wanted: int


class Downlink:
    def __init__(self, socket: zmq.Socket[bytes], endpoint: str) -> None:
        self.socket = socket
        socket.maxmsgsize, socket.rcvhwm, socket.linger = MAX_MESSAGE, 64, 200
        bind(socket, endpoint)
        self._sessions: OrderedDict[str, _Session] = OrderedDict()
        self._owed: set[str] = set()

    def receive(self) -> Iterator[Message]:
        """Some of the messages that are waiting."""
        for _ in range(_BATCH):
            if not self.socket.poll(0):
                return
            try:
                address, oldest, body = self.socket.recv_multipart()
                envelope, first = Envelope.model_validate_json(body), int(oldest)
            except ValueError:
                log.debug("dropped a malformed message")
                continue
            session = self._sessions.setdefault(envelope.session, _Session(address, first))
            self._sessions.move_to_end(envelope.session)
            if len(self._sessions) > _MOST_SESSIONS:
                self._owed.discard(self._sessions.popitem(last=False)[0])
            session.address = address
            self._owed.add(envelope.session)
            if envelope.number == session.wanted:
                session.wanted += 1
                yield envelope.message

    def acknowledge(self) -> None:
        """Call once everything received so far is safely stored."""
        while self._owed:
            session = self._sessions[self._owed.pop()]
            self.socket.send_multipart((session.address, b"%d" % session.wanted))
