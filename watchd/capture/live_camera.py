"""The thread for a live camera, with one stream or two."""

import logging
import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from watchd.config import Camera
from watchd.detection.detector import Detector

from .camera import CameraThread
from .live import Lost, Stream
from .standby import Standby
from .uplink import Uplink
from .watcher import Watcher

__all__ = ["LiveThread"]

log = logging.getLogger(__name__)

_SHORTEST_NAP, _LONGEST_NAP = 0.015, 0.2
_OVERLOADED_FOR = 5.0
_CORES, _QUEUE = threading.Semaphore(len(os.sched_getaffinity(0))), threading.Lock()


@contextmanager
def _turn() -> Iterator[None]:
    """With every camera running at once, an overload would leave the recogniser no CPU."""
    with _QUEUE:  # a semaphore alone lets newcomers jump those who wait
        _CORES.acquire()
    try:
        yield
    finally:
        _CORES.release()


class LiveThread(CameraThread):
    def __init__(
        self, name: str, camera: Camera, detector: Detector, scout: Detector, uplink: Uplink
    ) -> None:
        """`scout` searches the substream, if there is one."""
        super().__init__(name, camera, detector, uplink)
        self._main = Stream(name, camera, self._stopping)
        self._small = Stream(name, second, self._stopping) if (second := camera.second) else None
        self._scout, self._standby = Watcher(name, scout, reporting=False), Standby()
        self._small_trouble: str | None = None
        self._newest = 0.0  # the main stream's position, decoded or not
        self._resting, self._woken_at, self._overloaded_until = False, 0.0, 0.0

    def _read(self) -> None:
        streams = [stream for stream in (self._main, self._small) if stream]
        for stream in streams:
            stream.thread.start()
        nap = _SHORTEST_NAP
        # Frames that come before the next is due are decoded in one go, which is cheaper.
        while not self._stopping.wait(min(max(nap, _SHORTEST_NAP), _LONGEST_NAP)):
            if not (all(stream.thread.is_alive() for stream in streams) or self._stopping.is_set()):
                raise RuntimeError("a stream's thread failed")
            started = time.monotonic()
            with _turn():
                self._collect_main()
                if self._small and self._collect_small(self._small):
                    nap = self._watch_both(self._small)
                else:
                    nap = self._watch_main()
            nap -= time.monotonic() - started
            if trouble := self._main.trouble:
                if self._health.state != "offline":
                    self._finish()
                self._become("offline", trouble)
                nap = _LONGEST_NAP
            self._count(sum(stream.dropped for stream in streams))
            self._tick()
        self._finish()
        self._become("finished")

    def _count(self, dropped: int) -> None:
        health, now = self._health, time.monotonic()
        if dropped > health.dropped:
            self._overloaded_until = now + _OVERLOADED_FOR
        health.frames, health.dropped = self._main.packets, dropped
        health.overloaded = now < self._overloaded_until

    def _collect_main(self) -> None:
        for item in self._main.collect():
            if isinstance(item, Lost):
                self._finish()
                self._become("offline", item.cause)
                if item.source:
                    item.source.close()
                continue
            self._newest = item.position
            self._record(item)
            if item.packet.is_keyframe:
                self._standby.keyframe(time.monotonic())

    def _collect_small(self, small: Stream) -> bool:
        """Whether the substream can be relied on."""
        for item in small.collect():
            if isinstance(item, Lost):
                self._analyse(self._scout.finish())
                if item.source:
                    item.source.close()
        if small.latest is None:
            list(small.frames())
        if small.trouble != self._small_trouble:
            self._small_trouble = self._health.substream = small.trouble
            if small.trouble:
                log.warning("%s: watching without its substream: %s", self.name, small.trouble)
        if small.trouble:
            list(small.frames())
        return small.latest is not None and not small.trouble

    def _rest(self, resting: bool) -> None:
        """Whether the main stream goes undecoded."""
        if self._resting:
            self._main.rest()
            if not resting:
                self._woken_at = time.monotonic()
        self._resting = resting

    def _watch_main(self) -> float:
        """Gives the seconds until a frame is next due."""
        self._rest(False)
        for frame in self._main.frames(self._woken_at):
            self._watch_alone(frame)
        self._preview(self._main.latest)
        return self._watcher.due - self._main.latest.position if self._main.latest else 0.05

    def _watch_both(self, small: Stream) -> float:
        main, watcher = self._main, self._watcher
        self._watch_small(small)
        self._rest(main.can_rest and not self._standby.awake(time.monotonic()))
        if self._resting:
            self._analyse(watcher.follower.expire(self._newest))
            self._preview(small.latest, marked=False)
            return self._scout.due - small.latest.position if small.latest else 0
        for frame in main.frames(self._woken_at):
            if frame.position >= watcher.due:
                sights = watcher.follower.sights
                self._analyse(watcher.watch(frame, self._uplink.congested))
                if watcher.follower.sights > sights:
                    self._standby.face(time.monotonic())
        self._preview(main.latest)
        return min(0.1, watcher.due - main.latest.position) if main.latest else 0.05

    def _watch_small(self, small: Stream) -> None:
        scout, standby = self._scout, self._standby
        scout.zones = self._watcher.zones
        for frame in small.frames():
            if frame.position < scout.due:
                continue
            sights, stirs, now = scout.follower.sights, scout.stirs, time.monotonic()
            self._analyse(scout.watch(frame, search=not standby.following(now)))
            in_view = self._watcher.follower.in_view(self._newest)
            self._analyse(scout.check_blind_spots(frame, in_view))
            if scout.follower.sights > sights:
                standby.hint(now)
            if scout.stirs > stirs:
                standby.movement(now)
            if self._main.latest and not self._main.trouble:
                self._report_lens(scout)
