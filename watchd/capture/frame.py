"""A decoded frame: luma without a copy, colour only where it is asked for."""

from functools import cached_property

import av
import cv2
import numpy as np

__all__ = ["Frame"]

_PLANAR = ("yuv420p", "yuvj420p")
_BT709, _FULL_RANGE = 1, 2


def _yuv_to_bgr(red: float, blue: float, full_range: bool) -> np.ndarray:
    green = 1 - red - blue
    to_blue, to_red = 2 * (1 - blue), 2 * (1 - red)
    mix = np.array(
        [[1, to_blue, 0], [1, -to_blue * blue / green, -to_red * red / green], [1, 0, to_red]]
    )
    if not full_range:
        mix *= 255 / np.array([219, 224, 224])
    return np.column_stack([mix, -mix @ [0 if full_range else 16, 128, 128]])


class Frame:
    def __init__(self, picture: av.VideoFrame, position: float, time: float, damaged: bool) -> None:
        """`position` is in seconds of the stream, and `time` is the machine's uptime."""
        self._picture = picture
        self.position, self.time, self.damaged = position, time, damaged

    @cached_property
    def _planar(self) -> av.VideoFrame:
        picture = self._picture
        return (
            picture
            if picture.format.name in _PLANAR
            else picture.reformat(format="yuv420p", threads=1)
        )

    @cached_property
    def planes(self) -> list[np.ndarray]:
        """Y, U and V, upright. U and V are half size."""
        turns = round(self._picture.rotation / 90) % 4
        planes = [
            np.ndarray((plane.height, plane.width), np.uint8, plane, strides=(plane.line_size, 1))  # type: ignore[arg-type]
            for plane in self._planar.planes
        ]
        return (
            [np.ascontiguousarray(np.rot90(plane, turns)) for plane in planes] if turns else planes
        )

    @property
    def luma(self) -> np.ndarray:
        return self.planes[0]

    def share(self, x: float, y: float) -> tuple[float, float]:
        """A point in shares of the picture's width and height."""
        return x / self.luma.shape[1], y / self.luma.shape[0]

    def bgr(
        self, left: int, top: int, right: int, bottom: int, longest: int = 1 << 16
    ) -> np.ndarray:
        """A region in colour, at most `longest` pixels on a side. `left` and `top` are even."""
        luma = self.luma[top:bottom, left:right]
        while max(luma.shape) >= 2 * longest and min(luma.shape) > 1:
            luma = cv2.resize(luma, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        zoom = min(1, longest / max(luma.shape))
        size = max(1, round(luma.shape[1] * zoom)), max(1, round(luma.shape[0] * zoom))
        halves = slice(top // 2, (bottom + 1) // 2), slice(left // 2, (right + 1) // 2)
        parts = [
            cv2.resize(part, size)
            for part in (luma, self.planes[1][halves], self.planes[2][halves])
        ]
        planar = self._planar
        weights = (0.2126, 0.0722) if planar.colorspace == _BT709 else (0.299, 0.114)
        full_range = planar.color_range == _FULL_RANGE or planar.format.name == "yuvj420p"
        return cv2.transform(cv2.merge(parts), _yuv_to_bgr(*weights, full_range))

    def whole(self, longest: int = 1 << 16) -> np.ndarray:
        return self.bgr(0, 0, self.luma.shape[1], self.luma.shape[0], longest)

    def snapshot(self) -> bytes:
        """The frame as a JPEG for people to look at."""
        return cv2.imencode(".jpg", self.whole(960), [cv2.IMWRITE_JPEG_QUALITY, 80])[1].tobytes()
