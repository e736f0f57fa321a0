"""What moved, whether it was a thing or only the light, and whether the lens sees anything."""

from typing import NamedTuple

import cv2
import numpy as np

from watchd.zones import ZoneMap

__all__ = ["Motion", "MotionSensor", "pattern_change"]

_CELLS = 80  # along the longer side
_CHANGE = 5  # grey levels in a cell
_LOG = np.log(np.arange(256, dtype=np.float32) + 12)  # the offset quiets noise in the dark
_SHAPE_CHANGE = 0.07


class Motion(NamedTuple):
    changed: np.ndarray  # cells of uint8, 1 where the brightness changed
    moved: np.ndarray | None  # 1 where the pattern changed too, which light alone doesn't do


def pattern_change(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """1 in the cells whose brightness changed unlike their neighbours'."""
    ratio = cv2.LUT(after, _LOG) - cv2.LUT(before, _LOG)
    return np.asarray(np.abs(ratio - cv2.blur(ratio, (7, 7))) > _SHAPE_CHANGE).view(np.uint8)


class MotionSensor:
    def __init__(self) -> None:
        self._reference: np.ndarray | None = None
        self.cells: np.ndarray = np.zeros((1, 1), np.uint8)
        self._previous = self.cells

    def sense(self, luma: np.ndarray, zones: ZoneMap) -> Motion:
        scale = _CELLS / max(luma.shape)
        columns, rows = max(1, round(luma.shape[1] * scale)), max(1, round(luma.shape[0] * scale))
        # Sixteen samples a cell average the noise out without reading the whole frame.
        cells = cv2.resize(luma, (4 * columns, 4 * rows), interpolation=cv2.INTER_NEAREST)
        for _ in range(2):
            cells = cv2.resize(cells, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        self._previous, self.cells = self.cells, cells
        if self._reference is None or self._reference.shape != cells.shape:
            self._reference = cells.copy()
            return Motion(zones.cells(cells.shape), None)
        # A cell keeps its reference until it changes, so the slowest movement adds up.
        difference = cv2.absdiff(cells, self._reference)
        changed = zones.cells(cells.shape) & (difference > _CHANGE)
        count = cv2.countNonZero(changed)
        if count:
            cv2.copyTo(cells, changed, self._reference)
        if count < 8:
            return Motion(changed, None)
        return Motion(changed, pattern_change(self._previous, cells) & changed)

    def detail(self) -> float:
        """The contrast, in grey levels, of the strongest edges in the last frame."""
        edges = cv2.absdiff(self.cells, cv2.blur(self.cells, (5, 5))).ravel()
        rank = int(0.98 * (len(edges) - 1))
        return float(np.partition(edges, rank)[rank])
