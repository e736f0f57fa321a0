"""`watchd doctor` on a camera: its video, and the size of its faces."""

import statistics
from collections.abc import Iterator
from contextlib import closing
from itertools import takewhile

from watchd.capture.source import read_frames
from watchd.config import Camera
from watchd.detection.detector import Detector
from watchd.errors import WatchdError
from watchd.health import Status

from .finding import Finding
from .setup import try_camera

__all__ = ["check_camera"]

_GOOD_FACE = 60  # pixels wide
_WATCH_FOR = 3.0


def _watch(camera: Camera) -> tuple[str, list[int]]:
    """The picture's size, and the widest face in each of a few frames."""
    detector, size, widths, due = Detector(min_face=20), None, [], 0.0
    detector.warm_up()
    with closing(read_frames(camera)) as frames:
        for frame in takewhile(
            lambda frame: frame.position < (30 if not camera.live else _WATCH_FOR), frames
        ):
            if frame.position >= due:
                due, size = frame.position + 0.3, f"{frame.luma.shape[1]}x{frame.luma.shape[0]}"
                if sure := [
                    face.box[2] for face in detector.detect(frame.luma) if face.score > 0.9
                ]:
                    widths.append(max(sure))
    if size is None:
        raise WatchdError("it sent no video")
    return size, sorted(widths)[len(widths) // 2 :]  # people approach, and the nearer looks count


def check_camera(
    name: str, camera: Camera, status: Status | None, past: list[int]
) -> Iterator[Finding]:
    subject, health = f"camera {name}", status and status.cameras.get(name)
    try:
        # A device has one reader at a time, and a second wrong login could lock the account.
        if health and health.state in ("offline", "obscured"):
            raise WatchdError(health.detail or health.state)
        busy = health and health.size and (camera.kind == "device" or past)
        size, seen = (
            ("x".join(map(str, health.size or ())), []) if busy and health else _watch(camera)
        )
    except WatchdError as error:
        yield Finding(
            "FAIL",
            subject,
            str(error),
            "check the camera's power and network, and its url and login in the config",
        )
        return
    yield Finding("ok", subject, f"video at {size}")
    try:
        if second := camera.second:
            yield Finding("ok", subject, f"substream at {try_camera(second)}")
    except WatchdError as error:
        yield Finding("FAIL", subject, f"substream: {error}", "check its `substream` URL")
    if not (widths := past or seen):
        yield Finding(
            "warn",
            subject,
            "no face seen yet, so their size is unknown",
            "stand at the entrance and run this again",
        )
    elif (width := statistics.median_low(widths)) < (good := max(_GOOD_FACE, camera.min_face)):
        remedy = f"move the camera closer, zoom in or use a larger stream: aim for {good} px"
        yield Finding(
            "FAIL" if width < camera.min_face else "warn",
            subject,
            f"faces are too small, about {width} px wide",
            remedy,
        )
    else:
        yield Finding("ok", subject, f"faces are large enough, about {width} px wide")
