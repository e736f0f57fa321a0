"""Two things that a face detector can't report: a blinded lens, and a visitor with no face."""

from collections import deque
from dataclasses import dataclass

import cv2
import numpy as np

from watchd.events import Box

from .frame import Frame
from .motion import pattern_change

__all__ = ["Activity", "ActivityWatch", "LensWatch"]

_BLIND_FOR = 3.0
_QUIET_FOR = 2.0  # seconds without movement that end an activity
_LONGEST = 30.0  # an activity is reported by now, though it goes on
_SCENERY_AFTER = 45.0  # seconds of stillness; it was a parcel, or a door left open
_LEAST_SHARE = 0.006  # of the picture moving
_LEAST_PEAK = 0.015
_LEAST_TIME = 0.7  # seconds of movement; a light or an infrared filter switches faster


class LensWatch:
    def __init__(self) -> None:
        self.obscured = False
        self._usual = 0.0
        self._clear_at: float | None = None

    def update(self, position: float, detail: float) -> None:
        if self._clear_at is None or detail > max(2.0, min(5.0, 0.2 * self._usual)) + self.obscured:
            self._clear_at = position
            self._usual += 0.05 * (detail - self._usual)
        self.obscured = position - self._clear_at >= _BLIND_FOR


@dataclass
class Activity:
    """One spell of movement."""

    started: float
    last: float
    moving_for: float = 0
    peak: float = 0
    frame: Frame | None = None  # when most was moving
    box: Box = (0, 0, 0, 0)
    settled: bool = False  # a face explained it, or it has been reported


@dataclass
class _Stay:
    """Someone, or something, that an activity left in the picture."""

    empty: np.ndarray  # the scene without it
    share: float
    peak: float  # of the movement that brought it
    until: float


def _share(mask: np.ndarray) -> float:
    return cv2.countNonZero(mask) / mask.size


class ActivityWatch:
    """Coming in, standing a while and leaving make one report, not two."""

    def __init__(self) -> None:
        self._activity: Activity | None = None
        self._stay: _Stay | None = None
        self._scenes: deque[np.ndarray] = deque(maxlen=4)  # at rest; the newest may show a foot
        self._cells = np.zeros((1, 1), np.uint8)
        self._last_position = 0.0

    def update(
        self, frame: Frame, cells: np.ndarray, moved: np.ndarray | None, face_in_view: bool
    ) -> Activity | None:
        """Gives an activity once it is clear that no face goes with it."""
        if cells.shape != self._cells.shape:
            self._scenes.clear()
            self._scenes.append(cells)
            self._stay = None
        now, activity, self._cells = frame.position, self._activity, cells
        elapsed, self._last_position = min(now - self._last_position, 0.25), now
        if moved is not None and not frame.damaged and (share := _share(moved)) >= _LEAST_SHARE:
            activity = self._activity = activity or Activity(now, now)
            activity.last = now
            activity.moving_for += elapsed
            if share > activity.peak:
                scale = frame.luma.shape[1] / moved.shape[1]
                x, y, width, height = (round(value * scale) for value in cv2.boundingRect(moved))
                activity.peak, activity.frame, activity.box = share, frame, (x, y, width, height)
        if activity is None:
            self._scenes.append(cells)
            return None
        activity.settled |= face_in_view
        if now - activity.last >= _QUIET_FOR:
            return self.finish()
        overdue = now - activity.started >= _LONGEST and self._stay is None
        return self._report(activity) if overdue else None

    def finish(self) -> Activity | None:
        activity, self._activity = self._activity, None
        if activity is None:
            return None
        stay = self._stay if self._stay and activity.started < self._stay.until else None
        empty = stay.empty if stay else self._scenes[0]
        share = _share(pattern_change(empty, self._cells))
        if stay:
            unmoved = _share(pattern_change(self._scenes[0], self._cells)) < _LEAST_SHARE
            passer_by = unmoved and activity.peak > stay.peak / 2
            activity.settled |= not (passer_by or share > 1.6 * stay.share)
        self._stay = None
        # A change too brief to be a person, such as a lamp's, leaves nobody behind.
        if share >= _LEAST_PEAK and (stay or activity.moving_for >= _LEAST_TIME):
            peak = max(activity.peak, stay.peak if stay else 0)
            self._stay = _Stay(empty, share, peak, activity.last + _SCENERY_AFTER)
        self._scenes.clear()
        self._scenes.append(self._cells)
        return self._report(activity)

    @staticmethod
    def _report(activity: Activity) -> Activity | None:
        if activity.settled or activity.moving_for < _LEAST_TIME or activity.peak < _LEAST_PEAK:
            return None
        activity.settled = True
        return activity
