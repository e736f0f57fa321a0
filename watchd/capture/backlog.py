"""The numbered messages that the recogniser has yet to acknowledge, and the clips behind them."""

import logging
import math
import secrets
import time
from collections import deque
from itertools import islice

from watchd.messages import ClipPart, Envelope, Message, Preview, Pulse, Sighting

from .spool import Spool

__all__ = ["Backlog"]

log = logging.getLogger(__name__)

_MOST_BYTES = 64 << 20  # of messages, and again of clips
_PART = 128 << 10
_LOSS_SHOWN_FOR = 3600.0  # seconds


class Backlog:
    """For one thread at a time."""

    def __init__(self, spool: Spool) -> None:
        self._spool, self._session = spool, secrets.token_hex(8)
        self._messages: deque[tuple[bytes, int | None]] = deque()  # with the spool's tickets
        self._clips: deque[tuple[ClipPart, int]] = deque()  # each whole
        self.first = self._bytes = 0
        self._offset = 0  # how much of the first clip has been numbered
        self._last_part = 0  # and the number of the latest piece
        self._lost_at = -math.inf
        for ticket, message in spool.load():
            self._queue(message, ticket)

    def __len__(self) -> int:
        return len(self._messages)

    @property
    def clips(self) -> int:
        return len(self._clips)

    @property
    def trouble(self) -> str | None:
        if time.monotonic() - self._lost_at < _LOSS_SHOWN_FOR:
            return "its backlog overflowed, so visits or clips were lost: keep the hub in reach"
        return self._spool.trouble

    def add(self, message: Message) -> None:
        """A clip is added whole, as one part."""
        if isinstance(message, ClipPart):
            full = message.total + sum(clip.total for clip, _ in self._clips) > _MOST_BYTES
        # Extra looks go first, so that the visits themselves fit for as long as possible.
        elif isinstance(message, Pulse) or (isinstance(message, Sighting) and not message.snapshot):
            if full := self._bytes > 0.75 * _MOST_BYTES:
                return
        else:
            full = self._bytes > _MOST_BYTES
        if full:
            known, self._lost_at = self.trouble, time.monotonic()
            if known != self.trouble:
                log.error("%s", self.trouble)
        elif isinstance(message, Preview):
            self._number(message, None)
        else:
            self._queue(message, self._spool.add(message))

    def _queue(self, message: Message, ticket: int) -> None:
        if isinstance(message, ClipPart):
            self._clips.append((message, ticket))
        else:
            self._number(message, ticket)

    def _number(self, message: Message, ticket: int | None) -> None:
        envelope = Envelope(session=self._session, number=self.first + len(self), message=message)
        body = envelope.model_dump_json().encode()
        self._messages.append((body, ticket))
        self._bytes += len(body)

    def bodies(self, start: int, stop: int) -> list[bytes]:
        """Counted from the oldest held. A piece of a clip joins when nothing else is waiting."""
        if self._clips and len(self) < 2 and self._offset < (clip := self._clips[0][0]).total:
            piece = {"offset": self._offset, "data": clip.data[self._offset : self._offset + _PART]}
            self._offset, self._last_part = self._offset + _PART, self.first + len(self)
            self._number(clip.model_copy(update=piece), None)
        return [body for body, _ in islice(self._messages, start, stop)]

    def restart_clip(self) -> None:
        """A new recogniser hasn't got the pieces that went to the last."""
        self._offset = 0

    def acknowledge(self, wanted: int) -> int:
        """Let go of all before that number. Gives how many those were."""
        count = max(0, min(wanted - self.first, len(self)))
        for _ in range(count):
            body, ticket = self._messages.popleft()
            self._bytes -= len(body)
            if ticket is not None:
                self._spool.remove(ticket)
        self.first += count
        if self._clips and self._offset >= self._clips[0][0].total and self.first > self._last_part:
            self._spool.remove(self._clips.popleft()[1])
            self._offset = 0
        return count
