"""Two things that a face detector can't report: a blinded lens, and a visitor with no face."""

from dataclasses import dataclass

import cv2
import numpy as np

from watchd.events import Box

from .frame import Frame

__all__ = ["Activity", "ActivityWatch", "LensWatch"]

_BLIND_FOR = 3.0
_QUIET_FOR = 2.0  # seconds without movement that end an activity
_LONGEST = 30.0  # an activity is reported by now, though it goes on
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
    started: float
    last: float
    moving_for: float = 0
    peak: float = 0
    frame: Frame | None = None  # when most was moving
    box: Box = (0, 0, 0, 0)
    settled: bool = False  # a face explained it, or it has been reported


class ActivityWatch:
    def __init__(self) -> None:
        self._activity: Activity | None = None
        self._last_position = 0.0

    def update(self, frame: Frame, moved: np.ndarray | None, face_in_view: bool) -> Activity | None:
        """Gives an activity once it is clear that no face goes with it."""
        now, activity = frame.position, self._activity
        elapsed, self._last_position = min(now - self._last_position, 0.25), now
        share = 0.0 if moved is None or frame.damaged else cv2.countNonZero(moved) / moved.size
        if moved is not None and share >= _LEAST_SHARE:
            activity = self._activity = activity or Activity(now, now)
            activity.last = now
            activity.moving_for += elapsed
            if share > activity.peak:
                scale = frame.luma.shape[1] / moved.shape[1]
                x, y, width, height = (round(value * scale) for value in cv2.boundingRect(moved))
                activity.peak, activity.frame, activity.box = share, frame, (x, y, width, height)
        if activity is None:
            return None
        activity.settled |= face_in_view
        if now - activity.last >= _QUIET_FOR:
            return self.finish()
        return self._report(activity) if now - activity.started >= _LONGEST else None

    def finish(self) -> Activity | None:
        activity, self._activity = self._activity, None
        return self._report(activity) if activity else None

    @staticmethod
    def _report(activity: Activity) -> Activity | None:
        if activity.settled or activity.moving_for < _LEAST_TIME or activity.peak < _LEAST_PEAK:
            return None
        activity.settled = True
        return activity
