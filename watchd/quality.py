"""How good a look at a face is, and what is wrong with it."""

from typing import NamedTuple

import cv2
import numpy as np

from .alignment import REFERENCE, fit
from .events import Reason

__all__ = ["LARGE_FACE", "Quality", "assess", "clarity", "pose_quality", "smallness_of"]

LARGE_FACE = 70  # pixels wide
_EYE_GAP = float(REFERENCE[1, 0] - REFERENCE[0, 0])


class Quality(NamedTuple):
    score: float  # from 0 to 1; ranks one person's frames
    usable: bool
    fault: Reason | None


def smallness_of(width: float) -> float:
    """From 1 for a face too narrow to show fine detail, to 0 for one that shows it."""
    return min(max((LARGE_FACE - width) / 12, 0.0), 1.0)


def _pose(landmarks: np.ndarray) -> tuple[float, float]:
    """The pixels between the eyes if the face were frontal, and the nose's sideways offset."""
    points = [complex(x, y) for x, y in landmarks.tolist()]
    eyes = (points[0] + points[1]) / 2
    down, nose = (points[3] + points[4]) / 2 - eyes, points[2] - eyes
    turn = abs((down.conjugate() * nose).imag) / max(abs(down) ** 2, 1e-6)
    return _EYE_GAP * abs(fit(points)[0]), turn


def _clarity(turn: float, uncertainty: float) -> float:
    return 1 / (1 + (turn / 0.45) ** 2) / (1 + (uncertainty / 0.04) ** 2)


def clarity(landmarks: np.ndarray, uncertainty: float) -> float:
    """From 0 to 1: how frontal and distinct a face is, whatever its size."""
    return _clarity(_pose(landmarks)[1], uncertainty)


def pose_quality(landmarks: np.ndarray, uncertainty: float, shape: tuple[int, ...]) -> float:
    """The part of the score that needs no pixels. `shape` is that of the whole image."""
    eye_gap, turn = _pose(landmarks)
    clearance = min(min(x, y, shape[1] - x, shape[0] - y) for x, y in landmarks.tolist())
    whole = min(max(0.6 + clearance / max(eye_gap, 1), 0.2), 1.0)
    sized = eye_gap**2 / (eye_gap**2 + 22**2)
    return sized * whole * _clarity(turn, uncertainty)


def assess(
    crop: np.ndarray, landmarks: np.ndarray, uncertainty: float, shape: tuple[int, ...]
) -> Quality:
    eye_gap, turn = _pose(landmarks)
    face = cv2.cvtColor(crop[36:104, 28:84], cv2.COLOR_BGR2GRAY).astype(np.float32)
    fine, middle, broad = (cv2.GaussianBlur(face, (0, 0), sigma) for sigma in (1, 2, 4))
    detail, relief = (cv2.meanStdDev(band)[1].item() for band in (fine - middle, middle - broad))
    sharpness = detail / (relief + 1e-3)
    light = float(broad.max())
    faults: dict[Reason, bool] = {
        "too_dark": light < 35,
        "turned_away": turn > 0.45,
        "too_small": eye_gap < 18,
        "blurred": sharpness < 0.42 or uncertainty > 0.05,
    }
    score = (
        pose_quality(landmarks, uncertainty, shape) * min(1, light / 50) * min(1, sharpness / 0.55)
    )
    usable = eye_gap >= 12 and turn < 0.8 and light >= 12 and uncertainty < 0.07
    return Quality(score, usable, next((fault for fault, found in faults.items() if found), None))
