"""One stream's frames in, messages out: decides when and where to look for faces."""

import math
from collections.abc import Iterator

import cv2
import numpy as np

from watchd.config import Layout
from watchd.detection.detector import Detector, Face
from watchd.detection.pyramid import X, Y
from watchd.events import new_visit_id
from watchd.messages import Message, Unexplained
from watchd.zones import Place, ZoneMap

from .blindspots import Activity, ActivityWatch, LensWatch
from .follower import Follower
from .frame import Frame
from .motion import MotionSensor
from .tracker import Tracker

__all__ = ["FOLLOWING_THRESHOLD", "Watcher"]

FOLLOWING_THRESHOLD = 0.2  # the detector's; faces under 0.5 only keep a track alive
# Seconds between frames that are looked at: as a face appears, while things move, at rest.
_RUSH_GAP, _BUSY_GAP, _IDLE_GAP = 0.06, 0.095, 0.19
_SWEEP_GAP = 2.0  # between searches of the whole frame, moving or not
_STILL_SWEEP_GAP = 10.0  # the same, when nothing has changed since the last

Region = tuple[int, int, int, int]  # left, top, right, bottom


class Watcher:
    def __init__(self, name: str, detector: Detector, reporting: bool = True) -> None:
        self._name, self._detector = name, detector
        self.follower, self.zones = Follower(name, detector, reporting), ZoneMap(Layout())
        self.shape: tuple[int, ...] = ()
        self.scanned = self.stirs = 0  # counts of frames searched, and of those with movement
        self._start_afresh()

    def _start_afresh(self) -> None:
        self.follower.tracker, self._motion = Tracker(), MotionSensor()
        self._activity, self.lens = ActivityWatch(), LensWatch()
        self._moved: np.ndarray | None = None
        self.due = self._swept = self._lens_due = -math.inf
        self._changed_since_sweep = True

    def watch(self, frame: Frame, sparing: bool = False, search: bool = True) -> Iterator[Message]:
        """Look at a frame that is `due`. `sparing` asks for few sightings."""
        now, follower = frame.position, self.follower
        if frame.luma.shape != self.shape:
            self._rescale(frame.luma.shape)
        changed, self._moved = self._motion.sense(frame.luma, self.zones)
        self.stirs += self._moved is not None
        yield from follower.expire(now)
        if search and (region := self._region(now, changed)):
            yield from follower.follow(frame, self._detect(frame, *region), sparing)
        young = [track for track in follower.tracker.tracks if track.hits < 4 and track.seen == now]
        if any(track.last.size > self._detector.cascade.min_face for track in young):
            self.due = now + _RUSH_GAP
        elif young or follower.in_view(now) or self._moved is not None:
            self.due = now + _BUSY_GAP
        else:
            self.due = now + _IDLE_GAP

    def check_blind_spots(self, frame: Frame, face_in_view: bool) -> Iterator[Message]:
        """For the frame just watched."""
        if frame.position >= self._lens_due:
            self._lens_due = frame.position + 0.5
            self.lens.update(frame.position, self._motion.detail())
        cells = self._motion.cells
        return self._unexplained(self._activity.update(frame, cells, self._moved, face_in_view))

    def finish(self) -> Iterator[Message]:
        """The stream has ended. Positions may start again after this."""
        yield from self.follower.expire(math.inf)
        yield from self._unexplained(self._activity.finish())
        self._start_afresh()

    def _rescale(self, shape: tuple[int, ...]) -> None:
        if self.shape:
            down, across = shape[0] / self.shape[0], shape[1] / self.shape[1]
            for track in self.follower.tracker.tracks:
                last = track.last
                track.last = last._replace(
                    x=last.x * across, y=last.y * down, size=last.size * math.sqrt(across * down)
                )
        self.shape, self._swept = shape, -math.inf

    def _region(self, now: float, changed: np.ndarray) -> Region | None:
        """The watched part of the frame round all that changed and every face lately seen."""
        (height, width), margin = self.shape, self._detector.cascade.min_face
        changes = cv2.countNonZero(changed)
        self._changed_since_sweep |= changes > 0
        boxes: list[tuple[float, ...]] = []
        if now - self._swept >= (_SWEEP_GAP if self._changed_since_sweep else _STILL_SWEEP_GAP):
            self._swept, self._changed_since_sweep = now, False
            boxes.append((0, 0, width, height))
        elif changes >= 3:
            x, y, across, down = (v * width / changed.shape[1] for v in cv2.boundingRect(changed))
            boxes.append((x - margin, y - margin, x + across + margin, y + down + margin))
        for track in self.follower.tracker.tracks:
            if now - track.seen < 1 or not track.moved:
                x, y, size = track.expected(now)
                boxes.append((x - 1.5 * size, y - 1.5 * size, x + 1.5 * size, y + 1.5 * size))
        if not boxes:
            return None
        # A face whose middle is in a zone may reach out of it.
        limits = np.multiply(self.zones.bounds, (width, height) * 2)
        spans = np.array(boxes)
        left, top = np.maximum(spans[:, :2].min(axis=0), limits[:2] - margin).clip(0).astype(int)
        right, bottom = np.minimum(spans[:, 2:].max(axis=0), limits[2:] + margin).astype(int)
        if not limits[2] or right <= left or bottom <= top:
            return None
        return int(left) & ~15, int(top) & ~15, int(right), int(bottom)

    def _detect(
        self, frame: Frame, left: int, top: int, right: int, bottom: int
    ) -> list[tuple[Face, Place]]:
        self.scanned += 1
        found = self._detector.detect(frame.luma[top:bottom, left:right])
        faces = [face.moved(left, top) for face in found]
        places = (self.zones.place(face.window[X], face.window[Y], self.shape) for face in faces)
        return [(face, place) for face, place in zip(faces, places, strict=True) if place]

    def _unexplained(self, activity: Activity | None) -> Iterator[Message]:
        if activity and (frame := activity.frame):
            x, y, width, height = activity.box
            yield Unexplained(
                camera=self._name,
                time=frame.time,
                visit=new_visit_id(),
                box=activity.box,
                centre=frame.share(x + width / 2, y + height / 2),
                position=round(frame.position, 3),
                snapshot=frame.snapshot(),
            )
