"""Follows one camera's faces, and offers the recogniser the better looks at each."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from watchd.detection.detector import Detector, Face
from watchd.detection.pyramid import SIZE, X, Y
from watchd.events import new_visit_id
from watchd.messages import Departure, Look, Marker, Message, Sighting
from watchd.quality import LARGE_FACE, clarity, pose_quality
from watchd.zones import Place

from .appearance import appearance_of
from .fixtures import Fixtures
from .frame import Frame
from .looks import look_at
from .tracker import Observation, Track, Tracker

__all__ = ["Follower"]

_NEARLY = 0.95  # of `min_face`; a measured width is about this unsure
_CLEAR = 0.78  # the clarity under which a face is faint
_FAINT_FOR = 0.8  # seconds that a faint face in company must last
_EAGER_LOOKS = 40  # after this many, a lingering face is offered once a second


@dataclass
class _Report:
    """What the recogniser has been told of a track."""

    id: str
    breaks: int
    seen_time: float
    place: Place
    looks: int = 0
    offered_at: float = -math.inf
    best_pose: float = 0
    best: Look | None = None
    best_frame: Frame | None = None


class Follower:
    def __init__(self, name: str, detector: Detector, reporting: bool) -> None:
        """Without `reporting` it only notes that there are faces."""
        self._name, self._detector, self._reporting = name, detector, reporting
        self.tracker, self._fixtures = Tracker(), Fixtures()
        self._reports: dict[Track, _Report] = {}
        self.every_look = False
        self.sights = 0  # counts the frames that showed a likely visitor

    @property
    def open_tracks(self) -> list[str]:
        return [report.id for report in self._reports.values()]

    def in_view(self, now: float) -> bool:
        return any(now - track.seen < 1 for track in self._reports)

    def markers(self, now: float, shape: tuple[int, ...]) -> list[Marker]:
        markers = []
        for track, report in self._reports.items():
            if now - track.seen < 0.4:
                x, y, size = track.expected(now)
                across, down = 0.9 * size / shape[1], 1.15 * size / shape[0]
                box = x / shape[1] - across / 2, y / shape[0] - down / 2, across, down
                markers.append(Marker(track=report.id, box=box))
        return markers

    def follow(
        self, frame: Frame, faces: list[tuple[Face, Place]], sparing: bool
    ) -> Iterator[Message]:
        observations = []
        for face, _ in faces:
            x, y, size = face.window[[X, Y, SIZE]].tolist()
            score = 0 if frame.damaged else face.score
            looks = appearance_of(frame.planes, x, y, size)
            observations.append(Observation(x, y, size, score, looks))
        for track, index in self.tracker.update(frame.position, observations).items():
            face, place = faces[index]
            if self._fixtures.covers(track):
                yield from self._depart(track)
                continue
            self.sights += self._reporting or track.hits > 1
            if track in self._reports or self._is_visitor(track, face, len(faces) > 1):
                yield from self._offer(track, frame, face, place, sparing)

    def _is_visitor(self, track: Track, face: Face, in_company: bool) -> bool:
        if face.box[2] < _NEARLY * self._detector.cascade.min_face:
            return False
        track.wide_since = min(track.wide_since, track.seen)
        # A faint face beside others may be a reflection in the door, which soon passes.
        doubtful = in_company and clarity(face.landmarks, face.uncertainty) < _CLEAR
        lasting = track.seen - track.wide_since >= _FAINT_FOR
        return self._reporting and track.confirmed and (lasting or not doubtful)

    def _offer(
        self, track: Track, frame: Frame, face: Face, place: Place, sparing: bool
    ) -> Iterator[Message]:
        report = self._reports.get(track)
        if report is None or report.breaks != track.breaks:
            identity = report.id if report else new_visit_id()
            report = self._reports[track] = _Report(identity, track.breaks, frame.time, place)
        report.seen_time = frame.time
        pose = pose_quality(face.landmarks, face.uncertainty, frame.luma.shape)
        # Near-equal looks are worth sending: they get averaged, or one checks another.
        wanted = (
            3 if sparing or (face.box[2] >= LARGE_FACE and not self.every_look) else _EAGER_LOOKS
        )
        share = 0.75 if report.looks < 3 else 0.92
        eager = report.looks < wanted and pose >= share * report.best_pose
        overdue = frame.position - report.offered_at >= 1 or place != report.place
        better = pose > 1.15 * report.best_pose
        if report.looks and (frame.damaged or not (eager or overdue or better)):
            return
        look = look_at(self._detector, frame, face)
        snapshot = None if report.looks else frame.snapshot()
        report.looks, report.place = report.looks + 1, place
        report.offered_at, report.best_pose = frame.position, max(pose, report.best_pose)
        if look.outshines(report.best):
            report.best = look
            report.best_frame = None if snapshot else frame
        beside = (other for other in self._reports if other.seen == track.seen)
        yield Sighting(
            camera=self._name,
            time=frame.time,
            track=report.id,
            stretch=report.breaks,
            was_hidden=track.was_hidden,
            company=[self._reports[other].id for other in beside if other is not track],
            look=look,
            centre=frame.share(*face.window[[X, Y]].tolist()),
            zone=place.zone,
            direction=place.direction,
            snapshot=snapshot,
        )

    def expire(self, position: float) -> Iterator[Message]:
        for track in self.tracker.expire(position):
            self._fixtures.note(track)
            yield from self._depart(track)

    def abandon(self) -> None:
        """With no more said of them, the recogniser ends the open visits."""
        self._reports.clear()

    def _depart(self, track: Track) -> Iterator[Message]:
        if report := self._reports.pop(track, None):
            snapshot = report.best_frame.snapshot() if report.best_frame else None
            yield Departure(
                camera=self._name, time=report.seen_time, track=report.id, snapshot=snapshot
            )
