"""One camera's frames in, messages out: gate, detect, track, and offer the better faces."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from watchd.detection.detector import Detector, Face
from watchd.detection.pyramid import SIZE, X, Y
from watchd.events import new_visit_id
from watchd.messages import Departure, Message, Sighting, Unexplained
from watchd.quality import pose_quality

from .appearance import appearance_of
from .blindspots import Activity, ActivityWatch, LensWatch
from .fixtures import Fixtures
from .frame import Frame
from .looks import look_at
from .motion import MotionSensor
from .tracker import Observation, Track, Tracker

__all__ = ["FOLLOWING_THRESHOLD", "Watcher"]

FOLLOWING_THRESHOLD = 0.2  # the detector's; faces under 0.5 only keep a track alive
# Seconds between frames that are looked at: as a face appears, while things move, at rest.
_RUSH_GAP, _BUSY_GAP, _IDLE_GAP = 0.06, 0.095, 0.19
_SWEEP_GAP = 2.0  # between searches of the whole frame, moving or not
_EAGER_LOOKS = 40  # after this many, a lingering face is offered once a second


@dataclass
class _Report:
    """What the recogniser has been told of a track."""

    id: str
    breaks: int
    seen_time: float
    looks: int = 0
    offered_at: float = -math.inf
    best_pose: float = 0
    best_quality: float = -1
    best_frame: Frame | None = None


class Watcher:
    def __init__(self, name: str, detector: Detector) -> None:
        self._name, self._detector = name, detector
        self._motion, self._tracker, self._fixtures = MotionSensor(), Tracker(), Fixtures()
        self._activity, self.lens = ActivityWatch(), LensWatch()
        self._reports: dict[Track, _Report] = {}
        self._due = self._sweep_due = self._lens_due = -math.inf
        self.shape: tuple[int, ...] = ()
        self.scanned = 0

    @property
    def open_tracks(self) -> list[str]:
        return [report.id for report in self._reports.values()]

    def watch(self, frame: Frame, sparing: bool = False) -> Iterator[Message]:
        """`sparing` asks for few sightings, while the recogniser is behind."""
        now = frame.position
        if now < self._due:
            return
        if frame.luma.shape != self.shape:
            self._rescale(frame.luma.shape)
        motion = self._motion.sense(frame.luma)
        for track in self._tracker.expire(now):
            yield from self._close(track)
        region = self._region(now, motion.changed)
        if region:
            yield from self._follow(frame, self._detect(frame, *region), sparing)
        in_view = any(now - track.seen < 1 for track in self._reports)
        yield from self._unexplained(
            self._activity.update(frame, self._motion.cells, motion.moved, in_view)
        )
        if now >= self._lens_due:
            self._lens_due = now + 0.5
            self.lens.update(now, self._motion.detail())
        young = [track for track in self._tracker.tracks if track.hits < 4 and track.seen == now]
        if any(track.last.size > self._detector.cascade.min_face for track in young):
            self._due = now + _RUSH_GAP
        else:
            self._due = now + (
                _BUSY_GAP if young or in_view or motion.moved is not None else _IDLE_GAP
            )

    def finish(self) -> Iterator[Message]:
        """The stream has ended. Positions may start again after this."""
        for track in self._tracker.expire(math.inf):
            yield from self._close(track)
        yield from self._unexplained(self._activity.finish())
        self._motion, self._tracker, self._activity = MotionSensor(), Tracker(), ActivityWatch()
        self.lens = LensWatch()
        self._due = self._sweep_due = self._lens_due = -math.inf

    def _rescale(self, shape: tuple[int, ...]) -> None:
        if self.shape:
            down, across = shape[0] / self.shape[0], shape[1] / self.shape[1]
            for track in self._tracker.tracks:
                last = track.last
                track.last = last._replace(
                    x=last.x * across, y=last.y * down, size=last.size * math.sqrt(across * down)
                )
        self.shape, self._sweep_due = shape, -math.inf

    def _region(self, now: float, changed: np.ndarray) -> tuple[int, int, int, int] | None:
        """The part of the frame round all that changed and every face lately seen."""
        height, width = self.shape
        if now >= self._sweep_due:
            self._sweep_due = now + _SWEEP_GAP
            return 0, 0, width, height
        boxes = []
        if cv2.countNonZero(changed) >= 3:
            x, y, across, down = (v * width / changed.shape[1] for v in cv2.boundingRect(changed))
            margin = self._detector.cascade.min_face
            boxes.append((x - margin, y - margin, x + across + margin, y + down + margin))
        for track in self._tracker.tracks:
            if now - track.seen < 1 or not track.moved:
                x, y, size = track.expected(now)
                boxes.append((x - 1.5 * size, y - 1.5 * size, x + 1.5 * size, y + 1.5 * size))
        if not boxes:
            return None
        left, top = (max(0, int(min(box[side] for box in boxes))) & ~15 for side in (0, 1))
        right, bottom = (max(0, int(max(box[side] for box in boxes))) for side in (2, 3))
        return left, top, right, bottom

    def _detect(self, frame: Frame, left: int, top: int, right: int, bottom: int) -> list[Face]:
        self.scanned += 1
        faces = self._detector.detect(frame.luma[top:bottom, left:right])
        return [face.moved(left, top) for face in faces]

    def _follow(self, frame: Frame, faces: list[Face], sparing: bool) -> Iterator[Message]:
        observations = []
        for face in faces:
            x, y, size = face.window[[X, Y, SIZE]].tolist()
            score = 0 if frame.damaged else face.score
            observations.append(
                Observation(x, y, size, score, appearance_of(frame.planes, x, y, size))
            )
        for track, index in self._tracker.update(frame.position, observations).items():
            face = faces[index]
            if self._fixtures.covers(track):
                yield from self._depart(track)
            elif track in self._reports or (
                track.confirmed and face.box[2] >= self._detector.cascade.min_face
            ):
                yield from self._offer(track, frame, face, sparing)

    def _offer(self, track: Track, frame: Frame, face: Face, sparing: bool) -> Iterator[Message]:
        if track not in self._reports:
            self._reports[track] = _Report(new_visit_id(frame.time), track.breaks, frame.time)
        report = self._reports[track]
        report.seen_time = frame.time
        if track.breaks != report.breaks:
            report = self._reports[track] = _Report(report.id, track.breaks, frame.time)
        pose = pose_quality(face.landmarks, face.uncertainty, self.shape)
        # Near-equal looks are worth sending: the recogniser averages them, or checks one by another.
        wanted, share = 3 if sparing else _EAGER_LOOKS, 0.75 if report.looks < 3 else 0.92
        eager = report.looks < wanted and pose >= share * report.best_pose
        overdue = frame.position - report.offered_at >= 1
        if report.looks and (
            frame.damaged or not (eager or overdue or pose > 1.15 * report.best_pose)
        ):
            return
        look = look_at(self._detector, frame, face)
        snapshot = None if report.looks else frame.snapshot()
        report.looks += 1
        report.offered_at, report.best_pose = frame.position, max(pose, report.best_pose)
        if look.quality > report.best_quality:
            report.best_quality = look.quality
            report.best_frame = None if snapshot else frame
        yield Sighting(
            camera=self._name,
            time=frame.time,
            track=report.id,
            stretch=report.breaks,
            was_hidden=track.was_hidden,
            company=[
                other.id
                for beside, other in self._reports.items()
                if beside.seen == track.seen and beside is not track
            ],
            look=look,
            snapshot=snapshot,
        )

    def _close(self, track: Track) -> Iterator[Message]:
        self._fixtures.note(track)
        yield from self._depart(track)

    def _depart(self, track: Track) -> Iterator[Message]:
        if report := self._reports.pop(track, None):
            snapshot = report.best_frame.snapshot() if report.best_frame else None
            yield Departure(
                camera=self._name, time=report.seen_time, track=report.id, snapshot=snapshot
            )

    def _unexplained(self, activity: Activity | None) -> Iterator[Message]:
        if activity and (frame := activity.frame):
            yield Unexplained(
                camera=self._name,
                time=frame.time,
                visit=new_visit_id(frame.time),
                box=activity.box,
                position=round(frame.position, 3),
                snapshot=frame.snapshot(),
            )
