"""A camera's zones as a map that can be asked about any point."""

from typing import NamedTuple

import cv2
import numpy as np

from watchd.config import Direction, Layout

__all__ = ["Place", "ZoneMap"]

_SIDE = 320


class Place(NamedTuple):
    zone: str | None
    direction: Direction | None


class ZoneMap:
    """With no zone to watch, all is watched. A zone to ignore wins over any other."""

    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self._places = [Place(None, None), Place(None, layout.direction)]
        everywhere = all(zone.ignore for zone in layout.zones.values())
        self._map = np.full((_SIDE, _SIDE), int(everywhere), np.uint8)  # 0 is ignored
        # Smaller zones are painted later, so that one inside another shows.
        outlines = {
            name: np.array(zone.points, np.float32) * _SIDE for name, zone in layout.zones.items()
        }
        for name, zone in sorted(
            layout.zones.items(),
            key=lambda item: (item[1].ignore, -cv2.contourArea(outlines[item[0]])),
        ):
            self._places.append(Place(name, zone.direction or layout.direction))
            label = 0 if zone.ignore else len(self._places) - 1
            cv2.fillPoly(self._map, [np.rint(outlines[name]).astype(np.int32)], label)
        self._cells = self._watched = np.minimum(self._map, 1)
        x, y, width, height = cv2.boundingRect(self._watched)
        self.bounds = x / _SIDE, y / _SIDE, (x + width) / _SIDE, (y + height) / _SIDE

    def cells(self, shape: tuple[int, ...]) -> np.ndarray:
        """1 where watched, on a grid of this shape."""
        if self._cells.shape != shape:
            self._cells = cv2.resize(self._watched, shape[::-1], interpolation=cv2.INTER_NEAREST)
        return self._cells

    def place(self, x: float, y: float, shape: tuple[int, ...]) -> Place | None:
        """Of a point in a frame of this shape; None where it is ignored."""
        row, column = (
            min(max(int(_SIDE * share), 0), _SIDE - 1) for share in (y / shape[0], x / shape[1])
        )
        label = self._map[row, column]
        return self._places[label] if label else None
