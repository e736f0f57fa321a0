"""Second prints of a portrait: an ID card's pale ghost, or a sheet of passport photos."""

from typing import NamedTuple

import cv2
import numpy as np

from watchd.alignment import align
from watchd.detection.detector import Face

from .sharpness import band

__all__ = ["without_ghosts"]

_MOST_PRINTS = 24  # more faces than this are a crowd
_SAME_PICTURE = 0.92  # correlation, which two people don't reach even in one studio
_PALE = 0.6  # of the other print's depth below white
_SLACK = 4  # pixels by which two prints' crops may be out of line


class _Print(NamedTuple):
    face: Face
    detail: np.ndarray
    ink: float  # how far below white its darkest parts are

    def is_ghost_of(self, other: "_Print") -> bool:
        middle = self.detail[_SLACK:-_SLACK, _SLACK:-_SLACK]
        likeness = cv2.matchTemplate(other.detail, middle, cv2.TM_CCOEFF_NORMED).max()
        paler = self.ink < _PALE * other.ink and self.face.box[2] < 1.1 * other.face.box[2]
        return bool(likeness >= _SAME_PICTURE or paler)


def without_ghosts(image: np.ndarray, faces: list[Face]) -> list[Face]:
    """The faces, less each that is a copy of a better one, or washed out beside it."""
    if not 1 < len(faces) <= _MOST_PRINTS:
        return faces
    prints = []
    for face in faces:
        crop = align(image, face.landmarks)
        prints.append(_Print(face, band(crop, 2, 6), 255 - float(np.quantile(crop, 0.02))))
    kept: list[_Print] = []
    for candidate in sorted(prints, key=lambda each: -each.face.box[2] * each.ink):
        if not any(candidate.is_ghost_of(better) for better in kept):
            kept.append(candidate)
    return [each.face for each in kept]
