"""Renders portraits walking towards a doorway camera."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

__all__ = ["ENROLLED", "RATE", "STRANGER", "Walker", "render", "two_visitors"]

ENROLLED, STRANGER = (Path(__file__).parent / name for name in ("collins.jpg", "hopper.jpg"))
RATE = 25
_WIDTH, _HEIGHT = 640, 360
_FACE_SHARE = 0.5  # of a portrait's width


@dataclass(frozen=True)
class Walker:
    portrait: np.ndarray  # with the face in the middle
    start: float
    end: float
    path: tuple[float, float]  # x at the start and at the end
    coat: tuple[int, int, int]
    widths: tuple[float, float] = (34, 100)  # of the face

    def draw(self, image: np.ndarray, position: float) -> None:
        share = (position - self.start) / (self.end - self.start)
        if not 0 <= share <= 1:
            return
        face = self.widths[0] * (self.widths[1] / self.widths[0]) ** share
        x = (
            self.path[0]
            + share * (self.path[1] - self.path[0])
            + 0.04 * face * np.sin(5 * position)
        )
        y = 105 + 0.45 * face + 0.03 * face * np.sin(10 * position)
        body = (round(x), round(y + 3.4 * face)), (round(1.35 * face), round(2.7 * face))
        cv2.ellipse(image, *body, 0, 0, 360, self.coat, -1, cv2.LINE_AA)
        height, width = self.portrait.shape[:2]
        zoom = face / (_FACE_SHARE * width)
        place = np.array([[zoom, 0, x - zoom * width / 2], [0, zoom, y - zoom * height / 2]])
        rows, columns = np.ogrid[-1 : 1 : height * 1j, -1 : 1 : width * 1j]
        oval = np.clip((1 - np.hypot(rows, 1.15 * columns)) * 8, 0, 1).astype(np.float32)
        smooth = cv2.GaussianBlur(self.portrait, (0, 0), max(0.3, 0.4 / zoom))
        head, cover = (cv2.warpAffine(part, place, image.shape[1::-1]) for part in (smooth, oval))
        image[:] = cv2.blendLinear(head, image, cover, 1 - cover)


def _hallway() -> np.ndarray:
    shade = np.linspace(1.05, 0.8, _HEIGHT)[:, None, None]
    image: np.ndarray = (np.full((_HEIGHT, _WIDTH, 3), (176, 186, 192)) * shade).astype(np.uint8)
    floor = np.array([[0, 360], [150, 270], [490, 270], [640, 360]])
    cv2.fillPoly(image, [floor], (96, 108, 122), cv2.LINE_AA)
    cv2.rectangle(image, (232, 48), (408, 270), (70, 84, 104), -1)
    for left in (242, 324):
        cv2.rectangle(image, (left, 58), (left + 74, 262), (222, 214, 200), -1)
    return image


def render(walkers: Sequence[Walker], seconds: float) -> Iterator[tuple[float, np.ndarray]]:
    hallway = _hallway()
    for position in np.arange(0, seconds, 1 / RATE).tolist():
        image = hallway.copy()
        for walker in walkers:
            walker.draw(image, position)
        yield position, image


def two_visitors(seconds: float = 6) -> Iterator[tuple[float, np.ndarray]]:
    enrolled, stranger = (np.asarray(cv2.imread(str(path))) for path in (ENROLLED, STRANGER))
    walkers = [
        Walker(stranger, 2.0, 5.2, (350, 480), (58, 40, 34)),
        Walker(enrolled, 0.6, 3.8, (290, 160), (50, 110, 215)),
    ]
    return render(walkers, seconds)
