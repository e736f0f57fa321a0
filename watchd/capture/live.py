"""Keeps a stream connected, and holds its packets until they are decoded or stale."""

import threading
import time
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass

from watchd.config import Camera

from .frame import Frame
from .source import Arrival, Source, SourceError

__all__ = ["Lost", "Stream"]

_RETRY = 0.5
_FIRST_REFUSAL_WAIT, _LONGEST_REFUSAL_WAIT = 30.0, 900.0
_MOST_PACKETS = 300
_SILENT_FOR = 7.0
_UNDECODABLE_FOR = 30.0  # some cameras send a keyframe only this seldom
_SKIP_ANALYSIS_AT, _SKIP_DECODING_AT = 0.6, 1.2  # seconds behind the camera


@dataclass(slots=True)
class Lost:
    source: Source | None  # for the consumer to close, once it is done with its packets
    cause: str


class Stream:
    """Reading apart from decoding shows how far behind the decoder is, whatever the timestamps."""

    def __init__(self, name: str, camera: Camera, stopping: threading.Event) -> None:
        self._camera, self._stopping = camera, stopping
        self._received: deque[Arrival | Lost] = deque()
        self._waiting: deque[Arrival] = deque()
        self._needs_keyframe = self._skipped = False
        self._packet_at = self._frame_at = self._given_at = time.monotonic()
        self._lost: str | None = None
        self.packets = self.dropped = 0
        self.latest: Frame | None = None
        self.thread = threading.Thread(target=self._keep_connected, name=name, daemon=True)

    def _keep_connected(self) -> None:
        refusal_wait = _FIRST_REFUSAL_WAIT
        while not self._stopping.is_set():
            source, cause, wait = None, "the stream ended", _RETRY
            try:
                source = Source(self._camera)
                refusal_wait = _FIRST_REFUSAL_WAIT
                self._receive(source)
            except SourceError as error:
                cause = str(error)
                if error.refused:
                    wait, refusal_wait = refusal_wait, min(2 * refusal_wait, _LONGEST_REFUSAL_WAIT)
            self._received.append(Lost(source, cause))
            self._stopping.wait(wait)

    def _receive(self, source: Source) -> None:
        gap = False
        for arrival in source.arrivals():
            if self._stopping.is_set():
                return
            gap = len(self._received) >= _MOST_PACKETS or (gap and not arrival.packet.is_keyframe)
            if gap:
                self.dropped += 1
            elif arrival.packet.size:
                self._received.append(arrival)

    def collect(self) -> Iterator[Arrival | Lost]:
        """What has come since the last call. A connection's end waits for its packets' turn."""
        while self._received:
            item = self._received[0]
            if isinstance(item, Lost):
                if self._waiting:
                    self._lost = self._lost or ""
                    return
                self._lost, self._needs_keyframe, self.latest = item.cause, False, None
            else:
                self.packets, self._packet_at = self.packets + 1, item.at
                self._needs_keyframe &= not item.packet.is_keyframe
                if self._needs_keyframe:
                    self.dropped += 1
                else:
                    self._waiting.append(item)
            yield self._received.popleft()

    @property
    def trouble(self) -> str | None:
        """Why it gives no pictures, if it doesn't."""
        if self._lost:
            return self._lost
        if time.monotonic() - self._packet_at > _SILENT_FOR:
            return "no video arrived in time"
        undecodable = self._packet_at - self._frame_at > _UNDECODABLE_FOR
        return "its video can't be decoded" if undecodable else None

    @property
    def can_rest(self) -> bool:
        """Not before it has shown a picture, at its end, or when keyframes are too far apart."""
        return self.latest is not None and self._lost is None and len(self._waiting) < _MOST_PACKETS

    def rest(self) -> None:
        """Decode nothing, and keep only what is needed to catch up."""
        self._frame_at = self._packet_at
        while any(item.packet.is_keyframe for item in list(self._waiting)[1:]):
            self._skip_group()

    def _skip_group(self) -> int:
        count = 1
        self._waiting.popleft()
        while self._waiting and not self._waiting[0].packet.is_keyframe:
            self._waiting.popleft()
            count += 1
        self._needs_keyframe, self._skipped = not self._waiting, True
        return count

    def frames(self, woken_at: float = 0) -> Iterator[Frame]:
        """The waiting frames that are still fresh. Delay counts only from the end of a rest."""
        while self._waiting:
            arrival, now = self._waiting[0], time.monotonic()
            behind = now - max(arrival.at, woken_at)
            if behind > _SKIP_DECODING_AT:
                self.dropped += self._skip_group()
                self._frame_at = now
                continue
            self._waiting.popleft()
            self.dropped += behind > _SKIP_ANALYSIS_AT and arrival.at > woken_at
            frames, self._skipped = arrival.source.decode(arrival, self._skipped), False
            for frame in frames:
                self.latest, self._frame_at, self._lost = frame, now, None
                # However far behind, a camera gets a look now and then.
                fresh = behind <= _SKIP_ANALYSIS_AT or now - self._given_at > _SKIP_ANALYSIS_AT
                if fresh and arrival.at > woken_at - _SKIP_ANALYSIS_AT:
                    yield frame
                    self._given_at = time.monotonic()
