"""Keeps a camera connected, and hands its packets over with their time of arrival."""

import threading
import time
from dataclasses import dataclass
from queue import SimpleQueue

import av

from watchd.config import Camera

from .source import Source, SourceError

__all__ = ["Arrival", "Lost", "Receiver"]

_RETRY = 0.5
_FIRST_REFUSAL_WAIT, _LONGEST_REFUSAL_WAIT = 30.0, 900.0
_MOST_PACKETS = 300


@dataclass(slots=True)
class Arrival:
    source: Source
    packet: av.Packet  # type: ignore[type-arg]
    at: float
    after_gap: bool  # packets before this one were dropped


@dataclass(slots=True)
class Lost:
    source: Source | None  # for the consumer to close, once it has decoded what came before
    cause: str


class Receiver(threading.Thread):
    """Reading apart from decoding shows how far behind the decoder is, whatever the timestamps."""

    def __init__(self, name: str, camera: Camera) -> None:
        super().__init__(name=f"receive {name}", daemon=True)
        self._camera = camera
        self.queue: SimpleQueue[Arrival | Lost] = SimpleQueue()
        self.stopping = threading.Event()

    def run(self) -> None:
        refusal_wait = _FIRST_REFUSAL_WAIT
        while not self.stopping.is_set():
            source, cause, wait = None, "the stream ended", _RETRY
            try:
                source = Source(self._camera)
                refusal_wait = _FIRST_REFUSAL_WAIT
                self._receive(source)
            except SourceError as error:
                cause = str(error)
                if error.refused:
                    wait, refusal_wait = refusal_wait, min(2 * refusal_wait, _LONGEST_REFUSAL_WAIT)
            self.queue.put(Lost(source, cause))
            self.stopping.wait(wait)

    def _receive(self, source: Source) -> None:
        gap = False
        for packet in source.packets():
            if self.stopping.is_set():
                return
            if self.queue.qsize() >= _MOST_PACKETS:
                gap = True
            elif packet.size:
                self.queue.put(Arrival(source, packet, time.monotonic(), gap))
                gap = False
