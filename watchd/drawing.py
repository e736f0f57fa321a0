"""Annotated pictures and videos."""

from collections.abc import Iterable
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np

from .events import Box

__all__ = ["AMBER", "GREEN", "mark", "save_picture", "write_video"]

GREEN, AMBER = (110, 200, 70), (40, 170, 245)


def mark(
    image: np.ndarray,
    box: Box,
    label: str,
    colour: tuple[int, int, int] = GREEN,
    landmarks: Iterable[np.ndarray] = (),
) -> None:
    x, y, width, height = box
    stroke = max(2, width // 80)
    cv2.rectangle(image, (x, y), (x + width, y + height), colour, stroke)
    for point in landmarks:
        cv2.circle(image, (int(point[0]), int(point[1])), stroke, colour, -1)
    (text_width, text_height), _ = cv2.getTextSize(label, cv2.FONT_HERSHEY_SIMPLEX, stroke / 4, 1)
    top = max(0, y - text_height - 10)
    cv2.rectangle(image, (x - 1, top), (x + text_width + 8, top + text_height + 10), colour, -1)
    origin = x + 4, top + text_height + 3
    cv2.putText(
        image, label, origin, cv2.FONT_HERSHEY_SIMPLEX, stroke / 4, (20, 20, 20), 1, cv2.LINE_AA
    )


def save_picture(path: Path, image: np.ndarray) -> None:
    path.write_bytes(cv2.imencode(path.suffix, image)[1].tobytes())


def write_video(path: Path, frames: Iterable[tuple[float, np.ndarray]], rate: int = 25) -> None:
    """H.264, from BGR images and their positions in seconds."""
    with av.open(str(path.absolute()), "w") as container:
        stream = container.add_stream(
            "libx264", rate, {"preset": "ultrafast", "crf": "20", "g": str(rate)}
        )
        assert isinstance(stream, av.VideoStream)
        stream.codec_context.time_base, last = Fraction(1, 1000), -1
        for position, image in frames:
            if last < 0:
                stream.cctx.height, stream.cctx.width = (
                    max(2, side & ~1) for side in image.shape[:2]
                )
            frame = av.VideoFrame.from_ndarray(image, format="bgr24")
            frame.pts = last = max(last + 1, round(1000 * position))
            frame.time_base = Fraction(1, 1000)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
