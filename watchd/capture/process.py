"""The capture process: a thread for each of its cameras."""

import time
from functools import cache
from pathlib import Path

import cv2

from watchd import paths
from watchd.child import Child
from watchd.config import Camera
from watchd.detection.detector import Detector

from .camera import CameraThread
from .uplink import Uplink
from .watcher import FOLLOWING_THRESHOLD

__all__ = ["main"]

_HUNG_AFTER = 10.0
_LAST_WORDS = 5.0  # seconds to deliver open visits when stopping


@cache
def _detector(min_face: int, weights: Path | None) -> Detector:
    detector = Detector(min_face, FOLLOWING_THRESHOLD, weights)
    detector.warm_up()
    return detector


def main(child: Child) -> None:
    cv2.setNumThreads(1)
    uplink = Uplink(paths.socket_address(child.orders.state, "capture"))
    threads: dict[str, CameraThread] = {}

    def match_orders(cameras: dict[str, Camera]) -> None:
        for name, thread in list(threads.items()):
            if cameras.get(name) != thread.camera:
                thread.stop()
                if not thread.is_alive():
                    del threads[name]
        for name, camera in cameras.items():
            if name not in threads:
                detector = _detector(camera.min_face, child.orders.config.detection.weights)
                threads[name] = CameraThread(name, camera, detector, uplink)
                threads[name].start()

    while not child.stopping:
        match_orders(child.orders.config.cameras)
        if any(thread.crashed for thread in threads.values()):
            raise RuntimeError("a camera's thread failed")
        now = time.monotonic()
        if all(
            now - thread.progress_at < _HUNG_AFTER
            for thread in threads.values()
            if thread.is_alive()
        ):
            child.beat()
        uplink.pump(0.2)

    deadline = time.monotonic() + _LAST_WORDS
    match_orders({})
    while (threads or not uplink.drained) and time.monotonic() < deadline:
        uplink.pump(0.01)
        match_orders({})


if __name__ == "__main__":
    Child.run(main)
