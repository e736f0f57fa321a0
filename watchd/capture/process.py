"""The capture process: a thread for each of its cameras."""

import time
from collections.abc import Callable, Mapping
from functools import cache
from pathlib import Path

import cv2

from watchd import paths
from watchd.child import Child
from watchd.config import Camera, Config
from watchd.detection.detector import Detector

from .camera import CameraThread, FileThread
from .live_camera import LiveThread
from .uplink import Uplink
from .watcher import FOLLOWING_THRESHOLD

__all__ = ["Crew", "main"]

_HUNG_AFTER = 10.0
_LAST_WORDS = 5.0  # seconds to deliver open visits when stopping
_SMALLEST_SCOUTED = 16  # pixels; narrower faces are left to the large stream's keyframes


@cache
def _detector(min_face: int, weights: Path | None) -> Detector:
    detector = Detector(min_face, FOLLOWING_THRESHOLD, weights)
    detector.warm_up()
    return detector


class Crew:
    """The cameras' threads, on this machine or on a node."""

    def __init__(self, uplink: Uplink) -> None:
        cv2.setNumThreads(1)
        self._uplink = uplink
        self._threads: dict[str, CameraThread] = {}

    def _dismiss(self, keep: Mapping[str, Camera]) -> None:
        for name, thread in list(self._threads.items()):
            if keep.get(name) != thread.camera:
                thread.stop()
                if not thread.is_alive():
                    del self._threads[name]

    def _new_thread(self, name: str, camera: Camera, weights: Path | None) -> CameraThread:
        detector = scout = _detector(camera.min_face, weights)
        if not camera.live:
            return FileThread(name, camera, detector, self._uplink)
        if camera.substream:
            scout = _detector(max(_SMALLEST_SCOUTED, camera.min_face // 3), weights)
        return LiveThread(name, camera, detector, scout, self._uplink)

    def tend(self, config: Config, beat: Callable[[], None]) -> None:
        """Match the config and deliver for a moment. Calls `beat` unless a thread is stuck."""
        self._dismiss(config.cameras)
        for name, camera in config.cameras.items():
            old = self._threads.get(name)
            if old is None or (old.restart_at and time.monotonic() >= old.restart_at):
                thread = self._threads[name] = self._new_thread(
                    name, camera, config.detection.weights
                )
                if old:
                    thread.succeed(old)
                thread.start()
        threads, now = self._threads.values(), time.monotonic()
        if all(now - thread.progress_at < _HUNG_AFTER for thread in threads if thread.is_alive()):
            beat()
        # A file may end at any moment, and the order to stop follows.
        wait = 0.4 if all(thread.camera.live for thread in threads) else 0.04
        while time.monotonic() < now + wait / 2:
            self._uplink.pump(wait)

    @property
    def done(self) -> bool:
        """Every camera has ended and everything is delivered."""
        working = any(thread.is_alive() or thread.restart_at for thread in self._threads.values())
        return not working and self._uplink.drained

    def stop(self) -> None:
        deadline = time.monotonic() + _LAST_WORDS
        while not self.done and time.monotonic() < deadline:
            self._dismiss({})
            if not self._threads and self._uplink.unreachable:
                break
            self._uplink.pump(0.01)


def main(child: Child) -> None:
    crew = Crew(Uplink(paths.socket_address(child.orders.state, "capture")))
    while not child.stopping:
        crew.tend(child.orders.config, child.beat)
    crew.stop()


if __name__ == "__main__":
    Child.run(main)
