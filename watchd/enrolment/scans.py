"""Scanned pages: where the print is, and second prints of a portrait, such as a card's ghost."""

from typing import NamedTuple

import cv2
import numpy as np

from watchd.alignment import align
from watchd.detection.detector import Face

from .sharpness import band

__all__ = ["printed_area", "without_ghosts"]

_MOST_PRINTS = 24  # more faces than this are a crowd
_SAME_PICTURE = 0.92  # correlation, which two people hardly reach even in one studio
_FAINT = 0.85  # enough for a lighter print. Of LFW's training people, no two were over 0.81.
_OVERPRINTED = 0.65  # enough for one that is also much smaller
_SLACK = 4  # pixels by which two prints' crops may be out of line
_PAPER, _MARK = 200, 12  # the least grey level of paper, and how much darker print is


def printed_area(image: np.ndarray) -> tuple[int, int, int, int]:
    """The box round all that isn't blank paper, whose middle is the one that a subject is near."""
    grey = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)
    if (paper := np.median(grey[::8, ::8])) >= _PAPER:
        # Dust and the shadow of the page's edge are thin.
        marks = cv2.erode((grey < paper - _MARK).astype(np.uint8), np.ones((9, 9), np.uint8))
        left, top, width, height = cv2.boundingRect(marks)
        if 0 < 2 * width * height < grey.size:
            return left, top, width, height
    return 0, 0, grey.shape[1], grey.shape[0]


class _Print(NamedTuple):
    face: Face
    detail: np.ndarray
    ink: float  # how far below white its darkest parts are

    def is_ghost_of(self, other: "_Print") -> bool:
        middle = self.detail[_SLACK:-_SLACK, _SLACK:-_SLACK]
        likeness = cv2.matchTemplate(other.detail, middle, cv2.TM_CCOEFF_NORMED).max()
        size, ink = self.face.box[2] / other.face.box[2], self.ink / max(other.ink, 1)
        if ink >= 0.9 or size >= 1.1:
            return bool(likeness >= _SAME_PICTURE)
        return bool(likeness >= (_OVERPRINTED if size < 0.75 else _FAINT))


def without_ghosts(image: np.ndarray, faces: list[Face]) -> list[Face]:
    """The faces, less each that is a copy of a better one. Being pale is not enough."""
    if not 1 < len(faces) <= _MOST_PRINTS:
        return faces
    prints = []
    for face in faces:
        crop = align(image, face.landmarks)
        plain = cv2.medianBlur(crop, 7)  # without the text that is printed over it
        prints.append(_Print(face, band(plain, 2, 6), 255 - float(np.quantile(plain, 0.02))))
    kept: list[_Print] = []
    for candidate in sorted(prints, key=lambda each: -each.face.box[2] * each.ink):
        if not any(candidate.is_ghost_of(better) for better in kept):
            kept.append(candidate)
    return [each.face for each in kept]
